//! Jobs that wait for others: counting, listing and deleting them, and mending what they wait for.

use reverk::NewJob;
use reverk::admin::Place;
use serde_json::json;

use crate::program::{json_of, listed, reverk};
use crate::support::kit::*;

#[test]
fn blocked_is_a_place_and_a_queues_deletion_counts_it() {
    let fleet = Fleet::start();
    let redis = &fleet.redis;
    // Each sequence goes to and fro between two queues.
    let job = |n: usize| {
        on(["a", "b"][n / 5 % 2], note(n)).options(options().sequence((n % 5).to_string()))
    };
    fleet.push_many(1000, |n| job(n).id(format!("j{n}")).options(options().group("acme")));

    assert_eq!(json_of(redis, &["stats"])["blocked"], 995);
    assert_eq!(json_of(redis, &["queues"])["queues"][1]["blocked"], 500);
    assert_eq!(json_of(redis, &["groups", "a"])["groups"][0]["blocked"], 495);
    assert_eq!(listed(redis, &["blocked:b", "-n", "2"]), ["j5", "j6"]);
    assert_eq!(
        json_of(redis, &["list", "blocked", "--text", "j999"])["jobs"][0]["waits_for"],
        json!(["j4"])
    );
    reverk(redis, &["retry", "blocked"]).fails(2, "wait for others");
    reverk(redis, &["remove-queue", "b", "--yes"]).fails(2, "blocked jobs");
    reverk(redis, &["clear", "queue:a", "--group", "acme"]).fails(6, "now 500 jobs");
    reverk(redis, &["delete", "j999"]).ok().prints("Deleted 1 job.");

    reverk(redis, &["delete", "enqueued", "--group", "acme"])
        .fails(6, "999 matching jobs from all queues (994 blocked)");
    reverk(redis, &["clear", "enqueued", "--yes"]).ok().prints("Deleted 999 jobs.");
    let stats = json_of(redis, &["stats"]);
    assert_eq!((&stats["enqueued"], &stats["blocked"]), (&json!(0), &json!(0)));
}

#[test]
fn whoever_retries_or_cancels_is_told_what_waits() {
    let fleet = Fleet::start();
    let chain = [
        fail("a").id("a").options(options().retries(0)),
        note("b").id("b").after("a"),
        note("c").after("b"),
    ];
    fleet.client.push_all(chain).unwrap();
    let node = fleet.runner().start().unwrap();
    fleet.wait_for_jobs(&Place::Dead, 1);
    node.shutdown().unwrap();

    reverk(&fleet.redis, &["show", "a"])
        .ok()
        .prints("Awaited by 2 jobs")
        .prints(r#"Arguments ["a"]"#);
    reverk(&fleet.redis, &["retry", "dead"]).fails(6, "2 jobs that waited will follow");
    reverk(&fleet.redis, &["retry", "a"]).ok().prints("2 jobs will follow");
    reverk(&fleet.redis, &["cancel", "a"]).ok().notes("reaches 2 jobs");
}

#[test]
fn doctor_ends_a_lost_job_as_failed_unless_it_is_told_otherwise() {
    let fleet = Fleet::start();
    let tracked = |id: &str| -> NewJob { note(id).id(id) };
    fleet.client.push_all(["lost", "ran"].map(tracked)).unwrap();
    fleet.push(on("tenants", note("")).options(options().group("acme")));
    fleet.redis.run(&["DEL", "queue:default", "queues"]);
    let release =
        |more: &[&str]| reverk(&fleet.redis, &[&["doctor", "--release-stranded"], more].concat());

    reverk(&fleet.redis, &["doctor"]).fails(7, "3 problems").prints("tenants was removed");
    release(&["--as-succeeded", "typo"]).fails(3, "typo is not a job");
    release(&["--as-succeeded", "ran"]).fails(6, "end 1 job as failed and 1 as succeeded");
    release(&["--yes", "--as-succeeded", "ran"]).ok().notes("tenants is listed again");
    let state = |id| json_of(&fleet.redis, &["show", id])["state"].clone();
    assert_eq!(["lost", "ran"].map(state), ["discarded", "succeeded"]);
}
