//! A Redis that is up but refuses requests: it has lost its scripts, or is loading, busy, out of
//! memory or locked down.

use std::thread;
use std::time::{Duration, Instant};

use reverk::admin::{Admin, Place};
use reverk::{Config, ErrorKind, JobOptions, Rate, Unique};
use serde_json::json;

use crate::kit::*;
use crate::support::{Node, RedisServer, stays, wait_for_value, wait_until};
use crate::tasks::{Ending, Tasks, gated, new_task, task};

fn refuses_with(redis: &RedisServer, code: &str) -> bool {
    redis.try_query::<()>(&["GET", "any"]).is_err_and(|error| error.code() == Some(code))
}

fn unique() -> JobOptions {
    JobOptions::new().unique(Unique::by_args())
}

/// Every job runs once, and neither the producer nor the node sees an error.
#[test]
fn script_flush_under_load_goes_unnoticed() {
    let (redis, tasks) = (RedisServer::start(), Tasks::new());
    let node = tasks.runner(&redis.url()).start().unwrap();
    let labels: Vec<_> = (0..300).map(|n| format!("{n:03}")).collect();

    thread::scope(|scope| {
        let load = scope.spawn(|| {
            for three in labels.chunks(3) {
                node.client().push(new_task(&three[0]).options(unique())).unwrap();
                node.client().push(new_task(&three[1]).delay(Duration::from_millis(1))).unwrap();
                redis.lpush("queue:default", task(&three[2], Ending::Dead));
            }
            wait_for_processed(&redis, 300);
        });
        while !load.is_finished() {
            redis.run(&["SCRIPT", "FLUSH"]);
            thread::sleep(Duration::from_millis(3));
        }
    });

    assert_eq!(tasks.starts(), labels);
    assert_eq!(redis.zcard("dead"), 100);
    assert_eq!(node.health().last_warning, None);
    wait_until_nothing_is_held(&redis);
}

/// An enqueue, a finish and a node's start all wait for the data, and then happen once.
#[test]
fn a_redis_that_is_loading_is_waited_for() {
    let redis = RedisServer::start_with(&["--key-load-delay", "40000", "--rdbcompression", "no"]);
    let tasks = Tasks::new();
    let node = tasks.runner(&redis.url()).start().unwrap();
    redis.lpush("queue:default", gated("across", Ending::Done));
    tasks.wait_for_running(1);
    // A loading server answers its clients once per 2 MB.
    for n in 0..30 {
        redis.run(&["SETRANGE", &format!("ballast:{n}"), "700000", "x"]);
    }
    redis.run(&["SAVE"]);

    let _newcomer = thread::scope(|scope| {
        scope.spawn(|| redis.restart());
        wait_until("Redis to be loading", || refuses_with(&redis, "LOADING"));
        tasks.release_all();
        let newcomer = scope.spawn(|| tasks.runner(&redis.url()).start());
        node.client().push(new_task("during")).unwrap();
        newcomer.join().unwrap().unwrap()
    });

    wait_for_processed(&redis, 2);
    wait_until_nothing_is_held(&redis);
    assert_eq!(tasks.starts(), ["across", "during"]);
}

/// Someone else's script holds the server. Enqueues and finishes wait for it, and happen once.
#[test]
fn a_redis_that_is_busy_is_waited_for() {
    let redis = RedisServer::start_with(&["--lua-time-limit", "200"]);
    let tasks = Tasks::new();
    let node = tasks.runner(&redis.url()).start().unwrap();
    redis.lpush("queue:default", gated("across", Ending::Dead));
    tasks.wait_for_running(1);

    thread::scope(|scope| {
        // It ends by itself in case the test fails before killing it.
        let hog = "for i = 1, 5e9 do end";
        scope.spawn(|| redis.try_query::<()>(&["EVAL", hog, "0"]));
        wait_until("Redis to be busy", || refuses_with(&redis, "BUSY"));
        tasks.release_all();
        let enqueues = [new_task("plain"), new_task("unique").options(unique())]
            .map(|job| scope.spawn(|| node.client().push(job)));
        let all_wait = || enqueues.iter().all(|enqueue| !enqueue.is_finished());
        stays(Duration::from_millis(200), "the enqueues wait", all_wait);
        redis.run(&["SCRIPT", "KILL"]);
        for enqueue in enqueues {
            enqueue.join().unwrap().unwrap();
        }
    });

    wait_for_processed(&redis, 3);
    assert_eq!(tasks.starts(), ["across", "plain", "unique"]);
    assert_eq!(redis.zcard("dead"), 1);
    assert_eq!(node.health().last_warning, None);
}

/// With a limit of one byte, no amount of draining brings the server back under it.
fn exhaust_memory(redis: &RedisServer) {
    redis.run(&["CONFIG", "SET", "maxmemory", "1"]);
}

/// Each kind of enqueue says that Redis is out of memory, and leaves nothing half stored.
#[test]
fn over_maxmemory_an_enqueue_fails_clearly() {
    let redis = RedisServer::start();
    let client = client(&redis.url());
    exhaust_memory(&redis);
    let delayed = new_task("a").delay(Duration::from_secs(60));
    for job in [new_task("a"), delayed, new_task("a").options(unique())] {
        let error = client.push(job).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::OutOfMemory, "{error}");
        assert!(error.to_string().contains("out of memory"), "{error}");
    }
    assert_eq!(redis.keys("*"), FORMAT_KEYS);

    redis.run(&["CONFIG", "SET", "maxmemory", "0"]);
    assert!(!client.push(new_task("a").options(unique())).unwrap().is_duplicate());
}

/// Starting, beating, fetching, every kind of finish, scheduling, reaping and stopping all work.
#[test]
fn over_maxmemory_a_node_starts_and_drains_the_backlog() {
    let (redis, tasks) = (RedisServer::start(), Tasks::new());
    for ending in Ending::ALL {
        push_all(&redis, "queue:default", &vec![task("waiting", ending); 100]);
    }
    client(&redis.url()).push(new_task("unique").options(unique())).unwrap();
    plant_dead_node(&redis, "gone", "default", &[task("orphan", Ending::Done)]);
    // By then the node is idle, and Redis refuses the command with which it waits for jobs.
    redis.zadd("schedule", redis.now() + 1.0, gated("due", Ending::Done));
    exhaust_memory(&redis);

    let runner = tasks.runner(&redis.url()).heartbeat(Duration::from_millis(300));
    let runner = runner.limit("default", 3);
    let node = runner.rate_limit("default", Rate::new(1000, Duration::from_secs(1)));
    let node = node.start().unwrap();
    tasks.wait_for_running(1);
    wait_for_processed(&redis, 402);
    assert_eq!(["retry", "schedule", "dead"].map(|set| redis.zcard(set)), [100; 3]);
    assert_eq!(tasks.starts().len(), 503);
    wait_until("a live key", || is_alive(&redis, node.node_id()));

    assert!(node.shutdown().unwrap().is_deregistered);
    assert!(matches!(&redis.list("queue:default")[..], [only] if only.contains("\"due\"")));
    assert_eq!(redis.members("verk_nodes"), [""; 0]);
}

/// Waiting on an empty queue is refused as well. That must neither starve a lighter queue nor turn
/// into a hot loop.
#[test]
fn over_maxmemory_an_empty_heavy_queue_does_not_hold_up_a_light_one() {
    let redis = RedisServer::start();
    push_all(&redis, "queue:default", &vec![task("a", Ending::Done); 100]);
    exhaust_memory(&redis);
    let began = Instant::now();
    let runner = Tasks::new().runner(&redis.url()).threads(1);
    let _node = runner.weighted_queues([("critical", 1000), ("default", 1)]).start().unwrap();
    wait_for_processed(&redis, 100);

    let requests = || {
        let stats = redis.info("cmdstat_evalsha").unwrap();
        stats["calls=".len()..].split(',').next().unwrap().parse::<u128>().unwrap()
    };
    let is_calm = || requests() < 300 + began.elapsed().as_millis() / 10;
    stays(Duration::from_millis(500), "a few requests a job, and few when idle", is_calm);
}

/// Deleting is how an operator makes room.
#[test]
fn over_maxmemory_jobs_can_be_deleted() {
    let redis = RedisServer::start();
    for n in 0..3 {
        let job = task(&n.to_string(), Ending::Done);
        redis.lpush("queue:default", &job);
        for set in ["schedule", "retry", "dead"] {
            redis.zadd(set, redis.now() + 600.0, &job);
        }
    }
    exhaust_memory(&redis);

    let admin = Admin::new(Config::new(redis.url())).unwrap();
    for place in [Place::queue("default"), Place::Scheduled, Place::Retry, Place::Dead] {
        let entry = admin.entries(&place).next().unwrap().unwrap();
        assert!(admin.delete(&entry).unwrap());
        assert_eq!(admin.clear(&place).unwrap(), 2);
    }
    assert_eq!(redis.keys("*"), [""; 0]);
}

fn run_one_job(redis: &RedisServer, url: &str) -> Vec<String> {
    redis.push_job("default", "Echo", json!(["hello"]));
    let node = Node::worker(url).spawn();
    wait_for_value("the job to be done", 1, || redis.counter("stat:processed"));
    assert!(node.stop().success());
    node.stderr().into_iter().filter(|line| !line.contains(" INFO ")).collect()
}

/// Hosted servers remove CONFIG or deny it. The node works, and still learns of the policy.
#[test]
fn a_node_starts_and_warns_where_config_is_denied() {
    let evicting = ["--maxmemory-policy", "allkeys-lfu"];
    let removed =
        RedisServer::start_with(&[&evicting[..], &["--rename-command", "CONFIG", ""]].concat());
    assert!(removed.try_query::<()>(&["CONFIG", "GET", "maxmemory"]).is_err());
    let denied = RedisServer::start_with(&evicting);
    denied.run(&["ACL", "SETUSER", "app", "on", ">secret", "~*", "+@all", "-@admin"]);

    let as_app = format!("redis://app:secret@{}", denied.address());
    for warnings in [run_one_job(&removed, &removed.url()), run_one_job(&denied, &as_app)] {
        assert!(matches!(&warnings[..], [only] if only.contains("allkeys-lfu")), "{warnings:?}");
    }
}

/// This common rule denies INFO as well, so there is nothing to warn from. The node works.
#[test]
fn a_node_starts_where_every_dangerous_command_is_denied() {
    let redis = RedisServer::start();
    redis.run(&["ACL", "SETUSER", "app", "on", ">secret", "~*", "+@all", "-@dangerous"]);
    assert_eq!(run_one_job(&redis, &format!("redis://app:secret@{}", redis.address())), [""; 0]);
}
