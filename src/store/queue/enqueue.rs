//! Storing new jobs.

use redis::cmd;

use super::admit::enqueue_by_script;
use super::replace::replace;
use super::schedule::schedule_if_plain;
use crate::error::{ErrorKind, Result};
use crate::job::{Companion, Encoded, When};
pub(crate) use crate::store::cron::Tick;
use crate::store::transport::combiner::MAX_JOB_BYTES;
use crate::store::transport::{Effect, Link, Request};

/// A job of this size marks its queue for so long. `shared/large.lua` says why, and has the same numbers.
const LARGE_BYTES: usize = 1 << 20;
const MARKED_SECONDS: u64 = 7 * 86_400;

/// Stores the jobs in one atomic step. For each, gives the id of the job that it duplicates,
/// if any. Gives nothing for a tick that has been served.
pub(crate) fn enqueue(
    link: &mut Link,
    jobs: &[Encoded<'_>],
    tick: Option<&Tick<'_>>,
) -> Result<Vec<Option<String>>> {
    let Some(first) = jobs.first() else { return Ok(Vec::new()) };
    if first.is_replacing && jobs.len() == 1 {
        let holder = replace(link, first)?;
        return link.await_replicas().map(|()| vec![holder]);
    }
    let is_plain = |job: &Encoded<'_>| {
        job.when == When::Now && job.extras.is_none() && job.queue == first.queue
    };
    if tick.is_some() || !jobs.iter().all(is_plain) {
        // The combiner would send a larger job alone too, but only after it had been copied.
        let is_single = tick.is_none() && jobs.len() == 1 && first.payload.len() <= MAX_JOB_BYTES;
        return match is_single.then(|| Companion::of(first)).flatten() {
            Some(job) => share_script(link, first.queue, &job).map(|()| vec![None]),
            None => run_script(link, jobs, tick),
        };
    }
    let queue = first.queue;
    match jobs {
        [job] => link
            .combiner()
            .push(queue, &job.payload, |jobs| push(link, queue, jobs).map(|()| Vec::new()))?,
        _ => push(link, queue, &Vec::from_iter(jobs.iter().map(|job| &*job.payload)))?,
    }
    Ok(vec![None; jobs.len()])
}

fn run_script(
    link: &mut Link,
    jobs: &[Encoded<'_>],
    tick: Option<&Tick<'_>>,
) -> Result<Vec<Option<String>>> {
    let duplicates = if tick.is_none() && schedule_if_plain(link, jobs)? {
        vec![None; jobs.len()]
    } else {
        enqueue_by_script(link, jobs, tick)?
    };
    link.await_replicas().map(|()| duplicates)
}

/// A script costs Redis as much as some fifty of the jobs in it.
fn share_script(link: &mut Link, queue: &str, job: &Companion) -> Result<()> {
    let shared = link.script_combiner().push(queue, job, |jobs| {
        let jobs = Vec::from_iter(jobs.iter().map(|job| job.encoded()));
        run_script(link, &jobs, None).map(|_| Vec::new())
    });
    match shared {
        // Nothing has been stored, and it may be only another thread's job that needs the broken key.
        Err(error)
            if error.kind() == ErrorKind::Redis && error.to_string().contains("WRONGTYPE") =>
        {
            run_script(link, &[job.encoded()], None).map(drop)
        }
        result => result,
    }
}

fn push(link: &mut Link, queue: &str, jobs: &[&str]) -> Result<()> {
    if jobs.iter().any(|job| job.len() >= LARGE_BYTES) {
        let mark = link.key(&format!("reverk:large:{queue}"));
        // No job is stored yet, so a lost answer leaves nothing in doubt.
        link.read::<()>(cmd("SET").arg((mark, 1, "EX", MARKED_SECONDS)))?;
    }
    let mut register = cmd("SADD");
    register.arg(link.key("queues")).arg(queue);
    let key = link.key(&format!("queue:{queue}"));
    let mut push = cmd("LPUSH");
    push.arg(&key).arg(jobs);
    let request = Request { lead: Some(&register), command: &push, effect: Effect::Writes };
    link.send(&request).map_err(|error| match error.kind() {
        ErrorKind::Redis => error.context(key),
        _ => error,
    })?;
    link.await_replicas()
}
