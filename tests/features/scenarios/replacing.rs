//! Replacing a job under its id, and the attempts that a status lists.

use reverk::{Context, JobError, JobState, NewJob, Runner, Unique};

use super::world::World;
use crate::kit::*;

scenarios! { runner =>
    a_waiting_job_is_replaced_wherever_it_waits,
    an_ended_job_is_replaced_and_a_dead_one_leaves_no_twin,
    a_replacement_keeps_its_turn_its_batch_and_its_dependants,
    a_replacement_starts_without_the_checkpoint_and_the_lock,
    what_cannot_be_replaced_is_refused_with_the_cause,
    a_status_lists_the_latest_attempts_but_no_snooze,
}

/// Logs its label, and does what the label's first word says.
fn runner(runner: Runner, log: Log<String>) -> Runner {
    runner.register_untyped("Act", move |(label,): (String,), context: &Context| {
        let calls = log.all().iter().filter(|it| **it == label).count();
        log.push(label.clone());
        match label.split(' ').next().unwrap() {
            "die" => Err(JobError::dead("out of paper")),
            "flaky" if calls == 0 => Err(JobError::snooze(HOUR)),
            "flaky" if calls <= 12 => Err(JobError::dead(format!("failure {calls}"))),
            "save" => {
                log.push(format!("from {:?}", context.resume::<u8>()?));
                context.checkpoint(&7)?;
                Err(JobError::retry_in(HOUR, "not yet"))
            }
            _ => Ok(()),
        }
    })
}

fn act(label: &str) -> NewJob {
    labelled("Act", label)
}

#[track_caller]
fn replace(world: &World, id: &str, job: NewJob) {
    let receipt = world.push(job.id(id).replace());
    assert_eq!((receipt.id(), receipt.is_duplicate()), (id, false));
}

fn state(world: &World, id: &str) -> JobState {
    world.client().status(id).unwrap().unwrap().state()
}

fn a_waiting_job_is_replaced_wherever_it_waits(world: &World) {
    world.push(act("gate").id("gate").delay(HOUR));
    world.push(act("old").id("queued"));
    world.push(act("old").id("grouped").options(options().group("g")));
    world.push(act("old").id("scheduled").delay(HOUR));
    world.push(act("old").id("blocked").after("gate"));
    world.push(act("old").id("put off"));
    for id in ["queued", "grouped", "scheduled", "blocked", "unknown"] {
        replace(world, id, act(id));
    }
    replace(world, "put off", act("put off").delay(2 * HOUR));
    assert_eq!(sorted(world.run()), ["grouped", "queued", "scheduled", "unknown"]);
    assert_eq!(world.advance(3 * HOUR), ["gate", "blocked", "put off"]);
}

fn an_ended_job_is_replaced_and_a_dead_one_leaves_no_twin(world: &World) {
    let jobs = [act("old").id("done"), act("die").id("dead"), act("never").id("cancelled")];
    world.client().push_all(jobs).unwrap();
    world.client().cancel("cancelled").unwrap();
    assert_eq!(world.run(), ["old", "die"]);
    let again = ["done", "dead", "cancelled"].map(|id| act(id).id(id).replace());
    world.client().push_all([act("plain")].into_iter().chain(again)).unwrap();
    assert!(world.dead().is_empty());
    assert_eq!(world.run(), ["plain", "done", "dead", "cancelled"]);
    let status = world.client().status("dead").unwrap().unwrap();
    assert_eq!((status.state(), status.attempts().len()), (JobState::Succeeded, 1));
}

fn a_replacement_keeps_its_turn_its_batch_and_its_dependants(world: &World) {
    let in_turn = |job: NewJob| job.options(options().sequence("k"));
    let members = [act("die").id("first"), act("old").id("second"), act("third")].map(in_turn);
    let batch = world.client().batch().on_success(act("all done")).push_all(members).unwrap();
    world.push(on("unserved", act("old").id("next").after("first")));
    assert_eq!(world.run(), ["die"]);

    replace(world, "next", act("next"));
    assert_eq!(state(world, "next"), JobState::Cancelled);
    replace(world, "second", in_turn(act("second")));
    assert!(world.run().is_empty());
    replace(world, "first", act("first"));
    let mut ran = world.run();
    assert_eq!(ran.extract_if(1.., |it| it == "next").count(), 1);
    assert_eq!(ran, ["first", "second", "third", "all done"]);
    assert_eq!(world.client().batch_status(batch.id()).unwrap().unwrap().succeeded, 3);
}

fn a_replacement_starts_without_the_checkpoint_and_the_lock(world: &World) {
    let locked = |label| unique(act(label), Unique::by_args().until_finished());
    world.push(locked("save old").id("job"));
    assert_eq!(world.run(), ["save old", "from None"]);
    replace(world, "job", locked("save new"));
    assert!(world.push(locked("save new")).is_duplicate());
    assert_eq!(world.run(), ["save new", "from None"]);
    assert!(!world.push(locked("save old")).is_duplicate());
}

fn what_cannot_be_replaced_is_refused_with_the_cause(world: &World) {
    world.push(act("done").id("done"));
    world.push(act("waits").id("waits").after("done").delay(HOUR));
    let batch = world.client().batch().push_all([act("member")]).unwrap();
    world.run();
    for (job, cause) in [
        (act("new"), "needs an id"),
        (act("new").id(batch.id()), "it is a batch"),
        (act("new").id("done"), "jobs that come after it have yet to end"),
        (act("new").id("waits").after(batch.id()), "keeps what it comes after"),
        (act("new").id("waits").options(options().sequence("k")), "keeps its sequence"),
    ] {
        assert_contains(world.client().push(job.replace()).unwrap_err(), cause);
    }
    assert_eq!(world.advance(2 * HOUR), ["waits"]);
}

fn a_status_lists_the_latest_attempts_but_no_snooze(world: &World) {
    let attempts = || world.client().status("job").unwrap().unwrap().attempts().to_vec();
    world.push(act("flaky").id("job"));
    world.run();
    assert_eq!(attempts(), []);
    world.advance(2 * HOUR);
    for _ in 0..12 {
        world.retry_dead("job");
        world.run();
    }
    let told = attempts().into_iter().map(|it| (it.number, it.state, it.error));
    let failures = (3..=12).map(|n| (n, JobState::Dead, Some(format!("failure {n}"))));
    assert_eq!(
        Vec::from_iter(told),
        Vec::from_iter(failures.chain([(13, JobState::Succeeded, None)]))
    );
    assert!(attempts().iter().all(|it| !it.node.is_empty() && it.took.is_some()));
    assert!(attempts().is_sorted_by_key(|it| it.started_at + it.took.unwrap()));
}
