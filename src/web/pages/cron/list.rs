//! The list of cron entries.

use std::time::SystemTime;

use maud::{Markup, html};

use super::pieces::{OVERDUE, badges, buttons, entry_link, notice};
use crate::admin::CronInfo;
use crate::web::Visit;
use crate::web::format::clip;
use crate::web::link::Link;
use crate::web::pages::frame::{self, CRON};
use crate::web::pages::paging::{PAGE_ROWS, Window};
use crate::web::pages::parts::{self, NAME_CHARS, alert, blank, heading, moment};
use crate::web::params::contains;
use crate::web::reply::Answer;

pub(in crate::web) fn cron(visit: &Visit<'_>) -> Answer {
    let (text, offset) = (visit.params.search(), visit.params.offset()?);
    let names = if text.is_empty() { visit.admin.cron_names()? } else { search(visit, text)? };
    let (window, names) = Window::over(&names, offset, PAGE_ROWS);
    let (entries, now) = (&visit.admin.cron_entries(names)?, visit.admin.now()?);
    let is_overdue = entries.iter().any(|entry| entry.is_stored && entry.is_overdue(now));
    let list = visit.link("/cron");
    let tools = html! {
        (parts::search_box(visit, &list, None, "Search by name, class or queue"))
        @if visit.can_change { a.button href=(visit.link("/cron/new")) { "New entry" } }
    };
    let come_back = |link: Link| link.searching(text).at(window.offset);
    let content = html! {
        (notice(visit, |name| entries.iter().any(|entry| entry.name == name)))
        (heading("Cron", "Jobs that are enqueued on a timetable.", tools))
        @if is_overdue { (alert("bad", OVERDUE)) }
        section.card {
            @if !entries.is_empty() {
                table.jobs.cron {
                    thead { tr {
                        th { "Entry" } th.timetable { "Timetable" } th.queue { "Queue" }
                        th.state { "State" }
                        th.number.when { "Last tick" } th.number.when { "Next tick" }
                        @if visit.can_change { th.actions aria-label="Actions" {} }
                    } }
                    tbody { @for entry in entries { (row(visit, entry, now, come_back)) } }
                }
            } @else if text.is_empty() {
                (blank(CRON.icon, "No cron entries", html! {
                    p { "An entry is kept in Redis, or is in the code of a running node." }
                    pre { "reverk cron put tidy '0 3 * * *' Tidy" }
                }))
            } @else {
                (parts::no_match(text, &list))
            }
        }
        (window.pager(&list.searching(text)))
    };
    frame::searchable_page(visit, CRON, "Cron", content)
}

/// The names of the entries that hold this text.
fn search(visit: &Visit<'_>, text: &str) -> crate::Result<Vec<String>> {
    let matches = |entry: &CronInfo| {
        let fields =
            [&entry.name, &entry.class, &entry.queue, &entry.expression, &entry.args_preview];
        fields.into_iter().any(|field| contains(field, text))
    };
    Ok(visit.admin.cron()?.into_iter().filter(matches).map(|entry| entry.name).collect())
}

fn row(
    visit: &Visit<'_>,
    entry: &CronInfo,
    now: SystemTime,
    come_back: impl Fn(Link) -> Link,
) -> Markup {
    html! {
        tr data-key=(entry.name) {
            td.lead {
                a.name href=(entry_link(visit, "entry", &entry.name)) {
                    (clip(&entry.name, NAME_CHARS))
                }
                (parts::args_preview(&format!("{} {}", clip(&entry.class, NAME_CHARS), entry.args_preview)))
            }
            td.wide {
                code.message { (clip(&entry.expression, NAME_CHARS)) }
                span.preview { (clip(&entry.time_zone, NAME_CHARS)) }
            }
            td data-label="Queue" { (parts::queue_tag(visit, &entry.queue)) }
            td.state { (badges(entry, now)) }
            td.number data-label="Last tick" { (moment(entry.last_tick, now)) }
            td.number data-label="Next tick" { (moment(entry.next_tick, now)) }
            @if visit.can_change {
                td.actions { div.tools { (buttons(visit, entry, true, come_back)) } }
            }
        }
    }
}
