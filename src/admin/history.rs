//! Finding jobs by their tags.

use super::{Admin, JobInfo};
use crate::error::Result;
use crate::store::admin as store;
use crate::store::features::history;

impl Admin {
    /// The latest jobs that have this [tag](crate::JobOptions::tag), newest first, whether they wait,
    /// run or have ended. It finds up to `limit` of them, and at most 1,000.
    pub fn tagged(&self, tag: &str, limit: usize) -> Result<Vec<JobInfo>> {
        let records = {
            let link = &mut self.store.pooled();
            let ids = history::ids(link, tag.trim(), limit)?;
            store::records(link, &ids, true)?
        };
        records.into_iter().flatten().map(|record| self.read_record(record)).collect()
    }
}
