//! What `show` adds for a job that has a status.

use reverk::admin::JobInfo;
use reverk::{Attempt, JobState, Progress, Status};
use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::terminal::{grouped, printable_json};
use crate::times::{self, epoch};

#[derive(Default, Serialize)]
pub struct StatusJson<'a> {
    /// Raw, so that numbers keep every digit.
    result: Option<&'a RawValue>,
    progress: Option<Value>,
    attempt: Option<u32>,
    attempts: Vec<Value>,
    node: Option<&'a str>,
    behind: Option<&'a str>,
    is_cancelling: bool,
    ended_at: Option<f64>,
}

impl<'a> StatusJson<'a> {
    pub fn new(info: &'a JobInfo) -> Self {
        let Some(status) = &info.status else {
            let (attempt, node) =
                info.running.as_ref().map(|run| (run.attempt, &*run.node)).unzip();
            return Self { attempt, node, ..Self::default() };
        };
        let progress = |Progress { done, total, message, .. }: &Progress| json!({ "done": done, "total": total, "message": message });
        Self {
            result: status.result_json().and_then(|json| serde_json::from_str(json).ok()),
            progress: status.progress().map(progress),
            attempt: Some(status.attempt()),
            attempts: status.attempts().iter().map(attempt_json).collect(),
            node: status.node(),
            behind: status.behind(),
            is_cancelling: status.is_cancelling(),
            ended_at: status.ended_at().map(epoch),
        }
    }
}

pub fn fields(status: &Status) -> [(&'static str, Option<String>); 4] {
    let progress = status.progress();
    [
        ("Attempts", Some(status.attempts().iter().map(attempt_line).collect())),
        ("Progress", progress.and_then(steps)),
        ("Check-in", progress.and_then(|progress| progress.message.clone())),
        ("Result", status.result_json().map(|json| printable_json(json).into_owned())),
    ]
}

fn attempt_json(Attempt { number, state, node, started_at, took, error, .. }: &Attempt) -> Value {
    json!({
        "attempt": number,
        "state": state.as_str(),
        "node": node,
        "started_at": epoch(*started_at),
        "ended_at": took.map(|took| epoch(*started_at + took)),
        "error": error,
    })
}

fn attempt_line(Attempt { number, state, node, started_at, took, error, .. }: &Attempt) -> String {
    let outcome = match state {
        JobState::Retry | JobState::Dead | JobState::Discarded => "failed",
        JobState::Enqueued => "interrupted",
        state => state.as_str(),
    };
    let took = took.map(|took| format!(", for {}", times::exact(took))).unwrap_or_default();
    let error = error.as_deref().and_then(|error| error.lines().next());
    let error = error.map(|error| format!(": {error}")).unwrap_or_default();
    format!("{number}: {outcome} on {node}, from {}{took}{error}\n", times::local(*started_at))
}

fn steps(progress: &Progress) -> Option<String> {
    let (done, total) = (grouped(progress.done), grouped(progress.total));
    match progress.fraction() {
        Some(fraction) => Some(format!("{done} of {total} ({}%)", (fraction * 100.0).floor())),
        None => (progress.done > 0).then_some(done),
    }
}
