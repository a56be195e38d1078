//! Retrying and deleting many jobs, in short steps.

use super::selection::Part;
use super::{Admin, Entry, Filter, Place, Selection};
use crate::error::Result;
use crate::store::admin::{self as store, InGroup, Removal};

#[derive(Clone, Copy, PartialEq)]
enum Change {
    Retry,
    Delete,
}

impl Admin {
    /// Deletes the next thousand or fewer of the selected jobs.
    pub fn delete_step(&self, selection: &mut Selection) -> Result<()> {
        let Some(part) = self.next_part(&mut selection.parts) else { return Ok(()) };
        // All of a queue goes without being read. Should its end have shifted too far for this
        // script to see, the ordinary step finds it again.
        if let place @ Place::Queue(_) = &part.walk.place
            && selection.filter.is_empty()
            && part.walk.end.is_none_or(|end| end.group.is_none())
        {
            let mut link = self.link(part.walk.shard)?;
            let deleted =
                store::clear_chunk(&mut link, place.location(), part.remaining(), part.walk.end)?;
            if deleted > 0 {
                part.tally.changed += deleted;
                part.walk.note_removed(None, deleted);
                return Ok(());
            }
        }
        self.step(selection, Change::Delete, |_| true)
    }

    /// As [`retry_now`](Self::retry_now) for the next thousand or fewer of the selected jobs.
    pub fn retry_step(&self, selection: &mut Selection) -> Result<()> {
        selection.place.check_retriable()?;
        self.step(selection, Change::Retry, |_| true)
    }

    /// Deletes the entries that `chooses` picks from those there now, and says how many. A queue's
    /// blocked jobs are among them.
    pub fn delete_where(&self, place: &Place, chooses: impl FnMut(&Entry) -> bool) -> Result<u64> {
        self.change_where(place, Change::Delete, chooses)
    }

    /// As [`retry_now`](Self::retry_now) for the readable entries that `chooses` picks from those
    /// there now, and says how many.
    pub fn retry_where(&self, place: &Place, chooses: impl FnMut(&Entry) -> bool) -> Result<u64> {
        place.check_retriable()?;
        self.change_where(place, Change::Retry, chooses)
    }

    /// Retries every readable job of a place, and says how many.
    pub fn retry_all(&self, place: &Place) -> Result<u64> {
        self.retry_where(place, |_| true)
    }

    fn change_where(
        &self,
        place: &Place,
        change: Change,
        mut chooses: impl FnMut(&Entry) -> bool,
    ) -> Result<u64> {
        let mut selection = self.select(place, &Filter::new())?;
        while !selection.is_finished() {
            self.step(&mut selection, change, &mut chooses)?;
        }
        Ok(selection.changed())
    }

    /// A shard that is away holds up no other.
    fn next_part<'a>(&self, parts: &'a mut [Part]) -> Option<&'a mut Part> {
        let unfinished = parts.iter_mut().filter(|part| !part.is_finished());
        unfinished.min_by_key(|part| self.is_missing(part.walk.shard))
    }

    /// After an error the selection is as it was, so the step can be taken again.
    fn step(
        &self,
        selection: &mut Selection,
        change: Change,
        mut chooses: impl FnMut(&Entry) -> bool,
    ) -> Result<()> {
        let Some(part) = self.next_part(&mut selection.parts) else { return Ok(()) };
        let mut walk = part.walk.clone();
        let Some(mut step) = walk.step(self)? else { return Ok(()) };
        let (mut chosen, mut unreadable) = (Vec::new(), 0);
        step.entries.retain(|entry| selection.filter.matches(entry));
        part.drop_newcomers(self, &mut step.entries)?;
        for entry in &step.entries {
            if chosen.len() as u64 + unreadable >= part.remaining() {
                break;
            }
            match (change == Change::Retry).then(|| entry.revival(step.read_at)).transpose() {
                Ok(revival) if chooses(entry) => chosen.push((entry, revival)),
                Ok(_) => {}
                Err(_) => unreadable += 1,
            }
        }
        let (entries, revivals): (Vec<&Entry>, Vec<_>) = chosen.into_iter().unzip();
        let (link, mut changed) = (&mut self.link(walk.shard)?, 0);
        for list in entries.chunk_by(|one, other| InGroup::is_same(one.group, other.group)) {
            let deepest = list[list.len() - 1].mark();
            let removed = match &walk.place {
                Place::Queue(queue) => {
                    let members = list.iter().map(|entry| entry.raw()).collect();
                    store::delete_queued(link, queue, members, deepest)?
                }
                Place::Blocked(queue) => {
                    let ids = Vec::from_iter(list.iter().map(|entry| entry.blocked_id()));
                    store::delete_blocked(link, queue, &ids)?
                }
                set if change == Change::Retry => {
                    let members = list.iter().map(|entry| entry.raw());
                    let jobs = Vec::from_iter(members.zip(revivals.iter().flatten()));
                    store::retry(link, set.location(), &jobs)?
                }
                set => {
                    let jobs = list.iter().map(|it| Removal { member: &it.raw, offset: it.offset });
                    store::remove(link, set.location(), None, &Vec::from_iter(jobs))?
                }
            };
            walk.note_removed(deepest.group, removed);
            changed += removed;
        }
        part.walk = walk;
        part.tally.changed += changed;
        part.tally.unreadable += unreadable;
        Ok(())
    }
}
