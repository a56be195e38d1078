//! The jobs of one place: a queue, or the scheduled, retrying or dead ones.

use maud::{Markup, html};

use super::frame::{self, Section, place_title};
use super::paging::{self, PAGE_ROWS, step, stretch};
use super::parts::{self, blank, retry_verb};
use super::{blocked, icons, job_table, queue, summary};
use crate::admin::{Cursor, Page, Place};
use crate::web::Visit;
use crate::web::budget::gather;
use crate::web::format::{clip, counted, number};
use crate::web::pointer::is_plain;
use crate::web::reply::{Answer, Problem};
use crate::web::view::View;

const SEARCH_HINT: &str = "Search class, arguments, error or id";

pub(in crate::web) fn jobs(visit: &Visit<'_>, place: &Place) -> Answer {
    let view = View::of(visit, place)?;
    let (page, title) = (read(view)?, place_title(place));
    let failed = |subtitle| parts::heading(&title, subtitle, summary::tabs(visit, place, false));
    let head = match place {
        Place::Queue(name) => queue::head(visit, name)?,
        Place::Blocked(name) => blocked::head(visit, name)?,
        Place::Scheduled => {
            parts::heading(&title, "Jobs that are not yet due, soonest first.", html! {})
        }
        Place::Retry => failed("Failed jobs waiting for their next attempt, soonest first."),
        Place::Dead => failed("Jobs that have failed for good, newest first."),
    };
    let jobs = visit.admin.describe(page.entries.clone())?;
    let can_script_ask = !visit.can_change || visit.admin.followers(&jobs)?.jobs == 0;
    let content = html! {
        (head)
        section.card {
            @if page.total > 0 { (toolbar(view, &page, can_script_ask)) }
            @if page.entries.is_empty() { (nothing_listed(view, &page)) }
            @else { (job_table::table(view, &jobs, can_script_ask, visit.admin.now()?)) }
        }
        (pager(view, &page))
    };
    frame::page(visit, Section::of(place), &title, content)
}

fn read(view: View<'_>) -> Result<Page, Problem> {
    let (filter, cursor) = (view.filter(), view.visit.params.cursor()?);
    let from = |cursor| gather(view.visit.admin, view.place, &filter, cursor, PAGE_ROWS);
    let page = from(cursor.clone())?;
    // The place may have shrunk since the link was made.
    Ok(match page.entries.len() {
        shown if shown < PAGE_ROWS && cursor.is_backward() && page.before.is_none() => {
            from(Cursor::default())?
        }
        0 if filter.is_empty() && page.total > 0 => from(Cursor::end())?,
        _ => page,
    })
}

fn toolbar(view: View<'_>, page: &Page, can_script_ask: bool) -> Markup {
    let View { visit, place } = view;
    let all = if view.filter().is_empty() { " all" } else { " all matches" };
    let value = |field| visit.params.get(field).unwrap_or_default();
    // The conditions that have no field to type in.
    let linked = || {
        let all = [("cause", "With the cause "), ("group", "In the group ")];
        all.into_iter().filter(|(name, _)| !value(name).is_empty())
    };
    let field = |name, label| {
        html! {
            input type="search" name=(name) value=(value(name)) placeholder=(label) aria-label=(label) maxlength="255";
        }
    };
    html! {
        header.toolbar {
            // A browser drops the query of a GET form's action, so fields carry all of it.
            form.filters action=(visit.place_link(place, "")) role="search" autocomplete="off" {
                @if let Place::Queue(name) | Place::Blocked(name) = place { input type="hidden" name="name" value=(name); }
                @for (name, _) in linked() { input type="hidden" name=(name) value=(value(name)); }
                div.search { (icons::LENS) (field("q", SEARCH_HINT)) }
                (field("class", "Class"))
                @if !job_table::is_of_one_queue(place) { (field("queue", "Queue")) }
                @if matches!(place, Place::Retry | Place::Dead) { (field("error", "Error")) }
                input.button type="submit" value="Filter";
            }
            @if visit.can_change && !page.entries.is_empty() {
                // Enter on a tick box presses its form's first button. Outside a dialog, this one
                // sends nothing.
                button hidden form="jobs" formmethod="dialog" {}
                div.tools.for-ticked {
                    @if let Some(verb) = retry_verb(place) {
                        button.primary form="jobs" formaction=(view.link_here("/retry")) { (verb) " selected" }
                    }
                    button.danger form="jobs" data-confirm=[can_script_ask.then_some("Delete {count} for good?")] { "Delete selected" }
                }
                div.tools.for-all {
                    @if let Some(verb) = retry_verb(place) {
                        a.button href=(view.link("/retry-all")) { (verb) (all) }
                    }
                    a.button.danger href=(view.link("/delete-all")) { "Delete" (all) }
                }
            }
            @for (name, phrase) in linked() {
                p.condition {
                    (phrase) code { (clip(value(name), 200)) } " "
                    a href=(view.link_without("", name)) { "Any " (name) }
                }
            }
        }
    }
}

fn nothing_listed(view: View<'_>, page: &Page) -> Markup {
    let View { visit, place } = view;
    if page.total == 0 {
        let (title, advice) = match place {
            Place::Queue(_) => ("No job is waiting", "Jobs show here until a node takes them."),
            Place::Blocked(_) => (
                "No job is blocked",
                "A job shows here while it waits for other jobs, for its batch to start or for its turn.",
            ),
            Place::Scheduled => (
                "Nothing is scheduled",
                "Jobs enqueued with a delay or for a set time wait here until they are due.",
            ),
            Place::Retry => {
                ("Nothing to retry", "A job that fails waits here for its next attempt.")
            }
            Place::Dead => (
                "No dead jobs",
                "A job that runs out of retries is kept here, for you to retry or delete.",
            ),
        };
        return blank(Section::of(place).icon, title, html! { p { (advice) } });
    }
    let is_backward = visit.params.cursor().is_ok_and(|cursor| cursor.is_backward());
    let text = visit.params.search();
    let (title, advice) = match if is_backward { &page.before } else { &page.after } {
        Some(onward) => (
            "No match so far",
            html! {
                p { "A search goes a stretch at a time, to leave Redis free for jobs." }
                a.button.primary href=(view.link("").with("at", onward)) { "Keep searching" }
            },
        ),
        None if page.range.start > 0 => {
            ("No more matches", html! { p { "The search has reached the last job." } })
        }
        None => (
            "No match",
            html! {
                p { "No job here matches." }
                div.tools {
                    a.button href=(visit.place_link(place, "")) { "Clear the search" }
                    @if is_plain(text) { a.button href=(visit.id_link(text)) { "Look for this id everywhere" } }
                }
            },
        ),
    };
    blank(icons::LENS, title, advice)
}

fn pager(view: View<'_>, page: &Page) -> Markup {
    let list = view.link("");
    if view.filter().is_empty() || page.total == 0 {
        return paging::pager(&list, page);
    }
    let at =
        |cursor: &Option<Cursor>| cursor.as_ref().map(|cursor| list.clone().with("at", cursor));
    let is_first = page.range.start == 0;
    let is_whole = is_first && page.after.is_none();
    html! {
        nav.pager aria-label="Pages" {
            span {
                (number(page.entries.len() as u64)) " found in "
                @if is_whole { (counted(page.total, "job")) } @else { "jobs " (stretch(&page.range, page.total)) }
            }
            @if !is_whole { div {
                (step("First", (!is_first).then(|| list.clone())))
                (step("Previous", at(&page.before)))
                (step("Keep searching", at(&page.after)))
            } }
        }
    }
}
