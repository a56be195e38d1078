//! What one worker thread is running, for others to look at. Nothing is written to Redis per job.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::metrics::Run;
use crate::config::names::MAX_NAME_BYTES;
use crate::job::{CrashRecord, Stored};
use crate::report::{RunningReport, args_preview};
use crate::text::cut;

pub(super) const MAX_CHECK_IN_CHARS: usize = 500;
/// The time that a handler gets to notice its timeout.
const STUCK_AFTER: Duration = Duration::from_millis(500);

/// Names one job that the node holds.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Ticket {
    pub queue: u32,
    pub serial: u64,
}

/// A job's bytes, as a node took them.
#[derive(Clone)]
pub(crate) struct FetchedJob {
    pub ticket: Ticket,
    pub payload: Arc<Vec<u8>>,
    pub queue: Arc<str>,
    pub crashes: CrashRecord,
}

/// A job on its way to a worker.
pub(in crate::runner) struct Delivery {
    pub job: FetchedJob,
    pub shard: usize,
    /// The job may start only within this term of the node's lease, and under this version of its
    /// assignment.
    pub term: u64,
    pub version: u64,
}

#[derive(Default)]
pub(crate) struct WorkerSlot(Mutex<Option<RunningAttempt>>);

#[derive(Clone)]
pub(crate) struct RunningAttempt {
    pub fetched: FetchedJob,
    run: Run,
    started: Instant,
    deadline: Option<Instant>,
    check_in: Option<(String, Instant)>,
    steps: Option<(u64, u64)>,
    is_reported_stuck: bool,
}

impl WorkerSlot {
    #[inline]
    pub fn occupy(
        &self,
        fetched: &FetchedJob,
        run: Run,
        started: Instant,
        deadline: Option<Instant>,
    ) {
        *self.0.lock() = Some(RunningAttempt {
            fetched: fetched.clone(),
            run,
            started,
            deadline,
            check_in: None,
            steps: None,
            is_reported_stuck: false,
        });
    }

    /// Gives the run, if a handler was called.
    #[inline]
    pub fn vacate(&self) -> Option<Run> {
        self.0.lock().take().map(|attempt| attempt.run)
    }

    pub fn check_in(&self, message: &str) {
        if let Some(attempt) = &mut *self.0.lock() {
            attempt.check_in = Some((cut(message, MAX_CHECK_IN_CHARS).to_owned(), Instant::now()));
        }
    }

    pub fn set_progress(&self, done: u64, total: u64) {
        if let Some(attempt) = &mut *self.0.lock() {
            attempt.steps = Some((done, total));
        }
    }

    pub fn attempt(&self) -> Option<RunningAttempt> {
        self.0.lock().clone()
    }

    /// The attempt, the first time that it is found stuck.
    pub fn newly_stuck(&self) -> Option<RunningAttempt> {
        let mut slot = self.0.lock();
        let attempt =
            slot.as_mut().filter(|attempt| attempt.is_stuck() && !attempt.is_reported_stuck)?;
        attempt.is_reported_stuck = true;
        Some(attempt.clone())
    }
}

impl RunningAttempt {
    pub fn is_stuck(&self) -> bool {
        self.deadline.is_some_and(|deadline| deadline.elapsed() > STUCK_AFTER)
    }

    pub fn last_check_in(self) -> Option<String> {
        self.check_in.map(|(message, _)| message)
    }

    /// `now` is the epoch time by Redis's clock.
    pub fn report(&self, now: f64) -> RunningReport {
        let epoch_of = |instant: Instant| now - instant.elapsed().as_secs_f64();
        let mut report = RunningReport {
            queue: self.fetched.queue.to_string(),
            started_at: epoch_of(self.started),
            check_in: self.check_in.as_ref().map(|(message, _)| message.clone()),
            checked_in_at: self.check_in.as_ref().map(|(_, at)| epoch_of(*at)),
            steps: self.steps,
            is_stuck: self.is_stuck(),
            ..RunningReport::default()
        };
        if let Ok(job) = Stored::parse(&self.fetched.payload) {
            let (class, args) = job.wrapped().unwrap_or((job.class.clone(), &job.args));
            report.id = cut(&job.id(), MAX_NAME_BYTES).to_owned();
            report.class = cut(&class, MAX_NAME_BYTES).to_owned();
            report.args = args_preview(args);
            report.attempt = job.attempt();
        }
        report
    }
}
