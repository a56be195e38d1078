//! Enqueueing.

mod batch;
mod model;
mod spread;
mod steps;
#[cfg(feature = "tracing")]
mod trace;
mod tracking;
mod waiting;

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

pub use batch::NewBatch;
pub(crate) use model::Model;
#[cfg(feature = "tracing")]
pub(crate) use trace::Inheritance;

use spread::Spread;

use crate::config::Config;
use crate::error::{Error, ErrorKind, Result};
use crate::job::{Encoded, Job, JobOptions, Lock, NewJob, When, encode_all};
use crate::store::Store;
use crate::store::features::unique;
pub(crate) use crate::store::lifecycle::{CANCEL_NOTICE, MOST_CANCELS};
use crate::store::queue::enqueue::{self, Tick};

/// A bulk enqueue goes in steps of this size, so that it never holds Redis for long.
const STEP_JOBS: usize = 500;
const STEP_BYTES: usize = 1 << 20;
/// What each tag and dependency counts for in a step, and so does a job that Redis cannot store together
/// with others like it.
const LINK_BYTES: usize = 4 << 10;

pub(crate) type EnqueueMiddleware =
    Arc<dyn Fn(&mut [NewJob], NextEnqueue<'_>) -> Result<Vec<Enqueued>> + Send + Sync>;

/// Puts jobs into Redis. Cheap to clone, and safe to share between threads.
///
/// It connects when first used, and again whenever it has to. It never sends a job twice: when an
/// answer is lost, the error is [`ErrorKind::OutcomeUnknown`] and carries the job's id.
#[derive(Clone)]
pub struct Client {
    backend: Backend,
    middleware: Arc<[EnqueueMiddleware]>,
    waiters: Arc<waiting::Waiters>,
    /// Present if the namespace has several shards.
    spread: Option<Arc<Spread>>,
}

#[derive(Clone)]
pub(crate) enum Backend {
    Redis(Arc<Store>),
    Memory(Arc<dyn Model>),
}

/// The receipt for one job.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Enqueued {
    id: String,
    is_duplicate: bool,
}

impl Enqueued {
    /// The job's id; for a duplicate, the id of the job that was already there.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// Whether nothing was stored, because the same [unique](crate::Unique) job or a job with the
    /// same [id](NewJob::id) already exists.
    pub fn is_duplicate(&self) -> bool {
        self.is_duplicate
    }

    fn new(job: &Encoded<'_>, duplicate_of: Option<String>) -> Self {
        Self {
            is_duplicate: duplicate_of.is_some(),
            id: duplicate_of.unwrap_or_else(|| job.id.clone()),
        }
    }
}

impl Client {
    /// A client for this configuration, which is checked now.
    pub fn new(config: Config) -> Result<Self> {
        Ok(Self::with_backend(Backend::Redis(Store::new(config)?), Vec::new()))
    }

    /// A client configured by `REDIS_URL` and the `REVERK_*` variables.
    pub fn from_env() -> Result<Self> {
        Self::new(Config::from_env()?)
    }

    pub(crate) fn with_backend(backend: Backend, middleware: Vec<EnqueueMiddleware>) -> Self {
        let spread = match &backend {
            Backend::Redis(store) if store.config().shards > 1 => Some(Spread::new(store)),
            _ => None,
        };
        Self { backend, middleware: middleware.into(), waiters: Arc::default(), spread }
    }

    /// Wraps every enqueue in `middleware`; the first one added is the outermost. It gets all the
    /// jobs of a call together, and may change them, refuse them, or pass them on.
    ///
    /// ```
    /// let client = reverk::Client::from_env()?.with_middleware(|jobs, next| {
    ///     for job in jobs.iter_mut() {
    ///         job.set_meta("trace_id", "4bf92f35");
    ///     }
    ///     next.run(jobs)
    /// });
    /// # Ok::<(), reverk::Error>(())
    /// ```
    #[must_use]
    pub fn with_middleware(
        self,
        middleware: impl Fn(&mut [NewJob], NextEnqueue<'_>) -> Result<Vec<Enqueued>>
        + Send
        + Sync
        + 'static,
    ) -> Self {
        let mut chain = self.middleware.to_vec();
        chain.push(Arc::new(middleware));
        Self { middleware: chain.into(), ..self }
    }

    /// Enqueues a job to run as soon as a thread is free.
    pub fn enqueue<J: Job>(&self, job: &J) -> Result<Enqueued> {
        self.push(NewJob::of(job)?)
    }

    /// Enqueues a job to run after a delay.
    pub fn enqueue_in<J: Job>(&self, delay: Duration, job: &J) -> Result<Enqueued> {
        self.push(NewJob::of(job)?.delay(delay))
    }

    /// Enqueues a job to run at a time.
    pub fn enqueue_at<J: Job>(&self, at: SystemTime, job: &J) -> Result<Enqueued> {
        self.push(NewJob::of(job)?.at(at))
    }

    /// Enqueues a job with options that win over its type's.
    pub fn enqueue_with<J: Job>(&self, job: &J, options: JobOptions) -> Result<Enqueued> {
        self.push(NewJob::of(job)?.options(options))
    }

    /// Enqueues many jobs of one type, as [`push_all`](Self::push_all) does.
    pub fn enqueue_all<'a, J: Job + 'a>(
        &self,
        jobs: impl IntoIterator<Item = &'a J>,
    ) -> Result<Vec<Enqueued>> {
        self.push_all(jobs.into_iter().map(NewJob::of).collect::<Result<Vec<_>>>()?)
    }

    /// Enqueues any job, typed or not.
    pub fn push(&self, job: NewJob) -> Result<Enqueued> {
        let receipt = self.chain(None).run(&mut [job])?.pop();
        receipt.ok_or_else(|| Error::rejected("enqueue middleware dropped the job"))
    }

    /// Enqueues many jobs, in order, with a receipt for each.
    ///
    /// All are checked before any is sent. They then go in atomic steps of a few hundred; if a step
    /// fails, [`Error::stored`] says how many jobs came before it, [`Error::job_ids`] names those
    /// that may or may not be stored, and the rest are not stored. With [shards](Config::shards),
    /// each step may go to another, so the jobs keep their order only within a step.
    pub fn push_all(&self, jobs: impl IntoIterator<Item = NewJob>) -> Result<Vec<Enqueued>> {
        self.chain(None).run(&mut jobs.into_iter().collect::<Vec<_>>())
    }

    /// Checks a job against the limits on size, depth and names, without sending it.
    pub fn check(&self, job: &NewJob) -> Result<()> {
        encode_all(std::slice::from_ref(job), self.config(), self.now()).map(drop)
    }

    pub(crate) fn chain<'a>(&'a self, tick: Option<&'a Tick<'a>>) -> NextEnqueue<'a> {
        NextEnqueue { client: self, middleware: &self.middleware, tick }
    }

    pub(crate) fn config(&self) -> &Config {
        match &self.backend {
            Backend::Redis(store) => store.config(),
            Backend::Memory(memory) => memory.config(),
        }
    }

    pub(crate) fn now(&self) -> f64 {
        match &self.backend {
            Backend::Redis(store) => store.now(),
            Backend::Memory(memory) => memory.now(),
        }
    }

    /// Tells the backend that a unique job is starting, and returns its newest arguments.
    pub(crate) fn start_unique(&self, id: &str, lock: &Lock) -> Result<Option<String>> {
        match &self.backend {
            Backend::Redis(store) => unique::start(&mut store.for_start(), id, lock),
            Backend::Memory(memory) => Ok(memory.start_unique(id, lock)),
        }
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client").field("config", self.config()).finish_non_exhaustive()
    }
}

/// The rest of an enqueue, as middleware sees it.
pub struct NextEnqueue<'a> {
    client: &'a Client,
    middleware: &'a [EnqueueMiddleware],
    tick: Option<&'a Tick<'a>>,
}

impl NextEnqueue<'_> {
    /// Passes the jobs to the next middleware, or after the last one, stores them.
    pub fn run(self, jobs: &mut [NewJob]) -> Result<Vec<Enqueued>> {
        match self.middleware.split_first() {
            Some((first, middleware)) => first(jobs, Self { middleware, ..self }),
            None if jobs.is_empty() => Ok(Vec::new()),
            #[cfg(feature = "tracing")]
            None => trace::send(self.client.config(), jobs, Enqueued::id, |jobs| self.store(jobs)),
            #[cfg(not(feature = "tracing"))]
            None => self.store(jobs),
        }
    }

    fn store(&self, jobs: &[NewJob]) -> Result<Vec<Enqueued>> {
        match &self.client.backend {
            Backend::Redis(store) => match &self.client.spread {
                Some(spread) if self.tick.is_none() => spread_all(spread, store, jobs),
                _ => store_all(store, jobs, self.tick),
            },
            Backend::Memory(memory) => {
                let encoded = memory.encode(jobs)?;
                let receipts = encoded.iter().zip(memory.enqueue(&encoded)?);
                Ok(receipts.map(|(job, duplicate)| Enqueued::new(job, duplicate)).collect())
            }
        }
    }
}

impl fmt::Debug for NextEnqueue<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("NextEnqueue").finish_non_exhaustive()
    }
}

fn store_all(
    store: &Arc<Store>,
    jobs: &[NewJob],
    tick: Option<&Tick<'_>>,
) -> Result<Vec<Enqueued>> {
    let mut link = store.pooled();
    let contact = link.prepare_to_enqueue();
    // A job that can never be stored is the more useful complaint, so it comes first.
    let encoded = encode_all(jobs, store.config(), store.now())?;
    contact?;

    let mut receipts = Vec::with_capacity(jobs.len());
    let mut rest = &encoded[..];
    while !rest.is_empty() {
        let step;
        (step, rest) = rest.split_at(step_length(rest));
        let duplicates = enqueue::enqueue(&mut link, step, tick)
            .map_err(|error| name_doubtful(error, step).with_stored(receipts.len()))?;
        receipts.extend(
            step.iter().zip(duplicates).map(|(job, duplicate)| Enqueued::new(job, duplicate)),
        );
    }
    Ok(receipts)
}

/// Steps go in order and stop at the first failure, so the error tells of each job, as on one shard.
fn spread_all(spread: &Arc<Spread>, first: &Store, jobs: &[NewJob]) -> Result<Vec<Enqueued>> {
    let now = spread.on_any_shard(0, |link| link.prepare_to_enqueue().map(|()| link.now()));
    let encoded = encode_all(jobs, first.config(), *now.as_ref().unwrap_or(&first.now()))?;
    now?;

    let mut receipts = Vec::with_capacity(jobs.len());
    while receipts.len() < encoded.len() {
        let rest = &encoded[receipts.len()..];
        let (length, is_plain) = spread.next_step(&rest[..step_length(rest)], jobs.len());
        let step = &rest[..length];
        let duplicates = match is_plain {
            true => spread.on_any_shard(length, |link| enqueue::enqueue(link, step, None)),
            false => enqueue::enqueue(&mut first.pooled(), step, None),
        };
        let duplicates =
            duplicates.map_err(|error| name_doubtful(error, step).with_stored(receipts.len()))?;
        receipts.extend(
            step.iter().zip(duplicates).map(|(job, duplicate)| Enqueued::new(job, duplicate)),
        );
    }
    Ok(receipts)
}

fn step_length(jobs: &[Encoded<'_>]) -> usize {
    let mut bytes = 0;
    let fits = |job: &&Encoded<'_>| {
        let links = job.extras.as_ref().map_or(0, |extras| {
            let is_apart = job.when != When::Now
                || job.may_be_known()
                || extras.unique.is_some()
                || extras.may_close_cycle();
            extras.after.len() + job.tags.len() + usize::from(is_apart && extras.goes_by_id())
        });
        bytes += job.payload.len() + links * LINK_BYTES;
        // A job that replaces another is a step of its own.
        bytes <= STEP_BYTES && !job.is_replacing
    };
    jobs.iter().take(STEP_JOBS).take_while(fits).count().max(1)
}

fn name_doubtful(error: Error, jobs: &[Encoded<'_>]) -> Error {
    if !matches!(error.kind(), ErrorKind::OutcomeUnknown | ErrorKind::NotReplicated) {
        return error;
    }
    let named = match jobs {
        [job] => format!("job {}", crate::text::Printable(&job.id)),
        _ => format!("{} jobs", jobs.len()),
    };
    error.context(named).with_job_ids(jobs.iter().map(|job| job.id.clone()).collect())
}
