//! Checks of where a namespace's shards are, and of each server that has some.

use std::collections::BTreeMap;

use crate::admin::{Admin, MissingShard, Overview, QueueInfo, QueueState, ShardInfo};

use super::{Finding, Severity, Subject, server};
use crate::admin::words::count;
use crate::error::Result;

/// Takes the place of the checks of one server.
pub(super) fn examine(admin: &Admin, overview: &Overview) -> Result<Vec<Finding>> {
    let Overview { shards, queues, .. } = overview;
    let mut by_primary = BTreeMap::<_, Vec<_>>::new();
    for shard in shards {
        by_primary.entry(shard.primary.as_deref()).or_default().push(shard.shard);
    }
    let (mut findings, mut stops_with_any) = (Vec::new(), false);
    for (primary, numbers) in &by_primary {
        let admin = admin.shard(numbers[0])?;
        stops_with_any |= admin.server()?.requires_full_coverage == Some(true);
        let mut of_server = server::examine(&admin)?;
        if let Some(primary) = primary {
            of_server.iter_mut().for_each(|it| it.message = format!("{primary}: {}", it.message));
        }
        findings.append(&mut of_server);
    }

    let warning = |message: String| Finding::new("shards", Severity::Warning, message);
    let mut of_shards = Vec::from_iter(admin.missing_shards().iter().map(missing));
    of_shards.extend(without_nodes(shards));
    of_shards.extend(queues.iter().filter_map(|queue| partly_served(queue, shards)));
    let loads = Vec::from_iter(by_primary.values().map(Vec::len));
    if let (Some(least), Some(most)) = (loads.iter().min(), loads.iter().max())
        && most - least > 1
    {
        let message = format!("one primary has {most} of them, and another {least}");
        of_shards.push(
            warning(message).advise("Give each primary one range of slots, all alike in size."),
        );
    }
    if stops_with_any {
        let message = "while one primary is down, the Cluster stops all of them".to_owned();
        of_shards.push(warning(message).advise("Set cluster-require-full-coverage to no."));
    }
    if of_shards.is_empty() {
        let message = format!("{} on {}", shards.len(), count(loads.len() as u64, "server"));
        of_shards.push(Finding::new("shards", Severity::Ok, message));
    }
    findings.extend(of_shards.into_iter().map(|finding| finding.about(Subject::Shards)));
    Ok(findings)
}

fn missing(MissingShard { shard: number, error, .. }: &MissingShard) -> Finding {
    Finding::new("shards", Severity::Problem, format!("shard {number} is missing: {error}"))
        .advise("Its jobs wait until it is back, and the other checks leave it out.")
}

const REDEPLOY: &str =
    "Restart the workers with REVERK_SHARDS set, and check that they reach every primary.";

/// Nodes from before a split know only shard 0. If no node runs at all, other checks say so.
fn without_nodes(shards: &[ShardInfo]) -> Option<Finding> {
    let (unserved, served): (Vec<_>, Vec<_>) = shards.iter().partition(|it| it.totals.nodes == 0);
    if unserved.is_empty() || served.is_empty() {
        return None;
    }
    let jobs = unserved.iter().map(|it| it.totals.enqueued + it.totals.scheduled + it.totals.retry);
    let jobs: u64 = jobs.sum();
    let message =
        format!("no live node serves {}: {} waiting", named(&unserved), count(jobs, "job"));
    let severity = if jobs > 0 { Severity::Problem } else { Severity::Warning };
    Some(Finding::new("shards", severity, message).advise(REDEPLOY))
}

/// Only some of the workers may have been redeployed since a split.
fn partly_served(queue: &QueueInfo, shards: &[ShardInfo]) -> Option<Finding> {
    let lacks_node =
        |it: &&ShardInfo| it.totals.nodes > 0 && it.unserved_queues.contains(&queue.name);
    let unserved = Vec::from_iter(shards.iter().filter(lacks_node));
    if unserved.is_empty() || queue.state == QueueState::Unserved || queue.is_paused {
        return None;
    }
    let message = format!("no live node serves {} on {}", queue.name, named(&unserved));
    Some(Finding::new("shards", Severity::Problem, message).advise(REDEPLOY))
}

fn named(shards: &[&ShardInfo]) -> String {
    let numbers = Vec::from_iter(shards.iter().map(|it| it.shard.to_string())).join(", ");
    format!("{} {numbers}", if shards.len() == 1 { "shard" } else { "shards" })
}
