//! Where jobs wait once nothing blocks them.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use super::record::{Key, Slot};
use crate::config::Settings;

#[derive(Default)]
pub(super) struct Queues {
    pub settings: Settings,
    pub queues: HashMap<String, Queue>,
    /// Jobs that have run, until the time comes at which they join their lines again.
    pub postponed: BTreeMap<Slot, Key>,
    serial: i64,
}

#[derive(Default)]
pub(super) struct Queue {
    /// A line for each group, and one for the jobs that have none.
    pub lines: HashMap<Option<String>, Line>,
    /// The first job of each line, by when that line may go.
    pub turns: BTreeMap<Slot, Key>,
    pub starts: Vec<Duration>,
}

#[derive(Default)]
pub(super) struct Line {
    pub jobs: BTreeMap<Slot, Key>,
    pub turn: Option<Slot>,
    /// A group that has had its turn goes to the back.
    pub last_turn: Slot,
    pub held_until: Duration,
    pub starts: Vec<Duration>,
}

impl Queues {
    pub fn new(settings: Settings) -> Self {
        Self { settings, ..Self::default() }
    }

    pub fn slot_at(&mut self, time: Duration) -> Slot {
        self.serial += 1;
        (time, self.serial)
    }
}
