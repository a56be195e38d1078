//! Finding what waits for a job that is no longer there, or for itself, and letting it go on.

mod awaited;
mod cycles;

use std::collections::BTreeSet;
use std::fmt;

use super::Admin;
use crate::error::Result;
use crate::store::stranded::{self, Waiters};

/// What [`Admin::check_stranded`] found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct StrandedCheck {
    /// The jobs that have ended unnoticed.
    pub stranded: Vec<Stranded>,
    /// For each wait that can never end, the ids of its jobs and batches. Each waits for the next, and
    /// the last for the first.
    pub cycles: Vec<Vec<String>>,
    /// The queues that another program has removed while they had grouped or blocked jobs, which no
    /// count takes in until [`Admin::register_queue`] is called.
    pub hidden_queues: BTreeSet<String>,
    /// The queues whose jobs have records.
    pub(super) queues: BTreeSet<String>,
}

/// A job that is gone or dead, while its status, its batch, its sequence, its unique lock or other jobs
/// still wait for it. Sidekiq's and Verk's workers and tools leave these behind.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Stranded {
    /// The job's id.
    pub id: String,
    /// The queue that it was in, if that is known.
    pub queue: Option<String>,
    /// Whether it is in `dead`. If not, it is nowhere.
    pub is_dead: bool,
    /// Whether it was known to be dead.
    pub(super) had_died: bool,
    pub(super) waiters: Waiters,
}

impl Stranded {
    /// The same job, which you know to have succeeded elsewhere. This does not apply to one in `dead`.
    #[must_use]
    pub fn succeeded(mut self) -> Self {
        self.waiters.has_succeeded = true;
        self
    }
}

/// Says what has become of the job, and what waits for it.
impl fmt::Display for Stranded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let queue = self.queue.as_ref().map(|queue| format!(" of queue {queue}"));
        let fate = match (self.is_dead, self.had_died) {
            (true, _) => "has died",
            (_, true) => "is no longer in dead",
            _ => "has gone",
        };
        let waiter = match &self.waiters {
            Waiters { sequence: Some((key, _)), .. } => format!("the sequence {key} still waits"),
            Waiters { batch: Some(batch), .. } => format!("batch {batch} still waits"),
            _ if self.had_died => "other jobs are still kept".to_owned(),
            Waiters { version: Some(_), .. } => "its status still waits".to_owned(),
            _ => "its unique lock is still held".to_owned(),
        };
        write!(f, "job {}{} {fate}, and {waiter} for it", self.id, queue.unwrap_or_default())
    }
}

impl Admin {
    /// Checks that every job that something waits for is still there, and that no wait goes round in a
    /// circle. It goes through the whole database, and if any job is awaited, through every place.
    pub fn check_stranded(&self) -> Result<StrandedCheck> {
        // All such jobs are on shard 0, whichever shards this admin takes in.
        let home = self.shard(0)?;
        let survey = stranded::survey(&mut self.store.pooled())?;
        Ok(StrandedCheck {
            stranded: home.find_stranded(&survey)?,
            cycles: cycles::find(&mut self.store.pooled(), &survey.records)?,
            queues: survey.records.into_values().filter_map(|record| record.queue).collect(),
            hidden_queues: survey.hidden,
        })
    }

    /// Does what should have followed the job's end, and says whether that was still to do.
    ///
    /// A job that is nowhere is taken to have failed for good, unless you mark it as
    /// [`succeeded`](Stranded::succeeded). One in `dead` stays there, and can be retried.
    pub fn release_stranded(&self, job: &Stranded) -> Result<bool> {
        job.waiters.release(&mut self.store.pooled(), &job.id)
    }

    /// Lists a [hidden queue](StrandedCheck::hidden_queues) again, and says whether it was not listed.
    pub fn register_queue(&self, queue: &str) -> Result<bool> {
        crate::config::names::check_queue(queue)?;
        stranded::register_queue(&mut self.store.pooled(), queue)
    }
}
