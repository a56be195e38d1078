//! Cancelling by id, and how nodes learn of it.

use std::thread;
use std::time::Duration;

use serde_json::json;

use crate::error::Result;
use crate::store::transport::{Effect, Link, Named, Script};
use crate::time::millis;

static CANCEL: Script = Script::new(Effect::Writes, "lifecycle/cancel_by_id");
static READ_CANCELS: Script = Script::new(Effect::Reads, "lifecycle/read_cancels");

/// A node may go on starting jobs for this long after it has asked which are cancelled.
pub(crate) const CANCEL_NOTICE: Duration = Duration::from_millis(50);
/// The most ids that one answer lists.
pub(crate) const MOST_CANCELS: usize = 100;
/// A node hands back a prefetched job within 100 ms, and publishes a running one sooner.
const MOST_LOOKS: usize = 4;

enum Progress {
    Unknown,
    HadEnded,
    Done,
    /// Nodes have yet to learn of it.
    Requested,
    /// The same, for a job that may turn out to be in no node's hands.
    Unsure,
}

/// Gives nothing for a job without a status, and false for one that has already ended.
pub(crate) fn cancel(link: &mut Link, id: &str, reason: &str) -> Result<Option<bool>> {
    let request = json!({ "id": id, "reason": reason, "notice_ms": millis(CANCEL_NOTICE) });
    for look in 0..MOST_LOOKS {
        let progress = link.run::<Named>(&CANCEL, request.clone())?.status([
            ("unknown", Progress::Unknown),
            ("ended", Progress::HadEnded),
            ("cancelled", Progress::Done),
            ("running", Progress::Done),
            ("requested", Progress::Requested),
            ("unsure", Progress::Unsure),
        ])?;
        link.await_replicas()?;
        match progress {
            Progress::Unknown if look == 0 => return Ok(None),
            Progress::HadEnded if look == 0 => return Ok(Some(false)),
            Progress::Unsure => thread::sleep(CANCEL_NOTICE),
            Progress::Requested => {
                thread::sleep(CANCEL_NOTICE);
                break;
            }
            _ => break,
        }
    }
    Ok(Some(true))
}

/// Up to [`MOST_CANCELS`] ids of jobs and batches that must not start. With an id, that one alone,
/// if it or a batch around it has been cancelled.
pub(crate) fn read_cancels(link: &mut Link, id: Option<&str>) -> Result<Vec<String>> {
    link.run(&READ_CANCELS, json!({ "id": id, "most": MOST_CANCELS }))
}
