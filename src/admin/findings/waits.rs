//! Checks for jobs that nothing will run, and for waits that nothing will end.

use std::collections::BTreeMap;

use super::finding::{NAMED, first_few};
use super::{Finding, Severity, Subject};
use crate::admin::words::count;
use crate::admin::{Admin, Orphan, Stranded, StrandedCheck};
use crate::error::Result;

pub(super) fn examine(admin: &Admin) -> Result<Vec<Finding>> {
    let mut findings = Vec::from_iter(admin.orphans()?.iter().map(orphan));
    if findings.is_empty() {
        let message = "every in-progress list has a registered node";
        findings.push(Finding::new("orphans", Severity::Ok, message));
    }
    if admin.is_missing(0) {
        return Ok(findings);
    }
    let found = admin.check_stranded()?;
    findings.extend(verk_nodes(admin, &found)?);
    findings.extend(first_few(found.stranded.iter().map(stranded)));
    findings.extend(first_few(found.hidden_queues.iter().map(|queue| {
        let message = format!("{queue} was removed by another program, but has grouped or blocked jobs");
        Finding::new("stranded", Severity::Problem, message)
            .about(Subject::Queue(queue.clone()))
            .advise("`reverk doctor --release-stranded` lists it again, so that you can see or clear them.")
    })));
    findings.extend(first_few(found.cycles.iter().map(|ids| cycle(ids))));
    Ok(findings)
}

fn orphan(orphan: &Orphan) -> Finding {
    let finding = Finding::new("orphans", Severity::Problem, orphan.to_string());
    finding.about(Subject::Nodes).advise(match orphan.is_ambiguous() {
        true => "Which queue is it? Run `reverk doctor --restore-orphans --queue QUEUE`.",
        false => "If that node is gone, run `reverk doctor --restore-orphans`.",
    })
}

fn stranded(job: &Stranded) -> Finding {
    let waiters = &job.waiters;
    let (severity, subject) = match (&waiters.sequence, &waiters.batch) {
        _ if waiters.version.is_some() => (Severity::Problem, Subject::Job(job.id.clone())),
        (Some((key, _)), _) => (Severity::Problem, Subject::Sequence(key.clone())),
        (_, Some(batch)) => (Severity::Problem, Subject::Job(batch.clone())),
        // A lock lapses by itself, and Sidekiq leaves one behind whenever it runs a unique job.
        _ => (Severity::Warning, Subject::Server),
    };
    Finding::new("stranded", severity, job.to_string()).about(subject).advise(
        "`reverk doctor --release-stranded` ends it as failed. Add --as-succeeded if it has run elsewhere.",
    )
}

fn cycle(ids: &[String]) -> Finding {
    let mut chain = ids[..ids.len().min(NAMED)].join(", which waits for ");
    if ids.len() > NAMED {
        chain += &format!(
            ", and so on through {}, of which the last waits for",
            count((ids.len() - NAMED) as u64, "more job")
        );
    } else {
        chain += ", which waits for";
    }
    let message = format!("a wait can never end: {chain} {}", ids[0]);
    Finding::new("cycles", Severity::Problem, message).about(Subject::Job(ids[0].clone())).advise(
        "Cancel one of them, or start one that comes after another with `reverk release ID`.",
    )
}

fn verk_nodes(admin: &Admin, found: &StrandedCheck) -> Result<Vec<Finding>> {
    let nodes = admin.nodes()?;
    // Verk's nodes have no version of reverk.
    let of_verk = nodes.iter().filter(|node| node.is_alive && node.version.is_none());
    let served = of_verk.flat_map(|node| node.queues.iter().map(|queue| (queue, &node.id)));
    let has_groups = |queue| {
        // A queue whose keys are broken has a finding of its own.
        let groups = admin.groups(queue, 0);
        groups.is_ok_and(|it| it.waiting > 0 || it.limit.is_some() || it.rate_limit.is_some())
    };
    let findings = BTreeMap::from_iter(served).into_iter().filter_map(|(queue, node)| {
        let feature = match found.queues.contains(queue) {
            true => "tracked jobs or sequences",
            false => has_groups(queue).then_some("groups")?,
        };
        let message = format!("{queue} has {feature}, which Verk's node {node} ignores");
        let finding = Finding::new("features", Severity::Problem, message);
        let remedy = "Keep such jobs in a queue that only reverk serves.";
        Some(finding.about(Subject::Queue(queue.clone())).advise(remedy))
    });
    Ok(findings.collect())
}
