//! The limits of `dead`, as scripts take them.

use serde::Serialize;

use crate::config::DeadLimits;
use crate::time;

/// What `dead` keeps, as `dead.lua` takes it.
#[derive(Serialize)]
pub(in crate::store) struct DeadArgument {
    jobs: u32,
    seconds: u64,
    spared_seconds: u64,
    is_trimmed: bool,
}

impl From<DeadLimits> for DeadArgument {
    fn from(dead: DeadLimits) -> Self {
        Self {
            jobs: dead.jobs,
            seconds: time::bounded(dead.age).as_secs(),
            spared_seconds: dead.spared.as_secs(),
            is_trimmed: dead.is_trimmed,
        }
    }
}
