//! A job's progress, its error or result, and its arguments.

use std::time::SystemTime;

use maud::{Markup, html};

use crate::admin::JobInfo;
use crate::web::Visit;
use crate::web::format::{bytes, clip, clip_lines};
use crate::web::pages::job_info::error_of;
use crate::web::pages::json::indented;
use crate::web::pages::parts::{moment, progress_bar};
use crate::{JobState, Status};

const TEXT_CHARS: usize = 5000;

pub(super) fn progress(job: &JobInfo, now: SystemTime) -> Markup {
    let (stored, running) = (job.status.as_ref().and_then(Status::progress), job.running.as_ref());
    let steps = stored.or(running.and_then(|run| run.progress.as_ref()));
    let steps = steps.filter(|steps| steps.done > 0 || steps.total > 0);
    let check_in = running.and_then(|run| run.check_in.as_ref());
    let message = stored.and_then(|it| it.message.as_ref()).or(check_in.map(|it| &it.message));
    html! {
        @if steps.is_some() || message.is_some() {
            section #progress.card {
                header { h2 { "Progress" } @if let Some(check_in) = check_in { (moment(Some(check_in.at), now)) } }
                @if let Some(steps) = steps { p.statement { (progress_bar(steps)) } }
                @if let Some(message) = message { pre { (clip_lines(message, TEXT_CHARS)) } }
            }
        }
    }
}

pub(super) fn outcome(job: &JobInfo) -> Markup {
    if job.state == JobState::Succeeded {
        let result = job.status.as_ref().and_then(Status::result_json);
        return html! {
            @if let Some(result) = result {
                section #result.card { header { h2 { "Result" } } pre.json { (indented(result)) } }
            }
        };
    }
    let is_cancelled = job.state == JobState::Cancelled;
    let (error, failed) = (error_of(job), job.job.as_ref().filter(|_| !is_cancelled));
    let backtrace = failed.map(|job| job.backtrace().join("\n")).filter(|text| !text.is_empty());
    let title = match job.state {
        JobState::Cancelled => "Reason",
        JobState::Retry | JobState::Dead | JobState::Discarded => "Error",
        _ => "Earlier error",
    };
    html! {
        @if error.is_some() || backtrace.is_some() {
            section #error.card.failure[!is_cancelled] {
                header {
                    h2 { (title) }
                    @if let Some(class) = failed.and_then(|job| job.error_class.as_deref()) {
                        code { (clip(class, 200)) }
                    }
                }
                @if let Some(message) = error { pre { (clip_lines(message, TEXT_CHARS)) } }
                @if let Some(lines) = backtrace {
                    pre.backtrace tabindex="0" aria-label="Backtrace" { (clip_lines(&lines, TEXT_CHARS)) }
                }
            }
        }
    }
}

pub(super) fn arguments(visit: &Visit<'_>, job: &JobInfo) -> Markup {
    let as_text = |raw: &[u8]| html! { (clip_lines(&String::from_utf8_lossy(raw), TEXT_CHARS)) };
    let original = job.entry.as_ref().and_then(|entry| entry.original_bytes());
    let (title, shown) = match (original, &job.job, &job.raw, &job.running) {
        (Some(original), ..) => ("Original bytes", as_text(&original)),
        (_, Some(job), ..) => ("Arguments", indented(job.own_args_json())),
        (_, _, Some(raw), _) => ("Stored bytes", as_text(raw)),
        (.., Some(run)) => ("The start of its arguments", indented(&run.args_preview)),
        _ => return html! {},
    };
    html! {
        section #arguments.card {
            header {
                h2 { (title) }
                @if let Some(entry) = &job.entry {
                    a href=(visit.job_link(entry, "/raw")) { "Whole job, " (bytes(entry.raw().len())) " →" }
                }
            }
            pre.json { (shown) }
        }
    }
}
