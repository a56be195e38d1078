//! What the pages of batches share.

use maud::{Markup, html};

use crate::web::Visit;
use crate::web::format::{clip, number};
use crate::web::pages::parts::NAME_CHARS;
use crate::{BatchState, BatchStatus};

pub(super) fn title(batch: &BatchStatus) -> String {
    clip(batch.name.as_ref().unwrap_or(&batch.id), NAME_CHARS)
}

/// The class that colours a state of a batch or of a job.
pub(super) fn tone(state: &str) -> &'static str {
    match state {
        "succeeded" => "good",
        "failed" | "dead" | "discarded" => "bad",
        "cancelled" | "retry" => "warn",
        "blocked" => "idle",
        _ => "busy",
    }
}

pub(super) fn badge(state: &str) -> Markup {
    html! { span class={ "badge dot state " (tone(state)) } { (state) } }
}

/// One bar, with a stretch for each way in which members have ended.
pub(super) fn bar(batch: &BatchStatus) -> Markup {
    let ended = batch.total - batch.pending;
    let stretches =
        [("warn", ended), ("bad", batch.succeeded + batch.failed), ("good", batch.succeeded)];
    html! {
        svg.bar viewBox={ "0 0 " (batch.total.max(1)) " 1" } preserveAspectRatio="none"
            role="progressbar" aria-label="Members that have ended"
            aria-valuemin="0" aria-valuemax=(batch.total) aria-valuenow=(ended) {
            // Each lies over the longer ones.
            @for (tone, until) in stretches { rect class=(tone) width=(until) height="1" {} }
        }
    }
}

pub(super) fn tally(batch: &BatchStatus) -> Markup {
    html! {
        (number(batch.total - batch.pending)) " of " (number(batch.total)) " ended"
        @if batch.failed > 0 { ", " (number(batch.failed)) " failed" }
        @if batch.cancelled > 0 { ", " (number(batch.cancelled)) " cancelled" }
    }
}

pub(super) fn cancel_button(visit: &Visit<'_>, batch: &BatchStatus, is_small: bool) -> Markup {
    let is_going = batch.ended_at.is_none() && batch.state != BatchState::Cancelled;
    html! {
        @if visit.can_change && is_going {
            a.button.danger.small[is_small] href=(visit.link("/batch/cancel").with("id", &batch.id)) {
                "Cancel"
            }
        }
    }
}
