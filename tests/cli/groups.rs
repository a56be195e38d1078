//! `groups`, and the `--group` of other commands.

use serde_json::{Value, json};

use crate::program::{Run, command, json_of, listed, reverk};
use crate::support::{Node, RedisServer, wait_until};

/// The queue `mail` has three jobs of the group `big`, one of `small` and one of none.
fn redis_with_groups() -> RedisServer {
    let redis = RedisServer::start();
    let job = |id: &str, group: Value| json!({ "jid": id, "class": "Noop", "args": [], "queue": "mail", "reverk": { "group": group } });
    let mut jobs = Vec::from(["b1", "b2", "b3"].map(|id| job(id, json!("big"))));
    jobs.extend([job("s1", json!("small")), job("plain", Value::Null)]);
    let lines = Vec::from_iter(jobs.iter().map(Value::to_string)).join("\n");
    Run::of(&mut command(&redis.url(), &["import", "-"]), lines.as_bytes()).ok();
    redis
}

fn groups(redis: &RedisServer, field: &str) -> Value {
    let listing = json_of(redis, &["groups", "mail"]);
    listing["groups"].as_array().unwrap().iter().map(|group| group[field].clone()).collect()
}

#[test]
fn lists_the_largest_backlogs_first() {
    let redis = redis_with_groups();
    reverk(&redis, &["enqueue", "Noop", "-q", "mail", "--group", "small"]).ok();
    assert_eq!(groups(&redis, "group"), json!(["big", "small"]));
    assert_eq!(groups(&redis, "size"), json!([3, 2]));
    assert_eq!(json_of(&redis, &["stats"])["enqueued"], 6);
    let run = reverk(&redis, &["groups", "queue:mail", "-n", "1"]).ok().prints("big ready - 3");
    run.notes("the first 1 of 2 groups").notes("the queue itself is unserved");
    reverk(&redis, &["groups", "mail", "--group", "other"]).ok().prints("other empty - 0");
    reverk(&redis, &["groups", "mial"]).fails(3, "no queue named");

    assert_eq!(listed(&redis, &["queue:mail", "--group", "big"]), ["b1", "b2", "b3"]);
    reverk(&redis, &["show", "s1"]).ok().prints("Group small");
    assert_eq!(json_of(&redis, &["show", "s1"])["group"], "small");
}

#[test]
fn an_export_keeps_each_jobs_group() {
    let (from, to) = (redis_with_groups(), RedisServer::start());
    let exported = reverk(&from, &["export", "enqueued"]).ok().stdout;
    Run::of(&mut command(&to.url(), &["import", "-"]), exported.as_bytes()).ok();
    assert_eq!(groups(&to, "size"), json!([3, 1]));
    assert_eq!(listed(&to, &["enqueued"]), listed(&from, &["enqueued"]));
}

#[test]
fn limits_are_set_for_every_group_or_for_one() {
    let redis = redis_with_groups();
    let limit = |args: &[&str]| reverk(&redis, &[&["limit", "mail"], args].concat());
    limit(&["--group-concurrency", "2", "--group-rate", "10/s", "--concurrency", "9"])
        .ok()
        .prints("at most 9 jobs at once, no rate limit. In each group: at most 2 jobs at once");
    let rate = json!({ "jobs": 10, "period_seconds": 1.0 });
    let shown = json_of(&redis, &["limit", "mail"]);
    assert_eq!([&shown["group_concurrency"], &shown["group_rate"]], [&json!(2), &rate]);

    limit(&["--group", "big", "--group-concurrency", "5", "--weight", "3"])
        .ok()
        .prints("Group big of mail: at most 5 jobs at once, a rate of 10/1s, 3 jobs in each turn.");
    assert_eq!(groups(&redis, "concurrency"), json!([5, 2]));
    limit(&["--group", "big", "--group-concurrency", "none"]).ok().prints("at most 2 jobs");

    limit(&["--group", "big", "--concurrency", "1"]).fails(2, "cannot be used with");
    limit(&["--weight", "2"]).fails(2, "--group");
    limit(&["--group", &"k".repeat(256), "--weight", "2"]).fails(2, "has 256 bytes");
    limit(&["--rate", "1/s", "--group-rate", "0/s"]).fails(2, "expected 1 to");
    assert!(!redis.exists("reverk:rate:mail"));
}

#[test]
fn one_group_is_paused_resumed_and_cleared() {
    let redis = redis_with_groups();
    reverk(&redis, &["pause", "mail", "--group", "big"]).ok().prints("Paused group big of mail");
    let node = Node::worker(&redis.url()).env("REVERK_QUEUES", "mail").spawn();
    wait_until("the others to run", || listed(&redis, &["queue:mail"]) == ["b1", "b2", "b3"]);
    reverk(&redis, &["groups", "mail"]).ok().prints("big paused - 3");
    assert!(node.stop().success());

    reverk(&redis, &["enqueue", "Noop", "-q", "mail", "--group", "small"]).ok();
    let clear = ["clear", "queue:mail", "--group", "big"];
    reverk(&redis, &clear).fails(6, "everything in group big of queue mail, now 3 jobs");
    reverk(&redis, &[&clear[..], &["-y"]].concat()).ok().prints("Deleted 3 jobs.");
    assert_eq!(groups(&redis, "state"), json!(["paused", "ready"]));

    redis.zadd("reverk:group-holds:mail", 4e15, "big");
    reverk(&redis, &["resume", "mail", "--group", "big"]).ok().notes("--lift-hold");
    assert_eq!(groups(&redis, "state"), json!(["held", "ready"]));
    reverk(&redis, &["resume", "mail", "--group", "big", "--lift-hold"]).ok();
    assert_eq!(groups(&redis, "group"), json!(["small"]));
}

#[test]
fn a_key_stays_text_and_has_a_stated_length() {
    let redis = RedisServer::start();
    let enqueue = |key: &str| reverk(&redis, &["enqueue", "Noop", "-q", "mail", "--group", key]);
    enqueue("").fails(2, "has 0 bytes");
    enqueue(&"é".repeat(128)).fails(2, "has 256 bytes");
    enqueue("\x1b[2J\nx").ok();
    assert_eq!(groups(&redis, "group"), json!(["\x1b[2J\nx"]));
    let table = reverk(&redis, &["groups", "mail"]).ok().stdout;
    assert!(!table.contains('\x1b') && table.lines().count() == 2, "{table}");
}

#[test]
fn doctor_finds_verk_on_a_queue_with_groups() {
    let redis = redis_with_groups();
    redis.run(&["SADD", "verk_nodes", "old"]);
    redis.run(&["SADD", "verk:node:old:queues", "mail", "plain"]);
    redis.run(&["SET", "verk:node:old", "alive"]);
    let run = reverk(&redis, &["doctor"]).fails(7, "found 1 problem");
    run.prints("problem features mail has groups, which Verk's node old ignores");

    redis.run(&["DEL", "verk:node:old"]);
    assert!(!reverk(&redis, &["doctor"]).stdout.contains("has groups"));
}
