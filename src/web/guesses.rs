//! Slows the guessing of the password.
//!
//! After a few wrong passwords, a client's attempts are checked in turns. A right password waits for
//! its turn too, or a guesser would know a wrong one by the delay, and hang up at once.

use std::hash::{BuildHasher, RandomState};
use std::net::IpAddr;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

const FREE_GUESSES: u32 = 5;
const GUESS_TIME: Duration = Duration::from_millis(500);
/// Waiting takes a thread, so an attempt whose turn is further off is refused unchecked.
const LONGEST_WAIT: Duration = Duration::from_secs(1);
/// Addresses share this many lines. That bounds the memory, and the guesses of many clients together.
const LINES: usize = 32;

#[derive(Default)]
pub(super) struct Guesses {
    /// For each line, the time by which its wrong guesses are paid for.
    paid_at: Mutex<[Option<Instant>; LINES]>,
    hasher: RandomState,
}

impl Guesses {
    /// How long this attempt must wait for its answer, or `None` if it gets none.
    pub fn take_turn(
        &self,
        client: Option<IpAddr>,
        is_right: bool,
        now: Instant,
    ) -> Option<Duration> {
        let paid_at = &mut self.paid_at.lock()[self.hasher.hash_one(client) as usize % LINES];
        let owed = paid_at.map_or(Duration::ZERO, |at| at.saturating_duration_since(now));
        let wait = owed.saturating_sub(FREE_GUESSES * GUESS_TIME);
        if wait > LONGEST_WAIT {
            return None;
        }
        if !is_right {
            *paid_at = Some(now + owed + GUESS_TIME);
        }
        Some(wait)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn guesses_that_do_not_wait_for_their_answers_are_checked_twice_a_second() {
        let (guesses, start) = (Guesses::default(), Instant::now());
        let guess = |ms| guesses.take_turn(None, false, start + Duration::from_millis(ms));
        assert_eq!((0..60_000).filter_map(guess).count(), 127);

        let at_once = start + Duration::from_millis(59_999);
        assert_eq!(guesses.take_turn(None, true, at_once), None);
        let others = (0..=255).map(|last| Some(IpAddr::from([192, 0, 2, last])));
        assert!(others.filter_map(|other| guesses.take_turn(other, true, at_once)).count() > 200);
        assert_eq!(
            guesses.take_turn(None, true, at_once + GUESS_TIME),
            Some(Duration::from_millis(501))
        );
    }
}
