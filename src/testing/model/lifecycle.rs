//! Every change of a job's state.
//!
//! A change only notes whom it may concern. `review` then applies each feature's rule to those
//! records, which may change them in turn, until nothing is left to do.

use std::time::Duration;

use super::State;
use super::record::{Condition, Key, Ruling};
use crate::job::{Ending, JobState, Outcome, Progress, Status, Stored};

impl State {
    /// Every condition that can hold a job back, besides its turn in a sequence.
    fn conditions(&mut self, key: Key) -> Vec<Condition> {
        let mut conditions = self.dependency_conditions(key);
        conditions.extend([self.member_condition(key), self.wait_condition(key)]);
        conditions
    }

    fn review(&mut self, key: Key) {
        if self[key].is_held_back() {
            // Of equal rulings, the first gives its reason.
            let strongest = self.conditions(key).into_iter().rev().max_by_key(|(it, _)| *it);
            let (ruling, reason) = strongest.unwrap_or((Ruling::Met, String::new()));
            match (ruling, self[key].is_kept()) {
                (Ruling::Met, false) if self.take_turn(key) => self.release(key),
                (Ruling::Met | Ruling::Wait, false) | (Ruling::Keep, true) => {}
                (Ruling::Keep, false) => self.end(key, JobState::Cancelled, Some(reason), true),
                (Ruling::Drop, false) => self.end(key, JobState::Cancelled, Some(reason), false),
                (Ruling::Met | Ruling::Wait, true) => self.revive(key),
                (Ruling::Drop, true) => self.forget(key),
            }
        } else if let (Ruling::Drop, reason) = self.member_condition(key)
            && self.is_within_reach(key)
        {
            self.stop(key, &reason);
        }
        self.review_batch(key);
        self.count_member(key);
    }

    pub(super) fn review_all(&mut self) {
        let mut reviewed = Vec::new();
        while let Some(key) = self.unreviewed.pop_front() {
            self.review(key);
            reviewed.push(key);
        }
        // A pin that has come and gone within one step does not begin a retention anew.
        reviewed.into_iter().for_each(|key| self.review_retention(key));
    }

    /// Notes that this record has changed, for itself and all that are linked to it.
    pub(super) fn announce(&mut self, key: Key) {
        let record = &self.records[key];
        let members = record.batch.iter().flat_map(|batch| &batch.members);
        let linked =
            members.chain(&record.dependants).chain(&record.after).chain(&record.started_by);
        self.unreviewed.extend([&key].into_iter().chain(linked));
    }

    /// Nothing holds the job back any more.
    fn release(&mut self, key: Key) {
        if let Some(holder) = self[key].holder {
            self[key].status.result = self[holder].status.result.clone();
            self.end(key, JobState::Succeeded, None, false);
        } else if self[key].batch.is_some() {
            self[key].status.state = JobState::Running;
            self.announce(key);
        } else {
            self[key].status.state = JobState::Scheduled;
            self.place(key);
        }
    }

    /// The job has been taken out of wherever it was.
    pub(super) fn end(
        &mut self,
        key: Key,
        state: JobState,
        error: Option<String>,
        may_return: bool,
    ) {
        let ended_at = Some(self.system_time());
        let record = &mut self[key];
        (record.status.state, record.status.error) = (state, error);
        (record.status.ended_at, record.cancel, record.may_return) = (ended_at, None, may_return);
        record.awaiting = None;
        self.free_lock(key);
        if !self.halts_sequence(key) {
            self.leave_sequence(key);
        }
        if may_return { self.announce(key) } else { self.forget(key) }
    }

    /// The job keeps its state, and has now ended for good.
    pub(super) fn forget(&mut self, key: Key) {
        (self[key].may_return, self[key].payload) = (false, None);
        if let Some(name) = self[key].extras.checkpoint.take() {
            self.checkpoints.remove(&name);
        }
        self.leave_sequence(key);
        self.announce(key);
        self.drop_steps(key);
    }

    /// Starts an ended job's life again, as a blocked one.
    pub(super) fn revive(&mut self, key: Key) {
        let Status { id, class, queue, sequence, attempts, .. } = self[key].status.clone();
        let (created_at, fresh) = (Some(self.system_time()), JobState::Blocked);
        self[key].status =
            Status { created_at, sequence, attempts, ..Status::new(&id, fresh, &class, &queue) };
        self[key].may_return = false;
        self[key].parent = self[key].parent.filter(|parent| !self[*parent].is_expired);
        if self[key].extras.callback.is_none() {
            self.join_sequence_late(key);
        }
        self.take_lock(key);
        self.announce(key);
    }

    /// Ends a job that waits. One that runs, and a batch that has started, is asked to stop.
    fn stop(&mut self, key: Key, reason: &str) {
        if self[key].is_ended() {
            return;
        }
        if self[key].state() != JobState::Running {
            let reason = self[key].cancel.clone().unwrap_or_else(|| reason.to_owned());
            self.withdraw(key);
            self.end(key, JobState::Cancelled, Some(reason), false);
        } else if self[key].cancel.is_none() {
            self[key].cancel = Some(reason.to_owned());
            self.announce(key);
        }
    }

    /// Gives nothing for a job without a status, and false for one that has already ended.
    pub fn cancel(&mut self, id: &str, reason: &str) -> Option<bool> {
        let key = *self.ids.get(id)?;
        let is_live = !self[key].is_ended();
        self.call_off(key, reason);
        self.review_all();
        Some(is_live)
    }

    pub(super) fn call_off(&mut self, key: Key, reason: &str) {
        if self[key].is_kept() {
            self.forget(key);
        }
        self.stop(key, reason);
    }

    /// A thread takes up a job that is due. Says whether it is to run, and not to be dropped.
    pub fn start(&mut self, key: Key) -> bool {
        let (ruling, reason) = self.member_condition(key);
        if ruling == Ruling::Drop || self[key].cancel.is_some() {
            self.stop(key, &reason);
            self.review_all();
            return false;
        }
        self.withdraw(key);
        self.running.push(key);
        (self[key].status.state, self[key].has_run) = (JobState::Running, true);
        true
    }

    /// Moves a job to where the end of its attempt sends it. Without an ending, its node crashed.
    pub fn finish(&mut self, key: Key, ending: Option<Ending>) {
        // The harness may have been cleared meanwhile.
        let Some(index) = self.running.iter().position(|it| *it == key) else { return };
        self.running.remove(index);
        self.end_attempt(key, ending.as_ref());
        if ending.as_ref().is_some_and(|ending| ending.is_newly_tracked) {
            self.begin_tracking(key);
        }
        let record = &mut self[key];
        record.crashes = if ending.is_some() { 0 } else { record.crashes + 1 };
        // A reaper moves a job without a look at it, so the next node is the one to see its cancel.
        let cancel = record.cancel.clone().filter(|_| ending.is_some());
        let Ending { outcome, payload, wait, extras, report, holds_group, awaiting, .. } =
            ending.unwrap_or(Ending::HAND_BACK);
        if let Some(payload) = payload {
            let job = Stored::parse(payload.as_bytes()).ok();
            let queue = job.and_then(|job| job.home_queue().ok().map(String::from));
            record.status.queue = queue.unwrap_or(record.status.queue.clone());
            record.payload = Some(payload);
        }
        record.extras.checkpoint = extras.and_then(|extras| extras.checkpoint);
        let report = report.unwrap_or_default();
        let progress = report.progress.as_deref().and_then(Progress::from_json);
        record.status.progress = progress.or(record.status.progress.take());
        record.status.result = report.result;

        let error = outcome.error().map(str::to_owned);
        match (outcome, cancel) {
            (Outcome::Done, _) => self.end(key, JobState::Succeeded, None, false),
            (Outcome::Cancelled, reason) | (_, reason @ Some(_)) => {
                self.end(key, JobState::Cancelled, reason, false);
            }
            (Outcome::Dead { .. }, _) => {
                self.dead.push(key);
                self.end(key, JobState::Dead, error, true);
                self.follow_death(key);
            }
            (Outcome::Discarded { .. }, _) => {
                self.end(key, JobState::Discarded, error, false);
                self.follow_death(key);
            }
            (Outcome::Blocked, _) => self.begin_wait(key, awaiting.map(|awaiting| *awaiting)),
            (outcome, None) => {
                record.status.state = match outcome {
                    Outcome::Retry { .. } => JobState::Retry,
                    _ if wait.is_none() || holds_group && record.extras.group.is_some() => {
                        JobState::Enqueued
                    }
                    _ => JobState::Scheduled,
                };
                record.status.error = error.or(record.status.error.take());
                record.depth += 1;
                self.set_delay(key, wait.unwrap_or_default());
                self.extend_lock(key);
                self.postpone(key);
            }
        }
        self.review_all();
    }

    /// An operator sends a dead job back, with these bytes.
    pub fn retry_dead(&mut self, key: Key, payload: String) {
        self.dead.retain(|dead| *dead != key);
        (self[key].payload, self[key].has_run, self[key].depth) = (Some(payload), false, 0);
        self.set_delay(key, Duration::ZERO);
        self.restore_id(key);
        self.unlink_dependencies(key);
        self.revive(key);
        self.review_all();
    }

    pub fn delete_dead(&mut self, key: Key) {
        self.dead.retain(|dead| *dead != key);
        self.forget(key);
        self.review_all();
    }
}
