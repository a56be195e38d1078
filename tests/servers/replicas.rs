//! Waiting for replicas, and carrying on with one that has been promoted.

use std::time::Duration;

use reverk::{Client, Config, ErrorKind, Unique};
use serde_json::json;

use crate::rig::{Member, assert_says, job, refusal};
use crate::support::kit::{each, unique};
use crate::support::{Node, Proxy, wait_for_value, wait_until};

fn replicated() -> (Member, Member) {
    let (primary, replica) = (Member::plain(), Member::plain());
    replica.follow(&primary);
    (primary, replica)
}

#[test]
fn enqueue_returns_once_the_replica_has_the_job() {
    let (primary, replica) = replicated();
    let client = Client::new(Config::new(primary.url()).wait_replicas(1)).unwrap();
    for count in 1..=20 {
        client.push(job("Now")).unwrap();
        assert_eq!(replica.llen("queue:default"), count);
        client.push(job("Later").delay(Duration::from_secs(600))).unwrap();
        assert_eq!(replica.zcard("schedule"), count);
    }
}

#[test]
fn a_shortfall_is_an_error_that_names_the_stored_job() {
    let (primary, replica) = replicated();
    let config = Config::new(primary.url()).timeout(Duration::from_secs(1));
    let too_many = Client::new(config.clone().wait_replicas(2)).unwrap().push(job("A"));
    assert_says(&too_many.unwrap_err(), "of 2 replicas");

    replica.freeze();
    let client = Client::new(config.wait_replicas(1)).unwrap();
    let error = client.push(job("B")).unwrap_err();

    assert_eq!(error.kind(), ErrorKind::NotReplicated);
    assert_says(&error, "0 of 1 replicas");
    let stored = primary.list("queue:default");
    assert_eq!(stored.len(), 2);
    assert!(stored[0].contains(&error.job_ids()[0]), "{stored:?}");
    replica.thaw();
    wait_until("the replica to confirm again", || client.push(job("C")).is_ok());
}

/// Only Redis 8 and Valkey let a WAIT pass on a connection that has written nothing.
#[test]
fn a_repeated_call_that_finds_nothing_to_write_still_waits_for_the_replica() {
    let (primary, replica) = replicated();
    let config = Config::new(primary.url()).namespace("{app}").timeout(Duration::from_millis(700));
    let client = || Client::new(config.clone().wait_replicas(1)).unwrap();
    wait_until("the first job", || client().push(job("Tracked").id("doomed")).is_ok());
    let calls: [fn(Client) -> reverk::Result<()>; 3] = [
        |client| client.push(unique(job("Once"), Unique::by_args())).map(drop),
        |client| client.push(job("Named").id("chosen")).map(drop),
        |client| client.cancel("doomed").map(drop),
    ];

    replica.freeze();
    each(calls, |call| {
        for _ in 0..2 {
            assert_eq!(call(client()).unwrap_err().kind(), ErrorKind::NotReplicated);
        }
    });
    replica.thaw();
    wait_until("the replica to confirm", || calls.iter().all(|call| call(client()).is_ok()));
    assert_eq!(replica.llen("{app}:queue:default"), 2);
    assert!(!replica.exists("{app}:reverk:anchor"));
}

#[test]
fn a_replica_is_refused_as_the_server() {
    let (_primary, replica) = replicated();
    let error = refusal(&Config::new(replica.url()));
    assert_eq!(error.kind(), ErrorKind::Unavailable);
    assert_says(&error, "replica");
}

/// The promoted replica remembers the node holding other jobs than it now does.
#[test]
fn a_node_loses_no_job_on_a_promoted_replica_that_was_behind() {
    let (primary, replica) = replicated();
    let name = Proxy::start(primary.address());
    let node = Node::worker(&name.url()).threads(2).shutdown_timeout_ms(0).spawn();
    primary.push_job("default", "Sleep", json!([1500, "first"]));
    node.wait_for_line("start first");
    let long = primary.push_job("default", "Sleep", json!([600_000, "long"]));
    node.wait_for_line("start long");
    replica.wait_until_in_step_with(&primary);
    replica.run(&["REPLICAOF", "NO", "ONE"]);
    wait_for_value("jobs held on the old primary", 1, || primary.in_progress());
    primary.push_job("default", "Sleep", json!([1000, "last"]));
    node.wait_for_line("start last");

    name.point_at(replica.address());
    name.cut_links();
    node.wait_for_line("done last");
    // To the new primary the first job is unfinished, so it runs again.
    wait_for_value("jobs finished on the new primary", 1, || replica.counter("stat:processed"));
    node.stop();

    assert_eq!(replica.list("queue:default"), [long]);
}
