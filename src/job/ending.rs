//! How an attempt ends.

use std::time::Duration;

use super::extras::Extras;
use super::status::{JobState, Report};
use super::step::Awaiting;

/// What became of a job after a node picked it up.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Outcome {
    /// The handler succeeded.
    Done,
    /// The attempt failed, and the job will be tried again.
    #[non_exhaustive]
    Retry {
        /// The error's text.
        error: String,
        /// The wait before the next attempt.
        wait: Duration,
    },
    /// The handler asked to run later.
    #[non_exhaustive]
    Snoozed {
        /// The wait that it asked for.
        wait: Duration,
    },
    /// The handler waits for a [message](crate::Context::receive) or a [child](crate::Context::join).
    Blocked,
    /// The job went to `dead`.
    #[non_exhaustive]
    Dead {
        /// The error's text.
        error: String,
    },
    /// The job failed for good and was dropped.
    #[non_exhaustive]
    Discarded {
        /// The error's text.
        error: String,
    },
    /// No handler has the job's class, or it needs a later version of reverk, so it waits for a node
    /// that can run it.
    UnknownClass,
    /// The job went back to its queue unchanged, as when shutdown cancels it.
    HandedBack,
    /// The job was [cancelled](crate::Client::cancel), and will not run again.
    Cancelled,
}

impl Outcome {
    /// The state that the job is in next.
    pub(crate) fn state(&self) -> JobState {
        match self {
            Self::Done => JobState::Succeeded,
            Self::Retry { .. } => JobState::Retry,
            Self::Snoozed { .. } | Self::UnknownClass => JobState::Scheduled,
            Self::Blocked => JobState::Blocked,
            Self::Dead { .. } => JobState::Dead,
            Self::Discarded { .. } => JobState::Discarded,
            Self::HandedBack => JobState::Enqueued,
            Self::Cancelled => JobState::Cancelled,
        }
    }

    pub(crate) fn error(&self) -> Option<&str> {
        match self {
            Self::Retry { error, .. } | Self::Dead { error } | Self::Discarded { error } => {
                Some(error)
            }
            _ => None,
        }
    }
}

/// What an error will do to its job: see [`JobError::fate`](crate::JobError::fate).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fate {
    /// The attempt has failed, and the job will be tried again.
    Retry,
    /// The job will run later, and spends no attempt.
    Snooze,
    /// The job will go to `dead`.
    Dead,
    /// The job will be dropped.
    Discard,
    /// The job will go back to the front of its queue, and spends no attempt.
    HandBack,
    /// The job has been cancelled, and will end.
    Cancel,
}

/// All that follows from an attempt's end, for the store to carry out in one step.
#[derive(Debug)]
pub(crate) struct Ending {
    pub outcome: Outcome,
    /// The job as it is stored next, unless it is gone or unchanged.
    pub payload: Option<String>,
    /// How long it waits in `retry` or `schedule`.
    pub wait: Option<Duration>,
    /// The job's whole group waits that long instead, with the job at its front.
    pub holds_group: bool,
    /// Verk cannot list a set that has fractional scores.
    pub whole_seconds: bool,
    /// What features have to act on, if anything, and then the job's id and class.
    pub extras: Option<Box<Extras>>,
    pub id: String,
    pub class: String,
    /// See [`Stored::is_fresh`](super::Stored::is_fresh).
    pub is_fresh: bool,
    pub report: Option<Box<Report>>,
    pub awaiting: Option<Box<Awaiting>>,
    /// The job was not tracked until it came to a step.
    pub is_newly_tracked: bool,
}

impl Ending {
    pub const DONE: Self = Self::plain(Outcome::Done);
    pub const HAND_BACK: Self = Self::plain(Outcome::HandedBack);

    pub const fn plain(outcome: Outcome) -> Self {
        Self {
            outcome,
            payload: None,
            wait: None,
            holds_group: false,
            whole_seconds: false,
            extras: None,
            id: String::new(),
            class: String::new(),
            is_fresh: false,
            report: None,
            awaiting: None,
            is_newly_tracked: false,
        }
    }

    /// Makes a snooze into a wait, if the handler waits for more than time.
    pub fn awaiting(self, awaiting: Option<Awaiting>) -> Self {
        match (awaiting, &self.outcome) {
            (Some(awaiting), Outcome::Snoozed { .. }) => {
                Self { outcome: Outcome::Blocked, awaiting: Some(Box::new(awaiting)), ..self }
            }
            _ => self,
        }
    }

    /// The bytes that it sends to Redis besides the job's own.
    pub fn report_bytes(&self) -> usize {
        let parts = self.report.iter().flat_map(|report| [&report.result, &report.progress]);
        parts.flatten().map(String::len).sum::<usize>() + self.outcome.error().map_or(0, str::len)
    }

    /// Whether dropping the job from its list is all there is to do.
    pub fn is_plain_success(&self) -> bool {
        self.outcome == Outcome::Done && self.extras.is_none()
    }
}
