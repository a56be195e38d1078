//! Set-ups and checks that several kinds of fault share.

use std::fmt::Debug;
use std::thread;
use std::time::Duration;

use reverk::{Client, Config};
use serde_json::{Value, json};

use crate::support::{Node, Process, RedisServer, wait_for, wait_for_value, wait_until};
use crate::tasks::{Ending, Tasks, task};

/// The heartbeat of a node that must not be reaped, with slack for a busy machine.
pub const STEADY_MS: u64 = 600;
pub const STEADY_LIFETIME: Duration = Duration::from_millis(2 * STEADY_MS);
/// The heartbeat of a node that has no peer or holds no job, so that starving it does no harm.
pub const BRISK_MS: u64 = 150;
/// A job that outlasts any test.
pub const FOREVER_MS: u64 = 600_000;

/// Runs the cases side by side, since they mostly wait, and names those that fail.
pub fn each<C: Copy + Debug + Send>(cases: impl IntoIterator<Item = C>, test: impl Fn(C) + Sync) {
    // `Node::custom` finds its test by the thread's name.
    let name = thread::current().name().expect("a test's thread has a name").to_owned();
    let failed: Vec<C> = thread::scope(|scope| {
        let test = &test;
        let start = |case| {
            let thread = thread::Builder::new().name(name.clone());
            (case, thread.spawn_scoped(scope, move || test(case)).unwrap())
        };
        let running: Vec<_> = cases.into_iter().map(start).collect();
        running.into_iter().filter_map(|(case, run)| run.join().is_err().then_some(case)).collect()
    });
    assert!(failed.is_empty(), "these cases failed: {failed:?}");
}

pub fn pairs<A: Copy, B: Copy>(left: &[A], right: &[B]) -> Vec<(A, B)> {
    left.iter().flat_map(|a| right.iter().map(|b| (*a, *b))).collect()
}

pub fn client(url: &str) -> Client {
    Client::new(Config::new(url)).unwrap()
}

/// A node that reaps eagerly and takes no jobs, so that what it returns can be inspected.
pub fn reaper(url: &str) -> Process {
    Node::worker(url).heartbeat_ms(BRISK_MS).threads(1).queues("unused").spawn()
}

/// Waits for a node to start, and returns its id.
#[track_caller]
pub fn node_id(node: &Process) -> String {
    wait_for("the node to start", || {
        let id_in = |line: &String| {
            Some(line.split_once(" started: ")?.0.rsplit_once("node ")?.1.to_owned())
        };
        node.stderr().iter().find_map(id_in)
    })
}

pub fn job(class: &str, args: Value) -> String {
    json!({"class": class, "args": args}).to_string()
}

/// Adds jobs to the back of a list, the first of them oldest.
pub fn push_all(redis: &RedisServer, list: &str, jobs: &[String]) {
    redis::cmd("LPUSH").arg(list).arg(jobs).exec(&mut redis.connection()).unwrap();
}

pub fn push_sleep(redis: &RedisServer, millis: u64, label: &str) -> String {
    redis.push_job("default", "Sleep", json!([millis, label]))
}

pub fn oldest_first(redis: &RedisServer, list: &str) -> Vec<String> {
    redis.list(list).into_iter().rev().collect()
}

pub fn sorted(mut items: Vec<String>) -> Vec<String> {
    items.sort();
    items
}

/// Leaves what a node leaves when it dies holding these jobs.
pub fn plant_dead_node(redis: &RedisServer, node: &str, queue: &str, jobs: &[String]) {
    push_all(redis, &format!("inprogress:{queue}:{node}"), jobs);
    redis.run(&["HSET", &format!("reverk:held:{queue}"), node, &jobs.len().to_string()]);
    redis.run(&["SADD", &format!("verk:node:{node}:queues"), queue]);
    redis.run(&["SADD", "verk_nodes", node]);
}

pub fn is_registered(redis: &RedisServer, node: &str) -> bool {
    redis.query(&["SISMEMBER", "verk_nodes", node])
}

pub fn is_alive(redis: &RedisServer, node: &str) -> bool {
    redis.exists(&format!("verk:node:{node}"))
}

#[track_caller]
pub fn wait_until_reaped(redis: &RedisServer, node: &str) {
    wait_until(&format!("node {node} to be reaped"), || !is_registered(redis, node));
}

/// Shows that some reaper is at work, so that a node it spares was spared on purpose.
#[track_caller]
pub fn wait_for_a_reaping(redis: &RedisServer) {
    redis.run(&["SADD", "verk_nodes", "decoy"]);
    wait_until_reaped(redis, "decoy");
}

#[track_caller]
pub fn wait_until_nothing_is_held(redis: &RedisServer) {
    let holdings = || [redis.keys("inprogress:*"), redis.keys("reverk:held:*")].concat();
    wait_for_value("no job or slot to be held", [""; 0], holdings);
}

#[track_caller]
pub fn wait_for_processed(redis: &RedisServer, jobs: u64) {
    wait_for_value("jobs processed", jobs, || redis.counter("stat:processed"));
}

#[track_caller]
pub fn wait_until_a_node_waits_for_jobs(redis: &RedisServer) {
    wait_until("a blocked client", || redis.info("blocked_clients").unwrap() != "0");
}

/// Makes Redis learn the runner's scripts, or a delayed request would only be told NOSCRIPT.
pub fn load_scripts(redis: &RedisServer) {
    let node = Tasks::new().runner(&redis.url()).namespace("warm-up").start().unwrap();
    redis.lpush("warm-up:queue:default", task("warm-up", Ending::Discard));
    wait_until("the warm-up job", || redis.exists("warm-up:stat:processed"));
    node.shutdown().unwrap();
}
