//! Draws a workflow from left to right.

use std::collections::HashMap;

use maud::{Markup, html};

use super::pieces::tone;
use crate::JobState;
use crate::admin::{Callback, WorkflowStep};
use crate::web::Visit;
use crate::web::format::clip;
use crate::web::link::Link;

const BOX: (usize, usize) = (168, 62);
const GAP: (usize, usize) = (26, 12);
const MARGIN: usize = 2;
const LABEL_CHARS: usize = 19;
const ID_CHARS: usize = 24;

pub(super) fn step_link(visit: &Visit<'_>, step: &WorkflowStep) -> Link {
    if step.is_batch { visit.batch_link(&step.id) } else { visit.id_link(&step.id) }
}

pub(super) fn state_of(step: &WorkflowStep) -> &'static str {
    if step.is_batch && step.state == JobState::Dead { "failed" } else { step.state.as_str() }
}

/// The first step is the one that the page is about.
pub(super) fn picture(visit: &Visit<'_>, steps: &[WorkflowStep]) -> Markup {
    let arrows = arrows(steps);
    let corners = corners(steps, &arrows);
    let width = corners.iter().map(|(x, _)| x + BOX.0 + MARGIN).max().unwrap_or_default();
    let height = corners.iter().map(|(_, y)| y + BOX.1 + MARGIN).max().unwrap_or_default();
    html! {
        svg width=(width) height=(height) role="group" aria-label="The workflow" {
            @for arrow in &arrows {
                path.arrow.dashed[arrow.is_membership] d=(curve(corners[arrow.from], corners[arrow.to])) {}
            }
            @for (index, (step, (x, y))) in steps.iter().zip(&corners).enumerate() {
                a class={ "step " (tone(state_of(step))) } href=(step_link(visit, step))
                    aria-current=[(index == 0).then_some("true")] {
                    title { (clip(&step.title, 255)) " " (clip(&step.id, 255)) }
                    rect x=(x) y=(y) width=(BOX.0) height=(BOX.1) rx="9" {}
                    text x=(x + 12) y=(y + 20) { (clip(&step.title, LABEL_CHARS)) }
                    text.id x=(x + 12) y=(y + 35) { (clip(&step.id, ID_CHARS)) }
                    text.state x=(x + 12) y=(y + 52) {
                        @if step.is_batch { "batch, " } (state_of(step))
                        @if step.callback == Some(Callback::Complete) { ", on complete" }
                        @if step.callback == Some(Callback::Success) { ", on success" }
                    }
                }
            }
        }
    }
}

/// Between indexes of steps. The step at `to` cannot end before the one at `from`.
struct Arrow {
    from: usize,
    to: usize,
    is_membership: bool,
}

fn arrows(steps: &[WorkflowStep]) -> Vec<Arrow> {
    let index: HashMap<&str, usize> = steps.iter().map(|step| &*step.id).zip(0..).collect();
    let find = |id: &String| index.get(id.as_str()).copied();
    let mut arrows = Vec::new();
    for (own, step) in steps.iter().enumerate() {
        let earlier = step.after.iter().filter_map(find);
        arrows.extend(earlier.map(|from| Arrow { from, to: own, is_membership: false }));
        let batch = step.batch.as_ref().and_then(find);
        arrows.extend(batch.map(|to| Arrow { from: own, to, is_membership: true }));
    }
    arrows
}

/// Each step goes one column past the furthest that it waits for, and as level with those as it can.
fn corners(steps: &[WorkflowStep], arrows: &[Arrow]) -> Vec<(usize, usize)> {
    let mut columns = vec![0; steps.len()];
    // No chain is longer than there are steps.
    for _ in steps {
        for arrow in arrows {
            columns[arrow.to] = columns[arrow.to].max(columns[arrow.from] + 1);
        }
    }
    let mut rows = vec![0; steps.len()];
    for column in 0..=columns.iter().copied().max().unwrap_or_default() {
        let mut here: Vec<_> = (0..steps.len()).filter(|&step| columns[step] == column).collect();
        here.sort_by_key(|&step| {
            let sources = arrows.iter().filter(|arrow| arrow.to == step);
            (sources.map(|arrow| rows[arrow.from]).min(), &steps[step].title, &steps[step].id)
        });
        for (row, step) in here.into_iter().enumerate() {
            rows[step] = row;
        }
    }
    let corner =
        |(column, row)| (MARGIN + column * (BOX.0 + GAP.0), MARGIN + row * (BOX.1 + GAP.1));
    columns.into_iter().zip(rows).map(corner).collect()
}

/// From the right side of one box to the left side of another, with a head.
fn curve(from: (usize, usize), to: (usize, usize)) -> String {
    let (x1, y1, x2, y2) = (from.0 + BOX.0, from.1 + BOX.1 / 2, to.0, to.1 + BOX.1 / 2);
    let bend = x2.saturating_sub(GAP.0);
    let middle = bend + GAP.0 / 2;
    format!("M{x1} {y1}H{bend}C{middle} {y1} {middle} {y2} {x2} {y2}m-7-4l7 4-7 4")
}
