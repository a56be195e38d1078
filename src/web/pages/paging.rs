//! Going through a long list a page at a time.

use maud::{Markup, html};

use crate::web::format::number;
use crate::web::link::Link;

pub(super) const PAGE_ROWS: usize = 25;

/// Which rows of a list are shown.
pub(super) struct Window {
    pub offset: u64,
    pub shown: usize,
    pub total: u64,
    pub rows_per_page: usize,
}

impl Window {
    /// One page of a list that is all in memory. An offset past the end gives the last page.
    pub fn over<T>(items: &[T], offset: u64, rows_per_page: usize) -> (Self, &[T]) {
        let total = items.len() as u64;
        let offset = if offset < total { offset } else { last_offset(total, rows_per_page) };
        let rest = &items[offset as usize..];
        let shown = rest.len().min(rows_per_page);
        (Self { offset, shown, total, rows_per_page }, &rest[..shown])
    }

    pub fn pager(&self, list: &Link) -> Markup {
        let end = self.offset + self.shown as u64;
        let (has_before, has_after) = (self.offset > 0, end < self.total);
        let previous = self.offset.saturating_sub(self.rows_per_page as u64);
        let last = last_offset(self.total, self.rows_per_page).max(end);
        html! {
            @if has_before || has_after {
                nav.pager aria-label="Pages" {
                    span {
                        (number(self.offset + 1)) "–" (number(end)) " of " (number(self.total))
                    }
                    div {
                        (step("First", has_before.then(|| list.clone())))
                        (step("Previous", has_before.then(|| list.clone().at(previous))))
                        (step("Next", has_after.then(|| list.clone().at(end))))
                        (step("Last", has_after.then(|| list.clone().at(last))))
                    }
                }
            }
        }
    }
}

pub(super) fn last_offset(total: u64, rows_per_page: usize) -> u64 {
    total.saturating_sub(1) / rows_per_page as u64 * rows_per_page as u64
}

pub(super) fn step(label: &str, target: Option<Link>) -> Markup {
    html! {
        @match target {
            Some(target) => a.button.small href=(target) { (label) },
            None => span.button.small aria-disabled="true" { (label) },
        }
    }
}
