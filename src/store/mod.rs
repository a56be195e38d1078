//! The only code that knows Redis: connections, keys and scripts.

mod clock;
mod connection;
mod due;
mod enqueue;
mod inspect;
mod link;
mod liveness;
mod operate;
mod script;
mod session;
mod socket;
#[cfg(feature = "tls")]
mod tls;
mod topology;

use std::ops::{Deref, DerefMut};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

pub(crate) use clock::Steadiness;
pub(crate) use due::Promotion;
pub(crate) use enqueue::Tick;
pub(crate) use inspect::Location;
pub(crate) use link::{Interrupter, Link};
pub(crate) use liveness::{Beat, Death, Identity, Reaped};
pub(crate) use operate::{Control, Removal, Revival};
pub(crate) use session::{
    Ack, Answer, Exchange, LaneReply, LaneRequest, Move, Session, Supply, Watched,
};

use crate::config::{Config, names};
use crate::error::Result;
use clock::Clock;
use connection::Connection;
use topology::Topology;

/// A job held through this many crashes runs apart from other such jobs.
pub(crate) const SUSPECT_AT: u32 = 2;
/// Crash counts of jobs that something else has removed go after this long.
const CRASHES_TTL_MS: u64 = 7 * 86_400_000;

/// Firewalls silently forget idle connections, so old ones are not reused.
const MAX_IDLE_TIME: Duration = Duration::from_secs(60);
const MAX_IDLE_CONNECTIONS: usize = 32;

/// One namespace on one Redis.
pub(crate) struct Store {
    pub config: Config,
    prefix: String,
    /// See `lua/lib/prelude.lua`.
    anchor: String,
    topology: Topology,
    clock: Clock,
    idle: Mutex<Vec<(Connection, Instant)>>,
}

impl Store {
    /// Checks the configuration. Connections are made when they are first needed.
    pub fn new(config: Config) -> Result<Arc<Self>> {
        let prefix = match &config.namespace {
            Some(namespace) => {
                names::check("namespace", namespace).map(|()| format!("{namespace}:"))?
            }
            None => String::new(),
        };
        let anchor = format!("{prefix}reverk:anchor");
        let topology = Topology::new(&config, &anchor)?;
        Ok(Arc::new(Self {
            config,
            prefix,
            anchor,
            topology,
            clock: Clock::default(),
            idle: Mutex::default(),
        }))
    }

    /// Epoch seconds by Redis's clock, as near as we know it.
    pub fn now(&self) -> f64 {
        self.clock.now()
    }

    /// A link for one of a runner's threads to keep.
    pub fn dedicated(self: &Arc<Self>, steadiness: &Arc<Steadiness>) -> Link {
        let timeout = self.config.role_timeout();
        Link::new(Arc::clone(self), timeout, timeout, Some(Arc::clone(steadiness)))
    }

    /// A link for a few calls, whose connection is then kept for the next caller.
    pub fn pooled(self: &Arc<Self>) -> Pooled {
        let timeout = self.config.call_timeout();
        let mut link = Link::new(Arc::clone(self), timeout, timeout * 2, None);
        let mut idle = self.idle.lock();
        idle.retain(|(_, since)| since.elapsed() < MAX_IDLE_TIME);
        link.connection = idle.pop().map(|(connection, _)| connection);
        Pooled(link)
    }

    fn key(&self, name: &str) -> String {
        [&self.prefix, name].concat()
    }

    fn queue_key(&self, queue: &str) -> String {
        [&self.prefix, "queue:", queue].concat()
    }
}

pub(crate) struct Pooled(Link);

impl Deref for Pooled {
    type Target = Link;

    fn deref(&self) -> &Link {
        &self.0
    }
}

impl DerefMut for Pooled {
    fn deref_mut(&mut self) -> &mut Link {
        &mut self.0
    }
}

impl Drop for Pooled {
    fn drop(&mut self) {
        let mut idle = self.0.store.idle.lock();
        if let Some(connection) =
            self.0.connection.take().filter(|_| idle.len() < MAX_IDLE_CONNECTIONS)
        {
            idle.push((connection, Instant::now()));
        }
    }
}
