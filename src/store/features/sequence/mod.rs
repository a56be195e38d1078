//! Sequences: jobs that run one at a time, in the order in which they were enqueued.

use redis::Value;
use serde_json::json;

use crate::error::Result;
use crate::store::transport::{Effect, Link, Named, Script, convert};

static LIST: Script = Script::new(Effect::Reads, "features/sequence/list");
static PAGE: Script = Script::new(Effect::Reads, "features/sequence/page");

static CLEAR: Script = Script::new(Effect::Writes, "features/sequence/clear");

const STEP_JOBS: usize = 500;
const STEP_BYTES: usize = 512 << 10;

#[derive(PartialEq)]
pub(crate) struct SequenceRow {
    pub key: String,
    /// Changes whenever the first job is placed again.
    pub version: String,
    pub length: u64,
    /// The first job's id, and its queue if it has a record.
    pub first: Option<(String, String)>,
    /// Whether the first job waits for others too, and so is in no queue or set.
    pub is_first_blocked: bool,
}

impl SequenceRow {
    pub fn is_halted(&self) -> bool {
        self.version == "0"
    }
}

/// How many sequences there are, and up to `most` of them.
pub(crate) fn list(link: &mut Link, offset: u64, most: usize) -> Result<(u64, Vec<SequenceRow>)> {
    let request = json!({ "offset": offset, "most": most.clamp(1, STEP_JOBS) });
    let mut reply: Named = link.run(&LIST, request)?;
    let row = |row: Value| {
        let (key, version, length, id, queue, is_first_blocked): (
            _,
            _,
            _,
            Option<_>,
            Option<_>,
            _,
        ) = convert(row)?;
        Ok(SequenceRow { key, version, length, first: id.zip(queue), is_first_blocked })
    };
    let rows = reply.take::<Vec<Value>>("rows")?.into_iter().take(most).map(row);
    Ok((reply.take("total")?, rows.collect::<Result<_>>()?))
}

/// How many jobs the sequence has, and up to `most` of them. The first is empty if it lies
/// in a long list.
pub(crate) fn page(
    link: &mut Link,
    key: &str,
    offset: u64,
    most: usize,
) -> Result<(u64, Vec<Vec<u8>>)> {
    let request =
        json!({ "name": key, "offset": offset, "most": most.min(STEP_JOBS), "bytes": STEP_BYTES });
    let mut reply: Named = link.run(&PAGE, request)?;
    Ok((reply.take("total")?, reply.take("jobs")?))
}

/// Deletes up to `most` of a sequence's blocked jobs, from the back, and says how many.
pub(crate) fn clear_chunk(link: &mut Link, key: &str, most: u64) -> Result<u64> {
    link.run(&CLEAR, json!({ "name": key, "most": most.min(200) }))
}
