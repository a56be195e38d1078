//! Mending what has failed: one job's arguments, or a whole batch.

use std::collections::HashMap;

use super::{Admin, Entry, Place};
use crate::error::{Error, ErrorKind, Result};
use crate::job::{self, BatchState, Stored};
use crate::store::admin as store;
use crate::store::features::batch;
use crate::store::lifecycle::Revival;
use crate::text::Printable;

impl Admin {
    /// As [`retry_now`](Self::retry_now), with other arguments: a JSON array, in the place of the job's
    /// [own](crate::JobRecord::own_args_json). The job keeps its id, its batch, its dependants and its
    /// turn in its sequence. It starts without its checkpoint.
    pub fn repair(&self, entry: &Entry, args_json: &str) -> Result<bool> {
        entry.place.check_retriable()?;
        let repaired = job::with_args(&entry.raw, args_json, self.store.config())?;
        let mut link = self.link(entry.shard)?;
        let revival = Stored::parse(repaired.as_bytes())
            .and_then(|job| Revival::repaired(job, link.now()))
            .map_err(Error::invalid_job)?;
        Ok(store::retry(&mut link, entry.place.location(), &[(&entry.raw, &revival)])? > 0)
    }

    /// Retries the members of a batch that are in `dead`, and says how many. That takes in the members
    /// and the callbacks of the batches within it. Once they have all succeeded, the batch has.
    pub fn retry_batch(&self, id: &str) -> Result<u64> {
        let name = Printable(id);
        let Some(status) = batch::read(&mut self.store.pooled(), id)? else {
            return Err(Error::new(ErrorKind::UnknownJob, format!("no batch has the id {name}")));
        };
        if status.state == BatchState::Cancelled {
            let message = format!("batch {name} was cancelled, so its members cannot run again");
            return Err(Error::invalid_job(message));
        }
        // A dead member that is not tracked has no record, so `dead` itself is searched.
        let (mut within, mut failure) = (HashMap::from([(id.to_owned(), true)]), None);
        let retried = self.shard(0)?.retry_where(&Place::Dead, |entry| {
            let Ok(Stored { extras, .. }) = Stored::parse(&entry.raw) else { return false };
            let called_by = extras.callback.and(extras.after.first()).filter(|it| *it != id);
            extras.batch.iter().chain(called_by).any(|batch| {
                let found = self.is_within(batch, &mut within);
                found.map_err(|error| failure = Some(error)).unwrap_or(false)
            })
        })?;
        failure.map_or(Ok(retried), Err)
    }

    /// `within` says so of the batches that have been looked at, and at first of the outermost one.
    fn is_within(&self, id: &str, within: &mut HashMap<String, bool>) -> Result<bool> {
        if let Some(known) = within.get(id) {
            return Ok(*known);
        }
        let status = batch::read(&mut self.store.pooled(), id)?;
        let outer = status.filter(|it| it.state != BatchState::Cancelled).and_then(|it| it.batch);
        let is_within = outer.map_or(Ok(false), |outer| self.is_within(&outer, within))?;
        within.insert(id.to_owned(), is_within);
        Ok(is_within)
    }
}
