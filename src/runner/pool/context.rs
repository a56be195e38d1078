//! What a handler knows of its job, and what it can do besides the work.

use std::borrow::Cow;
use std::fmt;
use std::time::{Duration, Instant, SystemTime};

use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::cancels::Cancels;
use super::checkpoint::Checkpoint;
use super::journal::Journal;
use super::slot::{MAX_CHECK_IN_CHARS, WorkerSlot};
use super::thread_state::{StateOwner, ThreadState};
use super::tracking::{TrackedRun, Tracking};
use crate::client::Client;
use crate::error::{Error, Result};
use crate::job::{Fate, JobError, MAX_RESULT_BYTES, Stored, TypePolicy, Verdict, exact_json};
use crate::runner::common::Signal;
use crate::text::{Printable, cut};
use crate::time::{bounded, from_epoch};

/// How often a tracked job that sleeps looks whether it has been cancelled.
const SLEEP_STEP: Duration = Duration::from_millis(50);

/// What every handler of a runner shares.
pub(crate) struct SharedContext {
    pub client: Client,
    /// Raised when shutdown begins.
    pub stopping: Signal,
    /// Raised when the shutdown timeout has passed.
    pub cancel: Signal,
    pub state_owner: StateOwner,
    pub tracking: Tracking,
    pub cancels: Cancels,
}

impl SharedContext {
    pub fn new(client: Client) -> Self {
        Self {
            client,
            stopping: Signal::default(),
            cancel: Signal::default(),
            state_owner: StateOwner::new(),
            tracking: Tracking::default(),
            cancels: Cancels::default(),
        }
    }
}

/// The running job, as its handler and middleware see it.
pub struct Context<'a> {
    pub(super) shared: &'a SharedContext,
    pub(super) checkpoint: &'a Checkpoint<'a>,
    pub(super) journal: &'a Journal<'a>,
    pub(super) slot: &'a WorkerSlot,
    pub(super) job: &'a Stored<'a>,
    pub(super) policy: &'a TypePolicy,
    pub(super) id: Cow<'a, str>,
    pub(super) class: &'a str,
    pub(super) args: &'a str,
    pub(super) queue: &'a str,
    pub(super) deadline: Option<Instant>,
    pub(super) tracked: Option<&'a TrackedRun>,
    pub(super) result: &'a Mutex<Option<String>>,
}

/// Why a handler should stop. Returning it with `?` does the right thing for each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cancelled {
    /// The runner is stopping and the shutdown timeout has passed. The job goes back to its queue
    /// unchanged, and spends no attempt.
    Shutdown,
    /// The job has run past its timeout. The attempt counts as failed.
    Timeout,
    /// Someone has [cancelled](crate::Client::cancel) the job. It ends, and is not tried again.
    Requested,
}

impl Context<'_> {
    /// The job's id, the same on every attempt. Empty for a job that was stored without one.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The job's class.
    pub fn class(&self) -> &str {
        self.class
    }

    /// The queue that the job came from.
    pub fn queue(&self) -> &str {
        self.queue
    }

    /// Which attempt this is, from 1. Snoozes, shutdowns and crashes do not count.
    pub fn attempt(&self) -> u32 {
        self.job.attempt()
    }

    /// Whether a failure now would be the job's last, because it has no retry left.
    pub fn is_last_attempt(&self) -> bool {
        self.policy.fate(self.job, Verdict::Retry, self.client().now()) != Fate::Retry
    }

    /// When the job was first enqueued, if it says. This is the same on every attempt.
    pub fn created_at(&self) -> Option<SystemTime> {
        self.job.time("created_at").map(from_epoch)
    }

    /// When the job entered its queue for this attempt, if it says. For a scheduled or retried
    /// job, that is when it fell due.
    pub fn enqueued_at(&self) -> Option<SystemTime> {
        self.job.time("enqueued_at").map(from_epoch)
    }

    /// The time by Redis's clock, which is the one that due times go by. In the
    /// [test harness](crate::testing) it moves with `advance`, as `SystemTime::now` cannot.
    pub fn now(&self) -> SystemTime {
        from_epoch(self.client().now())
    }

    /// The argument array, as it is stored.
    pub fn args_json(&self) -> &str {
        self.args
    }

    /// A value that was attached with [`NewJob::set_meta`](crate::NewJob::set_meta).
    pub fn meta(&self, key: &str) -> Option<&str> {
        self.job.extras.meta.get(key).map(String::as_str)
    }

    /// The [batch](Client::batch) that the job is a callback of, or else a member of.
    pub fn batch_id(&self) -> Option<&str> {
        let extras = &self.job.extras;
        extras.callback.and(extras.after.first()).or(extras.batch.as_ref()).map(String::as_str)
    }

    /// The ids that the job comes [after](crate::NewJob::after), in the order given. Their
    /// [statuses](Client::status), results included, are kept until this job has ended.
    pub fn dependencies(&self) -> &[String] {
        &self.job.extras.after
    }

    /// A client for enqueueing further jobs.
    pub fn client(&self) -> &Client {
        &self.shared.client
    }

    /// This thread's own value of type `S`, such as a database connection. It need be neither
    /// `Send` nor `Sync`.
    ///
    /// `make` is called only if the thread has no free value of that type. The value is kept for
    /// the thread's later jobs, of any class, and dropped when the thread ends, which a shutdown
    /// waits for. A panic while it is held drops it at once. To keep two values of one type apart,
    /// wrap each in a type of its own.
    pub fn thread_state<S: 'static, E>(
        &self,
        make: impl FnOnce() -> Result<S, E>,
    ) -> Result<ThreadState<S>, E> {
        self.shared.state_owner.take(make)
    }

    /// Saves how far the job has got, for [`resume`](Self::resume) to give back after a retry, a
    /// deploy or a crash. A new value also resets the job's count of crashes, since the job is
    /// making progress.
    ///
    /// The value may take up to 1 MiB as JSON. It is deleted with the job, and stays while the job
    /// is in `dead`. The call returns once Redis has it, and waits out a short outage. If the node
    /// was taken for dead and the job now runs elsewhere, the error is
    /// [`Superseded`](crate::ErrorKind::Superseded).
    pub fn checkpoint(&self, value: &(impl Serialize + ?Sized)) -> Result<()> {
        self.checkpoint
            .save(&exact_json(value).map_err(|error| unfit_checkpoint("cannot be saved", &error))?)
    }

    /// The job's last [`checkpoint`](Self::checkpoint), if it has one.
    pub fn resume<T: DeserializeOwned>(&self) -> Result<Option<T>> {
        let read = |json: String| {
            serde_json::from_str(&json)
                .map_err(|error| unfit_checkpoint("does not fit its type", &error))
        };
        self.checkpoint.load()?.map(read).transpose()
    }

    /// Whether the runner has begun to shut down. A long job can then save a checkpoint and return
    /// [`JobError::hand_back`], so that a peer carries on at once.
    pub fn is_shutting_down(&self) -> bool {
        self.shared.stopping.is_raised()
    }

    /// Whether the handler should stop. Threads cannot be killed, so long jobs have to ask.
    pub fn is_cancelled(&self) -> bool {
        self.check_cancelled().is_err()
    }

    /// An error once the handler should stop, for use with `?` in a loop.
    pub fn check_cancelled(&self) -> Result<(), Cancelled> {
        if self.is_cancel_requested() {
            Err(Cancelled::Requested)
        } else if self.deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            Err(Cancelled::Timeout)
        } else if self.shared.cancel.is_raised() {
            Err(Cancelled::Shutdown)
        } else {
            Ok(())
        }
    }

    /// Sleeps, but wakes with an error as soon as the job is cancelled.
    pub fn sleep(&self, duration: Duration) -> Result<(), Cancelled> {
        let end = Instant::now() + bounded(duration);
        let end = self.deadline.map_or(end, |deadline| deadline.min(end));
        while self.check_cancelled().is_ok() && Instant::now() < end {
            let step = self.tracked.map(|_| Instant::now() + SLEEP_STEP);
            self.shared.cancel.rest_until(step.map_or(end, |step| step.min(end)));
        }
        self.check_cancelled()
    }

    /// Shows operators how far the job has got, in up to 500 characters. It is cheap: the node
    /// publishes the latest check-in about once a second.
    pub fn check_in(&self, progress: impl fmt::Display) {
        let message = progress.to_string();
        self.slot.check_in(&message);
        if let Some(run) = self.tracked {
            let message = cut(&message, MAX_CHECK_IN_CHARS).to_owned();
            run.edit_progress(|progress| progress.message = Some(message));
        }
    }

    /// Shows operators that `done` of `total` steps are done. It is cheap: the latest numbers reach
    /// a [tracked](crate::JobOptions::track) job's status five times a second, and at the end.
    pub fn set_progress(&self, done: u64, total: u64) {
        self.slot.set_progress(done, total);
        if let Some(run) = self.tracked {
            run.edit_progress(|progress| (progress.done, progress.total) = (done, total));
        }
    }

    /// Gives a [tracked](crate::JobOptions::track) job a result of up to 1 MiB as JSON, which is
    /// stored with its success, for [`Status::result`](crate::Status::result). For a job whose result
    /// nobody could read, this does nothing.
    pub fn set_result(&self, value: &(impl Serialize + ?Sized)) -> Result<()> {
        if !self.job.extras.keeps_result() {
            return Ok(());
        }
        let json = exact_json(value).map_err(|error| {
            let error = error.to_string();
            Error::invalid_job(format!("the result cannot be saved: {}", Printable(&error)))
        })?;
        if json.len() > MAX_RESULT_BYTES {
            return Err(Error::invalid_job(format!(
                "the result is too large at {} bytes: the limit is {MAX_RESULT_BYTES}; store the \
                 data elsewhere and give a reference to it",
                json.len()
            )));
        }
        *self.result.lock() = Some(json);
        Ok(())
    }

    fn is_cancel_requested(&self) -> bool {
        self.tracked
            .is_some_and(|run| run.is_cancelled() || self.client().is_cancelled_in_memory(&run.id))
    }
}

fn unfit_checkpoint(fault: &str, error: &serde_json::Error) -> Error {
    Error::invalid_job(format!("the checkpoint {fault}: {}", Printable(&error.to_string())))
}

impl JobError {
    /// What will become of the job if its run ends with this error, given the retries that it has
    /// left and its options.
    pub fn fate(&self, context: &Context<'_>) -> Fate {
        if context.is_cancel_requested() {
            return Fate::Cancel;
        }
        if self.verdict == Verdict::Retry && context.check_cancelled() == Err(Cancelled::Shutdown) {
            return Fate::HandBack;
        }
        let now = context.client().now();
        let verdict = self.clone().with_hold_bounded(&context.job.extras, now).verdict;
        context.policy.fate(context.job, verdict, now)
    }
}

impl fmt::Debug for Context<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context")
            .field("id", &self.id)
            .field("class", &self.class)
            .field("queue", &self.queue)
            .field("attempt", &self.attempt())
            .finish_non_exhaustive()
    }
}

impl fmt::Display for Cancelled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Shutdown => "cancelled: the runner is shutting down",
            Self::Timeout => "timed out: the job ran past its timeout",
            Self::Requested => "cancelled on request",
        })
    }
}

impl std::error::Error for Cancelled {}
