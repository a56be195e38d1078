//! All that a finished run leaves for the checker.

use std::collections::HashMap;

use reverk::admin::Admin;

use crate::clock::{MILLISECOND, Micros, Span};
use crate::ledger::{Note, Run};
use crate::plan::FaultKind;
use crate::work::Work;

pub struct Evidence {
    /// From the first enqueue until no job was left, or waiting for that was given up.
    pub span: Span,
    pub submissions: Vec<Submission>,
    /// Ordered by job, then step, then start.
    pub runs: Vec<Run>,
    /// Ordered by job, then time.
    pub notes: Vec<Note>,
    pub faults: Vec<Fault>,
    pub lives: HashMap<u32, Life>,
    pub lapses: Vec<Lapse>,
    /// Times when Redis was down, or slow to answer the watcher.
    pub stalls: Vec<Span>,
    /// For what else Redis holds at the end. It is still up.
    pub admin: Admin,
    /// The keys in Redis after the last node had stopped, without their namespace.
    pub keys: Vec<String>,
}

/// One job that a producer tried to enqueue. No job is ever sent twice.
pub struct Submission {
    pub work: Work,
    pub answer: Answer,
    pub answered_after_ms: u32,
}

impl Submission {
    pub fn span(&self) -> Span {
        let from = self.work.at;
        Span { from, until: from + Micros::from(self.answered_after_ms) * MILLISECOND }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Answer {
    Accepted,
    /// Accepted, but a later job may take its place.
    Replaceable,
    Refused,
    Unknown,
}

#[derive(Clone, Copy, Debug)]
pub struct Fault {
    pub kind: FaultKind,
    /// The node process it struck, if it was aimed at one.
    pub pid: Option<u32>,
    pub span: Span,
}

/// How a node process ended.
pub struct Life {
    /// From just before the signal until the process was gone.
    pub ending: Span,
    /// Set if it ended by itself, or badly when asked to stop.
    pub complaint: Option<String>,
}

/// A time when a node's key may have been missing, so that a reaper was free to take its jobs.
#[derive(Clone, Copy, Debug)]
pub struct Lapse {
    pub pid: u32,
    pub span: Span,
}

impl Evidence {
    pub fn runs_of(&self, job: u64) -> &[Run] {
        let rest = &self.runs[self.runs.partition_point(|run| run.job < job)..];
        &rest[..rest.iter().take_while(|run| run.job == job).count()]
    }

    pub fn notes_of(&self, job: u64) -> &[Note] {
        let rest = &self.notes[self.notes.partition_point(|note| note.run.job < job)..];
        &rest[..rest.partition_point(|note| note.run.job == job)]
    }

    pub fn seconds_into_run(&self, moment: Micros) -> f64 {
        (moment - self.span.from) as f64 / 1e6
    }
}
