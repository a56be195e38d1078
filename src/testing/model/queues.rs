//! Which job runs next: the runner's queues, their groups' turns, holds and limits.

use std::time::Duration;

use super::State;
use super::lines::Line;
use super::record::{Key, Slot};
use crate::config::Rate;
use crate::job::JobState;

/// How far to look for the next job.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::testing) enum Horizon {
    /// To any time, but only among jobs that have not run, and groups that are not held back.
    FreshJobs,
    Until(Duration),
}

impl State {
    pub(super) fn set_delay(&mut self, key: Key, delay: Duration) {
        let skipped = self.clock.skipped + self.clock.borrowed;
        let slot = self.queues.slot_at(self.clock.now() + delay);
        (self[key].delay, self[key].skipped, self[key].slot) = (delay, skipped, slot);
    }

    pub(super) fn place(&mut self, key: Key) {
        let slot = self.queues.slot_at(self[key].slot.0.max(self.clock.now()));
        self[key].slot = slot;
        self.edit_line(key, |line| _ = line.jobs.insert(slot, key));
    }

    /// A job that is enqueued again at once goes to the front, and its delay holds back its group.
    pub(super) fn postpone(&mut self, key: Key) {
        let (due, serial) = self[key].slot;
        if self[key].state() == JobState::Enqueued {
            self[key].slot = (Duration::ZERO, -serial);
            if !self[key].delay.is_zero() {
                self.edit_line(key, |line| line.held_until = line.held_until.max(due));
            }
        }
        self.queues.postponed.insert(self.records[key].slot, key);
    }

    pub(super) fn withdraw(&mut self, key: Key) {
        let slot = self[key].slot;
        if self[key].payload.is_some() && self.queues.postponed.remove(&slot).is_none() {
            self.edit_line(key, |line| _ = line.jobs.remove(&slot));
        }
    }

    /// The job that is to run next, and from when it may.
    pub fn next_job(&mut self, horizon: Horizon) -> Option<(Duration, Key)> {
        if let Horizon::Until(end) = horizon {
            while let Some(first) =
                self.queues.postponed.first_entry().filter(|it| it.key().0 <= end)
            {
                let (slot, key) = first.remove_entry();
                self.edit_line(key, |line| _ = line.jobs.insert(slot, key));
            }
        }
        let (settings, now) = (&self.queues.settings, self.clock.now());
        let heads = settings.queues.iter().filter_map(|(queue, _)| self.head_of(queue, horizon));
        let order = |(slot, _): &(Slot, Key)| {
            if settings.strict_order { (slot.0.max(now), 0) } else { *slot }
        };
        let ((time, _), key) = heads.min_by_key(order)?;
        (!matches!(horizon, Horizon::Until(end) if end < time)).then_some((time, key))
    }

    /// Handlers run one at a time, so only one that waits for another job can fill a limit.
    fn head_of(&self, name: &str, horizon: Horizon) -> Option<(Slot, Key)> {
        let (settings, queue) = (&self.queues.settings, self.queues.queues.get(name)?);
        let limits = settings.limits.get(name).cloned().unwrap_or_default();
        let running = || self.running.iter().filter(|key| self[**key].status.queue == name);
        let is_full = |jobs: usize, limit: Option<u32>| limit.is_some_and(|it| jobs >= it as usize);
        if self.running.len() >= settings.threads
            || settings.queue_threads.get(name).is_some_and(|most| running().count() >= *most)
            || is_full(running().count(), limits.concurrency)
        {
            return None;
        }
        let may_go = |key: Key| {
            let group = &self[key].extras.group;
            let peers = running().filter(|it| group.is_some() && self[**it].extras.group == *group);
            let is_held = queue.lines[group].held_until > self.clock.lasting();
            let is_passed_over = horizon == Horizon::FreshJobs && is_held;
            !is_passed_over && !is_full(peers.count(), group.as_ref().and(limits.group_concurrency))
        };
        let ((time, serial), key) = queue.turns.iter().find(|(_, key)| may_go(**key))?;
        Some((((*time).max(next_start(&queue.starts, limits.rate)), *serial), *key))
    }

    /// The jobs that are in line behind this one and due by `until`, with when each is due.
    pub fn behind(&self, key: Key, until: Duration) -> impl Iterator<Item = (Duration, Key)> {
        let queue = self.queues.queues.get(&self[key].status.queue);
        let line = queue.and_then(|queue| queue.lines.get(&self[key].extras.group));
        let jobs = line.into_iter().flat_map(move |line| line.jobs.range(..=(until, i64::MAX)));
        jobs.map(|((due, _), other)| (*due, *other)).filter(move |(_, other)| *other != key)
    }

    /// How many jobs of this one's queue and group their limits let start together.
    pub fn most_at_once(&self, key: Key) -> usize {
        let (name, group) = (&self[key].status.queue, &self[key].extras.group);
        let (settings, now) = (&self.queues.settings, self.clock.now());
        let limits = settings.limits.get(name).cloned().unwrap_or_default();
        let queue = self.queues.queues.get(name);
        let line = queue.and_then(|queue| queue.lines.get(group)).filter(|_| group.is_some());
        let left = |rate: Rate, starts: &[Duration]| {
            let recent =
                starts.iter().rev().take_while(|at| now.saturating_sub(**at) < rate.period());
            (rate.jobs() as usize).saturating_sub(recent.count())
        };
        let most = [
            settings.queue_threads.get(name).copied(),
            limits.concurrency.map(|jobs| jobs as usize),
            line.and(limits.group_concurrency).map(|jobs| jobs as usize),
            limits.rate.zip(queue).map(|(rate, queue)| left(rate, &queue.starts)),
            limits.group_rate.zip(line).map(|(rate, line)| left(rate, &line.starts)),
        ];
        most.into_iter().flatten().min().unwrap_or(usize::MAX)
    }

    /// Counts a start against the job's group and queue.
    pub fn spend_turn(&mut self, key: Key) {
        let (now, last_turn) = (self.clock.now(), self.queues.slot_at(self.clock.lasting()));
        self.queues
            .queues
            .entry(self.records[key].status.queue.clone())
            .or_default()
            .starts
            .push(now);
        if self[key].extras.group.is_some() {
            self.edit_line(key, |line| {
                line.last_turn = last_turn;
                line.starts.push(now);
            });
        }
    }

    /// Changes the line that this job belongs in, and works out again when that line may go.
    fn edit_line(&mut self, key: Key, edit: impl FnOnce(&mut Line)) {
        let (name, group) = (&self.records[key].status.queue, &self.records[key].extras.group);
        let rate = self.queues.settings.limits.get(name).and_then(|limits| limits.group_rate);
        let queue = self.queues.queues.entry(name.clone()).or_default();
        let line = queue.lines.entry(group.clone()).or_default();
        edit(line);
        if let Some(turn) = line.turn.take() {
            queue.turns.remove(&turn);
        }
        if let Some((slot, first)) = line.jobs.first_key_value() {
            let (time, serial) = line.last_turn.max(*slot);
            let time = time.max(line.held_until).max(next_start(&line.starts, rate));
            queue.turns.insert(*line.turn.insert((time, serial)), *first);
        }
    }
}

/// When a rate allows one more start after these.
fn next_start(starts: &[Duration], rate: Option<Rate>) -> Duration {
    let oldest = |rate: Rate| {
        Some(
            *starts.iter().nth_back(rate.jobs() as usize - 1)?
                + crate::time::bounded(rate.period()),
        )
    };
    rate.and_then(oldest).unwrap_or_default()
}
