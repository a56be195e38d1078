//! Batches, dependencies, and jobs to enqueue on death.

use std::time::Duration;

use reverk::{
    Backoff, BatchState, BatchStatus, Context, ErrorKind, Job, JobError, JobOptions, JobState,
    NewJob, Runner, Unique,
};
use serde::{Deserialize, Serialize};

use super::world::World;
use crate::kit::*;

scenarios! { runner =>
    callbacks_follow_the_last_member_and_read_the_results,
    an_empty_batch_succeeds_at_once,
    a_batch_waits_through_retries_and_lists_who_failed,
    an_open_batch_cannot_complete,
    an_abandoned_batch_runs_no_callback_and_expires,
    members_add_members_and_batches_nest,
    a_failed_nested_batch_fails_its_parent,
    a_member_counts_once_and_a_known_id_is_waited_for,
    cancelling_a_batch_reaches_every_kind_of_member,
    a_member_that_cancels_its_batch_is_waited_for,
    a_complete_batch_takes_no_member,
    a_diamond_runs_in_order_and_passes_results_on,
    a_failure_cancels_all_that_follows_with_the_reason,
    a_job_may_ask_to_run_even_after_a_failure,
    sequences_keep_their_order_within_a_workflow,
    a_callback_may_share_its_members_sequence,
    a_cancel_reaches_members_behind_a_halted_sequence,
    a_callback_is_an_ordinary_dependant_of_anything_else,
    a_job_may_come_after_one_that_has_ended,
    a_dependant_keeps_its_delay,
    a_cancelled_dependant_never_runs_and_frees_its_lock,
    a_result_is_kept_for_as_long_as_a_dependant_needs_it,
    a_batch_comes_after_a_job_and_a_job_after_the_batch,
    a_batch_whose_dependency_fails_is_cancelled,
    unknown_ids_and_cycles_are_refused,
    a_job_is_enqueued_on_death_and_only_then,
    a_failed_batch_is_kept_for_its_success_callback_until_it_is_lost,
}

const NOTHING: [&str; 0] = [];

/// Logs its label, and does what the label's first word says. Its result is the label.
#[derive(Serialize, Deserialize)]
struct Act(String);

impl Job for Act {
    const NAME: &'static str = "Act";

    fn options() -> JobOptions {
        options().retries(1).backoff(Backoff::fixed(HOUR))
    }
}

fn runner(runner: Runner, log: Log<String>) -> Runner {
    runner.register(move |Act(label), context: &Context| {
        let (client, batch) = (context.client(), context.batch_id().unwrap_or_default());
        let mut seen = Vec::new();
        match label.split(' ').next().unwrap() {
            "results" => {
                for member in client.batch_results(batch) {
                    seen.push(member?.result::<String>()?);
                }
            }
            "inputs" => {
                for id in context.dependencies() {
                    seen.push(client.status(id)?.unwrap().result::<String>()?);
                }
            }
            "split" => drop(client.push(act("added").in_batch(batch))?),
            "nest" => drop(client.batch().in_batch(batch).push_all([act("inner").delay(HOUR)])?),
            "quit" => drop(client.cancel(batch)?),
            _ => {}
        }
        log.push(if seen.is_empty() {
            label.clone()
        } else {
            format!("{label}: {}", seen.join(" "))
        });
        match label.split(' ').next().unwrap() {
            "fail" => Err(JobError::retry("no luck")),
            "die" => Err(JobError::dead("out of paper")),
            "discard" => Err(JobError::discard("not needed")),
            "flaky" if context.attempt() == 1 => Err(JobError::retry("not yet")),
            _ => Ok(context.set_result(&label)?),
        }
    })
}

fn act(label: &str) -> NewJob {
    NewJob::of(&Act(label.to_owned())).unwrap()
}

/// A tracked job whose id is the last word of its label.
fn named(label: &str) -> NewJob {
    act(label).id(label.rsplit(' ').next().unwrap())
}

fn with_callbacks(world: &World) -> reverk::NewBatch<'_> {
    world.client().batch().on_complete(act("complete")).on_success(act("success"))
}

fn batch_of(world: &World, members: impl IntoIterator<Item = NewJob>) -> String {
    with_callbacks(world).push_all(members).unwrap().id().to_owned()
}

#[track_caller]
fn status(world: &World, id: &str) -> BatchStatus {
    world.client().batch_status(id).unwrap().unwrap()
}

/// Pending, succeeded, failed and cancelled.
#[track_caller]
fn counts(world: &World, id: &str) -> (BatchState, [u64; 4]) {
    let batch = status(world, id);
    let counts = [batch.pending, batch.succeeded, batch.failed, batch.cancelled];
    assert_eq!(batch.total, counts.iter().sum::<u64>());
    (batch.state, counts)
}

#[track_caller]
fn state(world: &World, id: &str) -> JobState {
    world.client().status(id).unwrap().unwrap().state()
}

#[track_caller]
fn reason(world: &World, id: &str) -> String {
    world.client().status(id).unwrap().unwrap().error().unwrap().to_owned()
}

fn sorted(mut log: Vec<String>) -> Vec<String> {
    log.sort();
    log
}

fn callbacks_follow_the_last_member_and_read_the_results(world: &World) {
    let batch = world.client().batch().name("letters").on_success(&Act("results".into()));
    let id = batch.push_all([act("a"), act("b").delay(HOUR), named("c")]).unwrap().id().to_owned();
    assert_eq!(counts(world, &id), (BatchState::Running, [3, 0, 0, 0]));
    assert_eq!(world.run(), ["a", "c"]);
    assert_eq!(state(world, &status(world, &id).on_success.unwrap()), JobState::Blocked);
    assert_eq!(world.advance(HOUR * 2), ["b", "results: a c b"]);
    assert_eq!(counts(world, &id), (BatchState::Succeeded, [0, 3, 0, 0]));
    assert_eq!(status(world, &id).name.as_deref(), Some("letters"));
    assert_eq!(world.client().wait(&id, Duration::ZERO).unwrap().state(), JobState::Succeeded);
}

fn an_empty_batch_succeeds_at_once(world: &World) {
    let id = batch_of(world, []);
    assert_eq!(counts(world, &id), (BatchState::Succeeded, [0; 4]));
    assert_eq!(sorted(world.run()), ["complete", "success"]);
}

fn a_batch_waits_through_retries_and_lists_who_failed(world: &World) {
    let id = batch_of(world, [named("fail f"), named("discard d"), act("flaky")]);
    assert_eq!(world.run(), ["fail f", "discard d", "flaky"]);
    assert_eq!(counts(world, &id), (BatchState::Running, [2, 0, 1, 0]));
    assert_eq!(world.advance(HOUR * 2), ["fail f", "flaky", "complete"]);
    assert_eq!(counts(world, &id), (BatchState::Failed, [0, 1, 2, 0]));
    assert_eq!(status(world, &id).error.unwrap(), "2 of 3 members did not succeed");
    let failures = world.client().batch_failures(&id).map(Result::unwrap);
    let failures = Vec::from_iter(failures.map(|it| format!("{}: {}", it.id, it.error.unwrap())));
    assert_eq!(failures, ["d: not needed", "f: no luck"]);
}

fn an_open_batch_cannot_complete(world: &World) {
    let receipt = with_callbacks(world).open().unwrap();
    world.push(act("a").in_batch(receipt.id()));
    assert_eq!(world.run(), ["a"]);
    assert_eq!(counts(world, receipt.id()), (BatchState::Open, [0, 1, 0, 0]));
    world.client().close_batch(receipt.id()).unwrap();
    world.client().close_batch(receipt.id()).unwrap();
    assert_eq!(sorted(world.run()), ["complete", "success"]);
}

fn an_abandoned_batch_runs_no_callback_and_expires(world: &World) {
    let receipt =
        with_callbacks(world).abandon_after(HOUR * 3).track_for(HOUR * 10).open().unwrap();
    let id = receipt.id();
    world.push(named("next").after(id));
    world.advance(HOUR * 2);
    world.push(act("late").delay(HOUR * 5).in_batch(id));
    world.advance(HOUR * 2);
    assert_eq!(status(world, id).state, BatchState::Open, "adding shows that the producer lives");
    world.advance(HOUR * 2);
    assert!(world.client().close_batch(id).unwrap_err().to_string().contains("abandoned"));
    assert_eq!(world.advance(HOUR * 2), ["late"]);
    assert_eq!(counts(world, id), (BatchState::Failed, [0, 1, 0, 0]));
    assert!(reason(world, "next").contains("abandoned"));
    assert_eq!(state(world, &status(world, id).on_complete.unwrap()), JobState::Cancelled);
    world.advance(HOUR * 11);
    assert_eq!(world.client().batch_status(id).unwrap(), None);
}

fn members_add_members_and_batches_nest(world: &World) {
    let id = batch_of(world, [act("split"), act("nest")]);
    assert_eq!(world.run(), ["split", "nest", "added"]);
    assert_eq!(counts(world, &id), (BatchState::Running, [1, 3, 0, 0]));
    assert_eq!(sorted(world.advance(HOUR * 2)), ["complete", "inner", "success"]);
    assert_eq!(counts(world, &id), (BatchState::Succeeded, [0, 4, 0, 0]));
}

fn a_failed_nested_batch_fails_its_parent(world: &World) {
    let outer = with_callbacks(world).open().unwrap();
    let inner = world.client().batch().in_batch(outer.id()).push_all([act("die")]).unwrap();
    world.client().close_batch(outer.id()).unwrap();
    assert_eq!(world.run(), ["die", "complete"]);
    assert_eq!(counts(world, outer.id()), (BatchState::Failed, [0, 0, 1, 0]));
    assert_eq!(status(world, inner.id()).batch.as_deref(), Some(outer.id()));
}

fn a_member_counts_once_and_a_known_id_is_waited_for(world: &World) {
    let unique = || act("once").options(JobOptions::new().unique(Unique::by_args()));
    world.push(named("known").delay(HOUR));
    let id = batch_of(world, [unique(), unique(), named("known")]);
    assert_eq!(world.run(), ["once"]);
    assert_eq!(sorted(world.advance(HOUR * 2)), ["complete", "known", "success"]);
    assert_eq!(counts(world, &id), (BatchState::Succeeded, [0, 2, 0, 0]));
}

fn cancelling_a_batch_reaches_every_kind_of_member(world: &World) {
    world.push(named("gate").delay(HOUR * 9));
    let members =
        [act("a"), act("flaky"), act("later").delay(HOUR * 5), named("held").after("gate")];
    let id = &batch_of(world, members);
    assert_eq!(world.run(), ["a", "flaky"]);
    world
        .client()
        .push_all([act("waiting"), named("tracked")].map(|job| job.in_batch(id)))
        .unwrap();
    let inner = world.client().batch().in_batch(id).push_all([act("inner")]).unwrap();
    world.client().cancel(id).unwrap();
    assert_eq!(status(world, id).state, BatchState::Cancelled);
    assert_eq!(world.run(), ["complete"]);
    assert_eq!(counts(world, id), (BatchState::Cancelled, [0, 1, 0, 6]));
    assert_eq!(counts(world, inner.id()), (BatchState::Cancelled, [0, 0, 0, 1]));
    assert_eq!([state(world, "held"), state(world, "tracked")], [JobState::Cancelled; 2]);
    assert_eq!(world.advance(HOUR * 10), ["gate"]);
}

fn a_member_that_cancels_its_batch_is_waited_for(world: &World) {
    let id = batch_of(world, [act("quit"), act("b")]);
    assert_eq!(world.run(), ["quit", "complete"]);
    assert_eq!(counts(world, &id), (BatchState::Cancelled, [0, 1, 0, 1]));
}

fn a_complete_batch_takes_no_member(world: &World) {
    let id = batch_of(world, []);
    for (batch, cause) in [(&*id, "is complete"), ("nowhere", "no batch has the id nowhere")] {
        let error = world.client().push_all([act("a"), act("b").in_batch(batch)]).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidJob);
        assert!(error.to_string().contains(cause), "{error}");
    }
    assert_eq!(sorted(world.run()), ["complete", "success"]);
}

fn a_diamond_runs_in_order_and_passes_results_on(world: &World) {
    let last = named("inputs d").after("b").after("c");
    let jobs = [named("a"), named("flaky b").after("a"), named("inputs c").after("a"), last];
    world.client().push_all(jobs).unwrap();
    assert_eq!(state(world, "d"), JobState::Blocked);
    assert_eq!(sorted(world.run()), ["a", "flaky b", "inputs c: a"]);
    assert_eq!(world.advance(HOUR * 2), ["flaky b", "inputs d: flaky b inputs c"]);
}

fn a_failure_cancels_all_that_follows_with_the_reason(world: &World) {
    let jobs =
        [named("die a"), named("x"), named("b").after("a").after("x"), named("c").after("b")];
    world.client().push_all(jobs).unwrap();
    assert_eq!(world.run(), ["die a", "x"]);
    assert_eq!([state(world, "b"), state(world, "c")], [JobState::Cancelled; 2]);
    assert_eq!(reason(world, "b"), "it came after a, which failed: out of paper");
    assert_eq!(reason(world, "c"), "it came after a, which failed: out of paper");
}

fn a_job_may_ask_to_run_even_after_a_failure(world: &World) {
    let tidy = act("tidy").after("a").after("b").even_if_failed();
    world.client().push_all([named("die a"), named("b").delay(HOUR), tidy]).unwrap();
    world.client().batch().after("a").even_if_failed().push_all([act("member")]).unwrap();
    assert_eq!(world.run(), ["die a", "member"]);
    assert_eq!(world.advance(HOUR * 2), ["b", "tidy"]);
}

fn sequences_keep_their_order_within_a_workflow(world: &World) {
    let in_line = |job: NewJob| job.options(JobOptions::new().sequence("line"));
    world.client().push_all([named("gate").delay(HOUR), named("die z").delay(HOUR * 3)]).unwrap();
    world.push(in_line(act("first").after("gate")));
    let doomed = world.client().batch().after("z").push_all([act("x"), named("y")].map(in_line));
    let id = batch_of(world, [act("second"), act("third")].map(in_line));
    assert_eq!(world.advance(HOUR * 2), ["gate", "first"]);
    assert_eq!(
        sorted(world.advance(HOUR * 2)),
        ["complete", "die z", "second", "success", "third"]
    );
    assert_eq!(counts(world, doomed.unwrap().id()), (BatchState::Cancelled, [0, 0, 0, 2]));
    assert_eq!(counts(world, &id), (BatchState::Succeeded, [0, 2, 0, 0]));
}

fn a_callback_may_share_its_members_sequence(world: &World) {
    let in_line = |label| act(label).options(JobOptions::new().sequence("line"));
    world.client().batch().on_complete(in_line("last")).push_all(["a", "b"].map(in_line)).unwrap();
    world.push(in_line("other"));
    assert_eq!(world.run(), ["a", "b", "other", "last"]);
}

fn a_cancel_reaches_members_behind_a_halted_sequence(world: &World) {
    let in_line =
        |label| act(label).options(JobOptions::new().sequence("line").halt_sequence(true));
    let id = batch_of(world, ["die", "b"].map(in_line));
    assert_eq!(world.run(), ["die"]);
    world.client().cancel(&id).unwrap();
    assert_eq!(world.run(), ["complete"]);
    assert_eq!(counts(world, &id), (BatchState::Cancelled, [0, 0, 1, 1]));
}

fn a_callback_is_an_ordinary_dependant_of_anything_else(world: &World) {
    world.push(named("die x"));
    world.client().batch().on_complete(named("never").after("x")).push_all([]).unwrap();
    assert_eq!(world.run(), ["die x"]);
    assert_eq!(state(world, "never"), JobState::Cancelled);
}

fn a_job_may_come_after_one_that_has_ended(world: &World) {
    world.client().push_all([named("a"), named("die z")]).unwrap();
    world.run();
    world.client().push_all([named("inputs b").after("a"), named("c").after("z")]).unwrap();
    assert_eq!(state(world, "c"), JobState::Cancelled);
    assert_eq!(world.run(), ["inputs b: a"]);
}

fn a_dependant_keeps_its_delay(world: &World) {
    world.client().push_all([named("a"), named("b").after("a").delay(HOUR)]).unwrap();
    assert_eq!(world.run(), ["a"]);
    assert_eq!(state(world, "b"), JobState::Scheduled);
    assert_eq!(world.advance(HOUR * 2), ["b"]);
}

fn a_cancelled_dependant_never_runs_and_frees_its_lock(world: &World) {
    let unique = || act("once").options(JobOptions::new().unique(Unique::by_args()));
    world.push(named("a"));
    let blocked = world.push(unique().after("a"));
    assert!(world.push(unique().after("a")).is_duplicate());
    world.client().cancel(blocked.id()).unwrap();
    assert_eq!(world.run(), ["a"]);
    assert!(!world.push(unique().after("a")).is_duplicate());
}

fn a_result_is_kept_for_as_long_as_a_dependant_needs_it(world: &World) {
    world.push(named("a").options(JobOptions::new().track_for(HOUR)));
    world.push(named("b").delay(HOUR * 5));
    world.push(act("inputs").after("a").after("b"));
    assert_eq!(world.advance(HOUR * 6), ["a", "b", "inputs: a b"]);
    world.advance(HOUR * 2);
    assert!(world.client().status("a").unwrap().is_none());
}

fn a_batch_comes_after_a_job_and_a_job_after_the_batch(world: &World) {
    world.push(named("first").delay(HOUR));
    let batch = world.client().batch().after("first").open().unwrap();
    world.client().push_all([act("a"), named("b")].map(|job| job.in_batch(batch.id()))).unwrap();
    world.client().batch().in_batch(batch.id()).push_all([act("c")]).unwrap();
    world.client().close_batch(batch.id()).unwrap();
    let empty = world.client().batch().after(batch.id()).push_all([]).unwrap();
    world.push(act("last").after(empty.id()));
    assert_eq!(world.run(), NOTHING);
    assert_eq!(counts(world, batch.id()), (BatchState::Blocked, [3, 0, 0, 0]));
    let log = world.advance(HOUR * 2);
    assert_eq!((&*log[0], &*log[4]), ("first", "last"));
    assert_eq!(sorted(log[1..4].to_vec()), ["a", "b", "c"]);
}

fn a_batch_whose_dependency_fails_is_cancelled(world: &World) {
    world.push(named("die first"));
    let batch = with_callbacks(world).after("first").push_all([act("a"), named("b")]).unwrap();
    assert_eq!(world.run(), ["die first", "complete"]);
    assert_eq!(counts(world, batch.id()), (BatchState::Cancelled, [0, 0, 0, 2]));
    assert!(status(world, batch.id()).error.unwrap().contains("out of paper"));

    let late = with_callbacks(world).after("first").push_all([act("c")]).unwrap();
    assert_eq!(world.run(), ["complete"]);
    assert_eq!(counts(world, late.id()), (BatchState::Cancelled, [0, 0, 0, 1]));
}

fn unknown_ids_and_cycles_are_refused(world: &World) {
    let client = world.client();
    let untracked = world.push(act("plain"));
    let outer = client.batch().open().unwrap();
    let inner = client.batch().in_batch(outer.id()).open().unwrap();
    world.push(named("next").after(outer.id()));
    let refusals = [
        (client.push(act("x").after("nobody")), "no tracked job or batch has the id nobody"),
        (client.push(act("x").after(untracked.id())), "no tracked job or batch"),
        (client.push(named("x").after("x")), "cycle"),
        (client.push(act("x").in_batch(outer.id()).after(outer.id())), "cycle"),
        (client.push(act("x").in_batch(inner.id()).after("next")), "cycle"),
        (client.batch().in_batch(inner.id()).after("next").open(), "cycle"),
    ];
    for (refused, cause) in refusals {
        let error = refused.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidJob);
        assert!(error.to_string().contains(cause), "{error}");
    }
    let too_late = client.push_all([act("x").after("later"), named("later")]).unwrap_err();
    assert_contains(too_late, "no tracked job or batch has the id later");
    let round = [named("y").after(inner.id()), act("x").in_batch(inner.id()).after("y")];
    assert!(client.push_all(round).unwrap_err().to_string().contains("cycle"));
    world.push(act("fine").in_batch(outer.id()).after(inner.id()));
    assert_eq!(world.run(), ["plain"]);
}

fn a_job_is_enqueued_on_death_and_only_then(world: &World) {
    let jobs =
        ["ok", "fail", "discard"].map(|label| act(label).on_death(act(&format!("after {label}"))));
    assert_eq!(world.client().push_all(jobs).unwrap().len(), 3);
    let cancelled = world.push(named("cancelled").on_death(act("never")));
    world.client().cancel(cancelled.id()).unwrap();
    assert_eq!(world.run(), ["ok", "fail", "discard", "after discard"]);
    assert_eq!(world.advance(HOUR * 2), ["fail", "after fail"]);

    world.push(named("known").delay(HOUR));
    assert!(world.push(named("die known").on_death(named("spare"))).is_duplicate());
    assert!(world.client().status("spare").unwrap().is_none());
}

fn a_failed_batch_is_kept_for_its_success_callback_until_it_is_lost(world: &World) {
    let callback = named("s").options(JobOptions::new().track_for(HOUR * 9));
    let batch = world.client().batch().track_for(HOUR).on_success(callback);
    let id = batch.push_all([named("die d")]).unwrap().id().to_owned();
    assert_eq!(world.run(), ["die d"]);
    assert_eq!(state(world, "s"), JobState::Cancelled);
    world.advance(HOUR * 2);
    assert_eq!(status(world, &id).state, BatchState::Failed);
    world.delete_dead("d");
    world.advance(HOUR * 2);
    assert_eq!(world.client().batch_status(&id).unwrap(), None);
}
