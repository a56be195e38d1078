//! Turns each job's ending into its move in Redis.

use serde::Serialize;
use serde_json::json;

use super::common::SessionRequest;
use super::messages::{ExpectedList, Fence, Move, Reply, Settle};
use crate::config::DeadLimits;
use crate::error::Result;
use crate::job::{JobState, Outcome};
use crate::store::lifecycle::{Cell, DeadArgument, JobTable};
use crate::store::poison::RecordArgument;
use crate::store::transport::{Answer, Effect, Link, Named, Script};
use crate::time::millis;

static SETTLE: Script = Script::new(Effect::Writes, "queue/settle");

#[derive(Serialize)]
struct Body<'a> {
    #[serde(flatten)]
    fence: &'a Fence,
    #[serde(flatten)]
    expected: &'a ExpectedList,
    #[serde(skip_serializing_if = "Option::is_none")]
    dead: Option<DeadArgument>,
}

fn describe<'a>(planned: &'a Move, queue: &'a str, table: &mut JobTable<'a>) {
    let ending = &*planned.ending;
    let extras = ending.extras.as_deref();
    table.add(Some(queue), extras.map(|extras| (&*ending.id, &*ending.class, extras)));
    let holds_group = ending.holds_group && planned.group.is_some();
    let state = if holds_group { JobState::Enqueued } else { ending.outcome.state() };
    table.set("position", Some(Cell::Count(planned.position as u64)));
    table.set("outcome", Some(Cell::Text(state.as_str())));
    table.set("wait_ms", ending.wait.map(|wait| Cell::Count(millis(wait))));
    table.flag("whole_seconds", ending.whole_seconds);
    if let Some(payload) = &ending.payload {
        table.attach("bytes", payload.as_bytes());
    }
    if planned.crashes.count > 0 {
        // An attempt that has ended by itself shows that the job does not kill its process.
        let is_untested = matches!(ending.outcome, Outcome::HandedBack | Outcome::UnknownClass);
        let crashes = if is_untested { planned.crashes } else { Default::default() };
        table.set("crashes", Some(Cell::Json(json!(RecordArgument::from(crashes)))));
    }

    // A job that is handed back unread has no extras, but the node knows which group it came from.
    let Some(extras) = extras else {
        return table.set("group", planned.group.as_deref().map(Cell::Text));
    };
    let has_no_record = ending.is_fresh && !extras.track && extras.unique.is_none();
    table.flag("may_have_record", !(has_no_record && state == JobState::Succeeded));
    if let Some(error) = ending.outcome.error().filter(|_| extras.keeps_result()) {
        table.attach("error", error.as_bytes());
    }
    if let (Some(next), JobState::Dead | JobState::Discarded) = (&extras.on_death, state) {
        table.attach("on_death", next.job.as_bytes());
        table.set("on_death_queue", Some(Cell::Text(&next.queue)));
    }
    table.set("awaiting", ending.awaiting.as_ref().map(|awaiting| Cell::Json(json!(awaiting))));
    table.flag("is_newly_tracked", ending.is_newly_tracked);
    let Some(report) = ending.report.as_deref() else { return };
    for (name, text) in [("result", &report.result), ("progress", &report.progress)] {
        text.iter().for_each(|text| table.attach(name, text.as_bytes()));
    }
    if extras.track {
        table.set("attempt", Some(Cell::Count(report.attempt.into())));
        table.set("took_ms", Some(Cell::Count(millis(report.took).min(u32::MAX.into()))));
    }
}

pub(super) fn settle(
    link: &mut Link,
    node: &str,
    settle: &Settle,
    dead: DeadLimits,
) -> Result<Answer<Reply>> {
    let Settle { fence, expected, moves } = settle;
    let mut table = JobTable::default();
    moves.iter().rev().for_each(|planned| describe(planned, &expected.queue, &mut table));
    let buries = moves.iter().any(|planned| planned.ending.outcome.state() == JobState::Dead);
    let body = Body { fence, expected, dead: buries.then(|| dead.into()) };
    let arguments = table.into_arguments(SessionRequest::new(link, node, body));
    let Some(mut reply) = link.run::<Option<Named>>(&SETTLE, arguments)? else {
        return Ok(Answer::new(Reply::Void, b""));
    };
    let (refused, has_work) = (reply.take("refused")?, reply.take("has_work")?);
    reply.answer(Reply::Settled { refused, has_work })
}
