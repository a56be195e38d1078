//! Features in combination: deaths that are mended, duplicates that others wait for, and cancels.

use reverk::{BatchState, Context, JobError, JobState, NewJob, Runner, Unique};

use super::world::World;
use crate::kit::*;

scenarios! { runner =>
    a_chain_comes_back_when_its_dead_job_is_retried,
    a_chain_is_given_up_when_its_dead_job_is_deleted,
    a_failed_batch_and_all_that_follows_it_come_back_when_it_is_mended,
    a_cancelled_batch_of_unique_jobs_can_be_made_again,
    a_batch_waits_for_the_job_that_its_member_duplicates,
    a_job_is_no_duplicate_of_one_that_runs_before_its_dependency,
    a_dependant_waits_for_the_job_that_its_dependency_duplicates,
    each_group_has_its_own_unique_keys,
    new_arguments_start_without_the_checkpoint,
    retrying_a_dead_job_leaves_the_next_job_of_its_id_alone,
    a_callback_adds_the_next_stage_to_the_outer_batch,
    an_outer_batch_fails_at_once_with_its_inner_one,
    a_batch_expires_though_its_dead_callback_is_deleted_late,
    a_job_runs_after_a_failed_batch_and_its_success_callback,
    cancelling_an_open_batch_ends_it_and_calls_back,
    a_callback_may_ask_to_run_even_after_a_failure,
    a_job_may_not_stand_ahead_of_a_callback_that_it_waits_for,
    a_cancelled_batchs_callbacks_leave_their_sequence,
    batches_with_many_dependants_take_members_that_have_dependencies,
    a_dead_job_halts_its_sequence_until_it_is_retried_or_deleted,
    a_member_that_returns_goes_ahead_of_a_job_that_waits_for_its_batch,
    a_batch_is_running_while_its_member_runs,
}

const NOTHING: [&str; 0] = [];

/// Logs its label, and does what the label's first word says.
fn runner(runner: Runner, log: Log<String>) -> Runner {
    runner.register_untyped("Act", move |(label,): (String,), context: &Context| {
        let (client, is_first_call) = (context.client(), !log.all().contains(&label));
        log.push(label.clone());
        let batch = context.batch_id().unwrap_or_default();
        match label.split(' ').next().unwrap() {
            "die" if is_first_call => return Err(JobError::dead("out of paper")),
            "stage" => {
                let outer = client.batch_status(batch)?.unwrap().batch.unwrap();
                client.push(act("next stage").in_batch(outer))?;
            }
            "save" => {
                log.push(format!("from {:?}", context.resume::<u8>()?));
                context.checkpoint(&7)?;
                return Err(JobError::retry_in(HOUR, "not yet"));
            }
            "look" => log.push(client.status(batch)?.unwrap().state().to_string()),
            _ => {}
        }
        Ok(())
    })
}

fn act(label: &str) -> NewJob {
    labelled("Act", label)
}

/// A tracked job whose id is the last word of its label.
fn named(label: &str) -> NewJob {
    act(label).id(label.rsplit(' ').next().unwrap())
}

fn once(job: NewJob) -> NewJob {
    unique(job, Unique::by_args())
}

fn in_line(job: NewJob) -> NewJob {
    job.options(options().sequence("line"))
}

#[track_caller]
fn state(world: &World, id: &str) -> JobState {
    world.client().status(id).unwrap().unwrap().state()
}

#[track_caller]
fn batch_state(world: &World, id: &str) -> BatchState {
    world.client().batch_status(id).unwrap().unwrap().state
}

/// Runs a chain whose first job dies. The statuses are kept for an hour.
fn break_a_chain(world: &World) {
    let chain = [named("die a"), named("b").after("a"), named("c").after("b")];
    world.client().push_all(chain.map(|job| job.options(options().track_for(HOUR)))).unwrap();
    assert_eq!(world.advance(48 * HOUR), ["die a"]);
    assert_eq!([state(world, "b"), state(world, "c")], [JobState::Cancelled; 2]);
}

fn a_chain_comes_back_when_its_dead_job_is_retried(world: &World) {
    break_a_chain(world);
    world.retry_dead("a");
    assert_eq!([state(world, "b"), state(world, "c")], [JobState::Blocked; 2]);
    assert_eq!(world.run(), ["die a", "b", "c"]);
}

fn a_chain_is_given_up_when_its_dead_job_is_deleted(world: &World) {
    break_a_chain(world);
    world.delete_dead("a");
    assert_eq!(world.advance(2 * HOUR), NOTHING);
    assert_eq!(["a", "b", "c"].map(|id| world.client().status(id).unwrap()), [None, None, None]);
}

fn a_failed_batch_and_all_that_follows_it_come_back_when_it_is_mended(world: &World) {
    let batch = world.client().batch().on_complete(act("complete")).on_success(named("success"));
    let batch = batch.push_all([named("die a")]).unwrap();
    world.client().batch().after(batch.id()).after("success").push_all([act("next")]).unwrap();
    assert_eq!(world.run(), ["die a", "complete"]);
    assert_eq!(state(world, "success"), JobState::Cancelled);
    world.retry_dead("a");
    assert_eq!(world.run(), ["die a", "success", "next"]);
    assert_eq!(batch_state(world, batch.id()), BatchState::Succeeded);
}

fn a_cancelled_batch_of_unique_jobs_can_be_made_again(world: &World) {
    let make = || {
        let batch = world.client().batch().on_success(act("success"));
        batch.push_all([once(act("a")), once(act("b")), named("c")]).unwrap()
    };
    world.client().cancel(make().id()).unwrap();
    make();
    assert_eq!(world.run(), ["a", "b", "c", "success"]);
}

fn a_batch_waits_for_the_job_that_its_member_duplicates(world: &World) {
    world.push(once(act("a")).delay(HOUR));
    let batch = world.client().batch().on_success(act("success"));
    batch.push_all([once(act("a")), once(act("b"))]).unwrap();
    assert_eq!(world.run(), ["b"]);
    assert_eq!(world.advance(2 * HOUR), ["a", "success"]);
}

fn a_job_is_no_duplicate_of_one_that_runs_before_its_dependency(world: &World) {
    world.client().push_all([once(act("index")), named("import").delay(HOUR)]).unwrap();
    assert!(!world.push(once(act("index")).after("import")).is_duplicate());
    assert!(world.push(once(act("index")).after("import")).is_duplicate());
    assert_eq!(world.advance(2 * HOUR), ["index", "import", "index"]);
}

fn a_dependant_waits_for_the_job_that_its_dependency_duplicates(world: &World) {
    world.push(once(act("a")).delay(HOUR));
    let receipts = world.client().push_all([once(named("a")), act("b").after("a")]).unwrap();
    assert!(receipts[0].is_duplicate());
    assert_eq!(world.run(), NOTHING);
    assert_eq!(world.advance(2 * HOUR), ["a", "b"]);
}

fn each_group_has_its_own_unique_keys(world: &World) {
    let push = |group| world.push(once(act("sync")).options(options().group(group)));
    assert_eq!(["x", "y", "x"].map(|group| push(group).is_duplicate()), [false, false, true]);
    assert_eq!(world.run(), ["sync", "sync"]);
}

fn new_arguments_start_without_the_checkpoint(world: &World) {
    let lock = || Unique::by_key("k").until_finished().newest_wins();
    world.push(unique(act("save old"), lock()));
    assert_eq!(world.advance(HOUR * 3 / 2), ["save old", "from None", "save old", "from Some(7)"]);
    assert!(world.push(unique(act("save new"), lock())).is_duplicate());
    assert_eq!(world.advance(HOUR), ["save new", "from None"]);
}

fn retrying_a_dead_job_leaves_the_next_job_of_its_id_alone(world: &World) {
    world.push(named("die a").options(options().track_for(HOUR)));
    world.advance(2 * HOUR);
    world.client().push_all([named("gate").delay(HOUR), named("new a").after("gate")]).unwrap();
    world.retry_dead("a");
    assert_eq!(world.run(), ["die a"]);
    assert_eq!(state(world, "a"), JobState::Blocked);
    assert_eq!(world.advance(2 * HOUR), ["gate", "new a"]);
}

/// Gives the id of an outer batch, which has an inner one with this callback and this member.
fn nest(world: &World, callback: impl Fn(&str) -> NewJob, member: NewJob) -> String {
    let client = world.client();
    let outer = client.batch().on_complete(act("outer")).open().unwrap().id().to_owned();
    client.batch().in_batch(&outer).on_success(callback(&outer)).push_all([member]).unwrap();
    client.close_batch(&outer).unwrap();
    outer
}

fn a_callback_adds_the_next_stage_to_the_outer_batch(world: &World) {
    let outer = nest(world, |_| act("stage"), act("a"));
    assert_eq!(world.run(), ["a", "stage", "next stage", "outer"]);
    assert_eq!(batch_state(world, &outer), BatchState::Succeeded);
}

fn an_outer_batch_fails_at_once_with_its_inner_one(world: &World) {
    let outer = nest(world, |outer| act("stage").in_batch(outer), named("die a"));
    assert_eq!(world.run(), ["die a", "outer"]);
    assert_eq!(batch_state(world, &outer), BatchState::Failed);
    world.retry_dead("a");
    assert_eq!(world.run(), ["die a", "stage", "next stage"]);
    assert_eq!(batch_state(world, &outer), BatchState::Succeeded);
}

fn a_batch_expires_though_its_dead_callback_is_deleted_late(world: &World) {
    let callback = named("die c").options(options().track_for(HOUR));
    let batch = world.client().batch().on_complete(callback).push_all([]).unwrap();
    assert_eq!(world.advance(2 * HOUR), ["die c"]);
    world.delete_dead("c");
    world.advance(24 * HOUR);
    assert_eq!(world.client().batch_status(batch.id()).unwrap(), None);
}

fn a_job_runs_after_a_failed_batch_and_its_success_callback(world: &World) {
    let batch = world.client().batch().on_success(named("success")).push_all([act("die")]).unwrap();
    world.push(act("tidy").after(batch.id()).after("success").even_if_failed());
    assert_eq!(world.run(), ["die", "tidy"]);
}

fn cancelling_an_open_batch_ends_it_and_calls_back(world: &World) {
    let batch = world.client().batch().on_complete(act("complete")).open().unwrap();
    world.push(act("member").in_batch(batch.id()));
    assert!(world.client().cancel(batch.id()).unwrap());
    assert_eq!(world.run(), ["complete"]);
    assert_eq!(state(world, batch.id()), JobState::Cancelled);
}

fn a_callback_may_ask_to_run_even_after_a_failure(world: &World) {
    world.push(named("die a"));
    let callback = act("complete").after("a").even_if_failed();
    world.client().batch().on_complete(callback).push_all([]).unwrap();
    assert_eq!(world.run(), ["die a", "complete"]);
}

fn a_job_may_not_stand_ahead_of_a_callback_that_it_waits_for(world: &World) {
    world.client().batch().on_success(in_line(named("success"))).push_all([act("a")]).unwrap();
    let refused = world.client().push(in_line(act("next")).after("success"));
    assert_contains(refused.unwrap_err(), "cycle");
    assert_eq!(world.run(), ["a", "success"]);
}

fn a_cancelled_batchs_callbacks_leave_their_sequence(world: &World) {
    let batch = world.client().batch().on_complete(in_line(act("complete")));
    let batch = batch.on_success(in_line(act("success"))).push_all([act("a")]).unwrap();
    world.client().cancel(batch.id()).unwrap();
    assert_eq!(world.run(), ["complete"]);
    world.push(in_line(act("next")));
    assert_eq!(world.run(), ["next"]);
    world.assert_no_sequence_is_listed();
}

fn batches_with_many_dependants_take_members_that_have_dependencies(world: &World) {
    let client = world.client();
    world.push(named("gate"));
    let batches = [(); 2].map(|()| client.batch().open().unwrap());
    for batch in &batches {
        client.push_all((0..600).map(|_| act("dependant").after(batch.id()))).unwrap();
    }
    client
        .push_all(batches.iter().map(|it| act("member").in_batch(it.id()).after("gate")))
        .unwrap();
    assert_eq!(world.run(), ["gate", "member", "member"]);
}

fn a_dead_job_halts_its_sequence_until_it_is_retried_or_deleted(world: &World) {
    world.client().push_all([named("die a"), named("die b"), act("c")].map(in_line)).unwrap();
    assert_eq!(world.advance(48 * HOUR), ["die a"]);
    world.retry_dead("a");
    assert_eq!(world.run(), ["die a", "die b"]);
    world.delete_dead("b");
    assert_eq!(world.run(), ["c"]);
}

fn a_member_that_returns_goes_ahead_of_a_job_that_waits_for_its_batch(world: &World) {
    let first = in_line(named("die a")).options(options().halt_sequence(false));
    let members = [first, in_line(act("b")).after("a"), act("slow").delay(HOUR)];
    let batch = world.client().batch().push_all(members).unwrap();
    world.push(in_line(act("last")).after(batch.id()));
    assert_eq!(world.run(), ["die a"]);
    world.retry_dead("a");
    assert_eq!(world.advance(2 * HOUR), ["die a", "b", "slow", "last"]);
}

fn a_batch_is_running_while_its_member_runs(world: &World) {
    world.client().batch().push_all([act("look")]).unwrap();
    assert_eq!(world.run(), ["look", "running"]);
}
