//! The history of a tag: its latest jobs, whether or not they have ended.

use maud::html;

use super::frame::{self, HISTORY};
use super::job_info;
use super::paging::{PAGE_ROWS, step};
use super::parts::{NAME_CHARS, blank, heading, search_box};
use crate::web::Visit;
use crate::web::format::{clip, number};
use crate::web::reply::Answer;

/// No tag's index has more.
const MOST_JOBS: usize = 1000;

pub(in crate::web) fn tagged(visit: &Visit<'_>) -> Answer {
    let (tag, list) = (visit.params.search(), visit.link(HISTORY.path));
    let offset = (visit.params.offset()? as usize).min(MOST_JOBS);
    let found = if tag.is_empty() {
        Vec::new()
    } else {
        visit.admin.tagged(tag, offset + PAGE_ROWS + 1)?
    };
    let jobs = &found[offset.min(found.len())..found.len().min(offset + PAGE_ROWS)];
    let title = if tag.is_empty() {
        "History".to_owned()
    } else {
        format!("History of {}", clip(tag, NAME_CHARS))
    };
    let search = search_box(visit, &list, None, "A tag, such as customer:42");
    let at = |offset: usize| list.clone().searching(tag).at(offset as u64);
    let has_more = found.len() > offset + PAGE_ROWS;
    let content = html! {
        (heading(&title, "What happened to the jobs with a tag, newest first.", search))
        section.card {
            @if jobs.is_empty() {
                (blank(HISTORY.icon, if tag.is_empty() { "Look up a tag" } else { "No job has this tag" }, html! {
                    p { "A tagged job keeps its arguments and attempts after it has ended, until its retention is over." }
                    pre { "reverk enqueue Greet '[\"Ada\"]' --tag customer:42" }
                }))
            } @else {
                (job_info::table(visit, jobs)?)
            }
        }
        @if offset > 0 || has_more {
            nav.pager aria-label="Pages" {
                span { (number(offset as u64 + 1)) "–" (number((offset + jobs.len()) as u64)) }
                div {
                    (step("Newer", (offset > 0).then(|| at(offset.saturating_sub(PAGE_ROWS)))))
                    (step("Older", has_more.then(|| at(offset + PAGE_ROWS))))
                }
            }
        }
    };
    frame::page(visit, HISTORY, &title, content)
}
