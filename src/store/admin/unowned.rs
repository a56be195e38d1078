//! In-progress lists that no registered node owns.

use std::collections::BTreeMap;

use serde_json::json;

use crate::error::Result;
use crate::store::transport::{Effect, Link, Script, convert};

static REGISTER_LIST: Script = Script::new(Effect::Writes, "admin/register_list");
static UNOWNED: Script = Script::new(Effect::Reads, "admin/unowned");

const STEP_KEYS: usize = 1000;

pub(crate) struct UnownedList {
    pub jobs: u64,
    /// One for each colon in the key's `QUEUE:NODE`.
    pub splits: Vec<Split>,
}

/// One way to read a list's key, and what speaks for it.
pub(crate) struct Split {
    pub queue: String,
    pub node: String,
    /// The list's oldest job has this in its `queue` field.
    pub is_named_by_job: bool,
    pub is_node_known: bool,
    pub is_queue_known: bool,
}

pub(crate) fn unowned_lists(link: &mut Link) -> Result<Vec<UnownedList>> {
    type Row = (String, u64, Vec<(String, String, bool, bool, bool)>);

    let split = |(queue, node, is_named_by_job, is_node_known, is_queue_known)| Split {
        queue,
        node,
        is_named_by_job,
        is_node_known,
        is_queue_known,
    };
    // By key, since a scan may meet one twice.
    let (mut cursor, mut lists) = ("0".to_owned(), BTreeMap::new());
    loop {
        let (next, rows): (String, Vec<redis::Value>) =
            link.run(&UNOWNED, json!({ "cursor": cursor, "keys": STEP_KEYS }))?;
        for (key, jobs, splits) in rows.into_iter().filter_map(|row| convert::<Row>(row).ok()) {
            lists
                .insert(key, UnownedList { jobs, splits: splits.into_iter().map(split).collect() });
        }
        if next == "0" {
            return Ok(lists.into_values().collect());
        }
        cursor = next;
    }
}

pub(crate) fn register_list(link: &mut Link, queue: &str, node: &str) -> Result<()> {
    link.run(&REGISTER_LIST, json!({ "queue": queue, "node": node }))
}
