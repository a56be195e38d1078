//! Retrying a job with corrected arguments.

use http::StatusCode;
use maud::{Markup, html};

use super::cards;
use super::find::{listed, listed_job};
use crate::ErrorKind;
use crate::admin::{JobInfo, Place};
use crate::web::Visit;
use crate::web::format::{bytes, clip};
use crate::web::pages::frame::{self, Section};
use crate::web::pages::job_info::title;
use crate::web::pages::jobs_notice::naming;
use crate::web::pages::json::unescaped;
use crate::web::pages::parts::{MAX_ARGS_BYTES, NAME_CHARS, alert, heading};
use crate::web::pages::question;
use crate::web::reply::{self, Answer};
use crate::web::view::View;

pub(in crate::web) fn repair_form(visit: &Visit<'_>, place: &Place) -> Answer {
    visit.check_can_change()?;
    let (_, Some(entry)) = listed(visit, place)? else { return listed_job(visit, place) };
    form(View::of(visit, place)?, &visit.admin.describe(vec![entry])?, html! {})
}

/// A refusal shows the form again, as it was typed, with the reason.
pub(in crate::web) fn repair_job(visit: &Visit<'_>, place: &Place) -> Answer {
    let (view, args) = (View::of(visit, place)?, visit.params.required("args")?);
    let missed = view.origin_here().with("done", "repaired").with("missed", 1);
    let (_, Some(entry)) = listed(visit, place)? else { return Ok(reply::see_other(&missed)) };
    let jobs = visit.admin.describe(vec![entry.clone()])?;
    let followers = visit.admin.followers(&jobs)?;
    match visit.admin.repair(&entry, args) {
        Ok(true) => {
            let back = view.origin_here().with("done", "repaired").with("count", 1);
            Ok(reply::see_other(&naming(back, &entry).counting("following", followers.jobs)))
        }
        Ok(false) => Ok(reply::see_other(&missed)),
        Err(error) if error.kind() == ErrorKind::InvalidJob => {
            let refusal = alert("bad", &format!("Not retried: {error}."));
            reply::with_status(StatusCode::BAD_REQUEST, form(view, &jobs, refusal))
        }
        Err(error) => Err(error.into()),
    }
}

fn form(view: View<'_>, jobs: &[JobInfo], refusal: Markup) -> Answer {
    let (View { visit, place }, job) = (view, &jobs[0]);
    let stored = job.job.as_ref().map_or("[]", |job| job.own_args_json());
    let args =
        visit.params.get("args").map_or_else(|| unescaped(stored, MAX_ARGS_BYTES), str::to_owned);
    let title = format!("Repair {}", title(job));
    let about = format!(
        "It is retried with these arguments, and keeps its id {}, its batch and its turn.",
        clip(&job.id, NAME_CHARS)
    );
    let content = html! {
        (heading(&title, &about, html! {}))
        (refusal)
        @if stored.len() > MAX_ARGS_BYTES {
            (alert("warn", &format!(
                "Its arguments are over {}, which is too long for this form. Use: reverk retry ID --args JSON",
                bytes(MAX_ARGS_BYTES)
            )))
        } @else {
            form.card.fields method="post" action=(view.link_here("/repair")) {
                input type="hidden" name="job" value=(visit.params.required("job")?);
                label.whole {
                    "Arguments"
                    textarea name="args" rows="8" spellcheck="false" autofocus required { (args) }
                    small { "A JSON array." }
                }
                div.whole.tools {
                    button.primary { "Retry with these arguments" }
                    a.button href=(view.origin_here()) { "Go back" }
                }
            }
        }
        (question::following(visit.admin.followers(jobs)?))
        (cards::outcome(job))
    };
    frame::page(visit, Section::of(place), &title, content)
}
