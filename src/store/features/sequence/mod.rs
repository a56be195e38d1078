//! Sequences: jobs that run one at a time, in the order in which they were enqueued.

use redis::{Value, cmd};
use serde_json::json;

use crate::error::Result;
use crate::store::transport::{Effect, Link, Script, convert};

static LIST: Script = Script::new(Effect::Reads, "features/sequence/list");
static CLEAR: Script = Script::new(Effect::Writes, "features/sequence/clear");

const STEP: usize = 1000;

pub(crate) struct SequenceRow {
    pub key: String,
    /// Changes whenever the first job comes back.
    pub version: String,
    pub length: u64,
    pub first: String,
}

impl SequenceRow {
    pub fn is_halted(&self) -> bool {
        self.version == "0"
    }
}

/// How many sequences there are, and up to `most` of their keys, or a step's worth.
pub(crate) fn keys(link: &mut Link, offset: u64, most: usize) -> Result<(u64, Vec<String>)> {
    link.run(&LIST, json!({ "offset": offset, "most": most.clamp(1, STEP) }))
}

/// Leaves out those that have no jobs.
pub(crate) fn describe(link: &mut Link, keys: &[String]) -> Result<Vec<SequenceRow>> {
    let mut rows = Vec::new();
    for names in keys.chunks(STEP) {
        for row in link.run::<Vec<Value>>(&LIST, json!({ "names": names }))? {
            let (key, version, length, first) = convert(row)?;
            rows.push(SequenceRow { key, version, length, first });
        }
    }
    Ok(rows)
}

/// Up to `most` ids of a sequence's jobs, or a step's worth.
pub(crate) fn ids(link: &mut Link, key: &str, offset: u64, most: usize) -> Result<Vec<String>> {
    let last = offset + most.clamp(1, STEP) as u64 - 1;
    link.read(cmd("LRANGE").arg((link.key(&format!("reverk:turns:{key}")), offset, last)))
}

pub(crate) fn all_ids(link: &mut Link, key: &str) -> Result<Vec<String>> {
    let mut all = Vec::new();
    loop {
        let more = ids(link, key, all.len() as u64, STEP)?;
        let is_last = more.len() < STEP;
        all.extend(more);
        if is_last {
            return Ok(all);
        }
    }
}

/// Deletes the next few jobs behind the first, if they were blocked by this time, and says how many.
pub(crate) fn clear_chunk(link: &mut Link, key: &str, until: f64) -> Result<u64> {
    link.run(&CLEAR, json!({ "name": key, "most": 200, "until_us": format!("{:.0}", until * 1e6) }))
}
