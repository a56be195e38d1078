//! A namespace of several shards. They share one server here; `tests/servers` has the Cluster.

mod count;
mod limits;
mod one_pool;
mod routing;

use reverk::admin::Admin;
use reverk::{Handle, Runner};

use crate::kit::*;
use crate::support::{RedisServer, wait_for_value};

const SHARDS: usize = 4;

fn sharded() -> Fleet {
    let mut fleet = Fleet::start();
    fleet.admin = Admin::new(fleet.config().shards(SHARDS)).unwrap();
    fleet.client = fleet.admin.client();
    fleet
}

fn runner(fleet: &Fleet) -> Runner {
    fleet.runner().configure(|config| config.shards(SHARDS))
}

/// Starts a node whose queues are empty, and waits until it watches them all.
fn idle(fleet: &Fleet, runner: Runner, queues: usize) -> Handle {
    let node = runner.start().unwrap();
    let waiting = || fleet.redis.info("blocked_clients").unwrap();
    wait_for_value("waiting connections", (SHARDS * queues).to_string(), waiting);
    node
}

fn key(shard: usize, name: &str) -> String {
    if shard == 0 { name.to_owned() } else { format!("reverk:shard:{shard}:{name}") }
}

fn lengths(redis: &RedisServer, list: &str) -> Vec<usize> {
    (0..SHARDS).map(|shard| redis.llen(&key(shard, list))).collect()
}

fn held(redis: &RedisServer) -> usize {
    redis.keys("*inprogress:*").iter().map(|list| redis.llen(list)).sum()
}

#[track_caller]
fn wait_for_all_processed(redis: &RedisServer, attempts: u64) {
    let total =
        || (0..SHARDS).map(|shard| redis.counter(&key(shard, "stat:processed"))).sum::<u64>();
    wait_for_value("jobs processed", attempts, total);
}

#[track_caller]
fn assert_each_ran_once(fleet: &Fleet, jobs: usize) {
    let mut labels = sorted(fleet.started.all());
    assert_eq!(labels.len(), jobs);
    labels.dedup();
    assert_eq!(labels.len(), jobs);
}
