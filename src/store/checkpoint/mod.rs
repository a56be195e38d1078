//! Checkpoints, which live beside their jobs.

use serde_json::json;

use super::transport::{Arguments, Effect, Link, Script};
use crate::error::Result;

/// The checkpoint of a job that something else has removed goes after this long.
const TTL_MS: u64 = 400 * 86_400_000;

static SAVE: Script = Script::new(Effect::Writes, "checkpoint/save");

pub(crate) fn load(link: &mut Link, name: &str) -> Result<Option<String>> {
    link.read(redis::cmd("GET").arg(link.key(&format!("reverk:checkpoint:{name}"))))
}

/// Says whether the node's epoch still stood, without which nothing is written. `crashed` is the
/// job's queue and SHA-1, if it has a crash record to clear.
pub(crate) fn save(
    link: &mut Link,
    (node, epoch): (&str, &str),
    name: &str,
    checkpoint: &str,
    crashed: Option<(&str, &str)>,
) -> Result<bool> {
    let mut arguments = Arguments::default();
    arguments.attach(checkpoint.as_bytes());
    let (queue, digest) = crashed.unzip();
    let request = json!({ "node": node, "epoch": epoch, "name": name, "ttl_ms": TTL_MS, "queue": queue, "digest": digest });
    link.run(&SAVE, arguments.with_json(request))
}
