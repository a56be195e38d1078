//! The list of batches.

use maud::html;

use super::pieces::{badge, bar, cancel_button, tally, title};
use crate::web::Visit;
use crate::web::pages::frame::{self, BATCHES};
use crate::web::pages::paging::{self, PAGE_ROWS};
use crate::web::pages::parts::{blank, heading, moment, no_match, search_box};
use crate::web::reply::Answer;

pub(in crate::web) fn batches(visit: &Visit<'_>) -> Answer {
    let (text, list, now) = (visit.params.search(), visit.link(BATCHES.path), visit.admin.now()?);
    let page = paging::read(visit, |from| visit.admin.batches(text, from, PAGE_ROWS))?;
    let about = "Jobs that are counted together. Those with failed members come first.";
    let content = html! {
        (heading("Batches", about, search_box(visit, &list, None, "Search by name or id")))
        section.card {
            @if page.entries.is_empty() && !text.is_empty() {
                (no_match(text, &list))
            } @else if page.entries.is_empty() {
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
                    tbody { @for batch in &page.entries {
                        tr data-key=(batch.id) {
                            td.lead {
                                a.name href=(visit.batch_link(&batch.id)) { (title(batch)) }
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
        (paging::pager(&list.searching(text), &page))
    };
    frame::searchable_page(visit, BATCHES, "Batches", content)
}
