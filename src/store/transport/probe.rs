//! Finds out what a server does not announce.

use std::sync::atomic::Ordering;

use redis::cmd;
use serde_json::json;

use super::connection::{Failure, splits_keys};
use super::link::Link;
use super::script::{Effect, Script};
use crate::error::{Error, ErrorKind, Result};
use crate::job::random_hex;

static PROBE: Script = Script::new(Effect::Writes, "transport/probe");

/// Over two shards, all would fall beside the anchor once in 65,536 times.
const PROBE_KEYS: usize = 16;

impl Link {
    /// None without TLS.
    pub fn checks_certificate(&self) -> Option<bool> {
        self.namespace.topology().checks_certificate()
    }

    /// Fails as any write would now, and changes nothing: the anchor never exists.
    pub fn try_write(&mut self) -> Result<()> {
        self.read(cmd("DEL").arg(&self.namespace.anchor))
    }

    /// Comes before an enqueue, which needs Redis's clock and a server on which nodes will find
    /// the jobs. After the first time it rarely has to ask.
    pub fn prepare_to_enqueue(&mut self) -> Result<()> {
        self.refresh_clock()?;
        if self.namespace.shards.keys_stay_together.load(Ordering::Relaxed) {
            return Ok(());
        }
        match self.check_keys_stay_together() {
            Err(error) if error.kind() == ErrorKind::Config => Err(error),
            // Whatever became of the probe, no job has been sent.
            Err(error) if error.is_lost_contact() => Err(error.with_kind(ErrorKind::Unavailable)),
            // A producer's user may be allowed to push, and not to probe.
            _ => {
                self.namespace.shards.keys_stay_together.store(true, Ordering::Relaxed);
                Ok(())
            }
        }
    }

    /// Fails with [`ErrorKind::Config`] behind a proxy that shards keys and calls itself one
    /// server. A script there keeps its keys on the anchor's shard, where commands miss them.
    pub fn check_keys_stay_together(&mut self) -> Result<()> {
        let keys: Vec<_> =
            (0..PROBE_KEYS).map(|_| self.key(&format!("reverk:probe:{}", random_hex(8)))).collect();
        self.run::<()>(&PROBE, json!({ "keys": keys, "write": true }))?;
        let questions: Vec<_> = keys.iter().map(|key| cmd("EXISTS").arg(key).clone()).collect();
        let mut connection = self.connection.take().ok_or_else(|| {
            Error::new(ErrorKind::Unavailable, "the connection to Redis was closed")
        })?;
        let seen: Vec<bool> = connection.ask_each(&questions).map_err(Failure::into_error)?;
        self.connection = Some(connection);
        let kept: usize = self.run(&PROBE, json!({ "keys": keys }))?;
        // Keys that the script misses too were lost some other way, as in a failover.
        if kept == keys.len() && seen.contains(&false) {
            return Err(splits_keys("a script's keys are not where commands look for them"));
        }
        self.namespace.shards.keys_stay_together.store(true, Ordering::Relaxed);
        Ok(())
    }
}
