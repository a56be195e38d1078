//! A change to every match in a place: the question before it, and its progress. Both are pages
//! with a form, so they need no script, and the server keeps nothing between requests.

use maud::{Markup, html};

use super::frame::{self, Section};
use super::icons;
use super::parts::{NAME_CHARS, blank, class_of, retry_verb};
use crate::admin::{Entry, Place, Selection};
use crate::web::Visit;
use crate::web::format::{clip, counted, number};
use crate::web::link::Link;
use crate::web::lookup::Pointer;
use crate::web::reply::{Answer, Problem};
use crate::web::view::View;

#[derive(Clone, Copy, PartialEq)]
pub(in crate::web) enum Change {
    Retry,
    Delete,
}

pub(in crate::web) fn confirm_delete_all(visit: &Visit<'_>, place: &Place) -> Answer {
    ask(View::of(visit, place)?, Change::Delete)
}

pub(in crate::web) fn confirm_retry_all(visit: &Visit<'_>, place: &Place) -> Answer {
    ask(View::of(visit, place)?, Change::Retry)
}

fn ask(view: View<'_>, change: Change) -> Answer {
    let View { visit, place } = view;
    if !visit.can_change {
        return Err(Problem::forbidden("The dashboard is read-only."));
    }
    let selection = visit.admin.select(place, &view.filter())?;
    let (is_delete, jobs) = (change == Change::Delete, described(view, selection.counted()));
    let (verb, icon, outcome) = match retry_verb(place).filter(|_| !is_delete) {
        Some(verb) => (verb, icons::AGAIN, "They go into their queues at once."),
        None => ("Delete", icons::WARNING, "This cannot be undone."),
    };
    let (title, choices) = match selection.counted() {
        0 => (format!("There are {jobs}"), html! { a.button href=(view.origin()) { "Go back" } }),
        _ => (
            format!("{verb} {jobs}?"),
            html! {
                p { (outcome) " Jobs that arrive from now on are left alone." }
                form.tools method="post" action=(action(view, change, &selection)) {
                    (token_field(view, &selection))
                    a.button href=(view.origin()) { "Cancel" }
                    button.primary.danger[is_delete] { (verb) }
                }
            },
        ),
    };
    let content = html! { section.card.problem[is_delete] { (blank(icon, &title, choices)) } };
    frame::page(visit, Section::of(place), &title, content)
}

pub(in crate::web) fn confirm_delete_chosen(view: View<'_>, entries: &[Entry]) -> Answer {
    let title = match entries {
        [entry] => format!("Delete {} {}?", class_of(entry), clip(&entry.id(), NAME_CHARS)),
        _ => format!("Delete {}?", counted(entries.len() as u64, "selected job")),
    };
    let choices = html! {
        p { "This cannot be undone." }
        form.tools method="post" action=(view.link_here("/delete")) {
            @for entry in entries { input type="hidden" name="job" value=(Pointer::to(entry)); }
            a.button href=(view.link_here("")) { "Cancel" }
            button.primary.danger { "Delete" }
        }
    };
    let content = html! { section.card.problem { (blank(icons::WARNING, &title, choices)) } };
    frame::page(view.visit, Section::of(view.place), &title, content)
}

/// Only ever the answer to a POST: `forms.js` sends its form unasked, which no link may bring about.
pub(in crate::web) fn progress(
    view: View<'_>,
    change: Change,
    selection: &Selection,
    stop: &Link,
) -> Answer {
    let verb = if change == Change::Delete { "Deleting" } else { "Enqueueing" };
    let (all, changed) = (selection.counted(), selection.changed());
    let title = format!("{verb} {}", described(view, all));
    let state = html! {
        div #bulk-state {
            progress max=(all) value=(changed) aria-label="Progress" {}
            p { (number(changed)) " of " (number(all)) " done." }
        }
        p #bulk-note role="status" { "It goes on only while this page is open." }
        form #bulk.tools method="post" action=(action(view, change, selection)) {
            (token_field(view, selection))
            a.button href=(stop) { "Stop" }
            button.primary { "Continue" }
        }
    };
    let content = html! { section.card { (blank(icons::CLOCK, &title, state)) } };
    frame::plain_page(view.visit, Section::of(view.place), &title, content)
}

fn action(view: View<'_>, change: Change, selection: &Selection) -> Link {
    let link = view.link(if change == Change::Delete { "/delete-all" } else { "/retry-all" });
    let link = if view.is_from_summary() { link.with("from", "summary") } else { link };
    if is_sharded(view) { link } else { link.with("selection", selection.to_token()) }
}

/// The token of many shards is longer than a proxy lets an address be.
fn token_field(view: View<'_>, selection: &Selection) -> Markup {
    html! {
        @if is_sharded(view) { input #selection type="hidden" name="selection" value=(selection.to_token()); }
    }
}

fn is_sharded(view: View<'_>) -> bool {
    view.visit.admin.shard_count() > 1
}

/// `3 dead jobs of the class “Mail”`.
fn described(view: View<'_>, count: u64) -> String {
    let noun = if count == 1 { "job" } else { "jobs" };
    let count = if count == 0 { "no".to_owned() } else { number(count) };
    let jobs = match view.place {
        Place::Queue(name) => format!("{count} {noun} of the queue “{}”", clip(name, NAME_CHARS)),
        Place::Blocked(_) => format!("{count} blocked {noun}"),
        Place::Scheduled => format!("{count} scheduled {noun}"),
        Place::Retry => format!("{count} retrying {noun}"),
        Place::Dead => format!("{count} dead {noun}"),
    };
    let conditions = view.conditions();
    conditions
        .fold(jobs, |text, (it, value)| format!("{text} {} “{}”", it.phrase, clip(value, 200)))
}
