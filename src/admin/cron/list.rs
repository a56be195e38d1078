//! Listing cron entries.

use std::collections::BTreeMap;
use std::time::SystemTime;

use crate::admin::Admin;
use crate::error::Result;
use crate::report::{CronReport, CronSummary};
use crate::store::admin;
use crate::store::cron::{self, State};
use crate::time::from_epoch;

/// A cron entry that is kept in Redis, or that live nodes have in code.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CronInfo {
    /// The name by which nodes share it.
    pub name: String,
    /// Its timetable.
    pub expression: String,
    /// The zone of the timetable.
    pub time_zone: String,
    /// The class of its jobs.
    pub class: String,
    /// Their queue.
    pub queue: String,
    /// The first 200 characters of their arguments.
    pub args_preview: String,
    /// When a tick was last served.
    pub last_tick: Option<SystemTime>,
    /// The next tick, unless the entry is paused. It is in the past while no node serves it.
    pub next_tick: Option<SystemTime>,
    /// How many live nodes have it in code.
    pub nodes: usize,
    /// Whether it is kept in Redis, where it can be changed and removed.
    pub is_stored: bool,
    /// Whether its ticks are passed over.
    pub is_paused: bool,
    /// What the expression will do, if that is not what it seems to say, as with `*/45` minutes.
    pub warning: Option<String>,
    /// Why the last tick of a stored entry made no job.
    pub problem: Option<String>,
}

impl Admin {
    /// Every cron entry, by name.
    pub fn cron(&self) -> Result<Vec<CronInfo>> {
        self.cron_entries(&self.cron_names()?)
    }

    /// The name of every cron entry, in order. With thousands, this is far cheaper than the entries.
    pub fn cron_names(&self) -> Result<Vec<String>> {
        let mut names = cron::stored_names(&mut self.store.pooled())?;
        names.extend(self.cron_in_code()?.into_keys());
        names.sort();
        names.dedup();
        Ok(names)
    }

    /// The cron entries of these names, less any that there is not.
    pub fn cron_entries(&self, names: &[String]) -> Result<Vec<CronInfo>> {
        let states = cron::read_all(&mut self.store.pooled(), names)?;
        let are_stored = states.iter().all(|state| state.is_stored);
        let mut in_code = if are_stored { BTreeMap::new() } else { self.cron_in_code()? };
        let describe = |state: State| match state.is_stored {
            true => Some(CronInfo::stored(state)),
            false => Some(CronInfo::in_code(in_code.remove(&state.name)?, state)),
        };
        Ok(states.into_iter().filter_map(describe).collect())
    }

    /// The cron entry of this name.
    pub fn cron_entry(&self, name: &str) -> Result<Option<CronInfo>> {
        Ok(self.cron_entries(&[name.to_owned()])?.pop())
    }

    /// What each live node says of each of its entries, by the entry's name.
    fn cron_in_code(&self) -> Result<BTreeMap<String, Vec<CronReport>>> {
        let mut entries = BTreeMap::<_, Vec<_>>::new();
        let nodes = admin::read_nodes(&mut self.store.pooled(), true)?;
        let reports = nodes.into_iter().filter(|node| node.is_alive).filter_map(|node| node.report);
        for report in reports.flat_map(|report| report.cron) {
            entries.entry(report.name.clone()).or_default().push(report);
        }
        Ok(entries)
    }
}

impl CronInfo {
    /// Whether a tick has waited for a node for more than ten seconds, at this time by Redis's clock.
    pub fn is_overdue(&self, now: SystemTime) -> bool {
        let late = self.next_tick.and_then(|due| now.duration_since(due).ok());
        late.is_some_and(|late| late.as_secs() >= 10)
    }

    fn stored(state: State) -> Self {
        Self::new(state.summary().unwrap_or_default(), state)
    }

    fn in_code(reports: Vec<CronReport>, mut state: State) -> Self {
        // During a deploy, nodes may differ on the timetable. The last to start is shown.
        let declared = state.summary().unwrap_or_default();
        let is_declared = |report: &&CronReport| report.expression == declared.expression;
        let shown =
            reports.iter().find(is_declared).or(reports.first()).cloned().unwrap_or_default();
        let alike = reports.iter().filter(|report| report.expression == shown.expression);
        state.due = alike.filter_map(|report| report.next_tick).reduce(f64::max);

        let CronReport { expression, time_zone, class, queue, args, .. } = shown;
        let warning = declared.warning.filter(|_| expression == declared.expression);
        let summary = CronSummary { expression, time_zone, class, queue, args, warning };
        Self { nodes: reports.len(), ..Self::new(summary, state) }
    }

    pub(super) fn new(summary: CronSummary, state: State) -> Self {
        let CronSummary { expression, time_zone, class, queue, args, warning } = summary;
        Self {
            name: state.name,
            expression,
            time_zone,
            class,
            queue,
            args_preview: args,
            last_tick: state.last.map(from_epoch),
            next_tick: state.due.filter(|_| !state.is_paused).map(from_epoch),
            nodes: 0,
            is_stored: state.is_stored,
            is_paused: state.is_paused,
            warning,
            problem: state.problem,
        }
    }
}
