//! The harness's node: it runs the model's jobs through the real executor, on the calling thread.

use std::cell::Cell;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock, Weak};
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard, ReentrantMutex};

use super::model::{Horizon, Key, Record, State};
use crate::client::Model;
use crate::config::Config;
use crate::error::{Error, Result};
#[cfg(feature = "cron")]
use crate::job::cron::ticks::Ticks;
use crate::job::{
    BatchMember, BatchPlan, BatchStatus, CrashRecord, Encoded, Ended, Ending, JobRecord, JobState,
    Letter, Lock, NewJob, Outcome, Sent, Status, Step, Stored, encode_all,
};
use crate::runner::{AttemptStore, Executor, FetchedJob, Runner, Ticket, WorkerSlot};
use crate::text::Printable;
use crate::time;

const MAX_CHAIN: usize = 1000;

thread_local! {
    /// Whether the handler on this thread has called [`crash`](super::crash).
    static HAS_CRASHED: Cell<bool> = const { Cell::new(false) };
}

pub(super) fn crash() -> ! {
    HAS_CRASHED.set(true);
    std::panic::resume_unwind(Box::new("a test crashed the job"))
}

pub(super) struct Node {
    config: Config,
    state: Mutex<State>,
    /// The executor's client holds this node, so the harness owns the executor.
    pub executor: OnceLock<Weak<Executor>>,
    /// Held while jobs run and the clock moves. A handler that waits takes it again.
    driver: ReentrantMutex<()>,
    #[cfg(feature = "cron")]
    ticks: Mutex<Ticks>,
    pub last: Mutex<LastRun>,
    pub crashes_between_steps: AtomicBool,
}

#[derive(Default)]
pub(super) struct LastRun {
    pub id: String,
    pub check_in: Option<String>,
    pub checkpoint: Option<String>,
}

type Runs = Vec<(JobRecord, Outcome)>;

impl Node {
    pub fn new(runner: &Runner) -> Result<Self> {
        let state = State::new(runner.settings());
        Ok(Self {
            config: runner.config().clone(),
            executor: OnceLock::new(),
            driver: ReentrantMutex::default(),
            #[cfg(feature = "cron")]
            ticks: Ticks::after(state.clock.now().as_secs_f64(), runner.timetables()?).into(),
            state: Mutex::new(state),
            last: Mutex::default(),
            crashes_between_steps: AtomicBool::default(),
        })
    }

    /// Never hold this while a handler runs, for it may enqueue.
    pub fn state(&self) -> MutexGuard<'_, State> {
        let mut state = self.state.lock();
        state.run_timers();
        state
    }

    pub fn drain(&self, executor: &Executor) -> Result<Runs> {
        let (_driver, mut ran) = (self.driver.lock(), Vec::new());
        let mut run_all = || loop {
            let Some((due, key)) = self.state().next_job(Horizon::FreshJobs) else { return Ok(()) };
            self.state().clock.borrow_until(due);
            let (keys, due) = self.gather(executor, key, Duration::MAX);
            self.state().clock.borrow_until(due);
            ran.extend(self.run_in_turn(executor, &keys)?);
        };
        let result = run_all();
        self.state().clock.borrowed = Duration::ZERO;
        result.map(|()| ran)
    }

    /// Runs what falls due until `time` has passed, or until `is_over`.
    pub fn advance(
        &self,
        executor: &Executor,
        time: Duration,
        is_over: impl Fn() -> bool,
    ) -> Result<Runs> {
        let (_driver, mut ran) = (self.driver.lock(), Vec::new());
        let skipped = self.state().clock.skipped + time::bounded(time);
        let mut is_stopped = false;
        while !is_over() {
            let mut state = self.state();
            let end = state.clock.now() + skipped.saturating_sub(state.clock.skipped);
            let timer = state.next_timer().map(|timer| timer + state.clock.borrowed);
            let pause = timer.map_or(end, |timer| timer.min(end));
            let job = state.next_job(Horizon::Until(pause)).filter(|_| !is_stopped);
            let next = job.map_or(pause, |(due, _)| due);
            #[cfg(feature = "cron")]
            if let Some((tick, job)) = self.ticks.lock().take_until(next.as_secs_f64()) {
                state.clock.skip_to(
                    time::from_epoch(tick)
                        .duration_since(std::time::UNIX_EPOCH)
                        .unwrap_or_default(),
                );
                drop(state);
                executor.shared.client.push(job)?;
                continue;
            }
            state.clock.skip_to(next);
            let Some((_, key)) = job else {
                if next < end {
                    continue;
                }
                state.clock.skipped = state.clock.skipped.max(skipped);
                break;
            };
            drop(state);
            let (keys, due) = self.gather(executor, key, pause);
            let mut state = self.state();
            state.clock.skip_to(due);
            // Where time is limited, a delay ends a chain.
            for key in &keys {
                if !state[*key].delay.is_zero() {
                    state[*key].depth = 0;
                }
            }
            drop(state);
            let runs = self.run_in_turn(executor, &keys)?;
            // A harness that is shutting down would hand the same job back for ever.
            is_stopped = runs.iter().all(|(_, outcome)| *outcome == Outcome::HandedBack)
                && self.state()[key].crashes == 0;
            ran.extend(runs);
        }
        Ok(ran)
    }

    /// The job, and any that would join it in a chunk by `latest`; and when the last of them is due.
    fn gather(&self, executor: &Executor, first: Key, latest: Duration) -> (Vec<Key>, Duration) {
        let state = self.state();
        let chunks_of = |key: Key| executor.chunks_of(&fetched(&state[key]));
        let (mut keys, mut last_due) = (vec![first], Duration::ZERO);
        let Some((class, limits)) = chunks_of(first) else { return (keys, last_due) };
        let size = |key: Key| state[key].payload.as_ref().map_or(0, String::len);
        let (mut bytes, most) = (size(first), state.most_at_once(first));
        let behind = state.behind(first, latest.min(state.clock.now() + limits.max_wait));
        for (due, key) in behind.filter(|(_, key)| chunks_of(*key).is_some_and(|it| it.0 == class))
        {
            bytes += size(key);
            if keys.len() >= most || !limits.allow(keys.len() + 1, bytes) {
                break;
            }
            keys.push(key);
            last_due = due;
        }
        (keys, last_due)
    }

    fn run_in_turn(&self, executor: &Executor, keys: &[Key]) -> Result<Runs> {
        let (mut state, mut jobs) = (self.state(), Vec::new());
        for &key in keys {
            if state[key].depth >= MAX_CHAIN {
                return Err(Error::config(format!(
                    "{} is still being enqueued after a chain of {MAX_CHAIN} jobs: use run() for it",
                    Printable(&state[key].status.class)
                )));
            }
            state.spend_turn(key);
            if !state[key].delay.is_zero() {
                let now = state.clock.now().as_secs_f64();
                state[key].payload = Some(stored(&state[key])?.into_promoted(now));
            }
            jobs.push(describe(&state[key])?);
        }
        drop(state);
        let outcomes = match keys {
            [key] => vec![self.run(executor, *key)?],
            _ => self.run_chunk(executor, keys)?,
        };
        Ok(jobs.into_iter().zip(outcomes).collect())
    }

    /// Runs one attempt of this job now.
    pub fn run(&self, executor: &Executor, key: Key) -> Result<Outcome> {
        self.start(key)?.map_or(Ok(Outcome::Cancelled), |job| self.run_alone(executor, key, &job))
    }

    fn run_alone(&self, executor: &Executor, key: Key, job: &FetchedJob) -> Result<Outcome> {
        let slot = WorkerSlot::default();
        HAS_CRASHED.set(false);
        let ending = executor.run(job, 0, &slot, self, Instant::now())?;
        self.finish(executor, key, (!HAS_CRASHED.take()).then_some(ending), &slot)
    }

    fn run_chunk(&self, executor: &Executor, keys: &[Key]) -> Result<Vec<Outcome>> {
        let jobs = keys.iter().map(|key| self.start(*key)).collect::<Result<Vec<_>>>()?;
        let (started, slot) = (Vec::from_iter(jobs.iter().flatten()), WorkerSlot::default());
        HAS_CRASHED.set(false);
        let endings = executor.run_chunk(&started, 0, &slot, self, Instant::now())?;
        let (has_crashed, mut endings) = (HAS_CRASHED.take(), endings.into_iter().flatten());
        let finish = |(&key, job): (&Key, &Option<FetchedJob>)| {
            let Some(job) = job else { return Ok(Outcome::Cancelled) };
            match endings.next() {
                _ if has_crashed => self.finish(executor, key, None, &slot),
                Some((ending, _)) => self.finish(executor, key, Some(ending), &slot),
                None => self.run_alone(executor, key, job),
            }
        };
        keys.iter().zip(&jobs).map(finish).collect()
    }

    /// Gives nothing for a job that has been cancelled.
    fn start(&self, key: Key) -> Result<Option<FetchedJob>> {
        let mut state = self.state();
        if !state.start(key) {
            return Ok(None);
        }
        let number = stored(&state[key])?.attempt();
        state.begin_attempt(key, number);
        Ok(Some(fetched(&state[key])))
    }

    /// No `ending` means a crash.
    fn finish(
        &self,
        executor: &Executor,
        key: Key,
        ending: Option<Ending>,
        slot: &WorkerSlot,
    ) -> Result<Outcome> {
        let outcome = ending.as_ref().map_or(Outcome::HandedBack, |it| it.outcome.clone());
        let id = self.state()[key].status.id.clone();
        let is_newly_tracked = ending.as_ref().is_some_and(|it| it.is_newly_tracked);
        self.state().finish(key, ending);
        // To a test, a job that only came back for its status has yet to make its attempt.
        if is_newly_tracked && self.state().state_of(key) == JobState::Enqueued {
            return self.run(executor, key);
        }
        let last = &mut *self.last.lock();
        (last.id, last.check_in) = (id, slot.attempt().and_then(|it| it.last_check_in()));
        Ok(outcome)
    }
}

impl Model for Node {
    fn config(&self) -> &Config {
        &self.config
    }

    fn now(&self) -> f64 {
        self.state().clock.now().as_secs_f64()
    }

    /// Encodes as for Redis, and in every build checks that typed jobs read back.
    fn encode<'a>(&self, jobs: &'a [NewJob]) -> Result<Vec<Encoded<'a>>> {
        let encoded = encode_all(jobs, &self.config, self.now())?;
        jobs.iter().try_for_each(NewJob::check_reads_back)?;
        Ok(encoded)
    }

    fn enqueue(&self, jobs: &[Encoded<'_>]) -> Result<Vec<Option<String>>> {
        self.state().enqueue(jobs)
    }

    fn start_unique(&self, id: &str, lock: &Lock) -> Option<String> {
        self.state().start_unique(id, lock)
    }

    fn status(&self, id: &str) -> Option<Status> {
        self.state().status(id)
    }

    fn wait(&self, id: &str, timeout: Duration) -> Result<Option<Status>> {
        let has_ended = || self.status(id).is_none_or(|status| status.is_ended());
        if let Some(executor) = self.executor.get().and_then(Weak::upgrade) {
            self.advance(&executor, timeout, has_ended)?;
        }
        Ok(self.status(id))
    }

    fn cancel(&self, id: &str, reason: &str) -> Option<bool> {
        self.state().cancel(id, reason)
    }

    fn is_cancelling(&self, id: &str) -> bool {
        self.state().is_cancelling(id)
    }

    fn send(&self, letter: &Letter<'_>) -> Sent {
        self.state().send(letter)
    }

    fn steps(&self, id: &str) -> Vec<Step> {
        self.state().steps(id)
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

impl AttemptStore for Node {
    fn load_checkpoint(&self, name: &str) -> Result<Option<String>> {
        Ok(self.state().checkpoints.get(name).cloned())
    }

    fn save_checkpoint(&self, job: &FetchedJob, name: &str, checkpoint: &str) -> Result<()> {
        let mut state = self.state();
        let before = state.checkpoints.insert(name.to_owned(), checkpoint.to_owned());
        // A job that gets further is no poison.
        let is_it = |key: &&Key| {
            state[**key].payload.as_ref().is_some_and(|it| it.as_bytes() == *job.payload)
        };
        if let Some(&key) = state.running.iter().find(is_it)
            && before.as_deref() != Some(checkpoint)
        {
            state[key].crashes = 0;
        }
        self.last.lock().checkpoint = Some(checkpoint.to_owned());
        Ok(())
    }
}

fn fetched(record: &Record) -> FetchedJob {
    FetchedJob {
        ticket: Ticket::default(),
        payload: Arc::new(record.payload.clone().unwrap_or_default().into_bytes()),
        queue: record.status.queue.as_str().into(),
        crashes: CrashRecord { count: record.crashes, last: None },
    }
}

pub(super) fn stored(record: &Record) -> Result<Stored<'_>> {
    let payload = record.payload.as_deref().unwrap_or_default();
    Stored::parse(payload.as_bytes()).map_err(Error::invalid_job)
}

pub(super) fn describe(record: &Record) -> Result<JobRecord> {
    let mut job = stored(record)?;
    if let Some(newest) = &record.newest_args {
        job.replace_args(newest.clone());
    }
    Ok(JobRecord::new(&job))
}
