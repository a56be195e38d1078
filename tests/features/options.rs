//! Options of a job's type and of one enqueue, and the names that a handler answers to.

use reverk::admin::Place;
use reverk::{Backoff, Context, ErrorKind, Job, JobOptions, JobResult, NewJob};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::kit::*;
use crate::support::wait_until;

#[derive(Serialize, Deserialize)]
struct Fragile;

impl Job for Fragile {
    const NAME: &'static str = "Fragile";
    const ALIASES: &'static [&'static str] = &["Brittle"];

    fn options() -> JobOptions {
        JobOptions::new()
            .queue("glass")
            .retries(1)
            .backoff(Backoff::fixed(HOUR))
            .skip_dead(true)
            .timeout(ms(20))
    }
}

fn outlast_the_timeout(_: Fragile, context: &Context) -> JobResult {
    Ok(context.sleep(ms(300))?)
}

fn start_glass_node(fleet: &Fleet) -> reverk::Handle {
    fleet.runner().queues(["glass"]).register(outlast_the_timeout).start().unwrap()
}

#[track_caller]
fn assert_follows_the_types_options(fleet: &Fleet) {
    let _node = start_glass_node(fleet);
    assert_contains(error_of(&fleet.wait_for_jobs(&Place::Retry, 1)[0]), "timed out");
    assert_about(fleet.waits("retry")[0], HOUR);

    fleet.admin.retry_all(&Place::Retry).unwrap();
    fleet.wait_for_processed(2);
    assert_eq!((fleet.redis.zcard("retry"), fleet.redis.zcard("dead")), (0, 0));
}

#[test]
fn a_job_follows_the_options_of_its_type() {
    let fleet = Fleet::start();
    fleet.client.enqueue(&Fragile).unwrap();
    assert_follows_the_types_options(&fleet);
}

#[test]
fn a_job_stored_bare_under_a_former_name_follows_them_too() {
    let fleet = Fleet::start();
    fleet.redis.lpush("queue:glass", json!({"class": "Brittle", "args": []}).to_string());
    assert_follows_the_types_options(&fleet);
}

#[test]
fn options_given_at_enqueue_win_over_the_types() {
    let fleet = Fleet::start();
    let enqueue = |options| fleet.client.enqueue_with(&Fragile, options).unwrap();
    enqueue(options().queue("other"));
    enqueue(options().timeout(HOUR));
    enqueue(options().backoff(Backoff::fixed(HOUR * 5)));
    enqueue(options().retries(0).skip_dead(false));
    let _node = start_glass_node(&fleet);

    fleet.wait_for_processed(3);
    assert_eq!(fleet.redis.llen("queue:other"), 1);
    assert_eq!(fleet.redis.counter("stat:failed"), 2, "the job with the long timeout succeeds");
    assert_about(fleet.waits("retry")[0], HOUR * 5);
    assert_eq!(fleet.redis.zcard("dead"), 1, "the job that does not skip dead is there");
}

#[test]
fn a_job_that_is_not_started_in_time_goes_to_dead_unrun() {
    let fleet = Fleet::start();
    let late = fleet.push(note("late").options(options().expires_in(ms(20))));
    fleet.push(note("in time").options(options().expires_in(HOUR)));
    let expiry = fleet.redis.now() + 0.1;
    wait_until("the expiry to pass", || fleet.redis.now() > expiry);
    let _node = fleet.runner().start().unwrap();

    let dead = &fleet.wait_for_jobs(&Place::Dead, 1)[0];
    assert_eq!(dead.id, late.id());
    assert_contains(error_of(dead), "expired");
    assert_eq!(fleet.started.wait_for_len(1), ["in time"]);

    // An operator who retries it means it to run.
    fleet.admin.retry_all(&Place::Dead).unwrap();
    fleet.wait_for_start("late");
}

#[test]
fn expiry_counts_from_the_due_time_and_spares_retries() {
    let fleet = Fleet::start();
    let _node = fleet.runner().start().unwrap();
    let expiring = || options().expires_in(ms(1000)).backoff(Backoff::fixed(HOUR));
    fleet.push(fail("retried").options(expiring()));
    fleet.push(note("delayed").options(expiring()).delay(HOUR));
    let expiry = fleet.redis.now() + 1.05;
    fleet.wait_for_jobs(&Place::Retry, 1);
    wait_until("the expiry to pass", || fleet.redis.now() > expiry);

    // Made due by hand, because an operator's retry would clear the expiry.
    for set in ["retry", "schedule"] {
        fleet.redis.zadd(set, 0.0, &fleet.redis.zmembers(set)[0]);
    }
    fleet.wait_for_processed(3);
    assert_eq!(sorted(fleet.started.all()), ["delayed", "retried", "retried"]);
}

#[test]
fn arguments_that_do_not_fit_go_to_dead_even_for_a_type_that_skips_it() {
    let fleet = Fleet::start();
    fleet.push(on("glass", NewJob::untyped("Fragile", &[1, 2]).unwrap()));
    let _node = start_glass_node(&fleet);

    let dead = &fleet.wait_for_jobs(&Place::Dead, 1)[0];
    assert_contains(error_of(dead), "the arguments do not fit the handler of Fragile");
    assert_eq!(dead.args_json, "[1,2]");
}

#[test]
fn two_handlers_for_one_name_stop_the_start() {
    let fleet = Fleet::start();
    for class in ["Fragile", "Brittle"] {
        let runner = fleet.runner().register(outlast_the_timeout);
        let error = runner.register_untyped(class, |_: IgnoredAny, _| Ok(())).start().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Config);
        assert_contains(error, &format!("two handlers are registered for the class \"{class}\""));
    }
}
