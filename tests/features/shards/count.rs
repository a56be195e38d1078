//! The recorded count, and the step from one shard to several.

use reverk::admin::Admin;
use reverk::{Client, Error, ErrorKind, Rate};

use super::*;

/// What a producer, an admin and a node with this count are told.
fn refusals(fleet: &Fleet, shards: usize) -> [Error; 3] {
    let admin = Admin::new(fleet.config().shards(shards)).unwrap();
    let node = fleet.runner().configure(|config| config.shards(shards)).start();
    [admin.client().push(note("x")).unwrap_err(), admin.totals().unwrap_err(), node.unwrap_err()]
}

#[test]
fn a_process_with_another_count_is_refused_with_both_numbers_and_writes_nothing() {
    let fleet = sharded();
    fleet.push(note("first"));
    let keys = fleet.redis.keys("*");

    for shards in [1, 3, 12] {
        for error in refusals(&fleet, shards) {
            assert_eq!(error.kind(), ErrorKind::Config);
            assert_contains(error, &format!("has 4 shards, and REVERK_SHARDS is {shards}"));
        }
    }
    assert_eq!(fleet.redis.keys("*"), keys);
    for shards in [0, 65] {
        assert_contains(Client::new(fleet.config().shards(shards)).unwrap_err(), "1 to 64");
    }
}

#[test]
fn neither_one_shard_nor_a_look_at_an_empty_namespace_leaves_a_record() {
    let fleet = Fleet::start();
    Admin::new(fleet.config().shards(7)).unwrap().totals().unwrap();
    fleet.push(note("only"));
    assert_eq!(fleet.redis.keys("*"), ["queue:default", "queues"]);
}

#[test]
fn the_copies_make_up_for_a_record_that_shard_0_has_lost() {
    let fleet = sharded();
    fleet.push_many(400, note);
    fleet.redis.run(&["DEL", "reverk:shards"]);

    let client = Client::new(fleet.config().shards(SHARDS)).unwrap();
    client.push_all((0..400).map(note)).unwrap();
    assert_eq!(fleet.redis.get("reverk:shards").as_deref(), Some("4"));
}

#[test]
fn a_namespace_in_use_is_refused_until_it_is_split_and_then_keeps_its_jobs_and_controls() {
    let fleet = Fleet::start();
    fleet.push_many(10, |n| on("old", note(n)));
    fleet.admin.pause("old").unwrap();
    fleet.admin.set_rate_limit("not-yet", Some(Rate::new(5, HOUR))).unwrap();
    let old_node = fleet.runner().queues(["other"]).limit("old", 5).start().unwrap();
    fleet.admin.set_limit("old", None).unwrap();
    for error in refusals(&fleet, SHARDS) {
        assert_contains(
            error,
            "has 1 shard, and REVERK_SHARDS is 4: set it to 1, or run `reverk split 4`",
        );
    }

    assert!(fleet.admin.split(SHARDS).unwrap());
    assert!(!fleet.admin.split(SHARDS).unwrap());
    assert_contains(fleet.admin.split(8).unwrap_err(), "has 4 shards");

    // Processes from before the split carry on, even over new connections.
    fleet.redis.run(&["CLIENT", "KILL", "TYPE", "normal"]);
    crate::support::wait_until("an enqueue", || {
        fleet.client.push(on("other", note("late"))).is_ok()
    });
    fleet.wait_for_processed(1);
    drop(old_node);

    let client = Client::new(fleet.config().shards(SHARDS)).unwrap();
    client.push_all((10..410).map(|n| on("old", note(n)))).unwrap();
    let _node = runner(&fleet).queues(["old"]).limit("old", 5).start().unwrap();
    fleet.settle_at(1);
    assert_eq!(fleet.redis.keys("*reverk:limit:old"), [""; 0]);
    for shard in 0..SHARDS {
        assert!(fleet.redis.exists(&key(shard, "reverk:rate:not-yet")));
        fleet.redis.run(&["DEL", &key(shard, "reverk:paused:old")]);
    }
    wait_for_all_processed(&fleet.redis, 411);
    assert_each_ran_once(&fleet, 411);
}
