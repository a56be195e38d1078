//! A Redis that evicts keys when it is full.

use std::time::Duration;

use reverk::admin::Admin;
use reverk::{Config, ErrorKind, Rate, Runner};
use serde_json::json;

use crate::kit::*;
use crate::support::{Node, RedisServer, stays, wait_for_value, wait_until};
use crate::tasks::{Ending, Tasks, new_task, task};

fn volatile_redis() -> RedisServer {
    RedisServer::start_with(&["--maxmemory-policy", "volatile-lru"])
}

/// From here on, every key that has an expiry is evicted before the next command.
fn fill(redis: &RedisServer) {
    redis.run(&["CONFIG", "SET", "maxmemory", "1"]);
}

#[test]
fn the_backlog_drains_and_only_the_dead_are_reaped() {
    each([0, 400], |grace_ms| {
        let redis = volatile_redis();
        let held = push_sleep(&redis, FOREVER_MS, "held");
        push_all(&redis, "queue:backlog", &vec![job("Noop", json!([])); 2000]);
        fill(&redis);
        let node = |id, queue| {
            let node = Node::worker(&redis.url()).id(id).queues(queue).heartbeat_ms(STEADY_MS);
            node.env("REVERK_DISCONNECT_GRACE_MS", grace_ms).spawn()
        };
        let (holder, _drainer) = (node("holder", "default"), node("drainer", "backlog"));
        holder.wait_for_line("start held");
        wait_for_processed(&redis, 2000);

        assert!(!is_alive(&redis, "holder"), "its key is evicted");
        let admin = Admin::new(Config::new(redis.url())).unwrap();
        stays(2 * STEADY_LIFETIME, "the live node keeps its job", || {
            redis.list("inprogress:default:holder") == [held.clone()]
        });
        assert!(admin.nodes().unwrap().iter().all(|node| node.is_alive && node.pid.is_some()));
        assert!(!node("holder", "default").wait_for_exit().success(), "the id is in use");

        holder.kill();
        wait_for_value("the queue", [held], || redis.list("queue:default"));
    });
}

/// Verk's nodes, and those of earlier releases, have nothing but their key.
#[test]
fn a_node_with_only_a_key_is_not_judged_while_keys_are_evicted() {
    let redis = volatile_redis();
    plant_dead_node(&redis, "verk", "default", &[job("Noop", json!([]))]);
    redis.run(&["SET", "verk:node:verk", "alive", "PX", "600000"]);
    fill(&redis);

    let reaper = reaper(&redis.url());
    node_id(&reaper);

    stays(STEADY_LIFETIME, "it keeps its job", || redis.in_progress() == 1);
    redis.run(&["CONFIG", "SET", "maxmemory", "0"]);
    wait_until_reaped(&redis, "verk");
}

#[test]
fn rates_hold_and_groups_drain() {
    let (redis, tasks) = (volatile_redis(), Tasks::new());
    push_all(&redis, "queue:rated", &vec![task("rated", Ending::Done); 10]);
    // With a node registered, the first grouped job goes through the plain list.
    redis.run(&["SADD", "verk_nodes", "other"]);
    let grouped = || new_task("grouped").options(options().group("tenant"));
    client(&redis.url()).push_all((0..10).map(|_| grouped())).unwrap();
    fill(&redis);

    let rate = Rate::new(3, Duration::from_secs(3600));
    let runner = tasks.runner(&redis.url()).queues(["default", "rated"]);
    let _node = runner.rate_limit("rated", rate).group_rate_limit("default", rate).start().unwrap();

    wait_for_processed(&redis, 6);
    stays(Duration::from_millis(1200), "three of each", || tasks.starts().len() == 6);
    assert_eq!(redis.llen("queue:rated"), 7);
}

#[test]
fn a_crash_stays_on_record_until_its_time_is_up() {
    let redis = volatile_redis();
    plant_dead_node(&redis, "gone", "default", &[job("Noop", json!([]))]);
    let _reaper = reaper(&redis.url());
    wait_until_reaped(&redis, "gone");

    fill(&redis);
    assert!(redis.exists("reverk:crashes:default"));

    redis.run(&["CONFIG", "SET", "maxmemory", "0"]);
    assert_eq!(redis.zmembers("reverk:expiries"), ["reverk:crashes:default"]);
    redis.zadd("reverk:expiries", redis.now() * 1000.0, "reverk:crashes:default");
    wait_until("the record to go", || !redis.exists("reverk:crashes:default"));
    assert!(!redis.exists("reverk:expiries"));
}

#[cfg(feature = "cron")]
#[test]
fn a_cron_entry_keeps_its_mark_and_its_pause() {
    let redis = volatile_redis();
    let entry = reverk::Cron::untyped("0 0 1 1 *", new_task("tick")).name("yearly");
    let _node = Tasks::new().runner(&redis.url()).cron(entry).start().unwrap();
    wait_until("the entry", || redis.exists("reverk:cron-entry:yearly"));

    fill(&redis);

    assert!(redis.exists("reverk:cron:yearly") && redis.exists("reverk:cron-entry:yearly"));
}

#[test]
fn a_policy_that_evicts_queues_refuses_the_start_unless_it_is_allowed() {
    let redis = RedisServer::start_with(&["--maxmemory", "1gb"]);
    let start = |allow| Runner::new(Config::new(redis.url()).allow_eviction(allow));
    for policy in ["allkeys-lru", "allkeys-lfu", "allkeys-random"] {
        redis.run(&["CONFIG", "SET", "maxmemory-policy", policy]);
        let error = start(false).start().err().unwrap();
        assert_eq!(error.kind(), ErrorKind::Config);
        for part in [policy, "noeviction", "REVERK_ALLOW_EVICTION=true"] {
            assert_contains(&error, part);
        }
        assert_eq!(redis.keys("*"), [""; 0]);
    }
    start(true).start().unwrap().shutdown().unwrap();

    redis.push_job("default", "Echo", json!([]));
    let node = Node::worker(&redis.url()).env("REVERK_ALLOW_EVICTION", true).spawn();
    node.wait_for_line("echo []");
    assert!(node.logged("allkeys-random"));
}
