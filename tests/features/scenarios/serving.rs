//! Which jobs a runner takes, and when: its queues, their order, its limits, and `wait`.

use std::time::Duration;

use reverk::{Context, JobState, NewJob, Rate, Runner};

use super::world::World;
use crate::kit::*;

scenarios! { runner =>
    strict_order_empties_the_first_queue_first,
    a_job_stays_in_a_queue_that_is_not_served,
    a_groups_rate_spaces_its_jobs_out,
    a_groups_limit_holds_back_a_job_that_its_peer_waits_for,
    a_wait_lasts_until_the_job_has_ended,
}

/// Logs its label. A job labelled `waits for ID` also logs how that job stands after a wait.
fn runner(runner: Runner, log: Log<String>) -> Runner {
    let runner = runner.queues(["urgent", "default", "nested"]).strict_order(true);
    let runner = runner.group_rate_limit("default", Rate::new(2, HOUR)).group_limit("nested", 1);
    runner.threads(2).limit("default", 1).register_untyped(
        "Note",
        move |(label,): (String,), context: &Context| {
            log.push(label.clone());
            if let Some(id) = label.strip_prefix("waits for ") {
                log.push(context.client().wait(id, A_WHILE)?.state().to_string());
            }
            Ok(())
        },
    )
}

fn grouped(group: &str, job: NewJob) -> NewJob {
    job.options(options().group(group))
}

fn strict_order_empties_the_first_queue_first(world: &World) {
    let jobs =
        [note("late"), on("urgent", note("1")), on("urgent", note("2")), on("urgent", note("3"))];
    world.client().push_all(jobs).unwrap();
    // Two threads run side by side.
    assert!(world.run().iter().position(|label| label == "late").unwrap() >= 2);
}

fn a_job_stays_in_a_queue_that_is_not_served(world: &World) {
    world.client().push_all([on("other", note("a").id("a")), note("b")]).unwrap();
    assert_eq!(world.advance(HOUR), ["b"]);
    assert_eq!(world.wait("a", A_WHILE).state(), JobState::Enqueued);
}

fn a_groups_rate_spaces_its_jobs_out(world: &World) {
    let jobs = ["a1", "a2", "a3", "b1"].map(|label| grouped(&label[..1], note(label)));
    world.client().push_all(jobs).unwrap();
    assert_eq!(world.advance(HOUR / 2), ["a1", "b1", "a2"]);
    assert_eq!(world.advance(HOUR), ["a3"]);
}

fn a_groups_limit_holds_back_a_job_that_its_peer_waits_for(world: &World) {
    let jobs = [note("waits for peer"), note("peer").id("peer")];
    world.client().push_all(jobs.map(|job| on("nested", grouped("a", job)))).unwrap();
    world.wait("peer", HOUR);
    assert_eq!(world.log(), ["waits for peer", "enqueued", "peer"]);
}

fn a_wait_lasts_until_the_job_has_ended(world: &World) {
    let jobs =
        [note("a").id("a").delay(ms(300)), note("b").id("b").after("a"), note("c").delay(HOUR)];
    world.client().push_all(jobs).unwrap();
    assert_eq!(world.wait("b", Duration::from_secs(40)).state(), JobState::Succeeded);
    assert_eq!(world.log(), ["a", "b"]);
}
