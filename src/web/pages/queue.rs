//! The head of one queue's page: its state, its limits, and its removal.

use maud::{Markup, html};

use super::frame::{self, QUEUES};
use super::icons;
use super::limit_forms::{LimitForms, refused};
use super::parts::{NAME_CHARS, blank, crumb};
use super::question::Question;
use super::queues::{badges, figures, reason, switch};
use crate::admin::{Place, QueueInfo, QueueState};
use crate::web::Visit;
use crate::web::format::{clip, counted, number};
use crate::web::reply::{Answer, Problem};

/// It stays current above a list that holds still.
pub(super) fn head(visit: &Visit<'_>, name: &str) -> Result<Markup, Problem> {
    let queue = visit.admin.queue(name)?;
    let link = |path| visit.place_link(&Place::queue(name), path);
    // If the queue's keys are broken, its state says so.
    let groups = visit.admin.groups(name, 0).map_or(0, |groups| groups.waiting);
    Ok(html! {
        div #queue-head.region data-live data-source=(link("/head")) {
            (crumb(&visit.link("/queues"), "Queues"))
            header.heading {
                div {
                    div.titled {
                        h1 { (clip(name, 255)) }
                        div.badges {
                            @if let Some(queue) = &queue { (badges(queue)) }
                            @else { span.badge { "No such queue" } }
                        }
                    }
                    @if let Some(reason) = queue.as_ref().and_then(reason) { p { "This queue " (reason) } }
                }
                @if let Some(queue) = &queue {
                    div.tools {
                        @if queue.blocked > 0 {
                            a.button href=(visit.place_link(&Place::blocked(name), "")) { "Blocked jobs" }
                        }
                        a.button href=(link("/groups")) {
                            @if groups > 0 { (counted(groups, "group")) } @else { "Groups" }
                        }
                        @if visit.can_change {
                            (switch(visit, queue, false, |link| link))
                            a.button.danger href=(link("/remove")) { "Remove" }
                        }
                    }
                }
            }
            @if let Some(queue) = &queue {
                @if queue.state != QueueState::Unused {
                    section.tiles {
                        @for (label, value) in figures(queue) {
                            div { span { (label) } strong { (value) } }
                        }
                    }
                }
                @if visit.can_change { (limits(visit, name, Some(queue), None)) }
            }
        }
    })
}

pub(in crate::web) fn queue_head(visit: &Visit<'_>) -> Answer {
    frame::live_parts(visit, head(visit, visit.params.required("name")?)?)
}

pub(in crate::web) fn refuse_limit(visit: &Visit<'_>, reason: &str) -> Answer {
    let name = visit.params.required("name")?;
    let forms = limits(visit, name, visit.admin.queue(name)?.as_ref(), Some(reason));
    refused(visit, crumb(&visit.queue_link(name), &clip(name, NAME_CHARS)), forms)
}

fn limits(
    visit: &Visit<'_>,
    name: &str,
    queue: Option<&QueueInfo>,
    refusal: Option<&str>,
) -> Markup {
    let forms = LimitForms {
        visit,
        action: &|path| visit.place_link(&Place::queue(name), path),
        reach: "Across all nodes",
        if_empty: ("no limit", "Any"),
        limit: queue.and_then(|queue| queue.limit),
        rate: queue.and_then(|queue| queue.rate_limit),
        weight: None,
    };
    forms.render(refusal)
}

pub(in crate::web) fn confirm_remove_queue(visit: &Visit<'_>) -> Answer {
    visit.check_can_change()?;
    let name = visit.params.required("name")?;
    let queue = visit.admin.queue(name)?;
    let queue = queue.ok_or_else(|| Problem::not_found("There is no such queue."))?;
    let link = |path| visit.place_link(&Place::queue(name), path);
    let title = format!("Remove the queue “{}”?", clip(name, NAME_CHARS));
    if queue.size + queue.blocked > 0 {
        let choices = html! {
            p {
                "It has " (counted(queue.size, "job")) " waiting"
                @if queue.blocked > 0 { " and " (number(queue.blocked)) " blocked" }
                ", and must be empty first."
            }
            div.tools {
                a.button href=(link("")) { "Go back" }
                a.button.danger href=(link("/delete-all")) { "Delete its jobs" }
            }
        };
        let content = html! { section.card.problem { (blank(icons::WARNING, &title, choices)) } };
        return frame::page(visit, QUEUES, &title, content);
    }
    let text = html! {
        p {
            "Its pause, limits and counters go with it. Its scheduled, retrying and dead jobs "
            "stay, and its next job brings it back."
        }
    };
    let (action, back) = (link("/remove"), link(""));
    Question { section: QUEUES, title, text, verb: "Remove", action, fields: html! {}, back }
        .ask(visit)
}
