//! What becomes of a job that fails, and how failures are counted.

use std::time::Duration;

use anyhow::Context as _;
use reverk::admin::Place;
use reverk::{Backoff, Job, JobError, JobResult, NewJob};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::kit::*;
use crate::support::wait_for_value;

/// Pushes a job that has already failed this many times.
fn push_failed(fleet: &Fleet, class: &str, failures: u32) {
    let job = json!({"class": class, "args": ["again"], "retry_count": failures - 1});
    fleet.redis.lpush("queue:default", job.to_string());
}

/// Runs one job through `handler`, and returns once its fate is in Redis.
fn run_once(handler: fn() -> JobResult) -> Fleet {
    let fleet = Fleet::start();
    fleet.push(labelled("Once", ""));
    let runner = fleet.runner().register_untyped("Once", move |_: IgnoredAny, _| handler());
    let node = runner.start().unwrap();
    wait_for_value("jobs waiting or held", 0, || {
        fleet.redis.llen("queue:default") + fleet.redis.in_progress()
    });
    drop(node);
    fleet
}

fn set_sizes(fleet: &Fleet) -> [usize; 3] {
    ["schedule", "retry", "dead"].map(|set| fleet.redis.zcard(set))
}

#[test]
fn the_default_backoff_is_the_count_to_the_fourth_plus_15_seconds_for_25_retries() {
    let fleet = Fleet::start();
    let before = fleet.redis.now();
    fleet.push(fail("first"));
    [10, 24, 25].into_iter().for_each(|failures| push_failed(&fleet, "Fail", failures));
    let _node = fleet.runner().start().unwrap();

    assert_eq!(fleet.wait_for_jobs(&Place::Dead, 1)[0].failures, 26);
    let retrying = fleet.wait_for_jobs(&Place::Retry, 3);
    assert_eq!(retrying.iter().map(|job| job.failures).collect::<Vec<_>>(), [1, 11, 25]);
    let (waits, elapsed) = (fleet.waits("retry"), fleet.redis.now() - before);
    for (wait, count) in waits.into_iter().zip([0.0_f64, 10.0, 24.0]) {
        let jitter = wait - count.powi(4) - 15.0;
        assert!((-elapsed..=10.0 * (count + 1.0)).contains(&jitter), "{wait} s after {count}");
    }
}

#[test]
fn a_job_runs_once_more_than_its_retries_and_then_dies_with_its_last_error() {
    let (fleet, attempts) = (Fleet::start(), Log::new());
    let quick = options().retries(2).backoff(Backoff::fixed(Duration::ZERO));
    let receipt = fleet.push(on("mail", labelled("Flaky", "")).options(quick));
    let record = attempts.writer();
    let runner =
        fleet.runner().queues(["mail"]).register_untyped("Flaky", move |_: IgnoredAny, context| {
            record((context.id().to_owned(), context.attempt()));
            Err(format!("attempt {} failed", context.attempt()).into())
        });
    let _node = runner.start().unwrap();

    let dead = &fleet.wait_for_jobs(&Place::Dead, 1)[0];
    assert_eq!(attempts.all(), [1, 2, 3].map(|attempt| (receipt.id().to_owned(), attempt)));
    assert_eq!((dead.queue.as_str(), dead.failures), ("mail", 3));
    assert_eq!(error_of(dead), "attempt 3 failed");
    assert_eq!((set_sizes(&fleet), fleet.redis.in_progress()), ([0, 0, 1], 0));
}

#[test]
fn a_question_mark_retries_and_keeps_the_error_with_its_causes() {
    let fleet = run_once(|| Ok("x".parse::<u8>().map(drop).context("reading the count")?));
    let job = &fleet.wait_for_jobs(&Place::Retry, 1)[0];
    assert_eq!(error_of(job), "reading the count: invalid digit found in string");
}

#[test]
fn a_panic_retries_and_the_thread_works_on() {
    let fleet = Fleet::start();
    fleet.client.push_all([labelled("Panic", "out of cheese"), note("next")]).unwrap();
    let runner = fleet
        .runner()
        .threads(1)
        .register_untyped("Panic", |(text,): (String,), _| panic!("{text}"));
    let _node = runner.start().unwrap();

    assert_eq!(error_of(&fleet.wait_for_jobs(&Place::Retry, 1)[0]), "panicked: out of cheese");
    fleet.wait_for_start("next");
}

#[test]
fn a_handler_can_name_the_wait_before_its_retry() {
    let fleet = run_once(|| Err(JobError::retry_in(HOUR, "throttled")));
    let job = &fleet.wait_for_jobs(&Place::Retry, 1)[0];
    assert_eq!((job.failures, error_of(job)), (1, "throttled"));
    assert_about(fleet.waits("retry")[0], HOUR);
}

#[test]
fn a_snooze_costs_no_attempt_and_is_no_failure() {
    let fleet = run_once(|| Err(JobError::snooze(HOUR)));
    let job = &fleet.wait_for_jobs(&Place::Scheduled, 1)[0];
    assert_eq!((job.failures, &job.error_message), (0, &None));
    assert_about(fleet.waits("schedule")[0], HOUR);
    assert_eq!(fleet.redis.keys("stat:*"), [""; 0]);
}

#[test]
fn a_handler_can_send_its_job_to_dead_with_retries_unused() {
    let fleet = run_once(|| Err(JobError::dead("hopeless")));
    assert_eq!(error_of(&fleet.wait_for_jobs(&Place::Dead, 1)[0]), "hopeless");
    assert_eq!(set_sizes(&fleet), [0, 0, 1]);
}

#[test]
fn a_discarded_job_is_counted_as_failed_and_kept_nowhere() {
    let fleet = run_once(|| Err(JobError::discard("unwanted")));
    fleet.wait_for_processed(1);
    assert_eq!((set_sizes(&fleet), fleet.redis.counter("stat:failed")), ([0, 0, 0], 1));
}

#[test]
fn a_backoff_travels_with_the_job_and_wins_over_the_types_curve() {
    #[derive(Serialize, Deserialize)]
    struct Linear(String);

    impl Job for Linear {
        const NAME: &'static str = "Linear";

        fn backoff(attempt: u32) -> Option<Duration> {
            Some(HOUR * attempt)
        }
    }

    let fleet = Fleet::start();
    let job = || NewJob::of(&Linear(String::new())).unwrap();
    fleet.push(job());
    push_failed(&fleet, "Linear", 2);
    fleet.push(job().options(options().backoff(Backoff::fixed(HOUR * 9))));
    let _node = fleet.runner().register(|_: Linear, _| Err("no".into())).start().unwrap();

    fleet.wait_for_jobs(&Place::Retry, 3);
    for (wait, hours) in fleet.waits("retry").into_iter().zip([1, 3, 9]) {
        assert_about(wait, HOUR * hours);
    }
}

#[test]
fn an_exponential_backoff_doubles_up_to_its_cap() {
    let fleet = Fleet::start();
    fleet.push(fail("a").options(options().backoff(Backoff::exponential(HOUR, HOUR * 3))));
    let _node = fleet.runner().start().unwrap();

    for (attempt, hours) in [(1, 0.9..1.1), (2, 1.9..2.2), (3, 2.9..3.0)] {
        fleet.wait_for_processed(attempt);
        let wait = fleet.waits("retry")[0] / 3600.0;
        assert!(hours.contains(&wait), "{wait} hours after attempt {attempt}");
        fleet.admin.retry_all(&Place::Retry).unwrap();
    }
}

#[test]
fn dead_keeps_10000_jobs_for_180_days_by_default() {
    let fleet = Fleet::start();
    let _node = fleet.runner().start().unwrap();
    let days_ago = |days: f64| fleet.redis.now() - days * 86_400.0;
    fleet.redis.zadd("dead", days_ago(181.0), "too old");
    fleet.redis.zadd("dead", days_ago(179.0), "oldest kept");
    fleet.push(fail("a").options(options().retries(0)));
    fleet.wait_for_processed(1);
    assert_eq!((fleet.redis.zcard("dead"), &*fleet.redis.zmembers("dead")[0]), (2, "oldest kept"));

    let fill = "for n = 1, 9998 do redis.call('ZADD', 'dead', ARGV[1], n) end";
    fleet.redis.run(&["EVAL", fill, "0", &days_ago(1.0).to_string()]);
    fleet.push(fail("b").options(options().retries(0)));
    fleet.wait_for_processed(2);
    assert_eq!((fleet.redis.zcard("dead"), &*fleet.redis.zmembers("dead")[0]), (10_000, "1"));
}

#[test]
fn by_default_the_jobs_that_a_bad_deploy_kills_are_all_kept() {
    let fleet = Fleet::start();
    let days_ago = |days: f64| fleet.redis.now() - days * 86_400.0;
    fleet.redis.zadd("dead", days_ago(7.1), "over a week old");
    fleet.redis.zadd("dead", days_ago(6.9), "spared");
    fleet.push_many(25_000, |n| reverk::NewJob::untyped("Changed", &[n]).unwrap());
    let _node = fleet.runner().register_untyped("Changed", |_: (bool,), _| Ok(())).start().unwrap();
    fleet.wait_for_processed(25_000);

    let totals = fleet.admin.totals().unwrap();
    assert_eq!((totals.dead, totals.trimmed), (25_001, 1));
    assert_eq!(fleet.redis.zmembers("dead")[0], "spared");
}

#[test]
fn the_size_and_age_of_dead_can_be_set() {
    let fleet = Fleet::start();
    fleet.redis.zadd("dead", fleet.redis.now() - 7200.0, "too old");
    let _node = fleet.runner().threads(1).keep_dead(3, HOUR).start().unwrap();
    for (died, kept) in [(1, 1), (2, 2), (3, 3), (4, 3), (5, 3)] {
        fleet.push(fail(died).options(options().retries(0)));
        fleet.wait_for_processed(died);
        assert_eq!(fleet.redis.zcard("dead"), kept);
    }
    let dead = fleet.wait_for_jobs(&Place::Dead, 3);
    assert_eq!(dead.iter().map(error_of).collect::<Vec<_>>(), ["5", "4", "3"]);
    assert_eq!(fleet.admin.totals().unwrap().trimmed, 3);
}

#[test]
fn attempts_are_counted_in_all_by_queue_and_by_day() {
    let fleet = Fleet::start();
    fleet.push_many(300, |n| on("a", note(n)));
    fleet.push_many(5, |n| on("a", fail(n)));
    fleet.push_many(2, |n| on("b", fail(n)).options(options().retries(0)));
    let _nodes = [(); 2].map(|()| fleet.runner().queues(["a", "b"]).start().unwrap());
    fleet.wait_for_processed(307);

    for (counter, in_all, in_a, in_b) in [("processed", 307, 305, 2), ("failed", 7, 5, 2)] {
        let read = |suffix: &str| fleet.redis.counter(&format!("stat:{counter}{suffix}"));
        assert_eq!([read(""), read(":a"), read(":b")], [in_all, in_a, in_b], "{counter}");
        // Midnight may fall within the test.
        let days = fleet.redis.keys(&format!("stat:{counter}:????-??-??"));
        assert_eq!(days.iter().map(|day| fleet.redis.counter(day)).sum::<u64>(), in_all);
    }
    let history = fleet.admin.history(3).unwrap();
    assert_eq!((history.len(), history[0].processed), (3, 0));
    assert_eq!(history.iter().map(|day| day.processed).sum::<u64>(), 307);
    assert_eq!(history.iter().map(|day| day.failed).sum::<u64>(), 7);
}
