//! How many jobs a handler takes in one call.

use std::time::Duration;

use crate::error::{Error, Result};
use crate::time::bounded;

pub(crate) const MAX_CHUNK_JOBS: usize = 10_000;

/// The limits of one call to a handler that takes many jobs, for
/// [`Runner::register_chunks`](crate::Runner::register_chunks). The call begins when any is reached.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Chunks {
    pub(crate) max_jobs: usize,
    pub(crate) max_bytes: usize,
    pub(crate) max_wait: Duration,
}

impl Chunks {
    /// Up to this many jobs in a call, from 1 to 10,000.
    pub fn of(jobs: usize) -> Self {
        Self { max_jobs: jobs, max_bytes: 1 << 20, max_wait: Duration::from_millis(100) }
    }

    /// The most bytes of stored jobs in a call, 1 MiB by default. A larger job gets a call of its own.
    pub fn max_bytes(mut self, bytes: usize) -> Self {
        self.max_bytes = bytes;
        self
    }

    /// How long the first job waits for others, 100 ms by default. It holds no thread meanwhile.
    pub fn max_wait(mut self, wait: Duration) -> Self {
        self.max_wait = bounded(wait);
        self
    }

    pub(crate) fn check(&self, class: &str) -> Result<()> {
        match self.max_jobs {
            1..=MAX_CHUNK_JOBS => Ok(()),
            jobs => Err(Error::config(format!(
                "the chunks of {class} have {jobs} jobs: expected 1 to {MAX_CHUNK_JOBS}"
            ))),
        }
    }

    /// Whether one call may have this much.
    pub(crate) fn allow(&self, jobs: usize, bytes: usize) -> bool {
        jobs <= self.max_jobs && bytes <= self.max_bytes
    }
}
