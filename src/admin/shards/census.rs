//! Adding up what several shards say of queues, nodes and deaths.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use crate::error::{Error, ErrorKind};
use crate::store::admin::{Census, DeathRecord, Listing, NodeReading, QueueReading};

/// The shards reap a node at about one time, unless one of them is failing over.
const SAME_DEATH_SECONDS: f64 = 60.0;

impl Census {
    pub(in crate::admin) fn sum(parts: Vec<Self>) -> Self {
        let add = |mut sum: Self, part: Self| {
            let (counts, more) = (&mut sum.counts, part.counts);
            counts.processed += more.processed;
            counts.failed += more.failed;
            counts.recovered += more.recovered;
            counts.trimmed += more.trimmed;
            counts.scheduled += more.scheduled;
            counts.retry += more.retry;
            counts.dead += more.dead;
            sum.nodes = NodeReading::sum(vec![sum.nodes, part.nodes]);
            let queues = sum.queues.into_iter().chain(part.queues);
            sum.queues = by_name(queues, |queue| queue.name.clone(), add_queue);
            sum
        };
        parts.into_iter().reduce(add).unwrap_or_default()
    }
}

impl NodeReading {
    /// A node has the same id on every shard, and its report on shard 0, which comes first.
    pub(in crate::admin) fn sum(parts: Vec<Vec<Self>>) -> Vec<Self> {
        let add = |sum: &mut Self, part: Self| {
            sum.is_alive |= part.is_alive;
            for (queue, jobs) in part.held {
                *sum.held.entry(queue).or_default() += jobs;
            }
        };
        by_name(parts.into_iter().flatten(), |node| node.id.clone(), add)
    }
}

impl DeathRecord {
    /// Each shard records a death, with the jobs that it recovered. Newest first.
    pub(in crate::admin) fn sum(parts: Vec<Vec<Self>>) -> Vec<Self> {
        let mut sums = Vec::<Self>::new();
        for part in parts {
            let mut unpaired = Vec::from_iter(0..sums.len());
            for death in part {
                let is_same = |&at: &usize| {
                    sums[at].node == death.node
                        && (sums[at].at - death.at).abs() < SAME_DEATH_SECONDS
                };
                match unpaired.iter().position(is_same) {
                    Some(found) => sums[unpaired.remove(found)].jobs += death.jobs,
                    None => sums.push(death),
                }
            }
        }
        sums.sort_by(|one, other| other.at.total_cmp(&one.at));
        sums
    }
}

fn add_queue(sum: &mut QueueReading, part: QueueReading) {
    if part.listing == Listing::Registered || sum.listing == Listing::None {
        sum.listing = part.listing;
    }
    sum.size += part.size;
    sum.blocked += part.blocked;
    sum.processed += part.processed;
    sum.failed += part.failed;
    let times = sum.next_enqueued_at.into_iter().chain(part.next_enqueued_at);
    sum.next_enqueued_at = times.reduce(f64::min);

    let differ =
        (sum.is_paused, &sum.limit, &sum.rate) != (part.is_paused, &part.limit, &part.rate);
    let difference = differ.then(|| {
        let message = "its shards differ in its pause or limits: set or lift them again";
        Error::new(ErrorKind::Redis, message)
    });
    sum.problem = sum.problem.take().or(part.problem).or(difference);
    sum.is_paused |= part.is_paused;
    (sum.limit, sum.rate) = (sum.limit.take().or(part.limit), sum.rate.take().or(part.rate));
}

fn by_name<T>(
    items: impl Iterator<Item = T>,
    name: impl Fn(&T) -> String,
    add: impl Fn(&mut T, T),
) -> Vec<T> {
    let mut sums = BTreeMap::new();
    for item in items {
        match sums.entry(name(&item)) {
            Entry::Vacant(place) => drop(place.insert(item)),
            Entry::Occupied(sum) => add(sum.into_mut(), item),
        }
    }
    sums.into_values().collect()
}
