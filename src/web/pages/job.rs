//! One job, with its arguments and its error.

use std::time::SystemTime;

use maud::{Markup, html};

use super::frame::{self, Section, place_title};
use super::json;
use super::parts::{self, NAME_CHARS, crumb, retry_verb};
use crate::admin::{Entry, NodeInfo, Place, RunningJob};
use crate::web::Visit;
use crate::web::format::{bytes, clip, clip_lines, number, relative, utc};
use crate::web::reply::{Answer, Problem};

pub(super) const TEXT_CHARS: usize = 5000;
const META_ROWS: usize = 20;

pub(super) fn stored(visit: &Visit<'_>, entry: &Entry, remark: Markup) -> Answer {
    let (place, class, now) = (entry.place(), parts::class_of(entry), visit.admin.now()?);
    let content = html! {
        (remark)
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
}

/// What its node last reported of a job.
pub(super) fn running(
    visit: &Visit<'_>,
    node: &NodeInfo,
    job: &RunningJob,
) -> Result<Markup, Problem> {
    let (node_link, now) = (visit.link("/node").with("id", &node.id), visit.admin.now()?);
    Ok(html! {
        (crumb(&node_link, &clip(&node.id, NAME_CHARS)))
        header.heading { div.titled {
            h1 { (clip(&job.class, NAME_CHARS)) }
            @if !node.is_alive { span.badge.dot.bad { "Held by a dead node" } }
            @else if job.is_stuck { span.badge.dot.bad { "Stuck past its timeout" } }
            @else { span.badge.dot.good { "Running" } }
        } }
        div.columns {
            div {
                @if let Some(check_in) = &job.check_in {
                    section.card {
                        header { h2 { "Last check-in" } (parts::moment(Some(check_in.at), now)) }
                        pre { (clip_lines(&check_in.message, TEXT_CHARS)) }
                    }
                }
                section.card {
                    header { h2 { "Arguments" } span.faint { "The first 200 characters" } }
                    pre.json { (clip_lines(&job.args_preview, TEXT_CHARS)) }
                }
            }
            section.card {
                header { h2 { "Details" } }
                dl {
                    (id(visit, &job.id))
                    dt { "Queue" } dd { (parts::queue_tag(visit, &job.queue)) }
                    dt { "Node" } dd { a href=(node_link) { (clip(&node.id, NAME_CHARS)) } }
                    dt { "Attempt" } dd { (job.attempt) }
                    (time("Started", Some(job.started_at), now))
                }
            }
        }
    })
}

pub(super) fn id(visit: &Visit<'_>, id: &str) -> Markup {
    html! {
        dt { "Id" }
        dd {
            code { (clip(id, NAME_CHARS)) }
            @if id.len() <= 255 { small { a href=(visit.id_link(id)) { "Lasting link" } } }
        }
    }
}

pub(super) fn time(label: &str, at: Option<SystemTime>, now: SystemTime) -> Markup {
    html! {
        @if let Some(at) = at { dt { (label) } dd { (relative(at, now)) small { (utc(at)) } } }
    }
}

fn state(place: &Place) -> Markup {
    html! {
        @match place {
            Place::Queue(_) => span.badge.dot { "Enqueued" },
            Place::Blocked(_) => span.badge.dot { "Blocked" },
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
    let backtrace = job.map(|job| job.backtrace().join("\n")).filter(|text| !text.is_empty());
    html! {
        @if entry.error().is_some() || backtrace.is_some() {
            section.card.failure {
                header {
                    h2 { "Error" }
                    @if let Some(class) = job.and_then(|job| job.error_class.as_deref()) {
                        code { (clip(class, 200)) }
                    }
                }
                @if let Some(message) = entry.error() { pre { (clip_lines(message, TEXT_CHARS)) } }
                @if let Some(lines) = backtrace {
                    pre.backtrace tabindex="0" aria-label="Backtrace" { (clip_lines(&lines, TEXT_CHARS)) }
                }
            }
        }
    }
}

fn arguments(visit: &Visit<'_>, entry: &Entry) -> Markup {
    let as_text = |raw: &[u8]| html! { (clip_lines(&String::from_utf8_lossy(raw), TEXT_CHARS)) };
    let (title, shown) = match (entry.job(), entry.original_bytes()) {
        (_, Some(original)) => ("Original bytes", as_text(&original)),
        (Some(job), None) => ("Arguments", json::indented(job.own_args_json())),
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
    let time = |label, at| time(label, at, now);
    html! {
        dl {
            (id(visit, &entry.id()))
            @if let Some(job) = entry.job() {
                @if job.wrapped_class.is_some() {
                    dt { "Wrapper" } dd { (clip(&job.class, NAME_CHARS)) }
                }
                dt { "Queue" } dd { (parts::queue_tag(visit, &job.queue)) }
                @if let Some(key) = &job.group {
                    dt { "Group" }
                    dd { a.tag href=(visit.group_link(&job.queue, Some(key), "")) { (clip(key, NAME_CHARS)) } }
                }
                @if let Some(key) = &job.sequence { dt { "Sequence" } dd { (parts::sequence_link(visit, key)) } }
                @if job.is_tracked { dt { "Status" } dd { a href=(visit.id_link(&job.id)) { "Follow this job" } } }
                @if !job.tags.is_empty() {
                    dt { "Tags" }
                    dd.badges { @for tag in job.tags.iter().take(META_ROWS) { span.tag { (clip(tag, NAME_CHARS)) } } }
                }
                dt { "Failures" } dd { (number(job.failures.into())) }
                dt { "Retry limit" } dd { (number(job.retry_limit.into())) }
                (time("Created", job.created_at))
                (time("Enqueued", job.enqueued_at))
                (time("Last failed", job.failed_at))
            }
            @if visit.admin.shard_count() > 1 { dt { "Shard" } dd { (entry.shard()) } }
            @match entry.place() {
                Place::Queue(_) => { dt { "Position" } dd { (number(entry.offset() + 1)) } },
                Place::Blocked(_) => (time("Blocked", entry.at())),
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
