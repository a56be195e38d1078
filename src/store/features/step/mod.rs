//! Durable steps and messages. A run's request gives nothing once its node's epoch has ended.

use std::collections::{BTreeMap, HashMap};

use serde::Serialize;
use serde_json::json;

use crate::error::{Error, ErrorKind, Result};
use crate::job::{Letter, MAX_STEP_BYTES, MAX_STEPS, Sent, Step};
use crate::store::transport::{Arguments, Effect, Link, Named, Script, refusal};
use crate::time::to_epoch;

static RECORD: Script = Script::new(Effect::Writes, "features/step/record");
static RECEIVE: Script = Script::new(Effect::Writes, "features/step/receive");
static SEND: Script = Script::new(Effect::Writes, "features/step/send");

/// A run of a job, as its node knows it.
#[derive(Serialize)]
pub(crate) struct Run<'a> {
    #[serde(skip)]
    pub node: &'a str,
    #[serde(skip)]
    pub epoch: &'a str,
    pub id: &'a str,
    pub queue: &'a str,
    /// The job's SHA-1, if it has a crash record, which a new step clears.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub digest: Option<&'a str>,
}

#[derive(Serialize)]
struct RunAt<'a> {
    #[serde(flatten)]
    run: &'a Run<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    field: Option<&'a str>,
}

/// A job's steps, in no order. There is no list if it has never come to a step, or has gone.
pub(crate) fn read(link: &mut Link, id: &str) -> Result<Option<Vec<Step>>> {
    let key = link.key(&format!("reverk:steps:{id}"));
    let mut entries: HashMap<String, String> = link.read(redis::cmd("HGETALL").arg(key))?;
    let is_open = entries.remove("").is_some();
    is_open.then(|| entries.iter().map(|(field, it)| Step::parse(field, it)).collect()).transpose()
}

/// Reads the steps for a run, which may then record more.
pub(crate) fn open(link: &mut Link, run: &Run<'_>) -> Result<Option<Vec<Step>>> {
    match write(link, run, None, "")? {
        Some(Some(_)) => read(link, run.id)?.ok_or_else(lost).map(Some),
        written => Ok(written.map(|_| Vec::new())),
    }
}

/// Gives the step that stands, which is another if that was recorded first.
pub(crate) fn record(link: &mut Link, run: &Run<'_>, step: &Step) -> Result<Option<Step>> {
    let field = step.field();
    let written = write(link, run, Some(&field), &step.entry())?;
    written.map(|standing| step_that_stands(step, standing)).transpose()
}

/// As [`record`], for a pending wait, which a message or its timeout may end.
pub(crate) fn receive(link: &mut Link, run: &Run<'_>, step: &Step) -> Result<Option<Step>> {
    let (field, entry, mut arguments) = (step.field(), step.entry(), Arguments::default());
    arguments.attach(entry.as_bytes());
    let request = json!({
        "node": run.node,
        "epoch": run.epoch,
        "run": RunAt { run, field: Some(&field) },
        "names": Vec::from_iter(step.subject.split('\t')),
        "timeout_at": to_epoch(step.until),
    });
    let reply: Option<(String, String)> = link.run(&RECEIVE, arguments.with(&request))?;
    link.await_replicas()?;
    reply.map(|reply| step_that_stands(step, standing(reply)?)).transpose()
}

pub(crate) fn send(link: &mut Link, letter: &Letter<'_>) -> Result<Sent> {
    let mut arguments = Arguments::default();
    arguments.attach(letter.json.as_bytes());
    let limits = json!({ "messages": MAX_STEPS, "bytes": MAX_STEP_BYTES });
    let request = json!({ "letter": letter, "limits": limits });
    let mut reply: Named = link.run(&SEND, arguments.with(&request))?;
    link.await_replicas()?;
    reply.status([
        ("stored", Sent::Stored),
        ("repeated", Sent::Repeated),
        ("unknown", Sent::UnknownJob),
        ("ended", Sent::JobEnded),
        ("full", Sent::InboxFull),
    ])
}

/// Threads that write in one epoch at the same moment share a round trip.
fn write(
    link: &mut Link,
    run: &Run<'_>,
    field: Option<&str>,
    entry: &str,
) -> Result<Option<Option<String>>> {
    // JSON has no newline of its own.
    let request = serde_json::to_string(&RunAt { run, field }).unwrap_or_default() + "\n" + entry;
    let reply = link.step_combiner().push(run.epoch, &request, |requests| {
        let mut arguments = Arguments::default();
        for (run, entry) in requests.iter().filter_map(|request| request.split_once('\n')) {
            arguments.blobs.extend([run.as_bytes(), entry.as_bytes()]);
        }
        let request = json!({ "node": run.node, "epoch": run.epoch });
        let replies: Option<Vec<_>> = link.run(&RECORD, arguments.with(&request))?;
        link.await_replicas()?;
        Ok(replies.into_iter().flatten().map(Some).collect())
    })?;
    reply.map(standing).transpose()
}

fn standing((status, text): (String, String)) -> Result<Option<String>> {
    match &*status {
        "written" => Ok(None),
        "stands" => Ok(Some(text)),
        "lost" => Err(lost()),
        _ => Err(refusal(text.as_bytes())),
    }
}

fn step_that_stands(step: &Step, standing: Option<String>) -> Result<Step> {
    standing.map_or_else(|| Ok(step.clone()), |entry| Step::parse(&step.field(), &entry))
}

fn lost() -> Error {
    Error::new(ErrorKind::Superseded, "the job has passed to another run, and has ended there")
}

/// The fields of a job's steps and of its messages, as they are stored.
pub(crate) fn read_fields(link: &mut Link, id: &str) -> Result<[BTreeMap<String, String>; 2]> {
    let [steps, inbox] = ["steps", "inbox"].map(|part| link.key(&format!("reverk:{part}:{id}")));
    if link.read::<u64>(redis::cmd("EXISTS").arg((&steps, &inbox)))? == 0 {
        return Ok(Default::default());
    }
    Ok([link.read(redis::cmd("HGETALL").arg(steps))?, link.read(redis::cmd("HGETALL").arg(inbox))?])
}
