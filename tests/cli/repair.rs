//! `history`, `enqueue --tag` and `--replace`, `retry --args` and `batch retry`.

use serde_json::{Value, json};

use crate::program::{Run, command, json_of, reverk};
use crate::support::{Node, RedisServer};

fn each(list: &Value, field: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}

#[test]
fn a_tag_finds_ended_jobs_with_their_arguments_and_attempts() {
    let redis = RedisServer::start();
    let tagged = |args: &[&str]| reverk(&redis, &[args, &["--tag", "customer:42 "]].concat()).ok();
    tagged(&["enqueue", "Flaky", r#"[1,"f"]"#, "--id", "first", "--tag", "mail"]);
    tagged(&["enqueue", "Noop", "--id", "second", "--in", "1h"]);
    reverk(&redis, &["enqueue", "Noop", "--tag", "customer:4"]).ok();
    reverk(&redis, &["enqueue", "Noop", "--tag", ""]).fails(2, "tag");
    let _worker = Node::worker(&redis.url()).spawn();
    reverk(&redis, &["wait", "first"]).ok();

    let jobs = &json_of(&redis, &["history", "--tag", "customer:42"])["jobs"];
    assert_eq!(each(jobs, "id"), json!(["second", "first"]));
    assert_eq!(each(jobs, "state"), json!(["scheduled", "succeeded"]));
    reverk(&redis, &["history", "--tag", " mail"]).ok().prints(r#"Flaky [1,"f"]"#);
    reverk(&redis, &["history", "--tag", "nobody"]).ok().notes("No job has the tag");

    let shown = json_of(&redis, &["show", "first"]);
    assert_eq!(
        (&shown["args"], &shown["tags"]),
        (&json!([1, "f"]), &json!(["mail", "customer:42"]))
    );
    assert_eq!(each(&shown["attempts"], "state"), json!(["retry", "succeeded"]));
    let [failed, last] = [0, 1].map(|at| &shown["attempts"][at]);
    assert!(failed["error"].is_string() && failed["node"].is_string() && last["error"].is_null());
    assert!(failed["ended_at"].as_f64().unwrap() <= last["ended_at"].as_f64().unwrap());
    reverk(&redis, &["show", "first"]).ok().prints("Attempts 1: failed").prints("2: succeeded");
}

#[test]
fn the_job_that_halts_a_sequence_is_repaired_replaced_or_skipped() {
    let redis = RedisServer::start();
    let enqueue = |args: &[&str]| {
        reverk(&redis, &[&["enqueue"], args, &["--sequence", "k", "--retry", "0"]].concat()).ok()
    };
    for id in ["repaired", "replaced", "skipped"] {
        enqueue(&["Flaky", r#"[9,"typo"]"#, "--id", id]);
    }
    enqueue(&["Noop", "--id", "last"]);
    let _worker = Node::worker(&redis.url()).spawn();
    let halts = |id| reverk(&redis, &["wait", id]).fails(8, "it is dead");

    halts("repaired");
    reverk(&redis, &["retry", "repaired", "--args", "{}"]).fails(2, "expected a JSON array");
    reverk(&redis, &["retry", "dead", "--args", "[]"]).fails(2, "repairs one job");
    reverk(&redis, &["retry", "repaired", "--args", r#"[0,"right"]"#]).ok().prints("1 job");
    reverk(&redis, &["wait", "repaired"]).ok();

    halts("replaced");
    reverk(&redis, &["enqueue", "Noop", "--replace"]).fails(2, "--id");
    reverk(&redis, &["enqueue", "Echo", "[7]", "--id", "replaced", "--replace"]).ok();
    reverk(&redis, &["wait", "replaced"]).ok().prints("[7]");

    halts("skipped");
    assert_eq!(json_of(&redis, &["show", "last"])["state"], "blocked");
    reverk(&redis, &["delete", "skipped"]).ok();
    reverk(&redis, &["wait", "last"]).ok();
}

#[test]
fn a_batchs_failed_members_are_retried_together() {
    let redis = RedisServer::start();
    let members =
        format!("{}\n", json!({"class": "Flaky", "args": [1, "f"], "retry": 0})).repeat(3);
    let made = Run::of(&mut command(&redis.url(), &["batch", "create"]), members.as_bytes());
    let id = made.ok().stdout.trim().to_owned();
    let _worker = Node::worker(&redis.url()).spawn();
    reverk(&redis, &["wait", &id]).fails(8, "3 of 3 members");
    reverk(&redis, &["batch", "retry", &id]).ok().prints("Retried 3 members");
    reverk(&redis, &["wait", &id]).ok();
    reverk(&redis, &["batch", "retry", "nothing"]).fails(3, "no batch has the id");
}
