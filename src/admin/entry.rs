//! A job where it lies in Redis.

use std::fmt;
use std::time::SystemTime;

use super::cause;
use super::cursor::EntryKey;
use crate::config::Dialect;
use crate::error::Error;
use crate::job::{JobRecord, JobState, Stored, unreadable};
use crate::store::admin::{InGroup, Location, Mark, digest_of};
use crate::store::lifecycle::Revival;
use crate::text::Printable;
use crate::time;

/// Where jobs wait.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Place {
    /// A queue, listed with the next job to run first. Its groups follow one by one.
    Queue(String),
    /// Jobs that are not yet due, soonest first.
    Scheduled,
    /// Failed jobs waiting for their next attempt, soonest first.
    Retry,
    /// Jobs that have failed for good, newest first.
    Dead,
    /// The jobs of this queue that wait for other jobs, longest first.
    Blocked(String),
}

impl Place {
    /// The queue with this name.
    pub fn queue(name: impl Into<String>) -> Self {
        Self::Queue(name.into())
    }

    /// The blocked jobs of the queue with this name.
    pub fn blocked(queue: impl Into<String>) -> Self {
        Self::Blocked(queue.into())
    }

    /// The state of the jobs that are here.
    pub fn state(&self) -> JobState {
        match self {
            Self::Queue(_) => JobState::Enqueued,
            Self::Scheduled => JobState::Scheduled,
            Self::Retry => JobState::Retry,
            Self::Dead => JobState::Dead,
            Self::Blocked(_) => JobState::Blocked,
        }
    }

    pub(super) fn of(state: JobState, queue: &str) -> Option<Self> {
        let all =
            [Self::queue(queue), Self::Scheduled, Self::Retry, Self::Dead, Self::blocked(queue)];
        all.into_iter().find(|place| place.state() == state)
    }

    pub(super) fn check_retriable(&self) -> crate::Result<()> {
        match self {
            Self::Queue(_) | Self::Blocked(_) => Err(Error::config(format!(
                "only scheduled, retrying and dead jobs can be retried: this one is {}",
                self.state()
            ))),
            _ => Ok(()),
        }
    }

    /// The order in which the place is listed.
    pub(super) fn listing(&self) -> Location<'_> {
        match self {
            Self::Dead => Location::NewestOf("dead"),
            Self::Blocked(queue) => Location::Blocked { queue, newest_first: false },
            _ => self.location(),
        }
    }

    /// The order for changing a whole place, in which newcomers come last. Blocked jobs go newest first
    /// instead, so that deleting one releases none of the others.
    pub(super) fn location(&self) -> Location<'_> {
        match self {
            Self::Queue(name) => Location::Queue(name),
            Self::Scheduled => Location::Set("schedule"),
            Self::Retry => Location::Set("retry"),
            Self::Dead => Location::Set("dead"),
            Self::Blocked(queue) => Location::Blocked { queue, newest_first: true },
        }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Queue(name) => write!(f, "queue {}", Printable(name)),
            Self::Blocked(queue) => write!(f, "the blocked jobs of {}", Printable(queue)),
            set => set.state().fmt(f),
        }
    }
}

/// A listed job, readable or not.
#[derive(Clone, Debug)]
pub struct Entry {
    pub(super) place: Place,
    pub(super) shard: usize,
    /// The two counts are of this group's jobs alone.
    pub(super) group: Option<InGroup>,
    pub(super) offset: u64,
    /// How many jobs were listed after it.
    pub(super) behind: u64,
    pub(super) raw: Vec<u8>,
    pub(super) score: Option<f64>,
    pub(super) job: Result<JobRecord, String>,
}

impl Entry {
    /// Where the job was when it was listed.
    pub fn place(&self) -> &Place {
        &self.place
    }

    /// The [shard](crate::Config::shards) that it is on.
    pub fn shard(&self) -> usize {
        self.shard
    }

    /// Its score and its shard, by which the shards' listings are merged.
    pub(super) fn rank(&self) -> (Option<f64>, usize) {
        (self.score, self.shard)
    }

    /// How many jobs of its shard were listed before it.
    pub fn offset(&self) -> u64 {
        self.group.map_or(0, |group| group.base) + self.offset
    }

    /// What finds this very job again.
    pub fn key(&self) -> EntryKey {
        EntryKey(self.mark(), self.shard)
    }

    pub(super) fn mark(&self) -> Mark {
        let (ahead, behind, score) = (self.offset, self.behind, self.score);
        Mark { ahead, behind, digest: digest_of(&self.raw), score, group: self.group }
    }

    /// The queue that it is in, or will return to.
    pub fn queue(&self) -> Option<&str> {
        match &self.place {
            Place::Queue(name) | Place::Blocked(name) => Some(name),
            _ => self.job().map(|job| job.queue.as_str()),
        }
    }

    /// The message of its last failure, or why it is unreadable.
    pub fn error(&self) -> Option<&str> {
        self.job().map_or(self.unreadable_reason(), |job| job.error_message.as_deref())
    }

    /// What it has in common with jobs that failed in the same way: the error's class and first
    /// line, with `#` for numbers and ids, as in `NotFound: user # is missing`.
    pub fn cause(&self) -> String {
        let class = self.job().map_or(Some("Unreadable"), |job| job.error_class.as_deref());
        cause::of(class, self.error())
    }

    /// When a scheduled or retrying job is due, when a dead one died, or when a blocked one was blocked.
    pub fn at(&self) -> Option<SystemTime> {
        let unit = if matches!(self.place, Place::Blocked(_)) { 1e6 } else { 1.0 };
        self.score.map(|score| time::from_epoch(score / unit))
    }

    /// The job, unless its bytes are unreadable.
    pub fn job(&self) -> Option<&JobRecord> {
        self.job.as_ref().ok()
    }

    /// Why the bytes are not a job, if they are not.
    pub fn unreadable_reason(&self) -> Option<&str> {
        self.job.as_ref().err().map(String::as_str)
    }

    /// The job's id. An entry without one has the SHA-1 of its bytes in its place.
    pub fn id(&self) -> String {
        match self.job() {
            Some(job) if !job.id.is_empty() => job.id.clone(),
            _ => sha1_smol::Sha1::from(&self.raw).digest().to_string(),
        }
    }

    /// A blocked job whose record has been lost is listed with its id for its bytes.
    pub(super) fn blocked_id(&self) -> String {
        self.job().map_or_else(|| String::from_utf8_lossy(&self.raw).into(), |job| job.id.clone())
    }

    /// The ids under which other jobs may wait for this one.
    pub(super) fn linked_ids(&self) -> Vec<String> {
        let Ok(Stored { extras, .. }) = Stored::parse(&self.raw) else { return Vec::new() };
        let may_be_awaited = extras.track || extras.unique.is_some();
        may_be_awaited.then(|| self.id()).into_iter().chain(extras.batch.clone()).collect()
    }

    /// The bytes as Redis holds them.
    pub fn raw(&self) -> &[u8] {
        &self.raw
    }

    /// For the record that a node leaves in `dead` on meeting unreadable bytes, those bytes.
    pub fn original_bytes(&self) -> Option<Vec<u8>> {
        unreadable::unwrap(&Stored::parse(&self.raw).ok()?)
    }

    /// The job on one line, as [`NewJob::from_json`](crate::NewJob::from_json) reads it: with its
    /// due time in `at`, and if it is unreadable, wrapped with its bytes. Unless it is blocked, it is a copy
    /// that is in no batch and comes after nothing.
    pub fn to_json(&self) -> String {
        self.to_line(None, |_| matches!(self.place, Place::Blocked(_)))
    }

    /// `due` is for a blocked job. `keeps` says whether the job keeps its link to an id.
    pub(super) fn to_line(&self, due: Option<f64>, keeps: impl Fn(&str) -> bool) -> String {
        let queue = match &self.place {
            Place::Queue(name) => Some(name.as_str()),
            _ => None,
        };
        let json = match (Stored::parse(&self.raw), self.job()) {
            (Ok(mut stored), Some(job)) => {
                if stored.args != job.args_json {
                    stored.replace_args(job.args_json.clone());
                }
                stored.keep_links(keeps);
                stored.into_exported(
                    queue,
                    self.score
                        .filter(|_| matches!(self.place, Place::Scheduled | Place::Retry))
                        .or(due),
                )
            }
            _ => {
                let (queue, reason) = (
                    queue.unwrap_or(crate::job::DEFAULT_QUEUE),
                    self.unreadable_reason().unwrap_or(""),
                );
                unreadable::wrap(
                    &self.raw,
                    queue,
                    reason,
                    Dialect::Sidekiq,
                    time::to_epoch(SystemTime::now()),
                )
            }
        };
        // In valid JSON these can only be spacing.
        json.replace(['\n', '\r'], " ")
    }

    /// The job as it would go back into its queue.
    pub(super) fn revival(&self, now: f64) -> Result<Revival, String> {
        Revival::new(Stored::parse(&self.raw)?, now)
    }
}
