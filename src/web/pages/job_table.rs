//! The rows of a list of jobs, and their buttons.

use std::time::SystemTime;

use maud::{Markup, html};

use super::job_info;
use super::parts::{self, NAME_CHARS, PREVIEW_CHARS, moment, retry_verb, time_label};
use crate::admin::{JobInfo, Place};
use crate::web::format::clip;
use crate::web::pointer::Pointer;
use crate::web::view::View;

const TAGS_SHOWN: usize = 3;

/// A script cannot ask about a deletion that other jobs would feel, since it does not know how many.
pub(super) fn table(
    view: View<'_>,
    jobs: &[JobInfo],
    can_script_ask: bool,
    now: SystemTime,
) -> Markup {
    let View { visit, place } = view;
    html! {
        // Without `autocomplete`, Back would tick whichever jobs are now where the ticked ones were.
        form #jobs method="post" action=(view.link_here("/delete")) autocomplete="off" {
            input type="hidden" name="ask";
            table.jobs {
                thead { tr {
                    @if visit.can_change {
                        th.tick { label hidden { span { "Select all" } input #tick-all type="checkbox"; } }
                    }
                    th { "Job" }
                    @if shows_errors(place) { th { "Error" } }
                    @if matches!(place, Place::Blocked(_)) { th { "Waits for" } }
                    @if !is_of_one_queue(place) { th.queue { "Queue" } }
                    @if shows_errors(place) { th.number.attempts { "Attempts" } }
                    th.number.when { (time_label(place)) }
                    @if visit.can_change { th.actions aria-label="Actions" {} }
                } }
                tbody { @for job in jobs { (row(view, job, can_script_ask, now)) } }
            }
        }
    }
}

fn row(view: View<'_>, info: &JobInfo, can_script_ask: bool, now: SystemTime) -> Markup {
    let (View { visit, place }, Some(entry)) = (view, &info.entry) else { return html! {} };
    let (job, pointer) = (entry.job(), Pointer::to(entry).to_string());
    let (class, id) = (job_info::title(info), clip(&entry.id(), NAME_CHARS));
    let preview = match job {
        Some(job) => parts::args_preview(job.own_args_json()),
        None => parts::args_preview(&String::from_utf8_lossy(entry.raw())),
    };
    let at = entry.at().or_else(|| job.and_then(|job| job.enqueued_at.or(job.created_at)));
    html! {
        tr {
            @if visit.can_change {
                td.tick {
                    input type="checkbox" name="ticked" value=(pointer)
                        aria-label={ "Select " (class) " " (id) };
                }
            }
            td.lead {
                div.job-title {
                    a.name href=(visit.job_link(entry, "/job")) { (class) }
                    @if let Some(key) = job.and_then(|job| job.group.as_ref()) {
                        span.tag title="Its group" { (clip(key, 24)) }
                    }
                    @if let Some(job) = job {
                        @for tag in job.tags.iter().take(TAGS_SHOWN) { (parts::tag(visit, job, tag, 24)) }
                    }
                    code.id { (id) }
                }
                (preview)
            }
            @if shows_errors(place) {
                td.wide {
                    @match entry.error() {
                        Some(message) => span.message { (clip(message, PREVIEW_CHARS)) },
                        None => (parts::nothing()),
                    }
                }
            }
            @if matches!(place, Place::Blocked(_)) { td.wide data-label="Waits for" { (job_info::waits_for(visit, info)) } }
            @if !is_of_one_queue(place) {
                td data-label="Queue" {
                    (job.map_or_else(parts::nothing, |job| parts::queue_tag(visit, &job.queue)))
                }
            }
            @if shows_errors(place) {
                td.number data-label="Attempts" {
                    @if let Some(job) = job {
                        (job.failures)
                        @if *place == Place::Retry {
                            span.faint { " of " (u64::from(job.retry_limit) + 1) }
                        }
                    } @else { (parts::nothing()) }
                }
            }
            td.number data-label=(time_label(place)) { (moment(at, now)) }
            @if visit.can_change {
                td.actions {
                    @if let Some(verb) = retry_verb(place).filter(|_| job.is_some()) {
                        button.small name="job" value=(pointer) formaction=(view.link_here("/retry")) {
                            (verb)
                        }
                    }
                    button.small.quiet.danger name="job" value=(pointer)
                        data-confirm=[can_script_ask.then(|| format!("Delete {class} {id} for good?"))] { "Delete" }
                }
            }
        }
    }
}

fn shows_errors(place: &Place) -> bool {
    matches!(place, Place::Retry | Place::Dead)
}

pub(super) fn is_of_one_queue(place: &Place) -> bool {
    matches!(place, Place::Queue(_) | Place::Blocked(_))
}
