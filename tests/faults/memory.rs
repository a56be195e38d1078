//! A node's memory, when far more work is waiting than it should ever hold.

use std::fs;
use std::time::Duration;

use crate::kit::*;
use crate::support::{Node, Process, RedisServer, stays, wait_until};

const JOBS: usize = 400;
const JOB_BYTES: usize = 256 << 10;
/// A third of the backlog.
const ALLOWED_GROWTH: usize = JOBS * JOB_BYTES / 3;

fn peak_bytes(node: &Process) -> usize {
    let status = fs::read_to_string(format!("/proc/{}/status", node.pid())).unwrap();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    peak.trim().trim_end_matches(" kB").parse::<usize>().unwrap() << 10
}

/// Redis builds the jobs itself, so that they all arrive in one step.
fn push_backlog(redis: &RedisServer) {
    let script = r#"
        local job = '{"class":"Fail","args":["%d"],"retry":0,"ballast":"'
        local rest = string.rep('x', ARGV[2]) .. '"}'
        for n = 1, ARGV[1] do redis.call('LPUSH', KEYS[1], job:format(n) .. rest) end"#;
    let (jobs, bytes) = (JOBS.to_string(), JOB_BYTES.to_string());
    redis.run(&["EVAL", script, "1", "queue:default", &jobs, &bytes]);
}

/// Every job fails at once, so each leaves a large finish to send. The node stops taking jobs
/// while those cannot land, and carries on afterwards with none lost.
#[test]
fn memory_stays_bounded_with_a_backlog_of_large_jobs_and_finishes_that_cannot_land() {
    each(["Redis is away", "Redis refuses"], |trouble| {
        let redis = RedisServer::start();
        let node = Node::worker(&redis.url()).threads(2).heartbeat_ms(2000);
        let node = node.env("REVERK_MAX_JOB_BYTES", 2 * JOB_BYTES).spawn();
        wait_until_a_node_waits_for_jobs(&redis);
        let at_rest = peak_bytes(&node);

        if trouble == "Redis is away" {
            push_backlog(&redis);
            node.wait_for_log("is dead");
            redis.freeze();
            node.wait_for_log("lost Redis");
            redis.thaw();
        } else {
            redis.run(&["SET", "dead", "not a sorted set"]);
            push_backlog(&redis);
            wait_until("finishes to pile up", || redis.in_progress() >= 8);
            stays(Duration::from_secs(1), "the pile stays small", || redis.in_progress() <= 20);
            redis.run(&["DEL", "dead"]);
        }
        let left = redis.llen("queue:default");
        wait_until("the node to carry on", || redis.llen("queue:default") + 10 < left);

        let peak = peak_bytes(&node);
        assert!(peak < at_rest + ALLOWED_GROWTH, "it grew from {at_rest} to {peak} bytes");
        assert!(node.stop().success());
        assert_eq!(redis.zcard("dead") + redis.llen("queue:default"), JOBS);
    });
}
