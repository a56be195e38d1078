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

mod model;

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;

use self::model::{MemoryStore, State, Waiting};
use crate::client::{Backend, Client, Model};
use crate::config::Config;
use crate::error::{Error, Result};
#[cfg(feature = "cron")]
use crate::job::cron::ticks::Ticks;
use crate::job::{
    BatchMember, BatchPlan, BatchStatus, Encoded, Ended, Job, JobRecord, Lock, NewJob, Outcome,
    Start, Status, Stored, exact_json,
};
use crate::runner::{Executor, FetchedJob, Holder, Runner, Ticket, WorkerSlot, split_checkpoint};
use crate::text::Printable;
use crate::time;

const MAX_CHAIN: usize = 1000;

/// A runner that runs jobs on the calling thread, and keeps what is enqueued in memory.
///
/// Its clock runs with the real one, and [`advance`](Self::advance) moves it further. It starts
/// no threads, so event listeners and queue limits play no part.
pub struct Harness {
    executor: Executor,
    memory: Arc<MemoryStore>,
    #[cfg(feature = "cron")]
    ticks: Mutex<Ticks>,
    last_check_in: Mutex<Option<String>>,
    last_id: Mutex<String>,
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
    pub fn new(runner: Runner) -> Result<Self> {
        let memory = Arc::new(MemoryStore::new(runner.config().clone()));
        #[cfg(feature = "cron")]
        let ticks =
            Ticks::after(memory.state().clock.now().as_secs_f64(), runner.timetables()?).into();
        let executor = runner.into_executor(Backend::Memory(memory.clone()))?;
        Ok(Self {
            executor,
            memory,
            #[cfg(feature = "cron")]
            ticks,
            last_check_in: Mutex::default(),
            last_id: Mutex::default(),
        })
    }

    /// A client whose jobs stay in this harness, for testing code that enqueues.
    pub fn client(&self) -> &Client {
        &self.executor.surroundings.client
    }

    /// Runs the first attempt of a job.
    pub fn run<J: Job>(&self, job: &J) -> Result<Outcome> {
        self.run_attempt(NewJob::of(job)?, 1)
    }

    /// Runs any job, typed or not, as if this were the given attempt, from 1.
    pub fn run_attempt(&self, job: NewJob, attempt: u32) -> Result<Outcome> {
        self.start(job, attempt, None)
    }

    /// Runs one attempt of each pending job, and of every job that those enqueue in turn, in the
    /// order in which they fall due. It waits for no delay, and leaves the clock where it was.
    /// Jobs that fail or snooze are not run again, nor those of a group that is held back:
    /// [`advance`](Self::advance) does that.
    ///
    /// A job that always enqueues another would never end, so a chain of 1,000 is an error.
    pub fn drain(&self) -> Result<Vec<(JobRecord, Outcome)>> {
        let skipped = self.memory.state().clock.skipped;
        let ran = self.run_due(None);
        self.memory.state().clock.skipped = skipped;
        ran
    }

    /// Moves the clock on, and runs each job that is due on the way, retries, snoozed jobs and
    /// cron entries' jobs included. With `Duration::ZERO` it runs what is due now.
    ///
    /// A chain of 1,000 jobs with no delay between them is an error.
    pub fn advance(&self, time: Duration) -> Result<Vec<(JobRecord, Outcome)>> {
        let skipped = self.memory.state().clock.skipped + time::bounded(time);
        let mut ran = Vec::new();
        #[cfg(feature = "cron")]
        while let Some((at, job)) = self.next_tick(skipped) {
            ran.extend(self.run_due(Some(at))?);
            self.memory.state().clock.skipped = at;
            self.client().push(job)?;
        }
        ran.extend(self.run_due(Some(skipped))?);
        self.memory.state().clock.skipped = skipped;
        Ok(ran)
    }

    /// The pending jobs of one type, oldest first.
    pub fn enqueued<J: Job>(&self) -> Result<Vec<J>> {
        self.pending()?
            .iter()
            .filter(|pending| pending.job.is::<J>())
            .map(|pending| pending.job.decode())
            .collect()
    }

    /// Every pending job, oldest first, those that are blocked by others included.
    pub fn pending(&self) -> Result<Vec<Pending>> {
        let state = self.memory.state();
        let pending = |job: &Waiting| {
            let delay = (job.delay + job.skipped).saturating_sub(state.clock.skipped);
            Ok(Pending { job: record(&state, &job.payload)?, delay })
        };
        state.pending().into_iter().map(pending).collect()
    }

    /// The jobs that have gone to `dead`, oldest first.
    pub fn dead(&self) -> Result<Vec<JobRecord>> {
        let state = self.memory.state();
        state.dead.iter().map(|payload| record(&state, payload)).collect()
    }

    /// Forgets every job, status and unique lock.
    pub fn clear(&self) {
        self.memory.state().clear();
    }

    /// The last check-in of the job that ran last.
    pub fn last_check_in(&self) -> Option<String> {
        self.last_check_in.lock().clone()
    }

    /// The status of the job that ran last, with its result and progress, if it was tracked.
    pub fn last_status(&self) -> Option<Status> {
        let id = self.last_id.lock().clone();
        self.memory.state().status(&id)
    }

    /// The last checkpoint that any job saved.
    pub fn last_checkpoint<T: DeserializeOwned>(&self) -> Result<Option<T>> {
        let json = self.memory.state().last_checkpoint.clone();
        let read = |json: String| {
            serde_json::from_str(split_checkpoint(&json).1).map_err(|error| {
                Error::invalid_job(format!("the checkpoint does not fit its type: {error}"))
            })
        };
        json.map(read).transpose()
    }

    /// Runs the first attempt of a job as if an earlier run had saved this checkpoint.
    pub fn run_from<J: Job>(&self, job: &J, checkpoint: &impl Serialize) -> Result<Outcome> {
        let checkpoint =
            exact_json(checkpoint).map_err(|error| Error::invalid_job(error.to_string()))?;
        self.start(NewJob::of(job)?, 1, Some(checkpoint))
    }

    /// Makes [`Context::is_shutting_down`](crate::Context::is_shutting_down) true from here on.
    pub fn begin_shutdown(&self) {
        self.executor.surroundings.stopping.raise();
    }

    /// Cancels running and later jobs, as a shutdown does once its timeout has passed.
    pub fn cancel(&self) {
        self.begin_shutdown();
        self.executor.surroundings.cancel.raise();
    }

    /// The next cron tick within `limit`, as how far the clock will have skipped, and its job.
    #[cfg(feature = "cron")]
    fn next_tick(&self, limit: Duration) -> Option<(Duration, NewJob)> {
        let clock = &self.memory.state().clock;
        let unskipped = (clock.now() - clock.skipped).as_secs_f64();
        let (tick, job) = self.ticks.lock().take_until(unskipped + limit.as_secs_f64())?;
        Some((time::seconds(tick - unskipped).max(clock.skipped), job))
    }

    /// Runs jobs until the clock has skipped this far; or with no limit, every fresh job.
    fn run_due(&self, limit: Option<Duration>) -> Result<Vec<(JobRecord, Outcome)>> {
        let mut ran = Vec::new();
        while let Some((record, job)) = self.take_next(limit)? {
            let outcome = self.execute(job)?;
            // A cancelled harness would hand the same job back for ever.
            let is_over = limit.is_some() && outcome == Outcome::HandedBack;
            ran.push((record, outcome));
            if is_over {
                break;
            }
        }
        Ok(ran)
    }

    /// Takes the job that is due first, and moves the clock to it.
    fn take_next(&self, limit: Option<Duration>) -> Result<Option<(JobRecord, Waiting)>> {
        let state = &mut *self.memory.state();
        let end = limit.map(|limit| state.clock.now() - state.clock.skipped + limit);
        if let Some(end) = end {
            state.run_timers(end);
        }
        state.take_turns(end);
        let heads = [state.fresh.first_entry(), end.and(state.postponed.first_entry())];
        let first = heads.into_iter().flatten().min_by_key(|head| *head.key());
        let Some(head) = first.filter(|head| end.is_none_or(|end| head.key().0 <= end)) else {
            return Ok(None);
        };
        // Where time is limited, a delay ends a chain.
        let depth = if end.is_some() && !head.get().delay.is_zero() { 0 } else { head.get().depth };
        if depth >= MAX_CHAIN {
            let class = parse(&head.get().payload)?.class;
            return Err(Error::config(format!(
                "{} is still being enqueued after a chain of {MAX_CHAIN} jobs: use run() for it",
                Printable(&class)
            )));
        }
        let ((due, _), mut job) = head.remove_entry();
        state.clock.skip_to(due);
        state.depth = depth + 1;
        if !job.delay.is_zero() {
            job.payload = parse(&job.payload)?.into_promoted(due.as_secs_f64());
        }
        Ok(Some((record(state, &job.payload)?, job)))
    }

    fn start(&self, job: NewJob, attempt: u32, checkpoint: Option<String>) -> Result<Outcome> {
        let jobs = [job];
        let encoded = self.memory.encode(&jobs)?.remove(0);
        let payload = parse(&encoded.payload)?.into_attempt(attempt);
        let mut state = self.memory.state();
        if let Some(checkpoint) = checkpoint {
            state
                .checkpoints
                .insert(sha1_smol::Sha1::from(&payload).digest().to_string(), checkpoint);
        }
        state.take_lock(&encoded, Duration::ZERO);
        let (_, job) = state.waiting(payload, encoded.queue, Duration::ZERO);
        drop(state);
        self.execute(job)
    }

    fn execute(&self, job: Waiting) -> Result<Outcome> {
        let payload = Arc::new(job.payload.clone().into_bytes());
        let (ticket, queue) = (Ticket::default(), job.queue.as_str().into());
        let fetched = FetchedJob { ticket, payload, queue, crashes: Default::default() };
        let slot = WorkerSlot::default();
        let ending = self.executor.run(&fetched, 0, &slot, &*self.memory, Instant::now())?;
        *self.last_check_in.lock() = slot.attempt().and_then(|attempt| attempt.last_check_in());
        self.last_id.lock().clone_from(&ending.id);
        let (mut state, outcome) = (self.memory.state(), ending.outcome.clone());
        state.settle(job, ending);
        state.depth = 0;
        Ok(outcome)
    }
}

impl Model for MemoryStore {
    fn config(&self) -> &Config {
        &self.config
    }

    fn now(&self) -> f64 {
        self.state().clock.now().as_secs_f64()
    }

    fn encode<'a>(&self, jobs: &'a [NewJob]) -> Result<Vec<Encoded<'a>>> {
        MemoryStore::encode(self, jobs)
    }

    fn enqueue(&self, jobs: &[Encoded<'_>]) -> Result<Vec<Option<String>>> {
        let mut state = self.state();
        state.check_links(jobs)?;
        Ok(jobs.iter().map(|job| state.enqueue(job)).collect())
    }

    fn start_unique(&self, id: &str, lock: &Lock) -> Option<String> {
        self.state().start_unique(id, lock)
    }

    fn status(&self, id: &str) -> Option<Status> {
        self.state().status(id)
    }

    fn wait(&self, id: &str, timeout: Duration) -> Result<Option<Status>> {
        let _ = timeout;
        Ok(self.status(id))
    }

    fn cancel(&self, id: &str, reason: &str) -> Option<bool> {
        self.state().cancel(id, reason)
    }

    fn is_cancelling(&self, id: &str) -> bool {
        self.state().is_cancelling(id)
    }

    fn open_batch(&self, plan: &BatchPlan) -> Result<()> {
        self.state().open_batch(plan)
    }

    fn close_batch(&self, id: &str, is_abandoned: bool) -> Result<()> {
        self.state().close_batch(id, is_abandoned)
    }

    fn batch_status(&self, id: &str) -> Option<BatchStatus> {
        self.state().batch_status(id)
    }

    fn batch_members(&self, id: &str, which: Ended, offset: usize) -> Option<Vec<BatchMember>> {
        self.state().batch_members(id, which, offset)
    }
}

impl Holder for MemoryStore {
    fn load_checkpoint(&self, name: &str) -> Result<Option<String>> {
        Ok(self.state().checkpoints.get(name).cloned())
    }

    fn save_checkpoint(&self, _: &FetchedJob, name: &str, checkpoint: &str) -> Result<()> {
        let mut state = self.state();
        state.checkpoints.insert(name.to_owned(), checkpoint.to_owned());
        state.last_checkpoint = Some(checkpoint.to_owned());
        Ok(())
    }

    fn start_tracked(&self, _: &FetchedJob, start: &Start<'_>) -> Result<bool> {
        Ok(self.state().start_tracked(start))
    }
}

fn parse(payload: &str) -> Result<Stored<'_>> {
    Stored::parse(payload.as_bytes()).map_err(Error::invalid_job)
}

fn record(state: &State, payload: &str) -> Result<JobRecord> {
    let mut job = parse(payload)?;
    if let Some(newest) = state.newest_args(&job.id()) {
        job.replace_args(newest.clone());
    }
    Ok(JobRecord::new(&job))
}

impl fmt::Debug for Harness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Harness")
            .field("pending", &self.memory.state().pending().len())
            .finish_non_exhaustive()
    }
}
