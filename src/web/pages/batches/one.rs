//! One batch, and retrying or cancelling it.

use maud::html;

use super::pieces::{badge, bar, cancel_button, tally, title};
use super::workflow::Relations;
use crate::web::Visit;
use crate::web::format::{clip, counted, number, relative};
use crate::web::pages::frame::{self, BATCHES};
use crate::web::pages::paging::{PAGE_ROWS, Window};
use crate::web::pages::parts::{self, alert, crumb, heading};
use crate::web::pages::question::{self, Question};
use crate::web::reply::{self, Answer, Problem};
use crate::{BatchState, BatchStatus};

pub(in crate::web) fn batch(visit: &Visit<'_>) -> Answer {
    let (batch, client, now) = (named(visit)?, visit.admin.client(), visit.admin.now()?);
    let offset = visit.params.offset()?;
    let offset = if offset < batch.failed { offset } else { 0 };
    let failures = client.batch_failures(&batch.id).skip(offset as usize).take(PAGE_ROWS);
    let failures: Vec<_> = failures.collect::<crate::Result<_>>()?;
    let window =
        Window { offset, shown: failures.len(), total: batch.failed, rows_per_page: PAGE_ROWS };
    let found = visit.admin.find_all(&batch.id)?;
    let relations = found.first().map(|info| Relations::of(visit, info)).transpose()?;
    let mut about = format!("Batch {}, made {}", batch.id, relative(batch.created_at, now));
    about.extend(batch.ended_at.map(|at| format!(", complete {}", relative(at, now))));
    let tools = html! {
        (badge(batch.state.as_str()))
        @if visit.can_change && batch.failed > 0 && batch.state != BatchState::Cancelled {
            form #retry method="post" action=(visit.link("/batch/retry").with("id", &batch.id)) {
                button.primary { "Retry failed members" }
            }
        }
        (cancel_button(visit, &batch, false))
    };
    let counts = [
        ("Total", batch.total),
        ("Pending", batch.pending),
        ("Succeeded", batch.succeeded),
        ("Failed", batch.failed),
        ("Cancelled", batch.cancelled),
    ];
    let content = html! {
        (crumb(&visit.link("/batches"), "Batches"))
        (heading(&title(&batch), &about, tools))
        @if let Some(reason) = &batch.error { (alert("warn", &format!("Not a success: {reason}."))) }
        @if let Some(outer) = &batch.batch { p.member { "A member of the batch " (parts::id_link(visit, outer)) "." } }
        section.card.advance { (bar(&batch)) p { (tally(&batch)) } }
        div.tiles { @for (label, count) in counts { div { span { (label) } strong { (number(count)) } } } }
        @if !failures.is_empty() {
            section #failures.card {
                table.jobs {
                    thead { tr { th.class { "Failed member" } th { "Error" } } }
                    tbody { @for member in &failures {
                        tr {
                            td.lead { span.message { (parts::id_link(visit, &member.id)) } }
                            td.wide { span.message { (clip(member.error.as_deref().unwrap_or_default(), 300)) } }
                        }
                    } }
                }
            }
            (window.pager(&visit.batch_link(&batch.id)))
        }
        @if let Some(relations) = &relations {
            (relations.waits_for(visit)) (relations.followers(visit)) (relations.picture(visit))
        }
    };
    frame::live_page(visit, BATCHES, &title(&batch), content)
}

pub(in crate::web) fn retry_batch(visit: &Visit<'_>) -> Answer {
    let id = named(visit)?.id;
    let followers = visit.admin.followers(&visit.admin.find_all(&id)?)?;
    let retried = visit.admin.retry_batch(&id)?;
    let back = visit.batch_link(&id).with("done", "enqueued").with("count", retried);
    Ok(reply::see_other(&back.counting("following", if retried > 0 { followers.jobs } else { 0 })))
}

pub(in crate::web) fn confirm_cancel_batch(visit: &Visit<'_>) -> Answer {
    visit.check_can_change()?;
    let batch = named(visit)?;
    Question {
        section: BATCHES,
        title: format!("Cancel the batch “{}”?", title(&batch)),
        text: html! {
            p {
                "It has " (counted(batch.pending, "pending member")) ". Those that wait will never "
                "start, and those that run are told to stop. This cannot be undone."
            }
            (question::dependants(visit.admin.followers(&visit.admin.find_all(&batch.id)?)?))
        },
        verb: "Cancel the batch",
        action: visit.link("/batch/cancel").with("id", &batch.id),
        fields: html! {},
        back: visit.batch_link(&batch.id),
    }
    .ask(visit)
}

pub(in crate::web) fn cancel_batch(visit: &Visit<'_>) -> Answer {
    let id = named(visit)?.id;
    let done = if visit.admin.client().cancel(&id)? { "batch-cancelled" } else { "job-ended" };
    Ok(reply::see_other(&visit.batch_link(&id).with("done", done)))
}

fn named(visit: &Visit<'_>) -> Result<BatchStatus, Problem> {
    let id = visit.params.required("id")?.trim();
    visit.admin.client().batch_status(id)?.ok_or_else(|| {
        Problem::not_found(format!("No batch has the id “{}”. It may have expired.", clip(id, 255)))
    })
}
