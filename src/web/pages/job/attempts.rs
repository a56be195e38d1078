//! A tracked job's latest attempts.

use std::time::SystemTime;

use maud::{Markup, html};

use crate::admin::JobInfo;
use crate::web::Visit;
use crate::web::format::{clip, duration};
use crate::web::pages::job_info::state_badge;
use crate::web::pages::parts::{moment, node_link};
use crate::{JobState, Status};

pub(super) fn attempts(visit: &Visit<'_>, job: &JobInfo, now: SystemTime) -> Markup {
    let attempts = job.status.as_ref().map_or(&[][..], Status::attempts);
    html! {
        @if !attempts.is_empty() {
            section #attempts.card {
                header { h2 { "Attempts" } span.faint { "The latest first" } }
                ol.timeline {
                    @for attempt in attempts.iter().rev() {
                        li {
                            b { "Attempt " (attempt.number) }
                            @match attempt.state {
                                JobState::Retry | JobState::Dead => span.badge.dot.bad { "Failed" },
                                JobState::Enqueued => span.badge.dot.warn { "Interrupted" },
                                state => (state_badge(state)),
                            }
                            span {
                                (moment(Some(attempt.started_at), now)) " on " (node_link(visit, &attempt.node))
                                @if let Some(took) = attempt.took { ", for " (duration(took)) }
                            }
                            @if let Some(error) = &attempt.error { code { (clip(error, 1000)) } }
                        }
                    }
                }
            }
        }
    }
}
