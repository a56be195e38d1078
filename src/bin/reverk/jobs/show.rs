//! `show`.

use std::time::SystemTime;

use reverk::admin::{Admin, JobInfo};
use reverk::{JobRecord, JobState, Status};
use serde::Serialize;
use serde_json::{Map, Value};

use super::by_id;
use super::status::{self, StatusJson};
use super::steps::{StepJson, steps_json, timeline};
use super::view::{self, JobJson};
use crate::failure::{Exit, Failure, Result};
use crate::terminal::{self, Cell, Column, Output, Table, Tone, printable_json};
use crate::{batch, fleet, times};

#[derive(clap::Args)]
pub struct ShowArgs {
    /// The job's id, as `enqueue`, `list` and `nodes` print it
    id: String,
    /// Print the job as Redis holds it, with every field
    #[arg(long, conflicts_with = "json")]
    raw: bool,
}

#[derive(Serialize)]
struct Shown<'a> {
    #[serde(flatten)]
    job: JobJson<'a>,
    #[serde(flatten)]
    status: StatusJson<'a>,
    steps: Vec<StepJson<'a>>,
    /// What a node says of a job that it is running.
    #[serde(flatten)]
    run: Map<String, Value>,
}

/// A label and its value, if the job has one.
type Field = (&'static str, Option<String>);

pub fn show(admin: &Admin, out: &Output, ShowArgs { id, raw }: ShowArgs) -> Result {
    let (id, found) = (id.trim(), by_id::find(&id, |id| admin.find_all(id))?);
    let Some(info) = found.first() else { return Err(by_id::not_waiting(id, None)) };
    if found.len() > 1 {
        terminal::warn(format!("{} jobs have this id. This is the first of:", found.len()));
        by_id::choices(&found).for_each(|choice| terminal::note(format!("  {choice}")));
    }
    // A job in a long queue takes a search.
    let is_deep = info.state == JobState::Enqueued && info.raw.is_none();
    let deep = admin.describe(Vec::from_iter(if is_deep { admin.find(id)? } else { None }))?;
    let info = deep.first().unwrap_or(info);
    if raw {
        let gone = || {
            Failure::new(
                Exit::NotFound,
                format!("only the status of job {id} is kept: it has ended"),
            )
        };
        let stored = String::from_utf8_lossy(info.raw.as_ref().ok_or_else(gone)?);
        return if info.job.is_some() {
            out.line(printable_json(&stored))
        } else {
            out.line(stored)
        };
    }
    if info.is_batch {
        return batch::show(admin, out, id);
    }
    let steps = if info.status.is_some() { admin.client().steps(id)? } else { Vec::new() };
    if !out.is_json {
        let mut fields = fields(admin, info)?;
        fields.push(("Steps", Some(timeline(&steps, admin.now()?))));
        return print_fields(out, fields);
    }
    let mut run = Map::new();
    if let Some(Value::Object(fields)) = info.running.as_ref().map(fleet::running_json) {
        let own = ["args_preview", "started_at", "stuck", "check_in"];
        run.extend(fields.into_iter().filter(|(name, _)| own.contains(&&**name)));
    }
    out.json(&Shown {
        job: JobJson::new(info),
        status: StatusJson::new(info),
        steps: steps_json(&steps),
        run,
    })
}

fn fields(admin: &Admin, info: &JobInfo) -> Result<Vec<Field>> {
    let (now, status, run) = (admin.now()?, info.status.as_ref(), info.running.as_ref());
    let (time, text) =
        (|at: Option<_>| at.map(|at| moment(at, now)), |it: Option<&str>| it.map(str::to_owned));
    let remark = match () {
        () if status.is_some_and(Status::is_cancelling) => ", and asked to stop",
        () if run.is_some_and(|run| run.is_stuck) => ", stuck past its timeout",
        () if info.halts_sequence => ", and halts its sequence",
        () if info.is_kept => ", and kept in case what it waited for is retried",
        () => "",
    };
    let error = if info.state == JobState::Cancelled { "Reason" } else { "Error" };
    let mut fields = vec![
        ("Id", Some(info.id.clone())),
        ("State", Some(format!("{}{remark}", info.state))),
        ("Queue", text(info.entry.as_ref().and_then(|entry| entry.queue()).or(info.queue()))),
        ("Sequence", text(view::sequence(info))),
        ("Batch", info.batch.clone()),
        ("Class", text(info.class())),
    ];
    match &info.job {
        Some(job) => fields.extend(job_fields(job, (error, text(view::error(info))), now)),
        None => fields.extend([
            ("Arguments", run.map(|run| run.args_preview.clone())),
            (error, text(view::error(info))),
            ("Created", time(status.and_then(Status::created_at))),
        ]),
    }
    if let Some(entry) = &info.entry {
        let bytes = entry.original_bytes().or(entry.job().is_none().then(|| entry.raw().to_vec()));
        fields.push(("Unreadable", text(entry.unreadable_reason())));
        fields.push(("Bytes", bytes.map(|bytes| bytes.escape_ascii().to_string())));
    }
    let wait = |id: &String| match status.and_then(Status::behind) == Some(id) {
        true => format!("job {id}, whose turn it is\n"),
        false => format!("{id}\n"),
    };
    let followers = admin.followers(std::slice::from_ref(info))?;
    let attempt = status.map(Status::attempt).max(run.map(|run| run.attempt));
    fields.extend([
        ("Due", time(view::due_at(info))),
        ("Died", time(view::died_at(info))),
        ("Ended", time(status.and_then(Status::ended_at).filter(|_| info.entry.is_none()))),
        ("Waits for", Some(info.waits_for.iter().map(wait).collect())),
        (
            "Waits for",
            Some(
                info.awaited_messages.iter().map(|name| format!("the message {name}\n")).collect(),
            ),
        ),
        ("Awaited by", (followers.jobs > 0).then(|| followers.to_string())),
        ("Node", text(run.map(|run| &*run.node).or(status.and_then(Status::node)))),
        ("Attempt", attempt.filter(|attempt| *attempt > 0).map(|attempt| attempt.to_string())),
        ("Started", time(run.map(|run| run.started_at))),
    ]);
    match status {
        Some(status) => fields.extend(status::fields(status)),
        None => fields.push(("Check-in", run.and_then(|run| fleet::check_in_text(run, now)))),
    }
    Ok(fields)
}

fn job_fields(job: &JobRecord, error: Field, now: SystemTime) -> Vec<Field> {
    let time = |at: Option<SystemTime>| at.map(|at| moment(at, now));
    let mut fields = vec![
        ("Wrapper", job.wrapped_class.as_ref().map(|_| job.class.clone())),
        ("Arguments", Some(printable_json(job.own_args_json()).into_owned())),
        ("Group", job.group.clone()),
        ("Tags", Some(job.tags.join(", "))),
        ("Failures", Some(job.failures.to_string())),
        ("Retry limit", Some(job.retry_limit.to_string())),
        ("Error class", job.error_class.clone()),
        error,
        ("Backtrace", Some(job.backtrace().join("\n"))),
        ("Created", time(job.created_at)),
        ("Enqueued", time(job.enqueued_at)),
        ("Last failed", time(job.failed_at)),
    ];
    fields.extend(job.meta.iter().map(|(key, value)| ("Meta", Some(format!("{key}={value}")))));
    fields
}

fn moment(at: SystemTime, now: SystemTime) -> String {
    format!("{} ({})", times::local(at), times::relative(at, now))
}

/// The further lines of a value are indented, so that none can pass for a field.
fn print_fields(out: &Output, fields: Vec<Field>) -> Result {
    let mut table = Table::new([Column::Name(""), Column::Rest("")]);
    for (label, value) in fields {
        for (at, line) in value.iter().flat_map(|value| value.lines()).enumerate() {
            table.row([Cell::new(if at == 0 { label } else { "" }, Tone::Heading), line.into()]);
        }
    }
    out.table(&table)
}
