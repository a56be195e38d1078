//! Batches and workflows.

use super::Admin;
use crate::error::Result;
use crate::job::{BatchStatus, Workflow};
use crate::store::features::{batch, dependency};

impl Admin {
    /// Up to `limit` batches from `offset` on: those under way, newest first, and then those that
    /// are complete.
    pub fn batches(&self, offset: u64, limit: usize) -> Result<Vec<BatchStatus>> {
        let (mut link, mut found, mut next) = (self.store.pooled(), Vec::new(), offset);
        while found.len() < limit {
            let wanted = (limit - found.len()).min(batch::PAGE);
            let (page, count) = batch::list(&mut link, next, wanted)?;
            found.extend(page);
            next = next.saturating_add(wanted as u64);
            if next >= count {
                break;
            }
        }
        Ok(found)
    }

    /// How many batches are under way, or complete and still kept.
    pub fn batch_count(&self) -> Result<u64> {
        Ok(batch::list(&mut self.store.pooled(), 0, 0)?.1)
    }

    /// A tracked job or a batch, with the nearest 60 that are linked to it.
    pub fn workflow(&self, id: &str) -> Result<Option<Workflow>> {
        dependency::workflow(&mut self.store.pooled(), id)
    }

    /// Ends a wait for jobs that are gone without a trace, as when a worker that knows no batches
    /// has run them. Gives false if there was nothing to wait for.
    ///
    /// A job or a batch that is blocked stops waiting for what it comes after. Any other batch
    /// counts its pending members, of which it may have 20,000, as cancelled.
    pub fn release_blocked(&self, id: &str) -> Result<bool> {
        let link = &mut self.store.pooled();
        Ok(dependency::release(link, id)? || batch::give_up_members(link, id)?)
    }
}
