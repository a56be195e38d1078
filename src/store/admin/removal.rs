//! Taking jobs out of their place, to delete them or to enqueue them now.

use std::collections::HashSet;

use serde_json::json;

use super::place::{InGroup, Location, Mark, STEP_BYTES, STEP_JOBS};
use crate::error::Result;
use crate::store::lifecycle::{self, Revival};
use crate::store::transport::{Arguments, Effect, Link, Named, Script};

static CLEAR: Script = Script::new(Effect::Writes, "admin/clear");
static DELETE_BLOCKED: Script = Script::new(Effect::Writes, "admin/delete_blocked");
static DELETE_QUEUED: Script = Script::new(Effect::Writes, "admin/delete_queued");
static REMOVE: Script = Script::new(Effect::Writes, "admin/remove");

const STEP_BLOCKED: usize = 200;

pub(crate) struct Removal<'a> {
    pub member: &'a [u8],
    pub offset: u64,
}

/// Says how many of the jobs were still there.
pub(crate) fn remove(
    link: &mut Link,
    location: Location<'_>,
    group: Option<InGroup>,
    jobs: &[Removal<'_>],
) -> Result<u64> {
    let blobs = jobs.iter().map(|job| job.member).collect();
    let offsets = Vec::from_iter(jobs.iter().map(|job| job.offset));
    let request = location.with_group(group, json!({ "offsets": offsets }));
    link.run(&REMOVE, Arguments { blobs, ..Arguments::default() }.with_json(request))
}

/// Sends jobs from a set to their queues now, and says how many were still there.
pub(crate) fn retry(
    link: &mut Link,
    location: Location<'_>,
    jobs: &[(&[u8], &Revival)],
) -> Result<u64> {
    match location {
        Location::Set(set) | Location::NewestOf(set) => lifecycle::retry(link, set, jobs),
        Location::Queue(_) | Location::Blocked { .. } => Ok(0),
    }
}

/// Deletes jobs that were read in one stretch of one list of a queue, of which `deepest` marks the last, and
/// says how many were still there.
pub(crate) fn delete_queued(
    link: &mut Link,
    queue: &str,
    mut jobs: Vec<&[u8]>,
    mut deepest: Mark,
) -> Result<u64> {
    let mut count = 0;
    loop {
        let request = json!({ "mark": deepest.to_json(), "jobs": STEP_JOBS, "bytes": STEP_BYTES });
        let request = Location::Queue(queue).with_group(deepest.group, request);
        let arguments = Arguments { blobs: jobs.clone(), ..Arguments::default() };
        let mut reply: Named = link.run(&DELETE_QUEUED, arguments.with_json(request))?;
        let deleted: HashSet<usize> = reply.take("deleted")?;
        count += deleted.len() as u64;
        let Some(offset) = reply.take("further")? else { return Ok(count) };
        deepest = deepest.moved_to(offset, reply.take::<u64>("size")? - deleted.len() as u64);
        let left = jobs.into_iter().enumerate().filter(|(index, _)| !deleted.contains(index));
        jobs = left.map(|(_, job)| job).collect();
    }
}

/// Deletes one chunk of at most `most` jobs from the front, and says how many that was. With `last`,
/// it deletes nothing past that job, and nothing at all unless that job is near where it was.
pub(crate) fn clear_chunk(
    link: &mut Link,
    location: Location<'_>,
    most: u64,
    last: Option<Mark>,
) -> Result<u64> {
    let (jobs, last) = (most.min(STEP_JOBS as u64), last.map(Mark::to_json));
    link.run(&CLEAR, location.with(json!({ "jobs": jobs, "bytes": STEP_BYTES, "last": last })))
}

/// Deletes blocked jobs, which should be given newest first, and says how many were still there.
pub(crate) fn delete_blocked(link: &mut Link, queue: &str, ids: &[String]) -> Result<u64> {
    let step = |ids| link.run::<u64>(&DELETE_BLOCKED, json!({ "queue": queue, "ids": ids }));
    ids.chunks(STEP_BLOCKED).map(step).sum()
}

/// Deletes up to `most` blocked jobs of a queue or of one of its groups, and says how many.
pub(crate) fn clear_blocked(
    link: &mut Link,
    queue: &str,
    group: Option<&str>,
    most: u64,
) -> Result<u64> {
    in_chunks(most, |most| {
        let most = most.min(STEP_BLOCKED as u64);
        link.run(&DELETE_BLOCKED, json!({ "queue": queue, "group": group, "most": most }))
    })
}

/// Repeats a step, which is told how many jobs are left to delete, until it has deleted them or finds none.
pub(crate) fn in_chunks(most: u64, mut step: impl FnMut(u64) -> Result<u64>) -> Result<u64> {
    let mut deleted = 0;
    while deleted < most {
        match step(most - deleted)? {
            0 => break,
            chunk => deleted += chunk,
        }
    }
    Ok(deleted)
}
