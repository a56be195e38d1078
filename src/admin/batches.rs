//! Batches and workflows.

use super::page::Names;
use super::{Admin, Cursor, Page};
use crate::error::Result;
use crate::job::{BatchStatus, Workflow};
use crate::store::features::{batch, dependency};

impl Admin {
    /// Up to `limit` of the batches with this text, in any case, in their names or ids.
    ///
    /// Those under way come first, newest first, and then those that have ended. Of the newest 500 of
    /// each kind, those with failed members come before all others.
    pub fn batches(&self, text: &str, from: Cursor, limit: usize) -> Result<Page<BatchStatus>> {
        let link = &mut self.store.pooled();
        let (total, first) = batch::list(link, 0, true)?;
        let read = |offset| Ok(batch::list(link, offset, false)?.1);
        let ids = Names { total, first, last: Vec::new() }.page(text, &from, limit, read)?;
        ids.read(|ids| batch::describe(link, &ids))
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
