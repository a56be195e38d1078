//! Statuses: what an id names, and for how long.

use std::time::{Duration, SystemTime};

use super::State;
use super::record::Key;
use crate::job::{DEFAULT_RETENTION, JobState, MIN_RETENTION, Status, Stored};
use crate::time;

impl State {
    pub fn status(&self, id: &str) -> Option<Status> {
        let key = *self.ids.get(id)?;
        let (record, state) = (&self[key], self.state_of(key));
        let behind = self.ahead_in_sequence(key).next().filter(|_| record.is_in_sequence);
        let behind = behind.map(|first| self[first].status.id.clone());
        Some(Status {
            state,
            behind,
            is_cancelling: record.cancel.is_some(),
            ..record.status.clone()
        })
    }

    /// A job that is due counts as enqueued.
    pub fn state_of(&self, key: Key) -> JobState {
        match self[key].state() {
            JobState::Scheduled | JobState::Retry if self[key].slot.0 <= self.clock.now() => {
                JobState::Enqueued
            }
            state => state,
        }
    }

    pub fn running_job(&self, id: &str) -> Option<Key> {
        self.running.iter().rev().copied().find(|key| self[*key].status.id == id)
    }

    /// Whether this tracked job, or this batch, has been asked to stop.
    pub fn is_cancelling(&self, id: &str) -> bool {
        self.ids.get(id).is_some_and(|key| self[*key].cancel.is_some())
    }

    /// An ended record counts down its retention only while nothing pins it.
    pub(super) fn review_retention(&mut self, key: Key) {
        if !self[key].is_ended() || self.is_pinned(key) {
            self[key].expires_at = None;
        } else if self[key].expires_at.is_none() && self[key].extras.track {
            let keep = self[key].extras.keep_ms.map_or(DEFAULT_RETENTION, Duration::from_millis);
            let time = self.clock.now() + time::bounded(keep).max(MIN_RETENTION);
            self[key].expires_at = Some(time);
            self.timers.insert((time, key));
        }
    }

    pub(super) fn is_pinned(&self, key: Key) -> bool {
        let may_run = |key: &Key| !self[*key].is_ended() || self[*key].is_kept();
        may_run(&key)
            || self[key].dependants.iter().rev().any(may_run)
            || self.is_pinned_by_steps(key)
            || self.halts_sequence(key)
            || self.is_needed_by_outer_batch(key)
    }

    pub fn next_timer(&self) -> Option<Duration> {
        self.timers.first().map(|(time, _)| *time)
    }

    /// Expires the records, and abandons the batches, whose time has come.
    pub fn run_timers(&mut self) {
        while let Some((time, key)) = self.timers.first().copied()
            && time <= self.clock.lasting()
        {
            self.timers.pop_first();
            if self[key].expires_at == Some(time) {
                self.expire(key);
            } else if self[key].batch.as_ref().is_some_and(|it| it.open_until == Some(time)) {
                if !self[key].is_ended() || self[key].is_kept() {
                    self.close(key, true);
                }
            } else if self[key].awaiting.is_some() {
                self.unreviewed.push_back(key);
            }
            self.review_all();
        }
    }

    fn expire(&mut self, key: Key) {
        self[key].is_expired = true;
        self[key].status.attempts.clear();
        let id = &self.records[key].status.id;
        if self.ids.get(id) == Some(&key) {
            self.ids.remove(id);
        }
        self.announce(key);
    }

    /// A dead job that returns has a status again. If its id names another job by now, it gets a
    /// new one, and has no links.
    pub(super) fn restore_id(&mut self, key: Key) {
        let is_taken = self.ids.get(&self[key].status.id).is_some_and(|named| *named != key);
        if is_taken {
            self[key].may_return = false;
            self.count_member(key);
        }
        let record = &mut self.records[key];
        let payload = record.payload.clone().unwrap_or_default();
        if is_taken && let Ok(job) = Stored::parse(payload.as_bytes()) {
            let job = job.into_unlinked_copy();
            (record.status.id, record.payload) = (job.id().into_owned(), Some(job.to_json()));
            (record.extras, record.parent) = (job.extras.into_inner(), None);
        }
        record.is_expired = false;
        if record.extras.track {
            self.ids.insert(record.status.id.clone(), key);
        }
    }

    pub(super) fn system_time(&self) -> SystemTime {
        SystemTime::UNIX_EPOCH + self.clock.now()
    }
}
