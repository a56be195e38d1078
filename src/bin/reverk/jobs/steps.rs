//! `send`, and the durable steps in `show`.

use std::time::SystemTime;

use reverk::admin::Admin;
use reverk::{Step, StepKind, StepState};
use serde::Serialize;
use serde_json::json;
use serde_json::value::RawValue;

use crate::failure::{Exit, Failure, Result};
use crate::terminal::{Output, count, printable_json};
use crate::times;

/// `--json` gives all the steps, and their whole values.
const MOST_SHOWN: usize = 50;
const VALUE_CHARS: usize = 200;

#[derive(clap::Args)]
pub struct SendArgs {
    /// The id of a tracked job
    id: String,
    /// The name under which its handler receives the message
    name: String,
    /// The message, as JSON
    #[arg(value_name = "JSON", default_value = "null", allow_negative_numbers = true)]
    value: String,
    /// Send nothing if the job has had a message with this name and key, so that it is safe to repeat
    #[arg(long)]
    key: Option<String>,
}

#[derive(Serialize)]
pub struct StepJson<'a> {
    name: &'a str,
    number: u32,
    kind: &'static str,
    state: &'static str,
    started_at: f64,
    until: f64,
    subject: &'a str,
    /// Raw, so that numbers keep every digit.
    value: Option<&'a RawValue>,
    error: Option<&'a str>,
}

pub fn send(admin: &Admin, out: &Output, SendArgs { id, name, value, key }: SendArgs) -> Result {
    let (client, id, name) = (admin.client(), id.trim(), name.trim());
    let value: &RawValue = serde_json::from_str(&value).map_err(|error| {
        Failure::new(Exit::BadInput, format!("the message is not JSON: {error}"))
            .detail("Text needs quotes of its own, as in '\"yes\"'.")
    })?;
    let sent = match key {
        Some(key) => client.send_once(id, name, value, key.trim()),
        None => client.send(id, name, value).map(|()| true),
    };
    let is_new = sent.map_err(Failure::of_write)?;
    let sentence = match is_new {
        true => format!("Sent {name} to {id}."),
        false => format!("Job {id} has had this message already, so nothing was sent."),
    };
    out.outcome(&json!({ "id": id, "name": name, "is_duplicate": !is_new }), sentence)
}

pub fn steps_json(steps: &[Step]) -> Vec<StepJson<'_>> {
    steps.iter().map(step_json).collect()
}

fn step_json(step: &Step) -> StepJson<'_> {
    let value_if = |state| (step.state == state).then_some(&*step.value);
    StepJson {
        name: &step.name,
        number: step.number,
        kind: step.kind.as_str(),
        state: step.state.as_str(),
        started_at: times::epoch(step.started_at),
        until: times::epoch(step.until),
        subject: &step.subject,
        value: value_if(StepState::Done).and_then(|json| serde_json::from_str(json).ok()),
        error: value_if(StepState::Failed),
    }
}

/// A line for each of the latest steps, oldest first.
pub fn timeline(steps: &[Step], now: SystemTime) -> String {
    let (earlier, shown) = steps.split_at(steps.len().saturating_sub(MOST_SHOWN));
    let left_out =
        (!earlier.is_empty()).then(|| count(earlier.len() as u64, "earlier step") + "\n");
    left_out.into_iter().chain(shown.iter().map(|step| line(step, now))).collect()
}

fn line(step: &Step, now: SystemTime) -> String {
    let mut line = format!("{}  {step}", times::local(step.started_at));
    if step.state == StepState::Pending && matches!(step.kind, StepKind::Sleep | StepKind::Message)
    {
        line += &format!(", due {}", times::relative(step.until, now));
    }
    if !matches!(&*step.value, "" | "null") {
        let value = String::from_iter(step.value.chars().take(VALUE_CHARS));
        let rest = if value.len() < step.value.len() { "…" } else { "" };
        line += &format!(": {}{rest}", printable_json(&value).replace('\n', " "));
    }
    line + "\n"
}
