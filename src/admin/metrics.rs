//! Runs, failures and timings for each job class.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use super::Admin;
use super::histogram::Histogram;
use crate::error::{Error, Result};
use crate::metrics::{CRASHES, Counts, FAILURES, NO_COUNTS, RUN_TIME, WAIT_TIME, difference};
use crate::store::metrics::{self, Class, Window};
use crate::time::from_epoch;

/// What the fleet's handlers for one class have done in some stretch of time. Nodes report it
/// every few seconds, so the newest runs are not yet in it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ClassMetrics {
    /// The class. Beyond 500 classes, the rest are counted together as `(other)`.
    pub class: String,
    /// How many times its handler was called and came to an end, failed runs included.
    pub runs: u64,
    /// How many of those failed.
    pub failures: u64,
    /// How many nodes died while they held a job of this class. On shards, a death counts once for
    /// each shard on which the node held one.
    pub crashes: u64,
    /// How long the runs took, middleware included.
    pub run_time: Histogram,
    /// How long jobs waited between entering their queue and starting, if they say when they entered.
    /// A job that was recovered from a dead node does not.
    pub wait_time: Histogram,
}

/// One minute or one hour of a class's history.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ClassPeriod {
    /// When it began.
    pub start: SystemTime,
    /// A minute, or an hour.
    pub length: Duration,
    /// The runs that nodes reported in it.
    pub metrics: ClassMetrics,
}

impl Admin {
    /// Each class's running totals, by name. They start again after a week without a run.
    pub fn class_totals(&self) -> Result<Vec<ClassMetrics>> {
        let (_, classes) = self.read_metrics(None, window(Duration::ZERO)?, 0)?;
        Ok(by_name(classes.into_iter().map(|class| (class.name, class.totals))))
    }

    /// The classes that have run lately, by name. `last` is at most a week, and reaches back to a
    /// whole minute, or if it is over an hour, to a whole hour.
    pub fn class_metrics(&self, last: Duration) -> Result<Vec<ClassMetrics>> {
        let (_, classes) = self.read_metrics(None, window(last)?, 1)?;
        Ok(by_name(classes.into_iter().filter_map(|class| {
            let (_, before) = class.history.first()?;
            Some((class.name, difference(&class.totals, before)))
        })))
    }

    /// What [`class_metrics`](Self::class_metrics) gives for one class, for each minute or hour,
    /// oldest first. Those without a run are there too, and the last is still going on.
    pub fn class_history(&self, class: &str, last: Duration) -> Result<Vec<ClassPeriod>> {
        let window @ Window { seconds, step } = window(last)?;
        let (now, found) = self.read_metrics(Some(class), window, 1000)?;
        let until = |second: u64| {
            found.iter().fold(NO_COUNTS, |sum, Class { totals, history, .. }| {
                let next = history.iter().find(|(start, _)| *start >= second);
                add(&sum, next.map_or(totals, |(_, totals)| totals))
            })
        };
        let period = |start: u64| ClassPeriod {
            start: from_epoch(start as f64),
            length: Duration::from_secs(step),
            metrics: ClassMetrics::new(
                class.into(),
                &difference(&until(start + step), &until(start)),
            ),
        };
        Ok((now.saturating_sub(seconds) / step..=now / step).map(|n| period(n * step)).collect())
    }

    /// Nodes report to shard 0, but a crash is counted on the shard that its jobs are recovered on.
    fn read_metrics(
        &self,
        class: Option<&str>,
        window: Window,
        most: usize,
    ) -> Result<(u64, Vec<Class>)> {
        let shards = self.on_each(|link| metrics::read(link, class, window, most))?;
        let now = shards.first().map_or(0, |(now, _)| *now);
        Ok((now, shards.into_iter().flat_map(|(_, classes)| classes).collect()))
    }
}

impl ClassMetrics {
    fn new(class: String, counts: &Counts) -> Self {
        let (run_time, wait_time) =
            (Histogram::at(counts, RUN_TIME), Histogram::at(counts, WAIT_TIME));
        let (failures, crashes) = (counts[FAILURES], counts[CRASHES]);
        Self { class, runs: run_time.count(), failures, crashes, run_time, wait_time }
    }
}

fn window(last: Duration) -> Result<Window> {
    Window::of(last.as_secs())
        .ok_or_else(|| Error::config("metrics are kept for seven days: ask for no more than that"))
}

fn by_name(classes: impl Iterator<Item = (String, Counts)>) -> Vec<ClassMetrics> {
    let mut sums = BTreeMap::new();
    for (class, counts) in classes {
        sums.entry(class).and_modify(|sum| *sum = add(sum, &counts)).or_insert(counts);
    }
    sums.into_iter().map(|(class, counts)| ClassMetrics::new(class, &counts)).collect()
}

fn add(one: &Counts, other: &Counts) -> Counts {
    std::array::from_fn(|at| one[at].saturating_add(other[at]))
}
