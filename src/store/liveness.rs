//! Nodes coming, staying and going.

use std::time::Duration;

use serde_json::json;

use super::script::{self, Arguments};
use super::{Answer, CRASHES_TTL_MS, Link, SUSPECT_AT};
use crate::error::Result;
use crate::time::millis;

/// Long enough that a node can still learn, after an outage, whether its last request ran.
const SESSION_TTL_MS: u64 = 86_400_000;

pub(crate) struct Identity {
    pub node: String,
    /// Tells this process from another that has the same fixed node id.
    pub owner: String,
}

#[derive(PartialEq)]
pub(crate) enum Beat {
    Alive,
    /// The key was missing, so the node may have been reaped.
    Revived,
    /// Another live process has the id.
    Taken,
}

#[derive(Clone, Copy)]
pub(crate) enum Death<'a> {
    /// Its jobs have a crash counted against them. A witness is a node that must itself be alive.
    Crash {
        witness: Option<&'a str>,
    },
    Clean,
}

#[derive(PartialEq)]
pub(crate) enum Reaped {
    /// Nothing was done: the node is alive, or the witness is not.
    Alive,
    /// This many jobs went back, and there may be more.
    Some(usize),
    /// This call deregistered the node.
    Done,
    /// Another call has deregistered it, or a key of the wrong type is in the way.
    Nothing,
}

impl Link {
    pub fn beat(&mut self, identity: &Identity, is_first: bool) -> Result<Beat> {
        let request = json!({
            "node": identity.node,
            "owner": identity.owner,
            "is_first": is_first,
            "lifetime_ms": millis(self.store.config.lifetime()),
            "session_ttl_ms": SESSION_TTL_MS,
        });
        let (status, time): (String, f64) = self.run(&script::BEAT, request)?;
        self.store.clock.set(time);
        Ok(match status.as_str() {
            "alive" => Beat::Alive,
            "revived" => Beat::Revived,
            _ => Beat::Taken,
        })
    }

    /// What is left of a node's key, if it has one.
    pub fn life_left(&mut self, node: &str) -> Result<Option<Duration>> {
        let key = self.store.key(&format!("verk:node:{node}"));
        Ok(match self.read::<i64>(redis::cmd("PTTL").arg(key))? {
            -2 => None,
            left => Some(u64::try_from(left).map_or(Duration::MAX, Duration::from_millis)),
        })
    }

    /// Whether the id was still ours to give up.
    pub fn resign(&mut self, identity: &Identity) -> Result<bool> {
        self.run(&script::RESIGN, json!({ "node": identity.node, "owner": identity.owner }))
    }

    /// One step of the search for dead nodes, which starts and ends with the cursor "0".
    pub fn survey(
        &mut self,
        cursor: &str,
        lease: Duration,
        queues: &[String],
    ) -> Result<(String, Vec<String>)> {
        let request =
            json!({ "cursor": cursor, "lease_ms": millis(lease).max(1), "queues": queues });
        let (cursor, nodes) = self.run(&script::SURVEY, request)?;
        Ok((cursor, super::inspect::names(nodes)))
    }

    pub fn reap_chunk(&mut self, node: &str, death: Death<'_>) -> Result<Answer<Reaped>> {
        let (crashed, witness) = match death {
            Death::Crash { witness } => (true, witness),
            Death::Clean => (false, None),
        };
        let request = json!({
            "node": node,
            "witness": witness,
            "crashed": crashed,
            "suspect_at": SUSPECT_AT,
            "crashes_ttl_ms": CRASHES_TTL_MS,
        });
        let (status, moved, complaint): (String, usize, Vec<u8>) =
            self.run(&script::REAP, request)?;
        let reaped = match status.as_str() {
            "alive" => Reaped::Alive,
            "more" => Reaped::Some(moved),
            "reaped" => Reaped::Done,
            _ => Reaped::Nothing,
        };
        Ok(Answer::new(reaped, &complaint))
    }

    /// Returns all that a dead node holds to the queues, and says how many jobs that was.
    pub fn reap(&mut self, node: &str, death: Death<'_>) -> Result<usize> {
        let mut jobs = 0;
        loop {
            match self.reap_chunk(node, death)? {
                Answer { value: Reaped::Some(moved), .. } => jobs += moved,
                Answer { complaint, .. } => return complaint.map_or(Ok(jobs), Err),
            }
        }
    }

    pub fn publish(&mut self, node: &str, report: &str) -> Result<()> {
        let mut arguments = Arguments::default();
        arguments.attach(report.as_bytes());
        // It outlasts the node's key, so that a dead node can be told by more than its id.
        let ttl_ms = millis(self.store.config.lifetime() * 2 + Duration::from_secs(2));
        self.run(&script::PUBLISH, arguments.with_json(json!({ "node": node, "ttl_ms": ttl_ms })))
    }

    /// Takes the request that `lua/sidekiq_presence.lua` describes, and returns a signal's name.
    pub fn sidekiq_presence(&mut self, request: serde_json::Value) -> Result<Option<String>> {
        self.run(&script::SIDEKIQ_PRESENCE, request)
    }
}
