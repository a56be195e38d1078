//! What a fetcher asks of Redis about its in-progress lists, and what it hears back. Plain data.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use serde::{Serialize, Serializer};
use sha1_smol::Sha1;

use crate::error::Error;
use crate::job::{CrashRecord, Ending};

/// No wait for a job blocks for longer.
pub(crate) const LONGEST_WAIT: Duration = Duration::from_secs(4);

pub(crate) enum Request {
    /// Begins an epoch, which voids every request of earlier ones.
    Open {
        epoch: Arc<str>,
        queues: Vec<Arc<str>>,
    },
    /// Reads a bounded part of an in-progress list, after its `skip` oldest jobs.
    Read {
        fence: Fence,
        queue: Arc<str>,
        skip: usize,
    },
    Exchange(Exchange),
    Settle(Settle),
    Suspects(SuspectUpdate),
    /// Asks which of these queues have jobs.
    Poll(Vec<Arc<str>>),
}

pub(crate) enum Reply {
    /// Nothing was done: the epoch has ended, a list is not as the node expects, or the node id
    /// is not this process's.
    Void,
    Opened(Opened),
    /// Oldest first.
    Read(Vec<Vec<u8>>),
    Exchanged(Vec<QueueReply>),
    /// The positions of the jobs that their destinations refused.
    Settled {
        /// Whether effects are left on the work list.
        has_work: bool,
        refused: Vec<usize>,
    },
    Recorded {
        may_start: bool,
    },
    Polled(Vec<bool>),
}

/// Redis refuses a request unless its own record of the session agrees with this.
#[derive(Clone, Serialize)]
pub(crate) struct Fence {
    #[serde(serialize_with = "as_text")]
    pub epoch: Arc<str>,
    /// The last step that is known to have run, or 0.
    pub last_step: u64,
    /// The number of this request, if it ends jobs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub step: Option<u64>,
}

/// What the node expects of one in-progress list. Redis checks it before it trusts a position.
#[derive(Clone, Serialize)]
pub(crate) struct ExpectedList {
    #[serde(serialize_with = "as_text")]
    pub queue: Arc<str>,
    pub length: usize,
    /// Jobs that scripts have moved to the list in this epoch.
    pub taken: u64,
    /// A watcher may be adding to the list, which can then be longer.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_watched: bool,
    /// The sum of the tokens of all waits that could add to the list, if the node knows it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waits: Option<i64>,
    /// The position and bytes of each job in the request for which that sum does not vouch.
    #[serde(rename = "digests", serialize_with = "as_digests")]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unvouched: Vec<(usize, Arc<Vec<u8>>)>,
    /// For Redis to record, once the request has ended its jobs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub slots: Option<GroupSlots>,
}

/// How many jobs the node has under way in these groups.
#[derive(Clone, Serialize)]
pub(crate) struct GroupSlots {
    #[serde(serialize_with = "as_map")]
    pub counts: BTreeMap<Arc<str>, u32>,
    /// It has none in any other group.
    pub is_complete: bool,
}

pub(crate) struct Opened {
    /// The epoch that has just ended, unless a reaper or a lapse of the node's key ended it.
    pub previous_epoch: Option<String>,
    /// The last step that Redis ran, or 0.
    pub step: u64,
    /// For each queue, its list's length and the jobs that scripts moved there in the last epoch.
    pub lists: Vec<(usize, u64)>,
    /// Queues that were not asked about, and for which the node holds jobs all the same.
    pub former_queues: Vec<String>,
}

/// Drops the jobs that have simply succeeded, and takes the next ones.
#[derive(Clone, Serialize)]
pub(crate) struct Exchange {
    #[serde(flatten)]
    pub fence: Fence,
    /// The most to take in all.
    pub jobs: usize,
    pub bytes: usize,
    pub queues: Vec<QueueRequest>,
    /// With shards, the jobs that shard 0 has allowed each limited queue. Any other such queue gives none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lent: Option<BTreeMap<String, usize>>,
}

#[derive(Clone, Serialize)]
pub(crate) struct QueueRequest {
    #[serde(flatten)]
    pub expected: ExpectedList,
    /// The most to take. With 0 the reply still says how the queue stands; absent, it does not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub take: Option<usize>,
    /// The same for a queue with a limit, whose slots and starts are not spent on a prefetch.
    pub take_limited: usize,
    #[serde(flatten)]
    pub ack: Option<Ack>,
}

/// Jobs by their position in the list, from 1 at the oldest.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub(crate) enum Ack {
    AllBut { span: usize, keep: Vec<usize> },
    Only { drop: Vec<usize> },
}

#[derive(Default)]
pub(crate) struct QueueReply {
    pub is_acknowledged: bool,
    pub supply: Option<Supply>,
    /// No pause, limit, group or crash count stands in the way of taking jobs without a script.
    pub is_plain: bool,
    /// Oldest first.
    pub jobs: Vec<(Vec<u8>, CrashRecord)>,
    /// As [`ExpectedList::waits`]. Absent while a watcher may be adding to the list.
    pub waits: Option<i64>,
    /// Absent if the queue has no groups.
    pub groups: Option<GroupsReply>,
}

#[derive(Default)]
pub(crate) struct GroupsReply {
    /// The groups from which the first so many jobs were taken. The rest are from the plain list.
    pub of_jobs: Vec<Arc<str>>,
    /// How long until a group may go, if time alone will bring that.
    pub wait: Option<Duration>,
}

/// How a queue stands after a fetch.
pub(crate) enum Supply {
    More,
    Empty,
    Paused,
    /// With the wait that a rate limit calls for, or zero when slots are what is lacking.
    Limited(Duration),
    /// The queue has a limit, and the job would only have been prefetched.
    Saturated,
    /// The node's key is missing.
    Lapsed,
    Broken(Error),
}

/// Carries out every ending that is more than a plain success.
pub(crate) struct Settle {
    pub fence: Fence,
    pub expected: ExpectedList,
    /// Newest first, so that jobs which are handed back return in their old order.
    pub moves: Vec<Move>,
}

pub(crate) struct Move {
    pub position: usize,
    pub ending: Arc<Ending>,
    /// The record that the job was fetched with.
    pub crashes: CrashRecord,
    pub group: Option<Arc<str>>,
}

/// Writes the records that running suspects are to have if the process dies now.
pub(crate) struct SuspectUpdate {
    pub fence: Fence,
    /// Each one's queue, SHA-1 and record.
    pub records: Vec<(Arc<str>, String, CrashRecord)>,
    /// The queue of the suspect that is about to start, if one is. Its rate limit may forbid that.
    pub starting: Option<Arc<str>>,
}

/// A wait in Redis for an empty queue's next job.
#[derive(Clone)]
pub(crate) struct Watch {
    pub queue: Arc<str>,
    /// Whether the job is moved to the node's list, or only seen.
    pub takes: bool,
    /// Random. A wait that takes leaves it in Redis, so that no job reaches the list unnoticed.
    pub token: i32,
    /// It is to end in a moment, even if no job comes.
    pub is_brief: bool,
    /// The wait is for one of its groups instead, and takes nothing. It has a watcher of its own.
    pub is_for_groups: bool,
}

/// How a wait ended, and how things stood just after.
pub(crate) struct Watched {
    /// Whether a job came, taken or not.
    pub was_woken: bool,
    pub taken: Option<Vec<u8>>,
    /// The queue has more jobs, or has groups, which may have.
    pub has_more: bool,
    /// As [`QueueReply::is_plain`].
    pub is_plain: bool,
    pub epoch: Option<String>,
    pub step: u64,
    /// Of the in-progress list.
    pub length: usize,
}

fn as_map<S: Serializer>(map: &BTreeMap<Arc<str>, u32>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(map.iter().map(|(name, count)| (&**name, count)))
}

fn as_digests<S: Serializer>(
    jobs: &[(usize, Arc<Vec<u8>>)],
    serializer: S,
) -> Result<S::Ok, S::Error> {
    let digest = |job: &[u8]| Sha1::from(job).digest().to_string();
    serializer.collect_seq(jobs.iter().map(|(position, job)| (position, digest(job))))
}

fn as_text<S: Serializer>(text: &str, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(text)
}
