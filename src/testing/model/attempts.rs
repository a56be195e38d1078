//! Attempts: a status lists the latest runs of its job's handler.

use super::State;
use super::dependency::ERROR_CHARS;
use super::record::Key;
use crate::job::{Attempt, Ending, INTERRUPTED, JobState, MOST_ATTEMPTS};
use crate::text::cut;

impl State {
    pub fn begin_attempt(&mut self, key: Key, number: u32) {
        let (node, started_at) = ("harness".to_owned(), self.system_time());
        let (state, status) = (JobState::Running, &mut self[key].status);
        status.attempt = number;
        status.attempts.push(Attempt { number, state, node, started_at, took: None, error: None });
    }

    /// Without an ending, its node crashed. A job that snoozes, waits, is handed back or is refused unrun
    /// has made no attempt.
    pub(super) fn end_attempt(&mut self, key: Key, ending: Option<&Ending>) {
        let attempts = &mut self[key].status.attempts;
        let Some(begun) = attempts.pop_if(|it| it.state == JobState::Running) else { return };
        let (state, took, error) = match ending {
            None => (JobState::Enqueued, None, Some(INTERRUPTED)),
            Some(Ending { outcome, report, .. }) => match (outcome.state(), report) {
                (JobState::Enqueued | JobState::Scheduled | JobState::Blocked, _) | (_, None) => {
                    return;
                }
                (state, Some(report)) => (state, Some(report.took), outcome.error()),
            },
        };
        if state != JobState::Succeeded && attempts.len() == MOST_ATTEMPTS {
            attempts.remove(0);
        }
        let error = error.map(|error| cut(error, ERROR_CHARS).to_owned());
        attempts.push(Attempt { state, took, error, ..begun });
    }
}
