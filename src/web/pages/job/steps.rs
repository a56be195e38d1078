//! A job's durable steps, as a timeline.

use std::time::SystemTime;

use maud::{Markup, html};

use crate::web::Visit;
use crate::web::format::{clip, number};
use crate::web::pages::parts::{id_link, moment};
use crate::{Step, StepKind, StepState};

const MOST_SHOWN: usize = 100;

pub(super) fn steps(visit: &Visit<'_>, steps: &[Step], now: SystemTime) -> Markup {
    let shown = &steps[steps.len().saturating_sub(MOST_SHOWN)..];
    html! {
        @if !steps.is_empty() {
            section #steps.card {
                header {
                    h2 { "Steps" }
                    @if shown.len() < steps.len() {
                        span.faint { "The latest " (MOST_SHOWN) " of " (number(steps.len() as u64)) }
                    }
                }
                ol.timeline { @for step in shown { (row(visit, step, now)) } }
            }
        }
    }
}

fn row(visit: &Visit<'_>, step: &Step, now: SystemTime) -> Markup {
    let is_timed = matches!(step.kind, StepKind::Sleep | StepKind::Message);
    let (tone, state) = match (step.state, step.kind) {
        (StepState::Pending, StepKind::Sleep) => ("", "Asleep".to_owned()),
        (StepState::Pending, StepKind::Message) => {
            ("", format!("Waits for {}", step.subject.replace('\t', " or ")))
        }
        (StepState::Pending, _) => ("", "Started".to_owned()),
        (StepState::Done, StepKind::Sleep) => ("good", "Slept".to_owned()),
        (StepState::Done, StepKind::Message) => ("good", format!("Received {}", step.subject)),
        (StepState::Done, _) => ("good", "Done".to_owned()),
        (StepState::TimedOut, _) => ("warn", "Timed out".to_owned()),
        (StepState::Failed, _) => ("bad", "Failed".to_owned()),
        (StepState::Unknown, _) => ("bad", "Outcome unknown".to_owned()),
    };
    html! {
        li {
            b { (step.name) @if step.number > 1 { " (" (step.number) ")" } }
            span class={ "badge dot " (tone) } { (clip(&state, 60)) }
            @if step.kind == StepKind::Child { (id_link(visit, &step.subject)) }
            span {
                (moment(Some(step.started_at), now))
                @if is_timed && step.state == StepState::Pending { ", due " (moment(Some(step.until), now)) }
            }
            @if !matches!(&*step.value, "" | "null") { code { (clip(&step.value, 300)) } }
        }
    }
}
