//! The `tracing` feature, as OpenTelemetry records it.

use std::time::Duration;

use opentelemetry::trace::{SpanKind, Status};
use opentelemetry_sdk::trace::SpanData;
use reverk::testing::Harness;
use reverk::{Chunks, Client, Config, Context, Job, JobError, NewJob, Runner};

use super::{Bench, wait_until};

fn attribute(span: &SpanData, name: &str) -> String {
    let found = span.attributes.iter().find(|attribute| attribute.key.as_str() == name);
    found.map(|attribute| attribute.value.to_string()).unwrap_or_default()
}

fn job(class: &str) -> NewJob {
    NewJob::untyped(class, &()).unwrap()
}

/// `Parent` retries once, and then enqueues `Child` and dies.
fn family(config: Config) -> Runner {
    let runner = Runner::new(config).register_untyped("Parent", |(): (), context: &Context| {
        if context.attempt() == 1 {
            return Err(JobError::retry_in(Duration::ZERO, "not yet"));
        }
        context.client().push(job("Child"))?;
        Err(JobError::dead("never"))
    });
    let succeed = |runner: Runner, class| runner.register_untyped(class, |(): (), _| Ok(()));
    ["Child", "Callback", "OnDeath"].into_iter().fold(runner, succeed)
}

#[test]
fn one_trace_runs_through_retries_children_callbacks_and_jobs_on_death() {
    let bench = Bench::start();
    let client = Client::new(bench.traced()).unwrap();
    tracing::info_span!("request").in_scope(|| {
        let parent = job("Parent").id("p").on_death(job("OnDeath"));
        client.batch().on_complete(job("Callback")).push_all([parent]).unwrap();
    });
    let _node = family(bench.traced()).start().unwrap();
    let of_kind =
        |kind| Vec::from_iter(bench.spans().into_iter().filter(|it| it.span_kind == kind));
    wait_until("five attempts", || of_kind(SpanKind::Consumer).len() == 5);

    let spans = bench.spans();
    let trace = spans[0].span_context.trace_id();
    assert!(spans.iter().all(|span| span.span_context.trace_id() == trace));
    let parent_of = |span: &SpanData| {
        spans.iter().find(|it| it.span_context.span_id() == span.parent_span_id).unwrap()
    };
    let class = |span: &SpanData| attribute(span, "reverk.job.class");
    let describe = |span: &SpanData| {
        let (attempt, send) = (attribute(span, "reverk.job.attempt"), parent_of(span));
        let origin = &parent_of(send).name;
        format!("{} {attempt} < {} of {} < {origin}", class(span), send.name, class(send))
    };
    let mut attempts = Vec::from_iter(of_kind(SpanKind::Consumer).iter().map(describe));
    attempts.sort();
    let expected = [
        "Callback 1 < send default of Callback < request",
        "Child 1 < send default of Child < process default",
        "OnDeath 1 < send default of Parent < request",
        "Parent 1 < send default of Parent < request",
        "Parent 2 < send default of Parent < request",
    ];
    assert_eq!(attempts, expected);

    let first = of_kind(SpanKind::Consumer).remove(0);
    for (name, value) in [
        ("messaging.system", "reverk"),
        ("messaging.operation.name", "process"),
        ("messaging.operation.type", "process"),
        ("messaging.destination.name", "default"),
        ("messaging.message.id", "p"),
        ("error.type", "JobError"),
    ] {
        assert_eq!(attribute(&first, name), value, "{name}");
    }
    assert_eq!(first.status, Status::error("not yet"));
    assert_eq!(attribute(parent_of(&first), "messaging.message.id"), "p");
    assert!(spans.iter().filter(|it| class(it) == "Child").all(|it| it.status == Status::Unset));
}

#[test]
fn without_a_propagator_a_traceparent_is_passed_on_and_none_is_made_up() {
    const PARENT: &str = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01";
    let _bench = Bench::start();
    let runner = family(Config::default()).middleware(|context, next| {
        let expected = (context.class() != "Callback").then_some(PARENT);
        assert_eq!(context.meta("traceparent"), expected);
        next.run()
    });
    let harness = Harness::new(runner).unwrap();
    let parent = job("Parent").with_meta("traceparent", PARENT).on_death(job("OnDeath"));
    harness.client().push(parent).unwrap();
    let mut runs = harness.advance(Duration::ZERO).unwrap();
    harness.client().push(job("Callback")).unwrap();
    runs.extend(harness.advance(Duration::ZERO).unwrap());
    let done = runs.iter().filter(|(_, outcome)| *outcome == reverk::Outcome::Done);
    assert_eq!(Vec::from_iter(done.map(|(job, _)| &*job.class)), ["Child", "OnDeath", "Callback"]);
}

#[test]
fn the_jobs_of_a_chunk_keep_their_traces_and_its_call_links_to_them() {
    #[derive(serde::Serialize, serde::Deserialize)]
    struct Index;

    impl Job for Index {
        const NAME: &'static str = "Index";
    }

    let bench = Bench::start();
    let results = |_: Vec<Index>, _: &[&Context]| Ok(vec![Ok(()), Err(JobError::dead("no"))]);
    let runner = Runner::new(bench.traced()).register_chunks(Chunks::of(2), results);
    let harness = Harness::new(runner).unwrap();
    harness.client().enqueue(&Index).unwrap();
    harness.client().enqueue(&Index).unwrap();
    harness.drain().unwrap();

    let spans: [SpanData; 5] = bench.spans().try_into().unwrap();
    let [first_send, second_send, first, second, call] = spans;
    assert_eq!(first.parent_span_id, first_send.span_context.span_id());
    assert_eq!(second.parent_span_id, second_send.span_context.span_id());
    assert_eq!([&first.status, &second.status], [&Status::Unset, &Status::error("no")]);
    assert_eq!(attribute(&call, "messaging.batch.message_count"), "2");
    let links = Vec::from_iter(call.links.iter().map(|link| &link.span_context));
    assert_eq!(links, [&first.span_context, &second.span_context]);
}
