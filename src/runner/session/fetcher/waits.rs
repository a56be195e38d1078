//! Which jobs of an in-progress list may be named by their position alone.
//!
//! Verk's reaper may take jobs out of the list at any time. That shows in the list's length, unless
//! a `BLMOVE` puts others in. So each wait adds a random token to a sum in Redis, and a request
//! that goes by positions is refused unless the node can account for that sum.

use std::time::{Duration, Instant};

use crate::store::queue::messages::LONGEST_WAIT;

/// A *stray* is a wait that the node has given up on. Once begun, it is over within this time.
const STRAY_LIFE: Duration = LONGEST_WAIT.saturating_add(Duration::from_secs(1));

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Waits {
    #[default]
    Unknown,
    /// A stray that is part of the sum may still be blocked, and take a job, until `strays_end`.
    Summed { sum: i64, strays_end: Instant },
    /// No job has come unseen since the one with this serial.
    Exact { sum: i64, first_serial: u64 },
}

/// What an exchange found while the queue's watcher was not waiting.
pub(super) struct Reading {
    pub sum: i64,
    pub sent: Instant,
    /// Redis serves blocked clients at once, so nobody is blocked on a list that has a job.
    pub had_jobs: bool,
    pub may_have_strays: bool,
    pub next_serial: u64,
}

impl Waits {
    pub fn sum(self) -> Option<i64> {
        match self {
            Self::Unknown => None,
            Self::Summed { sum, .. } | Self::Exact { sum, .. } => Some(sum),
        }
    }

    /// Jobs with a lower serial are acknowledged with their digests.
    pub fn first_trusted(self) -> u64 {
        match self {
            Self::Exact { first_serial, .. } => first_serial,
            _ => u64::MAX,
        }
    }

    /// The node has heard how the wait with this token ended. It was added before and after.
    pub fn note_answered(&mut self, token: i32) {
        if let Self::Summed { sum, .. } | Self::Exact { sum, .. } = self {
            *sum += 2 * i64::from(token);
        }
    }

    pub fn note_reading(&mut self, reading: Reading, now: Instant) {
        let Reading { sum, sent, had_jobs, may_have_strays, next_serial } = reading;
        let is_clear = had_jobs || !may_have_strays;
        *self = match *self {
            Self::Unknown if !is_clear => Self::Summed { sum, strays_end: now + STRAY_LIFE },
            Self::Summed { strays_end, .. } if !is_clear && sent < strays_end => return,
            Self::Exact { .. } => return,
            _ => Self::Exact { sum, first_serial: next_serial },
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// As with a queue whose jobs all come from groups.
    #[test]
    fn without_a_job_in_the_plain_list_positions_are_trusted_once_strays_have_timed_out() {
        let (mut waits, start) = (Waits::Unknown, Instant::now());
        for (sent, first_trusted) in
            [(start, u64::MAX), (start + LONGEST_WAIT, u64::MAX), (start + STRAY_LIFE, 7)]
        {
            let reading =
                Reading { sum: 3, sent, had_jobs: false, may_have_strays: true, next_serial: 7 };
            waits.note_reading(reading, sent);
            assert_eq!(waits.first_trusted(), first_trusted);
        }
    }
}
