//! Jobs for nodes inside the test's own process: the test sees each start, and decides when and
//! how each ends.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use reverk::{Config, Context, JobError, JobResult, NewJob, Runner};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::kit::{job, sorted, wait_until_a_node_waits_for_jobs};
use super::server::RedisServer;
use super::wait::{wait_for_value, wait_until};

const LONG_WAIT: Duration = Duration::from_secs(600);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Ending {
    Done,
    Retry,
    Snooze,
    Dead,
    Discard,
}

impl Ending {
    pub const ALL: [Self; 5] = [Self::Done, Self::Retry, Self::Snooze, Self::Dead, Self::Discard];

    /// The sorted set in which the job ends up, if any.
    pub fn set(self) -> Option<&'static str> {
        match self {
            Self::Retry => Some("retry"),
            Self::Snooze => Some("schedule"),
            Self::Dead => Some("dead"),
            Self::Done | Self::Discard => None,
        }
    }

    fn result(self) -> JobResult {
        match self {
            Self::Done => Ok(()),
            Self::Retry => Err(JobError::retry_in(LONG_WAIT, "as told")),
            Self::Snooze => Err(JobError::snooze(LONG_WAIT)),
            Self::Dead => Err(JobError::dead("as told")),
            Self::Discard => Err(JobError::discard("as told")),
        }
    }
}

/// A job that ends at once. It has no id, so two with the same arguments have the same bytes.
pub fn task(label: &str, ending: Ending) -> String {
    job("Task", json!([label, ending]))
}

/// As [`task`], but it runs until it is released or cancelled.
pub fn gated(label: &str, ending: Ending) -> String {
    job("Gated", json!([label, ending]))
}

/// A job that succeeds at once, for a client to enqueue.
pub fn new_task(label: &str) -> NewJob {
    NewJob::untyped("Task", &(label, Ending::Done)).unwrap()
}

#[derive(Clone, Default)]
pub struct Tasks(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    starts: Vec<String>,
    gated_starts: usize,
    released: usize,
    at_gate: usize,
}

impl Tasks {
    pub fn new() -> Self {
        Self::default()
    }

    /// A runner for these jobs that cancels them as soon as it is dropped.
    pub fn runner(&self, url: &str) -> Runner {
        let (plain, gated) = (self.clone(), self.clone());
        Runner::new(Config::new(url))
            .threads(4)
            .shutdown_timeout(Duration::ZERO)
            .register_untyped("Task", move |(label, ending): (String, Ending), _| {
                plain.0.lock().starts.push(label);
                ending.result()
            })
            .register_untyped("Gated", move |(label, ending): (String, Ending), context| {
                gated.wait_at_gate(label, context)?;
                ending.result()
            })
    }

    /// The label of every run so far, sorted.
    pub fn starts(&self) -> Vec<String> {
        sorted(self.0.lock().starts.clone())
    }

    pub fn running(&self) -> usize {
        self.0.lock().at_gate
    }

    #[track_caller]
    pub fn wait_for_running(&self, jobs: usize) {
        wait_for_value("gated jobs running", jobs, || self.running());
    }

    /// Lets the oldest gated run end.
    pub fn release_one(&self) {
        self.0.lock().released += 1;
    }

    /// Opens the gate for good.
    pub fn release_all(&self) {
        self.0.lock().released = usize::MAX;
    }

    fn wait_at_gate(&self, label: String, context: &Context) -> JobResult {
        let mut state = self.0.lock();
        state.starts.push(label);
        state.gated_starts += 1;
        state.at_gate += 1;
        let turn = state.gated_starts;
        drop(state);

        let mut waited = Ok(());
        while waited.is_ok() && self.0.lock().released < turn {
            waited = context.sleep(Duration::from_millis(5));
        }
        self.0.lock().at_gate -= 1;
        Ok(waited?)
    }
}

/// Makes Redis learn the runner's scripts, or a delayed request would only be told NOSCRIPT.
pub fn load_scripts(redis: &RedisServer) {
    let node = Tasks::new().runner(&redis.url()).namespace("warm-up").start().unwrap();
    redis.lpush("warm-up:queue:default", task("warm-up", Ending::Discard));
    wait_until("the warm-up job", || redis.exists("warm-up:stat:processed"));
    wait_until_a_node_waits_for_jobs(redis);
    redis.lpush("warm-up:queue:default", task("warm-up", Ending::Done));
    wait_until("the lone job", || redis.counter("warm-up:stat:processed") == 2);
    node.shutdown().unwrap();
}

/// Whether a request is the short form of an exchange, which only acknowledges.
pub fn is_short_ack(request: &[u8]) -> bool {
    super::containing("stat:processed:default")(request)
}
