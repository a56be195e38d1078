//! What the links to one shard of a namespace share.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::clock::Clock;
use super::combiner::{Combiner, StepCombiner};
use super::connection::Connection;
use super::shards::{Shards, anchor};
use super::topology::Topology;
use crate::config::Config;
use crate::job::Companion;

/// Firewalls silently forget idle connections, so old ones are not reused.
const MAX_IDLE_TIME: Duration = Duration::from_secs(60);

pub(super) struct Namespace {
    pub config: Config,
    pub shards: Arc<Shards>,
    pub shard: usize,
    pub prefix: String,
    /// See `prelude.lua`.
    pub anchor: String,
    pub clock: Clock,
    pub idle: Mutex<Vec<(Connection, Instant)>>,
    pub combiner: Arc<Combiner>,
    pub script_combiner: Arc<Combiner<Companion>>,
    pub step_combiner: Arc<StepCombiner>,
}

impl Namespace {
    pub fn new(config: Config, shards: Arc<Shards>, shard: usize) -> Self {
        let prefix = shards.get(shard).prefix.clone();
        let anchor = anchor(&prefix);
        Self {
            config,
            shards,
            shard,
            prefix,
            anchor,
            clock: Clock::default(),
            idle: Mutex::default(),
            combiner: Arc::default(),
            script_combiner: Arc::default(),
            step_combiner: Arc::default(),
        }
    }

    pub fn topology(&self) -> &Topology {
        &self.shards.get(self.shard).topology
    }

    pub fn take_idle_connection(&self) -> Option<Connection> {
        let (mut idle, now) = (self.idle.lock(), Instant::now());
        idle.retain(|(_, since)| now.duration_since(*since) < MAX_IDLE_TIME);
        idle.pop().map(|(connection, _)| connection)
    }
}
