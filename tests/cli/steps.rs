//! `send`, and the steps in `show`.

use serde_json::json;

use crate::program::{json_of, reverk};
use crate::support::{Node, RedisServer, wait_until};

#[test]
fn a_waiting_job_shows_its_steps_and_is_woken_by_a_message() {
    let redis = RedisServer::start();
    reverk(&redis, &["enqueue", "Saga", r#"[1,3600000,"s"]"#, "--id", "order"]).ok();
    reverk(&redis, &["send", "order", "other", "-1", "--key", "k"]).ok().prints("Sent other");
    reverk(&redis, &["send", "order", "other", "--key", "k"]).ok().prints("nothing was sent");
    let worker = Node::worker(&redis.url()).spawn();
    wait_until("the wait", || json_of(&redis, &["show", "order"])["state"] == "blocked");
    reverk(&redis, &["show", "order"])
        .ok()
        .prints("Waits for the message go")
        .prints("step \"first\" is done")
        .prints("sleep \"sleep\" is done")
        .prints("message \"go\" waits for go, due in");
    let steps = &json_of(&redis, &["show", "order"])["steps"];
    assert_eq!((&steps[0]["name"], &steps[2]["state"]), (&json!("first"), &json!("pending")));
    assert_eq!(json_of(&redis, &["stats"])["blocked"], 1);
    reverk(&redis, &["export", "blocked"]).ok().notes("left out the steps and messages of 1 job");

    reverk(&redis, &["send", "order", "go", "yes"]).fails(2, "not JSON");
    reverk(&redis, &["send", "nobody", "go"]).fails(3, "has no status");
    reverk(&redis, &["send", "order", "go", "[12345678901234567890123]"]).ok();
    worker.wait_for_line("last s [12345678901234567890123]");
    reverk(&redis, &["wait", "order"]).ok();
    reverk(&redis, &["send", "order", "go"]).fails(3, "has ended");
}
