//! Pausing a queue, for the fleet or on one node.

use reverk::{Event, Handle};

use crate::kit::*;
use crate::support::wait_for_value;

/// A node, and the changes of its queue `default` as words.
fn start_watched(fleet: &Fleet) -> (Handle, Log<&'static str>) {
    let phases = Log::new();
    let record = phases.writer();
    let runner = fleet.runner().queues(["default", "other"]).on_event(move |event| match event {
        Event::QueueRunning { queue, .. } if queue == "default" => record("running"),
        Event::QueuePausing { queue, .. } if queue == "default" => record("pausing"),
        Event::QueuePaused { queue, .. } if queue == "default" => record("paused"),
        _ => {}
    });
    let node = runner.start().unwrap();
    phases.wait_for_len(1);
    (node, phases)
}

#[test]
fn a_fleet_wide_pause_holds_on_every_node_and_on_those_that_start_later() {
    let fleet = Fleet::start();
    let (_idle, idle_phases) = start_watched(&fleet);
    fleet.admin.pause("default").unwrap();
    fleet.push_many(10, |_| note("waits"));
    let (_late, late_phases) = start_watched(&fleet);
    assert_eq!(idle_phases.wait_for_len(3), ["running", "pausing", "paused"]);
    assert_eq!(late_phases.all(), ["paused"]);

    fleet.push(on("other", note("passes")));
    fleet.wait_for_processed(1);
    fleet.assert_no_spinning("the queue is paused", || fleet.redis.llen("queue:default") == 10);

    fleet.admin.resume("default").unwrap();
    fleet.wait_for_processed(11);
    assert_eq!(idle_phases.wait_for_len(4)[3], "running");
    assert_eq!(late_phases.wait_for_len(2), ["paused", "running"]);
}

#[test]
fn a_queue_is_pausing_until_its_running_jobs_have_finished() {
    let fleet = Fleet::start();
    fleet.push_many(3, hold);
    let (_node, phases) = start_watched(&fleet);
    fleet.started.wait_for_len(2);
    fleet.admin.pause("default").unwrap();
    phases.wait_for_len(2);

    fleet.release("0");
    fleet.wait_for_processed(1);
    fleet.settle_at(2);
    assert_eq!(phases.all(), ["running", "pausing"]);
    fleet.release("1");
    assert_eq!(phases.wait_for_len(3), ["running", "pausing", "paused"]);
    assert_eq!(fleet.redis.llen("queue:default"), 1);
}

#[test]
fn a_pause_on_one_node_leaves_the_queue_to_its_peers() {
    let fleet = Fleet::start();
    let (paused, phases) = start_watched(&fleet);
    let peer = fleet.runner().start().unwrap();
    paused.pause("default").unwrap();
    phases.wait_for_len(3);
    fleet.push_many(4, hold);

    fleet.settle_at(2);
    assert_eq!((paused.running().len(), peer.running().len()), (0, 2));
    wait_for_value("what operators see paused", ["default"], || {
        let nodes = fleet.admin.nodes().unwrap();
        nodes.into_iter().flat_map(|node| node.paused_queues).collect::<Vec<_>>()
    });

    paused.resume("default").unwrap();
    wait_for_value("jobs on the resumed node", 2, || paused.running().len());
}

#[test]
fn a_node_that_is_paused_at_full_speed_hands_back_what_it_has_prefetched() {
    let fleet = Fleet::start();
    // The quick jobs open the prefetch window, and the two that hold keep it from draining.
    fleet.push_many(1000, |n| if (500..502).contains(&n) { hold("held") } else { note(n) });
    let (node, phases) = start_watched(&fleet);
    wait_for_value("held jobs", 2, || fleet.started.count(|label| label == "held"));
    node.pause("default").unwrap();
    phases.wait_for_len(2);
    fleet.release("held");

    assert_eq!(phases.wait_for_len(3)[2], "paused");
    wait_for_value("jobs in progress", 0, || fleet.redis.in_progress());
    assert_eq!((fleet.started.len(), fleet.redis.llen("queue:default")), (502, 498));
    assert_contains(fleet.redis.list("queue:default").pop().unwrap(), r#"["502"]"#);
}
