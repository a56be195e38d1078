//! Handlers that take many jobs in one call. `../chunks.rs` has what only Redis can show.

use std::time::Duration;

use reverk::{Backoff, Chunks, Context, Job, JobError, JobOptions, JobState, NewJob, Runner};
use serde::{Deserialize, Serialize};

use super::world::World;
use crate::kit::*;

scenarios! { runner =>
    calls_are_full_and_the_last_has_the_rest,
    a_call_keeps_within_its_bytes,
    each_job_succeeds_retries_or_dies_alone,
    an_error_of_the_whole_call_fails_each_job,
    the_wrong_number_of_results_fails_each_job,
    after_a_panic_each_job_runs_alone,
    a_chunk_never_mixes_groups_or_classes,
    a_limit_counts_jobs,
    members_of_a_batch_have_their_own_results,
    a_timeout_fails_the_call,
    middleware_wraps_a_call_and_cannot_drop_jobs_that_it_has_not_seen,
}

#[derive(Serialize, Deserialize)]
struct Index(String);

impl Job for Index {
    const NAME: &'static str = "Index";

    fn options() -> JobOptions {
        options().retries(1).backoff(Backoff::fixed(HOUR))
    }
}

/// Logs the first word of each job of a call. A word says what its job, or the whole call, does.
fn runner(runner: Runner, log: Log<String>) -> Runner {
    let (plain, wrapped) = (log.clone(), log.clone());
    let chunks = Chunks::of(4).max_bytes(10_000).max_wait(ms(500));
    runner
        .queues(["default", "urgent"])
        .limit("urgent", 3)
        .register_untyped("Plain", move |_: (String,), _| {
            plain.push("plain".into());
            Ok(())
        })
        .middleware(move |context, next| match context.meta("middleware") {
            Some("discards") => Err(JobError::discard("unwanted")),
            Some(_) => next.run().inspect(|()| wrapped.push("wrapped".into())),
            None => next.run(),
        })
        .register_chunks(chunks, move |jobs: Vec<Index>, contexts| {
            let words = Vec::from_iter(jobs.iter().map(|job| job.0.split(' ').next().unwrap()));
            log.push(words.join(" "));
            assert!(!words.contains(&"panic"), "on purpose");
            if words.contains(&"slow") {
                contexts[0].sleep(HOUR)?;
            }
            if words.contains(&"outage") {
                return Err("the service is away".into());
            }
            let result = |(word, context): (&&str, &&Context)| match *word {
                "fail" => Some(Err(JobError::retry("it failed"))),
                "die" => Some(Err(JobError::dead("it died"))),
                "omit" => None,
                _ => Some(context.set_result(word).map_err(JobError::from)),
            };
            Ok(words.iter().zip(contexts).filter_map(result).collect())
        })
}

fn index(label: &str) -> NewJob {
    NewJob::of(&Index(label.into())).unwrap()
}

fn push(world: &World, labels: &str, change: impl Fn(NewJob) -> NewJob) {
    world.client().push_all(labels.split(' ').map(index).map(change)).unwrap();
}

fn last_attempt(job: NewJob) -> NewJob {
    job.options(options().retries(0))
}

fn errors(world: &World) -> Vec<String> {
    sorted(world.dead().iter().map(|job| error_of(job).to_owned()))
}

fn calls_are_full_and_the_last_has_the_rest(world: &World) {
    push(world, "a b c d e f g h i j", |job| job);
    assert_eq!(world.run(), ["a b c d", "e f g h", "i j"]);
}

fn a_call_keeps_within_its_bytes(world: &World) {
    for (label, bytes) in [("a", 4000), ("b", 4000), ("c", 4000), ("huge", 20_000), ("d", 0)] {
        world.push(index(&format!("{label} {}", "x".repeat(bytes))));
    }
    assert_eq!(world.run(), ["a b", "c", "huge", "d"]);
}

fn each_job_succeeds_retries_or_dies_alone(world: &World) {
    world.push(NewJob::untyped("Index", &[7]).unwrap());
    push(world, "a fail die", |job| job);
    assert_eq!(world.run(), ["a fail die"]);
    assert_eq!(world.advance(2 * HOUR), ["fail"]);
    let errors = errors(world);
    assert_eq!(errors[..2], ["it died", "it failed"]);
    assert_contains(&errors[2], "the arguments do not fit the handler of Index");
}

fn an_error_of_the_whole_call_fails_each_job(world: &World) {
    push(world, "a outage", |job| job);
    assert_eq!((world.run(), world.dead().len()), (vec!["a outage".into()], 0));
    world.advance(2 * HOUR);
    assert_eq!(errors(world), ["the service is away"; 2]);
}

fn the_wrong_number_of_results_fails_each_job(world: &World) {
    push(world, "a omit b", last_attempt);
    world.run();
    let error = "the handler of Index gave 2 results for 3 jobs: it must give one for each";
    assert_eq!(errors(world), [error; 3]);
}

fn after_a_panic_each_job_runs_alone(world: &World) {
    push(world, "a panic b", last_attempt);
    assert_eq!(world.run(), ["a panic b", "a", "panic", "b"]);
    assert_eq!(errors(world), ["panicked: on purpose"]);
}

fn a_chunk_never_mixes_groups_or_classes(world: &World) {
    for label in ["x1", "y1", "x2", "y2", "x3"] {
        world.push(index(label).options(options().group(&label[..1])));
    }
    world.push(index("a"));
    world.push(labelled("Plain", "Index"));
    world.push(NewJob::from_json(r#"{"retry":true,"args":["b"],"class":"Elixir.Index"}"#).unwrap());
    assert_eq!(sorted(world.run()), ["a b", "plain", "x1 x2 x3", "y1 y2"]);
}

fn a_limit_counts_jobs(world: &World) {
    push(world, "a b c d e", |job| on("urgent", job));
    assert_eq!(world.run(), ["a b c", "d e"]);
}

fn members_of_a_batch_have_their_own_results(world: &World) {
    let client = world.client();
    let members = [index("a").id("a"), index("die"), index("cancelled").id("c"), index("b")];
    let batch = client.batch().on_complete(index("callback")).push_all(members).unwrap();
    client.cancel("c").unwrap();
    assert_eq!(world.run(), ["a die b", "callback"]);
    let results =
        client.batch_results(batch.id()).map(|it| it.unwrap().result::<String>().unwrap());
    assert_eq!(sorted(results), ["a", "b"]);
    assert_eq!(client.batch_failures(batch.id()).count(), 1);
    assert_eq!(client.status("a").unwrap().unwrap().state(), JobState::Succeeded);
}

fn a_timeout_fails_the_call(world: &World) {
    push(world, "a slow", |job| {
        last_attempt(job).options(options().timeout(Duration::from_millis(20)))
    });
    assert_eq!(world.run(), ["a slow"]);
    assert_eq!(errors(world), ["timed out: the job ran past its timeout"; 2]);
}

fn middleware_wraps_a_call_and_cannot_drop_jobs_that_it_has_not_seen(world: &World) {
    push(world, "a b", |job| job.with_meta("middleware", "wraps"));
    assert_eq!(world.run(), ["a b", "wrapped"]);
    world.push(index("c").with_meta("middleware", "discards"));
    push(world, "d e", |job| job);
    assert_eq!(world.run(), ["d", "e"]);
}
