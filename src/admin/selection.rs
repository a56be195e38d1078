//! Counted jobs, and how far a change to them has come.

use std::collections::BTreeSet;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde::{Deserialize, Serialize};

use super::counted::{Counted, CountedToken};
use super::walk::Walk;
use super::{Admin, Cursor, Entry, EntryKey, Filter, Followers, Place};
use crate::error::{Error, Result};
use crate::store::Link;
use crate::store::admin::{self as store, MOST_FOLLOWED, Scan, Sieve, Start, digest_of};

/// A token must fit in a URL.
const MAX_JOBS_IN_TOKEN: u64 = 100;

/// The jobs that matched a filter at one moment. Ask about [`counted`](Self::counted), then change
/// them a step at a time: jobs that arrive later are left alone, and to stop is to take no more steps.
///
/// ```no_run
/// use reverk::admin::{Admin, Filter, Place};
///
/// let admin = Admin::from_env()?;
/// let mut selection = admin.select(&Place::Dead, &Filter::new().class("SendInvoice"))?;
/// while !selection.is_finished() {
///     admin.retry_step(&mut selection)?;
///     println!("{} of {}", selection.changed(), selection.counted());
/// }
/// # Ok::<(), reverk::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Selection {
    pub(super) place: Place,
    pub(super) filter: Filter,
    pub(super) parts: Vec<Part>,
    followers: Followers,
}

/// What is selected on one shard.
#[derive(Clone, Debug)]
pub(super) struct Part {
    pub walk: Walk,
    pub tally: Tally,
    /// Only where newcomers may be anywhere: in a set, or in a queue with groups. In a plain queue
    /// they are all past the walk's end.
    counted: Option<Counted>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Tally {
    pub counted: u64,
    pub changed: u64,
    pub unreadable: u64,
}

/// A part's shard, and whether it is of blocked jobs, come first.
#[derive(Serialize, Deserialize)]
struct Token(usize, bool, Tally, Option<(String, String)>, Option<CountedToken>);

impl Admin {
    /// Counts the matching jobs of a place, so that exactly those can be deleted or retried. A queue's
    /// blocked jobs are among them.
    pub fn select(&self, place: &Place, filter: &Filter) -> Result<Selection> {
        let begin = |link: &mut Link, place: &Place| {
            let scan = Scan { start: Start::Last, end: None, limit: 1, sieve: &Sieve::default() };
            let last = store::stretch(link, place.location(), scan)?;
            let mut walk = Walk::for_change(link.shard(), place).with_sieve(filter.sieve());
            (walk.next, walk.end) = last.edges.map(|(_, end)| (Start::Offset(0), end)).unzip();
            let tally = Tally { counted: last.size, ..Tally::default() };
            Ok(Part { walk, tally, counted: None })
        };
        let mut parts = self.on_each(|link| begin(link, place))?;
        // These go first, or each job that is deleted from the queue would release the next.
        if let Place::Queue(queue) = place
            && self.covers_first_shard()
        {
            let blocked = begin(&mut self.store.pooled(), &Place::blocked(queue))?;
            parts.splice(..0, Some(blocked).filter(|part| !part.is_finished()));
        }
        let mut linked = BTreeSet::new();
        parts.iter_mut().try_for_each(|part| part.count(self, filter, &mut linked))?;
        let followers = self.followers_of(&Vec::from_iter(linked))?;
        Ok(Selection { place: place.clone(), filter: filter.clone(), parts, followers })
    }
}

impl Selection {
    /// How many jobs matched. No more than these are ever changed.
    pub fn counted(&self) -> u64 {
        self.parts.iter().map(|part| part.tally.counted).fold(0, u64::saturating_add)
    }

    /// How many of the counted jobs are blocked.
    pub fn blocked(&self) -> u64 {
        let parts = self.parts.iter().filter(|part| part.walk.is_of_blocked());
        parts.map(|part| part.tally.counted).fold(0, u64::saturating_add)
    }

    /// For dead jobs, their [followers](Admin::followers) at the count. A resumed selection has none.
    pub fn followers(&self) -> Followers {
        self.followers
    }

    /// How many have been deleted or retried so far.
    pub fn changed(&self) -> u64 {
        self.parts.iter().map(|part| part.tally.changed).fold(0, u64::saturating_add)
    }

    /// How many could not be retried, because they are unreadable.
    pub fn unreadable(&self) -> u64 {
        self.parts.iter().map(|part| part.tally.unreadable).fold(0, u64::saturating_add)
    }

    /// How many are still to be dealt with. Once it is finished, these had left the place.
    pub fn remaining(&self) -> u64 {
        self.parts.iter().map(Part::remaining).fold(0, u64::saturating_add)
    }

    /// Whether there is no step left to take.
    pub fn is_finished(&self) -> bool {
        self.parts.iter().all(Part::is_finished)
    }

    /// Text fit for a URL or a form, by which another process can [`resume`](Self::resume) the
    /// work. It grows by up to 200 characters for each shard.
    ///
    /// If over 100 jobs of a set or of groups were counted, this notes them in Redis, at about ten
    /// bytes a job. The token then lasts for an hour after its last use.
    pub fn to_token(&self) -> String {
        let is_few = self.counted() <= MAX_JOBS_IN_TOKEN;
        let token = |Part { walk, tally, counted }: &Part| {
            let text = |(next, end)| (Cursor(next, 0).to_string(), EntryKey(end, 0).to_string());
            let counted = counted.as_ref().map(|counted| counted.to_token(walk, is_few));
            Token(
                walk.shard,
                walk.is_of_blocked(),
                *tally,
                walk.next.zip(walk.end).map(text),
                counted,
            )
        };
        let tokens = Vec::from_iter(self.parts.iter().map(token));
        URL_SAFE_NO_PAD.encode(serde_json::to_vec(&tokens).unwrap_or_default())
    }

    /// The selection that gave this token, which was made with this place and filter.
    pub fn resume(place: &Place, filter: &Filter, token: &str) -> Result<Self> {
        let json = URL_SAFE_NO_PAD.decode(token).ok();
        let tokens: Vec<Token> = json
            .and_then(|json| serde_json::from_slice(&json).ok())
            .ok_or_else(|| Error::config("this is not the token of a selection"))?;
        let part = |Token(shard, is_of_blocked, tally, bounds, counted)| {
            let place = &match place {
                Place::Queue(queue) if is_of_blocked => Place::blocked(queue),
                _ => place.clone(),
            };
            let mut walk = Walk::for_change(shard, place).with_sieve(filter.sieve());
            (walk.next, walk.end) = match bounds {
                Some((next, end)) => {
                    (Some(next.parse::<Cursor>()?.0), Some(end.parse::<EntryKey>()?.0))
                }
                None => (None, None),
            };
            Ok(Part { walk, tally, counted: counted.map(Counted::Resumed) })
        };
        let parts = tokens.into_iter().map(part).collect::<Result<_>>()?;
        Ok(Self {
            place: place.clone(),
            filter: filter.clone(),
            parts,
            followers: Followers::default(),
        })
    }
}

impl Part {
    pub fn remaining(&self) -> u64 {
        let Tally { counted, changed, unreadable } = self.tally;
        counted.saturating_sub(changed).saturating_sub(unreadable)
    }

    pub fn is_finished(&self) -> bool {
        self.walk.next.is_none() || self.remaining() == 0
    }

    /// Until this is called, the count is the size of the place. `linked` gets the ids of the dead jobs and
    /// their batches, if others may wait for those.
    fn count(
        &mut self,
        admin: &Admin,
        filter: &Filter,
        linked: &mut BTreeSet<String>,
    ) -> Result<()> {
        let is_set = !matches!(self.walk.place, Place::Queue(_));
        let remembers = is_set || self.walk.end.is_some_and(|end| end.group.is_some());
        if filter.is_empty() && !remembers {
            return Ok(());
        }
        let (mut walk, mut matches, mut digests) = (self.walk.clone(), 0, Vec::new());
        while let Some(step) = walk.step(admin)? {
            for entry in step.entries.iter().filter(|entry| filter.matches(entry)) {
                matches += 1;
                digests.extend(remembers.then(|| digest_of(entry.raw())));
                if walk.place == Place::Dead && linked.len() <= MOST_FOLLOWED {
                    linked.extend(entry.linked_ids());
                }
            }
        }
        digests.sort_unstable();
        digests.dedup();
        // A walk may meet a job twice, and only a queue can have two with the same bytes.
        self.tally.counted = if is_set { digests.len() as u64 } else { matches };
        self.counted = remembers.then(|| Counted::Here(admin.clone(), digests.into()));
        self.walk.end = walk.end.or(self.walk.end);
        Ok(())
    }

    /// Leaves out the jobs that were not there at the count.
    pub fn drop_newcomers(&self, admin: &Admin, entries: &mut Vec<Entry>) -> Result<()> {
        let Some(counted) = &self.counted else { return Ok(()) };
        let digests = Vec::from_iter(entries.iter().map(|entry| digest_of(entry.raw())));
        let mut are_counted = counted.contains(admin, &self.walk, &digests)?.into_iter();
        entries.retain(|_| are_counted.next() == Some(true));
        Ok(())
    }
}
