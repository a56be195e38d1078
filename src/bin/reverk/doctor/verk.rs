//! Checks for Verk's nodes on queues whose jobs need reverk.

use std::collections::BTreeMap;

use reverk::admin::{Admin, StrandedCheck};

use super::{Finding, Status};
use crate::failure::Result;

pub fn examine(admin: &Admin, found: &StrandedCheck) -> Result<Vec<Finding>> {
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
        let advice = "Keep such jobs in a queue that only reverk serves.";
        Some(Finding::new("features", Status::Problem, message).advise(advice))
    });
    Ok(findings.collect())
}
