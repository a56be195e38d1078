//! Sequences, and their jobs.

use std::time::SystemTime;

use super::page::{Names, bare};
use super::{Admin, Cursor, JobInfo, Page};
use crate::error::Result;
use crate::job::JobState;
use crate::store::admin::{self as store, in_chunks};
use crate::store::features::sequence::{self, SequenceRow};
use crate::time::to_epoch;

/// The longest place in which a sequence's first job is looked for.
const MOST_SEARCHED: u64 = 2000;

/// A [sequence](crate::JobOptions::sequence) that has jobs.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SequenceInfo {
    /// Its key.
    pub key: String,
    /// The id of the job whose turn it is.
    pub first: String,
    /// How many jobs are blocked behind that one.
    pub blocked: u64,
    /// Whether that job is dead, and the sequence stands still until it is retried or deleted.
    pub is_halted: bool,
}

impl SequenceInfo {
    pub(super) fn of(row: SequenceRow) -> Self {
        let (blocked, is_halted) = (row.length.saturating_sub(1), row.is_halted());
        Self { key: row.key, first: row.first, blocked, is_halted }
    }
}

impl Admin {
    /// Up to `limit` of the sequences with this text, in any case, in their keys. Those that are halted
    /// come first, and then those that have stood longest.
    pub fn sequences(&self, text: &str, from: Cursor, limit: usize) -> Result<Page<SequenceInfo>> {
        let link = &mut self.store.pooled();
        let names = Names { total: sequence::keys(link, 0, 1)?.0, first: vec![], last: vec![] };
        let most = if text.is_empty() && from == Cursor::default() { limit } else { usize::MAX };
        let read = |offset| Ok(bare(sequence::keys(link, offset, most)?.1));
        names.page(text, &from, limit, read)?.read(|keys| {
            Ok(sequence::describe(link, &keys)?.into_iter().map(SequenceInfo::of).collect())
        })
    }

    /// Up to `limit` of a sequence's jobs, and at most 1,000. The first has the turn. If that one is not
    /// tracked and lies among thousands of others, only its id is known, and it reads as enqueued.
    pub fn sequence(&self, key: &str, from: Cursor, limit: usize) -> Result<Page<JobInfo>> {
        let link = &mut self.store.pooled();
        let total = sequence::describe(link, &[key.to_owned()])?.pop().map_or(0, |row| row.length);
        let offset = from.offset(total, limit);
        let ids = if limit > 0 { sequence::ids(link, key, offset, limit)? } else { Vec::new() };
        let read = |(record, id): (Option<_>, &String)| {
            let Some(record) = record else {
                let found = self.shard(0)?.search(id, MOST_SEARCHED)?.into_iter().next();
                return Ok(found.unwrap_or(JobInfo::new(id.clone(), JobState::Enqueued, None)));
            };
            self.read_record(record)
        };
        let records = store::records(link, &ids, true)?;
        // Only the first can lack a record, so those before the last such have ended meanwhile.
        let ended = records.iter().rposition(Option::is_none).unwrap_or(0);
        let jobs = records.into_iter().zip(&ids).skip(ended).map(read).collect::<Result<_>>()?;
        Ok(Page::at(offset, jobs, total, limit))
    }

    /// Deletes the jobs behind a sequence's first, and says how many. Those that were enqueued after
    /// `counted_at`, a time from [`now`](Self::now), stay.
    pub fn clear_sequence(&self, key: &str, counted_at: SystemTime) -> Result<u64> {
        let link = &mut self.store.pooled();
        in_chunks(u64::MAX, |_| sequence::clear_chunk(link, key, to_epoch(counted_at)))
    }
}
