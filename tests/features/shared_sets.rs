//! The settings for `schedule`, `retry` and `dead` when Sidekiq uses them too.

use crate::kit::*;
use crate::support::{Node, stays, wait_for_value};

fn note_json(queue: &str, label: impl std::fmt::Display) -> String {
    format!(r#"{{"args":["{label}"],"class":"Note","queue":"{queue}"}}"#)
}

fn add_all(fleet: &Fleet, set: &str, jobs: impl Iterator<Item = (f64, String)>) {
    let mut add = redis::cmd("ZADD");
    add.arg(set).arg(Vec::from_iter(jobs)).exec(&mut fleet.redis.connection()).unwrap();
}

#[test]
fn a_node_can_leave_dead_untrimmed() {
    each([("false", 10_502), ("true", 10_000)], |(is_trimmed, left)| {
        let fleet = Fleet::start();
        let last_month = fleet.redis.now() - 30.0 * 86_400.0;
        add_all(&fleet, "dead", (0..10_500).map(|n| (last_month, note_json("ruby", n))));
        fleet.push(fail("dies").options(options().retries(0)));
        fleet.redis.zadd("schedule", 0.0, "unreadable");
        let node = Node::worker(&fleet.redis.url()).env("REVERK_TRIM_DEAD", is_trimmed).spawn();

        fleet.wait_for_processed(1);
        wait_for_value("scheduled jobs", 0, || fleet.redis.zcard("schedule"));
        assert_eq!(fleet.redis.zcard("dead"), left);
        assert_eq!(fleet.admin.totals().unwrap().trimmed, 10_502 - left as u64);
        if left < 10_502 {
            // Each death trims, and either may be the one that is logged. The total is 501 or 502.
            node.wait_for_log("dead is past its limits: trimmed");
            node.wait_for_log("of its oldest jobs, and 50");
        }
    });
}

#[test]
fn a_node_can_move_only_its_own_queues_jobs_however_many_others_are_due() {
    // With no step, all are due at the same instant.
    each(pairs(&["schedule", "retry"], &[0.0, 1.0]), |(set, step)| {
        let fleet = Fleet::start();
        let queue = |n| if n % 100 == 99 { "default" } else { "ruby" };
        add_all(&fleet, set, (0..5000).map(|n| (f64::from(n) * step, note_json(queue(n), n))));
        let _node = fleet.runner().schedule_own_queues(true).start().unwrap();

        fleet.settle_at(50);
        assert_eq!((fleet.redis.zcard(set), fleet.redis.llen("queue:ruby")), (4950, 0));
    });
}

#[test]
fn other_queues_due_jobs_are_not_read_again_and_again() {
    let fleet = Fleet::start();
    add_all(&fleet, "schedule", (0..5000).map(|n| (f64::from(n), note_json("ruby", n))));
    let _node = fleet.runner().schedule_own_queues(true).start().unwrap();
    fleet.push(note("last").delay(ms(1)));
    fleet.wait_for_start("last");

    let sent = || fleet.redis.info("total_net_output_bytes").unwrap().parse::<u64>().unwrap();
    let before = sent();
    std::thread::sleep(ms(2000));
    assert!(sent() - before < 100_000, "one pass over them is 270,000 bytes");
}

#[test]
fn a_job_is_found_though_it_arrives_among_those_passed_over_or_its_queue_is_added_later() {
    let fleet = Fleet::start();
    add_all(&fleet, "schedule", (0..1000).map(|n| (f64::from(n), note_json("ruby", n))));
    fleet.redis.zadd("schedule", 500.0, note_json("added", "added"));
    fleet.redis.zadd("schedule", 2000.0, note_json("default", "first"));
    let node = fleet.runner().schedule_own_queues(true).start().unwrap();
    fleet.wait_for_start("first");

    fleet.redis.zadd("schedule", 3.0, note_json("default", "backdated"));
    fleet.wait_for_start("backdated");
    stays(A_WHILE, "the others are left", || fleet.redis.zcard("schedule") == 1001);
    node.add_queue("added", 1).unwrap();
    fleet.wait_for_start("added");
}

#[test]
fn nodes_with_different_queues_each_get_all_of_theirs_from_one_instant() {
    let (fleet, queues) = (Fleet::start(), ["a", "b", "ruby"]);
    let due = fleet.redis.now() + 0.5;
    add_all(&fleet, "schedule", (0..6000).map(|n| (due, note_json(queues[n % 3], n))));
    let start = |queue| fleet.runner().queues([queue]).schedule_own_queues(true).start().unwrap();
    let _nodes = ["a", "a", "b"].map(start);

    fleet.settle_at(4000);
    assert_eq!(fleet.redis.zcard("schedule"), 2000);
}
