//! Jobs find their way back to their group, and slots free themselves.

use std::time::Duration;

use reverk::admin::Place;
use reverk::{Backoff, Context, JobError};

use super::*;
use crate::support::{Node, wait_until};

#[test]
fn jobs_that_another_program_put_in_the_plain_list_join_their_groups_in_order() {
    each([true, false], |is_node_waiting| {
        let fleet = Fleet::start();
        let start = || fleet.runner().threads(4).group_limit("default", 1).start().unwrap();
        let early = is_node_waiting.then(start);
        early.iter().for_each(|_| wait_until_a_node_waits_for_jobs(&fleet.redis));
        let mut jobs: Vec<_> = (0..600).map(|n| foreign("é", "Hold", &format!("a{n}"))).collect();
        // Redis's JSON parser refuses half a surrogate pair.
        jobs.push(foreign("b", "Hold", "b").replace("\"args\"", r#""half":"\ud83d","args""#));
        jobs.push(job("Note", serde_json::json!(["plain"])));
        push_all(&fleet.redis, "queue:default", &jobs);
        let _node = early.unwrap_or_else(start);
        fleet.settle_at(3);
        assert_eq!(sorted(fleet.started.all()), ["a0", "b", "plain"]);
        assert_eq!(group(&fleet, "b").busy, 1);

        fleet.release("");
        fleet.wait_for_processed(602);
        assert!(fleet.started.all()[3..].iter().cloned().eq((1..600).map(|n| format!("a{n}"))));
        fleet.admin.set_group_limit("default", None, None).unwrap();
        wait_until_no_group_has_a_key(&fleet);
    });
}

#[test]
fn a_job_with_too_long_a_key_dies_with_the_reason_wherever_it_was_put() {
    let fleet = Fleet::start();
    let long = |label| foreign(&"k".repeat(256), "Note", label);
    fill(&fleet, "a", 1, hold);
    push_all(&fleet.redis, "queue:default", &[long("queued")]);
    fleet.redis.zadd("schedule", 1.0, long("scheduled"));
    let _node = fleet.runner().threads(2).start().unwrap();
    for job in fleet.wait_for_jobs(&Place::Dead, 2) {
        assert_contains(error_of(&job), "the key of a group has 256 bytes");
    }
    fleet.settle_at(1);
}

#[test]
fn scheduled_retried_and_revived_jobs_return_to_their_group() {
    let fleet = Fleet::start();
    let admin = fleet.admin.clone();
    let pause_and_fail = move |(_,): (String,), _: &Context| -> reverk::JobResult {
        admin.pause_group("default", "a")?;
        Err(JobError::retry("once"))
    };
    let _node = fleet.runner().register_untyped("Pause", pause_and_fail).start().unwrap();
    fleet.push(of("a", fail("dead").options(options().retries(0))));
    fleet.wait_for_jobs(&Place::Dead, 1);
    fleet.push(of("a", labelled("Pause", "").options(options().backoff(Backoff::fixed(ms(1))))));
    fleet.wait_for_processed(2);
    fleet.push(of("a", note("later")).at(fleet.admin.now().unwrap() + ms(50)));
    fleet.admin.retry_all(&Place::Dead).unwrap();
    wait_for_value("jobs in the group", 3, || group(&fleet, "a").size);
    assert_eq!(fleet.started.all(), ["dead"]);
}

#[test]
fn a_job_that_shutdown_hands_back_keeps_its_place_and_frees_its_slot() {
    let fleet = Fleet::start();
    fill(&fleet, "a", 3, hold);
    let start = || fleet.runner().group_limit("default", 1).start().unwrap();
    let node = start();
    fleet.wait_for_start("a0");
    node.shutdown().unwrap();
    assert_eq!((group(&fleet, "a").size, group(&fleet, "a").busy), (3, 0));
    fleet.release("");
    let _node = start();
    assert_eq!(fleet.started.wait_for_len(4), ["a0", "a0", "a1", "a2"]);
}

#[test]
fn a_killed_nodes_slot_is_freed_by_any_reaper() {
    each([true, false], |is_reaper_foreign| {
        let fleet = Fleet::start();
        let redis = &fleet.redis;
        fleet.admin.set_group_limit("default", None, Some(1)).unwrap();
        let sleep = NewJob::untyped("Sleep", &(FOREVER_MS, "long")).unwrap();
        fleet.client.push_all([of("a", sleep), of("a", note("next"))]).unwrap();
        let heartbeat = if is_reaper_foreign { 600_000 } else { STEADY_MS };
        let victim = Node::worker(&redis.url()).heartbeat_ms(heartbeat).id("victim").spawn();
        victim.wait_for_line("start long");

        let log = fleet.started.writer();
        let rerun = move |(_, label): (u64, String), _: &Context| {
            log(label);
            Ok(())
        };
        let runner = fleet.runner().heartbeat(Duration::from_millis(STEADY_MS));
        let _heir = runner.register_untyped("Sleep", rerun).start().unwrap();
        fleet.settle_at(0);
        victim.kill();
        if is_reaper_foreign {
            // Verk knows nothing of slots.
            redis.run(&["RPOPLPUSH", "inprogress:default:victim", "queue:default"]);
        }
        let started = fleet.started.wait_for_len(2);
        assert_eq!(started, if is_reaper_foreign { ["next", "long"] } else { ["long", "next"] });
        wait_until("the slots to go", || redis.keys("reverk:group-slots:*").is_empty());
    });
}

#[test]
fn slots_that_redis_has_wrong_are_set_right_in_the_next_epoch() {
    let fleet = Fleet::start();
    let _node = fleet.runner().node_id("n").group_limit("default", 1).start().unwrap();
    fill(&fleet, "a", 2, hold);
    fleet.wait_for_start("a0");
    // The node names all of its slots once more just after its first grouped job.
    fleet.settle_at(1);
    // As after a fetch whose reply was lost.
    fleet.redis.run(&["HSET", "reverk:group-slots:7:default:n", "b", "1"]);
    fill(&fleet, "b", 1, note);
    fleet.settle_at(1);
    fleet.redis.run(&["HDEL", "reverk:session:n", "epoch"]);
    fleet.settle_at(2);
    assert_eq!(fleet.started.all(), ["a0", "b0"]);
}

#[test]
fn a_group_whose_list_is_deleted_by_hand_is_forgotten() {
    let fleet = Fleet::start();
    fill(&fleet, "a", 2, note);
    fill(&fleet, "b", 1, note);
    fleet.redis.run(&["DEL", "reverk:group:7:default:a"]);
    let _node = fleet.runner().start().unwrap();
    fleet.wait_for_processed(1);
    wait_until_no_group_has_a_key(&fleet);
}
