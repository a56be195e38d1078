//! One attempt's use of its job's steps: which it has come to, and whether one has stopped it.

use std::collections::HashMap;
use std::sync::OnceLock;
use std::thread::{self, ThreadId};
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};

use super::slot::FetchedJob;
use crate::client::Client;
use crate::config::names;
use crate::error::{ErrorKind, Result};
use crate::job::{
    Awaiting, JobError, JobResult, MAX_STEP_BYTES, MAX_STEPS, Step, StepKind, StepState, Stored,
    Verdict,
};
use crate::text::Printable;
use crate::time::from_epoch;

/// Where steps are kept. A run that has lost its job gets an error from each of these.
pub(crate) trait StepStore {
    fn open_steps(&self, job: &FetchedJob, id: &str) -> Result<Vec<Step>>;
    /// Gives the step that stands: the first to be recorded, unless that is pending and this is not.
    fn record_step(&self, job: &FetchedJob, id: &str, step: &Step) -> Result<Step>;
    /// The same for a pending wait, which ends if a message is there or its time has come.
    fn receive(&self, job: &FetchedJob, id: &str, step: &Step) -> Result<Step>;
}

pub(super) struct Journal<'a> {
    store: &'a (dyn StepStore + Sync),
    job: &'a FetchedJob,
    /// Empty until the handler comes to a step.
    run: OnceLock<Box<Mutex<Run>>>,
}

#[derive(Default)]
struct Run {
    id: String,
    /// By field, once they have been read.
    steps: Option<HashMap<String, Step>>,
    bytes: usize,
    uses: HashMap<(StepKind, String), u32>,
    /// The threads that are inside a step.
    busy: Vec<ThreadId>,
    /// To be recorded if the handler goes on to another step.
    deferred: Vec<Step>,
    /// What ends the attempt, whatever the handler returns.
    stop: Option<(JobError, Option<Awaiting>)>,
}

/// A step that the handler has come to.
pub(super) enum Reached {
    Recorded(Step),
    New(Step),
}

impl<'a> Journal<'a> {
    #[inline]
    pub fn new(store: &'a (dyn StepStore + Sync), job: &'a FetchedJob) -> Self {
        Self { store, job, run: OnceLock::new() }
    }

    #[inline]
    pub fn is_used(&self) -> bool {
        self.run.get().is_some()
    }

    #[inline]
    pub fn stopped_by(&self) -> Option<JobError> {
        Some(self.run.get()?.lock().stop.as_ref()?.0.clone())
    }

    #[inline]
    pub fn awaiting(&self) -> Option<Awaiting> {
        self.run.get()?.lock().stop.as_ref()?.1.clone()
    }

    /// Gives the error that ends the attempt, which is this one unless another came first.
    pub fn stop(&self, error: JobError, awaiting: Option<Awaiting>) -> JobError {
        self.run().stop.get_or_insert((error, awaiting)).0.clone()
    }

    /// Stops the attempt, and sends the job to `dead`.
    pub fn refuse(&self, reason: impl std::fmt::Display) -> JobError {
        self.stop(JobError::new(Verdict::Unrunnable, "InvalidStep", reason), None)
    }

    /// Stops the attempt. Trouble with Redis is not the job's fault, and costs it no attempt.
    pub fn fail(&self, step: &Step, error: crate::Error) -> JobError {
        use ErrorKind::{NotReplicated, OutOfMemory, OutcomeUnknown, Superseded, Unavailable};
        let error = error.context(step.title());
        match error.kind() {
            ErrorKind::InvalidJob => self.refuse(error),
            Unavailable | OutcomeUnknown | NotReplicated | OutOfMemory | Superseded => {
                log::warn!("job {} stops for now at {error}", Printable(&self.run().id));
                self.stop(JobError::snooze(Duration::from_secs(1)), None)
            }
            _ => self.stop(error.into(), None),
        }
    }

    /// Counts a use of this name, and finds its step.
    pub fn reach(
        &self,
        (job, client): (&Stored<'_>, &Client),
        kind: StepKind,
        name: &str,
    ) -> JobResult<Reached> {
        names::check("step name", name).map_err(|error| self.refuse(error))?;
        let mut step = Step::new(kind, name, 1);
        self.check_free(&step)?;
        self.open(job, client, &step)?;
        let mut run = self.run();
        let uses = run.uses.entry((kind, name.to_owned())).or_default();
        *uses += 1;
        step.number = *uses;
        let (bytes, steps) = (run.bytes, run.steps.get_or_insert_default());
        if let Some(recorded) = steps.get(&step.field()) {
            return Ok(Reached::Recorded(recorded.clone()));
        }
        let (position, now) = (steps.len(), from_epoch(client.now()));
        drop(run);
        if position >= MAX_STEPS || bytes >= MAX_STEP_BYTES {
            return Err(self.refuse(format!(
                "{} is past a job's limit of {MAX_STEPS} steps or {MAX_STEP_BYTES} bytes of \
                 results: enqueue another job to carry on",
                step.title()
            )));
        }
        Ok(Reached::New(Step { position, started_at: now, until: now, ..step }))
    }

    /// The step as it now stands.
    pub fn current(&self, step: &Step) -> JobResult<Step> {
        self.check_free(step)?;
        let run = self.run();
        Ok(run.steps.as_ref().and_then(|all| all.get(&step.field())).unwrap_or(step).clone())
    }

    /// Runs a step's own code.
    pub fn inside<T>(&self, work: impl FnOnce() -> T) -> T {
        struct Inside<'a>(&'a Journal<'a>);
        impl Drop for Inside<'_> {
            fn drop(&mut self) {
                self.0.run().busy.retain(|thread| *thread != thread::current().id());
            }
        }
        self.run().busy.push(thread::current().id());
        let _inside = Inside(self);
        work()
    }

    /// Gives the step that stands. A wait for a message may have ended.
    pub fn record(&self, step: &Step) -> JobResult<Step> {
        let id = self.run().id.clone();
        let recorded = match (step.kind, step.state) {
            (StepKind::Message, StepState::Pending) => self.store.receive(self.job, &id, step),
            _ => self.store.record_step(self.job, &id, step),
        };
        let recorded = recorded.map_err(|error| self.fail(step, error))?;
        let mut run = self.run();
        let before = run.steps.get_or_insert_default().insert(step.field(), recorded.clone());
        run.bytes = run.bytes + recorded.size() - before.map_or(0, |step| step.size());
        Ok(recorded)
    }

    pub fn defer(&self, step: Step) {
        self.run().deferred.push(step);
    }

    pub fn record_deferred(&self) -> JobResult {
        let deferred = std::mem::take(&mut self.run().deferred);
        deferred.iter().try_for_each(|step| self.record(step).map(drop))
    }

    fn run(&self) -> MutexGuard<'_, Run> {
        self.run.get_or_init(Box::default).lock()
    }

    /// A replay skips a step's own code, and would count the names in it otherwise.
    fn check_free(&self, step: &Step) -> JobResult {
        if self.run().busy.contains(&thread::current().id()) {
            return Err(
                self.refuse(format!("{} is inside another step: move it out", step.title()))
            );
        }
        self.stopped_by().map_or(Ok(()), Err)
    }

    fn open(&self, job: &Stored<'_>, client: &Client, step: &Step) -> JobResult {
        if !job.is_tracked() {
            // Such a job may be on a shard that keeps no statuses.
            if client.config().shards > 1 && job.extras.home_shard().is_none() {
                let remedy = "with shards, enqueue it with `JobOptions::track` or an id";
                return Err(self.refuse(format!("{} needs a tracked job: {remedy}", step.title())));
            }
            // It goes back to the front of its queue as a tracked job.
            return Err(self.stop(JobError::hand_back(), None));
        }
        let mut run = self.run();
        if run.steps.is_some() {
            return Ok(());
        }
        run.id = job.id().into_owned();
        let opened = self.store.open_steps(self.job, &run.id).map(|steps| {
            run.bytes = steps.iter().map(Step::size).sum();
            run.steps = Some(steps.into_iter().map(|step| (step.field(), step)).collect());
        });
        drop(run);
        opened.map_err(|error| self.fail(step, error))
    }
}
