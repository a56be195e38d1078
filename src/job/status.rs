//! What is known of a tracked job.

use std::fmt;
use std::time::{Duration, SystemTime};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::error::{Error, ErrorKind, Result};
use crate::text::Printable;

pub(crate) const MAX_RESULT_BYTES: usize = 1 << 20;
/// `lifecycle/records.lua` has the same two.
pub(crate) const DEFAULT_RETENTION: Duration = Duration::from_secs(86_400);
pub(crate) const MIN_RETENTION: Duration = Duration::from_secs(1);
/// How many attempts a status lists besides one that runs or has succeeded.
/// `lifecycle/attempts.lua` has the same number.
pub(crate) const MOST_ATTEMPTS: usize = 10;
pub(crate) const INTERRUPTED: &str = "its node crashed or was stopped while it ran";

/// How a [tracked](crate::JobOptions::track) job stood when it was read.
#[derive(Clone, Debug, PartialEq)]
pub struct Status {
    pub(crate) id: String,
    pub(crate) state: JobState,
    pub(crate) class: String,
    pub(crate) queue: String,
    pub(crate) attempt: u32,
    pub(crate) attempts: Vec<Attempt>,
    pub(crate) created_at: Option<SystemTime>,
    pub(crate) ended_at: Option<SystemTime>,
    pub(crate) result: Option<String>,
    pub(crate) error: Option<String>,
    pub(crate) progress: Option<Progress>,
    pub(crate) sequence: Option<String>,
    pub(crate) behind: Option<String>,
    pub(crate) node: Option<String>,
    pub(crate) is_cancelling: bool,
}

/// Where a tracked job is in its life.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum JobState {
    /// It waits for other jobs to end.
    Blocked,
    /// It is not yet due, or has snoozed.
    Scheduled,
    /// It waits for a thread.
    Enqueued,
    /// Its handler has been called.
    Running,
    /// An attempt has failed, and it waits for the next.
    Retry,
    /// Its handler succeeded.
    Succeeded,
    /// It failed for good, and was dropped.
    Discarded,
    /// It failed for good, and went to `dead`. An operator's retry starts its life again.
    Dead,
    /// It was cancelled, or deleted.
    Cancelled,
}

/// One of a tracked job's [attempts](Status::attempts).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Attempt {
    /// Its number, from 1. A crash spends no attempt, so the next has the same number.
    pub number: u32,
    /// The state in which it left the job. That is `Enqueued` if its node crashed or was stopped, and
    /// `Running` if it has not ended.
    pub state: JobState,
    /// The node that ran it.
    pub node: String,
    /// When it started.
    pub started_at: SystemTime,
    /// How long it ran, if it ran to its end.
    pub took: Option<Duration>,
    /// The first 300 bytes of its error.
    pub error: Option<String>,
}

/// How far a job has got: see [`Context::set_progress`](crate::Context::set_progress).
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// The steps that are done.
    pub done: u64,
    /// All the steps, or 0 if the job has not said.
    pub total: u64,
    /// The job's last [check-in](crate::Context::check_in).
    pub message: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct StoredProgress {
    done: u64,
    total: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<String>,
}

/// What an attempt leaves for its job's status. The result and the progress are JSON.
#[derive(Debug, Default)]
pub(crate) struct Report {
    pub attempt: u32,
    pub took: Duration,
    pub result: Option<String>,
    pub progress: Option<String>,
}

impl Status {
    /// Of a job that has yet to start.
    pub(crate) fn new(id: &str, state: JobState, class: &str, queue: &str) -> Self {
        Self {
            id: id.to_owned(),
            state,
            class: class.to_owned(),
            queue: queue.to_owned(),
            attempt: 0,
            attempts: Vec::new(),
            created_at: None,
            ended_at: None,
            result: None,
            error: None,
            progress: None,
            sequence: None,
            behind: None,
            node: None,
            is_cancelling: false,
        }
    }

    /// The job's id.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// Where it is in its life.
    pub fn state(&self) -> JobState {
        self.state
    }

    /// Whether it will not run again by itself.
    pub fn is_ended(&self) -> bool {
        self.state.is_ended()
    }

    /// Whether it is running, and has been asked to stop.
    pub fn is_cancelling(&self) -> bool {
        self.is_cancelling
    }

    /// The job's class.
    pub fn class(&self) -> &str {
        &self.class
    }

    /// The job's queue.
    pub fn queue(&self) -> &str {
        &self.queue
    }

    /// The attempt that last started, from 1; or 0 if none has.
    pub fn attempt(&self) -> u32 {
        self.attempt
    }

    /// Its latest attempts, oldest first: up to ten that have failed, and then one that runs or has
    /// succeeded. A snooze is no attempt. One that crashed within its first 50 ms may be missing.
    pub fn attempts(&self) -> &[Attempt] {
        &self.attempts
    }

    /// The node that is running it.
    pub fn node(&self) -> Option<&str> {
        self.node.as_deref()
    }

    /// When it was enqueued, or last brought back from `dead`.
    pub fn created_at(&self) -> Option<SystemTime> {
        self.created_at
    }

    /// When it ended.
    pub fn ended_at(&self) -> Option<SystemTime> {
        self.ended_at
    }

    /// The progress that it last reported.
    pub fn progress(&self) -> Option<&Progress> {
        self.progress.as_ref()
    }

    /// The error of its last attempt, or why it was cancelled. A success clears it.
    pub fn error(&self) -> Option<&str> {
        self.error.as_deref()
    }

    /// The key of its [sequence](crate::JobOptions::sequence).
    pub fn sequence(&self) -> Option<&str> {
        self.sequence.as_deref()
    }

    /// While it waits for its turn in its sequence, the id of the job whose turn it is.
    pub fn behind(&self) -> Option<&str> {
        self.behind.as_deref()
    }

    /// What the job gave to [`Context::set_result`](crate::Context::set_result), or `null` if
    /// nothing. Unless the job has succeeded, the error is [`ErrorKind::NoResult`], and says why.
    pub fn result<T: DeserializeOwned>(&self) -> Result<T> {
        let id = Printable(&self.id);
        if self.state != JobState::Succeeded {
            let error = self.error.iter().map(|error| format!(": {}", Printable(error)));
            let (state, error) = (self.state, error.collect::<String>());
            let message = format!("job {id} has no result, because its state is {state}{error}");
            return Err(Error::new(ErrorKind::NoResult, message));
        }
        serde_json::from_str(self.result_json().unwrap_or("null")).map_err(|error| {
            let error = error.to_string();
            let error = Printable(&error);
            Error::invalid_job(format!("the result of job {id} does not fit its type: {error}"))
        })
    }

    /// The result as it is stored, if the job has succeeded and gave one.
    pub fn result_json(&self) -> Option<&str> {
        self.result.as_deref()
    }
}

impl JobState {
    const NAMES: [(Self, &'static str); 9] = [
        (Self::Blocked, "blocked"),
        (Self::Scheduled, "scheduled"),
        (Self::Enqueued, "enqueued"),
        (Self::Running, "running"),
        (Self::Retry, "retry"),
        (Self::Succeeded, "succeeded"),
        (Self::Discarded, "discarded"),
        (Self::Dead, "dead"),
        (Self::Cancelled, "cancelled"),
    ];

    /// Whether a job in this state will not run again by itself.
    pub fn is_ended(self) -> bool {
        matches!(self, Self::Succeeded | Self::Discarded | Self::Dead | Self::Cancelled)
    }

    /// Its name in lower case, as the command line prints it.
    pub fn as_str(self) -> &'static str {
        Self::NAMES.iter().find(|(state, _)| *state == self).map_or("", |(_, name)| name)
    }

    pub(crate) fn from_name(name: &str) -> Result<Self> {
        let found = Self::NAMES.iter().find(|(_, known)| *known == name);
        found.map(|(state, _)| *state).ok_or_else(|| {
            let message = format!("a status has the unknown state \"{}\"", Printable(name));
            Error::new(ErrorKind::Redis, message)
        })
    }
}

impl fmt::Display for JobState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl Progress {
    /// From 0 to 1, unless the total is not known.
    pub fn fraction(&self) -> Option<f64> {
        (self.total > 0).then(|| (self.done as f64 / self.total as f64).min(1.0))
    }

    pub(crate) fn to_json(&self) -> String {
        let Self { done, total, message } = self.clone();
        super::fields::json(&StoredProgress { done, total, message })
    }

    pub(crate) fn from_json(json: &str) -> Option<Self> {
        let StoredProgress { done, total, message } = serde_json::from_str(json).ok()?;
        Some(Self { done, total, message })
    }
}

pub(crate) fn unknown_job(id: &str) -> Error {
    let message = format!(
        "job {} has no status: it was not enqueued with tracking, or its status has expired",
        Printable(crate::text::cut(id, 255))
    );
    Error::new(ErrorKind::UnknownJob, message)
}
