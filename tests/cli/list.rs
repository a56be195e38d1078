//! `list` and `show`.

use serde_json::json;

use crate::program::{failed_job, json_of, listed, redis_with_dead_jobs, reverk};
use crate::support::RedisServer;

#[test]
fn filters_combine() {
    let redis = redis_with_dead_jobs();
    assert_eq!(listed(&redis, &["dead"]), ["a1", "a2", "b3"]);
    assert_eq!(listed(&redis, &["dead", "--class", "Mail"]), ["a1", "a2"]);
    assert_eq!(listed(&redis, &["dead", "--text", "TIMED"]), ["a1", "b3"]);
    assert_eq!(
        listed(&redis, &["dead", "--text", "timed", "--class", "Report", "-q", "mail"]),
        ["b3"]
    );
    reverk(&redis, &["list", "dead", "--queue", "other"]).ok().notes("No match among the 3 jobs");
}

#[test]
fn text_is_sought_in_values_however_json_spells_them() {
    let redis = redis_with_dead_jobs();
    redis.zadd("dead", 1.0, r#"{"jid":"c4","class":"Mail","args":[{"to":"Zo\u00eb"}]}"#);
    assert_eq!(listed(&redis, &["dead", "--text", "ZOË"]), ["c4"]);
    assert_eq!(listed(&redis, &["dead", "--text", "such \"user"]), ["a2"]);
    assert_eq!(listed(&redis, &["dead", "--text", "error"]), [""; 0]);
}

#[test]
fn pages_run_across_queues_in_the_order_that_jobs_will_run() {
    let redis = RedisServer::start();
    for (queue, number) in [("a", 1), ("a", 2), ("b", 3)] {
        redis.push_job(queue, "Noop", json!([number]));
    }
    let first = json_of(&redis, &["list", "enqueued", "--limit", "2"]);
    assert_eq!((&first["jobs"][0]["args"], &first["jobs"][1]["args"]), (&json!([1]), &json!([2])));
    assert_eq!((&first["total"], &first["next_offset"]), (&json!(3), &json!(2)));
    let last = json_of(&redis, &["list", "enqueued", "--limit", "1", "--offset", "2"]);
    assert_eq!((&last["jobs"][0]["queue"], &last["next_offset"]), (&json!("b"), &json!(null)));
    reverk(&redis, &["list", "queue:a", "-n", "1"]).ok().prints("Noop [1]").notes("--offset 1");
}

#[test]
fn a_mistyped_place_does_not_pass_for_an_empty_one() {
    let redis = RedisServer::start();
    redis.run(&["SADD", "queues", "mail"]);
    reverk(&redis, &["list", "queue:mail"]).ok().notes("no jobs");
    reverk(&redis, &["list", "queue:mial"]).fails(3, "The queues are: mail");
    reverk(&redis, &["list", "mail"]).fails(2, "queue:NAME");
}

#[test]
fn show_gives_every_field() {
    let redis = RedisServer::start();
    let stored = failed_job("a1", "Mail", "first line\nsecond line");
    redis.zadd("retry", 4_102_444_800.5, &stored);
    let expected = json!({
        "id": "a1", "state": "retry", "class": "Mail", "wrapped_class": null, "queue": "mail",
        "args": ["a1"], "failures": 1, "retry_limit": 3, "error_class": "Failure",
        "error_message": "first line\nsecond line", "created_at": null, "enqueued_at": null,
        "failed_at": 1_700_000_000.0, "due_at": 4_102_444_800.5, "died_at": null, "meta": {},
        "unreadable": null, "wrapped_args": null, "tags": [], "backtrace": [],
        "attempt": null, "node": null, "ended_at": null, "is_cancelling": false, "progress": null,
        "result": null, "sequence": null, "behind": null, "attempts": [], "steps": [],
    });
    assert_eq!(json_of(&redis, &["show", "a1"]), expected);
    let shown = reverk(&redis, &["show", "a1"]).ok().prints("Due 2100-01-01 00:00:00 UTC (in ");
    assert!(shown.prints("Error first line").stdout.contains("\n             second line\n"));
    assert_eq!(reverk(&redis, &["show", "a1", "--raw"]).ok().stdout, stored + "\n");
    reverk(&redis, &["show", "a2"]).fails(3, "no job has the id \"a2\"");
}

#[test]
fn unreadable_bytes_can_be_listed_shown_and_deleted() {
    let redis = RedisServer::start();
    redis.lpush("queue:default", b"\xffjunk");
    reverk(&redis, &["list", "queue:default"]).ok().prints("(unreadable) it is not UTF-8");
    let id = listed(&redis, &["queue:default", "--text", "junk"]).remove(0);
    redis.run(&["SADD", "queues", "default"]);
    reverk(&redis, &["show", &id]).ok().prints(r"Bytes \xffjunk");
    reverk(&redis, &["delete", &id]).ok();
    assert_eq!(redis.llen("queue:default"), 0);
}
