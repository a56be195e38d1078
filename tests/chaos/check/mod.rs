//! Judges a run by its evidence alone.

mod leftovers;
mod limit;
mod outcomes;
mod repeats;
mod timeline;

use std::collections::BTreeMap;

use crate::clock::Micros;
use crate::evidence::Evidence;
use crate::plan::FaultKind;
use timeline::Timeline;

#[derive(Default)]
pub struct Verdict {
    /// The instances of each broken promise.
    pub violations: BTreeMap<&'static str, Vec<String>>,
    /// Of the accepted jobs.
    pub finished: u64,
    pub dead_on_purpose: u64,
    pub dead_of_crashes: u64,
    pub lost: u64,
    /// Jobs that were in fact stored, though their producer could not tell.
    pub unknown_but_stored: u64,
    pub explained_repeats: BTreeMap<FaultKind, u64>,
    /// The longest that a repeated job had been finished, on a node in touch with Redis.
    pub oldest_unacknowledged: Micros,
    pub most_limited_at_once: usize,
}

impl Verdict {
    pub fn passed(&self) -> bool {
        self.violations.is_empty()
    }

    fn flag(&mut self, violation: &'static str, instance: String) {
        self.violations.entry(violation).or_default().push(instance);
    }
}

pub fn check(evidence: &Evidence) -> Verdict {
    let timeline = Timeline::new(evidence);
    let mut verdict = Verdict::default();
    outcomes::check(evidence, &timeline, &mut verdict);
    repeats::check(evidence, &timeline, &mut verdict);
    limit::check(evidence, &timeline, &mut verdict);
    leftovers::check(evidence, &mut verdict);
    for (pid, life) in &evidence.lives {
        if let Some(complaint) = &life.complaint {
            verdict.flag("a node ended badly", format!("node {pid} {complaint}"));
        }
    }
    verdict
}
