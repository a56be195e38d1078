//! When to acknowledge jobs that arrive one by one. An acknowledgement costs Redis more than the rest
//! of such a job, so in a stream of them it waits for company. A crash repeats the jobs that wait.

use std::time::{Duration, Instant};

const LONGEST_DELAY: Duration = Duration::from_millis(100);

pub(super) struct LazyAcks {
    delay: Duration,
    sent_at: Option<Instant>,
    /// Set by the first success since then.
    due_at: Option<Instant>,
}

impl Default for LazyAcks {
    fn default() -> Self {
        Self { delay: LONGEST_DELAY, sent_at: None, due_at: None }
    }
}

impl LazyAcks {
    pub fn slow_down(&mut self, times: u32) {
        self.delay = LONGEST_DELAY * times;
    }

    /// A job that comes after a lull is unlikely to get company, and is acknowledged at once.
    pub fn note_success(&mut self, now: Instant) {
        if self.due_at.is_none() {
            let is_stream = self.sent_at.is_some_and(|at| now < at + self.delay * 3 / 2);
            self.due_at = Some(if is_stream { now + self.delay } else { now });
        }
    }

    pub fn note_sent(&mut self, now: Instant) {
        (self.sent_at, self.due_at) = (Some(now), None);
    }

    pub fn due_at(&self) -> Option<Instant> {
        self.due_at
    }

    pub fn may_wait(&self, now: Instant) -> bool {
        self.due_at.is_some_and(|at| now < at)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The milliseconds at which successes that come at these are acknowledged.
    fn acks(successes: &[u64]) -> Vec<u64> {
        let (mut acks, start) = (LazyAcks::default(), Instant::now());
        let is_sent = |ms: &u64| {
            let now = start + Duration::from_millis(*ms);
            if successes.contains(ms) {
                acks.note_success(now);
            }
            let is_due = acks.due_at().is_some() && !acks.may_wait(now);
            if is_due {
                acks.note_sent(now);
            }
            is_due
        };
        (0..2000).filter(is_sent).collect()
    }

    #[test]
    fn a_stream_shares_acknowledgements_and_no_job_waits_over_100_ms() {
        assert_eq!(acks(&[0, 90, 180, 270, 360, 369]), [0, 190, 370]);
    }

    #[test]
    fn a_job_after_a_lull_is_acknowledged_at_once() {
        assert_eq!(acks(&[0, 200, 1000]), [0, 200, 1000]);
    }
}
