//! Debounced jobs.

use std::time::Duration;

use reverk::{Context, JobState, NewJob, Runner, Unique};

use super::world::World;
use crate::kit::*;

scenarios! { runner =>
    a_burst_of_edits_runs_once_after_the_last_with_its_arguments,
    endless_edits_run_at_the_longest_wait,
    an_edit_during_a_run_causes_another_run,
    a_job_that_is_blocked_is_put_off_too,
    a_job_that_was_put_off_neither_expires_nor_loses_its_lock,
    a_cancelled_job_is_not_put_off,
}

const MINUTE: Duration = Duration::from_secs(60);
/// Redis's clock runs on while a story is told.
const SLACK: Duration = Duration::from_secs(30);

fn runner(runner: Runner, log: Log<String>) -> Runner {
    runner.register_untyped("Save", move |(label,): (String,), context: &Context| {
        log.push(label.clone());
        if label == "edits" {
            context.client().push(edit_with("during the run", debounce().until_finished()))?;
        }
        Ok(())
    })
}

fn debounce() -> Unique {
    Unique::by_key("page").debounce(5 * MINUTE, 20 * MINUTE)
}

fn edit(label: impl ToString) -> NewJob {
    edit_with(label, debounce())
}

fn edit_with(label: impl ToString, debounce: Unique) -> NewJob {
    unique(labelled("Save", label), debounce)
}

/// Nothing runs until `wait` has nearly passed, and then just this.
#[track_caller]
fn assert_runs_in(world: &World, wait: Duration, label: &str) {
    assert_eq!(world.advance(wait - SLACK), [""; 0]);
    assert_eq!(world.advance(2 * SLACK), [label]);
}

fn a_burst_of_edits_runs_once_after_the_last_with_its_arguments(world: &World) {
    let first = world.push(edit(0));
    for minute in [2, 4, 6, 8] {
        assert_eq!(world.advance(2 * MINUTE), [""; 0]);
        let receipt = world.push(edit(minute));
        assert!(receipt.is_duplicate() && receipt.id() == first.id());
    }
    assert_runs_in(world, 5 * MINUTE, "8");
    assert_eq!(world.advance(HOUR), [""; 0]);
}

fn endless_edits_run_at_the_longest_wait(world: &World) {
    world.push(edit(0));
    for minute in [3, 6, 9, 12, 15, 18] {
        assert_eq!(world.advance(3 * MINUTE), [""; 0]);
        world.push(edit(minute));
    }
    assert_runs_in(world, 2 * MINUTE, "18");
    assert!(!world.push(edit(21)).is_duplicate());
    assert_runs_in(world, 5 * MINUTE, "21");
}

fn an_edit_during_a_run_causes_another_run(world: &World) {
    world.push(edit_with("edits", debounce().until_finished()));
    assert_eq!(world.advance(5 * MINUTE), ["edits"]);
    assert_runs_in(world, 5 * MINUTE, "during the run");
}

fn a_job_that_is_blocked_is_put_off_too(world: &World) {
    let in_line = |job: NewJob| job.options(options().sequence("page"));
    world.push(in_line(labelled("Save", "ahead")).delay(6 * MINUTE));
    world.push(in_line(edit(0)));
    assert_eq!(world.advance(4 * MINUTE), [""; 0]);
    world.push(in_line(edit(4)));
    assert_eq!(world.advance(3 * MINUTE), ["ahead"]);
    world.push(in_line(edit(7)));
    assert_runs_in(world, 5 * MINUTE, "7");
}

fn a_job_that_was_put_off_neither_expires_nor_loses_its_lock(world: &World) {
    let edit = |minute| {
        edit_with(minute, debounce().lapses_after(MINUTE)).options(options().expires_in(MINUTE))
    };
    world.push(edit(0));
    for minute in [4, 8, 12] {
        assert_eq!(world.advance(4 * MINUTE), [""; 0]);
        assert!(world.push(edit(minute)).is_duplicate());
    }
    assert_runs_in(world, 5 * MINUTE, "12");
}

fn a_cancelled_job_is_not_put_off(world: &World) {
    world.push(edit(0).id("first"));
    world.push(edit(1));
    assert!(world.client().cancel("first").unwrap());
    assert!(!world.push(edit(2)).is_duplicate());
    assert_eq!(world.advance(HOUR), ["2"]);
    assert_eq!(world.client().status("first").unwrap().unwrap().state(), JobState::Cancelled);
}
