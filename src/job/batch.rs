//! What is known of a batch and of its members.

use std::fmt;
use std::time::{Duration, SystemTime};

use serde::de::DeserializeOwned;

use crate::error::{Error, Result};
use crate::text::Printable;

/// How far a batch has got, from [`Client::batch_status`](crate::Client::batch_status).
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct BatchStatus {
    /// The batch's id.
    pub id: String,
    /// What [`NewBatch::name`](crate::NewBatch::name) called it.
    pub name: Option<String>,
    /// Where it stands.
    pub state: BatchState,
    /// Why it failed or was cancelled.
    pub error: Option<String>,
    /// The number of members so far, which is the sum of `pending`, `succeeded`, `failed` and
    /// `cancelled`. A nested batch is one member.
    pub total: u64,
    /// Members that wait, run or will be retried.
    pub pending: u64,
    /// Members that have succeeded.
    pub succeeded: u64,
    /// Members that died or were discarded.
    pub failed: u64,
    /// Members that were cancelled, or deleted before they had ended.
    pub cancelled: u64,
    /// The batch that it is a member of.
    pub batch: Option<String>,
    /// The id of its [`on_complete`](crate::NewBatch::on_complete) job, which is tracked.
    pub on_complete: Option<String>,
    /// The id of its [`on_success`](crate::NewBatch::on_success) job.
    pub on_success: Option<String>,
    /// When it was made.
    pub created_at: SystemTime,
    /// When its last member ended, if it is complete.
    pub ended_at: Option<SystemTime>,
}

/// Where a batch stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum BatchState {
    /// Its producer is still adding members, so it cannot complete.
    Open,
    /// Its members are blocked until its dependencies have succeeded.
    Blocked,
    /// It has members that have not ended.
    Running,
    /// Every member has succeeded.
    Succeeded,
    /// It is complete and not every member succeeded, or its producer abandoned it.
    Failed,
    /// It was cancelled. It is complete once no member is pending.
    Cancelled,
}

impl BatchState {
    /// The state in lower case, as the command line prints it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Open => "open",
            Self::Blocked => "blocked",
            Self::Running => "running",
            Self::Succeeded => "succeeded",
            Self::Failed => "failed",
            Self::Cancelled => "cancelled",
        }
    }
}

impl fmt::Display for BatchState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// A member of a batch that has succeeded or failed.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct BatchMember {
    /// The id of the job, or of the nested batch.
    pub id: String,
    /// What a member that succeeded gave as its result, if anything.
    pub result_json: Option<String>,
    /// The start of the error with which a member failed.
    pub error: Option<String>,
}

impl BatchMember {
    /// The member's result. One that gave none reads as JSON's `null`.
    pub fn result<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_str(self.result_json.as_deref().unwrap_or("null")).map_err(|error| {
            Error::invalid_job(format!(
                "the result of job {} does not fit its type: {}",
                Printable(&self.id),
                Printable(&error.to_string())
            ))
        })
    }
}

/// Which members to read.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Ended {
    Succeeded,
    Failed,
}

/// A batch as it is opened.
#[derive(Clone, Debug)]
pub(crate) struct BatchPlan {
    pub id: String,
    pub name: Option<String>,
    pub parent: Option<String>,
    pub after: Vec<String>,
    pub even_if_failed: bool,
    pub retention: Duration,
    /// How long it stays open without a new member.
    pub patience: Duration,
}
