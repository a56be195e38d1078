//! The rules of the store, in memory and on a clock that tests can move. They are the
//! specification of the scripts: `tests/features/comparison` runs random programs against both.
//!
//! A blocked job is a job and its unmet conditions. `lifecycle` moves jobs from state to state, and
//! each other file has one feature's rule.

mod admission;
mod attempts;
mod batch;
mod clock;
mod cycles;
mod dependency;
mod lifecycle;
mod lines;
mod queues;
mod record;
mod replace;
mod sequence;
mod status;
mod step;
mod unique;

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::ops::{Index, IndexMut};
use std::time::Duration;

use self::clock::Clock;
use self::lines::Queues;
pub(super) use self::queues::Horizon;
pub(super) use self::record::{Key, Record};
use crate::config::Settings;

#[derive(Default)]
pub(super) struct State {
    pub clock: Clock,
    /// Every job and batch that there has been, oldest first.
    pub records: Vec<Record>,
    /// The jobs that threads hold, in the order in which they started.
    pub running: Vec<Key>,
    /// Oldest first.
    pub dead: Vec<Key>,
    pub checkpoints: HashMap<String, String>,
    /// The tracked job or batch that each id names, until its status expires.
    ids: HashMap<String, Key>,
    /// Records whose surroundings have changed. A long chain of effects needs no deep stack.
    unreviewed: VecDeque<Key>,
    /// When a record may be due to expire or to be abandoned.
    timers: BTreeSet<(Duration, Key)>,
    sequences: HashMap<String, VecDeque<Key>>,
    /// By digest, the holder of each unique lock and when it lapses.
    locks: HashMap<String, (Key, Duration)>,
    queues: Queues,
}

impl State {
    pub fn new(settings: &Settings) -> Self {
        Self { queues: Queues::new(settings.clone()), ..Self::default() }
    }

    /// Forgets every job, and keeps the time.
    pub fn clear(&mut self) {
        *self = Self { clock: std::mem::take(&mut self.clock), ..Self::new(&self.queues.settings) };
    }
}

impl Index<Key> for State {
    type Output = Record;

    fn index(&self, key: Key) -> &Record {
        &self.records[key]
    }
}

impl IndexMut<Key> for State {
    fn index_mut(&mut self, key: Key) -> &mut Record {
        &mut self.records[key]
    }
}
