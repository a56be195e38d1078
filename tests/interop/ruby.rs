//! Runs Ruby, with the real Sidekiq, against a test's Redis.

use serde_json::Value;

use crate::support::{Node, Process, RedisServer};

pub const APP: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/interop/app.rb");
pub const ACTIVE_JOB_APP: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/tests/interop/active_job_app.rb");

/// The value of Ruby code, by way of JSON.
#[track_caller]
pub fn ruby(redis: &RedisServer, code: &str) -> Value {
    ruby_in(APP, redis, code)
}

#[track_caller]
pub fn ruby_in(app: &str, redis: &RedisServer, code: &str) -> Value {
    let script = format!("puts JSON.generate(begin\n{code}\nend)");
    let process = program("ruby", redis).args(["-r", app, "-e", &script]).spawn();
    assert!(process.wait_for_exit().success(), "Ruby failed on: {code}");
    serde_json::from_str(&process.stdout().pop().expect("a value")).unwrap()
}

/// A Sidekiq process that serves one queue, in order.
pub fn sidekiq(app: &str, redis: &RedisServer, queue: &str) -> Process {
    program("sidekiq", redis).args(["-r", app, "-q", queue, "-c", "1"]).spawn()
}

/// Spares a test the backoff of the jobs in a set.
pub fn make_due(redis: &RedisServer, set: &str) {
    for member in redis.zmembers(set) {
        redis.run(&["ZADD", set, "XX", "1", &member]);
    }
}

fn program(name: &str, redis: &RedisServer) -> Node {
    Node::program(name, &redis.url()).env("LC_ALL", "C.UTF-8")
}
