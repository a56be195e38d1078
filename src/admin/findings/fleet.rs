//! The checks that are cheap enough to make at every call.

use std::time::{Duration, SystemTime};

use super::finding::{NAMED, first_few};
use crate::admin::{
    Admin, Cursor, NodeDeath, NodeInfo, Overview, QueueInfo, QueueState, SequenceInfo, ShardInfo,
    Suspect, Totals,
};

use super::{Finding, Severity, Subject};
use crate::admin::words::count;
use crate::admin::words::rough;
use crate::error::Result;

/// A shorter wait may be a deploy, or a queue that Sidekiq's workers serve unseen.
const LONG_WAIT: Duration = Duration::from_secs(60);
/// What a node keeps in `dead` unless it is told otherwise.
const DEFAULT_DEAD_LIMIT: u32 = 10_000;
const HOUR: Duration = Duration::from_secs(3600);

pub(super) fn examine(admin: &Admin) -> Result<Vec<Finding>> {
    let Overview { read_at, totals, nodes, mut queues, shards } = admin.overview()?;
    queues.sort_by_key(QueueInfo::attention_order);
    let or_ok = |check, findings: Vec<Finding>, message: String| match findings.is_empty() {
        true => vec![Finding::new(check, Severity::Ok, message)],
        false => findings,
    };
    let of_queues = queues.iter().filter_map(queue_finding).collect();
    let mut of_nodes = node_findings(&nodes, &totals);
    of_nodes.extend(death_finding(&admin.recent_deaths()?, read_at));
    let mut findings = or_ok("nodes", of_nodes, format!("{} alive", totals.nodes));
    findings.extend(or_ok(
        "queues",
        of_queues,
        "no job waits in a queue that nobody serves".into(),
    ));
    // Sequences and the nodes' reports are on shard 0.
    if !admin.is_missing(0) {
        let sequences = admin.sequences("", Cursor::default(), 10 * NAMED)?.entries;
        findings.extend(first_few(sequences.into_iter().filter_map(halt_finding)));
        findings.extend(dead_finding(&nodes, &shards));
    }
    Ok(findings)
}

fn node_findings(nodes: &[NodeInfo], totals: &Totals) -> Vec<Finding> {
    let mut findings = Vec::new();
    if totals.nodes == 0 {
        let finding =
            Finding::new("nodes", Severity::Warning, "none is alive").about(Subject::Nodes);
        findings.push(finding.advise("Start a worker. Sidekiq's own workers are not seen here."));
    }
    for node in nodes {
        let warning = |message: String| {
            Finding::new("nodes", Severity::Warning, message).about(Subject::Node(node.id.clone()))
        };
        if !node.is_alive {
            let held =
                warning(format!("{} is dead and holds {}", node.id, count(node.held, "job")));
            findings.extend((node.held > 0).then(|| {
                match totals.nodes {
                    0 => Finding { severity: Severity::Problem, ..held }
                        .advise("Start a node: it will put them back into their queues."),
                    _ => held.advise("A live node will put them back shortly."),
                }
            }));
            continue;
        }
        if node.is_quiet {
            let message = format!("{} is quiet", node.id);
            findings.push(warning(message).advise("`reverk unquiet NODE` has it take jobs again."));
        }
        findings.extend(node.suspects.iter().map(|job| suspect_finding(job, node)));
        for job in node.running.iter().filter(|job| job.is_stuck) {
            let message = format!("{} {} is stuck on {}", job.class, job.id, node.id);
            findings.push(
                warning(message).advise("It ignores its timeout; a restart of the node ends it."),
            );
        }
    }
    findings
}

fn suspect_finding(job: &Suspect, node: &NodeInfo) -> Finding {
    let Suspect { class, id, implicated_in, crashes_left, .. } = job;
    let doing = if job.is_running { "runs" } else { "waits its turn" };
    let message = format!(
        "{class} {id} {doing} on {} as a suspect: it was held through two crashes, may have \
         caused {implicated_in} since, and is dead after {crashes_left} more",
        node.id
    );
    Finding::new("nodes", Severity::Warning, message)
        .about(Subject::Node(node.id.clone()))
        .advise("Suspects start a moment apart, to find the cause. One that finishes is cleared.")
}

fn death_finding(deaths: &[NodeDeath], now: SystemTime) -> Option<Finding> {
    let lately = Vec::from_iter(deaths.iter().filter(|death| death.at + HOUR > now));
    let (nodes, last) = (count(lately.len() as u64, "node"), &lately.first()?.node);
    let message = format!("{nodes} died in the last hour, most lately {last}");
    Some(
        Finding::new("nodes", Severity::Warning, message)
            .about(Subject::Node(last.clone()))
            .advise("`reverk nodes` lists the deaths."),
    )
}

fn queue_finding(queue: &QueueInfo) -> Option<Finding> {
    let name = &queue.name;
    if let Some(problem) = &queue.problem {
        let finding = Finding::new("queues", Severity::Problem, format!("{name}: {problem}"));
        return Some(
            finding
                .about(Subject::Queue(name.clone()))
                .advise("No job of it runs as it should until that is mended."),
        );
    }
    let waiting = count(queue.size, "job");
    let (severity, message, advice) = if queue.state == QueueState::Unused {
        let message = format!("{name} has a pause or a limit, but has never had a job or a node");
        (Severity::Warning, message, "If it is mistyped, run `reverk remove-queue QUEUE`.")
    } else if queue.is_paused {
        let message = format!("{name} is paused, with {waiting} waiting");
        (Severity::Warning, message, "`reverk resume QUEUE` starts it again.")
    } else if queue.limit == Some(0) {
        let message = format!("{name} has a limit of 0, with {waiting} waiting");
        (Severity::Warning, message, "`reverk limit QUEUE --concurrency none` lifts it.")
    } else if queue.size > 0 && queue.state == QueueState::Unserved {
        (
            if queue.latency < LONG_WAIT { Severity::Warning } else { Severity::Problem },
            format!(
                "no live node serves {name}: {waiting} waiting, latency {}",
                rough(queue.latency)
            ),
            "Add it to a node's REVERK_QUEUES. Sidekiq's own workers are not seen here.",
        )
    } else if queue.state == QueueState::Behind {
        let message =
            format!("{name} is behind: {waiting} waiting, latency {}", rough(queue.latency));
        (Severity::Warning, message, "Add threads or nodes, or raise its limits.")
    } else {
        return None;
    };
    Some(
        Finding::new("queues", severity, message)
            .about(Subject::Queue(name.clone()))
            .advise(advice),
    )
}

fn halt_finding(SequenceInfo { key, first, blocked, is_halted }: SequenceInfo) -> Option<Finding> {
    let blocked = count(blocked, "job");
    let message = format!("the sequence {key} has halted with {blocked} blocked: {first} is dead");
    let finding =
        Finding::new("sequences", Severity::Warning, message).about(Subject::Sequence(key));
    is_halted.then(|| finding.advise("`reverk retry ID` or `reverk delete ID` lets it go on."))
}

fn dead_finding(nodes: &[NodeInfo], shards: &[ShardInfo]) -> Option<Finding> {
    // Verk's nodes have no version of reverk.
    let trimmers = nodes.iter().filter(|node| node.is_alive && node.version.is_some());
    let (trimmer, limit) = match trimmers.min_by_key(|node| node.dead_limit.unwrap_or(u32::MAX)) {
        Some(node) => (format!("node {}", node.id), node.dead_limit?),
        None => ("a node with the default settings".to_owned(), DEFAULT_DEAD_LIMIT),
    };
    // Each shard is trimmed to the limit.
    let set = if shards.len() == 1 { "dead" } else { "one shard's dead" };
    let dead = shards.iter().map(|shard| shard.totals.dead).max()?;
    let excess = dead.checked_sub(limit.into()).filter(|excess| *excess > 0)?;
    let message = format!(
        "{set} has {}, and {trimmer} keeps {limit}: as jobs die, it deletes up to {excess} of the oldest",
        count(dead, "job"),
    );
    let remedy = "Unless `keep_dead` is set, a job is safe for a week after it dies. Retry or export those \
         that you need, or set REVERK_TRIM_DEAD=false on every node.";
    Some(Finding::new("dead", Severity::Warning, message).about(Subject::Dead).advise(remedy))
}
