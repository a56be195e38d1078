//! Recording steps, for as long as the node holds their job.

use sha1_smol::Sha1;

use super::host::with_fetcher;
use super::state::Session;
use crate::error::Result;
use crate::job::{Step, StepState};
use crate::runner::pool::{FetchedJob, StepStore};
use crate::store::Link;
use crate::store::features::step::{self, Run};

impl StepStore for Session {
    fn open_steps(&self, job: &FetchedJob, id: &str) -> Result<Vec<Step>> {
        self.as_run(job, id, false, step::open)
    }

    fn record_step(&self, job: &FetchedJob, id: &str, step: &Step) -> Result<Step> {
        self.as_run(job, id, step.state != StepState::Pending, |link, run| {
            step::record(link, run, step)
        })
    }

    fn receive(&self, job: &FetchedJob, id: &str, step: &Step) -> Result<Step> {
        self.as_run(job, id, true, |link, run| step::receive(link, run, step))
    }
}

impl Session {
    /// A job that makes progress is no poison.
    fn as_run<T>(
        &self,
        job: &FetchedJob,
        id: &str,
        is_progress: bool,
        write: impl Fn(&mut Link, &Run<'_>) -> Result<Option<T>>,
    ) -> Result<T> {
        let digest = (is_progress && job.crashes.count > 0)
            .then(|| Sha1::from(&*job.payload).digest().to_string());
        let written = self.while_held(job, "the step is not recorded", |epoch| {
            let (node, digest) = (&*self.runner.identity.node, digest.as_deref());
            write(&mut self.store.pooled(), &Run { node, epoch, id, queue: &job.queue, digest })
        })?;
        if digest.is_some() {
            with_fetcher(self, |fetcher, _, now| fetcher.clear_suspicion(job.ticket, now));
        }
        Ok(written)
    }
}
