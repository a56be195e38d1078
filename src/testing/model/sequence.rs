//! Sequences: of the jobs that have one key, only the first may run.

use super::State;
use super::record::Key;
use crate::job::JobState;

impl State {
    /// A job joins as it is enqueued, even if something else holds it back. A callback does not,
    /// for its batch's members may have to go ahead of it.
    pub(super) fn join_sequence(&mut self, key: Key) {
        if self[key].extras.callback.is_none() {
            self.join_before(key, None);
        }
    }

    /// A job that had left, or a callback, joins at the end too, unless some job in the sequence
    /// waits for it: then it goes just ahead of that one.
    pub(super) fn join_sequence_late(&mut self, key: Key) {
        if !self[key].is_in_sequence {
            let waiter = self.ahead_in_sequence(key).position(|other| self.waits_for(other, key));
            self.join_before(key, waiter);
        }
    }

    fn join_before(&mut self, key: Key, position: Option<usize>) {
        let Some(name) = self[key].extras.sequence.clone() else { return };
        let jobs = self.sequences.entry(name).or_default();
        jobs.insert(position.unwrap_or(jobs.len()), key);
        self[key].is_in_sequence = true;
    }

    /// For a job that nothing else holds back.
    pub(super) fn take_turn(&mut self, key: Key) -> bool {
        self.join_sequence_late(key);
        self.ahead_in_sequence(key).next().is_none()
    }

    pub(super) fn leave_sequence(&mut self, key: Key) {
        let record = &mut self.records[key];
        let jobs = record.extras.sequence.as_ref().and_then(|name| self.sequences.get_mut(name));
        if let Some(jobs) = jobs.filter(|_| std::mem::take(&mut record.is_in_sequence)) {
            jobs.iter().position(|it| *it == key).and_then(|position| jobs.remove(position));
            self.unreviewed.extend(jobs.front());
        }
    }

    /// A job that halts its sequence stays first until it succeeds or is forgotten.
    pub(super) fn halts_sequence(&self, key: Key) -> bool {
        let record = &self[key];
        let is_first_and_dead = record.is_in_sequence && record.state() == JobState::Dead;
        is_first_and_dead && record.extras.halt_sequence == Some(true)
    }
}
