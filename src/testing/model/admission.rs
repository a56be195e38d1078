//! New jobs. A call is linked and checked whole, and only then does any of its jobs move.

use std::time::Duration;

use super::State;
use super::record::{Key, Record};
use crate::error::Result;
use crate::job::{Encoded, Extras, JobState, Status, When};
use crate::time;

impl State {
    /// Stores every job or none. For each duplicate, gives the id of the job that is there.
    pub fn enqueue(&mut self, jobs: &[Encoded<'_>]) -> Result<Vec<Option<String>>> {
        // A job that replaces another is a step of its own.
        if jobs.len() > 1 && jobs.iter().any(|job| job.is_replacing) {
            let mut holders = Vec::new();
            for step in jobs.chunk_by(|one, next| !one.is_replacing && !next.is_replacing) {
                let stored = holders.len();
                holders.extend(self.enqueue(step).map_err(|error| error.with_stored(stored))?);
            }
            return Ok(holders);
        }
        if let [job @ Encoded { is_replacing: true, .. }] = jobs
            && self.replace(job)?
        {
            return Ok(vec![None]);
        }
        let first = self.records.len();
        let holders = self.all_or_none(|state| {
            jobs.iter().map(|job| state.admit(job)).collect::<Result<Vec<_>>>()
        })?;
        (first..self.records.len()).for_each(|key| self.supersede_failed_member(key));
        let receipt = |(job, holder): (_, Option<Key>)| self.meet_duplicate(job, holder?);
        let receipts = jobs.iter().zip(holders).map(receipt).collect();
        self.review_all();
        Ok(receipts)
    }

    /// Gives the job that this one duplicates, or else adds it.
    fn admit(&mut self, job: &Encoded<'_>) -> Result<Option<Key>> {
        let holder = self.original_of(job);
        match holder {
            Some(holder) => self.add_stand_in(job, holder)?,
            None => {
                let key = self.add_job(job);
                self.link(key)?;
            }
        }
        Ok(holder)
    }

    /// The job has no condition until it is linked.
    pub fn add_job(&mut self, job: &Encoded<'_>) -> Key {
        let extras = job.extras.as_deref().cloned().unwrap_or_default();
        let key = self.add(&job.id, job.class, job.queue, extras);
        self.load(key, job);
        key
    }

    /// Gives a record the job's bytes, its time and its lock.
    pub(super) fn load(&mut self, key: Key, job: &Encoded<'_>) {
        self[key].payload = Some(job.payload.clone());
        self[key].depth = self.running.last().map_or(0, |parent| self[*parent].depth + 1);
        self.set_delay(key, self.delay_of(job));
        self.take_lock(key);
    }

    pub(super) fn delay_of(&self, job: &Encoded<'_>) -> Duration {
        match job.when {
            When::Now => Duration::ZERO,
            When::In(delay) => delay,
            When::At(at) => time::seconds(at - self.clock.now().as_secs_f64()),
        }
    }

    pub(super) fn add(&mut self, id: &str, class: &str, queue: &str, extras: Extras) -> Key {
        let (key, created_at) = (self.records.len(), Some(self.system_time()));
        let displaced = extras.track.then(|| self.ids.insert(id.to_owned(), key)).flatten();
        let status = Status { created_at, ..Status::new(id, JobState::Blocked, class, queue) };
        self.records.push(Record { displaced, ..Record::new(status, extras) });
        key
    }

    /// Gives a new record the conditions that its extras name.
    pub(super) fn link(&mut self, key: Key) -> Result<()> {
        self.join_batch(key)?;
        self.add_dependencies(key)?;
        self.join_parent(key)?;
        self.join_sequence(key);
        self.unreviewed.push_back(key);
        self.refuse_cycle(key)
    }

    /// Takes back the records that `add` has added and linked, if it fails.
    pub(super) fn all_or_none<T>(&mut self, add: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let first = self.records.len();
        let added = add(self).inspect_err(|_| {
            let is_older = |key: &Key| *key < first;
            for record in self.records.drain(first..).rev().filter(|it| it.extras.track) {
                match record.displaced {
                    Some(older) => self.ids.insert(record.status.id, older),
                    None => self.ids.remove(&record.status.id),
                };
            }
            self.unreviewed.retain(is_older);
            self.timers.retain(|(_, key)| is_older(key));
            self.locks.retain(|_, (holder, _)| is_older(holder));
            self.sequences.values_mut().for_each(|jobs| jobs.retain(is_older));
            for record in &mut self.records {
                record.dependants.retain(is_older);
                record.journal.iter_mut().for_each(|journal| journal.children.retain(is_older));
                if let Some(batch) = &mut record.batch {
                    batch.members.retain(is_older);
                    batch.pending.retain(is_older);
                    batch.on_complete = batch.on_complete.filter(is_older);
                    batch.on_success = batch.on_success.filter(is_older);
                }
            }
        })?;
        (first..self.records.len()).for_each(|key| self.keep_batch_open(key));
        Ok(added)
    }

    /// Enqueues the job that is to follow this one's death.
    pub(super) fn follow_death(&mut self, key: Key) {
        let Some(on_death) = self[key].extras.on_death.clone() else { return };
        // An id names one job, and that of an earlier death may still be in its sequence.
        let name = on_death.extras.as_ref().and_then(|extras| extras.sequence.as_ref());
        let mut in_sequence = name.and_then(|name| self.sequences.get(name)).into_iter().flatten();
        if in_sequence.any(|key| self[*key].status.id == on_death.id) {
            return;
        }
        // It has no batch and no dependency, so nothing refuses it.
        let _ = self.admit(&Encoded {
            id: on_death.id,
            payload: on_death.job,
            queue: &on_death.queue,
            args: "",
            when: When::Now,
            longest_wait: None,
            class: &on_death.class,
            lock: None,
            extras: on_death.extras,
            has_chosen_id: true,
            is_replacing: false,
            tags: Vec::new(),
            former_digest: None,
            is_awaited: false,
            is_imported: false,
        });
    }
}
