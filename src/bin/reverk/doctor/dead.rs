//! Checks whether a node is about to delete dead jobs because there are too many.

use reverk::admin::Admin;

use super::{Finding, Status};
use crate::failure::Result;
use crate::terminal::count;

/// What a node keeps unless it is told otherwise.
const DEFAULT_LIMIT: u32 = 10_000;

pub fn examine(admin: &Admin) -> Result<Option<Finding>> {
    let mut nodes = admin.nodes()?;
    // Verk's nodes have no version of reverk.
    nodes.retain(|node| node.is_alive && node.version.is_some());
    let (trimmer, limit) = match nodes.iter().min_by_key(|node| node.dead_limit.unwrap_or(u32::MAX))
    {
        Some(node) => (format!("node {}", node.id), node.dead_limit),
        None => ("a node with the default settings".to_owned(), Some(DEFAULT_LIMIT)),
    };
    // Each shard is trimmed to the limit.
    let (dead, set) = match admin.shard_count() {
        1 => (admin.totals()?.dead, "dead"),
        _ => {
            let sizes = admin.overview()?.shards.into_iter().map(|shard| shard.totals.dead);
            (sizes.max().unwrap_or(0), "one shard's dead")
        }
    };
    let Some(limit) = limit.map(u64::from).filter(|limit| dead > *limit) else { return Ok(None) };
    let message = format!(
        "{set} has {}, and {trimmer} keeps {limit}: as jobs die, it deletes up to {} of the oldest",
        count(dead, "job"),
        dead - limit
    );
    let advice = "Unless `keep_dead` is set, a job is safe for a week after it dies. Retry or export those \
         that you need, or set REVERK_TRIM_DEAD=false on every node.";
    Ok(Some(Finding::new("dead", Status::Warning, message).advise(advice)))
}
