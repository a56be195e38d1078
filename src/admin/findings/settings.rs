//! Checks of the server, of cron entries, and of groups that are paused.

use std::collections::HashSet;
use std::time::SystemTime;

use super::finding::first_few;
use super::{Finding, Severity, Subject, server, shards};
use crate::admin::words::count;
use crate::admin::{Admin, CronInfo, GroupState, Overview};
use crate::error::Result;
use crate::report::NodeReport;
use crate::store::admin::{queues_with_group_settings, read_nodes};

pub(super) fn examine(admin: &Admin) -> Result<Vec<Finding>> {
    let overview = admin.overview()?;
    let mut findings = match admin.shard_count() {
        1 => server::examine(admin)?,
        _ => shards::examine(admin, &overview)?,
    };
    if !admin.is_missing(0) {
        let nodes = read_nodes(&mut admin.store.pooled(), true)?.into_iter();
        let reports = Vec::from_iter(nodes.filter(|node| node.is_alive).filter_map(|it| it.report));
        let entries = admin.cron()?;
        findings.extend(first_few(
            entries.iter().filter_map(|it| cron(it, &reports, overview.read_at)),
        ));
        findings.extend(paused_groups(admin, &overview)?);
    }
    Ok(findings)
}

fn cron(entry: &CronInfo, nodes: &[NodeReport], now: SystemTime) -> Option<Finding> {
    let CronInfo { name, class, queue, .. } = entry;
    let known = HashSet::from([&**class, class.trim_start_matches("Elixir.")]);
    // An older node names no classes.
    let lacks_class = |node: &NodeReport| {
        !node.classes.is_empty() && !node.classes.iter().any(|class| known.contains(&**class))
    };
    let mut servers = nodes.iter().filter(|node| node.queues.contains(queue)).peekable();
    let (message, remedy) = if let Some(problem) = &entry.problem {
        (
            format!("{name} made no job at its last tick: {problem}"),
            "Put the entry again, or remove it.",
        )
    } else if entry.is_overdue(now) {
        (format!("{name} is overdue"), "Start a node that is built with the feature `cron`.")
    } else if !entry.is_paused && servers.peek().is_some() && servers.all(lacks_class) {
        (
            format!("{name} enqueues {class}, which no live node of {queue} has a handler for"),
            "Correct the entry's class or its queue, or deploy the handler.",
        )
    } else {
        return None;
    };
    let finding = Finding::new("cron", Severity::Warning, message);
    Some(finding.about(Subject::Cron(name.clone())).advise(remedy))
}

fn paused_groups(admin: &Admin, overview: &Overview) -> Result<Vec<Finding>> {
    // A queue whose keys are broken has a finding of its own.
    let queues = overview.queues.iter().filter(|it| it.problem.is_none()).map(|it| it.name.clone());
    let mut findings = Vec::new();
    for queue in queues_with_group_settings(&mut admin.store.pooled(), &Vec::from_iter(queues))? {
        let groups = admin.stopped_groups(&queue)?.into_iter();
        findings.extend(groups.filter(|group| group.state == GroupState::Paused).map(|group| {
            let (key, waiting) = (group.key, count(group.size + group.blocked, "job"));
            let message = format!("group {key} of {queue} is paused, with {waiting} waiting");
            Finding::new("groups", Severity::Warning, message)
                .about(Subject::Group { queue: queue.clone(), key })
                .advise("`reverk resume QUEUE --group KEY` starts it again.")
        }));
    }
    Ok(first_few(findings))
}
