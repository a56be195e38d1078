//! One reading of a whole namespace: its totals, queues and nodes.

use std::time::SystemTime;

use super::Admin;
use super::fleet::NodeInfo;
use super::queues::{self, QueueInfo};
use crate::error::Result;
use crate::store::admin::{self, Census, Detail, NodeReading};
use crate::time;

/// Counts over the whole namespace.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Totals {
    /// Jobs waiting in queues.
    pub enqueued: u64,
    /// Jobs that wait for other jobs.
    pub blocked: u64,
    /// Jobs that nodes hold: running, or about to.
    pub busy: u64,
    /// Jobs that are not yet due.
    pub scheduled: u64,
    /// Failed jobs waiting for their next attempt.
    pub retry: u64,
    /// Jobs that have failed for good.
    pub dead: u64,
    /// Attempts ever finished, failed ones included.
    pub processed: u64,
    /// Attempts that ever failed.
    pub failed: u64,
    /// Jobs ever taken back from dead nodes.
    pub recovered: u64,
    /// Dead jobs that nodes ever deleted to keep `dead` within its limits.
    pub trimmed: u64,
    /// Live nodes.
    pub nodes: u64,
}

/// The totals, with the queues and nodes that they were added up from.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Overview {
    /// When it was read, by Redis's clock.
    pub read_at: SystemTime,
    /// As [`Admin::totals`] gives them.
    pub totals: Totals,
    /// As [`Admin::queues`] gives them.
    pub queues: Vec<QueueInfo>,
    /// As [`Admin::nodes`] gives them.
    pub nodes: Vec<NodeInfo>,
    /// The shards that were read, each with its own totals.
    pub shards: Vec<ShardInfo>,
}

/// One [shard's](crate::Config::shards) part in an [`Overview`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ShardInfo {
    /// Its number, from 0.
    pub shard: usize,
    /// The member of a Cluster that has it, as `HOST:PORT`.
    pub primary: Option<String>,
    /// Its counts. A node serves every shard, so each counts it.
    pub totals: Totals,
    /// The queues that have jobs waiting here, and no live node that takes them from here.
    pub unserved_queues: Vec<String>,
}

/// One day's counts.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Day {
    /// The UTC date, as `YYYY-MM-DD`.
    pub date: String,
    /// Attempts finished, failed ones included.
    pub processed: u64,
    /// Attempts that failed.
    pub failed: u64,
}

impl Admin {
    /// Counts over the whole namespace. They are read one after another, so on a busy fleet a
    /// moving job may be counted twice or not at all.
    pub fn totals(&self) -> Result<Totals> {
        Ok(Totals::of(&Census::sum(self.census(Detail::Sizes)?)))
    }

    /// The totals, queues and nodes, for the cost of the queues alone.
    pub fn overview(&self) -> Result<Overview> {
        Ok(self.overview_of(self.census(Detail::Everything)?))
    }

    /// Every queue, by name.
    ///
    /// Some producers, such as Verk, do not register their queues, so keys are searched too: all
    /// of the database's at an admin's first call, and from then on 10,000 for each call and each
    /// five seconds between calls.
    pub fn queues(&self) -> Result<Vec<QueueInfo>> {
        Ok(self.overview()?.queues)
    }

    /// One queue, if [`queues`](Self::queues) would list it. No keys are searched.
    pub fn queue(&self, name: &str) -> Result<Option<QueueInfo>> {
        Ok(self.overview_of(self.on_each(|link| admin::census_of(link, name))?).queues.pop())
    }

    /// The counts of the last `days` days (at most ten years), ending with today.
    pub fn history(&self, days: u32) -> Result<Vec<Day>> {
        let mut link = self.any_link();
        let now = link.refresh_clock().map(|()| link.now())?;
        drop(link);
        let dates: Vec<_> = (0..days.min(3660))
            .rev()
            .map(|ago| time::date(now - f64::from(ago) * 86_400.0))
            .collect();
        let shards = self.on_each(|link| admin::daily_counts(link, &dates))?;
        let day = |(at, date): (usize, String)| {
            let counts = || shards.iter().filter_map(|days| days.get(at));
            let processed = counts().map(|(processed, _)| processed).sum();
            Day { date, processed, failed: counts().map(|(_, failed)| failed).sum() }
        };
        Ok(dates.into_iter().enumerate().map(day).collect())
    }

    /// One for each covered shard.
    fn census(&self, detail: Detail) -> Result<Vec<Census>> {
        self.on_each(|link| admin::census(link, &self.discovery, detail))
    }

    fn overview_of(&self, parts: Vec<Census>) -> Overview {
        let shard = |(&number, census): (&usize, &Census)| {
            let primary = self.stores[number].primary().map(|primary| primary.to_string());
            let is_served = |queue: &String| {
                census.nodes.iter().any(|node| node.is_alive && node.held.contains_key(queue))
            };
            let waiting = census.queues.iter().filter(|queue| queue.size > 0).map(|it| &it.name);
            let unserved_queues = waiting.filter(|queue| !is_served(queue)).cloned().collect();
            ShardInfo { shard: number, primary, totals: Totals::of(census), unserved_queues }
        };
        let shards = self.covered.iter().zip(&parts).map(shard).collect();
        let census = Census::sum(parts);
        let (totals, held) = (Totals::of(&census), queues::held(&census.nodes));
        let nodes = NodeReading::sum(vec![self.uncovered_reports(), census.nodes]);
        let nodes: Vec<_> = nodes.into_iter().map(NodeInfo::of).collect();
        let queues = queues::describe(census.queues, &nodes, &held, census.now);
        Overview { read_at: time::from_epoch(census.now), totals, queues, nodes, shards }
    }
}

impl Totals {
    fn of(Census { counts, nodes, queues, .. }: &Census) -> Self {
        Self {
            enqueued: queues.iter().map(|queue| queue.size).sum(),
            blocked: queues.iter().map(|queue| queue.blocked).sum(),
            busy: nodes.iter().flat_map(|node| node.held.values()).sum(),
            scheduled: counts.scheduled,
            retry: counts.retry,
            dead: counts.dead,
            processed: counts.processed,
            failed: counts.failed,
            recovered: counts.recovered,
            trimmed: counts.trimmed,
            nodes: nodes.iter().filter(|node| node.is_alive).count() as u64,
        }
    }
}
