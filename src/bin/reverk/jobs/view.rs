//! A job, as `list` and `show` present it.

use std::collections::BTreeMap;
use std::time::SystemTime;

use reverk::JobState;
use reverk::admin::JobInfo;
use serde::Serialize;
use serde_json::value::RawValue;

use crate::times::epoch;

#[derive(Serialize)]
pub struct JobJson<'a> {
    id: &'a str,
    state: &'static str,
    class: Option<&'a str>,
    wrapped_class: Option<&'a str>,
    queue: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    group: Option<&'a str>,
    sequence: Option<&'a str>,
    /// Raw, so that numbers keep every digit.
    args: Option<&'a RawValue>,
    wrapped_args: Option<&'a RawValue>,
    tags: Option<&'a [String]>,
    failures: Option<u32>,
    retry_limit: Option<u32>,
    error_class: Option<&'a str>,
    error_message: Option<&'a str>,
    backtrace: Option<Vec<String>>,
    created_at: Option<f64>,
    enqueued_at: Option<f64>,
    failed_at: Option<f64>,
    due_at: Option<f64>,
    died_at: Option<f64>,
    meta: Option<&'a BTreeMap<String, String>>,
    unreadable: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    batch: Option<&'a str>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    waits_for: &'a [String],
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    awaited_messages: &'a [String],
}

impl<'a> JobJson<'a> {
    pub fn new(info: &'a JobInfo) -> Self {
        let (job, status) = (info.job.as_ref(), info.status.as_ref());
        Self {
            id: &info.id,
            state: info.state.as_str(),
            sequence: sequence(info),
            class: job.map(|job| job.class.as_str()).or(info.class()),
            wrapped_class: job.and_then(|job| job.wrapped_class.as_deref()),
            queue: info.entry.as_ref().and_then(|entry| entry.queue()).or(info.queue()),
            group: job.and_then(|job| job.group.as_deref()),
            args: job.and_then(|job| serde_json::from_str(&job.args_json).ok()),
            wrapped_args: job
                .and_then(|job| serde_json::from_str(job.wrapped_args_json.as_ref()?).ok()),
            tags: job.map(|job| &job.tags[..]),
            backtrace: job.map(|job| job.backtrace()),
            failures: job.map(|job| job.failures),
            retry_limit: job.map(|job| job.retry_limit),
            error_class: job.and_then(|job| job.error_class.as_deref()),
            error_message: error(info),
            created_at: job
                .and_then(|job| job.created_at)
                .or(status.and_then(|it| it.created_at()))
                .map(epoch),
            enqueued_at: job.and_then(|job| job.enqueued_at).map(epoch),
            failed_at: job.and_then(|job| job.failed_at).map(epoch),
            due_at: due_at(info).map(epoch),
            died_at: died_at(info).map(epoch),
            meta: job.map(|job| &job.meta),
            unreadable: info.entry.as_ref().and_then(|entry| entry.unreadable_reason()),
            batch: info.batch.as_deref(),
            waits_for: &info.waits_for,
            awaited_messages: &info.awaited_messages,
        }
    }
}

pub fn sequence(info: &JobInfo) -> Option<&str> {
    let of_job = info.job.as_ref().and_then(|job| job.sequence.as_deref());
    of_job.or(info.status.as_ref().and_then(|status| status.sequence()))
}

/// Its last error, or why it was cancelled.
pub fn error(info: &JobInfo) -> Option<&str> {
    let of_job = info.job.as_ref().and_then(|job| job.error_message.as_deref());
    let of_status = info.status.as_ref().and_then(|status| status.error());
    if info.state == JobState::Cancelled { of_status } else { of_job.or(of_status) }
}

pub fn due_at(info: &JobInfo) -> Option<SystemTime> {
    info.entry
        .as_ref()?
        .at()
        .filter(|_| matches!(info.state, JobState::Scheduled | JobState::Retry))
}

pub fn died_at(info: &JobInfo) -> Option<SystemTime> {
    info.entry.as_ref()?.at().filter(|_| info.state == JobState::Dead)
}
