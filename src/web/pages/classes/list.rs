//! The list of job classes.

use std::cmp::Reverse;

use maud::html;

use super::figures::{FIGURES, Span};
use crate::web::Visit;
use crate::web::format::clip;
use crate::web::pages::frame::{self, CLASSES};
use crate::web::pages::paging::{PAGE_ROWS, Window};
use crate::web::pages::parts::{NAME_CHARS, blank, heading, no_match, search_box};
use crate::web::params::contains;
use crate::web::reply::Answer;

pub(in crate::web) fn classes(visit: &Visit<'_>) -> Answer {
    let (text, offset, span) = (visit.params.search(), visit.params.offset()?, Span::of(visit)?);
    let sort = visit.params.get("sort").unwrap_or("total");
    let order = FIGURES.iter().find(|figure| figure.key == sort);
    let order = order.ok_or_else(|| visit.params.refuse("sort", "the key of a column"))?;
    let mut classes = visit.admin.class_metrics(span.length)?;
    classes.retain(|class| contains(&class.class, text));
    classes.sort_by_cached_key(|class| Reverse((order.rank)(class)));
    let (window, classes) = Window::over(&classes, offset, PAGE_ROWS);

    let list = visit.link("/classes");
    let in_span = list.clone().with("last", span.key);
    let search = search_box(visit, &list, Some(("last", span.key)), "Search by class");
    let content = html! {
        (heading("Classes", "What each kind of job has done, across the fleet.", search))
        section.card {
            header {
                h2 { "In " (span.words) }
                (span.chooser(&list.clone().searching(text).with("sort", sort)))
            }
            @if !classes.is_empty() {
                table.classes {
                    thead { tr {
                        th { "Class" }
                        @for figure in &FIGURES {
                            th.number aria-sort=[(figure.key == sort).then_some("descending")] {
                                a href=(in_span.clone().searching(text).with("sort", figure.key)) {
                                    (figure.label)
                                }
                            }
                        }
                    } }
                    tbody {
                        @for class in classes {
                            @let page = visit.link("/class").with("name", &class.class);
                            tr data-key=(class.class) {
                                td.lead {
                                    a.name href=(page.with("last", span.key)) {
                                        (clip(&class.class, NAME_CHARS))
                                    }
                                }
                                @for figure in &FIGURES {
                                    @let is_bad = matches!(figure.key, "failed" | "crashes") && (figure.rank)(class) > 0;
                                    td.number.bad[is_bad] data-label=(figure.label) {
                                        ((figure.text)(class))
                                    }
                                }
                            }
                        }
                    }
                }
            } @else if text.is_empty() {
                (blank(CLASSES.icon, "No job has run", html! {
                    p { "A class shows here a few seconds after a node has run one of its jobs." }
                }))
            } @else {
                (no_match(text, &in_span))
            }
        }
        (window.pager(&in_span.searching(text).with("sort", sort)))
    };
    frame::live_page(visit, CLASSES, "Classes", content)
}
