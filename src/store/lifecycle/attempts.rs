//! Reads the attempts that `attempts.lua` lists.

use crate::job::{Attempt, INTERRUPTED, JobState};
use crate::time::{from_epoch, seconds};

pub(in crate::store) fn read_attempts(json: &str) -> Vec<Attempt> {
    let rows: Vec<(u32, String, String, f64, f64, String)> =
        serde_json::from_str(json).unwrap_or_default();
    let attempts = rows.into_iter().filter_map(|(number, state, node, start, took, error)| {
        let state = JobState::from_name(&state).ok()?;
        let error = if state == JobState::Enqueued { INTERRUPTED.to_owned() } else { error };
        Some(Attempt {
            number,
            state,
            node,
            started_at: from_epoch(start / 1000.0),
            took: (took >= 0.0).then(|| seconds(took / 1000.0)),
            error: Some(error).filter(|error| !error.is_empty()),
        })
    });
    attempts.collect()
}
