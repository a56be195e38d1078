//! Verk, by its keys: the tests write what its nodes write, and take the steps of its reaper.

use std::time::Duration;

use reverk::admin::Admin;
use reverk::{Client, Config, Dialect, JobOptions, NewJob};
use serde_json::{Value, json};

use crate::samples::{VERK, samples};
use crate::support::{Node, RedisServer, stays, wait_for_value};

const HEARTBEAT_MS: u64 = 500;

fn sample(state: &str) -> String {
    samples(VERK).into_iter().find(|sample| sample.state == state).unwrap().raw
}

#[test]
fn the_verk_dialect_gives_each_field_the_type_that_verk_does() {
    let redis = RedisServer::start();
    let theirs: Value = serde_json::from_str(&sample("enqueued")).unwrap();
    let job = NewJob::untyped_json("Demo.Echo", theirs["args"].as_str().unwrap()).unwrap();
    let job = job.options(JobOptions::new().queue("idle"));
    let client = Client::new(Config::new(redis.url()).dialect(Dialect::Verk)).unwrap();

    client.push_all([job.clone(), job.delay(Duration::from_millis(60_500))]).unwrap();

    let queued = serde_json::from_str(&redis.list("queue:idle")[0]).unwrap();
    for ours in [queued, redis.zjobs("schedule").remove(0)] {
        for name in ["class", "queue", "args", "retry_count", "max_retry_count"] {
            assert_eq!(ours[name], theirs[name], "{name}");
        }
        assert!(ours["enqueued_at"].is_u64() && ours["created_at"].is_u64(), "{ours}");
        assert!(ours["jid"].as_str().unwrap().parse::<u64>().is_ok(), "{ours}");
    }
    assert_scores_are_whole(&redis, "schedule");
}

#[test]
fn what_we_schedule_survives_the_trip_through_lua_that_verks_poller_gives_it() {
    let redis = RedisServer::start();
    let args = "[9007199254740993,1.0,[],{}]";
    let options = JobOptions::new().timeout(Duration::from_secs(60)).retries(1);
    let job = NewJob::untyped_json("Echo", args).unwrap().options(options).with_meta("trace", "1");
    let client = Client::new(Config::new(redis.url()).dialect(Dialect::Verk)).unwrap();
    client.push(job.delay(Duration::from_secs(3600))).unwrap();

    let promote = "redis.call('LPUSH', KEYS[2], cjson.encode(cjson.decode(redis.call('ZPOPMIN', KEYS[1])[1])))";
    redis.run(&["EVAL", promote, "2", "schedule", "queue:default"]);

    Node::worker(&redis.url()).spawn().wait_for_line(&format!("echo {args}"));
}

#[test]
fn in_the_verk_dialect_every_score_is_whole_whoever_wrote_the_job() {
    let redis = RedisServer::start();
    redis.push_job("default", "Fail", json!(["in Sidekiq's form"]));
    redis.push_job("default", "Unknown", json!([]));
    redis.lpush("queue:default", "not a job");
    let node = Node::worker(&redis.url()).env("REVERK_DIALECT", "verk").spawn();

    for set in ["retry", "schedule", "dead"] {
        wait_for_value(set, true, || redis.zcard(set) == 1);
    }
    node.stop();

    for set in ["retry", "schedule", "dead"] {
        assert_scores_are_whole(&redis, set);
        assert!(redis.zjobs(set).iter().all(Value::is_object), "{set}");
    }
}

#[test]
fn a_verk_nodes_jobs_are_recovered_when_its_key_expires_and_not_before() {
    let redis = RedisServer::start();
    let (older, newer) = (sample("in_progress"), sample("enqueued"));
    redis.run(&["SADD", "verk_nodes", "925"]);
    redis.run(&["PSETEX", "verk:node:925", "600000", "alive"]);
    redis.run(&["SADD", "verk:node:925:queues", "elixir"]);
    redis.run(&["LPUSH", "inprogress:elixir:925", &older, &newer]);
    redis.run(&["SADD", "verk_nodes", "gone"]);
    let _node = Node::worker(&redis.url()).heartbeat_ms(HEARTBEAT_MS).spawn();
    wait_for_value("the reaper has been round", false, || {
        redis.members("verk_nodes").contains(&"gone".to_owned())
    });
    stays(Duration::from_millis(2 * HEARTBEAT_MS), "a live node keeps its jobs", || {
        redis.llen("inprogress:elixir:925") == 2
    });
    let nodes = Admin::new(Config::new(redis.url())).unwrap().nodes().unwrap();
    assert!(nodes.iter().any(|node| node.id == "925" && node.is_alive && node.held == 2));

    redis.run(&["PEXPIRE", "verk:node:925", "1"]);

    wait_for_value("the queue", [newer, older], || redis.list("queue:elixir"));
    wait_for_value("the node's keys", [""; 0], || redis.keys("*:925*"));
    assert!(!redis.members("verk_nodes").contains(&"925".to_owned()));
}

#[test]
fn the_list_of_a_verk_node_with_a_fixed_id_waits_for_an_operator() {
    let redis = RedisServer::start();
    redis.lpush("inprogress:default:1", sample("in_progress"));
    let admin = Admin::new(Config::new(redis.url())).unwrap();

    let orphans = admin.orphans().unwrap();

    assert_eq!(orphans.len(), 1);
    assert_eq!(admin.restore(&orphans[0]).unwrap(), 1);
    assert_eq!(redis.list("queue:default"), [sample("in_progress")]);
}

#[test]
fn verks_reaper_recovers_our_jobs_and_what_it_leaves_is_swept() {
    let redis = RedisServer::start();
    Admin::new(Config::new(redis.url())).unwrap().set_limit("default", Some(2)).unwrap();
    let mut jobs =
        ["a", "b"].map(|name| redis.push_job("default", "Sleep", json!([600_000, name])));
    let doomed = Node::worker(&redis.url()).id("doomed").heartbeat_ms(HEARTBEAT_MS).spawn();
    wait_for_value("jobs started", 2, || doomed.count_lines("start"));
    doomed.kill();

    wait_for_value("nodes that Verk has reaped", 1, || reap_as_verk(&redis));

    jobs.reverse();
    assert_eq!(redis.list("queue:default"), jobs);
    // Until its slots are swept, the dead node fills the limit.
    let heir = Node::worker(&redis.url()).id("heir").heartbeat_ms(HEARTBEAT_MS).spawn();
    heir.wait_for_line("start a");
    heir.wait_for_line("start b");
    assert_eq!(redis.query::<Vec<String>>(&["HKEYS", "reverk:held:default"]), ["heir"]);
    wait_for_value("the dead node's keys", [""; 0], || redis.keys("*doomed*"));
}

#[test]
fn a_node_that_verk_reaped_while_it_was_frozen_carries_on() {
    let redis = RedisServer::start();
    redis.push_job("default", "Sleep", json!([1000, "twice"]));
    let node = Node::worker(&redis.url()).id("frozen").heartbeat_ms(HEARTBEAT_MS).spawn();
    node.wait_for_line("start twice");
    node.freeze();
    wait_for_value("nodes that Verk has reaped", 1, || reap_as_verk(&redis));
    redis.push_job("default", "Echo", json!(["after"]));

    node.thaw();

    node.wait_for_line(r#"echo ["after"]"#);
    wait_for_value("jobs left", (0, 0), || (redis.llen("queue:default"), redis.in_progress()));
    assert!(node.printed("done twice"));
    assert_eq!(redis.members("verk_nodes"), ["frozen"]);
    assert!(!redis.exists("reverk:held:default"));
}

/// One round of Verk's reaper, which knows none of the `reverk:` keys. Says how many it reaped.
fn reap_as_verk(redis: &RedisServer) -> usize {
    let is_dead = |node: &String| redis.query::<i64>(&["PTTL", &format!("verk:node:{node}")]) < 0;
    let dead: Vec<_> = redis.members("verk_nodes").into_iter().filter(is_dead).collect();
    for node in &dead {
        let queues = format!("verk:node:{node}:queues");
        for queue in redis.members(&queues) {
            let (from, to) = (format!("inprogress:{queue}:{node}"), format!("queue:{queue}"));
            while redis.query::<Option<String>>(&["LMOVE", &from, &to, "LEFT", "RIGHT"]).is_some() {
            }
        }
        redis.run(&["DEL", &format!("verk:node:{node}"), &queues]);
        redis.run(&["SREM", "verk_nodes", node]);
    }
    dead.len()
}

#[track_caller]
fn assert_scores_are_whole(redis: &RedisServer, set: &str) {
    for (job, score) in
        redis.query::<Vec<(String, String)>>(&["ZRANGE", set, "0", "-1", "WITHSCORES"])
    {
        assert!(score.parse::<u64>().is_ok(), "Verk cannot list {score} in {set}: {job}");
    }
}
