//! Moving jobs out of `schedule` and `retry` when their time comes.

use std::time::Duration;

use serde_json::json;

use crate::config::{DeadLimits, Dialect};
use crate::error::Result;
use crate::job::Features;
use crate::store::lifecycle::{DeadArgument, JobTable, WORK_KEY};
use crate::store::transport::{Answer, Effect, Link, Named, Script};
use crate::time;

/// Release c80ce06's work list. Carrying on with the work migrates it.
const FORMER_WORK_KEY: &str = "reverk:work";

static DUE: Script = Script::new(Effect::Reads, "queue/due");
static PROMOTE: Script = Script::new(Effect::Writes, "queue/promote");

pub(super) const BATCH_JOBS: usize = 300;
pub(super) const BATCH_BYTES: usize = 256 << 10;

pub(crate) struct Due {
    /// Each set's name and its due jobs, earliest first.
    pub sets: [(&'static str, Vec<Vec<u8>>); 2],
    /// The wait for the first job that is not yet due.
    pub next_in: Option<Duration>,
}

pub(crate) struct Promotion<'a> {
    pub member: &'a [u8],
    pub payload: String,
    /// `None` sends it to `dead`.
    pub queue: Option<String>,
    pub features: Option<Features>,
}

/// What there is that may fall due.
pub(crate) struct Backlog {
    pub has_jobs: bool,
    pub has_work: bool,
}

/// On an idle fleet this one command is all. It counts a key as often as it is named, so the work
/// list outweighs both sets. Until the namespace `is_migrated`, an earlier release's list counts too.
pub(crate) fn backlog(link: &mut Link, is_migrated: bool) -> Result<Backlog> {
    let mut keys = vec!["schedule", "retry", WORK_KEY, WORK_KEY, WORK_KEY];
    if !is_migrated {
        keys.extend([FORMER_WORK_KEY; 3]);
    }
    let keys: Vec<_> = keys.into_iter().map(|name| link.key(name)).collect();
    let count: u8 = link.read(redis::cmd("EXISTS").arg(keys))?;
    Ok(Backlog { has_jobs: !matches!(count, 0 | 3 | 6), has_work: count >= 3 })
}

pub(crate) fn due(link: &mut Link) -> Result<Answer<Due>> {
    let mut reply: Named = link.run(&DUE, json!({ "jobs": BATCH_JOBS, "bytes": BATCH_BYTES }))?;
    let next_in = reply.take::<Option<f64>>("next_in")?.map(time::seconds);
    let sets = [("schedule", reply.take("schedule")?), ("retry", reply.take("retry")?)];
    reply.answer(Due { sets, next_in })
}

/// Says how many of the jobs this call moved, rather than another node's.
pub(crate) fn promote(
    link: &mut Link,
    set: &str,
    jobs: &[Promotion<'_>],
    dead: DeadLimits,
) -> Result<Answer<usize>> {
    let mut table = JobTable::default();
    for job in jobs {
        table.add_stored(job.queue.as_deref(), job.features.as_ref());
        table.attach("member", job.member);
        table.attach("bytes", job.payload.as_bytes());
    }
    let request = json!({
        "set": set,
        "dead": DeadArgument::from(dead),
        "whole_seconds": link.config().dialect == Dialect::Verk,
    });
    let mut reply: Named = link.run(&PROMOTE, table.into_arguments(request))?;
    let moved = reply.take("moved")?;
    reply.answer(moved)
}
