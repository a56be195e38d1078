//! What is known of one job or batch.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::time::Duration;

use crate::error::Error;
use crate::job::{Awaiting, BatchMember, Extras, JobState, Status, Step};
use crate::text::Printable;

/// A record's index. Links use it, because an id may name another job once its status has expired.
pub(in crate::testing) type Key = usize;

/// A job's place among those that wait: when it is due, and then when it was put there.
pub(super) type Slot = (Duration, i64);

pub(in crate::testing) struct Record {
    pub status: Status,
    pub extras: Extras,
    /// The job's JSON, for as long as it can run. A batch and a stand-in have none.
    pub payload: Option<String>,
    /// The arguments that a duplicate gave it.
    pub newest_args: Option<String>,
    /// The wait that it was last stored with, and how far the clock had been moved by then.
    pub delay: Duration,
    pub skipped: Duration,
    pub has_run: bool,
    pub crashes: u32,
    /// How many runs in a row led to this job.
    pub depth: usize,
    pub(super) slot: Slot,

    /// Whether it has ended badly, but a retry of a dead job could still bring it back.
    pub(super) may_return: bool,
    /// Why it has been asked to stop.
    pub(super) cancel: Option<String>,
    pub(super) expires_at: Option<Duration>,
    pub(super) is_expired: bool,

    /// What it comes after, and those of them that still hold it back.
    pub(super) after: Vec<Key>,
    pub(super) unmet: Vec<Key>,
    pub(super) dependants: Vec<Key>,
    /// The job that does its work, if it only stands in for a duplicate.
    pub(super) holder: Option<Key>,
    pub(super) is_in_sequence: bool,
    /// The ended job that had its id before it.
    pub(super) displaced: Option<Key>,
    /// The batch that it is a member of, and how it counts there.
    pub(super) parent: Option<Key>,
    pub(super) counted_as: Option<JobState>,
    /// Whether it is counted as cancelled for good, which not even a retry of its callback undoes.
    pub(super) is_written_off: bool,
    pub(super) batch: Option<Box<Batch>>,

    pub(super) journal: Option<Box<Journal>>,
    /// What its handler waits for.
    pub(super) awaiting: Option<Awaiting>,
    /// The job whose step has started it, until that has gone.
    pub(super) started_by: Option<Key>,
}

#[derive(Default)]
pub(super) struct Journal {
    /// By field.
    pub steps: HashMap<String, Step>,
    /// The names and JSON of the messages that have not been received, oldest first.
    pub inbox: Vec<(String, String)>,
    pub messages_sent: usize,
    pub message_keys: HashSet<(String, String)>,
    pub children: Vec<Key>,
}

#[derive(Default)]
pub(super) struct Batch {
    pub name: Option<String>,
    /// How long it stays open without a new member, and while it is open, until when that is.
    pub patience: Duration,
    pub open_until: Option<Duration>,
    pub is_abandoned: bool,
    /// Whether no retry can make it succeed any more.
    pub is_lost: bool,
    pub on_complete: Option<Key>,
    pub on_success: Option<Key>,
    pub members: BTreeSet<Key>,
    pub pending: BTreeSet<Key>,
    pub succeeded: Vec<BatchMember>,
    pub failed: Vec<BatchMember>,
    pub cancelled: u64,
}

impl Record {
    /// A record that is blocked, and has no link yet.
    pub(super) fn new(status: Status, extras: Extras) -> Self {
        Self {
            status: Status { sequence: extras.sequence.clone(), ..status },
            extras,
            payload: None,
            newest_args: None,
            delay: Duration::ZERO,
            skipped: Duration::ZERO,
            has_run: false,
            crashes: 0,
            depth: 0,
            slot: Slot::default(),
            may_return: false,
            cancel: None,
            expires_at: None,
            is_expired: false,
            after: Vec::new(),
            unmet: Vec::new(),
            dependants: Vec::new(),
            holder: None,
            is_in_sequence: false,
            parent: None,
            displaced: None,
            counted_as: None,
            is_written_off: false,
            batch: None,
            journal: None,
            awaiting: None,
            started_by: None,
        }
    }

    pub fn state(&self) -> JobState {
        self.status.state
    }

    pub(super) fn is_ended(&self) -> bool {
        self.status.is_ended()
    }

    /// Whether it was cancelled only because something failed that may return.
    pub(super) fn is_kept(&self) -> bool {
        self.state() == JobState::Cancelled && self.may_return
    }

    /// Whether it has been cancelled for good, or is about to be.
    pub(super) fn is_unwanted(&self) -> bool {
        self.cancel.is_some() || self.state() == JobState::Cancelled && !self.may_return
    }

    /// Whether it has yet to start: it is blocked or kept.
    pub(super) fn is_held_back(&self) -> bool {
        self.state() == JobState::Blocked || self.is_kept()
    }
}

/// What one condition says of a job that is blocked or kept. The greatest of them decides.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Ruling {
    Met,
    Wait,
    /// The job ends as cancelled, but comes back if what it waits for does.
    Keep,
    /// The job ends as cancelled, for good.
    Drop,
}

/// A ruling, and the reason that a job which it ends is given.
pub(super) type Condition = (Ruling, String);

pub(super) fn refusal(cause: String) -> Error {
    Error::invalid_job(Printable(&cause).to_string())
}
