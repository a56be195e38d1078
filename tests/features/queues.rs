//! Which queue a node takes from next, and changing that while it runs.

use std::thread;

use reverk::ErrorKind;
use serde::de::IgnoredAny;

use crate::kit::*;
use crate::support::wait_for_value;

fn fill(fleet: &Fleet, queues: &[&str], jobs: usize) {
    for queue in queues {
        fleet.push_many(jobs, |_| on(queue, note(queue)));
    }
}

#[test]
fn busy_queues_are_served_in_proportion_to_their_weights() {
    let fleet = Fleet::start();
    fill(&fleet, &["a", "b", "c"], 400);
    // Slow enough that nothing is prefetched, so the order of starts is the order of fetches.
    let runner = fleet.runner().threads(1).middleware(|context, next| {
        context.sleep(ms(2))?;
        next.run()
    });
    let _node = runner.weighted_queues([("a", 5), ("b", 2), ("c", 1)]).start().unwrap();

    let first = &fleet.started.wait_for_len(160)[..160];
    for (queue, share) in [("a", 100), ("b", 40), ("c", 20)] {
        let served = first.iter().filter(|label| *label == queue).count();
        assert!(served.abs_diff(share) <= 10, "{queue} got {served} of 160, not about {share}");
    }
}

#[test]
fn a_heavy_queue_that_is_empty_does_not_hold_the_others_back() {
    let fleet = Fleet::start();
    fill(&fleet, &["light"], 500);
    let runner = fleet.runner().weighted_queues([("heavy", 1_000_000), ("light", 1)]);
    let _node = runner.start().unwrap();
    fleet.wait_for_processed(500);
}

#[test]
fn in_strict_order_a_queue_waits_until_those_before_it_are_empty() {
    let fleet = Fleet::start();
    fill(&fleet, &["low", "high", "mid"], 100);
    let runner = fleet.runner().threads(1).queues(["high", "mid", "low"]).strict_order(true);
    let _node = runner.start().unwrap();

    let mut order = fleet.started.wait_for_len(300);
    order.dedup();
    assert_eq!(order, ["high", "mid", "low"]);
}

#[test]
fn in_strict_order_a_new_urgent_job_goes_before_the_backlog() {
    let fleet = Fleet::start();
    fleet.push_many(20, |n| on("low", hold(format!("low {n:02}"))));
    let runner = fleet.runner().threads(1).queues(["high", "low"]).strict_order(true);
    let _node = runner.start().unwrap();
    fleet.wait_for_start("low 00");
    fleet.push(on("high", hold("urgent")));
    fleet.settle_at(1);

    fleet.release("low 00");
    assert_eq!(fleet.started.wait_for_len(2), ["low 00", "urgent"]);
}

#[test]
fn a_thread_cap_keeps_a_slow_queue_from_starving_the_others() {
    let fleet = Fleet::start();
    fleet.push_many(10, |_| on("slow", hold("slow")));
    let runner = fleet.runner().threads(4).queues(["slow", "default"]).queue_threads("slow", 2);
    let node = runner.start().unwrap();
    fleet.started.wait_for_len(2);
    fleet.push_many(50, |_| note("quick"));
    fleet.wait_for_processed(50);
    fleet.settle_at(52);
    assert_eq!(fleet.redis.llen("queue:slow"), 8);

    node.set_queue_threads("slow", Some(3)).unwrap();
    fleet.settle_at(53);
    node.set_queue_threads("slow", None).unwrap();
    fleet.settle_at(54);
}

#[test]
fn a_queue_can_be_added_to_a_running_node_and_removed_again() {
    let fleet = Fleet::start();
    let node = fleet.runner().start().unwrap();
    fleet.push(on("tenant", hold("first")));
    fleet.settle_at(0);
    node.add_queue("tenant", 1).unwrap();
    fleet.wait_for_start("first");

    node.remove_queue("tenant").unwrap();
    fleet.push(on("tenant", note("second")));
    fleet.release("first");
    fleet.wait_for_processed(1);
    fleet.push(note("other"));
    fleet.settle_at(2);
    assert_eq!(fleet.started.all(), ["first", "other"]);
    wait_for_value("jobs left waiting", 1, || fleet.redis.llen("queue:tenant"));

    node.add_queue("tenant", 1).unwrap();
    fleet.wait_for_start("second");
}

#[test]
fn the_number_of_threads_can_grow_and_shrink_on_a_running_node() {
    let fleet = Fleet::start();
    fleet.push_many(4, |_| hold("early"));
    fleet.push_many(4, |_| hold("late"));
    let node = fleet.runner().threads(1).start().unwrap();
    fleet.settle_at(1);
    node.set_threads(4).unwrap();
    fleet.settle_at(4);

    node.set_threads(2).unwrap();
    assert_eq!(node.health().running, 4, "running jobs are not disturbed");
    fleet.release("early");
    wait_for_value("threads", 2, || node.health().threads);
    fleet.settle_at(6);
}

#[test]
fn jobs_run_on_named_threads() {
    let fleet = Fleet::start();
    fleet.push(labelled("Where", ""));
    let record = fleet.started.writer();
    let runner = fleet.runner().threads(1).register_untyped("Where", move |_: IgnoredAny, _| {
        record(thread::current().name().ok_or("no name")?.to_owned());
        Ok(())
    });
    let _node = runner.start().unwrap();
    assert_eq!(fleet.started.wait_for_len(1), ["reverk-w1"]);
}

#[test]
fn a_bad_change_is_refused_and_the_node_works_on() {
    let fleet = Fleet::start();
    let node = fleet.runner().start().unwrap();
    for refused in [
        node.set_threads(0),
        node.add_queue("", 1),
        node.add_queue("a", 0),
        node.remove_queue("absent"),
        node.pause("absent"),
        node.set_queue_threads("default", Some(0)),
    ] {
        assert_eq!(refused.unwrap_err().kind(), ErrorKind::Config);
    }
    fleet.push(note("a"));
    fleet.wait_for_start("a");

    node.shutdown().unwrap();
    assert_eq!(node.set_threads(3).unwrap_err().kind(), ErrorKind::Runner);
}
