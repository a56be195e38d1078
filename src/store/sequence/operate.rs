//! Looking at sequences.

use redis::Value;
use serde_json::json;

use crate::error::Result;
use crate::store::transport::{Effect, Link, Named, Script, convert};

static LIST: Script = Script::new(Effect::Reads, "sequence/list");
static PAGE: Script = Script::new(Effect::Reads, "sequence/page");

const STEP_JOBS: usize = 500;
const STEP_BYTES: usize = 512 << 10;

#[derive(PartialEq)]
pub(crate) struct SequenceRow {
    pub key: String,
    /// Changes whenever the first job is placed again.
    pub version: String,
    pub length: u64,
    /// The first job's id and queue, unless it has ended and the next is about to be placed.
    pub first: Option<(String, String)>,
    pub halts: bool,
}

impl SequenceRow {
    /// Whether the first job waits for others too, and so is in no queue or set.
    pub fn is_first_blocked(&self) -> bool {
        self.version == "0"
    }
}

/// How many sequences there are, and up to `most` of them.
pub(crate) fn list(link: &mut Link, offset: u64, most: usize) -> Result<(u64, Vec<SequenceRow>)> {
    let request =
        json!({ "offset": offset, "most": most.clamp(1, STEP_JOBS), "bytes": STEP_BYTES });
    let mut reply: Named = link.run(&LIST, request)?;
    let row = |row: Value| {
        let (key, version, length, id, queue, halts): (_, _, _, Option<_>, Option<_>, _) =
            convert(row)?;
        Ok(SequenceRow { key, version, length, first: id.zip(queue), halts })
    };
    let rows = reply.take::<Vec<Value>>("rows")?.into_iter().take(most).map(row);
    Ok((reply.take("total")?, rows.collect::<Result<_>>()?))
}

/// How many jobs the sequence has, and up to `most` of them. One that has just ended is empty.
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
