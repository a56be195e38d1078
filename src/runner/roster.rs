//! What a node is to serve, which can change while it runs.

use std::collections::BTreeMap;

use crate::config::Settings;
use crate::error::{Error, Result};
use crate::text::Printable;

#[derive(Clone)]
pub(super) struct Roster {
    pub threads: usize,
    pub queues: Vec<Assignment>,
    /// Kept by name, so that a cap also applies to a queue that is added later.
    pub queue_threads: BTreeMap<String, usize>,
    /// Takes nothing new from any queue, as after Sidekiq's Quiet.
    pub is_quiet: bool,
}

#[derive(Clone)]
pub(super) struct Assignment {
    pub name: String,
    pub weight: u32,
    pub is_paused: bool,
}

impl Roster {
    pub fn new(settings: &Settings) -> Self {
        let assign = |(name, weight): &(String, u32)| Assignment {
            name: name.clone(),
            weight: *weight,
            is_paused: false,
        };
        Self {
            threads: settings.threads,
            queues: settings.queues.iter().map(assign).collect(),
            queue_threads: settings.queue_threads.clone(),
            is_quiet: false,
        }
    }

    pub fn names(&self) -> Vec<String> {
        self.queues.iter().map(|queue| queue.name.clone()).collect()
    }

    pub fn assignment(&mut self, name: &str) -> Result<&mut Assignment> {
        let found = self.queues.iter_mut().find(|queue| queue.name == name);
        found.ok_or_else(|| {
            Error::config(format!("this node does not serve the queue \"{}\"", Printable(name)))
        })
    }
}
