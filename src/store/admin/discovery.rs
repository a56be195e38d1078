//! Finding the queues that their producers never add to `queues`, as Verk's do not.

use std::collections::BTreeSet;
use std::mem;
use std::time::Instant;

use parking_lot::Mutex;
use serde_json::json;

use crate::error::{ErrorKind, Result};
use crate::store::transport::{Effect, Link, Script, names};

static DISCOVER: Script = Script::new(Effect::Reads, "admin/discover");

const STEP_KEYS: usize = 10_000;
const SECONDS_PER_STEP: u64 = 5;

/// A scan of the whole database that goes round and round. The first reading waits for a whole
/// round. Later ones each carry it on a little, so a page costs no more in a large database.
#[derive(Default)]
pub(crate) struct Discovery(Mutex<Progress>);

#[derive(Default)]
struct Progress {
    cursor: u64,
    advanced_at: Option<Instant>,
    last_round: BTreeSet<String>,
    this_round: BTreeSet<String>,
}

impl Discovery {
    /// Scans on, and gives the unregistered queues found in this round or the last.
    pub(super) fn advance(&self, link: &mut Link) -> Result<Vec<String>> {
        let mut progress = self.0.lock();
        let steps = (progress.advanced_at)
            .map_or(u64::MAX, |at| 1 + at.elapsed().as_secs() / SECONDS_PER_STEP);
        for _ in 0..steps {
            let request = json!({ "cursor": progress.cursor.to_string(), "keys": STEP_KEYS });
            let (cursor, found) = match link.run(&DISCOVER, request) {
                // Some servers and users may not scan. The registered queues are still worth having.
                Err(error) if matches!(error.kind(), ErrorKind::Auth | ErrorKind::Redis) => break,
                reply => reply?,
            };
            progress.cursor = cursor;
            progress.this_round.extend(names(found));
            if cursor == 0 {
                progress.last_round = mem::take(&mut progress.this_round);
                break;
            }
        }
        progress.advanced_at = Some(Instant::now());
        Ok(progress.last_round.union(&progress.this_round).cloned().collect())
    }
}
