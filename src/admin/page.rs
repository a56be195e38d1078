//! One stretch of any listing.

use std::collections::HashSet;
use std::ops::Range;

use super::{Cursor, Entry};
use crate::error::Result;
use crate::store::admin::Start;

/// One stretch of a place, or of the batches, the sequences or a queue's groups.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Page<T = Entry> {
    /// The entries, in the listing's order.
    pub entries: Vec<T>,
    /// How many there are in all: in a place whether they match or not, and elsewhere those that match.
    pub total: u64,
    /// The offsets that were looked at.
    pub range: Range<u64>,
    /// Leads to the entries before these, if there are any.
    pub before: Option<Cursor>,
    /// Leads to the entries after these, if there are any.
    pub after: Option<Cursor>,
}

impl<T> Page<T> {
    pub(super) fn at(offset: u64, entries: Vec<T>, total: u64, limit: usize) -> Self {
        let end = offset.saturating_add(entries.len() as u64);
        Self {
            entries,
            total,
            range: offset..end,
            before: (offset > 0)
                .then(|| Cursor::at(offset.min(total).saturating_sub(limit as u64))),
            after: (end < total).then(|| Cursor::at(end)),
        }
    }

    /// The same stretch, with what `read` makes of its entries.
    pub(super) fn read<U>(self, read: impl FnOnce(Vec<T>) -> Result<Vec<U>>) -> Result<Page<U>> {
        let Self { entries, total, range, before, after } = self;
        Ok(Page { entries: read(entries)?, total, range, before, after })
    }
}

impl Cursor {
    /// Where it leads in a listing that goes by offsets alone. One that is tied to a job leads to the start.
    pub(super) fn offset(&self, total: u64, limit: usize) -> u64 {
        match self.0 {
            Start::Offset(offset) => offset.min(1 << 40),
            Start::Last | Start::BackFromLast => total.saturating_sub(limit as u64),
            _ => 0,
        }
    }
}

/// A name, and other text that a search looks at.
pub(super) type Name = (String, Option<String>);

/// A listing that is read by name first, so that only one page of it has to be described.
pub(super) struct Names {
    pub total: u64,
    /// What needs attention. These are left out where they come again.
    pub first: Vec<Name>,
    /// What comes after all that is read.
    pub last: Vec<Name>,
}

impl Names {
    /// `read` gives some names from an offset on, and none past the end.
    pub fn page(
        self,
        text: &str,
        from: &Cursor,
        limit: usize,
        mut read: impl FnMut(u64) -> Result<Vec<Name>>,
    ) -> Result<Page<String>> {
        let text = text.trim().to_lowercase();
        let has_text = |name: &String| name.to_lowercase().contains(&text);
        let wanted = match text.is_empty() {
            true => from.offset(self.total, limit).saturating_add(limit as u64),
            false => u64::MAX,
        };
        let (mut found, mut seen) = (Vec::new(), HashSet::new());
        let mut add = |names: Vec<Name>| {
            let matches =
                names.into_iter().filter(|it| has_text(&it.0) || it.1.iter().any(has_text));
            found.extend(matches.map(|(name, _)| name).filter(|name| seen.insert(name.clone())));
            found.len() as u64
        };
        let (mut count, mut offset, mut total) = (add(self.first), 0, self.total);
        while count < wanted {
            let names = read(offset)?;
            if names.is_empty() {
                total = add(self.last);
                break;
            }
            offset += names.len() as u64;
            count = add(names);
        }
        let offset = from.offset(total, limit);
        let names = found.into_iter().skip(offset as usize).take(limit).collect();
        Ok(Page::at(offset, names, total, limit))
    }
}

pub(super) fn bare(names: impl IntoIterator<Item = String>) -> Vec<Name> {
    names.into_iter().map(|name| (name, None)).collect()
}
