//! Keeps a lasting fault from flooding the log.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

const REPEAT_AFTER: Duration = Duration::from_secs(30);

#[derive(Default)]
pub(super) struct Trouble(Mutex<State>);

#[derive(Default)]
struct State {
    said_at: HashMap<String, Instant>,
    last: Option<(String, Instant)>,
    /// Since when Redis has been away, and whether the log was told.
    outage: Option<(Instant, bool)>,
}

impl Trouble {
    /// Logs a warning, unless one on this topic was logged lately. Says whether it did.
    pub fn complain(&self, topic: &str, message: impl FnOnce() -> String) -> bool {
        let mut state = self.0.lock();
        if state.said_at.get(topic).is_some_and(|at| at.elapsed() < REPEAT_AFTER) {
            return false;
        }
        let message = message();
        state.said_at.retain(|_, at| at.elapsed() < REPEAT_AFTER);
        state.said_at.insert(topic.to_owned(), Instant::now());
        state.last = Some((message.clone(), Instant::now()));
        drop(state);
        log::warn!("{message}");
        true
    }

    /// Says whether this begins an outage.
    pub fn lose_redis(&self, message: impl FnOnce() -> String) -> bool {
        let is_logged = self.complain("contact", message);
        let mut state = self.0.lock();
        let is_new = state.outage.is_none();
        state.outage.get_or_insert((Instant::now(), false)).1 |= is_logged;
        is_new
    }

    /// The length of the outage that this ends, if it ends one.
    pub fn regain_redis(&self) -> Option<Duration> {
        let (since, was_logged) = self.0.lock().outage.take()?;
        let length = since.elapsed();
        if was_logged {
            log::info!("Redis is back after {length:.1?}");
        }
        Some(length)
    }

    pub fn is_redis_lost(&self) -> bool {
        self.0.lock().outage.is_some()
    }

    /// The last complaint, while it may still hold.
    pub fn recent(&self) -> Option<String> {
        self.0
            .lock()
            .last
            .clone()
            .filter(|(_, at)| at.elapsed() < 2 * REPEAT_AFTER)
            .map(|(message, _)| message)
    }
}
