//! Finding jobs by their ids, and listed jobs again.

use std::collections::BTreeSet;

use super::{Admin, Entries, Entry, EntryKey, Filter, JobInfo, Place, RunningJob};
use crate::error::Result;
use crate::job::{JobState, Stored};
use crate::store::Link;
use crate::store::admin::{self as store, Record, Sieve, digest_of};
use crate::store::stranded::held_jobs;

impl Admin {
    /// The job or the batch with this [id](Entry::id), in whatever state.
    ///
    /// One that is tracked or blocked is found at once. For any other, this goes through every place and
    /// node, and finds several jobs if a producer has used the id more than once.
    pub fn find_all(&self, id: &str) -> Result<Vec<JobInfo>> {
        let record = match self.covers_first_shard() {
            true => {
                store::records(&mut self.store.pooled(), &[id.to_owned()], true)?.swap_remove(0)
            }
            false => None,
        };
        let mut found = match &record {
            Some(record) if tells_all(record) => Vec::new(),
            _ => self.search(id, u64::MAX)?,
        };
        match record {
            // Another program has moved it.
            Some(record) if found.len() == 1 => found = vec![found.remove(0).with_record(record)],
            Some(record) if found.is_empty() && (record.links.is_tracked || tells_all(&record)) => {
                found.push(self.read_record(record)?);
            }
            _ => {}
        }
        Ok(found)
    }

    /// The waiting or dead job with this [id](Entry::id), or the first of several.
    pub fn find(&self, id: &str) -> Result<Option<Entry>> {
        let mut found = self.find_all(id)?;
        // A job in a long list, or a dead one whose id has passed to another, takes a search.
        if found.first().is_some_and(|job| job.entry.is_none() && job.status.is_some()) {
            found = self.search(id, u64::MAX)?;
        }
        Ok(found.into_iter().find_map(|job| job.entry))
    }

    /// Listed jobs as they lie now, however far they have moved up; `None` for each that has left
    /// the place. To be sure of that takes one pass through the place, for all of them together.
    pub fn get(&self, place: &Place, keys: &[EntryKey]) -> Result<Vec<Option<Entry>>> {
        let nearby = |&EntryKey(mark, shard): &EntryKey| {
            let found = store::nearby(&mut *self.link(shard)?, place.listing(), mark)?;
            found.map(|found| self.read_entry(shard, place, found)).transpose()
        };
        let mut entries = keys.iter().map(nearby).collect::<Result<Vec<_>>>()?;
        for shard in BTreeSet::from_iter(keys.iter().map(|key| key.1)) {
            let is_missing = |&at: &usize| entries[at].is_none() && keys[at].1 == shard;
            let mut missing: Vec<_> = (0..keys.len()).filter(is_missing).collect();
            let sieve = Sieve::nothing().or_digests(missing.iter().map(|&at| keys[at].0.digest));
            let mut rest = Entries::new(&self.shard(shard)?, place, &sieve);
            while !missing.is_empty()
                && let Some(entry) = rest.next().transpose()?
            {
                let digest = digest_of(entry.raw());
                if let Some(at) = missing.iter().position(|&at| keys[at].0.digest == digest) {
                    entries[missing.remove(at)] = Some(entry);
                }
            }
        }
        Ok(entries)
    }

    pub(super) fn read_record(&self, mut record: Record) -> Result<JobInfo> {
        let (id, state) = (record.links.id.clone(), record.status.state);
        let place = record.links.queue.as_deref().and_then(|queue| Place::of(state, queue));
        let mut job = match place.zip(record.found.take()) {
            Some((place, found)) => self.read_entry(0, &place, found)?.into(),
            None => JobInfo::new(id, state, record.job.take()),
        };
        if state == JobState::Running && !record.links.is_batch {
            job.running = self.runs_of(&job.id)?.pop();
        }
        Ok(job.with_record(record))
    }

    /// Every job with this id that a node runs, or that is in a place of up to `most` jobs.
    pub(super) fn search(&self, id: &str, most: u64) -> Result<Vec<JobInfo>> {
        let filter = Filter::new().id(id);
        let all_in = |places: &[Place]| -> Result<Vec<JobInfo>> {
            let mut found = Vec::new();
            for place in places {
                if most == u64::MAX || self.sizes(place)?.iter().sum::<u64>() <= most {
                    found.extend(self.entries(place).matching(filter.clone()));
                }
            }
            found.into_iter().map(|entry| entry.map(JobInfo::from)).collect()
        };
        // In the order in which jobs move, so that one that moves meanwhile is met further on.
        let sets = [Place::Scheduled, Place::Retry];
        let mut found = all_in(&sets)?;
        found.extend(all_in(&self.queues_that_may_hold(&filter)?)?);
        let runs = self.runs_of(id)?;
        found.extend(all_in(&[Place::Dead])?);
        for run in runs {
            let copies = self.on_each(|link| held_job(link, &run.queue, &run.node, id))?;
            let raw = copies.into_iter().flatten().next();
            let job = JobInfo::new(id.to_owned(), JobState::Running, raw);
            found.push(JobInfo { running: Some(run), ..job });
        }
        if found.is_empty() {
            found.extend(self.held_unreported(id)?);
        }
        // A run that failed has gone back.
        if found.is_empty() { all_in(&sets) } else { Ok(found) }
    }

    /// A job that a node has only just taken, or that a dead node holds, is in no report.
    fn held_unreported(&self, id: &str) -> Result<Option<JobInfo>> {
        let on_shard = |link: &mut Link| {
            for node in store::read_nodes(link, false)? {
                for (queue, _) in node.held.iter().filter(|(_, jobs)| **jobs > 0) {
                    if let Some(raw) = held_job(link, queue, &node.id, id)? {
                        let state =
                            if node.is_alive { JobState::Running } else { JobState::Enqueued };
                        return Ok(Some(JobInfo::new(id.to_owned(), state, Some(raw))));
                    }
                }
            }
            Ok(None)
        };
        Ok(self.on_each(on_shard)?.into_iter().flatten().next())
    }

    fn runs_of(&self, id: &str) -> Result<Vec<RunningJob>> {
        let running = self.nodes()?.into_iter().flat_map(|node| node.running);
        Ok(running.filter(|job| job.id == id).collect())
    }

    /// Spares a round trip for each of thousands of short queues.
    fn queues_that_may_hold(&self, filter: &Filter) -> Result<Vec<Place>> {
        let queues = self.queues()?.into_iter().filter(|queue| queue.size > 0);
        let names: Vec<_> = queues.map(|queue| queue.name).collect();
        let holders =
            self.on_each(|link| store::queues_that_may_hold(link, &names, &filter.sieve()))?;
        Ok(BTreeSet::from_iter(holders.concat()).into_iter().map(Place::Queue).collect())
    }
}

fn held_job(link: &mut Link, queue: &str, node: &str, id: &str) -> Result<Option<Vec<u8>>> {
    let is_it = |raw: &Vec<u8>| Stored::parse(raw).is_ok_and(|job| job.id() == id);
    Ok(held_jobs(link, queue, node)?.into_iter().find(is_it))
}

/// Whether a search could add nothing, or would be too long for a page that refreshes.
fn tells_all(Record { links, found, .. }: &Record) -> bool {
    match links.state {
        _ if links.is_batch || links.is_kept() || found.is_some() => true,
        JobState::Blocked => true,
        JobState::Scheduled | JobState::Retry => false,
        JobState::Dead => !links.may_return,
        _ => links.is_tracked,
    }
}
