//! Takes a job from bytes to its ending: prepare, call, finish. Worker threads and users' tests both
//! go through here.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::attempt::{Attempt, Conclusion, Opened, conclude};
use super::attempt_store::AttemptStore;
use super::checkpoint::Checkpoint;
use super::context::SharedContext;
use super::handlers::Handlers;
use super::journal::Journal;
use super::middleware::{Middleware, Next};
use super::slot::{FetchedJob, WorkerSlot};
use crate::config::Dialect;
use crate::error::Result;
use crate::job::{Ending, HeldJob, JobError, Outcome, POISON_AT, Stored, Verdict, unreadable};
use crate::runner::common::{Event, Events, JobSummary, Named, short_error};
use crate::text::Printable;

pub(crate) struct Executor {
    pub shared: SharedContext,
    pub(in crate::runner) events: Arc<Events>,
    pub(in crate::runner) handlers: Handlers,
    pub(in crate::runner) middleware: Vec<Middleware>,
    pub(in crate::runner) unknown_class_timeout: Duration,
}

// A box would cost every job an allocation.
#[allow(clippy::large_enum_variant)]
pub(super) enum Prepared<'a> {
    Ready(Attempt<'a>),
    /// No handler is called.
    Ended(Ending),
}

impl Executor {
    /// Fails only if Redis had to be asked before the job could start, and was away. The slot is
    /// left for the caller to vacate.
    pub fn run(
        &self,
        fetched: &FetchedJob,
        shard: usize,
        slot: &WorkerSlot,
        holder: &dyn AttemptStore,
        started: Instant,
    ) -> Result<Ending> {
        let ending = match self.prepare(fetched, shard, holder, started)? {
            Prepared::Ready(attempt) => {
                let conclusion = self.call(&attempt, slot);
                attempt.finish(conclusion)
            }
            Prepared::Ended(ending) => ending,
        };
        self.announce(fetched, &ending.outcome, started);
        Ok(ending)
    }

    #[inline]
    pub(super) fn prepare<'a>(
        &'a self,
        fetched: &'a FetchedJob,
        shard: usize,
        holder: &'a dyn AttemptStore,
        started: Instant,
    ) -> Result<Prepared<'a>> {
        let (dialect, queue) = (self.shared.client.config().dialect, &*fetched.queue);
        Ok(Prepared::Ended(match Stored::parse(&fetched.payload) {
            // No producer of ours puts it here, where nothing that should follow from its end would.
            Ok(job) if job.extras.home_shard().is_some_and(|home| home != shard) => {
                let reason = format!(
                    "the job is on shard {shard}, and uses a feature that only shard 0 has: export it, and import it again"
                );
                HeldJob { job, queue, dialect }.refuse("WrongShard", reason, self.now())
            }
            Ok(job) => {
                let checkpoint = Checkpoint::new(holder, fetched, &job);
                let held = HeldJob { job, queue, dialect };
                let journal = Journal::new(holder, fetched);
                return self.admit(Opened { fetched, held, checkpoint, journal, started });
            }
            Err(reason) => Ending {
                payload: Some(unreadable::wrap(
                    &fetched.payload,
                    queue,
                    &reason,
                    dialect,
                    self.now(),
                )),
                whole_seconds: dialect == Dialect::Verk,
                ..Ending::plain(Outcome::Dead { error: unreadable::message(&reason) })
            },
        }))
    }

    /// Finds the job's handler, or the reason for which it must not run.
    #[inline]
    fn admit<'a>(&'a self, mut opened: Opened<'a>) -> Result<Prepared<'a>> {
        let job = &opened.held.job;
        let wrapped = job.wrapped().and_then(|(class, _)| self.handlers.get(&class));
        let handler = wrapped.or_else(|| self.handlers.get(&job.class));
        let Some(handler) = handler.filter(|_| job.extras.unknown_need().is_none()) else {
            let (patience, now) = (self.unknown_class_timeout, self.now());
            if opened.held.unknown_for(now) >= patience {
                self.start_unique(&mut opened.held.job)?;
            }
            return Ok(Prepared::Ended(opened.into_held(true).set_aside(patience, now)));
        };
        if self.is_cancelled(&opened)? {
            return Ok(Prepared::Ended(opened.into_held(false).cancel()));
        }
        self.start_unique(&mut opened.held.job)?;
        opened.checkpoint.set_args(&opened.held.job.args);

        let (crashes, extras) = (opened.fetched.crashes.count, &opened.held.job.extras);
        if crashes >= POISON_AT {
            let reason = format!(
                "poison job: {POISON_AT} processes crashed while they held it, and it is the likely cause"
            );
            let ending = opened.into_held(true).refuse("PoisonJob", reason, self.now());
            return Ok(Prepared::Ended(ending));
        }
        let may_have_started = crashes > 0 || extras.checkpoint.is_some();
        if !may_have_started && extras.expires_at.is_some_and(|at| at < self.now()) {
            let error =
                JobError::new(Verdict::Dead, "Expired", "expired: the job was not started in time");
            return Ok(Prepared::Ended(opened.held.fail(error, &handler.policy, self.now())));
        }
        Ok(Prepared::Ready(Attempt::new(opened, handler, wrapped.is_some(), &self.shared)))
    }

    /// Calls the middleware and the handler with this job alone.
    #[inline]
    pub(super) fn call(&self, attempt: &Attempt<'_>, slot: &WorkerSlot) -> Conclusion {
        let (context, opened) = (attempt.context(slot), &attempt.opened);
        slot.occupy(opened.fetched, attempt.run(), opened.started, context.deadline);
        self.announce_start(attempt);
        #[cfg(feature = "tracing")]
        let entered = super::spans::enter(&context);
        let handler = &*attempt.handler.run;
        let result = Next { context: &context, middleware: &self.middleware, handler }.run();
        let conclusion = conclude(&context, result);
        #[cfg(feature = "tracing")]
        super::spans::record(&entered.span, &conclusion);
        conclusion
    }

    #[inline]
    fn is_cancelled(&self, opened: &Opened<'_>) -> Result<bool> {
        let job = &opened.held.job;
        if !job.extras.keeps_result() {
            return Ok(false);
        }
        let id = job.is_tracked().then(|| job.id());
        let SharedContext { client, cancels, .. } = &self.shared;
        cancels.is_cancelled(client, (id.as_deref(), job.extras.batch.as_deref()), opened.started)
    }

    /// Frees a lock that is held until the start, and gives the job its newest arguments.
    #[inline]
    fn start_unique(&self, job: &mut Stored<'_>) -> Result<()> {
        if let Some(lock) = &job.extras.unique
            && let Some(newest) = self.shared.client.start_unique(&job.id(), lock)?
        {
            job.replace_args(newest);
        }
        Ok(())
    }

    fn now(&self) -> f64 {
        self.shared.client.now()
    }

    pub(super) fn announce_start(&self, attempt: &Attempt<'_>) {
        let HeldJob { job, queue, .. } = &attempt.opened.held;
        self.events.emit(|| Event::JobStarted { job: JobSummary::of(job, queue) });
    }

    pub(super) fn announce(&self, fetched: &FetchedJob, outcome: &Outcome, started: Instant) {
        let job = || JobSummary::new(&fetched.payload, &fetched.queue);
        let (error, retry_in) = match outcome {
            Outcome::Done => {
                return self
                    .events
                    .emit(|| Event::JobFinished { job: job(), took: started.elapsed() });
            }
            Outcome::Snoozed { .. }
            | Outcome::Blocked
            | Outcome::HandedBack
            | Outcome::UnknownClass => {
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
