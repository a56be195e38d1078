//! Turns each job's ending into its move in Redis.

use serde::Serialize;

use super::common::SessionRequest;
use super::messages::{Belief, Fence, Move, Reply, Settle};
use crate::config::DeadLimits;
use crate::error::Result;
use crate::job::{Extras, Outcome};
use crate::store::ending::DeadArgument;
use crate::store::poison::RecordArgument;
use crate::store::transport::{Answer, Arguments, Effect, Link, Named, Script};
use crate::time::millis;

static SETTLE: Script = Script::new(Effect::Writes, "queue/settle");

#[derive(Serialize)]
struct Body<'a> {
    #[serde(flatten)]
    fence: &'a Fence,
    #[serde(flatten)]
    belief: &'a Belief,
    moves: Vec<MoveArgument<'a>>,
    dead: DeadArgument,
}

/// Also the `job` that effects are given: see `shared/effects.lua`.
#[derive(Serialize)]
struct MoveArgument<'a> {
    position: usize,
    outcome: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    payload: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    wait_ms: Option<u64>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    whole_seconds: bool,
    id: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    extras: Option<&'a Extras>,
    /// In place of `extras`, for a success that has only its sequence to move on.
    #[serde(skip_serializing_if = "Option::is_none")]
    sequence: Option<&'a str>,
    /// In place of `extras`, for a success that concerns only the job's batch.
    #[serde(skip_serializing_if = "Option::is_none")]
    batch: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    result: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    progress: Option<usize>,
    /// The crash record that the job is to be left with, if it has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    crashes: Option<RecordArgument>,
    #[serde(skip_serializing_if = "Option::is_none")]
    group: Option<&'a str>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    holds_group: bool,
}

impl<'a> MoveArgument<'a> {
    fn new(planned: &'a Move, arguments: &mut Arguments<'a>) -> Self {
        let ending = &*planned.ending;
        let holds_group = ending.holds_group && planned.group.is_some();
        let outcome = match ending.outcome {
            _ if holds_group => "enqueued",
            Outcome::Done => "succeeded",
            Outcome::Cancelled => "cancelled",
            Outcome::Discarded { .. } => "discarded",
            Outcome::Dead { .. } => "dead",
            Outcome::Retry { .. } => "retry",
            Outcome::Snoozed { .. } | Outcome::UnknownClass => "scheduled",
            Outcome::HandedBack => "enqueued",
        };
        // An attempt that has ended by itself shows that the job does not kill its process.
        let is_untested = matches!(ending.outcome, Outcome::HandedBack | Outcome::UnknownClass);
        let crashes = if is_untested { planned.crashes } else { Default::default() };
        let is_read = ending.extras.as_ref().is_some_and(|extras| extras.keeps_result());
        let is_success = ending.outcome == Outcome::Done && planned.crashes.count == 0;
        let sequence =
            ending.extras.as_deref().filter(|_| is_success).and_then(Extras::sequence_alone);
        let report = ending.report.as_deref();
        let batch = ending.extras.as_deref().filter(|_| is_success).and_then(Extras::batch_alone);
        let mut attach = |text: Option<&'a str>| text.map(|text| arguments.attach(text.as_bytes()));
        Self {
            error: attach(ending.outcome.error().filter(|_| is_read)),
            result: attach(report.and_then(|report| report.result.as_deref())),
            progress: attach(report.and_then(|report| report.progress.as_deref())),
            position: planned.position,
            outcome,
            payload: attach(ending.payload.as_deref()),
            wait_ms: ending.wait.map(millis),
            whole_seconds: ending.whole_seconds,
            id: &ending.id,
            extras: ending.extras.as_deref().filter(|_| sequence.is_none() && batch.is_none()),
            sequence,
            batch,
            crashes: (planned.crashes.count > 0).then(|| crashes.into()),
            group: planned.group.as_deref().filter(|_| outcome == "enqueued"),
            holds_group,
        }
    }
}

pub(super) fn settle(
    link: &mut Link,
    node: &str,
    settle: &Settle,
    dead: DeadLimits,
) -> Result<Answer<Reply>> {
    let mut arguments = Arguments::default();
    let moves = settle.moves.iter().map(|planned| MoveArgument::new(planned, &mut arguments));
    let Settle { fence, belief, .. } = settle;
    let body = Body { fence, belief, moves: moves.collect(), dead: dead.into() };
    let arguments = arguments.with(&SessionRequest::new(link, node, body));
    let Some(mut reply) = link.run::<Option<Named>>(&SETTLE, arguments)? else {
        return Ok(Answer::new(Reply::Void, b""));
    };
    let (refused, has_work) = (reply.take("refused")?, reply.take("has_work")?);
    reply.answer(Reply::Settled { refused, has_work })
}
