//! The cron entries that live nodes carry.

use std::time::SystemTime;

use maud::{Markup, html};

use super::frame::{self, CRON};
use super::paging::{PAGE_ROWS, Window};
use super::parts::{self, NAME_CHARS, PREVIEW_CHARS, blank, heading, moment};
use crate::admin::CronInfo;
use crate::web::Visit;
use crate::web::format::clip;
use crate::web::params::contains;
use crate::web::reply::Answer;

pub(in crate::web) fn cron(visit: &Visit<'_>) -> Answer {
    let (text, offset) = (visit.params.search(), visit.params.offset()?);
    let (mut entries, now) = (visit.admin.cron()?, visit.admin.now()?);
    entries.retain(|entry| {
        let fields =
            [&entry.name, &entry.class, &entry.queue, &entry.expression, &entry.args_preview];
        fields.into_iter().any(|field| contains(field, text))
    });
    let (window, entries) = Window::over(&entries, offset, PAGE_ROWS);
    let list = visit.link("/cron");
    let search = parts::search_box(visit, &list, None, "Search by name, class or queue");
    let content = html! {
        (heading("Cron", "Jobs that the live nodes enqueue on a timetable.", search))
        section.card {
            @if !entries.is_empty() {
                table.jobs {
                    thead { tr {
                        th { "Entry" } th { "Timetable" } th.queue { "Queue" }
                        th.number.attempts { "Nodes" }
                        th.number.when { "Last tick" } th.number.when { "Next tick" }
                    } }
                    tbody { @for entry in entries { (row(visit, entry, now)) } }
                }
            } @else if text.is_empty() {
                (blank(CRON.icon, "No cron entries", html! {
                    p { "An entry shows here while a node that has it is running." }
                    pre { "runner.cron(Cron::new(\"0 3 * * *\", &Cleanup))" }
                }))
            } @else {
                (parts::no_match(text, &list))
            }
        }
        (window.pager(&list.searching(text)))
    };
    frame::page(visit, CRON, "Cron", content)
}

fn row(visit: &Visit<'_>, entry: &CronInfo, now: SystemTime) -> Markup {
    html! {
        tr {
            td.lead {
                span.name { (clip(&entry.name, NAME_CHARS)) }
                code.preview {
                    (clip(&entry.class, NAME_CHARS)) " " (clip(&entry.args_preview, PREVIEW_CHARS))
                }
            }
            td.wide {
                code.message { (clip(&entry.expression, NAME_CHARS)) }
                span.preview { (clip(&entry.time_zone, NAME_CHARS)) }
            }
            td data-label="Queue" { (parts::queue_tag(visit, &entry.queue)) }
            td.number data-label="Nodes" { (entry.nodes) }
            td.number data-label="Last tick" { (moment(entry.last_tick, now)) }
            td.number data-label="Next tick" { (moment(entry.next_tick, now)) }
        }
    }
}
