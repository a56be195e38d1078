//! Batches: jobs that are counted together.

use std::time::Duration;

use serde_json::json;

use super::transport::{Effect, Link, Named, Script, convert};
use crate::error::{Error, Result};
use crate::job::{BatchMember, BatchPlan, BatchState, BatchStatus, Ended};
use crate::text::Printable;
use crate::time::{from_epoch, millis};

static OPEN: Script = Script::new(Effect::Writes, "batch/open");
static CLOSE: Script = Script::new(Effect::Writes, "batch/close");
static READ: Script = Script::new(Effect::Reads, "batch/read");
static READ_MEMBERS: Script = Script::new(Effect::Reads, "batch/read_members");
static IS_CANCELLED: Script = Script::new(Effect::Reads, "batch/is_cancelled");

/// The most batches that one request describes.
pub(crate) const PAGE: usize = 200;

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
    Ok(describe(link, json!({ "id": id }))?.0.pop())
}

/// Up to [`PAGE`] batches, and how many there are in all.
pub(crate) fn list(link: &mut Link, offset: u64, limit: usize) -> Result<(Vec<BatchStatus>, u64)> {
    describe(link, json!({ "offset": offset, "limit": limit.min(PAGE) }))
}

fn describe(link: &mut Link, request: serde_json::Value) -> Result<(Vec<BatchStatus>, u64)> {
    let mut reply: Named = link.run(&READ, request)?;
    let found: Vec<redis::Value> = reply.take("batches")?;
    let batches = found.into_iter().map(|batch| status(convert(batch)?)).collect::<Result<_>>()?;
    Ok((batches, reply.take("count")?))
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
    let cancel_reason = text("cancelled")?;
    let state = match () {
        () if cancel_reason.is_some() => BatchState::Cancelled,
        () if ended_at.is_some() && text("outcome")?.as_deref() == Some("succeeded") => {
            BatchState::Succeeded
        }
        () if ended_at.is_some() => BatchState::Failed,
        () if text("phase")?.as_deref() == Some("open") => BatchState::Open,
        () if text("is_blocked")?.is_some() => BatchState::Blocked,
        () => BatchState::Running,
    };
    Ok(BatchStatus {
        id: text("id")?.unwrap_or_default(),
        name: text("name")?,
        state,
        error: cancel_reason.or(text("reason")?.filter(|_| ended_at.is_some())),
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

/// A node may go on starting members for this long after it has asked whether their batch is
/// cancelled, and so a cancel takes this long to return.
pub(crate) const CANCEL_NOTICE: Duration = Duration::from_millis(50);

pub(crate) fn is_cancelled(link: &mut Link, id: &str) -> Result<bool> {
    link.run(&IS_CANCELLED, json!({ "id": id }))
}
