//! Sending scheduled, retrying and dead jobs to their queues now.

use serde_json::json;

use super::jobs::{Cell, JobTable};
use crate::error::Result;
use crate::job::{Features, Stored, unreadable};
use crate::store::transport::{Effect, Link, Named, Script};

static RETRY: Script = Script::new(Effect::Writes, "lifecycle/retry");

/// A job as it goes back into a queue.
pub(crate) struct Revival {
    queue: String,
    payload: Vec<u8>,
    features: Option<Features>,
    tags: Vec<String>,
    is_repaired: bool,
}

impl Revival {
    pub fn new(job: Stored<'_>, now: f64) -> Result<Self, String> {
        let (queue, features) = (job.home_queue()?.into_owned(), job.features());
        let tags = job.indexed_tags();
        let payload =
            unreadable::unwrap(&job).unwrap_or_else(|| job.into_revived(now).into_bytes());
        Ok(Self { queue, payload, features, tags, is_repaired: false })
    }

    /// For a job whose arguments have changed, so that the old ones' checkpoint and lock must go.
    pub fn repaired(job: Stored<'_>, now: f64) -> Result<Self, String> {
        Ok(Self { is_repaired: true, ..Self::new(job, now)? })
    }
}

/// Takes each job's bytes in the set, and says how many of the jobs were still there. A dead job
/// whose id has passed to another runs under a new one.
pub(crate) fn retry(link: &mut Link, set: &str, jobs: &[(&[u8], &Revival)]) -> Result<u64> {
    let mut table = JobTable::default();
    for (member, revival) in jobs {
        table.add_stored(Some(&revival.queue), revival.features.as_ref());
        table.set("tags", (!revival.tags.is_empty()).then_some(Cell::Texts(&revival.tags)));
        table.flag("is_repaired", revival.is_repaired);
        table.attach("member", member);
        table.attach("bytes", &revival.payload);
    }
    let mut reply: Named = link.run(&RETRY, table.into_arguments(json!({ "set": set })))?;
    let mut moved: u64 = reply.take("moved")?;
    for number in reply.take::<Vec<usize>>("renamed")? {
        let (member, revival) = jobs[number - 1];
        let renamed = Stored::parse(&revival.payload).map(Stored::into_unlinked_copy);
        if let Ok(renamed) = renamed.and_then(|job| Revival::new(job, link.now())) {
            let renamed = Revival { is_repaired: revival.is_repaired, ..renamed };
            moved += retry(link, set, &[(member, &renamed)])?;
        }
    }
    Ok(moved)
}
