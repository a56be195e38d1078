//! What a handler says when it does not simply succeed.

use std::any::Any;
use std::error::Error;
use std::fmt;
use std::ops::Deref;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use super::extras::Extras;
use crate::text::cut;
use crate::time::bounded;

/// Sidekiq keeps as much.
const MAX_MESSAGE_CHARS: usize = 10_000;

/// A faulty `source` can lead back to itself.
const MAX_CAUSES: usize = 100;

/// How long one job may go on holding its group back at no cost in attempts.
const FREE_HOLDS: Duration = Duration::from_secs(86_400);

pub(super) type SharedError = dyn Error + Send + Sync;

/// What a handler returns.
pub type JobResult<T = ()> = Result<T, JobError>;

/// Why a job did not finish, and what should become of it.
///
/// `?` makes one from any error, or anything else that can be displayed, and means "retry with
/// backoff". The text is the error's `{:#}` form, which for `anyhow` includes its causes, cut to
/// 10,000 characters. For `?` to accept everything, this type implements neither `Display` nor
/// `Error` itself: use [`message`](Self::message). To keep the causes of any other error, and the
/// error itself, write [`.with_causes()?`](crate::WithCauses).
#[derive(Clone, Debug)]
pub struct JobError {
    pub(crate) verdict: Verdict,
    /// Whether the handler asked to hold back the job's whole group.
    pub(super) holds_group: bool,
    pub(super) class: &'static str,
    pub(super) message: String,
    pub(super) original: Option<Arc<Original>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Verdict {
    Retry,
    RetryIn(Duration),
    Snooze(Duration),
    HandBack,
    Dead,
    Discard,
    /// The job cannot run as it is. It goes to `dead` whatever its options say, because nobody
    /// chose to drop it.
    Unrunnable,
}

impl JobError {
    /// Fails this attempt. The job retries with backoff, as after `?`.
    pub fn retry(reason: impl fmt::Display) -> Self {
        Self::new(Verdict::Retry, "JobError", reason)
    }

    /// Fails this attempt, and names the wait before the next.
    pub fn retry_in(wait: Duration, reason: impl fmt::Display) -> Self {
        Self::new(Verdict::RetryIn(bounded(wait)), "JobError", reason)
    }

    /// Runs the job again later. This is not a failure, and does not use an attempt.
    pub fn snooze(wait: Duration) -> Self {
        Self::new(Verdict::Snooze(bounded(wait)), "JobError", "snoozed")
    }

    /// Holds back the job's whole [group](crate::Job::group) across the fleet, as after an HTTP
    /// 429. The job goes to the front of its group without using an attempt, and jobs that are
    /// already running go on. If the group is already held for longer, that hold stays. For a job
    /// without a group this is a [`snooze`](Self::snooze).
    ///
    /// The job's [`expires_in`](crate::JobOptions::expires_in) still applies. If the job has done
    /// nothing but hold for a day, each further hold counts as a [`retry_in`](Self::retry_in).
    pub fn hold_group(wait: Duration) -> Self {
        Self { holds_group: true, ..Self::snooze(wait) }
    }

    /// Puts the job back at the front of its queue, without using an attempt. It is for a handler
    /// that sees [`Context::is_shutting_down`](crate::Context::is_shutting_down); at any other time
    /// the job starts again at once.
    pub fn hand_back() -> Self {
        Self::new(Verdict::HandBack, "JobError", "handed back")
    }

    /// Fails the job for good: it goes to `dead` with its retries unused.
    pub fn dead(reason: impl fmt::Display) -> Self {
        Self::new(Verdict::Dead, "JobError", reason)
    }

    /// Fails the job for good, and keeps nothing of it.
    pub fn discard(reason: impl fmt::Display) -> Self {
        Self::new(Verdict::Discard, "JobError", reason)
    }

    /// The text that is stored with the job.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The error that this was made from by [`with_causes`](crate::WithCauses) or
    /// [`register_fallible`](crate::Runner::register_fallible), unless that was a
    /// `Box<dyn Error>` without `Send + Sync`.
    pub fn original(&self) -> Option<&(dyn Error + 'static)> {
        self.original.as_deref().map(Original::get)
    }

    /// The first `E` among the [original](Self::original) error and its causes.
    pub fn downcast_ref<E: Error + 'static>(&self) -> Option<&E> {
        chain(self.original()?).find_map(|error| error.downcast_ref())
    }

    /// What a hold comes to, for a job that has expired or has held its group back for too long.
    /// Any other error stays as it is.
    pub(crate) fn with_hold_bounded(self, job: &Extras, now: f64) -> Self {
        let (true, Verdict::Snooze(wait)) = (self.holds_group, self.verdict) else { return self };
        if job.expires_at.is_some_and(|at| at < now) {
            Self::new(Verdict::Dead, "Expired", "expired: the job's group was held back too long")
        } else if job.holding_since.is_some_and(|since| since + FREE_HOLDS.as_secs_f64() < now) {
            let failure = Self::retry_in(wait, "the job has held its group back for over a day");
            Self { holds_group: true, ..failure }
        } else {
            self
        }
    }

    /// The kind of error, as Sidekiq's `error_class` has it.
    pub(crate) fn class(&self) -> &'static str {
        self.class
    }

    /// Parts the verdict from the handler's own error, whose `Drop` is the handler's code.
    pub(crate) fn take_original(&mut self) -> impl Sized + use<> {
        self.original.take()
    }

    pub(crate) fn new(verdict: Verdict, class: &'static str, reason: impl fmt::Display) -> Self {
        let mut message = String::new();
        // A `Display` that reports an error has still written what it could.
        let _ = fmt::write(&mut message, format_args!("{reason:#}"));
        Self {
            verdict,
            holds_group: false,
            class,
            message: cut(&message, MAX_MESSAGE_CHARS).to_owned(),
            original: None,
        }
    }

    pub(crate) fn is_panic(&self) -> bool {
        self.class == "Panic"
    }

    pub(crate) fn from_panic(panic: &(dyn Any + Send)) -> Self {
        let text = panic.downcast_ref::<&str>().copied();
        let text = text.or_else(|| panic.downcast_ref::<String>().map(String::as_str));
        Self::new(
            Verdict::Retry,
            "Panic",
            format_args!("panicked: {}", text.unwrap_or("(no message)")),
        )
    }
}

impl<E: fmt::Display> From<E> for JobError {
    fn from(error: E) -> Self {
        let class = match std::any::type_name::<E>() {
            "&str" | "alloc::string::String" => "JobError",
            name => name,
        };
        Self::new(Verdict::Retry, class, error)
    }
}

/// The error that a [`JobError`] was made from. It is only ever read, so a panic cannot leave it
/// half changed.
pub(super) struct Original(
    pub AssertUnwindSafe<Box<dyn Deref<Target = SharedError> + Send + Sync + 'static>>,
);

impl Original {
    fn get(&self) -> &(dyn Error + 'static) {
        &**self.0.0
    }
}

impl fmt::Debug for Original {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self.get(), f)
    }
}

/// The error, and then each of its causes.
pub(super) fn chain<'a>(
    error: &'a (dyn Error + 'static),
) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    std::iter::successors(Some(error), |&error| error.source()).take(MAX_CAUSES)
}
