//! A quiet node finishes what it runs, and takes no more.

use std::time::Duration;

use reverk::admin::{NodeInfo, QueueState};
use reverk::{ErrorKind, Handle, Runner};

use crate::kit::*;
use crate::support::{wait_for, wait_until};

const BEAT: Duration = Duration::from_millis(500);

fn start(fleet: &Fleet, runner: Runner) -> Handle {
    let handle = runner.node_id("n").threads(2).start().unwrap();
    node_when(fleet, |node| node.can_be_quiet);
    handle
}

fn node_when(fleet: &Fleet, is_so: impl Fn(&NodeInfo) -> bool) -> NodeInfo {
    wait_for("the node's report", || fleet.admin.nodes().unwrap().pop().filter(&is_so))
}

fn has_settled(is_quiet: bool) -> impl Fn(&NodeInfo) -> bool {
    move |node| node.is_quiet == is_quiet && node.asked_to_be_quiet.is_none()
}

#[test]
fn from_outside_or_from_the_handle_and_undone_by_either() {
    for (quieted_outside, undone_outside) in pairs(&[true, false], &[true, false]) {
        let fleet = Fleet::start();
        let node = start(&fleet, fleet.runner().heartbeat(BEAT));
        fleet.push(hold("running"));
        fleet.wait_for_start("running");

        if quieted_outside {
            assert!(fleet.admin.quiet("n").unwrap())
        } else {
            node.quiet()
        }
        node_when(&fleet, has_settled(true));
        assert!(node.is_quiet());
        fleet.push_many(3, note);
        fleet.release("running");
        fleet.wait_for_processed(1);
        node_when(&fleet, |node| node.held == 0);
        fleet.settle_at(1);
        let queue = fleet.admin.queue("default").unwrap().unwrap();
        assert_eq!((queue.size, queue.state), (3, QueueState::Unserved));

        if undone_outside {
            assert!(fleet.admin.unquiet("n").unwrap())
        } else {
            node.unquiet()
        }
        fleet.wait_for_processed(4);
        node_when(&fleet, has_settled(false));
    }
}

#[test]
fn a_request_is_obeyed_once_and_a_repeated_one_again() {
    let fleet = Fleet::start();
    let node = start(&fleet, fleet.runner().heartbeat(BEAT));
    for _ in 0..2 {
        fleet.admin.quiet("n").unwrap();
        wait_until("the node to be quiet", || node.is_quiet());
        node.unquiet();
        let deadline = || fleet.redis.query::<u64>(&["HGET", "reverk:nodes", "n"]);
        let later = deadline() + 3 * BEAT.as_millis() as u64;
        wait_until("more heartbeats", || deadline() > later);
        assert!(!node.is_quiet());
    }
}

#[test]
fn a_request_shows_until_it_is_heard_and_does_not_outlive_the_process() {
    let fleet = Fleet::start();
    let first = start(&fleet, fleet.runner().heartbeat(Duration::from_secs(600)));
    fleet.admin.quiet("n").unwrap();
    let asked = node_when(&fleet, |_| true);
    assert_eq!((asked.is_quiet, asked.asked_to_be_quiet), (false, Some(true)));
    drop(first);
    assert!(!fleet.admin.quiet("n").unwrap());

    let _second = start(&fleet, fleet.runner().heartbeat(BEAT));
    node_when(&fleet, has_settled(false));
    fleet.push(note("a"));
    fleet.wait_for_processed(1);
}

#[test]
fn a_node_that_would_not_hear_is_refused() {
    let fleet = Fleet::start();
    fleet.redis.run(&["SADD", "verk_nodes", "old"]);
    fleet.redis.run(&["SET", "verk:node:old", "alive"]);
    let refusal = fleet.admin.quiet("old").unwrap_err();
    assert_eq!(refusal.kind(), ErrorKind::Config);
    assert_contains(refusal, "it is Verk's");
    assert!(!fleet.redis.exists("reverk:session:old"));
}
