//! Returns the jobs that an earlier release was forwarding to shard 0.
//!
//! It moved a batch of a limited queue's jobs to an outbox on their own shard, under a random token.
//! Shard 0 took a copy and remembered the token, and only then was the outbox emptied.

use std::collections::HashMap;

use redis::cmd;
use serde_json::json;

use crate::error::Result;
use crate::store::transport::{Effect, Link, Script, Store};

static EMPTY_OUTBOX: Script = Script::new(Effect::Writes, "migration/outbox");

/// One shard's outboxes at the last look: each one's queue and token.
#[derive(Default)]
pub(crate) struct Outboxes(HashMap<String, String>);

impl Outboxes {
    /// Empties those that have not changed since the last call. The others may be in use by a node
    /// of that release which still runs.
    pub fn empty_abandoned(&mut self, link: &mut Link, store: &Store) -> Result<()> {
        if link.shard() == 0 {
            return Ok(());
        }
        let tokens = link.read(cmd("HGETALL").arg(link.key("reverk:outboxes")))?;
        let earlier = std::mem::replace(&mut self.0, tokens);
        for (queue, token) in self.0.iter().filter(|it| earlier.get(it.0) == Some(it.1)) {
            let mut first = store.shards()[0].impatient();
            let source = format!("{}:{queue}", link.shard());
            let read = cmd("HGET").arg(first.key("reverk:forwarded")).arg(source).take();
            // Only shard 0 can tell whether the batch has arrived, so it waits while that is away.
            let Ok(last) = first.read::<Option<String>>(&read) else { break };
            // If shard 0's copy is not safe, running the jobs twice is better than losing them.
            let has_arrived = last.as_ref() == Some(token) && first.await_replicas().is_ok();
            let request = json!({ "queue": queue, "token": token, "has_arrived": has_arrived });
            link.run::<()>(&EMPTY_OUTBOX, request)?;
        }
        Ok(())
    }
}
