//! One view of a job, in any state.

use std::fmt;

use super::words::count;
use super::{Admin, Entry, Place, RunningJob};
use crate::error::Result;
use crate::job::{JobRecord, JobState, Status, Stored};
use crate::store::admin::{self as store, Record};

/// All that is known of a job, from [`Admin::find_all`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct JobInfo {
    /// Its [id](Entry::id).
    pub id: String,
    /// Where it is in its life.
    pub state: JobState,
    /// Whether it is a batch, of which [`Client::batch_status`](crate::Client::batch_status) has more.
    pub is_batch: bool,
    /// The job as it was last stored. Unless it is [tagged](crate::JobOptions::tag), it is absent once
    /// the job has ended for good, and while the job lies in a list of over a thousand or is unreadable.
    pub job: Option<JobRecord>,
    /// The same as Redis holds it, readable or not.
    pub raw: Option<Vec<u8>>,
    /// Where it waits or lies dead, for [`Admin::retry_now`] and [`Admin::delete`].
    pub entry: Option<Entry>,
    /// Present if it is tracked, blocked or kept.
    pub status: Option<Status>,
    /// What its node last said of it, if it is running.
    pub running: Option<RunningJob>,
    /// The batch that it is a member of.
    pub batch: Option<String>,
    /// The jobs and batches that hold it back while it is blocked. For a turn in a sequence, that is
    /// the job whose turn it is.
    pub waits_for: Vec<String>,
    /// The names of the messages that its handler [waits for](crate::Context::receive).
    pub awaited_messages: Vec<String>,
    /// Whether it was cancelled for a failure, and comes back if what failed is retried.
    pub is_kept: bool,
    /// Whether it is dead, and its sequence stands still until it is retried or deleted.
    pub halts_sequence: bool,
}

impl JobInfo {
    /// Its [own class](JobRecord::own_class), if that is known.
    pub fn class(&self) -> Option<&str> {
        let of_status = self.status.as_ref().map(Status::class).filter(|class| !class.is_empty());
        self.job.as_ref().map(JobRecord::own_class).or(of_status)
    }

    /// The queue that it is in, came from or will go to, if that is known.
    pub fn queue(&self) -> Option<&str> {
        let of_status = self.status.as_ref().map(Status::queue).filter(|queue| !queue.is_empty());
        self.job.as_ref().map(|job| &*job.queue).or(of_status)
    }

    pub(super) fn new(id: String, state: JobState, raw: Option<Vec<u8>>) -> Self {
        let stored = raw.as_deref().and_then(|raw| Stored::parse(raw).ok());
        let job = stored.as_ref().map(JobRecord::new);
        let batch = stored.and_then(|stored| stored.extras.into_inner().batch);
        let (is_batch, entry, status, running, waits_for, is_kept, halts_sequence) =
            Default::default();
        Self {
            id,
            state,
            is_batch,
            job,
            raw,
            entry,
            status,
            running,
            batch,
            waits_for,
            awaited_messages: Vec::new(),
            is_kept,
            halts_sequence,
        }
    }

    pub(super) fn with_record(mut self, Record { links, status, .. }: Record) -> Self {
        (self.is_batch, self.is_kept) = (links.is_batch, links.is_kept());
        (self.halts_sequence, self.awaited_messages) = (links.halts, links.messages);
        self.batch = links.batch.or(self.batch);
        self.waits_for = [links.waits_to_start, links.waits_to_end].concat();
        self.waits_for.extend(status.behind.clone());
        let has_status = links.is_tracked || self.is_kept || links.state == JobState::Blocked;
        Self { status: has_status.then_some(status), ..self }
    }
}

impl From<Entry> for JobInfo {
    /// Has only what the entry itself says. [`Admin::describe`] adds the rest.
    fn from(entry: Entry) -> Self {
        let info = Self::new(entry.id(), entry.place.state(), Some(entry.raw.clone()));
        Self { job: entry.job().cloned(), entry: Some(entry), ..info }
    }
}

/// How many jobs wait for some others, from [`Admin::followers`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Followers {
    /// The jobs that were counted.
    pub jobs: u64,
    /// Whether there may be more, since the count stops after a few thousand.
    pub is_partial: bool,
}

/// `3 jobs`, or `at least 5,000 jobs`.
impl fmt::Display for Followers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.is_partial { "at least " } else { "" }, count(self.jobs, "job"))
    }
}

impl Admin {
    /// Listed jobs, each with its status and what it waits for.
    pub fn describe(&self, entries: Vec<Entry>) -> Result<Vec<JobInfo>> {
        let has_record = |entry: &Entry| entry.shard == 0 && entry.job().is_some();
        let ids = Vec::from_iter(entries.iter().filter(|it| has_record(it)).map(Entry::id));
        let mut records = store::records(&mut self.store.pooled(), &ids, false)?.into_iter();
        let describe = |entry: Entry| {
            let record = has_record(&entry).then(|| records.next()).flatten().flatten();
            // The id of a dead job may have passed to another.
            let is_own = |record: &Record| {
                (record.links.state == JobState::Dead) == (entry.place == Place::Dead)
            };
            let record = record.filter(is_own);
            record.into_iter().fold(entry.into(), JobInfo::with_record)
        };
        Ok(entries.into_iter().map(describe).collect())
    }

    /// Counts the blocked and kept jobs that wait for these, directly or through other jobs and
    /// batches. They follow when a dead job is retried, and a cancel reaches them.
    ///
    /// Jobs that only stand behind them in a sequence are not counted.
    pub fn followers(&self, jobs: &[JobInfo]) -> Result<Followers> {
        let ids = jobs.iter().flat_map(|job| [Some(job.id.clone()), job.batch.clone()]);
        self.followers_of(&Vec::from_iter(ids.flatten()))
    }

    pub(super) fn followers_of(&self, ids: &[String]) -> Result<Followers> {
        if ids.is_empty() || self.is_missing(0) {
            return Ok(Followers::default());
        }
        let (jobs, is_partial) = store::followers(&mut self.store.pooled(), ids)?;
        Ok(Followers { jobs, is_partial })
    }
}
