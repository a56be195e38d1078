//! The records of crashes that jobs have been held through. `job/poison.rs` has the rule.

use std::sync::Arc;
use std::time::Duration;

use redis::Value;
use serde::Serialize;
use serde_json::json;

use super::transport::{Effect, Link, Script, convert};
use crate::error::Result;
use crate::job::{CrashRecord, LastCrash};
use crate::time::millis;

/// The records of jobs that something else has removed go after this long.
pub(super) const CRASHES_TTL_MS: u64 = 7 * 86_400_000;

static RECORD: Script = Script::new(Effect::Writes, "poison/record");

/// A record as `crashes.lua` takes it.
#[derive(Serialize)]
pub(super) struct RecordArgument {
    count: u32,
    /// The job's age in milliseconds at its last crash, a space, and the round.
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<String>,
    ttl_ms: u64,
}

impl From<CrashRecord> for RecordArgument {
    fn from(record: CrashRecord) -> Self {
        let note = record.last.map(|last| format!("{} {}", millis(last.age), last.round));
        Self { count: record.count, note, ttl_ms: CRASHES_TTL_MS }
    }
}

/// One of the values of `crash_records`. What makes no sense in it counts as absent.
pub(super) fn read_record(value: Value) -> CrashRecord {
    let parts: Vec<String> = convert(value).unwrap_or_default();
    let last = parts.get(1).and_then(|note| {
        let (age, round) = note.split_once(' ')?;
        Some(LastCrash {
            age: Duration::from_millis(age.parse().ok()?),
            round: round.parse().ok()?,
        })
    });
    CrashRecord { count: parts.first().and_then(|count| count.parse().ok()).unwrap_or(0), last }
}

/// Says whether the `starting` suspect may start, or `None` if the epoch has ended.
pub(super) fn record(
    link: &mut Link,
    node: &str,
    epoch: &str,
    records: &[(Arc<str>, String, CrashRecord)],
    starting: Option<&str>,
) -> Result<Option<bool>> {
    let records: Vec<_> = records
        .iter()
        .map(|(queue, digest, record)| json!({ "queue": **queue, "digest": digest, "record": RecordArgument::from(*record) }))
        .collect();
    link.run(
        &RECORD,
        json!({ "node": node, "epoch": epoch, "records": records, "starting": starting }),
    )
}
