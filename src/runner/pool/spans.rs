//! The span of an attempt, by OpenTelemetry's conventions for messaging.

use std::any::Any;

use tracing::Span;
use tracing::field::Empty;
use tracing::span::EnteredSpan;

use super::attempt::Conclusion;
use super::context::Context;
use crate::client::Inheritance;
use crate::job::Fate;

/// Makes an attempt's span the current one. The fields are dropped in this order.
pub(super) struct Entered {
    _inheritance: Inheritance,
    pub span: EnteredSpan,
    _parent: Option<Box<dyn Any>>,
}

pub(super) fn enter(context: &Context<'_>) -> Entered {
    let parent = attach_parent(context);
    let span = of_attempt(context).entered();
    Entered { _inheritance: Inheritance::of(&context.job.extras.meta), span, _parent: parent }
}

/// Each job's attempt has a span in its own trace. The call runs in one more, which links to them all.
pub(super) fn enter_chunk(contexts: &[Context<'_>]) -> (EnteredSpan, Vec<Span>) {
    let chunk = tracing::info_span!(
        target: "reverk",
        "process",
        otel.name = format!("process {}", contexts[0].queue()),
        otel.kind = "consumer",
        messaging.system = "reverk",
        messaging.operation.name = "process",
        "messaging.operation.type" = "process",
        messaging.destination.name = contexts[0].queue(),
        messaging.batch.message_count = contexts.len() as i64,
        reverk.job.class = contexts[0].class(),
    );
    let of_job = |context| {
        let _parent = attach_parent(context);
        let span = of_attempt(context);
        chunk.follows_from(&span);
        span
    };
    let spans = contexts.iter().filter(|_| !chunk.is_disabled()).map(of_job).collect();
    (chunk.entered(), spans)
}

pub(super) fn record(span: &Span, conclusion: &Conclusion) {
    if let Err((error, Fate::Retry | Fate::Dead | Fate::Discard)) = conclusion {
        span.record("error.type", error.class());
        span.record("otel.status_description", error.message());
    }
}

fn attach_parent(context: &Context<'_>) -> Option<Box<dyn Any>> {
    let meta = Some(&context.job.extras.meta).filter(|meta| !meta.is_empty())?;
    let propagator = context.client().config().propagator.as_ref()?;
    Some((propagator.extract)(&meta.clone().into_iter().collect()))
}

fn of_attempt(context: &Context<'_>) -> Span {
    tracing::info_span!(
        target: "reverk",
        "process",
        otel.name = format!("process {}", context.queue()),
        otel.kind = "consumer",
        otel.status_description = Empty,
        messaging.system = "reverk",
        messaging.operation.name = "process",
        "messaging.operation.type" = "process",
        messaging.destination.name = context.queue(),
        messaging.message.id = context.id(),
        reverk.job.class = context.class(),
        reverk.job.attempt = i64::from(context.attempt()),
        "error.type" = Empty,
    )
}
