//! Where jobs go in place of Redis when users test their handlers.

use std::collections::VecDeque;

use parking_lot::Mutex;

use crate::config::Config;
use crate::job::{Encoded, Stored, When};

pub(crate) struct Outbox {
    pub config: Config,
    pub jobs: Mutex<VecDeque<Waiting>>,
}

pub(crate) struct Waiting {
    pub id: String,
    pub payload: String,
    pub queue: String,
    pub when: When,
    lock: Option<String>,
}

impl Outbox {
    pub fn new(config: Config) -> Self {
        Self { config, jobs: Mutex::default() }
    }

    /// Keeps the job, unless it duplicates a waiting one, whose id is then returned.
    pub(super) fn add(&self, job: &Encoded<'_>) -> Option<String> {
        let mut jobs = self.jobs.lock();
        if let Some(lock) = &job.lock
            && let Some(holder) =
                jobs.iter_mut().find(|waiting| waiting.lock.as_ref() == Some(&lock.digest))
        {
            if lock.newest_wins
                && let Ok(mut stored) = Stored::parse(holder.payload.as_bytes())
            {
                stored.replace_args(job.args.to_owned());
                holder.payload = stored.to_json();
            }
            return Some(holder.id.clone());
        }
        jobs.push_back(Waiting {
            id: job.id.clone(),
            payload: job.payload.clone(),
            queue: job.queue.to_owned(),
            when: job.when,
            lock: job.lock.as_ref().map(|lock| lock.digest.clone()),
        });
        None
    }
}
