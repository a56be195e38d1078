//! The release's commands, flags, JSON fields and exit codes.

use std::fs;

use serde_json::{Value, json};

use crate::stored_data::stored_by;
use crate::support::{
    Node, Port, Proxy, RedisServer, Then, containing, define_custom_node, wait_for,
};
use crate::versions::Version;

pub fn reverk(redis: &RedisServer, command: &str) -> Node {
    Node::program(env!("CARGO_BIN_EXE_reverk"), &redis.url()).args(command.split(' '))
}

#[track_caller]
fn exits(command: Node, code: i32) -> String {
    let process = command.spawn();
    assert_eq!(process.wait_for_exit().code(), Some(code));
    process.stdout().join("\n")
}

#[track_caller]
fn json_of(redis: &RedisServer, command: &str) -> Value {
    serde_json::from_str(&exits(reverk(redis, command).args(["--json"]), 0)).unwrap()
}

/// Objects may have gained fields, and arrays items. `"<number>"` and `"<string>"` match any such.
#[track_caller]
fn assert_has(actual: &Value, expected: Value) {
    fn has(actual: &Value, expected: &Value) -> bool {
        match (actual, expected) {
            (Value::Object(fields), Value::Object(wanted)) => wanted
                .iter()
                .all(|(name, value)| fields.get(name).is_some_and(|field| has(field, value))),
            (Value::Array(items), Value::Array(wanted)) => {
                wanted.iter().all(|value| items.iter().any(|item| has(item, value)))
            }
            (Value::Number(_), _) if expected == "<number>" => true,
            (Value::String(_), _) if expected == "<string>" => true,
            _ => actual == expected,
        }
    }
    assert!(has(actual, &expected), "{actual:#} lacks some of {expected:#}");
}

const NUMBER: &str = "<number>";
const STRING: &str = "<string>";

#[test]
fn reports_keep_their_fields() {
    let redis = stored_by(Version::Released);
    let check = |command, expected| assert_has(&json_of(&redis, command), expected);
    check(
        "stats",
        json!({
            "enqueued": 5, "busy": 0, "scheduled": 3, "retry": 2, "dead": 2,
            "processed": NUMBER, "failed": NUMBER, "recovered": 0, "nodes": 0,
        }),
    );
    let rate = json!({"jobs": 100, "period_seconds": 3600.0});
    check(
        "queues",
        json!({"queues": [{
            "name": "slow", "size": 1, "latency_seconds": NUMBER, "busy": 0, "paused": true,
            "concurrency": 7, "rate": rate, "processed": 0, "failed": 0, "problem": null,
        }]}),
    );
    check("limit slow", json!({"queue": "slow", "concurrency": 7, "rate": rate}));
    check(
        "list queue:slow",
        json!({"total": 1, "next_offset": null, "jobs": [{
            "id": STRING, "state": "enqueued", "class": "Note", "wrapped_class": null, "queue": "slow",
            "args": [{"label": "options"}], "failures": 0, "retry_limit": 3, "error_class": null,
            "error_message": null, "created_at": NUMBER, "enqueued_at": NUMBER, "failed_at": null,
            "due_at": null, "died_at": null, "meta": {"trace": "t-1"}, "unreadable": null,
        }]}),
    );
    check("list enqueued --limit 2 --offset 1", json!({"total": 5, "next_offset": 3}));
    check("list scheduled", json!({"jobs": [{"state": "scheduled", "due_at": NUMBER}]}));
    check("list retry --queue default", json!({"jobs": [{"state": "retry", "failures": 1}]}));
    let dead = json_of(&redis, "list dead --class Flaky --text YET")["jobs"][0].clone();
    assert_has(
        &dead,
        json!({
            "state": "dead", "error_class": "JobError", "error_message": "not yet",
            "failed_at": NUMBER, "died_at": NUMBER,
        }),
    );
    let show = format!("show {}", dead["id"].as_str().unwrap());
    assert_has(&json_of(&redis, &show), dead);
    let raw = exits(reverk(&redis, &show).args(["--raw"]), 0);
    assert!(redis.zmembers("dead").contains(&raw));
}

#[test]
fn nodes_and_cron_keep_their_fields() {
    define_custom_node(crate::peer::run);
    let redis = RedisServer::start();
    Version::Released.run(&redis, "push Hold a");
    let node = Version::Current.peer(&redis, "work cron").threads(2).id("n").spawn();
    let nodes = wait_for("the node's report", || {
        Some(json_of(&redis, "nodes")).filter(|nodes| nodes.to_string().contains("halfway"))
    });
    let running = json!({
        "id": STRING, "state": "running", "node": "n", "class": "Hold", "queue": "default",
        "args_preview": "[\"a\"]", "attempt": 1, "started_at": NUMBER, "stuck": false,
        "check_in": {"message": "halfway", "at": NUMBER},
    });
    assert_has(
        &nodes,
        json!({"nodes": [{
            "id": "n", "alive": true, "host": STRING, "pid": node.pid(), "version": "0.1.0",
            "started_at": NUMBER, "threads": 2, "queues": ["default"], "paused_queues": [],
            "busy": NUMBER, "running": [running],
        }]}),
    );
    let jobs = nodes["nodes"][0]["running"].as_array().unwrap();
    let id = jobs.iter().find(|job| job["class"] == "Hold").unwrap()["id"].as_str().unwrap();
    assert_has(&json_of(&redis, &format!("show {id}")), running);
    let cron = wait_for("a tick", || {
        Some(json_of(&redis, "cron")).filter(|cron| cron["cron"][0]["last_tick_at"].is_number())
    });
    assert_has(
        &cron,
        json!({"cron": [{
            "name": STRING, "expression": "* * * * * *", "time_zone": "UTC", "class": "Note",
            "queue": "default", "args_preview": STRING, "next_tick_at": NUMBER, "nodes": 1,
        }]}),
    );
}

#[test]
fn changes_keep_their_flags_and_fields() {
    let redis = RedisServer::start();
    let check = |command: &str, expected| assert_has(&json_of(&redis, command), expected);
    let file = redis.dir().join("jobs.jsonl").display().to_string();
    check("enqueue A [1] --retry 2", json!({"id": STRING, "queue": "default", "due_at": null}));
    check("enqueue B --queue q --in 1h30m", json!({"queue": "q", "due_at": NUMBER}));
    check("enqueue C --at 2100-01-01T00:00:00Z", json!({"due_at": 4102444800.0}));
    check(&format!("export enqueued scheduled -o {file}"), json!({"exported": 3}));
    check(&format!("export scheduled --class C --output {file} --yes"), json!({"exported": 1}));
    let line: Value = serde_json::from_str(&fs::read_to_string(&file).unwrap()).unwrap();
    assert_has(&line, json!({"class": "C", "args": [], "jid": STRING, "at": NUMBER}));
    check(&format!("import {file} --dry-run"), json!({"total": 1, "imported": 0}));
    check(&format!("import {file} --skip 1"), json!({"skipped": 1, "imported": 0}));
    check(
        &format!("import {file} --namespace other"),
        json!({"total": 1, "skipped": 0, "imported": 1, "duplicates": 0, "in_doubt": 0}),
    );
    assert_eq!(redis.zcard("other:schedule"), 1);
    check(&format!("retry {}", line["jid"].as_str().unwrap()), json!({"retried": 1}));
    check("retry scheduled --yes", json!({"retried": 1}));
    check("pause q default", json!({"paused": ["q", "default"]}));
    check("resume q", json!({"resumed": ["q"]}));
    check(
        "limit q --concurrency 4 --rate 500/15m",
        json!({"concurrency": 4, "rate": {"jobs": 500}}),
    );
    check("limit q --concurrency none --rate none", json!({"concurrency": null, "rate": null}));
    check("delete enqueued --class A --yes", json!({"deleted": 1}));
    check("clear queue:q --yes", json!({"deleted": 1}));
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        assert!(exits(reverk(&redis, "completions").args([shell]), 0).contains("enqueue"));
    }
}

#[test]
fn doctor_keeps_its_checks_and_fields() {
    let redis = RedisServer::start();
    redis.lpush("inprogress:default:gone", r#"{"class":"A","args":[]}"#);
    let report = serde_json::from_str(&exits(reverk(&redis, "doctor --json"), 7)).unwrap();
    assert_has(
        &report,
        json!({
            "healthy": false, "restored": 0,
            "orphans": [{"queue": "default", "node": "gone", "jobs": 1}],
            "findings": [
                {"check": "version", "status": "ok", "message": STRING, "advice": null},
                {"check": "persistence", "status": "warning", "advice": STRING},
                {"check": "orphans", "status": "problem"},
                {"check": "eviction"}, {"check": "memory"}, {"check": "clock"},
                {"check": "nodes"}, {"check": "queues"},
            ],
        }),
    );
    assert_has(&json_of(&redis, "doctor --restore-orphans --yes"), json!({"restored": 1}));
}

#[test]
fn exit_codes_keep_their_meanings() {
    let redis = RedisServer::start();
    exits(reverk(&redis, "enqueue A"), 0);
    let wrong_login = redis.url().replace("//", "//nobody:wrong@");
    exits(reverk(&redis, "stats --redis-url").args([wrong_login]), 1);
    exits(reverk(&redis, "enqueue A {"), 2);
    exits(reverk(&redis, "stats").env("REVERK_DIALECT", "other"), 2);
    exits(reverk(&redis, "show missing"), 3);
    let closed = Port::reserve();
    exits(reverk(&redis, "stats").env("REDIS_URL", closed.redis_url()), 4);
    exits(reverk(&redis, "clear queue:default"), 6);
    assert_eq!(redis.llen("queue:default"), 1);
    let proxy = Proxy::start(redis.address());
    proxy.drop_reply_to(containing("Unheard"), Then::Cut);
    exits(reverk(&redis, "enqueue Unheard").env("REDIS_URL", proxy.url()), 5);
}
