//! Statuses and sequences that wait for a job which something has removed without its effects.

use std::collections::{BTreeSet, HashMap};

use redis::{Value, cmd};
use serde::Serialize;
use serde_json::json;

use super::transport::{Effect, Link, Named, Script, convert, names};
use crate::error::Result;

static STATUSES: Script = Script::new(Effect::Reads, "stranded/statuses");
static RELEASE: Script = Script::new(Effect::Writes, "stranded/release");

const STEP_KEYS: usize = 500;

#[derive(Default)]
pub(crate) struct Statuses {
    pub queues: BTreeSet<String>,
    /// By id, the version and the queue of each whose job should be stored somewhere.
    pub placed: HashMap<String, (String, String)>,
}

/// What has to be unchanged for a job to be released.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub(crate) struct Versions {
    pub status: Option<String>,
    /// With its key first.
    pub sequence: Option<(String, String)>,
}

pub(crate) fn statuses(link: &mut Link) -> Result<Statuses> {
    let (mut cursor, mut found) = ("0".to_owned(), Statuses::default());
    loop {
        let mut reply: Named =
            link.run(&STATUSES, json!({ "cursor": cursor, "keys": STEP_KEYS }))?;
        found.queues.extend(names(reply.take("queues")?));
        let rows =
            reply.take::<Vec<Value>>("placed")?.into_iter().filter_map(|row| convert(row).ok());
        found.placed.extend(rows.map(|(id, version, queue)| (id, (version, queue))));
        cursor = reply.take("cursor")?;
        if cursor == "0" {
            return Ok(found);
        }
    }
}

/// A node's whole in-progress list at once, since its jobs shift as others finish.
pub(crate) fn held_jobs(link: &mut Link, queue: &str, node: &str) -> Result<Vec<Vec<u8>>> {
    link.read(cmd("LRANGE").arg((link.key(&format!("inprogress:{queue}:{node}")), 0, -1)))
}

pub(crate) fn release(link: &mut Link, id: &str, is_dead: bool, seen: &Versions) -> Result<bool> {
    let Versions { status, sequence } = seen;
    link.run(
        &RELEASE,
        json!({ "id": id, "is_dead": is_dead, "status": status, "sequence": sequence }),
    )
}
