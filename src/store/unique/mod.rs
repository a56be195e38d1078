//! The locks of unique jobs.

use std::time::Duration;

use serde::Serialize;
use serde_json::json;

use super::transport::{Effect, Link, Script};
use crate::error::Result;
use crate::job::Lock;
use crate::time::millis;

static START: Script = Script::new(Effect::Writes, "unique/start");

/// A lock as `locks.lua` takes it.
#[derive(Serialize)]
pub(super) struct LockArgument<'a> {
    digest: &'a str,
    id: &'a str,
    ttl_ms: u64,
}

impl<'a> LockArgument<'a> {
    pub fn new(id: &'a str, lock: &'a Lock) -> Self {
        // The lock may have come from a job's JSON, and Redis refuses a time that is out of range.
        let ttl_ms = millis(Duration::from_millis(lock.ttl_ms.max(1)));
        Self { digest: &lock.digest, id, ttl_ms }
    }
}

/// Frees a lock that is held until the start, and returns the newest arguments, if any.
pub(crate) fn start(link: &mut Link, id: &str, lock: &Lock) -> Result<Option<String>> {
    link.run(
        &START,
        json!({ "lock": LockArgument::new(id, lock), "release": !lock.until_finished }),
    )
}

/// The arguments that a duplicate has given to this job, if one has.
pub(crate) fn newest_args(link: &mut Link, id: &str) -> Result<Option<String>> {
    link.read(redis::cmd("GET").arg(link.key(&format!("reverk:args:{id}"))))
}
