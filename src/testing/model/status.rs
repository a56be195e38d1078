//! The statuses of tracked jobs, as `store/status` keeps them.

use std::collections::HashMap;
use std::time::{Duration, SystemTime};

use crate::job::{
    DEFAULT_RETENTION, Extras, JobState, MIN_RETENTION, Outcome, Progress, Report, Start, Status,
};
use crate::time;

/// Times count from the epoch.
#[derive(Default)]
pub(super) struct Statuses(HashMap<String, Record>);

struct Record {
    status: Status,
    /// When a scheduled or retrying job enters its queue, or an ended one's status expires.
    until: Duration,
    /// The reason for which a running job has been asked to stop.
    cancel: Option<String>,
}

impl Statuses {
    pub fn get(&self, id: &str, now: Duration) -> Option<Status> {
        let record = self.0.get(id)?;
        let state = match record.status.state {
            state if state.is_ended() && record.until <= now => return None,
            JobState::Scheduled | JobState::Retry if record.until <= now => JobState::Enqueued,
            state => state,
        };
        Some(Status { state, is_cancelling: record.cancel.is_some(), ..record.status.clone() })
    }

    pub fn begin(&mut self, id: &str, class: &str, queue: &str, extras: &Extras, now: Duration) {
        let status = Status {
            created_at: Some(SystemTime::UNIX_EPOCH + now),
            sequence: extras.sequence.clone(),
            ..Status::new(id, JobState::Enqueued, class, queue)
        };
        self.0.insert(id.to_owned(), Record { status, until: now, cancel: None });
    }

    /// The job is waiting, and if `state` has a time, until `due`.
    pub fn place(&mut self, id: &str, state: JobState, due: Duration) {
        if let Some(record) = self.0.get_mut(id) {
            (record.status.state, record.until) = (state, due);
        }
    }

    pub fn start(&mut self, start: &Start<'_>, now: Duration) {
        if self.get(start.id, now).is_none_or(|status| status.is_ended()) {
            self.begin(start.id, start.class, start.queue, &Extras::default(), now);
        }
        if let Some(record) = self.0.get_mut(start.id) {
            (record.status.state, record.status.attempt) = (JobState::Running, start.attempt);
        }
    }

    /// When an ended job's status expires.
    pub fn expiry(&mut self, id: &str) -> Option<&mut Duration> {
        self.0.get_mut(id).map(|record| &mut record.until)
    }

    pub fn cancel_reason(&self, id: &str) -> Option<&str> {
        self.0.get(id)?.cancel.as_deref()
    }

    pub fn ask_to_stop(&mut self, id: &str, reason: &str) {
        if let Some(record) = self.0.get_mut(id) {
            record.cancel = Some(reason.to_owned());
        }
    }

    /// Notes how an attempt has ended, or a job that never had one.
    pub fn settle(
        &mut self,
        id: &str,
        extras: &Extras,
        outcome: &Outcome,
        report: &Report,
        at: Duration,
    ) {
        let Some(Record { status, until, cancel }) = self.0.get_mut(id) else { return };
        status.state = match outcome {
            Outcome::Done => JobState::Succeeded,
            Outcome::Discarded { .. } => JobState::Discarded,
            Outcome::Dead { .. } => JobState::Dead,
            Outcome::Cancelled => JobState::Cancelled,
            Outcome::Retry { .. } => JobState::Retry,
            Outcome::Snoozed { .. } | Outcome::UnknownClass => JobState::Scheduled,
            Outcome::HandedBack => JobState::Enqueued,
        };
        let progress = report.progress.as_deref().and_then(Progress::from_json);
        status.progress = progress.or(status.progress.take());
        let error = cancel.take().filter(|_| *outcome == Outcome::Cancelled);
        let error = error.or(outcome.error().map(str::to_owned));
        *until = at;
        if status.is_ended() {
            let keep = extras.keep_ms.map_or(DEFAULT_RETENTION, Duration::from_millis);
            *until += time::bounded(keep).max(MIN_RETENTION);
            status.ended_at = Some(SystemTime::UNIX_EPOCH + at);
            (status.error, status.result) = (error, report.result.clone());
        } else if error.is_some() {
            status.error = error;
        }
    }
}
