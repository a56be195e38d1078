//! Listing jobs, and retrying or deleting them one by one.

use super::shards::Slice;
use super::{Admin, Cursor, Entries, Entry, Filter, Page, Place};
use crate::error::{Error, Result};
use crate::store::Link;
use crate::store::admin::{self as store, Removal, Scan, Sieve, Start, in_chunks};
use crate::store::features::group;
use crate::text::Printable;

impl Admin {
    /// Short for [`browse`](Self::browse) with no filter, from [`Cursor::at`] this offset.
    pub fn list(&self, place: &Place, offset: u64, limit: usize) -> Result<Page> {
        self.browse(place, &Filter::new(), Cursor::at(offset), limit)
    }

    /// Up to `limit` matching entries, from a cursor on. A call looks at no more than 1,000 jobs or
    /// half a megabyte of each shard, so a page may be empty and still have a [`Page::after`].
    pub fn browse(
        &self,
        place: &Place,
        filter: &Filter,
        from: Cursor,
        limit: usize,
    ) -> Result<Page> {
        self.page(place, filter, &filter.sieve(), from, limit)
    }

    /// Every entry of a place. None that stays there is missed, however fast nodes take others.
    /// Some may be met twice if jobs are deleted meanwhile by someone else.
    pub fn entries(&self, place: &Place) -> Entries {
        Entries::new(self, place, &Sieve::default())
    }

    /// Deletes a listed job, and says whether it was still there. In a queue, Redis has to walk to
    /// it from the nearer end, which in the middle of a million jobs takes tens of milliseconds.
    pub fn delete(&self, entry: &Entry) -> Result<bool> {
        if let Place::Blocked(queue) = &entry.place {
            return Ok(store::delete_blocked(
                &mut self.store.pooled(),
                queue,
                &[entry.blocked_id()],
            )? > 0);
        }
        let job = Removal { member: &entry.raw, offset: entry.offset };
        let mut link = self.link(entry.shard)?;
        Ok(store::remove(&mut link, entry.place.location(), entry.group, &[job])? > 0)
    }

    /// Puts a scheduled, retrying or dead job into its queue now, and says whether it was still
    /// there. It keeps its count of failures, so a dead job gets one more attempt. The jobs that were
    /// kept for it come back: [`followers`](Self::followers) counts them.
    pub fn retry_now(&self, entry: &Entry) -> Result<bool> {
        entry.place.check_retriable()?;
        let revival = entry.revival(self.link(entry.shard)?.now()).map_err(|reason| {
            Error::invalid_job(format!(
                "an unreadable job cannot be retried: {}",
                Printable(&reason)
            ))
        })?;
        let mut link = self.link(entry.shard)?;
        Ok(store::retry(&mut link, entry.place.location(), &[(&entry.raw, &revival)])? > 0)
    }

    /// Deletes as many jobs as the place has now, and says how many. A queue's blocked jobs go with it.
    pub fn clear(&self, place: &Place) -> Result<u64> {
        let mut deleted = match place {
            Place::Queue(queue) => self.clear(&Place::blocked(queue))?,
            _ => 0,
        };
        for (&shard, total) in self.covered.iter().zip(self.sizes(place)?) {
            deleted += clear_up_to(&mut *self.link(shard)?, place, total)?;
        }
        Ok(deleted)
    }

    pub(super) fn slice(
        &self,
        shard: usize,
        place: &Place,
        filter: &Filter,
        sieve: &Sieve,
        start: Start,
        limit: usize,
    ) -> Result<Slice> {
        let candidates = if filter.is_empty() || limit == 0 { limit } else { usize::MAX };
        let scan = Scan { start, end: None, limit: candidates, sieve };
        let stretch = store::stretch(&mut *self.link(shard)?, place.listing(), scan)?;
        let (mut range, mut edges, mut entries) = (stretch.range, stretch.edges, Vec::new());
        let (mut has_earlier, mut has_later) = (stretch.has_earlier, stretch.has_later);
        for job in stretch.jobs {
            let entry = self.read_entry(shard, place, job)?;
            if !filter.matches(&entry) {
                continue;
            }
            // A full page ends at its last match, so that the next misses none.
            match &mut edges {
                _ if entries.len() + 1 < limit => {}
                Some((first, _)) if stretch.is_backward => {
                    has_earlier |= *first != entry.mark();
                    (range.start, *first) = (entry.offset(), entry.mark());
                }
                Some((_, last)) => {
                    has_later |= *last != entry.mark();
                    (range.end, *last) = (entry.offset() + 1, entry.mark());
                }
                None => {}
            }
            entries.push(entry);
            if entries.len() == limit {
                break;
            }
        }
        if stretch.is_backward {
            entries.reverse();
        }
        let edges = edges.map(|(first, last)| ((first, shard), (last, shard)));
        let (total, is_backward) = (stretch.size, stretch.is_backward);
        Ok(Slice { entries, total, range, edges, has_earlier, has_later, is_backward })
    }
}

fn clear_up_to(link: &mut Link, place: &Place, most: u64) -> Result<u64> {
    if let Place::Blocked(queue) = place {
        return store::clear_blocked(link, queue, None, most);
    }
    in_chunks(most, |most| match (store::clear_chunk(link, place.location(), most, None)?, place) {
        (0, Place::Queue(queue)) => group::operate::clear(link, queue, None, most),
        (deleted, _) => Ok(deleted),
    })
}
