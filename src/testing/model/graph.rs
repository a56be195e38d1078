//! What the model keeps of batches and dependencies.

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use crate::job::{BatchMember, BatchPlan, BatchStatus, Callback};

/// `J` is a job that is held back.
pub(super) struct Graph<J> {
    /// Members, dependants and batches that have not ended.
    pub nodes: HashMap<String, Node>,
    /// By id, what comes after it and has not ended.
    pub dependants: HashMap<String, Vec<String>>,
    pub batches: HashMap<String, Batch>,
    pub held: HashMap<String, J>,
    /// The retention that each status has left while dependants may still read it.
    pub kept: HashMap<String, Duration>,
    /// Ids whose end is still to be acted on, so that a long chain needs no deep stack.
    pub ended: VecDeque<String>,
    pub is_acting: bool,
}

impl<J> Default for Graph<J> {
    fn default() -> Self {
        let (nodes, dependants, batches, held, kept, ended) = Default::default();
        Self { nodes, dependants, batches, held, kept, ended, is_acting: false }
    }
}

#[derive(Clone, Default)]
pub(super) struct Node {
    pub after: Vec<String>,
    /// Those of them that still hold it back.
    pub awaits: Vec<String>,
    pub batch: Option<String>,
    pub callback: Option<Callback>,
    pub even_if_failed: bool,
}

pub(super) struct Batch {
    pub plan: BatchPlan,
    /// Its state and counts are worked out when it is read.
    pub status: BatchStatus,
    pub phase: Phase,
    pub is_blocked: bool,
    pub is_cancelled: bool,
    /// With their places in the order in which they were added.
    pub pending: HashMap<String, u64>,
    pub succeeded: Vec<BatchMember>,
    pub failed: Vec<BatchMember>,
    /// When it is abandoned, if it is open; or else when it expires.
    pub timer: Option<Duration>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Phase {
    Open,
    Closed,
    Abandoned,
}

impl Batch {
    pub fn members(&self) -> Vec<String> {
        let mut members = Vec::from_iter(&self.pending);
        members.sort_by_key(|(_, place)| **place);
        members.into_iter().map(|(id, _)| id.clone()).collect()
    }

    pub fn may_be_mended(&self) -> bool {
        self.phase == Phase::Closed && !self.is_cancelled && self.status.cancelled == 0
    }
}

impl<J> Graph<J> {
    pub fn is_waiting(&self, id: &str) -> bool {
        self.nodes.get(id).is_some_and(|node| !node.awaits.is_empty())
    }

    /// The batch that this is a pending member of.
    pub fn batch_of(&self, id: &str) -> Option<&Batch> {
        self.batches.get(self.nodes.get(id)?.batch.as_ref()?)
    }

    /// Whether `id` cannot end before `batch` has.
    pub fn waits_for(&self, id: &str, batch: &str) -> bool {
        let (mut seen, mut unvisited) = (std::collections::HashSet::from([id]), vec![id]);
        while let Some(id) = unvisited.pop() {
            let mut next = Vec::new();
            // It starts only after what it and the batches around it come after.
            let mut around = self.nodes.get(id);
            while let Some(node) = around {
                next.extend(&node.awaits);
                around = node.batch.as_ref().and_then(|batch| self.nodes.get(batch));
            }
            if self.batches.contains_key(id) {
                let members =
                    self.nodes.iter().filter(|(_, node)| node.batch.as_deref() == Some(id));
                next.extend(members.map(|(member, _)| member));
            }
            unvisited.extend(next.into_iter().map(String::as_str).filter(|id| seen.insert(id)));
        }
        seen.contains(batch)
    }
}
