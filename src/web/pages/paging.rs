//! Going through a long list a page at a time.

use std::ops::Range;

use maud::{Markup, html};

use crate::admin::{Cursor, Page};
use crate::web::Visit;
use crate::web::format::number;
use crate::web::link::Link;
use crate::web::reply::Problem;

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
        let at = |offset| list.clone().at(offset);
        let before =
            (self.offset > 0).then(|| at(self.offset.saturating_sub(self.rows_per_page as u64)));
        let last = last_offset(self.total, self.rows_per_page).max(end);
        let after = (end < self.total).then(|| (at(end), at(last)));
        steps(list, self.offset..end, self.total, before, after)
    }
}

/// The page of an admin's listing that the request asks for, or the last if the list has shrunk.
pub(super) fn read<T>(
    visit: &Visit<'_>,
    read: impl Fn(Cursor) -> crate::Result<Page<T>>,
) -> Result<Page<T>, Problem> {
    let page = read(visit.params.cursor()?)?;
    Ok(if page.entries.is_empty() && page.total > 0 { read(Cursor::end())? } else { page })
}

pub(super) fn pager<T>(list: &Link, page: &Page<T>) -> Markup {
    let at = |cursor: &Cursor| list.clone().with("at", cursor);
    let after = page.after.as_ref().map(|next| (at(next), at(&Cursor::end())));
    steps(list, page.range.clone(), page.total, page.before.as_ref().map(at), after)
}

/// `after` leads to the next page, and to the last.
fn steps(
    first: &Link,
    shown: Range<u64>,
    total: u64,
    before: Option<Link>,
    after: Option<(Link, Link)>,
) -> Markup {
    let (next, last) = after.unzip();
    html! {
        @if before.is_some() || next.is_some() {
            nav.pager aria-label="Pages" {
                span { (stretch(&shown, total)) }
                div {
                    (step("First", before.is_some().then(|| first.clone())))
                    (step("Previous", before))
                    (step("Next", next))
                    (step("Last", last))
                }
            }
        }
    }
}

/// `26–50 of 1,200`.
pub(super) fn stretch(shown: &Range<u64>, total: u64) -> String {
    format!(
        "{}–{} of {}",
        number(total.min(shown.start + 1)),
        number(total.min(shown.end)),
        number(total)
    )
}

fn last_offset(total: u64, rows_per_page: usize) -> u64 {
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
