//! Taking jobs out of their place, to delete them or to enqueue them now.

use std::collections::HashSet;

use serde_json::json;

use super::place::{InGroup, Location, Mark, STEP_BYTES, STEP_JOBS};
use crate::error::Result;
use crate::job::{Features, Lock};
use crate::store::transport::{Arguments, Effect, Link, Named, Script};
use crate::store::unique::LockArgument;

static CLEAR: Script = Script::new(Effect::Writes, "admin/clear");
static DELETE_QUEUED: Script = Script::new(Effect::Writes, "admin/delete_queued");
static REMOVE: Script = Script::new(Effect::Writes, "admin/remove");

pub(crate) struct Removal<'a> {
    pub member: &'a [u8],
    pub offset: u64,
    /// Absent to delete the job.
    pub revival: Option<Revival>,
}

/// A job as it goes back into a queue.
pub(crate) struct Revival {
    pub queue: String,
    pub payload: Vec<u8>,
    /// Its id, and a lock to take again if it is free.
    pub lock: Option<(String, Lock)>,
    pub features: Option<Features>,
}

/// Says how many of the jobs were still there.
pub(crate) fn remove(
    link: &mut Link,
    location: Location<'_>,
    group: Option<InGroup>,
    jobs: &[Removal<'_>],
) -> Result<u64> {
    let mut arguments = Arguments::default();
    let mut described = Vec::with_capacity(jobs.len());
    for job in jobs {
        let revival = job.revival.as_ref();
        let lock = revival.and_then(|revival| revival.lock.as_ref());
        described.push(json!({
            "member": arguments.attach(job.member),
            "offset": job.offset,
            "queue": revival.map(|revival| &revival.queue),
            "payload": revival.map(|revival| arguments.attach(&revival.payload)),
            "features": revival.map(|revival| &revival.features),
            "lock": lock.map(|(id, lock)| LockArgument::new(id, lock)),
        }));
    }
    link.run(&REMOVE, arguments.with_json(location.with_group(group, json!({ "jobs": described }))))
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
