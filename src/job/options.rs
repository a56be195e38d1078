//! Options of a job type, or of one enqueue.

use std::time::Duration;

use super::{Backoff, Unique};
use crate::time::bounded;

/// How a job is queued, retried and limited. What is left unset comes from the job's type, and
/// then from the defaults.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct JobOptions {
    pub(super) queue: Option<String>,
    pub(super) retries: Option<u32>,
    pub(super) backoff: Option<Backoff>,
    pub(super) skip_dead: Option<bool>,
    pub(super) timeout: Option<Duration>,
    pub(super) expires_in: Option<Duration>,
    pub(super) unique: Option<Unique>,
}

impl JobOptions {
    /// No option set.
    pub fn new() -> Self {
        Self::default()
    }

    /// The queue, `default` unless set.
    pub fn queue(mut self, queue: impl Into<String>) -> Self {
        self.queue = Some(queue.into());
        self
    }

    /// How many times a failed job is tried again, 25 unless set. With 0 it runs once.
    pub fn retries(mut self, retries: u32) -> Self {
        self.retries = Some(retries);
        self
    }

    /// The waits between attempts.
    pub fn backoff(mut self, backoff: Backoff) -> Self {
        self.backoff = Some(backoff);
        self
    }

    /// Drops the job when it has failed for good, instead of keeping it in `dead`.
    pub fn skip_dead(mut self, skip: bool) -> Self {
        self.skip_dead = Some(skip);
        self
    }

    /// Cancels each attempt after this long. Threads cannot be killed, so the handler has to
    /// notice: see [`Context::is_cancelled`](crate::Context::is_cancelled).
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = Some(bounded(timeout));
        self
    }

    /// Sends the job to `dead`, unrun, if its first attempt has not started this long after it
    /// fell due. An attempt that shutdown hands back counts as not started.
    pub fn expires_in(mut self, wait: Duration) -> Self {
        self.expires_in = Some(bounded(wait));
        self
    }

    /// Makes enqueue do nothing while the same job is already there.
    pub fn unique(mut self, unique: Unique) -> Self {
        self.unique = Some(unique);
        self
    }

    /// These options, with `base` filling in what they leave unset.
    pub(super) fn over(self, base: Self) -> Self {
        Self {
            queue: self.queue.or(base.queue),
            retries: self.retries.or(base.retries),
            backoff: self.backoff.or(base.backoff),
            skip_dead: self.skip_dead.or(base.skip_dead),
            timeout: self.timeout.or(base.timeout),
            expires_in: self.expires_in.or(base.expires_in),
            unique: self.unique.or(base.unique),
        }
    }
}
