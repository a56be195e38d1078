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
    pub(super) track: bool,
    pub(super) keep_for: Option<Duration>,
    pub(super) sequence: Option<String>,
    pub(super) halt_sequence: Option<bool>,
    pub(super) group: Option<String>,
    pub(super) tags: Vec<String>,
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

    /// How many times a failed job is tried again, 25 unless set.
    ///
    /// With 0, a failure sends the job straight to `dead`. It can still run twice: if its node
    /// crashes or shuts down while it runs, it starts again and spends no attempt. So make the
    /// handler idempotent, for example with [`Context::id`](crate::Context::id) as its key, or put
    /// what must not repeat in [`Context::step_at_most_once`](crate::Context::step_at_most_once).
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

    /// Sends the job to `dead` without running it, if its first attempt has not started this long
    /// after it fell due. An attempt that shutdown hands back counts as not started.
    pub fn expires_in(mut self, wait: Duration) -> Self {
        self.expires_in = Some(bounded(wait));
        self
    }

    /// Makes enqueue do nothing while the same job is already there.
    pub fn unique(mut self, unique: Unique) -> Self {
        self.unique = Some(unique);
        self
    }

    /// Gives the job a status, by which it can be followed, awaited and cancelled. The status stays
    /// for a day after the job has ended.
    pub fn track(mut self) -> Self {
        self.track = true;
        self
    }

    /// Like [`track`](Self::track), but keeps the status for this long after the job has ended. The
    /// minimum is one second.
    pub fn track_for(mut self, retention: Duration) -> Self {
        self.keep_for = Some(bounded(retention));
        self.track()
    }

    /// Tags the job, as with `customer:42`, and [tracks](Self::track) it.
    /// [`Admin::history`](crate::admin::Admin::history) then finds it, with its arguments and its
    /// attempts, for as long as it has a status.
    ///
    /// Call this once for each of up to 16 tags, which add to those of the job's type. A tag has up to
    /// 255 bytes, no control characters, and no spaces around it.
    pub fn tag(mut self, tag: impl Into<String>) -> Self {
        let tag = tag.into();
        if !self.tags.contains(&tag) {
            self.tags.push(tag);
        }
        self.track()
    }

    /// Runs the job only when those that were enqueued before it with this key have ended, whatever
    /// their class or queue. The key is any text of up to 255 bytes.
    pub fn sequence(mut self, key: impl Into<String>) -> Self {
        self.sequence = Some(key.into());
        self
    }

    /// Whether the job, if it dies, holds up the rest of its [sequence](Self::sequence) for as long
    /// as it is in `dead`. It does by default, so that a retry cannot come out of order.
    pub fn halt_sequence(mut self, halt: bool) -> Self {
        self.halt_sequence = Some(halt);
        self
    }

    /// The job's group within its queue, such as a tenant. The key is any text of up to 255 bytes.
    pub fn group(mut self, key: impl Into<String>) -> Self {
        self.group = Some(key.into());
        self
    }

    /// These options, with `base` filling in what they leave unset.
    pub(super) fn over(self, base: Self) -> Self {
        let base = self.tags.into_iter().fold(base, Self::tag);
        Self {
            queue: self.queue.or(base.queue),
            retries: self.retries.or(base.retries),
            backoff: self.backoff.or(base.backoff),
            skip_dead: self.skip_dead.or(base.skip_dead),
            timeout: self.timeout.or(base.timeout),
            expires_in: self.expires_in.or(base.expires_in),
            unique: self.unique.or(base.unique),
            track: self.track || base.track,
            keep_for: self.keep_for.or(base.keep_for),
            sequence: self.sequence.or(base.sequence),
            halt_sequence: self.halt_sequence.or(base.halt_sequence),
            group: self.group.or(base.group),
            tags: base.tags,
        }
    }
}
