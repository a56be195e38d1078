//! Jobs that take the whole process down.

use reverk::{Context, Runner};
use serde_json::json;

use crate::kit::*;
use crate::support::{
    Node, RedisServer, define_custom_node, example_binary, wait_for, wait_for_value, wait_until,
};
use crate::tasks::{Ending, Tasks, gated, task};

#[derive(Clone, Copy, Debug)]
struct Case {
    poison_jobs: usize,
    threads: usize,
    /// With a fixed id a node takes its own leftovers back, and no reaper is involved.
    id: &'static str,
}

/// It goes to `dead` with the reason after at most five crashes. The jobs that were running beside
/// it all finish, and none of them is blamed.
#[test]
fn a_job_that_aborts_every_process_goes_to_dead_and_its_bystanders_finish() {
    let cases = [
        Case { poison_jobs: 1, threads: 10, id: "" },
        Case { poison_jobs: 1, threads: 1, id: "web-1" },
        Case { poison_jobs: 2, threads: 10, id: "web-1" },
    ];
    each(cases, |Case { poison_jobs, threads, id }| {
        let redis = RedisServer::start();
        push_sleep(&redis, 100, "before");
        for _ in 0..poison_jobs {
            redis.push_job("default", "Abort", json!([]));
            push_sleep(&redis, 100, "between");
        }
        push_sleep(&redis, 100, "after");
        let bystanders = 2 + poison_jobs;

        let mut crashes = 0;
        loop {
            let node = Node::program("sh", &redis.url())
                .args(["-c", "ulimit -c 0 && exec \"$0\""])
                .args([example_binary("worker")]);
            let node = node.heartbeat_ms(100).threads(threads).id(id).spawn();
            let has_crashed = wait_for("a crash, or the end of the work", || {
                let is_over = redis.counter("stat:processed") == (bystanders + poison_jobs) as u64;
                (is_over || !node.is_running()).then_some(!is_over)
            });
            if !has_crashed {
                break;
            }
            assert_eq!(node.wait_for_exit().code(), None, "the node should die of a signal");
            crashes += 1;
            assert!(crashes <= 5 * poison_jobs, "{crashes} crashes");
        }

        assert!(crashes > 1, "one crash may be chance, and must not bury a job");
        let dead = redis.zjobs("dead");
        assert_eq!(dead.len(), poison_jobs, "{dead:?}");
        for job in dead {
            assert_eq!(job["class"], "Abort");
            assert!(job["error_message"].as_str().unwrap().contains("crashed"), "{job}");
        }
        assert_eq!(redis.counter("stat:failed"), poison_jobs as u64);
        assert_eq!(redis.keys("reverk:crashes:*"), [""; 0]);
        wait_until_nothing_is_held(&redis);
    });
}

/// Restarts the node after each crash until `is_over`, and says how many crashes there were.
fn count_crashes(node: impl Fn() -> Node, mut is_over: impl FnMut() -> bool) -> usize {
    for crashes in 0..30 {
        let node = node().id("n").heartbeat_ms(300).spawn();
        wait_until("a crash, or the end of the work", || !node.is_running() || is_over());
        if node.is_running() {
            return crashes;
        }
    }
    panic!("the node goes on crashing");
}

/// `Crash` kills its process after so many milliseconds.
fn define_crashing_node() {
    define_custom_node(|| {
        let sleep = |(millis,): (u64,), context: &Context| Ok(context.sleep(ms(millis))?);
        let crash = move |millis, context: &Context| {
            sleep(millis, context).map(|()| std::process::exit(70))
        };
        let runner = Runner::from_env().unwrap().register_untyped("Wait", sleep);
        runner.register_untyped("Crash", crash).run_until_signal().unwrap();
    });
}

fn dead_classes(redis: &RedisServer) -> Vec<String> {
    redis.zjobs("dead").iter().map(|job| job["class"].as_str().unwrap().to_owned()).collect()
}

/// The bystanders never finish, so only the time of the crashes can clear them.
#[test]
fn a_job_that_crashes_late_is_dead_after_five_crashes_and_its_endless_bystanders_run_on() {
    define_crashing_node();
    let redis = RedisServer::start();
    for (class, millis) in [("Wait", FOREVER_MS), ("Crash", 1500), ("Wait", FOREVER_MS)] {
        redis.push_job("default", class, json!([millis]));
    }
    let crashes = count_crashes(|| Node::custom(&redis.url()), || redis.zcard("dead") > 0);
    assert_eq!((crashes, dead_classes(&redis)), (5, vec!["Crash".to_owned()]));
    assert_eq!(redis.in_progress() + redis.llen("queue:default"), 2);
}

#[test]
fn a_long_job_outlives_three_poison_jobs_that_come_one_after_another() {
    define_crashing_node();
    let redis = RedisServer::start();
    redis.push_job("default", "Wait", json!([FOREVER_MS]));
    let mut pushed = 0;
    let crashes = count_crashes(
        || Node::custom(&redis.url()),
        || {
            if pushed < 3 && redis.zcard("dead") == pushed {
                redis.push_job("default", "Crash", json!([0]));
                pushed += 1;
            }
            redis.zcard("dead") == 3
        },
    );
    assert_eq!(dead_classes(&redis), ["Crash"; 3]);
    // Five for each. On a busy host the long job's age may seem to repeat too, which costs a crash more.
    assert!(crashes <= 3 * (5 + 2), "{crashes} crashes");
}

#[test]
fn one_poison_job_among_a_thousand_prefetched_is_dead_after_five_crashes() {
    define_crashing_node();
    let redis = RedisServer::start();
    let class = |n| if n == 2500 { "Crash" } else { "Wait" };
    let jobs: Vec<_> =
        (0..3000).map(|n| json!({"class": class(n), "args": [0], "jid": n}).to_string()).collect();
    push_all(&redis, "queue:default", &jobs);
    let crashes =
        count_crashes(|| Node::custom(&redis.url()), || redis.counter("stat:processed") == 3000);
    assert_eq!((crashes, dead_classes(&redis)), (5, vec!["Crash".to_owned()]));
}

/// Jobs that were held through two crashes start a moment apart, and then run side by side. They
/// occupy threads and slots as other jobs do, and no longer.
#[test]
fn suspects_do_not_wait_for_each_other_to_finish() {
    each([(60, None), (60, Some(1000)), (2, Some(3))], |(suspects, limit)| {
        let (redis, tasks) = (RedisServer::start(), Tasks::new());
        (0..suspects).for_each(|n| push_suspect(&redis, &n.to_string()));
        push_all(&redis, "queue:default", &vec![task("fresh", Ending::Done); 5]);
        if let Some(limit) = limit {
            redis.run(&["SET", "reverk:limit:default", &limit.to_string()]);
        }

        let node = tasks.runner(&redis.url()).threads(61).start().unwrap();
        wait_for_processed(&redis, 5);
        tasks.wait_for_running(suspects as usize);
        assert_contains(node.health().last_warning.unwrap(), "is a suspect, because");

        tasks.release_all();
        wait_for_processed(&redis, 5 + suspects);
        assert_eq!(tasks.starts().len() as u64, 5 + suspects);
        assert_eq!(redis.keys("reverk:crashes:*"), [""; 0]);
        assert_eq!(redis.keys("reverk:suspects:*"), [""; 0]);
    });
}

/// A suspect may be fetched many times before its turn. Only the turn is a start.
#[test]
fn a_suspect_that_has_to_wait_keeps_its_count_and_spends_no_start() {
    let (redis, tasks) = (RedisServer::start(), Tasks::new());
    redis.run(&["SET", "reverk:rate:default", "2/3600000"]);
    push_suspect(&redis, "first");
    push_suspect(&redis, "second");
    let counts = || sorted(redis.query::<Vec<String>>(&["HVALS", "reverk:crashes:default"]));

    let _node = tasks.runner(&redis.url()).start().unwrap();
    wait_for_value("starts", ["first", "second"], || tasks.starts());
    assert_eq!(counts(), ["3", "3"]);
    assert_eq!(redis.llen("reverk:rate-log:default"), 2);

    push_suspect(&redis, "third");
    redis.lpush("queue:default", task("fresh", Ending::Done));
    tasks.release_all();
    wait_for_processed(&redis, 2);
    assert_eq!(counts(), ["2"]);

    redis.run(&["SET", "reverk:rate:default", "4/3600000"]);
    wait_for_processed(&redis, 4);
    assert_eq!(redis.llen("reverk:rate-log:default"), 4);
    assert_eq!(counts(), [""; 0]);
}

fn push_suspect(redis: &RedisServer, label: &str) {
    let job = gated(label, Ending::Done);
    let count_two_crashes = "redis.call('HSET', KEYS[1], redis.sha1hex(ARGV[1]), 2)";
    redis.run(&["EVAL", count_two_crashes, "1", "reverk:crashes:default", &job]);
    redis.lpush("queue:default", job);
}
