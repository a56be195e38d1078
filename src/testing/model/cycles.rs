//! What waits for what. A job that would wait for itself is refused, where a short walk shows that.

use std::collections::HashSet;

use super::State;
use super::record::{Key, refusal};
use crate::error::Result;
use crate::job::JobState;

const LONGEST_WALK: usize = 1000;
/// How far into a sequence a walk looks.
const FIRST_JOBS: usize = 50;

impl State {
    pub(super) fn refuse_cycle(&self, key: Key) -> Result<()> {
        let record = &self[key];
        if record.parent.is_none() && record.after.is_empty() {
            return Ok(());
        }
        let awaited = self.all_awaited_by(key, false);
        // A callback that has yet to join this job's sequence would do so behind it.
        let joins_behind = |other: &Key| {
            let other = &self[*other];
            let is_outside = other.state() == JobState::Blocked && !other.is_in_sequence;
            is_outside && record.is_in_sequence && other.extras.sequence == record.extras.sequence
        };
        if self.holds_up_any(key, &awaited) || awaited.iter().any(joins_behind) {
            let id = &record.status.id;
            return Err(refusal(format!("it would make a cycle: {id} would wait for itself")));
        }
        Ok(())
    }

    /// Whether `waiter` cannot end before `key` has, once the jobs that are kept have returned.
    pub(super) fn waits_for(&self, waiter: Key, key: Key) -> bool {
        self.holds_up_any(key, &self.all_awaited_by(waiter, true))
    }

    fn holds_up_any(&self, key: Key, others: &HashSet<Key>) -> bool {
        self.and_batches_around(key).any(|it| others.contains(&it))
    }

    fn all_awaited_by(&self, waiter: Key, with_kept: bool) -> HashSet<Key> {
        let (mut seen, mut unvisited) = (HashSet::new(), vec![waiter]);
        while let Some(other) = unvisited.pop().filter(|_| seen.len() < LONGEST_WALK) {
            if !self[other].is_ended() || with_kept && self[other].may_return {
                unvisited.extend(self.awaited_by(other, with_kept).filter(|it| seen.insert(*it)));
            }
        }
        seen
    }

    fn awaited_by(&self, key: Key, with_kept: bool) -> impl Iterator<Item = Key> {
        let dependencies =
            self.and_batches_around(key).flat_map(|it| self[it].unmet.iter().copied());
        let members = self[key]
            .batch
            .iter()
            .flat_map(move |it| if with_kept { &it.members } else { &it.pending });
        let members = members.take(LONGEST_WALK).flat_map(|it| self.callbacks_of(*it).chain([*it]));
        let is_in_line = self[key].is_in_sequence;
        dependencies.chain(members).chain(self.ahead_in_sequence(key).filter(move |_| is_in_line))
    }

    /// The jobs that are ahead of this one, or would be if it joined the end of its sequence now.
    pub(super) fn ahead_in_sequence(&self, key: Key) -> impl Iterator<Item = Key> {
        let jobs = self[key].extras.sequence.as_ref().and_then(|name| self.sequences.get(name));
        jobs.into_iter().flatten().copied().take(FIRST_JOBS).take_while(move |other| *other != key)
    }
}
