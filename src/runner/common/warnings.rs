//! Makes faults known, without letting a lasting one flood the log.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::events::{Event, Events};
use super::signal::Signal;
use crate::error::Error;
use crate::store::Answer;

const REPEAT_AFTER: Duration = Duration::from_secs(30);
/// For this long after an outage, a thread may still be reporting a failure from within it.
const LATE_REPORTS: Duration = Duration::from_secs(1);
/// The duty whose word on Redis is always current, since it is what declares Redis back.
pub(in crate::runner) const HEARTBEAT_DUTY: &str = "heartbeat";

pub(crate) struct Warnings {
    state: Mutex<State>,
    events: Arc<Events>,
    heartbeat: Arc<Signal>,
    /// Names the shard, if there are several.
    lead: String,
}

#[derive(Default)]
struct State {
    said_at: HashMap<String, Instant>,
    last: Option<(String, Instant)>,
    /// Since when Redis has been away, and whether the log was told.
    outage: Option<(Instant, bool)>,
    regained_at: Option<Instant>,
}

impl Warnings {
    pub fn new(events: Arc<Events>, heartbeat: Arc<Signal>, shard: Option<usize>) -> Self {
        let lead = shard.map_or_else(String::new, |shard| format!("shard {shard}: "));
        Self { state: Mutex::default(), events, heartbeat, lead }
    }

    /// Makes a failed duty known. `duty` is also the topic.
    pub fn report(&self, duty: &str, error: &Error) {
        if error.is_short_of_connections() {
            self.warn("connections", || format!("short of connections ({duty}: {error}): raise Redis's maxclients, or this process's limit on open files"));
        } else if !error.is_lost_contact() {
            self.warn(duty, || format!("{duty}: {error}"));
        } else if duty != HEARTBEAT_DUTY && self.has_just_regained() {
            self.heartbeat.nudge();
        } else if self.lose_redis(|| format!("lost Redis, and will keep trying ({duty}: {error})"))
        {
            self.events.emit(|| Event::RedisLost { error: format!("{}{error}", self.lead) });
            // The heartbeat is what declares Redis back, and its own socket may be dead too.
            self.heartbeat.nudge();
        }
    }

    /// The answer's value, with its complaint reported and its notice logged.
    pub fn heed<T>(&self, duty: &str, answer: Answer<T>) -> T {
        if let Some(complaint) = &answer.complaint {
            self.report(duty, complaint);
        }
        if let Some(notice) = answer.notice {
            self.warn("notice", || notice);
        }
        answer.value
    }

    /// Logs a warning, unless one on this topic was logged lately. Says whether it did.
    pub fn warn(&self, topic: &str, message: impl FnOnce() -> String) -> bool {
        let mut state = self.state.lock();
        if state.said_at.get(topic).is_some_and(|at| at.elapsed() < REPEAT_AFTER) {
            return false;
        }
        let message = self.lead.clone() + &message();
        state.said_at.retain(|_, at| at.elapsed() < REPEAT_AFTER);
        state.said_at.insert(topic.to_owned(), Instant::now());
        state.last = Some((message.clone(), Instant::now()));
        drop(state);
        log::warn!("{message}");
        true
    }

    /// Says whether this begins an outage.
    fn lose_redis(&self, message: impl FnOnce() -> String) -> bool {
        let is_logged = self.warn("contact", message);
        let mut state = self.state.lock();
        let is_new = state.outage.is_none();
        state.outage.get_or_insert((Instant::now(), false)).1 |= is_logged;
        is_new
    }

    fn has_just_regained(&self) -> bool {
        self.state.lock().regained_at.is_some_and(|at| at.elapsed() < LATE_REPORTS)
    }

    /// Ends the outage, if there is one.
    pub fn regain_redis(&self) {
        let mut state = self.state.lock();
        let Some((since, was_logged)) = state.outage.take() else { return };
        state.regained_at = Some(Instant::now());
        drop(state);
        let after = since.elapsed();
        if was_logged {
            log::info!("{}Redis is back after {after:.1?}", self.lead);
        }
        self.events.emit(|| Event::RedisBack { after });
    }

    pub fn is_redis_lost(&self) -> bool {
        self.state.lock().outage.is_some()
    }

    /// The last warning, while it may still hold.
    pub fn recent(&self) -> Option<String> {
        self.state
            .lock()
            .last
            .clone()
            .filter(|(_, at)| at.elapsed() < 2 * REPEAT_AFTER)
            .map(|(message, _)| message)
    }
}
