//! One attempt at a job, from when it is ready for its handler until its ending.

use std::time::Instant;

use parking_lot::Mutex;

use super::checkpoint::Checkpoint;
use super::context::{Context, SharedContext};
use super::handlers::Handler;
use super::journal::Journal;
use super::metrics::Run;
use super::middleware::drop_safely;
use super::slot::{FetchedJob, WorkerSlot};
use super::tracking::Listed;
use crate::job::{Ending, Fate, HeldJob, JobError, JobResult, Outcome, Report};

/// A handler's result, and what an error does to the job.
pub(super) type Conclusion = Result<(), (JobError, Fate)>;

/// A job that could be read.
pub(super) struct Opened<'a> {
    pub fetched: &'a FetchedJob,
    pub held: HeldJob<'a>,
    pub checkpoint: Checkpoint<'a>,
    pub journal: Journal<'a>,
    pub started: Instant,
}

impl<'a> Opened<'a> {
    /// The job, with the name of its checkpoint if it may have one.
    #[inline]
    pub fn into_held(mut self, is_stored_again: bool) -> HeldJob<'a> {
        if self.checkpoint.may_exist(is_stored_again) {
            self.held.name_checkpoint(self.checkpoint.name());
        }
        self.held
    }
}

pub(super) struct Attempt<'a> {
    pub opened: Opened<'a>,
    pub handler: &'a Handler,
    shared: &'a SharedContext,
    /// The class and arguments of the ActiveJob inside, if the handler is for that.
    wrapped: Option<(String, String)>,
    tracked: Option<Listed<'a>>,
    result: Mutex<Option<String>>,
}

impl<'a> Attempt<'a> {
    #[inline]
    pub fn new(
        opened: Opened<'a>,
        handler: &'a Handler,
        is_wrapped: bool,
        shared: &'a SharedContext,
    ) -> Self {
        let job = &opened.held.job;
        let wrapped = is_wrapped.then(|| job.wrapped()).flatten();
        let wrapped = wrapped.map(|(class, args)| (class.into_owned(), args.to_owned()));
        // A member that is not tracked hears of a cancel through its batch's status.
        let followed =
            job.is_tracked().then(|| job.id().into()).or_else(|| job.extras.batch.clone());
        let tracked = followed.filter(|_| job.extras.keeps_result()).map(|id| {
            let queue = job.is_tracked().then(|| opened.fetched.queue.clone());
            shared.tracking.list(id, queue, job.attempt())
        });
        Self { opened, handler, shared, wrapped, tracked, result: Mutex::default() }
    }

    #[inline]
    pub fn context(&'a self, slot: &'a WorkerSlot) -> Context<'a> {
        let Opened { held: HeldJob { job, queue, .. }, checkpoint, journal, started, .. } =
            &self.opened;
        let (class, args) = match &self.wrapped {
            Some((class, args)) => (&**class, &**args),
            None => (&*job.class, &*job.args),
        };
        Context {
            shared: self.shared,
            slot,
            checkpoint,
            journal,
            job,
            policy: &self.handler.policy,
            id: job.id(),
            class,
            args,
            queue,
            deadline: self.handler.policy.timeout(job).map(|timeout| *started + timeout),
            tracked: self.tracked.as_ref().map(|listed| &*listed.run),
            result: &self.result,
        }
    }

    #[inline]
    pub fn run(&self) -> Run {
        // A recovered job still has the time at which it was enqueued for the run that was lost.
        let is_recovered = self.opened.fetched.crashes.count > 0;
        let enqueued_at = self.opened.held.job.time("enqueued_at").filter(|_| !is_recovered);
        Run { class: self.handler.class, enqueued_at }
    }

    #[inline]
    pub fn finish(self, conclusion: Conclusion) -> Ending {
        let Self { opened, handler, shared, tracked, result, .. } = self;
        let (job, started) = (&opened.held.job, opened.started);
        let reported_attempt = job.extras.keeps_result().then(|| job.attempt());
        let (has_steps, awaiting) = (opened.journal.is_used(), opened.journal.awaiting());
        let ending = match conclusion {
            Ok(()) => opened.into_held(false).succeed(),
            Err((_, Fate::Cancel)) => opened.into_held(false).cancel(),
            Err((_, Fate::HandBack)) if has_steps => opened.into_held(true).hand_back_with_steps(),
            Err((_, Fate::HandBack)) => opened.into_held(true).hand_back(),
            Err((error, _)) => {
                opened.into_held(true).fail(error, &handler.policy, shared.client.now())
            }
        };
        let ending = ending.awaiting(awaiting);
        let Some(attempt) = reported_attempt else { return ending };
        let report = Report {
            attempt,
            took: started.elapsed(),
            result: result.into_inner().filter(|_| ending.outcome == Outcome::Done),
            progress: tracked.and_then(|it| it.run.progress()).map(|progress| progress.to_json()),
        };
        Ending { report: Some(Box::new(report)), ..ending }
    }
}

/// Decides what a handler's result means for its job, while the context can still say.
pub(super) fn conclude(context: &Context<'_>, result: JobResult) -> Conclusion {
    let result = match context.journal.stopped_by() {
        Some(error) => {
            drop_safely(result);
            Err(error)
        }
        None => result,
    };
    result.map_err(|mut error| {
        drop_safely(error.take_original());
        let fate = error.fate(context);
        (error, fate)
    })
}
