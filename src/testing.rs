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
mod node;
mod steps;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use self::model::{Key, State};
use self::node::{Node, describe, stored};
use crate::client::{Backend, Client, Model};
use crate::error::{Error, ErrorKind, Result};
use crate::job::{Job, JobRecord, JobState, NewJob, Outcome, Status, exact_json};
use crate::runner::{Executor, Runner, split_checkpoint};
use crate::text::Printable;

/// A runner that runs jobs on the calling thread, and keeps what is enqueued in memory.
///
/// It serves the runner's queues, within their limits. Its clock runs with the real one, and
/// [`advance`](Self::advance) moves it further. It starts no threads, so event listeners and the
/// weights of queues play no part.
pub struct Harness {
    executor: Arc<Executor>,
    node: Arc<Node>,
}

/// A job that waits to run.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Pending {
    /// The job as it would be stored.
    pub job: JobRecord,
    /// How long it would wait before it is due.
    pub delay: Duration,
    /// Whether it is blocked, scheduled, enqueued or to be retried.
    pub state: JobState,
}

/// Ends the running job as if its process had died here. Call it from a handler that a [`Harness`]
/// runs, or from a fake of a service that the handler uses.
///
/// What the job has enqueued or saved in a checkpoint stays. It goes back to the front of its queue
/// as [`Outcome::HandedBack`], and spends no attempt. After five crashes it is poison, and dies.
///
/// # Panics
///
/// It unwinds the handler's stack. Outside a harness, that is an ordinary panic.
pub fn crash() -> ! {
    node::crash()
}

impl Harness {
    /// Takes the runner that your program would start, and checks it as a start would.
    pub fn new(runner: Runner) -> Result<Self> {
        let node = Arc::new(Node::new(&runner)?);
        let executor = Arc::new(runner.into_executor(Backend::Memory(node.clone()))?);
        node.executor.get_or_init(|| Arc::downgrade(&executor));
        Ok(Self { executor, node })
    }

    /// A client whose jobs stay in this harness, for testing code that enqueues.
    pub fn client(&self) -> &Client {
        &self.executor.shared.client
    }

    /// Runs the first attempt of a job, whatever its queue and whatever would hold it back.
    pub fn run<J: Job>(&self, job: &J) -> Result<Outcome> {
        self.run_attempt(NewJob::of(job)?, 1)
    }

    /// Runs any job, typed or not, as if this were the given attempt, from 1.
    pub fn run_attempt(&self, job: NewJob, attempt: u32) -> Result<Outcome> {
        self.start(job, attempt, None)
    }

    /// Runs one attempt of a [pending](Self::pending) job that is due, whatever its queue and its
    /// limits. With it a test can try the orders in which several nodes might run the jobs.
    pub fn run_pending(&self, id: &str) -> Result<Outcome> {
        let state = self.node.state();
        let is_it =
            |key: &Key| state[*key].status.id == id && state.state_of(*key) == JobState::Enqueued;
        let key = waiting(&state).find(is_it).ok_or_else(|| no_job("is due", id))?;
        drop(state);
        self.node.run(&self.executor, key)
    }

    /// Runs one attempt of each job in the runner's queues that has not run, and of every job that
    /// those enqueue in turn, in the order in which they fall due. It waits for no delay and no
    /// rate, and leaves the clock where it was. Jobs that fail or snooze are not run again, nor
    /// those of a group that is held back: [`advance`](Self::advance) does that.
    ///
    /// A job that always enqueues another would never end, so a chain of 1,000 is an error.
    pub fn drain(&self) -> Result<Vec<(JobRecord, Outcome)>> {
        self.node.drain(&self.executor)
    }

    /// Moves the clock on, and runs each job that is due on the way, retries, snoozed jobs and
    /// cron entries' jobs included. With `Duration::ZERO` it runs what is due now.
    ///
    /// A chain of 1,000 jobs with no delay between them is an error.
    pub fn advance(&self, time: Duration) -> Result<Vec<(JobRecord, Outcome)>> {
        self.node.advance(&self.executor, time, || false)
    }

    /// The pending jobs of one type that have not run yet, oldest first.
    pub fn enqueued<J: Job>(&self) -> Result<Vec<J>> {
        let state = self.node.state();
        let fresh = waiting(&state).filter(|key| !state[*key].has_run);
        let jobs = fresh.map(|key| describe(&state[key])).collect::<Result<Vec<_>>>()?;
        jobs.iter().filter(|job| job.is::<J>()).map(JobRecord::decode).collect()
    }

    /// Every job that waits, oldest first: those that are blocked, have snoozed or will be retried
    /// too.
    pub fn pending(&self) -> Result<Vec<Pending>> {
        let state = self.node.state();
        let pending = |key: Key| {
            let delay = (state[key].delay + state[key].skipped).saturating_sub(state.clock.skipped);
            Ok(Pending { job: describe(&state[key])?, delay, state: state.state_of(key) })
        };
        waiting(&state).map(pending).collect()
    }

    /// The jobs that are in `dead`, oldest first.
    pub fn dead(&self) -> Result<Vec<JobRecord>> {
        let state = self.node.state();
        state.dead.iter().map(|key| describe(&state[*key])).collect()
    }

    /// Gives a dead job one more attempt, as an operator's retry does. The jobs that were cancelled
    /// because of its death come back with it.
    pub fn retry_dead(&self, id: &str) -> Result<()> {
        let mut state = self.node.state();
        let key = dead_job(&state, id)?;
        let payload = stored(&state[key])?.into_revived(state.clock.now().as_secs_f64());
        state.retry_dead(key, payload);
        Ok(())
    }

    /// Deletes a dead job, as an operator does. A sequence that it halts goes on.
    pub fn delete_dead(&self, id: &str) -> Result<()> {
        let mut state = self.node.state();
        dead_job(&state, id).map(|key| state.delete_dead(key))
    }

    /// Forgets every job, status and unique lock.
    pub fn clear(&self) {
        self.node.state().clear();
        self.node.last.lock().checkpoint = None;
    }

    /// The last check-in of the job that ran last.
    pub fn last_check_in(&self) -> Option<String> {
        self.node.last.lock().check_in.clone()
    }

    /// The status of the job that ran last, with its result and progress, if it was tracked.
    pub fn last_status(&self) -> Option<Status> {
        let id = self.node.last.lock().id.clone();
        self.node.status(&id)
    }

    /// The last checkpoint that any job saved.
    pub fn last_checkpoint<T: DeserializeOwned>(&self) -> Result<Option<T>> {
        let json = self.node.last.lock().checkpoint.clone();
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

    /// From here on, a job [crashes](crash) each time that it has recorded the end of a
    /// [step](crate::Context::step). [`advance`](Self::advance) then replays it from the top.
    pub fn crash_between_steps(&self) {
        self.node.crashes_between_steps.store(true, std::sync::atomic::Ordering::Relaxed);
    }

    /// Makes [`Context::is_shutting_down`](crate::Context::is_shutting_down) true from here on.
    pub fn begin_shutdown(&self) {
        self.executor.shared.stopping.raise();
    }

    /// Cancels running and later jobs, as a shutdown does once its timeout has passed.
    pub fn force_shutdown(&self) {
        self.begin_shutdown();
        self.executor.shared.cancel.raise();
    }

    fn start(&self, job: NewJob, attempt: u32, checkpoint: Option<String>) -> Result<Outcome> {
        let jobs = [job];
        let encoded = self.node.encode(&jobs)?.remove(0);
        let mut state = self.node.state();
        let key = state.add_job(&encoded);
        let payload = stored(&state[key])?.into_attempt(attempt);
        if let Some(checkpoint) = checkpoint {
            let name = sha1_smol::Sha1::from(&payload).digest().to_string();
            state.checkpoints.insert(name, checkpoint);
        }
        state[key].payload = Some(payload);
        drop(state);
        self.node.run(&self.executor, key)
    }
}

fn waiting(state: &State) -> impl Iterator<Item = Key> {
    (0..state.records.len()).filter(|key| {
        let record = &state[*key];
        record.payload.is_some()
            && !record.state().is_ended()
            && record.state() != JobState::Running
    })
}

fn dead_job(state: &State, id: &str) -> Result<Key> {
    let found = state.dead.iter().find(|key| state[**key].status.id == id);
    found.copied().ok_or_else(|| no_job("is dead", id))
}

fn no_job(which: &str, id: &str) -> Error {
    Error::new(ErrorKind::UnknownJob, format!("no job that {which} has the id {}", Printable(id)))
}

impl fmt::Debug for Harness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Harness")
            .field("pending", &waiting(&self.node.state()).count())
            .finish_non_exhaustive()
    }
}
