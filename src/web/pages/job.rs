//! One job, with its arguments and its error.

use std::time::SystemTime;

use http::StatusCode;
use maud::{Markup, html};

use super::frame::{self, Section};
use super::parts::{self, NAME_CHARS, blank, crumb, place_title, retry_verb};
use super::{icons, json};
use crate::admin::{Entry, Place};
use crate::web::Visit;
use crate::web::format::{bytes, clip, clip_lines, number, relative, utc};
use crate::web::lookup::{Budget, Located, Pointer};
use crate::web::reply::{self, Answer};

const TEXT_CHARS: usize = 5000;
const META_ROWS: usize = 20;

pub(in crate::web) fn job(visit: &Visit<'_>, place: &Place) -> Answer {
    with_entry(visit, place, "/job", |entry| {
        let (class, now) = (parts::class_of(entry), visit.admin.now()?);
        let content = html! {
            (crumb(&visit.place_link(place, ""), &place_title(place)))
            header.heading {
                div.titled { h1 { (class) } (state(place)) }
                @if visit.can_change { (buttons(visit, entry)) }
            }
            div.columns {
                div { (error(entry)) (arguments(visit, entry)) }
                section.card { header { h2 { "Details" } } (details(visit, entry, now)) }
            }
        };
        frame::page(visit, Section::of(place), &class, content)
    })
}

/// The job's bytes, whole and unchanged.
pub(in crate::web) fn raw_job(visit: &Visit<'_>, place: &Place) -> Answer {
    with_entry(visit, place, "/raw", |entry| Ok(reply::text(StatusCode::OK, entry.raw())))
}

fn with_entry(
    visit: &Visit<'_>,
    place: &Place,
    path: &str,
    show: impl FnOnce(&Entry) -> Answer,
) -> Answer {
    let pointer = Pointer::parse(visit.params.required("job")?)?;
    let mut budget = match visit.params.get("look") {
        Some("everywhere") => Budget::unlimited(),
        _ => Budget::of_a_request(),
    };
    let may_be_elsewhere = match pointer.locate(visit.admin, place, &mut budget)? {
        Located::Found(entry) => return show(&entry),
        Located::Gone => false,
        Located::Unknown => true,
    };
    let title = if may_be_elsewhere { "This job has moved" } else { "This job has gone" };
    let everywhere = visit.place_link(place, path).with("job", pointer).with("look", "everywhere");
    let advice = html! {
        p { "It has probably been run, retried or deleted since it was listed." }
        div.tools {
            a.button href=(visit.place_link(place, "")) { "Back to the list" }
            @if may_be_elsewhere { a.button.primary href=(everywhere) { "Search the whole list" } }
        }
    };
    let content = html! { section.card { (blank(icons::LENS, title, advice)) } };
    let mut reply = frame::page(visit, Section::of(place), title, content)?;
    *reply.status_mut() = StatusCode::NOT_FOUND;
    Ok(reply)
}

fn state(place: &Place) -> Markup {
    html! {
        @match place {
            Place::Queue(_) => span.badge.dot { "Enqueued" },
            Place::Scheduled => span.badge.dot { "Scheduled" },
            Place::Retry => span.badge.dot.warn { "Retrying" },
            Place::Dead => span.badge.dot.bad { "Dead" },
        }
    }
}

fn buttons(visit: &Visit<'_>, entry: &Entry) -> Markup {
    html! {
        form.tools method="post" action=(visit.job_link(entry, "/delete")) {
            @if let Some(verb) = retry_verb(entry.place()).filter(|_| entry.job().is_some()) {
                button.primary formaction=(visit.job_link(entry, "/retry")) { (verb) " now" }
            }
            button.danger data-confirm="Delete this job for good?" { "Delete" }
        }
    }
}

fn error(entry: &Entry) -> Markup {
    let job = entry.job();
    let message = job.and_then(|job| job.error_message.as_deref()).or(entry.unreadable_reason());
    html! {
        @if let Some(message) = message {
            section.card.failure {
                header {
                    h2 { "Error" }
                    @if let Some(class) = job.and_then(|job| job.error_class.as_deref()) {
                        code { (clip(class, 200)) }
                    }
                }
                pre { (clip_lines(message, TEXT_CHARS)) }
            }
        }
    }
}

fn arguments(visit: &Visit<'_>, entry: &Entry) -> Markup {
    let as_text = |raw: &[u8]| html! { (clip_lines(&String::from_utf8_lossy(raw), TEXT_CHARS)) };
    let (title, shown) = match (entry.job(), entry.original_bytes()) {
        (_, Some(original)) => ("Original bytes", as_text(&original)),
        (Some(job), None) => ("Arguments", json::indented(&job.args_json)),
        (None, None) => ("Stored bytes", as_text(entry.raw())),
    };
    html! {
        section.card {
            header {
                h2 { (title) }
                a href=(visit.job_link(entry, "/raw")) {
                    "Whole job, " (bytes(entry.raw().len())) " →"
                }
            }
            pre.json { (shown) }
        }
    }
}

fn details(visit: &Visit<'_>, entry: &Entry, now: SystemTime) -> Markup {
    let time = |label: &str, at: Option<SystemTime>| {
        html! {
            @if let Some(at) = at { dt { (label) } dd { (relative(at, now)) small { (utc(at)) } } }
        }
    };
    html! {
        dl {
            dt { "Id" } dd { code { (clip(&entry.id(), NAME_CHARS)) } }
            @if let Some(job) = entry.job() {
                @if job.wrapped_class.is_some() {
                    dt { "Wrapper" } dd { (clip(&job.class, NAME_CHARS)) }
                }
                dt { "Queue" } dd { (parts::queue_tag(visit, &job.queue)) }
                dt { "Failures" } dd { (number(job.failures.into())) }
                dt { "Retry limit" } dd { (number(job.retry_limit.into())) }
                (time("Created", job.created_at))
                (time("Enqueued", job.enqueued_at))
                (time("Last failed", job.failed_at))
            }
            @match entry.place() {
                Place::Queue(_) => { dt { "Position" } dd { (number(entry.offset() + 1)) } },
                Place::Scheduled => (time("Due", entry.at())),
                Place::Retry => (time("Next try", entry.at())),
                Place::Dead => (time("Died", entry.at())),
            }
            @for (key, value) in entry.job().into_iter().flat_map(|job| &job.meta).take(META_ROWS) {
                dt { code { (clip(key, NAME_CHARS)) } } dd { code { (clip(value, 200)) } }
            }
        }
    }
}
