//! In-progress lists that no reaper would find.

use std::fmt;

use super::Admin;
use super::words::count;
use crate::error::{Error, Result};
use crate::store::admin::{self, Split, UnownedList};
use crate::store::fleet::{self, Death};
use crate::text::Printable;

/// An in-progress list that no registered node owns, so that no reaper will find it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Orphan {
    /// The queue that its jobs came from; a guess if it [`is_ambiguous`](Self::is_ambiguous).
    pub queue: String,
    /// The node that took them.
    pub node: String,
    /// How many they are.
    pub jobs: u64,
    /// The queues that they may have come from. The list's key is `QUEUE:NODE`, and both a queue's
    /// name and a Verk node's id may have colons.
    pub possible_queues: Vec<String>,
    /// The [shard](crate::Config::shards) that it is on.
    pub shard: usize,
}

impl Orphan {
    /// Whether neither its jobs nor the known queues and nodes tell which queue is meant.
    pub fn is_ambiguous(&self) -> bool {
        self.possible_queues.len() > 1
    }

    /// The same list, taken to be of this queue, if that is one of the possible ones.
    pub fn of_queue(&self, queue: &str) -> Option<Self> {
        let possible = self.possible_queues.iter().find(|possible| *possible == queue)?;
        let name = format!("{}:{}", self.queue, self.node);
        Some(Self {
            queue: possible.clone(),
            node: name.get(queue.len() + 1..)?.to_owned(),
            jobs: self.jobs,
            possible_queues: vec![possible.clone()],
            shard: self.shard,
        })
    }

    fn of(shard: usize, UnownedList { mut splits, jobs }: UnownedList) -> Option<Self> {
        let evidence =
            |split: &Split| (split.is_named_by_job, split.is_node_known, split.is_queue_known);
        let best = splits.iter().map(evidence).max()?;
        splits.retain(|split| evidence(split) == best);
        let possible_queues = splits.iter().map(|split| split.queue.clone()).collect();
        let Split { queue, node, .. } = splits.pop()?;
        Some(Self { queue, node, jobs, possible_queues, shard })
    }
}

impl fmt::Display for Orphan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self { queue, node, .. }, jobs) = (self, count(self.jobs, "job"));
        if !self.is_ambiguous() {
            return write!(f, "the unregistered node {node} holds {jobs} of queue {queue}");
        }
        let queues = self.possible_queues.join(" or ");
        write!(f, "an unregistered node holds {jobs} in {queue}:{node}, of queue {queues}")
    }
}

impl Admin {
    /// Searches the whole database for orphaned in-progress lists.
    ///
    /// A running Verk node that has a fixed id does not register, so its lists are among these.
    pub fn orphans(&self) -> Result<Vec<Orphan>> {
        let orphans = self.on_each(|link| {
            let lists = admin::unowned_lists(link)?.into_iter();
            Ok(Vec::from_iter(lists.filter_map(|list| Orphan::of(link.shard(), list))))
        })?;
        Ok(orphans.concat())
    }

    /// Puts an orphan's jobs back at the front of their queue, and says how many moved. If its node
    /// is alive, the list is only registered, to be reaped when that node dies.
    ///
    /// An ambiguous one is refused: settle it with [`Orphan::of_queue`].
    pub fn restore(&self, orphan: &Orphan) -> Result<u64> {
        if orphan.is_ambiguous() {
            let queues = orphan.possible_queues.join("\" or \"");
            let message = format!("the jobs may belong to the queue \"{}\"", Printable(&queues));
            return Err(Error::config(message));
        }
        let mut link = self.link(orphan.shard)?;
        admin::register_list(&mut link, &orphan.queue, &orphan.node)?;
        Ok(fleet::reap(&mut link, &orphan.node, Death::Crash { witness: None })? as u64)
    }
}
