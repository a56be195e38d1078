//! Reading due jobs from a cursor, for a node that leaves some of them where they are.

use std::time::Duration;

use serde_json::json;
use sha1_smol::Sha1;

use super::due::{BATCH_BYTES, BATCH_JOBS};
use crate::error::Result;
use crate::store::transport::{Effect, Link, Named, Script};
use crate::time;

static DUE_FROM: Script = Script::new(Effect::Reads, "queue/due_from");

/// A place in a set, which holds while members before it come and go.
#[derive(Default)]
pub(crate) struct DueCursor {
    score: Option<String>,
    /// How many members with that score it has passed.
    ties: usize,
    /// How many members should be before it, and the digest of the last of them.
    behind: (usize, String),
}

pub(crate) struct DueBatch {
    pub jobs: Vec<Vec<u8>>,
    /// The wait for the next job that the cursor has not passed: zero if it is due already.
    pub next_in: Option<Duration>,
    /// Whether the members before the cursor were not as it left them.
    pub has_changed_behind: bool,
}

/// Moves the cursor past a batch of due jobs, and returns the wanted ones, which the caller
/// is to take out of the set.
pub(crate) fn due_from(
    link: &mut Link,
    set: &str,
    cursor: &mut DueCursor,
    is_wanted: impl Fn(&[u8]) -> bool,
) -> Result<DueBatch> {
    let request = json!({
        "set": set,
        "jobs": BATCH_JOBS,
        "bytes": BATCH_BYTES,
        "score": cursor.score,
        "ties": cursor.ties,
    });
    let mut reply: Named = link.run(&DUE_FROM, request)?;
    let members: Vec<Vec<u8>> = reply.take("jobs")?;
    let ties: usize = reply.take("ties")?;
    let behind = (reply.take("rank")?, reply.take("previous")?);
    let has_changed_behind = behind != cursor.behind;
    cursor.behind = behind;
    if !members.is_empty() {
        (cursor.score, cursor.ties) = (reply.take("score")?, ties);
    }

    let first_tie = members.len().saturating_sub(ties);
    let (mut jobs, mut last_left) = (Vec::new(), None);
    for (index, member) in members.into_iter().enumerate() {
        if is_wanted(&member) {
            cursor.ties -= usize::from(index >= first_tie);
            jobs.push(member);
        } else {
            cursor.behind.0 += 1;
            last_left = Some(member);
        }
    }
    if let Some(member) = last_left {
        cursor.behind.1 = Sha1::from(member).digest().to_string();
    }
    let next_in = reply.take::<Option<f64>>("next_in")?.map(time::seconds);
    Ok(DueBatch { jobs, next_in, has_changed_behind })
}
