//! A model of the store, in memory and on a clock that tests can move.
//!
//! Each method mirrors one change of state in Redis. `tests/features/scenarios` runs the same
//! stories against both, so a rule that is added here needs a story there.

mod batches;
mod dependencies;
mod graph;
mod groups;
mod sequences;
mod status;
mod turns;

use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, Instant, SystemTime};

use parking_lot::{Mutex, MutexGuard};

use self::graph::Graph;
use self::groups::Groups;
use self::sequences::Sequences;
use self::status::Statuses;
use crate::config::Config;
use crate::error::Result;
use crate::job::{
    Encoded, Ending, Extras, JobState, Lock, NewJob, Outcome, Report, Start, Status, Stored, When,
    encode_all,
};
use crate::time;

pub(crate) struct MemoryStore {
    pub config: Config,
    state: Mutex<State>,
}

impl MemoryStore {
    pub fn new(config: Config) -> Self {
        Self { config, state: Mutex::default() }
    }

    /// Encodes as for Redis, and in every build checks that typed jobs read back.
    pub fn encode<'a>(&self, jobs: &'a [NewJob]) -> Result<Vec<Encoded<'a>>> {
        let now = self.state().clock.now().as_secs_f64();
        let encoded = encode_all(jobs, &self.config, now)?;
        jobs.iter().try_for_each(NewJob::check_reads_back)?;
        Ok(encoded)
    }

    /// Never hold this while a handler runs, for it may enqueue.
    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }
}

#[derive(Default)]
pub(crate) struct State {
    pub clock: Clock,
    /// Jobs that have not run yet.
    pub fresh: Timeline,
    /// Jobs that failed, snoozed or were set aside, and will run again.
    pub postponed: Timeline,
    /// Oldest first.
    pub dead: Vec<String>,
    pub checkpoints: HashMap<String, String>,
    pub last_checkpoint: Option<String>,
    /// The depth that jobs get when they are stored now: see [`Waiting::depth`].
    pub depth: usize,
    stored: u64,
    /// By digest.
    locks: HashMap<String, HeldLock>,
    /// By job id.
    newest_args: HashMap<String, String>,
    statuses: Statuses,
    groups: Groups<Waiting>,
    sequences: Sequences<Placing>,
    graph: Graph<Placing>,
}

/// A job that has not run yet, on its way to where it waits.
struct Placing {
    id: String,
    /// Its place in a [`Timeline`], were nothing to hold it up.
    slot: (Duration, u64),
    job: Waiting,
}

/// Jobs by when they are due, and then by when they were stored.
pub(crate) type Timeline = BTreeMap<(Duration, u64), Waiting>;

pub(crate) struct Waiting {
    pub payload: String,
    pub queue: String,
    /// The wait that the job was stored with, and how far the clock had been moved by then.
    pub delay: Duration,
    pub skipped: Duration,
    /// How many runs in a row led to this job.
    pub depth: usize,
}

struct HeldLock {
    id: String,
    lapses: Duration,
}

/// Real time, and on top of it the time that a test has skipped. Readings count from the epoch.
pub(crate) struct Clock {
    origin: (Instant, Duration),
    pub skipped: Duration,
}

impl Default for Clock {
    fn default() -> Self {
        let since_epoch = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        Self { origin: (Instant::now(), since_epoch), skipped: Duration::ZERO }
    }
}

impl Clock {
    pub fn now(&self) -> Duration {
        self.origin.1 + self.origin.0.elapsed() + self.skipped
    }

    pub fn skip_to(&mut self, time: Duration) {
        self.skipped += time.saturating_sub(self.now());
    }
}

impl State {
    /// Stores the job, unless it is a duplicate: then gives the id of the job that is there.
    pub fn enqueue(&mut self, job: &Encoded<'_>) -> Option<String> {
        let delay = match job.when {
            When::Now => Duration::ZERO,
            When::In(delay) => delay,
            When::At(at) => time::seconds(at - self.clock.now().as_secs_f64()),
        };
        let extras = job.extras.as_deref();
        if extras.is_some_and(|extras| {
            extras.track && self.is_known(job) || self.is_pending_member(&job.id, extras)
        }) {
            return Some(job.id.clone());
        }
        if let Some(holder) = self.take_lock(job, delay) {
            if job.lock.as_ref().is_some_and(|lock| lock.newest_wins) {
                self.newest_args.insert(holder.clone(), job.args.to_owned());
            }
            return Some(holder);
        }
        if let Some(extras) = extras.filter(|extras| extras.track) {
            self.statuses.begin(&job.id, job.class, job.queue, extras, self.clock.now());
            self.statuses.place(&job.id, JobState::Blocked, Duration::ZERO);
        }
        if let Some(extras) = extras {
            self.record_links(&job.id, extras);
        }
        let (slot, waiting) = self.waiting(job.payload.clone(), job.queue, delay);
        let placing = Placing { id: job.id.clone(), slot, job: waiting };
        // A callback joins its sequence only when it is released.
        let in_line = extras.filter(|extras| extras.callback.is_none());
        let ready = match in_line.and_then(|extras| extras.sequence.as_deref()) {
            Some(key) => self.sequences.join(key, &job.id, placing),
            None => Some(placing),
        };
        if let Some(ready) = ready {
            self.place(ready);
        }
        self.act_on_ends();
        None
    }

    /// A job that was exported and then deleted may be imported again.
    fn is_known(&self, job: &Encoded<'_>) -> bool {
        self.status(&job.id).is_some_and(|status| {
            job.has_chosen_id || !status.is_ended() || status.state == JobState::Succeeded
        })
    }

    /// Lets a job wait to run, now that its turn has come.
    fn place(&mut self, job: Placing) {
        let Some(Placing { id, slot: (due, stored), job }) = self.hold_back(job) else { return };
        self.statuses.place(&id, JobState::Scheduled, due);
        self.fresh.insert((due.max(self.clock.now()), stored), job);
    }

    /// Every job that has not run yet, blocked or not, oldest first.
    pub fn pending(&self) -> Vec<&Waiting> {
        let blocked = self
            .sequences
            .blocked()
            .chain(self.graph.held.values())
            .map(|placing| (&placing.slot, &placing.job));
        let mut jobs: Vec<_> =
            self.fresh.iter().chain(self.groups.pending()).chain(blocked).collect();
        jobs.sort_by_key(|((_, stored), _)| stored);
        jobs.into_iter().map(|(_, job)| job).collect()
    }

    pub fn status(&self, id: &str) -> Option<Status> {
        let status = self.statuses.get(id, self.clock.now())?;
        let first = status.sequence.as_deref().and_then(|key| self.sequences.first(key));
        let behind = first.filter(|first| status.state == JobState::Blocked && *first != id);
        Some(Status { behind: behind.map(str::to_owned), ..status })
    }

    /// No job waits here after it has been cancelled, so it may always start.
    pub fn start_tracked(&mut self, start: &Start<'_>) -> bool {
        self.statuses.start(start, self.clock.now());
        true
    }

    pub fn is_cancelling(&self, id: &str) -> bool {
        self.statuses.cancel_reason(id).is_some()
    }

    /// Gives nothing for a job without a status, and false for one that has already ended.
    pub fn cancel(&mut self, id: &str, reason: &str) -> Option<bool> {
        let status = self.status(id)?;
        if status.is_ended() {
            return Some(false);
        }
        self.statuses.ask_to_stop(id, reason);
        self.cancel_batch(id, reason);
        if let Some(job) = self.withdraw(&status) {
            let extras = Stored::parse(job.payload.as_bytes()).ok()?.extras;
            self.end(id, &extras, &Outcome::Cancelled, &Report::default());
        }
        Some(true)
    }

    /// Takes a job out of wherever it waits.
    fn withdraw(&mut self, status: &Status) -> Option<Waiting> {
        if let Some(placing) = self.graph.held.remove(&status.id) {
            return Some(placing.job);
        }
        let key = status.sequence.as_deref();
        if let Some(placing) = key.and_then(|key| self.sequences.withdraw(key, &status.id)) {
            return Some(placing.job);
        }
        let is_it = |job: &Waiting| {
            Stored::parse(job.payload.as_bytes()).is_ok_and(|job| job.id() == status.id)
        };
        if let Some(job) = self.groups.withdraw(is_it).pop() {
            return Some(job);
        }
        [&mut self.fresh, &mut self.postponed].into_iter().find_map(|timeline| {
            let slot = *timeline.iter().find(|(_, job)| is_it(job))?.0;
            timeline.remove(&slot)
        })
    }

    /// Takes the job's unique lock, if it has one, or gives the id of the job that holds it.
    pub fn take_lock(&mut self, job: &Encoded<'_>, delay: Duration) -> Option<String> {
        let lock = job.lock.as_ref()?;
        let holder = self.holder(lock).map(str::to_owned);
        if holder.is_none() {
            self.hold(&job.id, lock, delay);
        }
        holder
    }

    /// Frees a lock that lasts until the start, and gives the job's newest arguments.
    pub fn start_unique(&mut self, id: &str, lock: &Lock) -> Option<String> {
        if !lock.until_finished {
            self.free(id, lock);
        }
        self.newest_args.get(id).cloned()
    }

    /// Moves a job that has run to where its fate sends it.
    pub fn settle(&mut self, job: Waiting, ending: Ending) {
        let Ending { mut outcome, payload, wait, extras, id, report, holds_group, .. } = ending;
        let report = report.unwrap_or_default();
        let is_unwanted = self.graph.batch_of(&id).is_some_and(|batch| batch.is_cancelled);
        if outcome != Outcome::Done && (is_unwanted || self.is_cancelling(&id)) {
            outcome = Outcome::Cancelled;
        }
        let (payload, extras) = (payload.unwrap_or(job.payload), extras.unwrap_or_default());
        match outcome {
            Outcome::Done | Outcome::Discarded { .. } | Outcome::Cancelled => {
                return self.end(&id, &extras, &outcome, &report);
            }
            Outcome::Dead { .. } => {
                self.dead.push(payload);
                return self.end(&id, &extras, &outcome, &report);
            }
            _ => {}
        }
        let wait = wait.unwrap_or_default();
        if let Some(lock) = &extras.unique
            && self.holder(lock) == Some(&id)
        {
            self.hold(&id, lock, wait);
        }
        let stored = Stored::parse(payload.as_bytes()).ok();
        let queue = stored.and_then(|stored| stored.home_queue().ok().map(String::from));
        let (place, waiting) = self.waiting(payload, &queue.unwrap_or(job.queue), wait);
        if holds_group && let Some(key) = groups::key_of(&waiting.queue, &waiting.payload) {
            self.statuses.settle(&id, &extras, &Outcome::HandedBack, &report, self.clock.now());
            return self.groups.hold(key, place, waiting);
        }
        self.statuses.settle(&id, &extras, &outcome, &report, place.0);
        self.postponed.insert(place, waiting);
    }

    /// All that follows when a job leaves for good.
    fn end(&mut self, id: &str, extras: &Extras, outcome: &Outcome, report: &Report) {
        let is_dead = matches!(outcome, Outcome::Dead { .. });
        if let Some(lock) = &extras.unique {
            self.free(id, lock);
            self.newest_args.remove(id);
        }
        if let Some(name) = &extras.checkpoint
            && !is_dead
        {
            self.checkpoints.remove(name);
        }
        self.statuses.settle(id, extras, outcome, report, self.clock.now());
        if let Some(key) = &extras.sequence
            && !(is_dead && extras.halt_sequence == Some(true))
            && let Some(next) = self.sequences.advance(key, id)
        {
            self.place(next);
        }
        self.end_links(id, extras, outcome, report);
    }

    /// The arguments that a duplicate gave this job, if one did.
    pub fn newest_args(&self, id: &str) -> Option<&String> {
        self.newest_args.get(id)
    }

    /// Forgets every job, and keeps the time.
    pub fn clear(&mut self) {
        *self = Self { clock: std::mem::take(&mut self.clock), ..Self::default() };
    }

    /// A job as it is stored now, with its place in a [`Timeline`].
    pub fn waiting(
        &mut self,
        payload: String,
        queue: &str,
        delay: Duration,
    ) -> ((Duration, u64), Waiting) {
        self.stored += 1;
        let (queue, skipped, depth) = (queue.to_owned(), self.clock.skipped, self.depth);
        ((self.clock.now() + delay, self.stored), Waiting { payload, queue, delay, skipped, depth })
    }

    fn holder(&self, lock: &Lock) -> Option<&str> {
        let held = self.locks.get(&lock.digest)?;
        (self.clock.now() < held.lapses).then_some(&held.id)
    }

    fn hold(&mut self, id: &str, lock: &Lock, delay: Duration) {
        let lapses = self.clock.now() + delay + time::bounded(Duration::from_millis(lock.ttl_ms));
        self.locks.insert(lock.digest.clone(), HeldLock { id: id.to_owned(), lapses });
    }

    fn free(&mut self, id: &str, lock: &Lock) {
        if self.holder(lock) == Some(id) {
            self.locks.remove(&lock.digest);
        }
    }
}
