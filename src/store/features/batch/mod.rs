//! Batches: jobs that are counted together.

use serde_json::json;

use crate::error::{Error, Result};
use crate::job::{BatchMember, BatchPlan, BatchState, BatchStatus, Ended, JobState};
use crate::store::transport::{Effect, Link, Named, Script, convert};
use crate::text::Printable;
use crate::time::{from_epoch, millis};

static OPEN: Script = Script::new(Effect::Writes, "features/batch/open");
static CLOSE: Script = Script::new(Effect::Writes, "features/batch/close");
static READ: Script = Script::new(Effect::Reads, "features/batch/read");
static LIST: Script = Script::new(Effect::Reads, "features/batch/list");
static READ_MEMBERS: Script = Script::new(Effect::Reads, "features/batch/read_members");
static GIVE_UP: Script = Script::new(Effect::Writes, "features/batch/give_up");

/// The most batches that one request reads.
const STEP: usize = 500;

pub(crate) fn open(link: &mut Link, plan: &BatchPlan) -> Result<()> {
    let request = json!({
        "id": plan.id,
        "name": plan.name,
        "parent": plan.parent,
        "after": Some(&plan.after).filter(|after| !after.is_empty()),
        "even_if_failed": plan.even_if_failed,
        "keep_ms": millis(plan.retention),
        "patience_ms": millis(plan.patience),
    });
    change(link, &OPEN, request)
}

pub(crate) fn close(link: &mut Link, id: &str, is_abandoned: bool) -> Result<()> {
    change(
        link,
        &CLOSE,
        json!({ "id": id, "phase": if is_abandoned { "abandoned" } else { "closed" } }),
    )
}

fn change(link: &mut Link, script: &Script, request: serde_json::Value) -> Result<()> {
    match link.run::<Named>(script, request)?.take::<Option<String>>("refusal")? {
        Some(reason) => Err(Error::invalid_job(Printable(&reason).to_string())),
        None => link.await_replicas(),
    }
}

pub(crate) fn read(link: &mut Link, id: &str) -> Result<Option<BatchStatus>> {
    Ok(describe(link, &[id.to_owned()])?.pop())
}

/// A batch's id and its name.
pub(crate) type Listed = (String, Option<String>);

/// How many batches there are, and a step's worth of them: see `list.lua`.
pub(crate) fn list(link: &mut Link, offset: u64, failing: bool) -> Result<(u64, Vec<Listed>)> {
    let (total, rows): (_, Vec<_>) =
        link.run(&LIST, json!({ "offset": offset, "most": STEP, "failing": failing }))?;
    Ok((total, rows.into_iter().map(convert).collect::<Result<_>>()?))
}

/// Leaves out those that there are not.
pub(crate) fn describe(link: &mut Link, ids: &[String]) -> Result<Vec<BatchStatus>> {
    let mut found = Vec::<Named>::new();
    for ids in ids.chunks(STEP) {
        found.extend(link.run::<Vec<Named>>(&READ, json!({ "ids": ids }))?);
    }
    found.into_iter().map(status).collect()
}

fn status(mut batch: Named) -> Result<BatchStatus> {
    let mut counts: Named = batch.take("counts")?;
    let [pending, succeeded, failed, cancelled]: [u64; 4] = [
        counts.take("pending")?,
        counts.take("succeeded")?,
        counts.take("failed")?,
        counts.take("cancelled")?,
    ];
    let ended_at = batch.take::<Option<f64>>("ended_at")?.map(from_epoch);
    let mut text = |field| batch.take::<Option<String>>(field);
    let cancel_reason = text("cancel")?;
    let state = match JobState::from_name(&text("state")?.unwrap_or_default())? {
        _ if cancel_reason.is_some() => BatchState::Cancelled,
        JobState::Cancelled => BatchState::Cancelled,
        JobState::Succeeded => BatchState::Succeeded,
        JobState::Dead => BatchState::Failed,
        _ if text("phase")?.as_deref() == Some("open") => BatchState::Open,
        JobState::Blocked => BatchState::Blocked,
        _ => BatchState::Running,
    };
    Ok(BatchStatus {
        id: text("id")?.unwrap_or_default(),
        name: text("name")?,
        state,
        error: cancel_reason.or(text("error")?),
        total: pending + succeeded + failed + cancelled,
        pending,
        succeeded,
        failed,
        cancelled,
        batch: text("parent")?,
        on_complete: text("on_complete")?,
        on_success: text("on_success")?,
        created_at: from_epoch(batch.take("created_at")?),
        ended_at,
    })
}

/// The next few members after `offset` of them, the last of which was `after`. Gives nothing if
/// there is no such batch.
pub(crate) fn members(
    link: &mut Link,
    id: &str,
    which: Ended,
    (offset, after): (usize, Option<&str>),
) -> Result<Option<Vec<BatchMember>>> {
    let have_failed = which == Ended::Failed;
    let request = json!({ "id": id, "have_failed": have_failed, "offset": offset, "after": after });
    let member = |entry: Vec<u8>| {
        let entry = String::from_utf8_lossy(&entry);
        let (id, text) = entry.split_once('\0').unwrap_or((&entry, ""));
        BatchMember {
            id: id.to_owned(),
            result_json: (!have_failed && !text.is_empty()).then(|| text.to_owned()),
            error: have_failed.then(|| text.to_owned()),
        }
    };
    let entries: Option<Vec<Vec<u8>>> = link.run(&READ_MEMBERS, request)?;
    Ok(entries.map(|entries| entries.into_iter().map(member).collect()))
}

/// Counts a batch's pending members as cancelled, and says whether it had any.
pub(crate) fn give_up_members(link: &mut Link, id: &str) -> Result<bool> {
    let mut reply: Named = link.run(&GIVE_UP, json!({ "id": id }))?;
    match reply.take::<Option<String>>("refusal")? {
        Some(reason) => Err(Error::config(Printable(&reason).to_string())),
        None => reply.take("was_waiting"),
    }
}
