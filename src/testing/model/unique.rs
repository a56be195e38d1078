//! Duplicates: a job is not stored if another, known by its id or its lock, will do its work.

use std::time::Duration;

use super::State;
use super::record::{Key, refusal};
use crate::error::Result;
use crate::job::{Encoded, Extras, JobState, Lock};
use crate::time;

impl State {
    /// The job that makes this one a duplicate.
    pub(super) fn original_of(&self, job: &Encoded<'_>) -> Option<Key> {
        let extras = job.extras.as_ref()?;
        let known = self.ids.get(&job.id).copied().filter(|_| extras.track);
        if let Some(known) = known.filter(|known| !self.may_replace(job, *known)) {
            return Some(known);
        }
        // A batch that has not started has its own time, which no job outside it shares.
        let holder = self.lock_holder(job.lock.as_ref()?)?;
        let batches = [&extras.batch, &self[holder].extras.batch];
        let has_started =
            |id: &String| self.ids.get(id).is_none_or(|it| self[*it].state() == JobState::Running);
        (batches[0] == batches[1] || batches.into_iter().flatten().all(has_started))
            .then_some(holder)
    }

    /// A job that was exported and then deleted may be imported again, and a batch that was
    /// cancelled may be made again with the same ids. `replace` has judged a job that replaces.
    fn may_replace(&self, job: &Encoded<'_>, known: Key) -> bool {
        let (known, is_pinned) = (&self[known], self.is_pinned(known));
        let batches =
            job.extras.as_ref().and_then(|it| it.batch.as_ref()).zip(known.extras.batch.as_ref());
        let is_remade =
            known.state() == JobState::Cancelled && batches.is_some_and(|(new, old)| new != old);
        let is_gone = known.is_ended() && known.state() != JobState::Succeeded && !known.may_return;
        job.is_replacing || is_gone && !is_pinned && (job.is_imported || is_remade)
    }

    /// A batch, or a later job of the call, waits for a duplicate through a record that has no
    /// work of its own, and comes after the job that has.
    pub(super) fn add_stand_in(&mut self, job: &Encoded<'_>, holder: Key) -> Result<()> {
        let Some(extras) = &job.extras else { return Ok(()) };
        let has_holder = |member: &Key| self[*member].holder == Some(holder) || *member == holder;
        let is_counted = |batch: &Key| {
            let mut candidates = self[holder].dependants.iter().chain([&holder]);
            candidates.any(|it| has_holder(it) && self[*it].parent == Some(*batch))
        };
        let batch = extras.batch.clone().filter(|id| !self.ids.get(id).is_some_and(is_counted));
        let track = job.is_awaited && !self.ids.contains_key(&job.id);
        if batch.is_none() && !track {
            return Ok(());
        }
        if !self[holder].is_ended() && self.is_called_off(holder) {
            let id = &self[holder].status.id;
            return Err(refusal(format!(
                "job {id} has been cancelled, and keeps its id until a node has stopped it"
            )));
        }
        let extras = Extras { track, keep_ms: extras.keep_ms, batch, ..Extras::default() };
        let id = if track { &job.id } else { &self[holder].status.id }.clone();
        let key = self.add(&id, job.class, "", extras);
        self[key].holder = Some(holder);
        self.add_dependency(key, holder);
        self.link(key)
    }

    /// What a duplicate does to the job that is there. Gives that job's id.
    pub(super) fn meet_duplicate(&mut self, job: &Encoded<'_>, holder: Key) -> Option<String> {
        let record = &mut self[holder];
        if job.is_imported && record.state() == JobState::Dead && record.may_return {
            self.retry_dead(holder, job.payload.clone());
            return None;
        }
        if job.lock.as_ref().is_some_and(|lock| lock.newest_wins) && record.status.id != job.id {
            record.newest_args = Some(job.args.to_owned());
        }
        if let Some(longest) = job.longest_wait.filter(|_| record.status.id != job.id) {
            self.put_off(holder, self.delay_of(job), longest);
        }
        Some(self[holder].status.id.clone())
    }

    /// A debounced job waits anew for each duplicate, unless it is due already.
    fn put_off(&mut self, key: Key, delay: Duration, longest: Duration) {
        let age = self[key].status.created_at.map(|at| self.system_time().duration_since(at));
        let delay =
            delay.min(longest.saturating_sub(age.and_then(|it| it.ok()).unwrap_or_default()));
        if self.clock.now() + delay <= self[key].slot.0 {
            return;
        }
        match self.state_of(key) {
            JobState::Blocked => self.set_delay(key, delay),
            JobState::Scheduled => {
                self.withdraw(key);
                self.set_delay(key, delay);
                self.place(key);
            }
            _ => {}
        }
    }

    /// A job that has been cancelled makes no other a duplicate.
    fn lock_holder(&self, lock: &Lock) -> Option<Key> {
        let (holder, lapses) = *self.locks.get(&lock.digest)?;
        (self.clock.now() < lapses && !self.is_called_off(holder)).then_some(holder)
    }

    pub(super) fn take_lock(&mut self, key: Key) {
        let Some(lock) = &self.records[key].extras.unique else { return };
        if self.lock_holder(lock).is_none() {
            self.locks.insert(lock.digest.clone(), (key, Duration::MAX));
            self.extend_lock(key);
        }
    }

    /// A lock lapses counting from when its job is due.
    pub(super) fn extend_lock(&mut self, key: Key) {
        let Some(lock) = &self.records[key].extras.unique else { return };
        if self.lock_holder(lock) == Some(key) {
            let lapses = self[key].slot.0 + time::bounded(Duration::from_millis(lock.ttl_ms));
            self.locks.insert(lock.digest.clone(), (key, lapses));
        }
    }

    pub(super) fn free_lock(&mut self, key: Key) {
        let Some(lock) = &self.records[key].extras.unique else { return };
        if self.locks.get(&lock.digest).is_some_and(|(holder, _)| *holder == key) {
            self.locks.remove(&lock.digest);
        }
    }

    /// Frees a lock that lasts until the start, and gives the job's newest arguments.
    pub fn start_unique(&mut self, id: &str, lock: &Lock) -> Option<String> {
        let key = self.running_job(id)?;
        if !lock.until_finished {
            self.free_lock(key);
        }
        self[key].newest_args.clone()
    }
}
