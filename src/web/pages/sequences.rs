//! The sequences that have jobs, and the jobs of one.

use maud::{Markup, html};

use super::frame::{self, SEQUENCES};
use super::icons;
use super::paging::{PAGE_ROWS, Window};
use super::parts::{self, NAME_CHARS, PREVIEW_CHARS, blank, crumb};
use crate::admin::Cursor;
use crate::web::Visit;
use crate::web::format::{clip, counted, number};
use crate::web::reply::{self, Answer};

pub(in crate::web) fn sequences(visit: &Visit<'_>) -> Answer {
    let offset = visit.params.offset()?;
    let found = visit.admin.sequences("", Cursor::at(offset), PAGE_ROWS)?;
    let (shown, total) = (found.entries.len(), found.total);
    if shown == 0 && offset > 0 {
        return Ok(reply::see_other(&visit.link("/sequences")));
    }
    let content = html! {
        (parts::heading("Sequences", "Jobs that run one at a time, in order. Those that have stood longest come first.", html! {}))
        section.card {
            @if shown == 0 {
                (blank(icons::CHAIN, "No sequence has jobs", html! {
                    p { "A sequence is listed from its first job until its last has ended." }
                }))
            } @else {
                table.jobs {
                    thead { tr { th { "Sequence" } th { "First job" } th.number { "Blocked" } } }
                    tbody {
                        @for sequence in &found.entries {
                            tr {
                                td.lead { a.name href=(visit.sequence_link(&sequence.key)) { (clip(&sequence.key, NAME_CHARS)) } }
                                td data-label="First job" {
                                    (job_link(visit, &sequence.first))
                                }
                                td.number data-label="Blocked" { (number(sequence.blocked)) }
                            }
                        }
                    }
                }
                (Window { offset, shown, total, rows_per_page: PAGE_ROWS }.pager(&visit.link("/sequences")))
            }
        }
    };
    frame::live_page(visit, SEQUENCES, "Sequences", content)
}

pub(in crate::web) fn sequence(visit: &Visit<'_>) -> Answer {
    let (key, offset) = (visit.params.required("key")?, visit.params.offset()?);
    let found = visit.admin.sequence(key, Cursor::at(offset), PAGE_ROWS)?;
    let (title, shown, total) = (clip(key, NAME_CHARS), found.entries.len(), found.total);
    if offset > 0 && offset >= total {
        return Ok(reply::see_other(&visit.sequence_link(key)));
    }
    let blocked = counted(total.saturating_sub(1), "job");
    let tools = html! {
        @if visit.can_change && total > 1 {
            form #clear method="post" action=(visit.link("/sequence/clear").with("key", key)) {
                button.danger data-confirm="Delete this sequence's blocked jobs for good?" { "Delete blocked jobs" }
            }
        }
    };
    let content = html! {
        (crumb(&visit.link("/sequences"), "Sequences"))
        (parts::heading(&title, &format!("{blocked} blocked"), tools))
        section.card {
            @if total == 0 {
                (blank(icons::CHAIN, "This sequence is empty", html! { p { "All its jobs have ended." } }))
            } @else {
                table.jobs {
                    thead { tr { th { "Job" } th { "Id" } th { "Queue" } th { "Waits for" } } }
                    tbody {
                        @for (at, job) in (offset..).zip(&found.entries).filter_map(|(at, it)| Some((at, it.job.as_ref()?))) {
                            tr {
                                td.lead {
                                    span.name { (clip(job.own_class(), NAME_CHARS)) }
                                    code.preview { (clip(job.own_args_json(), PREVIEW_CHARS)) }
                                }
                                td data-label="Id" { (job_link(visit, &job.id)) }
                                td data-label="Queue" { (parts::queue_tag(visit, &job.queue)) }
                                td data-label="Waits for" {
                                    @if at == 0 { span.badge.dot.good { "Its turn" } } @else { (counted(at, "job")) }
                                }
                            }
                        }
                    }
                }
                (Window { offset, shown, total, rows_per_page: PAGE_ROWS }.pager(&visit.sequence_link(key)))
            }
        }
    };
    frame::live_page(visit, SEQUENCES, &title, content)
}

pub(in crate::web) fn clear_sequence(visit: &Visit<'_>) -> Answer {
    let key = visit.params.required("key")?;
    let deleted = visit.admin.clear_sequence(key, visit.admin.now()?)?;
    Ok(reply::see_other(&visit.sequence_link(key).with("done", "deleted").with("count", deleted)))
}

fn job_link(visit: &Visit<'_>, id: &str) -> Markup {
    html! { a href=(visit.id_link(id)) { code { (clip(id, NAME_CHARS)) } } }
}
