//! The list of batches.

use maud::html;

use super::pieces::{badge, bar, batch_link, cancel_button, tally, title};
use crate::admin::Cursor;
use crate::web::Visit;
use crate::web::pages::frame::{self, BATCHES};
use crate::web::pages::paging::{PAGE_ROWS, Window, last_offset};
use crate::web::pages::parts::{blank, heading, moment};
use crate::web::reply::Answer;

pub(in crate::web) fn batches(visit: &Visit<'_>) -> Answer {
    let (total, now) = (visit.admin.batches("", Cursor::default(), 0)?.total, visit.admin.now()?);
    let offset = visit.params.offset()?.min(last_offset(total, PAGE_ROWS));
    let batches = visit.admin.batches("", Cursor::at(offset), PAGE_ROWS)?.entries;
    let window = Window { offset, shown: batches.len(), total, rows_per_page: PAGE_ROWS };
    let content = html! {
        (heading("Batches", "Jobs that are counted together. Those under way come first.", html! {}))
        section.card {
            @if batches.is_empty() {
                (blank(BATCHES.icon, "No batches", html! {
                    p { "A batch shows here from when it is made until its record expires." }
                    pre { "reverk batch create jobs.jsonl" }
                }))
            } @else {
                table.jobs.batches {
                    thead { tr {
                        th { "Batch" } th.state { "State" } th { "Progress" } th.number.when { "Made" }
                        @if visit.can_change { th.actions aria-label="Actions" {} }
                    } }
                    tbody { @for batch in &batches {
                        tr data-key=(batch.id) {
                            td.lead {
                                a.name href=(batch_link(visit, &batch.id)) { (title(batch)) }
                                @if batch.name.is_some() { code.preview { (batch.id) } }
                            }
                            td.state { (badge(batch.state.as_str())) }
                            td.wide { (bar(batch)) span.preview { (tally(batch)) } }
                            td.number data-label="Made" { (moment(Some(batch.created_at), now)) }
                            @if visit.can_change { td.actions { (cancel_button(visit, batch, true)) } }
                        }
                    } }
                }
            }
        }
        (window.pager(&visit.link("/batches")))
    };
    frame::live_page(visit, BATCHES, "Batches", content)
}
