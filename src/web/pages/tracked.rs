//! A job by its status, which keeps itself current, and cancelling it.

use std::time::SystemTime;

use maud::{Markup, html};

use super::batches::relations;
use super::frame::{self, OVERVIEW};
use super::job::{TEXT_CHARS, id, time};
use super::json;
use super::parts::{self, NAME_CHARS};
use crate::admin::JobInfo;
use crate::web::Visit;
use crate::web::format::{clip, clip_lines, number};
use crate::web::reply::{self, Answer, Problem};
use crate::{ErrorKind, JobState, Progress, Status};

pub(super) fn page(
    visit: &Visit<'_>,
    tracked: &JobInfo,
    status: &Status,
    remark: Markup,
) -> Answer {
    let job = &tracked.job;
    if job.is_none() && visit.admin.client().batch_status(status.id())?.is_some() {
        return Ok(reply::see_other(&visit.link("/batch").with("id", status.id())));
    }
    let class = clip(job.as_ref().map_or(status.class(), |job| job.own_class()), NAME_CHARS);
    let is_tracked = job.as_ref().is_none_or(|job| job.is_tracked);
    let may_cancel =
        visit.can_change && is_tracked && !status.is_ended() && !status.is_cancelling();
    let content = html! {
        (remark)
        header.heading {
            div.titled { h1 { (class) } (badge(status)) }
            @if may_cancel {
                form #cancel.tools method="post" action=(visit.link("/job/cancel").with("id", status.id())) {
                    button.danger data-confirm="Cancel this job?" { "Cancel job" }
                }
            }
        }
        div.columns {
            div {
                (waits_for(visit, status))
                (relations(visit, status.id())?)
                @if let Some(progress) = status.progress() { (progress_card(progress)) }
                (outcome(status))
                @if let Some(job) = job {
                    section #arguments.card {
                        header { h2 { "Arguments" } }
                        pre.json { (json::indented(job.own_args_json())) }
                    }
                }
            }
            section.card { header { h2 { "Details" } } (details(visit, tracked, status, visit.admin.now()?)) }
        }
    };
    // Finding a job that has no status takes a search, which is not for every few seconds.
    (if is_tracked { frame::live_page } else { frame::page })(visit, OVERVIEW, &class, content)
}

pub(in crate::web) fn cancel_job(visit: &Visit<'_>) -> Answer {
    let id = visit.params.required("id")?;
    match visit.admin.client().cancel(id) {
        Err(error) if error.kind() == ErrorKind::UnknownJob => Err(Problem::not_found(
            "The job has no status: it is not tracked, or it ended long ago.",
        )),
        answer => answer.map(|_| reply::see_other(&visit.id_link(id))).map_err(Problem::from),
    }
}

fn badge(status: &Status) -> Markup {
    html! {
        @match status.state() {
            _ if status.is_cancelling() => span.badge.dot.warn { "Asked to stop" },
            JobState::Blocked => span.badge.dot { "Blocked" },
            JobState::Scheduled => span.badge.dot { "Scheduled" },
            JobState::Enqueued => span.badge.dot { "Enqueued" },
            JobState::Running => span.badge.dot.good { "Running" },
            JobState::Retry => span.badge.dot.warn { "Retrying" },
            JobState::Succeeded => span.badge.dot.good { "Succeeded" },
            JobState::Discarded => span.badge.dot.bad { "Discarded" },
            JobState::Dead => span.badge.dot.bad { "Dead" },
            JobState::Cancelled => span.badge.dot { "Cancelled" },
        }
    }
}

fn waits_for(visit: &Visit<'_>, status: &Status) -> Markup {
    html! {
        @if let Some((key, first)) = status.sequence().zip(status.behind()) {
            section #waits-for.card {
                header { h2 { "Waits for" } }
                p.statement {
                    "Its turn in the sequence " (parts::sequence_link(visit, key)) ". It is now the turn of "
                    a href=(visit.id_link(first)) { code { (clip(first, NAME_CHARS)) } } "."
                }
            }
        }
    }
}

fn progress_card(progress: &Progress) -> Markup {
    html! {
        section #progress.card {
            header {
                h2 { "Progress" }
                @if let Some(fraction) = progress.fraction() {
                    span.faint {
                        (number(progress.done)) " of " (number(progress.total))
                        " · " ((fraction * 100.0).floor()) "%"
                    }
                } @else if progress.done > 0 {
                    span.faint { (number(progress.done)) " done" }
                }
            }
            @if progress.total > 0 {
                p.statement { progress value=(progress.done) max=(progress.total) aria-label="Progress" {} }
            }
            @if let Some(message) = &progress.message { pre { (clip_lines(message, TEXT_CHARS)) } }
        }
    }
}

fn outcome(status: &Status) -> Markup {
    let is_cancelled = status.state() == JobState::Cancelled;
    html! {
        @if let Some(error) = status.error() {
            section #error.card.failure[!is_cancelled] {
                header { h2 { (if is_cancelled { "Reason" } else { "Error" }) } }
                pre { (clip_lines(error, TEXT_CHARS)) }
            }
        }
        @if status.state() == JobState::Succeeded {
            section #result.card {
                header { h2 { "Result" } }
                pre.json { (json::indented(status.result_json().unwrap_or("null"))) }
            }
        }
    }
}

fn details(visit: &Visit<'_>, tracked: &JobInfo, status: &Status, now: SystemTime) -> Markup {
    use JobState::{Dead, Enqueued, Retry, Scheduled};
    html! {
        dl {
            (id(visit, status.id()))
            dt { "Queue" } dd { (parts::queue_tag(visit, status.queue())) }
            @if let Some(key) = status.sequence() { dt { "Sequence" } dd { (parts::sequence_link(visit, key)) } }
            @if let Some(node) = status.node() {
                dt { "Node" } dd { a href=(visit.link("/node").with("id", node)) { (clip(node, NAME_CHARS)) } }
            }
            @if status.attempt() > 0 { dt { "Attempt" } dd { (status.attempt()) } }
            (time("Created", status.created_at(), now))
            (time("Due", tracked.entry.as_ref().and_then(|entry| entry.at()).filter(|_| matches!(status.state(), Scheduled | Retry)), now))
            (time("Ended", status.ended_at(), now))
            @if matches!(status.state(), Scheduled | Enqueued | Retry | Dead) {
                dt { "Stored job" }
                dd { a href=(visit.id_link(status.id()).with("view", "stored")) { "Find it in its list" } }
            }
        }
    }
}
