//! Choosing the next job, when some belong to groups.

use std::time::Duration;

use super::State;
use super::groups::{Slot, key_of};

impl State {
    /// Moves jobs to their groups as they fall due, until the first job of the timelines is the one
    /// to run next. Without an `end` to the time, only fresh jobs and groups without a hold count.
    pub fn take_turns(&mut self, end: Option<Duration>) {
        let is_in_time = |slot: &Slot| end.is_none_or(|end| slot.0 <= end);
        loop {
            let turn = self.groups.first_turn(end.is_some()).filter(is_in_time);
            let fresh = self.fresh.first_entry().map(|head| (head, false));
            let postponed = end.and(self.postponed.first_entry()).map(|head| (head, true));
            let head = fresh.into_iter().chain(postponed).min_by_key(|(head, _)| *head.key());
            let is_first = |slot: &Slot| is_in_time(slot) && turn.is_none_or(|turn| *slot < turn);
            if let Some((head, has_run)) = head.filter(|(head, _)| is_first(head.key())) {
                let Some(key) = key_of(&head.get().queue, &head.get().payload) else { return };
                let (slot, job) = head.remove_entry();
                self.groups.join(key, slot, job, has_run);
                continue;
            }
            let Some(turn) = turn else { return };
            self.stored += 1;
            let next = (turn.0.max(self.clock.now()), self.stored);
            if let Some(job) = self.groups.take_turn(turn, next) {
                self.fresh.insert(turn, job);
                return;
            }
        }
    }
}
