//! Groups' turns and holds. Their limits, like a queue's, play no part here.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use crate::job::group_of;

/// A place in a timeline.
pub(super) type Slot = (Duration, u64);
/// A queue, and a group in it.
type Key = (String, String);

pub(super) struct Groups<J> {
    groups: BTreeMap<Key, Group<J>>,
    /// Each group is in one of these, by when it goes next.
    turns: BTreeMap<Slot, Key>,
    holds: BTreeMap<Slot, Key>,
}

struct Group<J> {
    turn: Slot,
    jobs: VecDeque<DueJob<J>>,
}

struct DueJob<J> {
    slot: Slot,
    job: J,
    has_run: bool,
}

pub(super) fn key_of(queue: &str, payload: &str) -> Option<Key> {
    group_of(payload.as_bytes()).map(|group| (queue.to_owned(), group))
}

impl<J> Default for Groups<J> {
    fn default() -> Self {
        Self { groups: BTreeMap::new(), turns: BTreeMap::new(), holds: BTreeMap::new() }
    }
}

impl<J> Groups<J> {
    /// The jobs that have not run yet.
    pub fn pending(&self) -> impl Iterator<Item = (&Slot, &J)> {
        let jobs = self.groups.values().flat_map(|group| &group.jobs);
        jobs.filter(|due| !due.has_run).map(|due| (&due.slot, &due.job))
    }

    /// When the first group that has a job goes.
    pub fn next_turn(&self) -> Option<&Slot> {
        let has_job = |key: &Key| self.groups.get(key).is_some_and(|group| !group.jobs.is_empty());
        let firsts =
            [&self.turns, &self.holds].map(|turns| turns.iter().find(|(_, key)| has_job(key)));
        firsts.into_iter().flatten().map(|(slot, _)| slot).min()
    }

    /// Takes out the jobs that are chosen.
    pub fn withdraw(&mut self, chooses: impl Fn(&J) -> bool) -> Vec<J> {
        let mut chosen = Vec::new();
        for group in self.groups.values_mut() {
            let (taken, kept): (VecDeque<_>, _) =
                group.jobs.drain(..).partition(|due| chooses(&due.job));
            group.jobs = kept;
            chosen.extend(taken.into_iter().map(|due| due.job));
        }
        chosen
    }

    /// Puts a job at the front of its group, which then waits until `slot`.
    pub fn hold(&mut self, key: Key, slot: Slot, job: J) {
        let group = self.groups.entry(key.clone()).or_insert(Group::at(slot));
        self.turns.remove(&group.turn);
        self.holds.remove(&group.turn);
        group.turn = group.turn.max(slot);
        group.jobs.push_front(DueJob { slot, job, has_run: true });
        self.holds.insert(group.turn, key);
    }

    /// The first turn of any group, or of any that is not held back.
    pub fn first_turn(&self, with_holds: bool) -> Option<Slot> {
        let held = self.holds.keys().next().filter(|_| with_holds);
        self.turns.keys().next().into_iter().chain(held).min().copied()
    }

    pub fn join(&mut self, key: Key, slot: Slot, job: J, has_run: bool) {
        let group = self.groups.entry(key).or_insert_with_key(|key| {
            self.turns.insert(slot, key.clone());
            Group::at(slot)
        });
        group.jobs.push_back(DueJob { slot, job, has_run });
    }

    /// Gives the job of the group whose turn this is. A group that has none is forgotten.
    pub fn take_turn(&mut self, turn: Slot, next: Slot) -> Option<J> {
        let key = self.turns.remove(&turn).or_else(|| self.holds.remove(&turn))?;
        let mut group = self.groups.remove(&key)?;
        let job = group.jobs.pop_front()?.job;
        self.turns.insert(next, key.clone());
        self.groups.insert(key, Group { turn: next, ..group });
        Some(job)
    }
}

impl<J> Group<J> {
    fn at(turn: Slot) -> Self {
        Self { turn, jobs: VecDeque::new() }
    }
}
