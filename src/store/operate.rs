//! What operators change.

use serde_json::json;

use super::inspect::{STEP_BYTES, STEP_JOBS};
use super::script::{self, Arguments, LockArgument};
use super::{Link, Location};
use crate::config::Rate;
use crate::error::Result;
use crate::job::Lock;

/// A fleet-wide setting of one queue.
pub(crate) enum Control {
    Paused(bool),
    Limit(Option<u32>),
    Rate(Option<Rate>),
}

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
}

impl Link {
    pub fn set_control(&mut self, queue: &str, control: Control) -> Result<()> {
        let (control, value) = match control {
            Control::Paused(paused) => ("paused", paused.then(|| "1".to_owned())),
            Control::Limit(limit) => ("limit", limit.map(|most| most.to_string())),
            Control::Rate(rate) => ("rate", rate.map(Rate::to_stored)),
        };
        self.run(
            &script::SET_CONTROL,
            json!({ "queue": queue, "control": control, "value": value }),
        )
    }

    /// Says how many of the jobs were still there.
    pub fn remove(&mut self, location: Location<'_>, jobs: &[Removal<'_>]) -> Result<u64> {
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
                "lock": lock.map(|(id, lock)| LockArgument::new(id, lock)),
            }));
        }
        self.run(&script::REMOVE, arguments.with_json(location.with(json!({ "jobs": described }))))
    }

    /// Deletes one chunk of at most `most` jobs, and says how many that was.
    pub fn clear_chunk(&mut self, location: Location<'_>, most: u64) -> Result<u64> {
        self.run(
            &script::CLEAR,
            location.with(json!({ "jobs": most.min(STEP_JOBS as u64), "bytes": STEP_BYTES })),
        )
    }

    pub fn register_list(&mut self, queue: &str, node: &str) -> Result<()> {
        self.run(&script::REGISTER_LIST, json!({ "queue": queue, "node": node }))
    }
}
