//! Checkpoints, which live beside their jobs. A write gives nothing once the node's epoch has ended.

use serde_json::json;

use crate::error::Result;
use crate::store::transport::{Arguments, Effect, Link, Script};

static CLAIM: Script = Script::new(Effect::Writes, "features/checkpoint/claim");
static SAVE: Script = Script::new(Effect::Writes, "features/checkpoint/save");

pub(crate) fn load(link: &mut Link, name: &str) -> Result<Option<String>> {
    link.read(redis::cmd("GET").arg(link.key(&format!("reverk:checkpoint:{name}"))))
}

/// Says whether the job, which has no id, now has a claim to the name.
pub(crate) fn claim(
    link: &mut Link,
    (node, epoch): (&str, &str),
    queue: &str,
    name: &str,
    only_if_any: bool,
) -> Result<Option<bool>> {
    let request = json!({ "node": node, "epoch": epoch, "queue": queue, "name": name, "only_if_any": only_if_any });
    link.run(&CLAIM, request)
}

/// Says whether the job's crash record was cleared. `crashed` is the job's queue and SHA-1, if it
/// has one.
pub(crate) fn save(
    link: &mut Link,
    (node, epoch): (&str, &str),
    name: &str,
    checkpoint: &str,
    crashed: Option<(&str, &str)>,
) -> Result<Option<bool>> {
    let mut arguments = Arguments::default();
    arguments.attach(checkpoint.as_bytes());
    let (queue, digest) = crashed.unzip();
    let request =
        json!({ "node": node, "epoch": epoch, "name": name, "queue": queue, "digest": digest });
    link.run(&SAVE, arguments.with_json(request))
}
