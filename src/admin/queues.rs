//! How each queue stands.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use super::fleet::NodeInfo;
use crate::config::Rate;
use crate::store::admin::{Listing, NodeReading, QueueReading};
use crate::time;

/// A shorter wait may be a deploy or a burst.
const LONG_WAIT: Duration = Duration::from_secs(60);

/// How one queue stands.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct QueueInfo {
    /// The queue's name.
    pub name: String,
    /// Whether its jobs are being taken, and if not, why.
    pub state: QueueState,
    /// Jobs waiting.
    pub size: u64,
    /// Jobs that wait for other jobs, and are not yet in the queue.
    pub blocked: u64,
    /// How long the next job has waited.
    pub latency: Duration,
    /// Jobs that nodes hold.
    pub busy: u64,
    /// Whether it is paused for the fleet.
    pub is_paused: bool,
    /// The most jobs that the fleet may hold at once.
    pub limit: Option<u32>,
    /// The fleet's rate limit.
    pub rate_limit: Option<Rate>,
    /// Attempts ever finished, failed ones included.
    pub processed: u64,
    /// Attempts that ever failed.
    pub failed: u64,
    /// What is wrong with the queue's keys, such as one of the wrong type, or a pause that only
    /// some shards have.
    pub problem: Option<String>,
}

/// Whether a queue's jobs are being taken. Where several apply, it is the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum QueueState {
    /// One of its keys cannot be read, or its shards disagree: see [`QueueInfo::problem`].
    Broken,
    /// Only a pause or a limit has this name, which may be mistyped. It goes when those are
    /// lifted, or 30 days after the last was set, unless a job or a node has come by then.
    Unused,
    /// It is paused for the fleet.
    Paused,
    /// Its concurrency limit is 0.
    Stopped,
    /// No live node takes from it. Sidekiq's own workers are not seen.
    Unserved,
    /// Its next job has waited for a minute or more.
    Behind,
    /// None of the above.
    Active,
}

impl QueueInfo {
    /// Whether it is broken, paused or stopped, or its jobs wait for long or for no node.
    pub fn needs_attention(&self) -> bool {
        match self.state {
            QueueState::Active | QueueState::Unused => false,
            QueueState::Unserved => self.size > 0,
            _ => true,
        }
    }

    /// A key that sorts first what most needs attention: broken queues, then those whose jobs
    /// nobody is taking, by how long they have waited. Unused names come last.
    pub fn attention_order(&self) -> impl Ord + use<> {
        let rank = match self.state {
            QueueState::Broken => 0,
            QueueState::Unused => 6,
            _ if !self.needs_attention() => 5,
            QueueState::Unserved => 1,
            QueueState::Behind => 3,
            _ if self.size > 0 => 2,
            _ => 4,
        };
        // In whole minutes, so that rows with like waits do not keep changing places.
        (rank, std::cmp::Reverse(if rank < 5 { self.latency.as_secs() / 60 } else { 0 }))
    }
}

/// The jobs that the nodes hold of each queue.
pub(super) fn held(nodes: &[NodeReading]) -> HashMap<String, u64> {
    let mut held = HashMap::new();
    for (queue, jobs) in nodes.iter().flat_map(|node| &node.held).filter(|(_, jobs)| **jobs > 0) {
        *held.entry(queue.clone()).or_default() += jobs;
    }
    held
}

/// Leaves out the names that nothing bears out any more.
pub(super) fn describe(
    queues: Vec<QueueReading>,
    nodes: &[NodeInfo],
    held: &HashMap<String, u64>,
    now: f64,
) -> Vec<QueueInfo> {
    let (mut assigned, mut served) = (HashSet::new(), HashSet::new());
    for node in nodes.iter().filter(|node| node.is_alive) {
        let paused: HashSet<_> = node.paused_queues.iter().collect();
        assigned.extend(&node.queues);
        served.extend(node.queues.iter().filter(|queue| !paused.contains(queue)));
    }
    let describe = |queue: QueueReading| {
        let busy = held.get(&*queue.name).copied().unwrap_or(0);
        let is_real = queue.listing == Listing::Registered
            || queue.size + queue.blocked + busy > 0
            || (queue.listing == Listing::Unused && queue.processed > 0)
            || assigned.contains(&queue.name);
        if !is_real && queue.listing == Listing::None {
            return None;
        }
        let waited = queue.next_enqueued_at.map(|at| now - crate::job::epoch_seconds(at));
        let latency = time::seconds(waited.unwrap_or(0.0));
        let limit = queue.limit.and_then(|limit| limit.parse().ok());
        let state = match () {
            () if queue.problem.is_some() => QueueState::Broken,
            () if !is_real => QueueState::Unused,
            () if queue.is_paused => QueueState::Paused,
            () if limit == Some(0) => QueueState::Stopped,
            () if !served.contains(&queue.name) => QueueState::Unserved,
            () if latency >= LONG_WAIT => QueueState::Behind,
            () => QueueState::Active,
        };
        Some(QueueInfo {
            name: queue.name,
            state,
            size: queue.size,
            blocked: queue.blocked,
            latency,
            busy,
            is_paused: queue.is_paused,
            limit,
            rate_limit: queue.rate.as_deref().and_then(Rate::from_stored),
            processed: queue.processed,
            failed: queue.failed,
            problem: queue.problem.map(|error| error.to_string()),
        })
    };
    queues.into_iter().filter_map(describe).collect()
}
