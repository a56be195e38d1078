//! The sequences that have jobs, and the jobs of one.

use std::time::{Duration, UNIX_EPOCH};

use maud::html;

use super::frame::{self, SEQUENCES};
use super::paging::{self, PAGE_ROWS};
use super::parts::{self, NAME_CHARS, blank, crumb, heading, no_match, search_box};
use super::question::Question;
use super::{icons, job_info};
use crate::admin::Cursor;
use crate::web::Visit;
use crate::web::format::{clip, counted, number};
use crate::web::reply::{self, Answer};

pub(in crate::web) fn sequences(visit: &Visit<'_>) -> Answer {
    let (text, list) = (visit.params.search(), visit.link(SEQUENCES.path));
    let page = paging::read(visit, |from| visit.admin.sequences(text, from, PAGE_ROWS))?;
    let about = "Jobs that run one at a time, in order. Those that have halted come first.";
    let content = html! {
        (heading("Sequences", about, search_box(visit, &list, None, "Search by key")))
        section.card {
            @if !page.entries.is_empty() {
                table.jobs {
                    thead { tr { th { "Sequence" } th.job-state { "State" } th { "First job" } th.number.when { "Blocked" } } }
                    tbody { @for sequence in &page.entries {
                        tr data-key=(sequence.key) {
                            td.lead { a.name href=(visit.sequence_link(&sequence.key)) { (clip(&sequence.key, NAME_CHARS)) } }
                            td data-label="State" {
                                @if sequence.is_halted { span.badge.dot.bad { "Halted" } }
                                @else { span.badge.dot { "Under way" } }
                            }
                            td data-label="First job" { span.message { (parts::id_link(visit, &sequence.first)) } }
                            td.number data-label="Blocked" { (number(sequence.blocked)) }
                        }
                    } }
                }
            } @else if text.is_empty() {
                (blank(icons::CHAIN, "No sequence has jobs", html! {
                    p { "A sequence is listed from its first job until its last has ended." }
                }))
            } @else {
                (no_match(text, &list))
            }
        }
        (paging::pager(&list.searching(text), &page))
    };
    frame::searchable_page(visit, SEQUENCES, "Sequences", content)
}

pub(in crate::web) fn sequence(visit: &Visit<'_>) -> Answer {
    let key = visit.params.required("key")?;
    let page = paging::read(visit, |from| visit.admin.sequence(key, from, PAGE_ROWS))?;
    let (title, blocked) = (clip(key, NAME_CHARS), counted(page.total.saturating_sub(1), "job"));
    let tools = html! {
        @if visit.can_change && page.total > 1 {
            a.button.danger href=(visit.link("/sequence/clear").with("key", key)) { "Delete blocked jobs" }
        }
    };
    let content = html! {
        (crumb(&visit.link("/sequences"), "Sequences"))
        (heading(&title, &format!("{blocked} blocked"), tools))
        @if let Some(dead) = page.entries.iter().find(|job| job.halts_sequence) {
            section #halted.card.failure {
                header {
                    h2 { span { "Halted by " a href=(visit.id_link(&dead.id)) { (job_info::title(dead)) } ", which is dead" } }
                    @if visit.can_change {
                        div.tools { (job_info::buttons(visit, dead, |link| link.with("to_sequence", key))) }
                    }
                }
                @if let Some(error) = job_info::error_of(dead) { pre { (clip(error, 1000)) } }
            }
        }
        section.card {
            @if page.total == 0 {
                (blank(icons::CHAIN, "This sequence is empty", html! { p { "All its jobs have ended." } }))
            } @else {
                (job_info::table(visit, &page.entries)?)
            }
        }
        (paging::pager(&visit.sequence_link(key), &page))
    };
    frame::live_page(visit, SEQUENCES, &title, content)
}

pub(in crate::web) fn confirm_clear_sequence(visit: &Visit<'_>) -> Answer {
    let key = visit.params.required("key")?;
    let counted_at = visit.admin.now()?.duration_since(UNIX_EPOCH).unwrap_or_default();
    let blocked = visit.admin.sequence(key, Cursor::default(), 0)?.total.saturating_sub(1);
    Question {
        section: SEQUENCES,
        title: format!(
            "Delete {} of the sequence “{}”?",
            counted(blocked, "blocked job"),
            clip(key, NAME_CHARS)
        ),
        text: html! {
            p {
                "This cannot be undone, and jobs that need one of these to succeed will never run. "
                "The first job stays, and so do jobs that arrive from now on."
            }
        },
        verb: "Delete",
        action: visit
            .link("/sequence/clear")
            .with("key", key)
            .with("counted_at", counted_at.as_micros()),
        fields: html! {},
        back: visit.sequence_link(key),
    }
    .ask(visit)
}

pub(in crate::web) fn clear_sequence(visit: &Visit<'_>) -> Answer {
    let key = visit.params.required("key")?;
    let counted_at = match visit.params.number("counted_at", "a time from the question's form")? {
        Some(micros) => UNIX_EPOCH + Duration::from_micros(micros),
        None => visit.admin.now()?,
    };
    let deleted = visit.admin.clear_sequence(key, counted_at)?;
    Ok(reply::see_other(&visit.sequence_link(key).with("done", "deleted").with("count", deleted)))
}
