//! Cron entries: those kept in Redis, and how far the ticks of those in code have been served.

#[cfg(feature = "cron")]
pub(crate) mod change;

use redis::cmd;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::transport::{Effect, Link, Script};
use crate::error::{Error, ErrorKind, Result};
use crate::report::CronSummary;

static READ: Script = Script::new(Effect::Reads, "cron/read");

const STEP_ENTRIES: usize = 500;
const STEP_BYTES: usize = 1 << 20;

/// A tick that enqueued jobs stand for: they are stored only by the first node to serve it.
#[derive(Serialize)]
pub(crate) struct Tick<'a> {
    pub name: &'a str,
    pub due: f64,
    /// For a stored entry, the revision that the job was made from, and the tick after this one.
    pub revision: Option<&'a str>,
    pub next: Option<f64>,
}

/// What Redis has under an entry's name, which may be nothing. Times are whole epoch seconds.
#[derive(Default, Deserialize)]
#[serde(default)]
#[cfg_attr(not(feature = "cron"), allow(dead_code, reason = "only entries' lists are read"))]
pub(crate) struct State {
    pub name: String,
    #[serde(rename = "summary")]
    pub summary_json: Option<String>,
    /// Changes with the timetable and the job.
    pub revision: Option<String>,
    pub is_stored: bool,
    pub is_paused: bool,
    /// Why the last tick of a stored entry made no job.
    pub problem: Option<String>,
    pub last: Option<f64>,
    /// The next tick of a stored entry.
    pub due: Option<f64>,
    /// The time up to which the ticks of an entry in code have been served.
    pub mark: Option<f64>,
    /// Empty unless it was asked for.
    pub job: String,
    pub read_at: f64,
}

impl State {
    pub fn summary(&self) -> Option<CronSummary> {
        serde_json::from_str(self.summary_json.as_deref()?).ok()
    }
}

/// The state under each name, without jobs.
pub(crate) fn read_all(link: &mut Link, names: &[String]) -> Result<Vec<State>> {
    let mut states = Vec::with_capacity(names.len());
    while states.len() < names.len() {
        let step = read_some(link, &names[states.len()..], false)?;
        states.extend(step);
    }
    Ok(states)
}

/// The states under the first of these names: at least one, and as many as one step allows.
pub(crate) fn read_some(link: &mut Link, names: &[String], with_jobs: bool) -> Result<Vec<State>> {
    let names = &names[..names.len().min(STEP_ENTRIES)];
    let request = json!({ "names": names, "with_jobs": with_jobs, "bytes": STEP_BYTES });
    let (read_at, entries): (f64, Vec<_>) = link.run(&READ, request)?;
    let parse = |(state, job): (Vec<u8>, Vec<u8>)| {
        let state = serde_json::from_str(&String::from_utf8_lossy(&state)).map_err(|error| {
            Error::new(ErrorKind::Redis, format!("a cron entry cannot be read: {error}"))
        })?;
        Ok(State { job: String::from_utf8_lossy(&job).into_owned(), read_at, ..state })
    };
    entries.into_iter().map(parse).collect()
}

#[cfg(feature = "cron")]
pub(crate) fn read(link: &mut Link, name: &str, with_job: bool) -> Result<State> {
    Ok(read_some(link, &[name.to_owned()], with_job)?.pop().unwrap_or_default())
}

/// The names of the stored entries, in order.
pub(crate) fn stored_names(link: &mut Link) -> Result<Vec<String>> {
    const STEP: usize = 5000;
    let mut names = Vec::<String>::new();
    loop {
        let after = names.last().map_or("-".to_owned(), |last| format!("({last}"));
        let mut range = cmd("ZRANGE");
        range.arg(link.key("reverk:cron-names")).arg(after).arg(&["+", "BYLEX", "LIMIT", "0"]);
        let step: Vec<String> = link.read(range.arg(STEP))?;
        let is_last = step.len() < STEP;
        names.extend(step);
        if is_last {
            return Ok(names);
        }
    }
}
