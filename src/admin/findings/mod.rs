//! The one list of what could lose or strand jobs, and what to do about it.

mod finding;
mod fleet;
mod recent;
mod server;
mod settings;
mod shards;
mod waits;

use std::time::{Duration, Instant};

pub use finding::{Finding, Severity, Subject};
pub(super) use recent::Recent;

use super::Admin;
use crate::error::Result;

/// How long a page waits for the checks that go through the whole database.
const PATIENCE: Duration = Duration::from_millis(500);

type Check = fn(&Admin) -> Result<Vec<Finding>>;

/// The checks whose cost grows with the settings, and those whose cost grows with the jobs. For a page,
/// each rests for so many times as long as it took.
const COSTLY: [(Check, u32); 2] = [(settings::examine, 10), (waits::examine, 100)];

impl Admin {
    /// Runs every check afresh, as `reverk doctor` does, and gives those that pass too. It goes through
    /// the whole database.
    pub fn examine(&self) -> Result<Vec<Finding>> {
        let [(settings, _), (waits, _)] = COSTLY;
        Ok([settings(self)?, fleet::examine(self)?, waits(self)?].concat())
    }

    /// The warnings and problems of [`examine`](Self::examine), worst first, at a cost that suits a page
    /// that refreshes.
    ///
    /// Nodes, queues and sequences are read now. The other checks run on threads of their own, and the
    /// search of the database takes about a hundredth of the time. So in a large database its findings
    /// may be minutes old, and are missing from the first calls.
    pub fn findings(&self) -> Result<Vec<Finding>> {
        let (deadline, runs) = (Instant::now() + PATIENCE, self.recent.iter().zip(COSTLY));
        runs.for_each(|(recent, (check, rest))| recent.refresh(self, check, rest));
        let mut findings = fleet::examine(self)?;
        findings.extend(self.recent.iter().flat_map(|recent| recent.get(self, deadline)));
        findings.retain(|finding| finding.severity >= Severity::Warning);
        findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
        Ok(findings)
    }
}
