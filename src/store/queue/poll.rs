//! Asks which of many queues have jobs, without a connection for each.

use std::sync::Arc;
use std::time::Duration;

use redis::{Cmd, Value, cmd};

use super::common::queue_key;
use crate::error::Result;
use crate::store::features::group::signal::signal_key;
use crate::store::transport::{Effect, Link};

const QUEUES_PER_COMMAND: usize = 128;

pub(crate) struct Poll(Vec<Cmd>);

impl Poll {
    pub fn new(link: &Link, queues: &[Arc<str>]) -> Self {
        Self::in_chunks(link, queues, QUEUES_PER_COMMAND)
    }

    pub fn finds_any(&self, link: &mut Link) -> Result<bool> {
        Ok(self.ask(link)?.contains(&true))
    }

    /// Most polls find nothing, so single queues are asked only where their chunk has a job.
    pub(super) fn find(link: &mut Link, queues: &[Arc<str>]) -> Result<Vec<bool>> {
        let mut found = Vec::with_capacity(queues.len());
        let chunks = Self::new(link, queues).ask(link)?;
        for (has_job, queues) in chunks.into_iter().zip(queues.chunks(QUEUES_PER_COMMAND)) {
            found.extend(match has_job {
                true => Self::in_chunks(link, queues, 1).ask(link)?,
                false => vec![false; queues.len()],
            });
        }
        Ok(found)
    }

    fn in_chunks(link: &Link, queues: &[Arc<str>], chunk: usize) -> Self {
        let keys = |queue: &Arc<str>| [queue_key(link, queue), signal_key(link, queue)];
        let exists = |queues: &[Arc<str>]| {
            cmd("EXISTS").arg(Vec::from_iter(queues.iter().flat_map(keys))).take()
        };
        Self(queues.chunks(chunk).map(exists).collect())
    }

    fn ask(&self, link: &mut Link) -> Result<Vec<bool>> {
        let replies = link.pipeline(&self.0, Effect::Reads, Duration::ZERO)?;
        Ok(replies.into_iter().map(|reply| reply != Value::Int(0)).collect())
    }
}
