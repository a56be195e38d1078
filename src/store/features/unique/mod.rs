//! The locks of unique jobs.

use serde_json::json;

use crate::error::Result;
use crate::job::Lock;
use crate::store::transport::{Effect, Link, Script};

static START: Script = Script::new(Effect::Writes, "features/unique/start");

/// Frees a lock that is held until the start, and returns the newest arguments, if any.
pub(crate) fn start(link: &mut Link, id: &str, lock: &Lock) -> Result<Option<String>> {
    link.run(&START, json!({ "id": id, "digest": lock.digest, "release": !lock.until_finished }))
}

/// The arguments that a duplicate has given to this job, if one has.
pub(crate) fn newest_args(link: &mut Link, id: &str) -> Result<Option<String>> {
    link.read(redis::cmd("GET").arg(link.key(&format!("reverk:args:{id}"))))
}
