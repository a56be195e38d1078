//! Verk's reaper, which ends no epoch, and acts on a node that it once saw dead even if that node
//! has come back.

use std::time::Duration;

use crate::kit::*;
use crate::support::{Node, Proxy, RedisServer, containing, wait_for_value, wait_until};
use crate::tasks::{Ending, Tasks, gated, is_short_ack, load_scripts, task};

const LIST: &str = "inprogress:default:node";

/// The job goes to a queue that nobody serves, as if a peer had taken it from its own.
fn move_as_verk(redis: &RedisServer, end: &str) {
    redis.run(&["LMOVE", LIST, "queue:peer", end, "RIGHT"]);
}

fn deregister_as_verk(redis: &RedisServer) {
    redis.run(&["DEL", "verk:node:node", "verk:node:node:queues"]);
    redis.run(&["SREM", "verk_nodes", "node"]);
}

fn is_an_ending(request: &[u8]) -> bool {
    let fields = ["\"span\"", "\"drop\"", "\"outcome\""];
    is_short_ack(request) || fields.iter().any(|field| containing(field)(request))
}

/// The wait gives the list its old length again, with another job in the finished one's position.
#[test]
fn an_ending_is_refused_when_a_wait_has_replaced_its_job() {
    each(pairs(&[Ending::Done, Ending::Discard], &[true, false]), |(ending, has_revived)| {
        let (redis, tasks) = (RedisServer::start(), Tasks::new());
        load_scripts(&redis);
        redis.lpush("queue:default", gated("a", ending));
        let proxy = Proxy::start(redis.address());
        let wait = proxy.hold_request(containing("BLMOVE"));
        let end = proxy.hold_request(is_an_ending);
        let runner = tasks.runner(&proxy.url()).heartbeat(Duration::from_secs(60));
        let _node = runner.node_id("node").start().unwrap();
        wait.wait_until_held();
        tasks.release_all();
        end.wait_until_held();

        move_as_verk(&redis, "LEFT");
        if !has_revived {
            deregister_as_verk(&redis);
        }
        let newcomer = task("x", Ending::Done);
        redis.lpush("queue:default", &newcomer);
        wait.deliver();
        end.deliver();

        assert_eq!(redis.list(LIST), [newcomer]);
        proxy.cut_links();
        wait_for_value("the jobs that ran", ["a", "x"], || tasks.starts());
    });
}

/// The node has long given up on the wait, and has since taken a full batch by script.
#[test]
fn under_a_backlog_a_late_wait_and_a_late_reaper_lose_no_job() {
    each(["LEFT", "RIGHT"], |end| {
        let (redis, tasks) = (RedisServer::start(), Tasks::new());
        let proxy = Proxy::start(redis.address());
        let wait = proxy.hold_request(containing("BLMOVE"));
        let runner = tasks.runner(&proxy.url()).heartbeat(Duration::from_secs(60));
        let node = runner.node_id("node").start().unwrap();
        wait.wait_until_held();
        let labels = Vec::from_iter((0..8).map(|n| n.to_string()));
        let jobs = Vec::from_iter(labels.iter().map(|label| gated(label, Ending::Done)));
        push_all(&redis, "queue:default", &jobs);
        wait.disconnect_client();
        tasks.wait_for_running(4);

        let swap = proxy.hold_request(is_an_ending);
        tasks.release_all();
        swap.wait_until_held();
        move_as_verk(&redis, end);
        wait.deliver();
        let held = redis.list(LIST);
        assert_eq!(held.len(), 4, "the length is as the node believes");
        swap.deliver();

        assert_eq!(redis.list(LIST), held);
        proxy.cut_links();
        wait_for_value("the jobs that ran", labels, || tasks.starts());
        node.shutdown().unwrap();
    });
}

/// Otherwise the wait would take the job back as the reaper returns it.
#[test]
fn a_frozen_nodes_wait_ends_before_its_key_expires() {
    let redis = RedisServer::start();
    push_sleep(&redis, FOREVER_MS, "a");
    let node = Node::worker(&redis.url()).id("node").heartbeat_ms(300).spawn();
    node.wait_for_line("start a");
    // A wait that has only just begun.
    let sum = || redis.query::<Option<i64>>(&["HGET", "reverk:nodes", "node:default"]);
    let before = sum();
    wait_until("a new wait", || sum() != before);
    wait_until_a_node_waits_for_jobs(&redis);
    node.freeze();
    wait_until("the key to expire", || !is_alive(&redis, "node"));

    redis.run(&["LMOVE", LIST, "queue:default", "LEFT", "RIGHT"]);

    assert_eq!((redis.llen("queue:default"), redis.llen(LIST)), (1, 0));
}

/// Whether a script or a wait took the job, and even if only the wait is left to say so.
#[test]
fn a_job_runs_again_when_verk_deregisters_its_node_without_moving_it() {
    each(["script", "wait", "wait after our reaping"], |taker| {
        let redis = RedisServer::start();
        let proxy = Proxy::start(redis.address());
        let late = (taker != "wait").then(|| proxy.hold_request(containing("BLMOVE")));
        if taker == "script" {
            push_sleep(&redis, FOREVER_MS, "a");
        }
        let node = Node::worker(&proxy.url()).id("node").heartbeat_ms(STEADY_MS).spawn();
        match &late {
            Some(late) => drop(late.wait_until_held()),
            None => wait_until_a_node_waits_for_jobs(&redis),
        }
        if taker == "wait after our reaping" {
            node.kill();
            let reaper = reaper(&redis.url());
            wait_until_reaped(&redis, "node");
            reaper.stop();
            push_sleep(&redis, FOREVER_MS, "a");
            late.unwrap().deliver();
        } else {
            if taker == "wait" {
                push_sleep(&redis, FOREVER_MS, "a");
            }
            node.wait_for_line("start a");
            node.kill();
        }
        assert_eq!(redis.llen(LIST), 1);
        deregister_as_verk(&redis);

        let heir = Node::worker(&redis.url()).id("heir").heartbeat_ms(STEADY_MS).spawn();

        heir.wait_for_line("start a");
        wait_for_value("the dead node's keys", [""; 0], || redis.keys("*:node"));
        let fields = || sorted(redis.query::<Vec<String>>(&["HKEYS", "reverk:nodes"]));
        wait_for_value("the nodes on record", ["heir", "heir:default"], fields);
    });
}

/// So that Verk's reaper finds the job too, should the node then really die.
#[test]
fn a_live_node_that_verk_deregisters_registers_its_lists_again() {
    let redis = RedisServer::start();
    push_sleep(&redis, FOREVER_MS, "a");
    let node = Node::worker(&redis.url()).id("node").threads(1).heartbeat_ms(STEADY_MS).spawn();
    node.wait_for_line("start a");

    deregister_as_verk(&redis);

    wait_for_value("its queues", ["default"], || redis.members("verk:node:node:queues"));
    assert!(is_registered(&redis, "node"));
    assert_eq!((redis.llen(LIST), node.count_lines("start")), (1, 1));
}
