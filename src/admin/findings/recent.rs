//! What a costly check found when it last ran.

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use super::{Check, Finding, Severity};
use crate::admin::Admin;

/// A check that takes no longer runs at every call.
const CHEAP: Duration = Duration::from_millis(20);

#[derive(Clone, Default)]
pub(in crate::admin) struct Recent(Arc<(Mutex<Run>, Condvar)>);

#[derive(Default)]
struct Run {
    /// The shards that the findings are of.
    covered: Arc<[usize]>,
    findings: Vec<Finding>,
    started_at: Option<Instant>,
    is_under_way: bool,
    rests_until: Option<Instant>,
}

impl Recent {
    /// Starts the check, unless it is under way or resting.
    pub(super) fn refresh(&self, admin: &Admin, check: Check, rest: u32) {
        let (mut run, now) = (self.0.0.lock(), Instant::now());
        let is_resting = run.rests_until.is_some_and(|until| now < until);
        if run.is_under_way || is_resting && run.covered == admin.covered {
            return;
        }
        let (this, admin) = (self.clone(), admin.clone());
        let work = move || {
            let findings = check(&admin);
            let rest =
                now.elapsed().saturating_sub(CHEAP) * if findings.is_ok() { rest } else { 1 };
            let findings = findings.unwrap_or_else(|error| {
                let message = format!("some checks could not be made: {error}");
                vec![
                    Finding::new("checks", Severity::Warning, message)
                        .advise("Run `reverk doctor`."),
                ]
            });
            let rests_until = Some(Instant::now() + rest);
            *this.0.0.lock() =
                Run { covered: admin.covered, findings, rests_until, ..Run::default() };
            this.0.1.notify_all();
        };
        run.is_under_way = thread::Builder::new().name("reverk-admin".into()).spawn(work).is_ok();
        run.started_at = Some(now);
    }

    /// Waits only for a run that has just begun.
    pub(super) fn get(&self, admin: &Admin, deadline: Instant) -> Vec<Finding> {
        let mut run = self.0.0.lock();
        let deadline = run.started_at.map_or(deadline, |at| deadline.min(at + super::PATIENCE));
        self.0.1.wait_while_until(&mut run, |run| run.is_under_way, deadline);
        if run.covered == admin.covered { run.findings.clone() } else { Vec::new() }
    }
}
