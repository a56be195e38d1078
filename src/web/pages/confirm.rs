//! The question before a change to every job of a place. A page, so that it needs no script.

use maud::html;

use super::frame::{self, Section};
use super::icons;
use super::parts::{NAME_CHARS, blank, retry_verb};
use crate::admin::Place;
use crate::web::Visit;
use crate::web::format::{clip, number};
use crate::web::reply::{Answer, Problem};

pub(in crate::web) fn confirm_delete_all(visit: &Visit<'_>, place: &Place) -> Answer {
    ask(visit, place, None)
}

pub(in crate::web) fn confirm_retry_all(visit: &Visit<'_>, place: &Place) -> Answer {
    ask(visit, place, retry_verb(place))
}

fn ask(visit: &Visit<'_>, place: &Place, retry_verb: Option<&str>) -> Answer {
    if !visit.can_change {
        return Err(Problem::forbidden("The dashboard is read-only."));
    }
    let (text, total) = (visit.params.search(), visit.admin.list(place, 0, 0)?.total);
    let (verb, path, icon, outcome) = match retry_verb {
        Some(verb) => (verb, "/retry-all", icons::AGAIN, "They go into their queues at once."),
        None => ("Delete", "/delete-all", icons::WARNING, "This cannot be undone."),
    };
    let noun = if total == 1 || !text.is_empty() { "job" } else { "jobs" };
    let jobs = match place {
        Place::Queue(name) => format!("{noun} of the queue “{}”", clip(name, NAME_CHARS)),
        Place::Scheduled => format!("scheduled {noun}"),
        Place::Retry => format!("retrying {noun}"),
        Place::Dead => format!("dead {noun}"),
    };
    let question = match text {
        "" => format!("{verb} {} {jobs}?", number(total)),
        text => format!("{verb} every {jobs} that contains “{}”?", clip(text, NAME_CHARS)),
    };
    let choices = html! {
        p { (outcome) @if total > 20_000 { " With this many jobs, it will take a while." } }
        form.tools method="post" action=(visit.place_link(place, path).searching(text)) {
            a.button href=(visit.place_link(place, "").searching(text)) { "Cancel" }
            button.primary.danger[retry_verb.is_none()] { (verb) }
        }
    };
    let content = html! {
        section.card.problem[retry_verb.is_none()] { (blank(icon, &question, choices)) }
    };
    frame::page(visit, Section::of(place), &question, content)
}
