//! `stats`, `queues`, `nodes` and `cron`.

use std::time::Duration;

use reverk::{Config, Runner};
use serde::de::IgnoredAny;
use serde_json::json;

use crate::program::{failed_job, json_of, redis_with_dead_jobs, reverk};
use crate::support::{RedisServer, wait_for};

fn runner(redis: &RedisServer) -> Runner {
    Runner::new(Config::new(redis.url())).node_id("n1").threads(2).shutdown_timeout(Duration::ZERO)
}

#[test]
fn stats_count_each_state() {
    let redis = redis_with_dead_jobs();
    for (key, jobs) in [("retry", 2), ("schedule", 4)] {
        (0..jobs).for_each(|id| redis.zadd(key, 4e9, failed_job(&id.to_string(), "Mail", "")));
    }
    redis.push_job("mail", "Noop", json!([]));
    redis.run(&["MSET", "stat:processed", "1234567", "stat:failed", "89"]);
    let expected = json!({
        "enqueued": 1, "blocked": 0, "busy": 0, "scheduled": 4, "retry": 2, "dead": 3,
        "processed": 1_234_567, "failed": 89, "recovered": 0, "trimmed": 0, "nodes": 0,
    });
    assert_eq!(json_of(&redis, &["stats"]), expected);
    reverk(&redis, &["stats"]).ok().prints("processed 1,234,567").prints("dead 3");
}

#[test]
fn queues_give_size_latency_and_limits() {
    let redis = RedisServer::start();
    reverk(&redis, &["queues"]).ok().notes("no queues yet");
    let job = json!({ "class": "Noop", "args": [], "enqueued_at": redis.now() - 7500.0 });
    redis.lpush("queue:mail", job.to_string());
    reverk(&redis, &["limit", "mail", "--concurrency", "3", "--rate", "5/m"]).ok();

    let mut queue = json_of(&redis, &["queues"])["queues"][0].take();
    assert!((7499.0..7600.0).contains(&queue["latency_seconds"].take().as_f64().unwrap()));
    let expected = json!({
        "name": "mail", "state": "unserved", "size": 1, "latency_seconds": null, "busy": 0, "paused": false,
        "concurrency": 3, "rate": { "jobs": 5, "period_seconds": 60.0 }, "processed": 0,
        "failed": 0, "blocked": 0, "problem": null,
    });
    assert_eq!(queue, expected);
    reverk(&redis, &["queues"]).ok().prints("mail unserved 1 2h ").prints("0 3 5/1m 0 0");
}

#[test]
fn a_running_job_is_shown_with_its_check_in_and_cannot_be_deleted() {
    let redis = RedisServer::start();
    let runner = runner(&redis).register_untyped("Resize", |_: IgnoredAny, context| {
        context.check_in("page 3\x1b[2J of 9");
        Ok(context.sleep(Duration::from_secs(120))?)
    });
    let _node = runner.start().unwrap();
    let id = reverk(&redis, &["enqueue", "Resize", "[7]"]).ok().stdout.trim().to_owned();
    let node = wait_for("the check-in", || {
        let node = json_of(&redis, &["nodes"])["nodes"][0].clone();
        node["running"][0]["check_in"].is_object().then_some(node)
    });
    assert_eq!(
        [&node["id"], &node["alive"], &node["threads"], &node["busy"]],
        [&json!("n1"), &json!(true), &json!(2), &json!(1)]
    );
    assert_eq!(node["running"][0]["check_in"]["message"], "page 3\x1b[2J of 9");

    reverk(&redis, &["nodes"]).ok().prints("n1 alive").prints(r"Resize [7] page 3\u{1b}[2J of 9");
    reverk(&redis, &["show", &id]).ok().prints("State running").prints("Node n1");
    assert_eq!(json_of(&redis, &["show", &id])["node"], "n1");
    reverk(&redis, &["delete", &id]).fails(3, "it is running on n1");
}

#[cfg(feature = "cron")]
#[test]
fn cron_lists_the_entries_of_live_nodes() {
    let redis = RedisServer::start();
    let job = reverk::NewJob::untyped("Report", &[2030]).unwrap();
    let runner = runner(&redis).register_untyped("Report", |_: IgnoredAny, _| Ok(()));
    let _node =
        runner.cron(reverk::Cron::untyped("0 0 1 1 *", job).name("yearly")).start().unwrap();
    let entry = wait_for("the entry and its next tick", || {
        Some(json_of(&redis, &["cron"])["cron"][0].clone())
            .filter(|entry| !entry["next_tick_at"].is_null())
    });
    assert!(entry["next_tick_at"].as_f64().unwrap() > redis.now());
    assert_eq!((&entry["class"], &entry["nodes"]), (&json!("Report"), &json!(1)));
    reverk(&redis, &["cron"]).ok().prints("yearly 0 0 1 1 *").prints("default Report [2030]");
}

#[test]
fn jobs_of_a_queue_that_verk_never_registered_are_counted_exported_and_shown() {
    let redis = RedisServer::start();
    for id in 0..50 {
        let job =
            json!({"class": "Demo.Echo", "args": "[]", "queue": "s", "jid": format!("9{id}")});
        redis.lpush("queue:s", job.to_string());
    }
    assert_eq!(json_of(&redis, &["stats"])["enqueued"], 50);
    assert_eq!(reverk(&redis, &["export", "enqueued"]).ok().stdout.lines().count(), 50);
    assert_eq!(json_of(&redis, &["show", "949"])["queue"], "s");
}
