//! `batch` and `enqueue --after`.

use serde_json::{Value, json};

use crate::program::{Run, command, json_of, reverk};
use crate::support::{Node, RedisServer, wait_until};

const JOBS: &str = r#"{"class":"Echo","args":[1]}
{"class":"Flaky","args":[1,"doomed"],"retry":0}
"#;

fn create(redis: &RedisServer, flags: &[&str], jobs: &str) -> Run {
    Run::of(&mut command(&redis.url(), &[&["batch", "create"], flags].concat()), jobs.as_bytes())
}

fn counts(batch: &Value) -> Value {
    json!(["state", "total", "pending", "succeeded", "failed", "cancelled"].map(|it| &batch[it]))
}

#[test]
fn a_batch_is_made_followed_and_called_back() {
    let redis = RedisServer::start();
    let flags = ["--on-complete", r#"{"class":"Echo","args":["over"]}"#, "--name", "two"];
    let made = create(&redis, &flags, JOBS).ok().notes("2 jobs");
    let id = made.stdout.trim();
    assert_eq!(counts(&json_of(&redis, &["batch", "show", id])), json!(["running", 2, 2, 0, 0, 0]));
    let next = reverk(&redis, &["enqueue", "Echo", "--after", id]).ok().notes("blocked").stdout;
    let shown = json_of(&redis, &["show", next.trim()]);
    assert_eq!([&shown["state"], &shown["waits_for"]], [&json!("blocked"), &json!([id])]);

    let worker = Node::worker(&redis.url()).spawn();
    wait_until("the callback", || worker.stdout().iter().any(|line| line.contains("over")));
    reverk(&redis, &["batch", "show", id]).ok().prints("state failed").prints("FAILED MEMBER");
    let listed = json_of(&redis, &["batch", "list"]);
    assert_eq!(counts(&listed["batches"][0]), json!(["failed", 2, 0, 1, 1, 0]));
    reverk(&redis, &["batch", "list"]).ok().prints(&format!("{id} failed 2 0 1 1 0"));
    assert_eq!(json_of(&redis, &["show", next.trim()])["state"], "cancelled");
    reverk(&redis, &["batch", "cancel", id]).ok().prints("already complete");
}

#[test]
fn a_batch_is_cancelled_and_released() {
    let redis = RedisServer::start();
    let id = create(&redis, &["--json"], JOBS).ok().json()["id"].as_str().unwrap().to_owned();
    assert_eq!(json_of(&redis, &["batch", "cancel", &id])["state"], "cancelled");
    reverk(&redis, &["release", &id]).fails(6, "2 pending members");
    reverk(&redis, &["release", &id, "--yes"]).ok().prints("Released");
    let batch = json_of(&redis, &["batch", "show", &id]);
    assert_eq!(counts(&batch), json!(["cancelled", 2, 0, 0, 0, 2]));
    reverk(&redis, &["release", &id]).fails(3, "waits for nothing");
}

#[test]
fn mistakes_are_named_and_store_nothing() {
    let redis = RedisServer::start();
    create(&redis, &[], &format!("{JOBS}nonsense")).fails(2, "line 3");
    create(&redis, &["--on-success", "Echo"], JOBS).fails(2, "--on-success");
    create(&redis, &["--after", "nobody"], JOBS).fails(2, "nobody");
    reverk(&redis, &["enqueue", "Echo", "--after", "nobody"]).fails(2, "nobody");
    reverk(&redis, &["batch", "show", "nobody"]).fails(3, "no batch");
    reverk(&redis, &["batch", "cancel", "nobody"]).fails(3, "no batch");
    reverk(&redis, &["batch", "list"]).ok().notes("no batch");
    assert_eq!(redis.keys("*"), crate::support::kit::FORMAT_KEYS);
    assert_eq!(create(&redis, &["--json"], "").ok().json()["state"], "succeeded");
}

#[test]
fn doctor_names_a_batch_whose_members_are_gone() {
    let redis = RedisServer::start();
    let id = create(&redis, &[], JOBS).ok().stdout.trim().to_owned();
    assert!(!reverk(&redis, &["doctor"]).stdout.contains(&id));
    // As a worker does that knows no batches.
    redis.run(&["DEL", "queue:default"]);
    reverk(&redis, &["doctor"]).fails(7, "2 problems").prints(&format!("batch {id} still waits"));
}
