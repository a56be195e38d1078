//! Nodes that are killed while they hold jobs.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::kit::*;
use crate::support::{Node, RedisServer, wait_for_value, wait_until, wait_until_within};

/// The promise that users plan around. The kill comes just after a beat, which is the worst case.
#[test]
fn at_default_settings_a_killed_nodes_jobs_run_on_a_peer_within_15_seconds() {
    let redis = RedisServer::start();
    for n in 0..10 {
        push_sleep(&redis, FOREVER_MS, &n.to_string());
    }
    let victim = Node::worker(&redis.url()).spawn();
    wait_for_value("jobs on the victim", 10, || victim.count_lines("start"));
    let peer = Node::worker(&redis.url()).spawn();
    node_id(&peer);

    let killed_at = Instant::now();
    victim.kill();
    let all_run = || peer.count_lines("start") == 10;
    wait_until_within(Duration::from_secs(15), "the peer to run all ten", all_run);
    println!("recovered after {:.1?}", killed_at.elapsed());
    assert_eq!(sorted(peer.stdout()), sorted(victim.stdout()));
}

#[test]
fn a_job_with_no_retries_still_runs_again_after_a_crash() {
    let redis = RedisServer::start();
    let job = reverk::NewJob::untyped("Sleep", &(FOREVER_MS, "a")).unwrap();
    let client = reverk::Client::new(reverk::Config::new(redis.url())).unwrap();
    client.push(job.options(reverk::JobOptions::new().retries(0))).unwrap();
    for _ in 0..2 {
        let node = Node::worker(&redis.url()).heartbeat_ms(STEADY_MS).spawn();
        node.wait_for_line("start a");
        node.kill();
    }
    assert_eq!((redis.zcard("dead"), redis.counter("stat:failed")), (0, 0));
}

/// A peer runs each job again, once, twins included. The crash costs no attempt.
#[test]
fn a_peer_runs_a_killed_nodes_jobs_once_each() {
    let redis = RedisServer::start();
    let jobs = ["a", "b", "twin", "twin"].map(|label| job("Sleep", json!([FOREVER_MS, label])));
    push_all(&redis, "queue:default", &jobs);
    let victim = Node::worker(&redis.url()).heartbeat_ms(STEADY_MS).spawn();
    wait_for_value("jobs on the victim", 4, || victim.count_lines("start"));
    let peer = Node::worker(&redis.url()).heartbeat_ms(STEADY_MS).spawn();
    let (victim_id, peer_id) = (node_id(&victim), node_id(&peer));

    victim.kill();
    wait_until_reaped(&redis, &victim_id);
    wait_for_value("jobs on the peer", 4, || peer.count_lines("start"));

    assert_eq!(sorted(peer.stdout()), ["start a", "start b", "start twin", "start twin"]);
    assert_eq!(oldest_first(&redis, &format!("inprogress:default:{peer_id}")), jobs);
    assert_eq!(redis.llen("queue:default"), 0);
    assert_eq!(redis.counter("stat:failed"), 0);
    assert_eq!(redis.keys(&format!("*{victim_id}*")), [""; 0]);
    assert_eq!(redis.query::<Vec<String>>(&["HGETALL", "reverk:held:default"]), [&peer_id, "4"]);
}

/// At full speed a node holds prefetched jobs and unsent acknowledgements. None is lost, and the
/// peer repeats none.
#[test]
fn a_kill_amid_a_stream_of_quick_jobs_loses_none() {
    const JOBS: usize = 10_000;
    let redis = RedisServer::start();
    let mut jobs: Vec<_> = (0..JOBS).map(|n| job("Echo", json!([n]))).collect();
    // Whenever the kill lands, the victim holds at least this one.
    jobs.insert(0, job("Sleep", json!([FOREVER_MS, "long"])));
    push_all(&redis, "queue:default", &jobs);
    let victim = Node::worker(&redis.url()).heartbeat_ms(BRISK_MS).spawn();
    wait_until("the stream to flow", || victim.count_lines("echo") > 500);
    victim.kill();

    let peer = Node::worker(&redis.url()).heartbeat_ms(BRISK_MS).shutdown_timeout_ms(0).spawn();
    peer.wait_for_line("start long");
    wait_for_processed(&redis, JOBS as u64);
    assert!(peer.stop().success());

    let mut ran: HashSet<_> = peer.stdout().into_iter().collect();
    assert_eq!(ran.len(), peer.stdout().len(), "the peer ran a job twice");
    ran.extend(victim.stdout());
    assert_eq!(ran.iter().filter(|line| line.starts_with("echo")).count(), JOBS);
    assert_eq!(redis.list("queue:default"), jobs[..1]);
}

/// Much later, a node that serves neither queue returns every job to the front of its own.
#[test]
fn after_every_node_has_died_any_newcomer_returns_their_jobs() {
    let redis = RedisServer::start();
    let fleet = ["mail", "reports:daily"].map(|queue| {
        let push = |n: u32| redis.push_job(queue, "Sleep", json!([FOREVER_MS, n.to_string()]));
        let jobs: Vec<_> = (0..5).map(push).collect();
        let node = Node::worker(&redis.url()).queues(queue).threads(3).spawn();
        wait_for_value("jobs running", 3, || node.count_lines("start"));
        node.kill();
        (queue, jobs)
    });
    wait_for_value("connections left", "1", || redis.info("connected_clients").unwrap());
    assert_eq!(redis.in_progress(), 6);
    // However long it has been, only the keys without an expiry are sure to be left.
    for key in redis.keys("*").iter().filter(|key| redis.query::<i64>(&["PTTL", key]) >= 0) {
        redis.run(&["DEL", key]);
    }
    for node in redis.members("verk_nodes") {
        redis.run(&["HSET", "reverk:nodes", &node, "0"]);
    }

    let newcomer = reaper(&redis.url());
    wait_until_nothing_is_held(&redis);
    for (queue, jobs) in fleet {
        assert_eq!(oldest_first(&redis, &format!("queue:{queue}")), jobs);
    }
    wait_for_value("registered nodes", [node_id(&newcomer)], || redis.members("verk_nodes"));
}
