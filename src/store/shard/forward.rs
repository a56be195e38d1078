//! Moves jobs to the same queue on shard 0, exactly once, though no script can reach two shards.
//!
//! A batch first goes to an outbox on its own shard, under a random token. Shard 0 takes a copy
//! and remembers the token, and only then is the outbox emptied. Any node can carry on from any step.

use redis::cmd;
use serde_json::json;

use crate::error::Result;
use crate::job::random_hex;
use crate::store::transport::{Arguments, Effect, Link, Script};

static STAGE: Script = Script::new(Effect::Writes, "shard/stage");
static RECEIVE: Script = Script::new(Effect::Writes, "shard/receive");
static RELEASE: Script = Script::new(Effect::Writes, "shard/release");

const BATCH_JOBS: usize = 500;
const BATCH_BYTES: usize = 1 << 20;
/// Beyond this many on shard 0 a backlog stays spread, or one primary would have to hold it all.
const ENOUGH_JOBS: usize = 2000;
const REPLICA_WAIT_MS: u32 = 500;

/// The queues whose outbox is not empty.
pub(crate) fn unfinished(link: &mut Link) -> Result<Vec<String>> {
    link.read(cmd("HKEYS").arg(link.key("reverk:outboxes")))
}

pub(crate) enum Forwarded {
    Batch,
    Nothing,
    /// Shard 0 has enough of the queue's jobs for now.
    NotYet,
}

pub(crate) fn forward_batch(from: &mut Link, first: &mut Link, queue: &str) -> Result<Forwarded> {
    let waiting: usize = first.read(cmd("LLEN").arg(first.key(&format!("queue:{queue}"))))?;
    let most = if waiting < ENOUGH_JOBS { BATCH_JOBS } else { 0 };
    // Read before the outbox, so that if it is still the last below, the batch has not come since.
    let source = format!("{}:{queue}", from.shard());
    let last: Option<String> =
        first.read(cmd("HGET").arg(first.key("reverk:forwarded")).arg(&source))?;

    let request =
        json!({ "queue": queue, "token": random_hex(8), "jobs": most, "bytes": BATCH_BYTES });
    let Some((token, jobs)): Option<(String, Vec<Vec<u8>>)> = from.run(&STAGE, request)? else {
        return Ok(if most == 0 { Forwarded::NotYet } else { Forwarded::Nothing });
    };
    await_replica(from)?;

    let arguments =
        Arguments { blobs: jobs.iter().map(Vec::as_slice).collect(), ..Default::default() };
    let request = json!({ "queue": queue, "source": source, "last": last, "token": token });
    if first.run(&RECEIVE, arguments.with_json(request))? {
        await_replica(first)?;
        from.run::<()>(&RELEASE, json!({ "queue": queue, "token": token }))?;
    }
    Ok(Forwarded::Batch)
}

/// These jobs may be old, and a failover is to cost no more than the newest. So a replica gets a
/// moment to catch up even if the configuration does not insist on it.
fn await_replica(link: &mut Link) -> Result<()> {
    if link.config().wait_replicas > 0 {
        return link.await_replicas();
    }
    let waited = link.read::<String>(cmd("INFO").arg("replication")).and_then(|info| {
        match info.contains("state=online") {
            true => link.read(cmd("WAIT").arg(1).arg(REPLICA_WAIT_MS)),
            false => Ok(()),
        }
    });
    // Either command may be denied.
    waited.or_else(|error| if error.is_lost_contact() { Err(error) } else { Ok(()) })
}
