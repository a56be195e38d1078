//! Takes one job from bytes to its fate. Worker threads and users' tests both go through here.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::checkpoint::Checkpoint;
use super::context::{Context, Surroundings};
use super::handlers::{Handler, Handlers};
use super::holder::Holder;
use super::metrics::Run;
use super::middleware::{Middleware, Next, drop_safely};
use super::slot::{FetchedJob, WorkerSlot};
use super::tracking::TrackedRun;
use crate::config::Dialect;
use crate::error::Result;
use crate::job::{
    Ending, Fate, HeldJob, JobError, Outcome, POISON_AT, Report, Stored, Verdict, unreadable,
};
use crate::runner::common::{Event, Events, JobSummary, Named, short_error};
use crate::text::Printable;

pub(crate) struct Executor {
    pub surroundings: Surroundings,
    pub(in crate::runner) events: Arc<Events>,
    pub(in crate::runner) handlers: Handlers,
    pub(in crate::runner) middleware: Vec<Middleware>,
    pub(in crate::runner) unknown_class_timeout: Duration,
}

/// One attempt at a readable job.
struct Attempt<'a> {
    fetched: &'a FetchedJob,
    held: HeldJob<'a>,
    checkpoint: Checkpoint<'a>,
    started: Instant,
}

impl<'a> Attempt<'a> {
    /// The job, with the name of its checkpoint if it may have one.
    fn into_held(mut self, is_stored_again: bool) -> HeldJob<'a> {
        if self.checkpoint.may_exist(is_stored_again) {
            self.held.name_checkpoint(self.checkpoint.name());
        }
        self.held
    }
}

impl Executor {
    /// Fails only if Redis had to be asked before the job could start, and was away. The slot is
    /// left for the caller to vacate.
    pub fn run(
        &self,
        fetched: &FetchedJob,
        shard: usize,
        slot: &WorkerSlot,
        holder: &dyn Holder,
        started: Instant,
    ) -> Result<Ending> {
        let dialect = self.surroundings.client.config().dialect;
        let ending = match Stored::parse(&fetched.payload) {
            // No producer of ours puts it here, where nothing that should follow from its end would.
            Ok(job) if job.extras.home_shard().is_some_and(|home| home != shard) => {
                let reason = format!(
                    "the job is on shard {shard}, and uses a feature that only shard 0 has: export it, and import it again"
                );
                HeldJob { job, queue: &fetched.queue, dialect }.refuse(
                    "WrongShard",
                    reason,
                    self.now(),
                )
            }
            Ok(job) => {
                let checkpoint = Checkpoint::new(holder, fetched, &job);
                let held = HeldJob { job, queue: &fetched.queue, dialect };
                self.attempt(Attempt { fetched, held, checkpoint, started }, slot)?
            }
            Err(reason) => Ending {
                payload: Some(unreadable::wrap(
                    &fetched.payload,
                    &fetched.queue,
                    &reason,
                    dialect,
                    self.now(),
                )),
                whole_seconds: dialect == Dialect::Verk,
                ..Ending::plain(Outcome::Dead { error: unreadable::message(&reason) })
            },
        };
        self.announce(fetched, &ending.outcome, started);
        Ok(ending)
    }

    fn attempt(&self, mut attempt: Attempt<'_>, slot: &WorkerSlot) -> Result<Ending> {
        let job = &attempt.held.job;
        let wrapped = job.wrapped().and_then(|(class, _)| self.handlers.get(&class));
        let handler = wrapped.or_else(|| self.handlers.get(&job.class));
        let Some(handler) = handler.filter(|_| job.extras.unknown_need().is_none()) else {
            let (patience, now) = (self.unknown_class_timeout, self.now());
            if attempt.held.unknown_for(now) >= patience {
                self.start_unique(&mut attempt.held.job)?;
            }
            return Ok(attempt.into_held(true).set_aside(patience, now));
        };
        if self.is_cancelled(&attempt)? {
            return Ok(attempt.into_held(false).cancel());
        }
        self.start_unique(&mut attempt.held.job)?;
        attempt.checkpoint.set_args(&attempt.held.job.args);

        let (crashes, extras) = (attempt.fetched.crashes.count, &attempt.held.job.extras);
        if crashes >= POISON_AT {
            let reason = format!(
                "poison job: {POISON_AT} processes crashed while they held it, and the last crashes point at it"
            );
            return Ok(attempt.into_held(true).refuse("PoisonJob", reason, self.now()));
        }
        let may_have_started = crashes > 0 || extras.checkpoint.is_some();
        if !may_have_started && extras.expires_at.is_some_and(|at| at < self.now()) {
            let error =
                JobError::new(Verdict::Dead, "Expired", "expired: the job was not started in time");
            return Ok(attempt.held.fail(error, &handler.policy, self.now()));
        }
        if !extras.keeps_result() {
            let unread = Mutex::default();
            return Ok(self.run_handler(attempt, handler, wrapped.is_some(), slot, None, &unread));
        }
        let (job, result) = (&attempt.held.job, Mutex::default());
        // A member that is not tracked hears of a cancel through its batch's status.
        let followed =
            job.is_tracked().then(|| job.id().into()).or_else(|| job.extras.batch.clone());
        let queue = job.is_tracked().then(|| Arc::clone(&attempt.fetched.queue));
        let (number, started) = (job.attempt(), attempt.started);
        let listed = followed.map(|id| self.surroundings.tracking.list(id, queue, number));
        let tracked = listed.as_ref().map(|listed| &*listed.run);
        let ending = self.run_handler(attempt, handler, wrapped.is_some(), slot, tracked, &result);
        let report = Report {
            attempt: number,
            took: started.elapsed(),
            result: result.into_inner().filter(|_| ending.outcome == Outcome::Done),
            progress: tracked.and_then(TrackedRun::progress).map(|progress| progress.to_json()),
        };
        Ok(Ending { report: Some(Box::new(report)), ..ending })
    }

    fn run_handler(
        &self,
        attempt: Attempt<'_>,
        handler: &Handler,
        is_wrapped: bool,
        slot: &WorkerSlot,
        tracked: Option<&TrackedRun>,
        result: &Mutex<Option<String>>,
    ) -> Ending {
        let Attempt { fetched, held: HeldJob { job, queue, .. }, checkpoint, started } = &attempt;
        let wrapped = is_wrapped.then(|| job.wrapped()).flatten();
        let (class, args) = wrapped.unwrap_or(((*job.class).into(), &job.args));
        let deadline = handler.policy.timeout(job).map(|timeout| *started + timeout);
        let context = Context {
            surroundings: &self.surroundings,
            slot,
            checkpoint,
            job,
            policy: &handler.policy,
            id: job.id(),
            class: &class,
            args,
            queue,
            deadline,
            tracked,
            result,
        };
        let run = Run { class: handler.class, enqueued_at: job.time("enqueued_at") };
        slot.occupy(fetched, run, *started, deadline);
        self.events.emit(|| Event::JobStarted { job: JobSummary::of(job, queue) });
        let Err(mut error) =
            (Next { context: &context, middleware: &self.middleware, handler }).run()
        else {
            return attempt.into_held(false).succeed();
        };
        drop_safely(error.take_original());
        match error.fate(&context) {
            Fate::Cancel => attempt.into_held(false).cancel(),
            Fate::HandBack => attempt.into_held(true).hand_back(),
            _ => attempt.into_held(true).fail(error, &handler.policy, self.now()),
        }
    }

    fn is_cancelled(&self, attempt: &Attempt<'_>) -> Result<bool> {
        let job = &attempt.held.job;
        if !job.extras.keeps_result() {
            return Ok(false);
        }
        let id = job.is_tracked().then(|| job.id());
        let Surroundings { client, cancels, .. } = &self.surroundings;
        cancels.is_cancelled(client, (id.as_deref(), job.extras.batch.as_deref()), attempt.started)
    }

    /// Frees a lock that is held until the start, and gives the job its newest arguments.
    fn start_unique(&self, job: &mut Stored<'_>) -> Result<()> {
        if let Some(lock) = &job.extras.unique
            && let Some(newest) = self.surroundings.client.start_unique(&job.id(), lock)?
        {
            job.replace_args(newest);
        }
        Ok(())
    }

    fn now(&self) -> f64 {
        self.surroundings.client.now()
    }

    fn announce(&self, fetched: &FetchedJob, outcome: &Outcome, started: Instant) {
        let job = || JobSummary::new(&fetched.payload, &fetched.queue);
        let (error, retry_in) = match outcome {
            Outcome::Done => {
                return self
                    .events
                    .emit(|| Event::JobFinished { job: job(), took: started.elapsed() });
            }
            Outcome::Snoozed { .. } | Outcome::HandedBack | Outcome::UnknownClass => {
                return self.events.emit(|| Event::JobPostponed { job: job() });
            }
            Outcome::Cancelled => return self.events.emit(|| Event::JobCancelled { job: job() }),
            Outcome::Retry { error, wait } => (error, Some(*wait)),
            Outcome::Dead { error } | Outcome::Discarded { error } => (error, None),
        };
        self.events.emit(|| Event::JobFailed { job: job(), error: short_error(error), retry_in });
        let text = Printable(error);
        match outcome {
            Outcome::Retry { wait, .. } => {
                log::warn!("{} failed, and retries in {wait:.0?}: {text}", Named(job()))
            }
            Outcome::Dead { .. } => {
                self.events.emit(|| Event::JobDead { job: job(), error: short_error(error) });
                log::error!("{} is dead: {text}", Named(job()));
            }
            _ => log::warn!("{} failed, and is discarded: {text}", Named(job())),
        }
    }
}
