//! Making a batch, and following it.

use std::time::Duration;

use super::{Backend, Client, Enqueued};
use crate::config::names;
use crate::error::{Error, ErrorKind, Result};
use crate::job::{
    BatchMember, BatchPlan, BatchStatus, Callback, DEFAULT_RETENTION, Ended, IntoJob, Job,
    MIN_RETENTION, NewJob, checked_dependencies, random_hex,
};
use crate::store::features::batch;
use crate::text::{Printable, cut};
use crate::time::bounded;

const DEFAULT_PATIENCE: Duration = Duration::from_secs(3600);
/// Members are encoded this many at a time, so that a million are not in memory twice.
const CHUNK: usize = 5000;

/// A builder for a batch, from [`Client::batch`].
#[derive(Debug)]
#[must_use]
pub struct NewBatch<'a> {
    client: &'a Client,
    plan: BatchPlan,
    on_complete: Option<Result<NewJob>>,
    on_success: Option<Result<NewJob>>,
}

impl NewBatch<'_> {
    /// The name that lists show for the batch, of up to 255 bytes.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.plan.name = Some(name.into());
        self
    }

    /// A job to enqueue once, when every member has ended in whatever way. It is tracked, and is
    /// not [unique](crate::Unique) even if its type is.
    pub fn on_complete(mut self, job: impl IntoJob) -> Self {
        self.on_complete = Some(job.into_job());
        self
    }

    /// Like [`on_complete`](Self::on_complete), but only if every member has succeeded. If the
    /// batch fails, this job can still run later, when the dead members are retried and succeed.
    pub fn on_success(mut self, job: impl IntoJob) -> Self {
        self.on_success = Some(job.into_job());
        self
    }

    /// Blocks the members until this tracked job or batch has succeeded. If that one fails or is
    /// cancelled, the batch is cancelled. Call this once for each dependency.
    pub fn after(mut self, id: impl Into<String>) -> Self {
        self.plan.after.push(id.into());
        self
    }

    /// Starts the members once the batch's [dependencies](Self::after) have ended, even if they did
    /// not succeed.
    pub fn even_if_failed(mut self) -> Self {
        self.plan.even_if_failed = true;
        self
    }

    /// Makes the batch one member of another.
    pub fn in_batch(mut self, id: impl Into<String>) -> Self {
        self.plan.parent = Some(id.into());
        self
    }

    /// How long the counts and results stay after the batch, its callbacks and its dependants have
    /// ended. The default is a day, and the minimum is a second.
    pub fn track_for(mut self, retention: Duration) -> Self {
        self.plan.retention = bounded(retention).max(MIN_RETENTION);
        self
    }

    /// How long the batch may stay open with no member added, before it is abandoned. The default
    /// is an hour, and the minimum is a second. The members of an abandoned batch still run, but it
    /// fails and neither callback runs.
    pub fn abandon_after(mut self, patience: Duration) -> Self {
        self.plan.patience = bounded(patience).max(Duration::from_secs(1));
        self
    }

    /// Makes the batch out of jobs of one type, as [`push_all`](Self::push_all) does.
    pub fn enqueue_all<'j, J: Job + 'j>(
        self,
        jobs: impl IntoIterator<Item = &'j J>,
    ) -> Result<Enqueued> {
        self.push_all(jobs.into_iter().map(NewJob::of).collect::<Result<Vec<_>>>()?)
    }

    /// Makes the batch out of these jobs, and gives its id. If a job is a duplicate, the batch
    /// waits for the existing job instead.
    ///
    /// All are checked before any is sent. If sending fails partway, the batch is abandoned, and
    /// [`Error::stored`] says how many jobs came before the failure.
    pub fn push_all(self, jobs: impl IntoIterator<Item = NewJob>) -> Result<Enqueued> {
        let client = self.client;
        let mut jobs = Vec::from_iter(jobs.into_iter().map(|job| job.in_batch(&self.plan.id)));
        let count = jobs.len();
        for (number, job) in (1..).zip(&jobs) {
            client.check(job).map_err(|error| error.context(format!("job {number} of {count}")))?;
        }
        let receipt = self.open()?;
        for (index, chunk) in jobs.chunks_mut(CHUNK).enumerate() {
            client.chain(None).run(chunk).map_err(|error| {
                let stored = index * CHUNK + error.stored();
                client.give_up(&receipt.id, error.with_stored(stored))
            })?;
        }
        client.close_batch(&receipt.id).map_err(|error| {
            let id = receipt.id.clone();
            error.context(format!("closing batch {id}")).with_stored(count).with_job_ids(vec![id])
        })?;
        Ok(receipt)
    }

    /// Makes the batch without members. Add them with [`NewJob::in_batch`], from any process, and
    /// then call [`Client::close_batch`]. Until then the batch cannot complete.
    pub fn open(self) -> Result<Enqueued> {
        let Self { client, mut plan, on_complete, on_success } = self;
        let invalid = |error: Error| error.with_kind(ErrorKind::InvalidJob);
        plan.after = checked_dependencies(&plan.after).map_err(invalid)?;
        plan.name.iter().try_for_each(|name| names::check("batch name", name)).map_err(invalid)?;
        plan.parent.iter().try_for_each(|id| names::check("batch id", id)).map_err(invalid)?;
        let mut callbacks = Vec::new();
        for (role, job) in [(Callback::Complete, on_complete), (Callback::Success, on_success)] {
            let Some(job) = job.transpose()? else { continue };
            let job = job.into_callback(role, &plan.id, plan.retention);
            client.check(&job).map_err(|error| error.context("a callback"))?;
            callbacks.push(job);
        }
        match &client.backend {
            Backend::Redis(store) => batch::open(&mut store.pooled(), &plan)?,
            Backend::Memory(memory) => memory.open_batch(&plan)?,
        }
        client
            .add_callbacks(callbacks)
            .map_err(|error| client.give_up(&plan.id, error.with_stored(0)))?;
        Ok(Enqueued { id: plan.id, is_duplicate: false })
    }
}

impl Client {
    /// Begins a batch: jobs that are counted together, with jobs to follow when all have ended.
    /// [`status`](Self::status), [`wait`](Self::wait), [`cancel`](Self::cancel) and
    /// [`NewJob::after`] take its id as they take a tracked job's.
    pub fn batch(&self) -> NewBatch<'_> {
        let plan = BatchPlan {
            id: random_hex(12),
            name: None,
            parent: None,
            after: Vec::new(),
            even_if_failed: false,
            retention: DEFAULT_RETENTION,
            patience: DEFAULT_PATIENCE,
        };
        NewBatch { client: self, plan, on_complete: None, on_success: None }
    }

    /// Says that the producer of an [open](NewBatch::open) batch has added all its members. The
    /// call is safe to repeat.
    pub fn close_batch(&self, id: &str) -> Result<()> {
        self.close(id, false)
    }

    /// A batch's state and counts, in one short request however large it is.
    pub fn batch_status(&self, id: &str) -> Result<Option<BatchStatus>> {
        match &self.backend {
            Backend::Redis(store) => batch::read(&mut store.pooled(), id),
            Backend::Memory(memory) => Ok(memory.batch_status(id)),
        }
    }

    /// The members that have succeeded, with their results, in about the order in which they
    /// ended. They are read a few hundred at a time.
    pub fn batch_results(&self, id: &str) -> impl Iterator<Item = Result<BatchMember>> + use<> {
        self.members(id, Ended::Succeeded)
    }

    /// The members that have failed, with their errors. They are read a few hundred at a time.
    pub fn batch_failures(&self, id: &str) -> impl Iterator<Item = Result<BatchMember>> + use<> {
        self.members(id, Ended::Failed)
    }

    fn members(&self, id: &str, which: Ended) -> impl Iterator<Item = Result<BatchMember>> + use<> {
        let (backend, id) = (self.backend.clone(), id.to_owned());
        let mut place = Some((0, None::<String>));
        let pages = std::iter::from_fn(move || {
            let (offset, last) = place.take()?;
            let page = match &backend {
                Backend::Redis(store) => {
                    batch::members(&mut store.pooled(), &id, which, (offset, last.as_deref()))
                }
                Backend::Memory(memory) => Ok(memory.batch_members(&id, which, offset)),
            };
            Some(match page.and_then(|page| page.ok_or_else(|| no_batch(&id))) {
                Ok(page) => {
                    place = page.last().map(|last| (offset + page.len(), Some(last.id.clone())));
                    page.into_iter().map(Ok).collect()
                }
                Err(error) => vec![Err(error)],
            })
        });
        pages.flatten()
    }

    fn add_callbacks(&self, callbacks: Vec<NewJob>) -> Result<()> {
        let wanted = callbacks.len();
        if wanted == 0 {
            return Ok(());
        }
        let receipts = self.push_all(callbacks)?;
        match receipts.iter().find(|receipt| receipt.is_duplicate) {
            Some(known) => Err(Error::invalid_job(format!(
                "a callback was not stored, because job {} already exists",
                Printable(&known.id)
            ))),
            None if receipts.len() < wanted => {
                Err(Error::rejected("enqueue middleware dropped a callback"))
            }
            None => Ok(()),
        }
    }

    fn close(&self, id: &str, is_abandoned: bool) -> Result<()> {
        match &self.backend {
            Backend::Redis(store) => batch::close(&mut store.pooled(), id, is_abandoned),
            Backend::Memory(memory) => memory.close_batch(id, is_abandoned),
        }
    }

    /// Abandons a batch at once if Redis is there to be told. Otherwise its timer will.
    fn give_up(&self, id: &str, error: Error) -> Error {
        if !error.is_lost_contact() {
            let _ = self.close(id, true);
        }
        error.context(format!("batch {id} is abandoned"))
    }
}

fn no_batch(id: &str) -> Error {
    Error::new(ErrorKind::UnknownJob, format!("no batch has the id {}", Printable(cut(id, 255))))
}
