//! A tracked job, with its status.

use std::time::SystemTime;

use super::Admin;
use crate::error::Result;
use crate::job::{JobRecord, Status, Stored};
use crate::store::features::status::{self, Whole};
use crate::time::from_epoch;

/// All that is known of a [tracked](crate::JobOptions::track) job.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TrackedJob {
    /// How it stands.
    pub status: Status,
    /// The job as it was last stored, until it has ended.
    pub job: Option<JobRecord>,
    /// The same, as Redis holds it.
    pub raw: Option<Vec<u8>>,
    /// When a scheduled or retrying job is due.
    pub due_at: Option<SystemTime>,
}

impl Admin {
    /// As [`Client::status`](crate::Client::status), with the job itself.
    pub fn tracked(&self, id: &str) -> Result<Option<TrackedJob>> {
        Ok(self.record(id)?.filter(|found| found.job.as_ref().is_none_or(|job| job.is_tracked)))
    }

    /// The same for any job that is blocked, too.
    pub(super) fn record(&self, id: &str) -> Result<Option<TrackedJob>> {
        if !self.covers_first_shard() {
            return Ok(None);
        }
        let found = status::read_with_job(&mut self.store.pooled(), id)?;
        Ok(found.map(|Whole { status, job: raw, due_at }| {
            let job = raw.as_deref().and_then(|raw| Stored::parse(raw).ok());
            TrackedJob {
                status,
                job: job.as_ref().map(JobRecord::new),
                raw,
                due_at: due_at.map(from_epoch),
            }
        }))
    }
}
