//! Moving jobs out of `schedule` and `retry` when their time comes.

use std::time::Duration;

use serde_json::json;

use super::script::{self, Arguments};
use super::session::dead_argument;
use super::{Answer, Link};
use crate::config::{DeadLimits, Dialect};
use crate::error::Result;
use crate::time;

const BATCH_JOBS: usize = 300;
const BATCH_BYTES: usize = 256 << 10;

pub(crate) struct Due {
    /// Each set's name and its due jobs, earliest first.
    pub sets: [(&'static str, Vec<Vec<u8>>); 2],
    /// The wait for the first job that is not yet due.
    pub next_in: Option<Duration>,
}

pub(crate) struct Promotion<'a> {
    pub member: &'a [u8],
    pub payload: String,
    /// `None` sends it to `dead`.
    pub queue: Option<String>,
}

impl Link {
    pub fn due(&mut self) -> Result<Answer<Due>> {
        let (now, next, complaint, schedule, retry): (f64, String, Vec<u8>, _, _) =
            self.run(&script::DUE, json!({ "jobs": BATCH_JOBS, "bytes": BATCH_BYTES }))?;
        let next_in = next.parse().ok().map(|next: f64| time::seconds(next - now));
        Ok(Answer::new(
            Due { sets: [("schedule", schedule), ("retry", retry)], next_in },
            &complaint,
        ))
    }

    /// Says how many of the jobs this call moved, rather than another node's.
    pub fn promote(
        &mut self,
        set: &str,
        jobs: &[Promotion<'_>],
        dead: DeadLimits,
    ) -> Result<Answer<usize>> {
        let mut arguments = Arguments::default();
        for job in jobs {
            arguments.attach(job.member);
            arguments.attach(job.payload.as_bytes());
        }
        let request = json!({
            "set": set,
            "dead": dead_argument(dead),
            "whole_seconds": self.store.config.dialect == Dialect::Verk,
            "queues": jobs.iter().map(|job| job.queue.as_deref().unwrap_or("")).collect::<Vec<_>>(),
        });
        let (moved, complaint): (usize, Vec<u8>) =
            self.run(&script::PROMOTE, arguments.with(&request))?;
        Ok(Answer::new(moved, &complaint))
    }
}
