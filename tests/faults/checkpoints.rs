//! Long jobs that carry on from their checkpoints.

use std::time::Duration;

use reverk::admin::Place;
use reverk::testing::Harness;
use reverk::{
    Backoff, Config, Context, ErrorKind, Job, JobError, JobOptions, JobResult, NewJob, Outcome,
    Runner, Unique,
};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::kit::*;
use crate::support::{
    Node, Proxy, RedisServer, Then, containing, define_custom_node, wait_for_value, wait_until,
};

/// Each attempt gets one page further, and fails until it has reached this one.
#[derive(Serialize, Deserialize)]
struct Export {
    pages: u32,
}

impl Job for Export {
    const NAME: &'static str = "Export";

    fn options() -> JobOptions {
        JobOptions::new().retries(2).backoff(Backoff::fixed(Duration::from_millis(1)))
    }
}

fn export(job: Export, context: &Context) -> JobResult {
    let page = context.resume::<u32>()?.unwrap_or(0) + 1;
    context.checkpoint(&page)?;
    match page {
        _ if context.is_shutting_down() => Err(JobError::hand_back()),
        page if page < job.pages => Err(JobError::retry(format!("at page {page}"))),
        _ => Ok(()),
    }
}

fn checkpoints(redis: &RedisServer) -> Vec<String> {
    redis.keys("reverk:checkpoint:*").iter().filter_map(|key| redis.get(key)).collect()
}

fn leftovers(redis: &RedisServer) -> Vec<String> {
    [redis.keys("reverk:checkpoint:*"), redis.keys("reverk:claims:*")].concat()
}

fn steps(lines: &[String]) -> Vec<u64> {
    lines.iter().filter_map(|line| line.strip_prefix("step a ")?.parse().ok()).collect()
}

#[test]
fn a_checkpoint_outlives_retries_and_dead_and_goes_with_its_job() {
    let fleet = Fleet::start();
    let _node = fleet.runner().register(export).start().unwrap();
    for pages in [4, 9] {
        fleet.client.enqueue(&Export { pages }).unwrap();
    }
    let dead = fleet.wait_for_jobs(&Place::Dead, 2);
    assert!(dead.iter().all(|job| error_of(job) == "at page 3"));
    assert_eq!(checkpoints(&fleet.redis), ["3", "3"]);

    fleet.admin.retry_all(&Place::Dead).unwrap();
    fleet.wait_for_processed(8);
    assert_eq!(checkpoints(&fleet.redis), ["4"]);
    let key = fleet.redis.keys("reverk:checkpoint:*").remove(0);
    assert_eq!(fleet.redis.query::<i64>(&["PTTL", &key]), -1, "`volatile-lru` could evict it");
    fleet.admin.clear(&Place::Dead).unwrap();
    assert_eq!(checkpoints(&fleet.redis), [""; 0]);
}

/// Each checkpoint clears the count of crashes, so the job is never taken for poison.
#[test]
fn a_job_that_makes_progress_through_six_kills_carries_on_each_time() {
    let redis = RedisServer::start();
    redis.lpush("queue:default", job("Steps", json!([1_000_000, 20, "a"])));
    let mut saved = 0;
    for _ in 0..7 {
        let node = Node::worker(&redis.url()).id("n").heartbeat_ms(300).spawn();
        wait_until("three steps", || node.count_lines("step") >= 3);
        node.kill();
        let steps = steps(&node.stdout());
        assert_eq!(steps[0], saved + 1);
        saved = checkpoints(&redis)[0].parse().unwrap();
        assert!(saved + 1 >= *steps.last().unwrap(), "{saved} after {steps:?}");
    }
    assert_eq!(redis.zcard("dead"), 0);

    let _reaper = reaper(&redis.url());
    wait_until_reaped(&redis, "n");
    let admin = reverk::admin::Admin::new(Config::new(redis.url())).unwrap();
    assert_eq!(admin.clear(&Place::queue("default")).unwrap(), 1);
    assert_eq!([leftovers(&redis), redis.keys("reverk:crashes:*")].concat(), [""; 0]);
}

#[test]
fn a_job_that_saves_the_same_checkpoint_before_each_crash_is_poison() {
    define_custom_node(|| {
        let stuck = |(): (), context: &Context| -> JobResult {
            context.checkpoint(&1)?;
            std::process::abort()
        };
        Runner::from_env().unwrap().register_untyped("Stuck", stuck).run_until_signal().unwrap();
    });
    let redis = RedisServer::start();
    redis.lpush("queue:default", job("Stuck", json!([])));
    let node = || Node::custom(&redis.url()).id("n").heartbeat_ms(300).spawn();
    for _ in 0..5 {
        assert!(!node().wait_for_exit().success());
    }
    let _survivor = node();
    wait_for_value("dead jobs", 1, || redis.zcard("dead"));
}

#[test]
fn jobs_with_the_same_bytes_and_no_id_each_carry_on_from_their_own_checkpoint() {
    each(["first", "second"], |second_id| {
        let redis = RedisServer::start();
        let twin = job("Steps", json!([30, 20, "a"]));
        redis.lpush("queue:default", &twin);
        let node =
            |id| Node::worker(&redis.url()).id(id).threads(2).heartbeat_ms(STEADY_MS).spawn();
        let first = node("first");
        first.wait_for_line("step a 5");
        redis.lpush("queue:default", &twin);
        wait_for_value("checkpoints", 2, || checkpoints(&redis).len());
        first.kill();
        assert_eq!(steps(&first.stdout()).iter().filter(|step| **step == 1).count(), 2);

        let second = node(second_id);
        wait_for_processed(&redis, 2);
        assert!(second.stop().success());
        let all = [steps(&first.stdout()), steps(&second.stdout())].concat();
        let runs = |step| all.iter().filter(|run| **run == step).count();
        // The kill may cost each job the step that it was at.
        assert!((1..=30).all(|step| runs(step) >= 2) && all.len() <= 62, "{all:?}");
        assert_eq!(leftovers(&redis), [""; 0]);
    });
}

#[test]
fn a_job_with_no_id_does_not_take_the_checkpoint_of_its_twin_in_dead() {
    let fleet = Fleet::start();
    let _node = fleet.runner().register(export).start().unwrap();
    for twins in [1, 2] {
        fleet.redis.lpush("queue:default", job("Export", json!([{ "pages": 4 }])));
        let dead = fleet.wait_for_jobs(&Place::Dead, twins);
        assert!(dead.iter().all(|job| error_of(job) == "at page 3"));
    }
    assert_eq!(checkpoints(&fleet.redis), ["3", "3"]);
    fleet.admin.clear(&Place::Dead).unwrap();
    assert_eq!(leftovers(&fleet.redis), [""; 0]);
}

/// An export that takes the arguments of its duplicates, and waits an hour between attempts.
fn newest_export(pages: u32) -> NewJob {
    let unique = Unique::by_key("k").until_finished().newest_wins();
    let options = options().retries(9).backoff(Backoff::fixed(HOUR)).unique(unique);
    NewJob::of(&Export { pages }).unwrap().options(options)
}

#[test]
fn a_job_that_gets_new_arguments_starts_afresh() {
    let fleet = Fleet::start();
    let _node = fleet.runner().register(export).start().unwrap();
    for (attempts, (pages, reached)) in (1..).zip([(8, 1), (8, 2), (9, 1), (9, 2)]) {
        fleet.push(newest_export(pages));
        if attempts > 1 {
            fleet.admin.retry_all(&Place::Retry).unwrap();
        }
        fleet.wait_for_processed(attempts);
        assert_eq!(
            error_of(&fleet.wait_for_jobs(&Place::Retry, 1)[0]),
            format!("at page {reached}")
        );
    }
    fleet.admin.clear(&Place::Retry).unwrap();
    assert_eq!(leftovers(&fleet.redis), [""; 0]);
}

#[test]
fn in_the_harness_a_job_that_gets_new_arguments_starts_afresh() {
    let harness = Harness::new(Runner::new(Config::default()).register(export)).unwrap();
    harness.client().push(newest_export(8)).unwrap();
    harness.advance(HOUR * 3 / 2).unwrap();
    assert_eq!(harness.last_checkpoint().unwrap(), Some(2));
    harness.client().push(newest_export(9)).unwrap();
    harness.advance(HOUR).unwrap();
    assert_eq!(harness.last_checkpoint().unwrap(), Some(1));
}

/// With a shutdown timeout far longer than the test, only the handler can end the wait.
#[test]
fn a_deploy_moves_a_job_on_at_once_and_costs_it_no_attempt_and_no_step() {
    let redis = RedisServer::start();
    redis.push_job("default", "Steps", json!([40, 20, "a"]));
    let old = Node::worker(&redis.url()).shutdown_timeout_ms(FOREVER_MS).spawn();
    old.wait_for_line("step a 2");
    assert!(old.stop().success());

    let new = Node::worker(&redis.url()).spawn();
    wait_for_processed(&redis, 1);
    assert!(new.stop().success());
    assert_eq!([steps(&old.stdout()), steps(&new.stdout())].concat(), Vec::from_iter(1..=40));
    assert_eq!((redis.counter("stat:failed"), checkpoints(&redis).len()), (0, 0));
}

/// A runner whose `Save` jobs save each value that the test gives them, and report the result.
fn saver(url: &str, values: &Log<u32>, results: &Log<Result<u32, ErrorKind>>) -> Runner {
    let (values, results) = (values.clone(), results.clone());
    let save = move |(): (), context: &Context| -> JobResult {
        loop {
            match values.all().get(results.len()) {
                Some(value) => results
                    .push(context.checkpoint(value).map(|()| *value).map_err(|error| error.kind())),
                None => context.sleep(ms(2))?,
            }
        }
    };
    Runner::new(Config::new(url))
        .threads(1)
        .shutdown_timeout(Duration::ZERO)
        .register_untyped("Save", save)
}

#[test]
fn a_run_that_was_reaped_cannot_overwrite_its_successors_checkpoint() {
    let redis = RedisServer::start();
    let proxy = Proxy::start(redis.address());
    let [(old_values, old_results), (values, results)] = [(); 2].map(|()| (Log::new(), Log::new()));
    redis.lpush("queue:default", job("Save", json!([])));
    let old =
        saver(&proxy.url(), &old_values, &old_results).heartbeat(ms(STEADY_MS)).start().unwrap();
    old_values.push(1);
    old_results.wait_for_len(1);

    proxy.refuse_connections();
    proxy.cut_links();
    let _successor =
        saver(&redis.url(), &values, &results).heartbeat(ms(STEADY_MS)).start().unwrap();
    values.push(7);
    results.wait_for_len(1);
    proxy.accept_connections();
    wait_until("the old node to be back", || {
        old.health().is_healthy() && is_alive(&redis, old.node_id())
    });
    old_values.push(2);

    assert_eq!(old_results.wait_for_len(2), [Ok(1), Err(ErrorKind::Superseded)]);
    assert_eq!(checkpoints(&redis), ["7"]);
}

#[test]
fn a_checkpoint_that_arrives_late_does_not_replace_a_newer_one() {
    let redis = RedisServer::start();
    let (proxy, values, results) = (Proxy::start(redis.address()), Log::new(), Log::new());
    redis.lpush("queue:default", job("Save", json!([])));
    let _node = saver(&proxy.url(), &values, &results).start().unwrap();
    values.push(1);
    results.wait_for_len(1);

    let lost = proxy.drop_reply_to(containing("\r\n22222\r\n"), Then::Cut);
    values.push(22222);
    lost.wait_until_dropped();
    let late = proxy.hold_request(containing("\r\n33333\r\n"));
    values.push(33333);
    late.disconnect_client();
    values.push(44444);
    assert_eq!(results.wait_for_len(4), [1, 22222, 33333, 44444].map(Ok));

    assert_eq!(late.deliver().trim(), "$-1");
    assert_eq!(checkpoints(&redis), ["44444"]);
}

#[test]
fn a_checkpoint_that_cannot_be_kept_or_read_says_why() {
    let fleet = Fleet::start();
    let errors = Log::new();
    let report = errors.writer();
    let runner = fleet.runner().register_untyped("Odd", move |(): (), context| {
        report(context.checkpoint(&"x".repeat(1 << 20)).unwrap_err().to_string());
        report(context.checkpoint(&f64::NAN).unwrap_err().to_string());
        context.checkpoint("text")?;
        report(context.resume::<u32>().unwrap_err().to_string());
        Ok(())
    });
    let _node = runner.start().unwrap();
    fleet.redis.lpush("queue:default", job("Odd", json!([])));
    for (error, cause) in
        errors.wait_for_len(3).iter().zip(["the limit is 1048576", "NaN", "expected u32"])
    {
        assert_contains(error, cause);
    }
    wait_for_value("checkpoints", 0, || checkpoints(&fleet.redis).len());
}

#[test]
fn the_harness_keeps_checkpoints_and_can_begin_a_shutdown() {
    let harness = Harness::new(Runner::new(Config::default()).register(export)).unwrap();
    harness.client().enqueue(&Export { pages: 3 }).unwrap();
    let outcomes: Vec<_> =
        harness.advance(HOUR).unwrap().into_iter().map(|(_, outcome)| outcome).collect();
    assert!(
        matches!(outcomes[..], [Outcome::Retry { .. }, Outcome::Retry { .. }, Outcome::Done]),
        "{outcomes:?}"
    );

    assert_eq!(harness.run_from(&Export { pages: 100 }, &99).unwrap(), Outcome::Done);
    assert_eq!(harness.last_checkpoint().unwrap(), Some(100));
    harness.begin_shutdown();
    assert_eq!(harness.run(&Export { pages: 100 }).unwrap(), Outcome::HandedBack);
    assert_eq!(harness.last_checkpoint().unwrap(), Some(1));
}
