//! What `show` adds for a job that has a status.

use reverk::admin::JobInfo;
use reverk::{Progress, Status};
use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::terminal::{grouped, printable_json};
use crate::times::epoch;

#[derive(Default, Serialize)]
pub struct StatusJson<'a> {
    /// Raw, so that numbers keep every digit.
    result: Option<&'a RawValue>,
    progress: Option<Value>,
    attempt: Option<u32>,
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
            node: status.node(),
            behind: status.behind(),
            is_cancelling: status.is_cancelling(),
            ended_at: status.ended_at().map(epoch),
        }
    }
}

pub fn fields(status: &Status) -> [(&'static str, Option<String>); 3] {
    let progress = status.progress();
    [
        ("Progress", progress.and_then(steps)),
        ("Check-in", progress.and_then(|progress| progress.message.clone())),
        ("Result", status.result_json().map(|json| printable_json(json).into_owned())),
    ]
}

fn steps(progress: &Progress) -> Option<String> {
    let (done, total) = (grouped(progress.done), grouped(progress.total));
    match progress.fraction() {
        Some(fraction) => Some(format!("{done} of {total} ({}%)", (fraction * 100.0).floor())),
        None => (progress.done > 0).then_some(done),
    }
}
