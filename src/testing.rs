//! Test your handlers, and what they enqueue, without Redis.
//!
//! Jobs go through the real encoding, decoding, middleware, panic capture and retry policy.
//!
//! ```
//! use reverk::testing::Harness;
//! use reverk::{Config, Context, Job, Outcome, Runner};
//! # #[derive(serde::Serialize, serde::Deserialize)]
//! # struct SignUp { email: String }
//! # impl Job for SignUp { const NAME: &'static str = "SignUp"; }
//! # #[derive(Debug, PartialEq, serde::Serialize, serde::Deserialize)]
//! # struct Welcome { email: String }
//! # impl Job for Welcome { const NAME: &'static str = "Welcome"; }
//!
//! let runner = Runner::new(Config::default()).register(|job: SignUp, context: &Context| {
//!     context.client().enqueue(&Welcome { email: job.email })?;
//!     Ok(())
//! });
//!
//! let harness = Harness::new(runner)?;
//! assert_eq!(harness.run(&SignUp { email: "ada@example.com".into() })?, Outcome::Done);
//! assert_eq!(harness.enqueued::<Welcome>()?, [Welcome { email: "ada@example.com".into() }]);
//! # Ok::<(), reverk::Error>(())
//! ```

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::client::{Backend, Client, Outbox};
use crate::error::{Error, Result};
use crate::job::{Job, JobRecord, NewJob, Outcome, Stored, When, encode_all};
use crate::runner::{Executor, Parcel, Runner, Seat};
use crate::time;

const MAX_CHAIN: usize = 1000;

/// A runner that runs jobs on the calling thread, and keeps what is enqueued in memory.
///
/// It starts no threads, so event listeners, cron entries and queue limits play no part.
pub struct Harness {
    executor: Executor,
    outbox: Arc<Outbox>,
    last_check_in: Mutex<Option<String>>,
}

/// A job that has been enqueued and not run.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Pending {
    /// The job as it would be stored.
    pub job: JobRecord,
    /// How long it would wait before it is due.
    pub delay: Duration,
}

impl Harness {
    /// Takes the runner that your program would start, and checks it as a start would.
    pub fn new(mut runner: Runner) -> Result<Self> {
        let outbox = Arc::new(Outbox::new(runner.config.clone()));
        let executor = runner.take_executor(Backend::Memory(Arc::clone(&outbox)))?;
        Ok(Self { executor, outbox, last_check_in: Mutex::default() })
    }

    /// A client whose jobs stay in this harness, for testing code that enqueues.
    pub fn client(&self) -> &Client {
        &self.executor.client
    }

    /// Runs the first attempt of a job.
    pub fn run<J: Job>(&self, job: &J) -> Result<Outcome> {
        self.run_attempt(NewJob::of(job)?, 1)
    }

    /// Runs any job, typed or not, as if this were the given attempt, from 1.
    pub fn run_attempt(&self, job: NewJob, attempt: u32) -> Result<Outcome> {
        let jobs = [job];
        let encoded = encode_all(&jobs, &self.outbox.config, self.client().now())?.remove(0);
        let stored = Stored::parse(encoded.payload.as_bytes()).map_err(Error::invalid_job)?;
        self.execute(stored.into_attempt(attempt), encoded.queue)
    }

    /// Runs one attempt of each pending job, oldest first and whatever its delay, and of every job
    /// that those enqueue in turn. Jobs that fail or snooze are not run again.
    ///
    /// A job that always enqueues another would never end, so a chain of 1,000 is an error.
    pub fn drain(&self) -> Result<Vec<(JobRecord, Outcome)>> {
        let next = || self.outbox.jobs.lock().pop_front();
        let mut ran = Vec::new();
        for _ in 0..MAX_CHAIN {
            let generation = self.outbox.jobs.lock().len();
            for job in std::iter::from_fn(next).take(generation) {
                ran.push((record(&job.payload)?, self.execute(job.payload, &job.queue)?));
            }
        }
        let Some(pending) = self.pending()?.pop() else { return Ok(ran) };
        let class = pending.job.class;
        Err(Error::config(format!(
            "{class} is still being enqueued after a chain of {MAX_CHAIN} jobs: use run() for it"
        )))
    }

    /// The pending jobs of one type, oldest first.
    pub fn enqueued<J: Job>(&self) -> Result<Vec<J>> {
        self.pending()?
            .iter()
            .filter(|pending| pending.job.is::<J>())
            .map(|pending| pending.job.decode())
            .collect()
    }

    /// Every pending job, oldest first.
    pub fn pending(&self) -> Result<Vec<Pending>> {
        let delay = |when| match when {
            When::Now => Duration::ZERO,
            When::In(delay) => delay,
            When::At(at) => time::seconds(at - self.client().now()),
        };
        let jobs = self.outbox.jobs.lock();
        jobs.iter()
            .map(|job| Ok(Pending { job: record(&job.payload)?, delay: delay(job.when) }))
            .collect()
    }

    /// Forgets every pending job.
    pub fn clear(&self) {
        self.outbox.jobs.lock().clear();
    }

    /// The last check-in of the job that ran last.
    pub fn last_check_in(&self) -> Option<String> {
        self.last_check_in.lock().clone()
    }

    /// Cancels running and later jobs, as a shutdown does once its timeout has passed.
    pub fn cancel(&self) {
        self.executor.cancel.raise();
    }

    fn execute(&self, payload: String, queue: &str) -> Result<Outcome> {
        let parcel =
            Parcel { payload: Arc::new(payload.into_bytes()), queue: queue.into(), crashes: 0 };
        let seat = Seat::default();
        let (_, outcome) = self.executor.run(&parcel, &seat, Instant::now())?;
        *self.last_check_in.lock() = seat.occupant().and_then(|occupant| occupant.last_check_in());
        Ok(outcome)
    }
}

fn record(payload: &str) -> Result<JobRecord> {
    Stored::parse(payload.as_bytes()).map(|job| JobRecord::new(&job)).map_err(Error::invalid_job)
}

impl fmt::Debug for Harness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Harness")
            .field("pending", &self.outbox.jobs.lock().len())
            .finish_non_exhaustive()
    }
}
