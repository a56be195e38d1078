//! Lends a limited queue's slots and starts, which shard 0 counts for all the shards.

use std::time::Duration;

use serde_json::json;

use crate::error::Result;
use crate::store::fleet::Identity;
use crate::store::transport::{Effect, Link, Script};

static LEND: Script = Script::new(Effect::Writes, "shard/lend");

pub(crate) struct LoanRequest<'a> {
    pub queue: &'a str,
    /// Rises with each request of the process, so that one which comes late changes nothing.
    pub serial: u64,
    /// The slots that the node uses now, on all shards.
    pub running: usize,
    /// How many more jobs it would start.
    pub wanted: usize,
    /// Starts that were granted and not used: their [`Grant::logged_at`], and how many.
    pub unused_starts: Vec<(u64, usize)>,
}

#[derive(Default)]
pub(crate) struct Grant {
    pub jobs: usize,
    /// How long until the rate allows more than that; zero if the rate is not what is lacking.
    pub wait: Duration,
    /// The time under which the starts were logged, if the queue has a rate.
    pub logged_at: Option<u64>,
}

/// Gives nothing if the queue has no limit. `first` reaches shard 0.
pub(crate) fn lend(
    first: &mut Link,
    identity: &Identity,
    request: &LoanRequest<'_>,
) -> Result<Option<Grant>> {
    let request = json!({
        "node": identity.node,
        "owner": identity.owner,
        "queue": request.queue,
        "serial": request.serial,
        "running": request.running,
        "wanted": request.wanted,
        "unused_starts": request.unused_starts,
    });
    let reply: Option<(usize, u64, Option<u64>)> = first.run(&LEND, request)?;
    Ok(reply.map(|(jobs, wait_ms, logged_at)| Grant {
        jobs,
        wait: Duration::from_millis(wait_ms),
        logged_at,
    }))
}
