//! `retry`, `delete` and `clear`, without a terminal.

use serde_json::json;

use crate::program::{Run, command, json_of, listed, redis_with_dead_jobs, reverk};
use crate::support::{Proxy, Then, containing};

#[test]
fn named_jobs_need_no_confirmation() {
    let redis = redis_with_dead_jobs();
    assert_eq!(json_of(&redis, &["retry", "b3", "a1", "b3"]), json!({ "retried": 2 }));
    assert_eq!(listed(&redis, &["queue:mail"]), ["b3", "a1"]);
    reverk(&redis, &["retry", "a1"]).fails(2, "already in queue mail");
    assert_eq!(json_of(&redis, &["delete", "a1", "a2"]), json!({ "deleted": 2 }));
    assert_eq!((listed(&redis, &["enqueued"]), redis.zcard("dead")), (vec!["b3".to_owned()], 0));
}

#[test]
fn filters_choose_what_changes() {
    let redis = redis_with_dead_jobs();
    reverk(&redis, &["retry", "dead", "--text", "timed out", "--yes"])
        .ok()
        .prints("Enqueued 2 jobs.");
    assert_eq!(listed(&redis, &["dead"]), ["a2"]);
    reverk(&redis, &["delete", "enqueued", "--class", "Report", "-y"])
        .ok()
        .prints("Deleted 1 job.");
    assert_eq!(listed(&redis, &["queue:mail"]), ["a1"]);
}

#[test]
fn clear_empties_only_its_place() {
    let redis = redis_with_dead_jobs();
    redis.push_job("dead", "Noop", json!([]));
    redis.push_job("other", "Noop", json!([]));
    assert_eq!(json_of(&redis, &["clear", "queue:dead", "--yes"]), json!({ "deleted": 1 }));
    assert_eq!(json_of(&redis, &["clear", "retry"]), json!({ "deleted": 0 }));
    assert_eq!(redis.zcard("dead"), 3);
    assert_eq!(json_of(&redis, &["clear", "dead", "--yes"]), json!({ "deleted": 3 }));
    assert_eq!((redis.zcard("dead"), redis.llen("queue:other")), (0, 1));
}

#[test]
fn bulk_changes_are_refused_without_a_yes_even_if_one_is_piped_in() {
    let redis = redis_with_dead_jobs();
    for (args, action) in [
        (&["clear", "dead"][..], "delete everything in the dead set, now 3 jobs"),
        (&["delete", "dead"], "delete everything in the dead set"),
        (&["delete", "dead", "--class", "Mail"], "delete 2 matching jobs"),
        (&["retry", "dead"], "enqueue 3 jobs"),
    ] {
        Run::of(&mut command(&redis.url(), args), b"y\n").fails(6, action).notes("--yes");
    }
    assert_eq!(redis.zcard("dead"), 3);
}

#[test]
fn a_slip_changes_nothing() {
    let redis = redis_with_dead_jobs();
    for (args, code, cause) in [
        (&["delete", "a1", "a9"][..], 3, "no job has the id \"a9\""),
        (&["delete", "deadset"], 3, "A place is written"),
        (&["delete", "dead", "a1"], 2, "either one place"),
        (&["delete", "a1", "--class", "Report"], 2, "a filter needs a place"),
        (&["delete", "dead", "--text", ""], 2, "--text"),
        (&["retry", "enqueued"], 2, "already enqueued"),
        (&["clear", "queue:nowhere"], 3, "no queue named"),
    ] {
        reverk(&redis, &[args, &["--yes"]].concat()).fails(code, cause);
    }
    assert_eq!(redis.zcard("dead"), 3);
}

#[test]
fn a_lost_answer_is_reported_as_a_change_in_doubt() {
    let redis = redis_with_dead_jobs();
    let proxy = Proxy::start(redis.address());
    let held = proxy.hold_request(containing("Timed out"));
    let mut retry = command(&proxy.url(), &["retry", "dead", "--yes"]);
    let run = std::thread::spawn(move || Run::of(&mut retry, b""));
    held.wait_until_held();
    proxy.refuse_connections();
    proxy.cut_links();
    run.join().unwrap().fails(5, "Some of the jobs may have been dealt with");

    proxy.accept_connections();
    proxy.drop_reply_to(containing("Unheard"), Then::Cut);
    let run = Run::of(&mut command(&proxy.url(), &["enqueue", "Unheard"]), b"");
    run.fails(5, &listed(&redis, &["queue:default"])[0]);
}
