//! A change to every match in a place: the question before it, and its progress. Both are pages
//! with a form, so they need no script, and the server keeps nothing between requests.

use maud::{Markup, html};

use super::frame::{self, Section};
use super::parts::{NAME_CHARS, blank, retry_verb};
use super::question::{self, Question};
use super::{icons, job_info};
use crate::admin::{JobInfo, Place, Selection};
use crate::web::Visit;
use crate::web::format::{clip, counted, number};
use crate::web::link::Link;
use crate::web::pointer::Pointer;
use crate::web::reply::Answer;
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
    visit.check_can_change()?;
    let selection = visit.admin.select(place, &view.filter())?;
    let (section, jobs) = (Section::of(place), described(view, selection.counted()));
    if selection.counted() == 0 {
        let (title, back) =
            (format!("There are {jobs}"), html! { a.button href=(view.origin()) { "Go back" } });
        return frame::page(
            visit,
            section,
            &title,
            html! { section.card { (blank(icons::LENS, &title, back)) } },
        );
    }
    let (verb, outcome, others) = match retry_verb(place).filter(|_| change == Change::Retry) {
        Some(verb) => {
            (verb, "They go into their queues at once.", question::following(selection.followers()))
        }
        None => ("Delete", "This cannot be undone.", question::dependants(selection.followers())),
    };
    let blocked = if matches!(place, Place::Queue(_)) { selection.blocked() } else { 0 };
    Question {
        section,
        title: format!("{verb} {jobs}?"),
        text: html! {
            @if blocked > 0 { p { b { "That includes " (counted(blocked, "blocked job")) "." } } }
            p { (outcome) " Jobs that arrive from now on are left alone." }
            (others)
        },
        verb,
        action: action(view, change, &selection),
        fields: token_field(view, &selection),
        back: view.origin(),
    }
    .ask(visit)
}

pub(in crate::web) fn confirm_delete_chosen(view: View<'_>, jobs: &[JobInfo]) -> Answer {
    let is_halting = jobs.iter().any(|job| job.halts_sequence);
    Question {
        section: Section::of(view.place),
        title: match jobs {
            [job] => format!("Delete {} {}?", job_info::title(job), clip(&job.id, NAME_CHARS)),
            _ => format!("Delete {}?", counted(jobs.len() as u64, "selected job")),
        },
        text: html! {
            p { "This cannot be undone." @if is_halting { " A sequence goes on without the job that halted it." } }
            (question::dependants(view.visit.admin.followers(jobs)?))
        },
        verb: "Delete",
        action: view.link_here("/delete"),
        fields: html! {
            @for entry in jobs.iter().flat_map(|job| &job.entry) {
                input type="hidden" name="job" value=(Pointer::to(entry));
            }
        },
        back: view.origin_here(),
    }
    .ask(view.visit)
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
        Place::Blocked(name) => {
            format!("{count} blocked {noun} of the queue “{}”", clip(name, NAME_CHARS))
        }
        Place::Scheduled => format!("{count} scheduled {noun}"),
        Place::Retry => format!("{count} retrying {noun}"),
        Place::Dead => format!("{count} dead {noun}"),
    };
    let conditions = view.conditions();
    conditions
        .fold(jobs, |text, (it, value)| format!("{text} {} “{}”", it.phrase, clip(value, 200)))
}
