//! Runs many jobs in one call of their handler. Each is prepared and finished as any job is.

use std::time::Instant;

use parking_lot::Mutex;

use super::attempt::{Attempt, Conclusion, conclude};
use super::attempt_store::AttemptStore;
use super::context::{Cancelled, Context};
use super::executor::{Executor, Prepared};
use super::handlers::ChunkCall;
use super::metrics::Run;
use super::middleware::{Next, drop_safely};
use super::slot::{FetchedJob, WorkerSlot};
use crate::error::Result;
use crate::job::{Chunks, Ending, Fate, JobError};

/// How each job of a chunk ended, and its run if it had one.
type Endings = Vec<(Ending, Option<Run>)>;

impl Executor {
    /// If the job may share a call with others, its handler's number and limits.
    ///
    /// A job that is suspected of crashes runs alone, so that the next crash can point at it.
    pub fn chunks_of(&self, job: &FetchedJob) -> Option<(usize, Chunks)> {
        self.handlers.chunks_of(&job.payload).filter(|_| !job.crashes.is_suspect())
    }

    /// As [`run`](Self::run), with each job's ending, and its run if the handler had it.
    ///
    /// Gives nothing if the jobs have to be told apart. The caller then runs each alone.
    pub fn run_chunk(
        &self,
        jobs: &[&FetchedJob],
        shard: usize,
        slot: &WorkerSlot,
        holder: &dyn AttemptStore,
        started: Instant,
    ) -> Result<Option<Endings>> {
        let mut prepared = Vec::with_capacity(jobs.len());
        for job in jobs {
            prepared.push(self.prepare(job, shard, holder, started)?);
        }
        let attempts = Vec::from_iter(prepared.iter().filter_map(|it| match it {
            Prepared::Ready(attempt) => Some(attempt),
            Prepared::Ended(_) => None,
        }));
        let Some(conclusions) = self.call_chunk(&attempts, slot) else { return Ok(None) };

        let mut conclusions = conclusions.into_iter();
        let finish = |(prepared, job): (Prepared<'_>, &&FetchedJob)| {
            let (ending, run) = match prepared {
                Prepared::Ready(attempt) => {
                    let run = attempt.run();
                    (attempt.finish(conclusions.next()?), Some(run))
                }
                Prepared::Ended(ending) => (ending, None),
            };
            self.announce(job, &ending.outcome, started);
            Some((ending, run))
        };
        Ok(prepared.into_iter().zip(jobs).map(finish).collect())
    }

    fn call_chunk(&self, attempts: &[&Attempt<'_>], slot: &WorkerSlot) -> Option<Vec<Conclusion>> {
        let Some(first) = attempts.first() else { return Some(Vec::new()) };
        let is_alike = attempts.iter().all(|it| it.handler.class == first.handler.class);
        let call = first.handler.chunk_call.as_deref().filter(|_| is_alike)?;

        let contexts = Vec::from_iter(attempts.iter().map(|attempt| attempt.context(slot)));
        let deadline = contexts.iter().filter_map(|context| context.deadline).min();
        slot.occupy(first.opened.fetched, first.run(), first.opened.started, deadline);
        slot.check_in(&format!("a chunk of {} jobs", attempts.len()));
        attempts.iter().for_each(|attempt| self.announce_start(attempt));

        #[cfg(feature = "tracing")]
        let (_entered, spans) = super::spans::enter_chunk(&contexts);
        let conclusions = self.call_through_middleware(call, &contexts)?;
        #[cfg(feature = "tracing")]
        spans.iter().zip(&conclusions).for_each(|(span, it)| super::spans::record(span, it));
        Some(conclusions)
    }

    /// Middleware wraps the whole call, and sees its first job.
    fn call_through_middleware(
        &self,
        call: &ChunkCall,
        contexts: &[Context<'_>],
    ) -> Option<Vec<Conclusion>> {
        let errors = Mutex::new(None);
        let handler = |_: &Context<'_>| {
            let contexts = Vec::from_iter(contexts);
            call(&contexts, errors.lock().insert(vec![None; contexts.len()]))
        };
        let next = Next { context: &contexts[0], middleware: &self.middleware, handler: &handler };
        let mut whole = next.run().err();
        drop_safely(whole.as_mut().map(JobError::take_original));
        // Middleware that left the handler out has judged one job. A panic may be one job's doing.
        let errors =
            errors.into_inner().filter(|_| !whole.as_ref().is_some_and(JobError::is_panic))?;

        let is_cancelled = |it: &Context<'_>| it.check_cancelled() == Err(Cancelled::Requested);
        let is_interrupted = whole.is_some() && contexts.iter().any(is_cancelled);
        let conclude = |(context, own): (&Context<'_>, Option<JobError>)| match own {
            // The call may have stopped for another job's cancel, which costs this one no attempt.
            None if is_interrupted && !is_cancelled(context) => {
                Err((JobError::hand_back(), Fate::HandBack))
            }
            own => conclude(context, own.or_else(|| whole.clone()).map_or(Ok(()), Err)),
        };
        Some(contexts.iter().zip(errors).map(conclude).collect())
    }
}
