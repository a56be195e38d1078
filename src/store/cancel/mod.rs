//! Ending jobs that wait outside the queues and the sets, or are found by id, with every feature's effects.

use serde_json::json;

use super::batch::CANCEL_NOTICE;
use super::transport::{Effect, Link, Named, Script};
use crate::error::Result;

static CANCEL: Script = Script::new(Effect::Writes, "cancel/cancel");
static CLEAR_SEQUENCE: Script = Script::new(Effect::Writes, "cancel/clear_sequence");

/// Gives nothing for a job without a status, and false for one that has already ended.
pub(crate) fn cancel(link: &mut Link, id: &str, reason: &str) -> Result<Option<bool>> {
    let mut reply: Named = link.run(&CANCEL, json!({ "id": id, "reason": reason }))?;
    let meanings = [
        ("cancelled", Some(true)),
        ("requested", Some(true)),
        ("ended", Some(false)),
        ("unknown", None),
    ];
    let was_live = reply.status(meanings)?;
    link.await_replicas()?;
    if was_live == Some(true) && reply.take("is_batch")? {
        std::thread::sleep(CANCEL_NOTICE);
    }
    Ok(was_live)
}

/// Deletes up to `most` of a sequence's blocked jobs, from the back, and says how many.
pub(crate) fn clear_sequence_chunk(link: &mut Link, key: &str, most: u64) -> Result<u64> {
    link.run(&CLEAR_SEQUENCE, json!({ "name": key, "most": most.min(300), "bytes": 512 << 10 }))
}
