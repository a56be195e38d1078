//! Groups' turns and holds, alone and with other features.

use std::time::Duration;

use reverk::testing::Harness;
use reverk::{BatchState, Config, Context, JobError, JobState, NewJob, Runner, Unique};

use super::world::World;
use crate::kit::*;

scenarios! { runner =>
    groups_take_turns,
    a_hold_stops_one_group_and_costs_no_attempt,
    a_hold_without_a_group_is_a_snooze,
    a_job_that_always_holds_its_group_expires,
    holds_cost_attempts_after_a_day,
    a_sequence_keeps_its_order_through_its_groups_hold,
    a_job_is_cancelled_in_a_group_that_is_held,
    a_lock_lasts_while_its_job_waits_in_a_group,
    a_batch_waits_for_a_held_member_and_its_callback_for_its_own_group,
    a_batch_is_cancelled_while_its_members_group_is_held,
    a_dependant_joins_its_group_when_it_is_released,
}

const HALF_AN_HOUR: Duration = Duration::from_secs(1800);

/// Logs each job's label. One that ends in `!` holds its group back the first time, and one that
/// ends in `*` does so every time.
fn runner(runner: Runner, log: Log<String>) -> Runner {
    // Under a limit, a node prefetches nothing.
    runner.limit("default", 1).register_untyped(
        "Call",
        move |[label]: [String; 1], context: &Context| {
            if label.ends_with('*') {
                log.push(format!("{label} {}", context.attempt()));
                return Err(JobError::hold_group(HOUR));
            }
            assert_eq!(context.attempt(), 1);
            let is_first = !log.all().contains(&label);
            log.push(label.clone());
            if is_first && label.ends_with('!') { Err(JobError::hold_group(HOUR)) } else { Ok(()) }
        },
    )
}

/// Its group is its label's first letter.
fn call(label: &str) -> NewJob {
    labelled("Call", label).options(options().group(&label[..1]))
}

fn push_calls(world: &World, labels: &[&str]) {
    world.client().push_all(labels.iter().map(|label| call(label))).unwrap();
}

fn groups_take_turns(world: &World) {
    push_calls(world, &["a1", "a2", "a3", "a4", "b1", "b2", "c1"]);
    assert_eq!(world.run(), ["a1", "b1", "c1", "a2", "b2", "a3", "a4"]);
}

fn a_hold_stops_one_group_and_costs_no_attempt(world: &World) {
    push_calls(world, &["a1!", "a2", "b1", "b2"]);
    assert_eq!(world.run(), ["a1!", "b1", "b2"]);
    push_calls(world, &["a3", "b3"]);
    assert_eq!(world.advance(HALF_AN_HOUR), ["b3"]);
    assert_eq!(world.advance(HOUR), ["a1!", "a2", "a3"]);
}

fn a_hold_without_a_group_is_a_snooze(world: &World) {
    world.client().push_all(["x!", "y"].map(|label| labelled("Call", label))).unwrap();
    assert_eq!(world.advance(HALF_AN_HOUR), ["x!", "y"]);
    assert_eq!(world.advance(HOUR), ["x!"]);
}

fn a_job_that_always_holds_its_group_expires(world: &World) {
    world.push(call("a1*").options(options().expires_in(HALF_AN_HOUR)));
    push_calls(world, &["a2"]);
    assert_eq!(world.run(), ["a1* 1"]);
    assert_eq!(world.advance(2 * HOUR), ["a2"]);
    assert_contains(error_of(&world.dead()[0]), "expired");
}

fn holds_cost_attempts_after_a_day(world: &World) {
    world.push(call("a1*").options(options().retries(1)));
    push_calls(world, &["a2"]);
    assert_eq!(world.run(), ["a1* 1"]);
    assert_eq!(world.advance(23 * HOUR + HALF_AN_HOUR).last().unwrap(), "a1* 1");
    assert_eq!(world.advance(HOUR), ["a1* 1", "a2"]);
    assert_eq!(world.advance(2 * HOUR), ["a1* 2"]);
    assert_contains(error_of(&world.dead()[0]), "held its group back for over a day");
}

fn a_sequence_keeps_its_order_through_its_groups_hold(world: &World) {
    for label in ["a1", "a2!", "b3", "a4"] {
        world.push(call(label).options(options().sequence("endpoint")));
    }
    assert_eq!(world.run(), ["a1", "a2!"]);
    push_calls(world, &["b5"]);
    assert_eq!(world.advance(HALF_AN_HOUR), ["b5"]);
    assert_eq!(world.advance(HOUR), ["a2!", "b3", "a4"]);
}

fn a_job_is_cancelled_in_a_group_that_is_held(world: &World) {
    let tracked = |label| world.push(call(label).options(options().track())).id().to_owned();
    let ids = ["a1!", "a2", "a3"].map(tracked);
    let state = |id: &String| world.client().status(id).unwrap().unwrap().state();
    assert_eq!(world.run(), ["a1!"]);
    assert_eq!(ids.each_ref().map(state), [JobState::Enqueued; 3]);
    for id in &ids[..2] {
        world.client().cancel(id).unwrap();
    }
    assert_eq!(world.advance(HALF_AN_HOUR), [""; 0]);
    assert_eq!(world.advance(HOUR), ["a3"]);
    let ended = [JobState::Cancelled, JobState::Cancelled, JobState::Succeeded];
    assert_eq!(ids.each_ref().map(state), ended);
}

fn a_lock_lasts_while_its_job_waits_in_a_group(world: &World) {
    let is_duplicate = |label| world.push(unique(call(label), Unique::by_key("k"))).is_duplicate();
    push_calls(world, &["a1!"]);
    assert!(!is_duplicate("a2"));
    assert_eq!(world.run(), ["a1!"]);
    assert!(is_duplicate("a3"));
    assert_eq!(world.advance(2 * HOUR), ["a1!", "a2"]);
    assert!(!is_duplicate("a4"));
}

fn a_batch_waits_for_a_held_member_and_its_callback_for_its_own_group(world: &World) {
    let batch = world.client().batch().on_success(call("c1"));
    batch.push_all(["a1!", "a2", "b1"].map(call)).unwrap();
    assert_eq!(world.run(), ["a1!", "b1"]);
    world.push(call("c0!").delay(HALF_AN_HOUR));
    assert_eq!(world.advance(HOUR + HALF_AN_HOUR / 2), ["c0!", "a1!", "a2"]);
    assert_eq!(world.advance(HOUR), ["c0!", "c1"]);
}

fn a_batch_is_cancelled_while_its_members_group_is_held(world: &World) {
    let batch = world.client().batch().push_all(["a1!", "a2"].map(call)).unwrap();
    push_calls(world, &["a3"]);
    assert_eq!(world.run(), ["a1!"]);
    assert!(world.client().cancel(batch.id()).unwrap());
    assert_eq!(world.advance(2 * HOUR), ["a3"]);
    let status = world.client().batch_status(batch.id()).unwrap().unwrap();
    assert_eq!((status.state, status.cancelled), (BatchState::Cancelled, 2));
}

fn a_dependant_joins_its_group_when_it_is_released(world: &World) {
    let first = world.push(call("b1").options(options().track()).delay(HALF_AN_HOUR));
    world.push(call("a3").after(first.id()));
    push_calls(world, &["a1!", "a2"]);
    assert_eq!(world.advance(HALF_AN_HOUR * 3 / 2), ["a1!", "b1"]);
    assert_eq!(world.advance(HOUR), ["a1!", "a2", "a3"]);
}

#[test]
fn a_drain_leaves_the_jobs_of_a_held_group_pending() {
    let harness = Harness::new(runner(Runner::new(Config::default()), Log::new())).unwrap();
    harness.client().push_all(["a1!", "a2", "b1"].map(call)).unwrap();
    assert_eq!(harness.drain().unwrap().len(), 2);
    let pending = harness.pending().unwrap();
    assert_eq!(
        Vec::from_iter(pending.iter().map(|it| &*it.job.args_json)),
        [r#"["a1!"]"#, r#"["a2"]"#]
    );
    assert_eq!(harness.advance(2 * HOUR).unwrap().len(), 2);
}
