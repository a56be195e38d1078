//! How a job in any state is shown: its title, its badge, its buttons, and as a row.

use std::time::SystemTime;

use maud::{Markup, html};

use super::parts::{self, NAME_CHARS, PREVIEW_CHARS, retry_verb};
use crate::admin::JobInfo;
use crate::web::Visit;
use crate::web::format::clip;
use crate::web::link::Link;
use crate::web::reply::Problem;
use crate::{JobState, Status};

const WAITS_SHOWN: usize = 2;

pub(super) fn title(job: &JobInfo) -> String {
    let class = job.class().or(job.running.as_ref().map(|run| &*run.class));
    clip(class.unwrap_or(if job.raw.is_some() { "Unreadable job" } else { "Job" }), NAME_CHARS)
}

pub(super) fn badge(job: &JobInfo) -> Markup {
    html! {
        @if job.running.as_ref().is_some_and(|run| run.is_stuck) {
            span.badge.dot.bad { "Stuck past its timeout" }
        } @else if job.status.as_ref().is_some_and(Status::is_cancelling) {
            span.badge.dot.warn { "Asked to stop" }
        } @else {
            (state_badge(job.state))
        }
    }
}

pub(super) fn state_badge(state: JobState) -> Markup {
    let (word, tone) = match state {
        JobState::Blocked => ("Blocked", ""),
        JobState::Scheduled => ("Scheduled", ""),
        JobState::Enqueued => ("Enqueued", ""),
        JobState::Running => ("Running", "good"),
        JobState::Retry => ("Retrying", "warn"),
        JobState::Succeeded => ("Succeeded", "good"),
        JobState::Discarded => ("Discarded", "bad"),
        JobState::Dead => ("Dead", "bad"),
        JobState::Cancelled => ("Cancelled", "warn"),
    };
    html! { span.badge.dot.(tone) { (word) } }
}

/// Its last error, or why it was cancelled. A status has only the start of a long one.
pub(super) fn error_of(job: &JobInfo) -> Option<&str> {
    let of_status = job.status.as_ref().and_then(Status::error);
    let stored = job.job.as_ref().and_then(|job| job.error_message.as_deref());
    match job.state {
        JobState::Succeeded => None,
        JobState::Cancelled | JobState::Discarded => of_status,
        _ => job.entry.as_ref().and_then(|entry| entry.error()).or(stored).or(of_status),
    }
}

/// Retry, repair and delete, as far as they apply. `come_back` says which page is to follow.
pub(super) fn buttons(
    visit: &Visit<'_>,
    job: &JobInfo,
    come_back: impl Fn(Link) -> Link,
) -> Markup {
    let Some(entry) = &job.entry else { return html! {} };
    let link = |rest| come_back(visit.job_link(entry, rest));
    html! {
        @if let Some(verb) = retry_verb(entry.place()).filter(|_| job.job.is_some()) {
            form #retry method="post" action=(link("/retry")) { button.primary { (verb) " now" } }
            a.button href=(link("/repair")) { "Repair" }
        }
        form #delete method="post" action=(link("/delete")) {
            input type="hidden" name="ask";
            button.danger { (if job.halts_sequence { "Skip" } else { "Delete" }) }
        }
    }
}

/// In a few words, for a row.
pub(super) fn waits_for(visit: &Visit<'_>, job: &JobInfo) -> Markup {
    let turn = job.status.as_ref().and_then(|status| status.sequence().zip(status.behind()));
    let others = Vec::from_iter(
        job.waits_for.iter().filter(|id| turn.is_none_or(|(_, first)| first != *id)),
    );
    html! {
        span.message {
            @for (index, id) in others.iter().take(WAITS_SHOWN).enumerate() {
                @if index > 0 { ", " }
                (parts::id_link(visit, id))
            }
            @if others.len() > WAITS_SHOWN { " and " (others.len() - WAITS_SHOWN) " more" }
            @if !job.awaited_messages.is_empty() { "the message " (job.awaited_messages.join(" or ")) }
            @if let Some((key, _)) = turn {
                @if !others.is_empty() { ", and " }
                "its turn in " (parts::sequence_link(visit, key))
            }
        }
    }
}

/// Jobs that may each be in another state.
pub(super) fn table(visit: &Visit<'_>, jobs: &[JobInfo]) -> Result<Markup, Problem> {
    let now = visit.admin.now()?;
    Ok(html! {
        table.jobs {
            thead { tr {
                th { "Job" } th.job-state { "State" } th { "Why" } th.queue { "Queue" } th.number.when { "Created" }
            } }
            tbody { @for job in jobs { (row(visit, job, now)) } }
        }
    })
}

fn row(visit: &Visit<'_>, job: &JobInfo, now: SystemTime) -> Markup {
    // Only a job without a status can share its id.
    let entry = job.entry.as_ref().filter(|_| job.status.is_none());
    let link = entry.map_or_else(|| visit.id_link(&job.id), |entry| visit.job_link(entry, "/job"));
    let created_at = job.job.as_ref().and_then(|job| job.created_at);
    let (is_blocked, error) = (job.state == JobState::Blocked, error_of(job));
    html! {
        tr data-key=(clip(&job.id, 255)) {
            td.lead {
                div.job-title { a.name href=(link) { (title(job)) } code.id { (clip(&job.id, NAME_CHARS)) } }
                @if let Some(job) = &job.job { (parts::args_preview(job.own_args_json())) }
            }
            td data-label="State" { (badge(job)) }
            td.wide.vacant[!is_blocked && error.is_none()] {
                @if is_blocked { (waits_for(visit, job)) }
                @else if let Some(error) = error { span.message { (clip(error, PREVIEW_CHARS)) } }
            }
            td data-label="Queue" { (job.queue().map_or_else(parts::nothing, |queue| parts::queue_tag(visit, queue))) }
            td.number data-label="Created" {
                (parts::moment(created_at.or(job.status.as_ref().and_then(Status::created_at)), now))
            }
        }
    }
}
