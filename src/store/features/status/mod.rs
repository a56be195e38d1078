//! The statuses of tracked jobs.

use std::time::Duration;

use redis::{Value, cmd};
use serde::Serialize;
use serde_json::json;

use crate::error::Result;
use crate::job::{JobState, Progress, Status};
use crate::store::lifecycle::read_attempts;
use crate::store::transport::{Effect, Link, Named, Script, convert, refusal};
use crate::time::from_epoch;

static READ: Script = Script::new(Effect::Reads, "features/status/read");
/// Adding a waiter is harmless to repeat, and to leave in doubt.
static AWAIT: Script = Script::new(Effect::Reads, "features/status/await");
static FOLLOW: Script = Script::new(Effect::Writes, "features/status/follow");

const STEP_JOBS: usize = 500;

pub(crate) fn read(link: &mut Link, id: &str) -> Result<Option<Status>> {
    link.run::<Option<_>>(&READ, json!({ "id": id }))?
        .map(|mut reply| from_fields(id, &mut reply))
        .transpose()
}

/// As [`read`], for the first of these jobs and as many more as fit in a reply. The id of each that
/// has not ended comes to the mailbox when it does.
pub(crate) fn read_and_subscribe(
    link: &mut Link,
    ids: &[&str],
    mailbox: &str,
) -> Result<Vec<Option<Status>>> {
    let replies: Vec<Option<Named>> =
        link.run(&AWAIT, json!({ "ids": ids, "mailbox": mailbox }))?;
    let status = |(id, reply): (&&str, Option<Named>)| {
        reply.map(|mut reply| from_fields(id, &mut reply)).transpose()
    };
    ids.iter().zip(replies).map(status).collect()
}

/// Takes the ids that are in a mailbox, once there are any or `wait` has passed.
pub(crate) fn collect_mail(link: &mut Link, mailbox: &str, wait: Duration) -> Result<Vec<String>> {
    let key = link.key(&format!("reverk:mailbox:{mailbox}"));
    // To Redis, no time at all means for ever.
    let seconds = wait.as_secs_f64().max(0.002);
    let commands = [
        cmd("BLMOVE").arg((&key, &key, "RIGHT", "RIGHT", seconds)).take(),
        cmd("RPOP").arg((&key, STEP_JOBS)).take(),
    ];
    let mut replies = link.pipeline(&commands, Effect::Reads, wait)?;
    match replies.iter().find(|reply| matches!(reply, Value::ServerError(_))) {
        Some(Value::ServerError(error)) => Err(refusal(format!("{error} ({key})").as_bytes())),
        _ => convert(replies.pop().unwrap_or(Value::Nil)),
    }
}

/// A job that is running, as its node tells of it.
#[derive(Serialize)]
pub(crate) struct Run<'a> {
    /// The job's, or for a member that is not tracked, its batch's.
    pub id: &'a str,
    /// Present if the job is tracked.
    pub queue: Option<&'a str>,
    pub attempt: u32,
    /// Whether Redis has yet to hear of this run.
    pub is_new: bool,
    /// As JSON, if it has changed.
    pub progress: Option<String>,
}

/// Publishes the runs, and says of each whether it has been cancelled.
pub(crate) fn follow(link: &mut Link, node: &str, runs: &[Run<'_>]) -> Result<Vec<bool>> {
    let mut verdicts = Vec::with_capacity(runs.len());
    for step in runs.chunks(STEP_JOBS) {
        verdicts.extend(link.run::<Vec<bool>>(&FOLLOW, json!({ "node": node, "jobs": step }))?);
    }
    Ok(verdicts)
}

/// Reads what `fields.lua` writes.
pub(in crate::store) fn from_fields(id: &str, reply: &mut Named) -> Result<Status> {
    let mut text = |field| -> Result<Option<String>> {
        let bytes: Option<Vec<u8>> = reply.take(field)?;
        Ok(bytes.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
    };
    let time = |text: Option<String>| text?.parse().ok().map(from_epoch);
    let state = JobState::from_name(&text("state")?.unwrap_or_default())?;
    Ok(Status {
        id: id.to_owned(),
        state,
        class: text("class")?.unwrap_or_default(),
        queue: text("queue")?.unwrap_or_default(),
        attempt: text("attempt")?.and_then(|attempt| attempt.parse().ok()).unwrap_or(0),
        attempts: text("attempts")?.as_deref().map(read_attempts).unwrap_or_default(),
        created_at: time(text("created_at")?),
        ended_at: time(text("ended_at")?),
        result: text("result")?,
        error: text("error")?,
        progress: text("progress")?.and_then(|json| Progress::from_json(&json)),
        sequence: text("sequence")?,
        behind: text("behind")?,
        node: text("node")?.filter(|_| state == JobState::Running),
        is_cancelling: text("cancel")?.is_some() && !state.is_ended(),
    })
}
