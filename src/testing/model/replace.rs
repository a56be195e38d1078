//! Replacing: a new job takes the place of the one that has its id.

use super::State;
use crate::error::Result;
use crate::job::{Encoded, JobState, Status, cannot_replace};

impl State {
    /// Says whether the job has been stored. If not, no job that may yet run has its id.
    pub(super) fn replace(&mut self, job: &Encoded<'_>) -> Result<bool> {
        let Some(&key) = self.ids.get(&job.id) else { return Ok(false) };
        let old = &self[key];
        let is_over = old.is_ended() && !old.may_return;
        let reason = match &old.payload {
            _ if old.batch.is_some() => "it is a batch",
            _ if is_over && self.is_pinned(key) => "jobs that come after it have yet to end",
            _ if is_over => return Ok(false),
            None => "it is a duplicate, and waits for the job that does its work",
            _ if old.state() == JobState::Running => "it is running on harness",
            Some(payload) => {
                let job = job.in_place_of(payload.as_bytes())?;
                self.swap(key, &job);
                return Ok(true);
            }
        };
        Err(cannot_replace(&job.id, reason))
    }

    fn swap(&mut self, key: super::Key, job: &Encoded<'_>) {
        let has_ended = self[key].is_ended();
        self.withdraw(key);
        self.dead.retain(|dead| *dead != key);
        self.free_lock(key);
        self.restart_steps(key);
        if let Some(name) = self[key].extras.checkpoint.take() {
            self.checkpoints.remove(&name);
        }
        let fresh = Status::new(&job.id, JobState::Blocked, job.class, job.queue);
        let created_at = Some(self.system_time());
        let record = &mut self[key];
        record.status = Status { created_at, sequence: record.status.sequence.take(), ..fresh };
        record.extras = job.extras.as_deref().cloned().unwrap_or_default();
        (record.newest_args, record.has_run, record.crashes) = (None, false, 0);
        self.load(key, job);
        if has_ended {
            self.revive(key)
        } else {
            self.announce(key)
        }
        self.review_all();
    }
}
