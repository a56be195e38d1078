//! Going through a whole place, on one shard or all, while nodes take from it and producers add to it.

use std::collections::VecDeque;
use std::ops::Range;

use super::shards::order_of;
use super::{Admin, Entry, Filter, Place};
use crate::error::Result;
use crate::job::{JobRecord, Stored};
use crate::store::admin::{self as store, Found, InGroup, Mark, Scan, Sieve, Start};
use crate::store::features::unique;

/// Entries fetched at a time.
const BATCH: usize = 500;

/// Each step starts at a job that the one before has marked, so a job that stays is never missed.
/// If that job has left, the walk goes back as far as it must, and may then meet some jobs twice.
#[derive(Clone, Debug)]
pub(super) struct Walk {
    pub shard: usize,
    pub place: Place,
    is_for_change: bool,
    pub sieve: Sieve,
    /// `None` once the walk is over.
    pub next: Option<Start>,
    /// The last job to meet, so that newcomers are left out.
    pub end: Option<Mark>,
}

pub(super) struct Step {
    pub entries: Vec<Entry>,
    /// The offsets that were looked at.
    pub range: Range<u64>,
    pub total: u64,
    /// Epoch seconds, by Redis's clock.
    pub read_at: f64,
}

impl Walk {
    /// In the order in which the place is listed.
    pub fn listing(shard: usize, place: &Place) -> Self {
        let (sieve, next) = (Sieve::default(), Some(Start::Offset(0)));
        Self { shard, place: place.clone(), is_for_change: false, sieve, next, end: None }
    }

    /// In the order in which the place is changed.
    pub fn for_change(shard: usize, place: &Place) -> Self {
        Self { is_for_change: true, ..Self::listing(shard, place) }
    }

    pub fn is_of_blocked(&self) -> bool {
        matches!(self.place, Place::Blocked(_))
    }

    pub fn with_sieve(self, sieve: Sieve) -> Self {
        Self { sieve, ..self }
    }

    /// Allows for jobs that the walker itself has taken out of the part already walked.
    pub fn note_removed(&mut self, group: Option<InGroup>, jobs: u64) {
        let next = match &mut self.next {
            Some(Start::At(next)) => Some(next),
            _ => None,
        };
        let marks = next.into_iter().chain(&mut self.end);
        for mark in marks.filter(|mark| InGroup::is_same(mark.group, group)) {
            mark.ahead = mark.ahead.saturating_sub(jobs);
        }
    }

    pub fn step(&mut self, admin: &Admin) -> Result<Option<Step>> {
        let Some(start) = self.next else { return Ok(None) };
        let place = &self.place;
        let order = if self.is_for_change { place.location() } else { place.listing() };
        let scan = Scan { start, end: self.end, limit: BATCH, sieve: &self.sieve };
        let stretch = store::stretch(&mut *admin.link(self.shard)?, order, scan)?;
        let entries = stretch.jobs.into_iter().map(|job| admin.read_entry(self.shard, place, job));
        let entries = entries.collect::<Result<_>>()?;
        (self.next, self.end) = (stretch.following.map(Start::At), stretch.end);
        Ok(Some(Step { entries, range: stretch.range, total: stretch.size, read_at: stretch.now }))
    }
}

impl Admin {
    pub(super) fn read_entry(&self, shard: usize, place: &Place, found: Found) -> Result<Entry> {
        let job = match Stored::parse(&found.raw) {
            Ok(stored) => {
                let mut job = JobRecord::new(&stored);
                if let Place::Queue(name) = place {
                    job.queue.clone_from(name);
                }
                if stored.extras.unique.is_some()
                    && let Some(args) = unique::newest_args(&mut *self.link(shard)?, &job.id)?
                {
                    job.args_json = args;
                }
                Ok(job)
            }
            Err(reason) => Err(reason),
        };
        let Found { group, offset, behind, raw, score } = found;
        Ok(Entry { place: place.clone(), shard, group, offset, behind, raw, score, job })
    }
}

/// The entries of a place, fetched a page at a time. It ends after an error.
#[derive(Debug)]
#[must_use]
pub struct Entries {
    admin: Admin,
    place: Place,
    filter: Filter,
    /// For each shard, its walk and the entries that have been fetched from it.
    shards: Vec<(Walk, VecDeque<Entry>)>,
}

impl Entries {
    pub(super) fn new(admin: &Admin, place: &Place, sieve: &Sieve) -> Self {
        let walk =
            |&shard| (Walk::listing(shard, place).with_sieve(sieve.clone()), VecDeque::new());
        let shards = admin.covered.iter().map(walk).collect();
        Self { admin: admin.clone(), place: place.clone(), filter: Filter::new(), shards }
    }

    /// Only the entries that match.
    pub fn matching(mut self, filter: Filter) -> Self {
        for (walk, _) in &mut self.shards {
            walk.sieve = filter.sieve();
        }
        Self { filter, ..self }
    }

    fn advance(&mut self) -> Result<Option<Entry>> {
        for (walk, ready) in &mut self.shards {
            while ready.front().is_none_or(|entry| !self.filter.matches(entry)) {
                if ready.pop_front().is_none() {
                    let Some(step) = walk.step(&self.admin)? else { break };
                    *ready = step.entries.into();
                }
            }
            // A queue's shards follow each other, so the next need not be read yet.
            if !ready.is_empty() && matches!(self.place, Place::Queue(_)) {
                return Ok(ready.pop_front());
            }
        }
        let ready = self.shards.iter_mut().map(|(_, ready)| ready).filter(|it| !it.is_empty());
        let first =
            ready.min_by(|one, other| order_of(&self.place, one[0].rank(), other[0].rank()));
        Ok(first.and_then(VecDeque::pop_front))
    }
}

impl Iterator for Entries {
    type Item = Result<Entry>;

    fn next(&mut self) -> Option<Result<Entry>> {
        self.advance().inspect_err(|_| self.shards.clear()).transpose()
    }
}
