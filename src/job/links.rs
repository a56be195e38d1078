//! How a new job is tied to others: its batch, what it comes after, and what follows its death.

use serde::{Deserialize, Serialize};

use crate::config::names;
use crate::error::{Error, Result};

/// The most that one job or batch may come after.
pub(crate) const MAX_DEPENDENCIES: usize = 1000;

/// Which of a batch's callbacks a job is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Callback {
    /// Its [`on_complete`](crate::NewBatch::on_complete).
    Complete,
    /// Its [`on_success`](crate::NewBatch::on_success).
    Success,
}

/// The ids, each once, in the order in which they were given.
pub(crate) fn checked_dependencies(ids: &[String]) -> Result<Vec<String>> {
    let mut seen = std::collections::HashSet::new();
    let distinct = Vec::from_iter(ids.iter().filter(|id| seen.insert(*id)).cloned());
    if distinct.len() > MAX_DEPENDENCIES {
        return Err(Error::invalid_job(format!(
            "it comes after {} others, and the limit is {MAX_DEPENDENCIES}: put them in a batch, \
             and come after that",
            distinct.len()
        )));
    }
    distinct.iter().try_for_each(|id| names::check("id", id))?;
    Ok(distinct)
}
