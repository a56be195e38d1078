//! Storing plain jobs that are for later, which costs Redis less here than in `enqueue.lua`.

use serde::Serialize;

use crate::config::Dialect;
use crate::error::Result;
use crate::job::{Encoded, When};
use crate::store::transport::{Arguments, Effect, Link, Script};
use crate::time::{from_epoch, millis, to_epoch};

static SCHEDULE: Script = Script::new(Effect::Writes, "queue/schedule");

#[derive(Serialize)]
struct Request {
    whole_seconds: bool,
    jobs: Vec<Due>,
}

/// When a job is due, as scripts take it.
#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Due {
    WaitMs(u64),
    At(f64),
}

impl Due {
    pub fn of(when: When) -> Option<Self> {
        match when {
            When::Now => None,
            When::In(wait) => Some(Self::WaitMs(millis(wait).max(1))),
            When::At(at) => Some(Self::At(to_epoch(from_epoch(at)))),
        }
    }
}

/// Stores all of the jobs and gives true, or stores none because one has a feature or is due.
pub(super) fn schedule_if_plain(link: &mut Link, jobs: &[Encoded<'_>]) -> Result<bool> {
    // The script decides by Redis's clock. This only saves sending it a job that is clearly due.
    let now = link.now();
    let is_due = |job: &Encoded<'_>| matches!(job.when, When::At(at) if at <= now);
    let due_if_plain =
        |job: &Encoded<'_>| Due::of(job.when).filter(|_| job.extras.is_none() && !is_due(job));
    let Some(times) = jobs.iter().map(due_if_plain).collect() else { return Ok(false) };
    let request = Request { whole_seconds: link.config().dialect == Dialect::Verk, jobs: times };
    let blobs = jobs.iter().map(|job| job.payload.as_bytes()).collect();
    link.run(&SCHEDULE, Arguments { blobs, ..Arguments::default() }.with(&request))
}
