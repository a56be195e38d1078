//! The settings that only a runner has.

use std::collections::{BTreeMap, HashSet};
use std::ops::RangeInclusive;
use std::time::Duration;

use super::{Config, Rate, names};
use crate::error::{Error, Result};

pub(super) const THREADS: RangeInclusive<u64> = 1..=4096;
pub(super) const SHARDS: RangeInclusive<u64> = 1..=64;
pub(super) const GRACE_MS: RangeInclusive<u64> = 100..=3_600_000;
pub(super) const STACK_BYTES: RangeInclusive<u64> = 256 << 10..=1 << 30;
pub(super) const WEIGHTS: RangeInclusive<u64> = 1..=1_000_000;
pub(super) const HEARTBEAT_MS: RangeInclusive<u64> = 10..=3_600_000;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Settings {
    pub threads: usize,
    /// `None` leaves it to Rust, which reads `RUST_MIN_STACK`.
    pub stack_bytes: Option<usize>,
    pub disconnect_grace: Option<Duration>,
    /// Names with their weights, in the order given.
    pub queues: Vec<(String, u32)>,
    pub strict_order: bool,
    pub queue_threads: BTreeMap<String, usize>,
    pub limits: BTreeMap<String, QueueLimits>,
    pub shutdown_timeout: Duration,
    pub node_id: Option<String>,
    pub sidekiq_presence: bool,
    pub schedule_own_queues: bool,
    pub dead: DeadLimits,
    pub unknown_class_timeout: Duration,
}

/// Fleet-wide limits as the program's code sets them.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct QueueLimits {
    pub concurrency: Option<u32>,
    pub rate: Option<Rate>,
    /// The same for each of the queue's groups.
    pub group_concurrency: Option<u32>,
    pub group_rate: Option<Rate>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct DeadLimits {
    pub jobs: u32,
    pub age: Duration,
    /// Jobs that died within this time are kept however many they are, as after a bad deploy.
    pub spared: Duration,
    /// Whether the limits apply at all.
    pub is_trimmed: bool,
}

impl Default for Settings {
    fn default() -> Self {
        const DAY: Duration = Duration::from_secs(86_400);
        Self {
            threads: 10,
            stack_bytes: None,
            disconnect_grace: None,
            queues: vec![("default".to_owned(), 1)],
            strict_order: false,
            queue_threads: BTreeMap::new(),
            limits: BTreeMap::new(),
            shutdown_timeout: Duration::from_secs(25),
            node_id: None,
            sidekiq_presence: false,
            schedule_own_queues: false,
            dead: DeadLimits { jobs: 10_000, age: 180 * DAY, spared: 7 * DAY, is_trimmed: true },
            unknown_class_timeout: DAY,
        }
    }
}

impl Settings {
    /// Checks what builder methods, which cannot fail, have set.
    pub fn check(&self, config: &Config) -> Result<()> {
        check_threads(self.threads)?;
        if let Some(grace) = self.disconnect_grace {
            check_range(
                "the disconnect grace in milliseconds",
                crate::time::millis(grace),
                GRACE_MS,
            )?;
        }
        if let Some(bytes) = self.stack_bytes {
            check_range("a worker's stack size in bytes", bytes as u64, STACK_BYTES)?;
        }
        let heartbeat = u64::try_from(config.heartbeat.as_millis()).unwrap_or(u64::MAX);
        check_range("the heartbeat in milliseconds", heartbeat, HEARTBEAT_MS)?;
        check_queues(&self.queues)?;
        for (queue, threads) in &self.queue_threads {
            names::check_queue(queue)?;
            check_threads(*threads).map_err(|error| error.context(format!("queue \"{queue}\"")))?;
        }
        for (queue, limits) in &self.limits {
            names::check_queue(queue)?;
            limits.rate.iter().chain(&limits.group_rate).try_for_each(Rate::check)?;
        }
        check_range("the size of the dead set", self.dead.jobs.into(), 1..=u32::MAX.into())?;
        self.node_id.as_deref().map_or(Ok(()), names::check_node_id)
    }
}

pub(super) fn check_queues(queues: &[(String, u32)]) -> Result<()> {
    if queues.is_empty() {
        return Err(Error::config("no queue is named: expected at least one"));
    }
    let mut seen = HashSet::new();
    for (queue, weight) in queues {
        names::check_queue(queue)?;
        check_weight(*weight)?;
        if !seen.insert(queue) {
            return Err(Error::config(format!(
                "queue \"{queue}\" is named twice: name it once, with a weight"
            )));
        }
    }
    Ok(())
}

pub(crate) fn check_threads(threads: usize) -> Result<()> {
    check_range("the number of threads", threads as u64, THREADS)
}

pub(crate) fn check_shards(shards: usize) -> Result<()> {
    check_range("the number of shards", shards as u64, SHARDS)
}

pub(crate) fn check_weight(weight: u32) -> Result<()> {
    check_range("a queue's weight", weight.into(), WEIGHTS)
}

fn check_range(what: &str, value: u64, range: RangeInclusive<u64>) -> Result<()> {
    if range.contains(&value) {
        return Ok(());
    }
    Err(Error::config(format!("{what} is {value}: expected {} to {}", range.start(), range.end())))
}
