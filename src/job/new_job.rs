//! A job on its way to Redis.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use serde::Serialize;
use serde_json::value::RawValue;

use super::args::ReadBack;
use super::links::Callback;
use super::{DEFAULT_QUEUE, Job, JobOptions, Stored, args, exact};
use crate::config::names;
use crate::error::{Error, ErrorKind, Result};
use crate::text::Printable;
use crate::time;

/// A job with its options, its time and its links to other jobs, ready for
/// [`Client::push`](crate::Client::push).
///
/// ```
/// # use std::time::Duration;
/// use reverk::{JobOptions, NewJob};
///
/// let job = NewJob::untyped("Billing::Charge", &(42, "EUR"))?
///     .options(JobOptions::new().queue("billing").retries(3))
///     .delay(Duration::from_secs(60));
/// assert_eq!(job.args_json(), r#"[42,"EUR"]"#);
/// # Ok::<(), reverk::Error>(())
/// ```
///
/// It serializes with all its options to any format that names its fields, such as JSON, so it can
/// wait in a database until a transaction has committed. A delay counts from the push.
#[derive(Clone, Debug)]
#[must_use]
pub struct NewJob {
    pub(super) class: String,
    pub(super) args: String,
    pub(super) options: JobOptions,
    pub(super) when: When,
    /// The id that the caller chose.
    pub(super) id: Option<String>,
    pub(super) is_replacing: bool,
    pub(super) meta: BTreeMap<String, String>,
    /// The whole JSON of a job that was written elsewhere, whose other fields are kept.
    pub(super) original: Option<String>,
    pub(super) batch: Option<String>,
    pub(super) after: Vec<String>,
    pub(super) even_if_failed: bool,
    pub(super) callback: Option<Callback>,
    pub(super) on_death: Option<Box<NewJob>>,
    pub(super) parent: Option<String>,
    /// Present for a typed job.
    pub(super) read_back: Option<ReadBack>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum When {
    #[default]
    Now,
    In(Duration),
    /// Epoch seconds.
    At(f64),
}

impl NewJob {
    /// A typed job, with its type's options.
    pub fn of<J: Job>(job: &J) -> Result<Self> {
        let (args, read_back) = args::encode(job).map_err(|error| unfit_args(J::NAME, error))?;
        let own = JobOptions {
            unique: job.unique(),
            sequence: job.sequence(),
            group: job.group(),
            ..JobOptions::new()
        };
        let job = Self { read_back: Some(read_back), ..Self::new(J::NAME.to_owned(), args)? };
        Ok(job.options(own.over(J::options())))
    }

    /// A job by class name. `args` is anything that serializes to an array: a tuple, a slice, a
    /// `serde_json::json!([…])`.
    pub fn untyped(class: impl Into<String>, args: &(impl Serialize + ?Sized)) -> Result<Self> {
        let class = class.into();
        match exact::to_json(args).map_err(|error| unfit_args(&class, error))?.0 {
            unit if unit == "null" => Self::new(class, "[]".to_owned()),
            args => Self::new(class, args),
        }
    }

    /// A job by class name, from the text of a JSON array, which is stored as it is written.
    pub fn untyped_json(class: impl Into<String>, args: &str) -> Result<Self> {
        let class = class.into();
        let args: &RawValue =
            serde_json::from_str(args).map_err(|error| unfit_args(&class, error))?;
        Self::new(class, args.get().to_owned())
    }

    /// A whole job as JSON, such as [`Entry::to_json`](crate::admin::Entry::to_json) or Sidekiq
    /// writes. It keeps its id, its batch, what it comes after and its other fields; `at`, in epoch
    /// seconds, schedules it.
    pub fn from_json(json: &str) -> Result<Self> {
        let unreadable =
            |reason: String| Error::invalid_job(format!("not a job: {}", Printable(&reason)));
        let mut stored = Stored::parse(json.as_bytes()).map_err(unreadable)?;
        let queue = stored.home_queue().map_err(unreadable)?;
        let when = match (stored.fields.get("at"), stored.time("at")) {
            (None, _) => When::Now,
            (_, Some(at)) if at.is_finite() => When::At(at),
            _ => return Err(unreadable("\"at\" is not a time in epoch seconds".to_owned())),
        };
        stored.fields.set_json("at", None);
        Ok(Self {
            options: JobOptions {
                track: !stored.extras.after.is_empty(),
                ..JobOptions::new().queue(queue)
            },
            batch: stored.extras.batch.clone(),
            after: stored.extras.after.clone(),
            even_if_failed: stored.extras.even_if_failed,
            callback: stored.extras.callback,
            when,
            meta: stored.extras.meta.clone(),
            original: Some(stored.to_json()),
            ..Self::new(stored.class.into_owned(), stored.args.into_owned())?
        })
    }

    fn new(class: String, args: String) -> Result<Self> {
        names::check_class(&class).map_err(|error| error.with_kind(ErrorKind::InvalidJob))?;
        if !args.starts_with('[') {
            return Err(unfit_args(&class, "expected a JSON array, such as [1, \"two\"]"));
        }
        let (options, meta) = Default::default();
        Ok(Self {
            class,
            args,
            options,
            when: When::Now,
            id: None,
            is_replacing: false,
            meta,
            original: None,
            batch: None,
            after: Vec::new(),
            even_if_failed: false,
            callback: None,
            on_death: None,
            parent: None,
            read_back: None,
        })
    }

    /// Refuses a typed job whose handler would not get the value that was enqueued.
    pub(crate) fn check_reads_back(&self) -> Result<()> {
        let Some(read_back) = &self.read_back else { return Ok(()) };
        read_back.check(&self.args).map_err(|reason| {
            Error::invalid_job(format!(
                "{} does not read back from its JSON: {}",
                Printable(&self.class),
                Printable(&reason)
            ))
        })
    }

    /// Sets these options. Those that `options` leaves unset stay as they were.
    pub fn options(mut self, options: JobOptions) -> Self {
        self.set_options(options);
        self
    }

    /// Gives the job this id, and [tracks](JobOptions::track) it. While a job with that id has a
    /// status, enqueueing stores nothing, so the call is safe to repeat.
    ///
    /// An id has up to 255 bytes, no control characters, and no spaces around it.
    pub fn id(mut self, id: impl Into<String>) -> Self {
        self.id = Some(id.into());
        self.options.track = true;
        self
    }

    /// Stores the job even if its [id](Self::id) is known, in the place of the job that has it. That
    /// one never runs. If it is running already, the enqueue is refused with the cause.
    ///
    /// While the old job waits or is dead, the new one takes over its batch, its dependencies, its
    /// dependants and its turn in its sequence, and may name no others. A job that lies in a queue is
    /// searched for from the back, so replacing it takes longer the more jobs have come since.
    pub fn replace(mut self) -> Self {
        self.is_replacing = true;
        self
    }

    /// Makes the job a member of a [batch](crate::Client::batch), which must not be complete. A
    /// member may add others in this way for as long as it runs.
    pub fn in_batch(mut self, id: impl Into<String>) -> Self {
        self.batch = Some(id.into());
        self
    }

    /// Blocks the job until the tracked job or the batch with this id has succeeded. If that one
    /// fails or is cancelled, this job is cancelled. The job is [tracked](JobOptions::track). Call
    /// this once for each of up to 1,000 ids, which must be known by the time the job is stored.
    pub fn after(mut self, id: impl Into<String>) -> Self {
        self.after.push(id.into());
        self.options.track = true;
        self
    }

    /// Runs the job once its [dependencies](Self::after) have ended, even if they did not succeed.
    pub fn even_if_failed(mut self) -> Self {
        self.even_if_failed = true;
        self
    }

    /// Enqueues `follower` when this job goes to `dead` or is discarded. Both happen in one atomic
    /// step.
    ///
    /// It travels within this job, and counts towards its size. It is not [unique](crate::Unique)
    /// even if its type is, and may have no delay, expiry, batch or dependency.
    pub fn on_death(mut self, mut follower: NewJob) -> Self {
        follower.options.unique = None;
        self.on_death = Some(Box::new(follower));
        self
    }

    /// A callback must not give way to a duplicate, which would not wait for the batch.
    pub(crate) fn into_callback(
        mut self,
        role: Callback,
        batch: &str,
        retention: Duration,
    ) -> Self {
        self.after.insert(0, batch.to_owned());
        (self.callback, self.options.unique, self.options.track) = (Some(role), None, true);
        self.options.keep_for.get_or_insert(retention);
        self
    }

    /// Runs the job after this long, by Redis's clock.
    pub fn delay(mut self, delay: Duration) -> Self {
        self.when = if delay.is_zero() { When::Now } else { When::In(time::bounded(delay)) };
        self
    }

    /// Runs the job when Redis's clock shows this time.
    pub fn at(mut self, at: SystemTime) -> Self {
        self.when = When::At(time::to_epoch(at));
        self
    }

    /// Like [`set_meta`](Self::set_meta), but returns the job so that calls can be chained.
    pub fn with_meta(mut self, key: impl Into<String>, value: impl Into<String>) -> Self {
        self.set_meta(key, value);
        self
    }

    /// Like [`options`](Self::options), but changes the job in place, as middleware has to.
    pub fn set_options(&mut self, options: JobOptions) {
        self.options = options.over(std::mem::take(&mut self.options));
    }

    /// Attaches a value, such as a trace id, that travels with the job through every retry. The
    /// handler reads it from [`Context::meta`](crate::Context::meta).
    pub fn set_meta(&mut self, key: impl Into<String>, value: impl Into<String>) {
        self.meta.insert(key.into(), value.into());
    }

    /// A value attached with [`set_meta`](Self::set_meta).
    pub fn meta(&self, key: &str) -> Option<&str> {
        self.meta.get(key).map(String::as_str)
    }

    #[cfg(feature = "tracing")]
    pub(crate) fn meta_and_on_death(
        &mut self,
    ) -> (&mut BTreeMap<String, String>, Option<&mut Self>) {
        (&mut self.meta, self.on_death.as_deref_mut())
    }

    /// The job's class.
    pub fn class(&self) -> &str {
        &self.class
    }

    /// The arguments, as a JSON array.
    pub fn args_json(&self) -> &str {
        &self.args
    }

    /// The queue that the job is bound for.
    pub fn queue(&self) -> &str {
        self.options.queue.as_deref().unwrap_or(DEFAULT_QUEUE)
    }
}

/// A job in either form: a reference to a [`Job`], or a [`NewJob`].
pub trait IntoJob: sealed::Sealed {
    /// The job, with its options.
    fn into_job(self) -> Result<NewJob>;
}

mod sealed {
    pub trait Sealed {}
}

impl sealed::Sealed for NewJob {}
impl<J: Job> sealed::Sealed for &J {}

impl IntoJob for NewJob {
    fn into_job(self) -> Result<NewJob> {
        Ok(self)
    }
}

impl<J: Job> IntoJob for &J {
    fn into_job(self) -> Result<NewJob> {
        NewJob::of(self)
    }
}

fn unfit_args(class: &str, reason: impl std::fmt::Display) -> Error {
    let reason = reason.to_string();
    Error::invalid_job(format!("the arguments of {}: {}", Printable(class), Printable(&reason)))
}
