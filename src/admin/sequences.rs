//! Sequences, and the jobs that are blocked in them.

use super::{Admin, TrackedJob};
use crate::error::Result;
use crate::job::{JobRecord, JobState, Stored};
use crate::store::features::sequence::{self, SequenceRow};

/// A [sequence](crate::JobOptions::sequence) that has jobs.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SequenceInfo {
    /// Its key.
    pub key: String,
    /// The id of the job whose turn it is, unless the turn is just passing to the next.
    pub first: Option<String>,
    /// How many jobs are blocked behind that one.
    pub blocked: u64,
}

/// One stretch of the sequences.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Sequences {
    /// How many there are in all.
    pub total: u64,
    /// Those that have stood longest come first.
    pub sequences: Vec<SequenceInfo>,
}

/// One stretch of a sequence's jobs.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SequenceJobs {
    /// How many jobs it has, with the one whose turn it is.
    pub total: u64,
    /// Oldest first.
    pub jobs: Vec<SequenceJob>,
    /// The offset at which to go on, unless the end was reached.
    pub next: Option<u64>,
}

/// One job of a sequence.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SequenceJob {
    /// How many jobs are ahead of it. With none, it is this job's turn.
    pub offset: u64,
    /// The job as it was enqueued.
    pub job: JobRecord,
}

impl From<&SequenceRow> for SequenceInfo {
    fn from(row: &SequenceRow) -> Self {
        let first = row.first.as_ref().map(|(id, _)| id.clone());
        Self { key: row.key.clone(), first, blocked: row.length.saturating_sub(1) }
    }
}

impl Admin {
    /// Up to `limit` sequences from `offset` on. A call ends early at 500, or at half a megabyte
    /// of jobs.
    pub fn sequences(&self, offset: u64, limit: usize) -> Result<Sequences> {
        let (total, rows) = sequence::list(&mut self.store.pooled(), offset, limit)?;
        Ok(Sequences { total, sequences: rows.iter().map(SequenceInfo::from).collect() })
    }

    /// Up to `limit` of a sequence's jobs from `offset` on, within the same bounds.
    pub fn sequence(&self, key: &str, offset: u64, limit: usize) -> Result<SequenceJobs> {
        let (total, raw) = sequence::page(&mut self.store.pooled(), key, offset, limit)?;
        let read = |(offset, raw): (u64, &Vec<u8>)| {
            Some(SequenceJob { offset, job: JobRecord::new(&Stored::parse(raw).ok()?) })
        };
        let next = Some(offset + raw.len() as u64).filter(|next| *next < total);
        Ok(SequenceJobs { total, jobs: (offset..).zip(&raw).filter_map(read).collect(), next })
    }

    /// Deletes as many jobs as are blocked in the sequence now, newest first, and says how many.
    /// The job whose turn it is stays in its queue or its set.
    pub fn clear_sequence(&self, key: &str) -> Result<u64> {
        let (blocked, mut deleted) = (self.sequence(key, 0, 0)?.total.saturating_sub(1), 0);
        while deleted < blocked {
            match sequence::clear_chunk(&mut self.store.pooled(), key, blocked - deleted)? {
                0 => break,
                chunk => deleted += chunk,
            }
        }
        Ok(deleted)
    }

    /// The blocked job with this id, whether it is tracked or not.
    pub fn find_blocked(&self, id: &str) -> Result<Option<TrackedJob>> {
        Ok(self.record(id)?.filter(|job| job.status.state() == JobState::Blocked))
    }

    /// While sequences come and go, some may be missed or met twice.
    pub(super) fn all_sequences(&self) -> Result<Vec<SequenceRow>> {
        let mut all = Vec::new();
        loop {
            let (total, rows) =
                sequence::list(&mut self.store.pooled(), all.len() as u64, usize::MAX)?;
            let is_over = rows.is_empty() || (all.len() + rows.len()) as u64 >= total;
            all.extend(rows);
            if is_over {
                return Ok(all);
            }
        }
    }
}
