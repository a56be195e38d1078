//! `REVERK_SIDEKIQ_PRESENCE`: a node in Sidekiq's process list.

use std::time::Duration;

use serde_json::json;

use crate::ruby::ruby;
use crate::support::{Node, Process, RedisServer, stays, wait_for_value};

fn present_node(redis: &RedisServer) -> Process {
    let node = Node::worker(&redis.url()).id("rusty").threads(3).queues("default,low");
    let node = node.shutdown_timeout_ms(100).env("REVERK_SIDEKIQ_PRESENCE", true).spawn();
    wait_for_value("Sidekiq's processes", ["rusty"], || redis.members("processes"));
    node
}

fn field(redis: &RedisServer, name: &str) -> String {
    redis.query(&["HGET", "rusty", name])
}

#[test]
fn a_node_and_its_running_jobs_are_on_the_busy_page() {
    let redis = RedisServer::start();
    let node = present_node(&redis);
    let id = ruby(&redis, "Sidekiq::Client.push('class' => 'Sleep', 'args' => [600_000, 'a-nap'])");
    redis.push_job("low", "Sleep", json!([600_000, "long".repeat(500)]));
    wait_for_value("jobs shown as running", "2", || field(&redis, "busy"));

    let seen = ruby(
        &redis,
        "process, work = Sidekiq::ProcessSet.new.first, Sidekiq::WorkSet.new.map(&:last)
         nap = work.find { |job| job['queue'] == 'default' }
         { process: %w[identity pid concurrency queues busy].map { |name| process[name] },
           stopping: process.stopping?,
           times_are_recent: [process['beat'], process['started_at'], nap['run_at']].all? { |time| (Time.now.to_f - time).between?(-1, 300) },
           busy: [work.size, Sidekiq::Stats.new.workers_size],
           nap: nap['payload'].values_at('jid', 'class', 'args'),
           not_on_the_page: %w[rusty a-nap longlong].reject { |text| page('/busy').include?(text) } }",
    );

    let expected = json!({
        "process": ["rusty", node.pid(), 3, ["default", "low"], 2],
        "stopping": false,
        "times_are_recent": true,
        "busy": [2, 2],
        "nap": [id, "Sleep", [600_000, "a-nap"]],
        "not_on_the_page": [],
    });
    assert_eq!(seen, expected);
}

#[test]
fn quiet_lets_running_jobs_finish_and_takes_no_more() {
    let redis = RedisServer::start();
    let node = present_node(&redis);
    redis.push_job("default", "Sleep", json!([3000, "running"]));
    node.wait_for_line("start running");

    ruby(&redis, "Sidekiq::ProcessSet.new.first.quiet!");

    wait_for_value("quiet", "true", || field(&redis, "quiet"));
    assert_eq!(ruby(&redis, "Sidekiq::ProcessSet.new.first.stopping?"), true);
    redis.push_job("default", "Echo", json!([]));
    node.wait_for_line("done running");
    stays(Duration::from_secs(1), "the new job does not run", || !node.printed("echo []"));
    wait_for_value("jobs waiting", 1, || redis.llen("queue:default"));
    assert!(node.is_running());
}

#[test]
fn stop_shuts_the_node_down_and_takes_it_off_the_list() {
    let redis = RedisServer::start();
    let node = present_node(&redis);
    let job = redis.push_job("default", "Sleep", json!([600_000, "running"]));
    node.wait_for_line("start running");

    ruby(&redis, "Sidekiq::ProcessSet.new.first.stop!");

    assert!(node.wait_for_exit().success());
    assert_eq!(redis.list("queue:default"), [job]);
    assert_eq!(redis.members("processes"), [""; 0]);
    assert_eq!(redis.keys("*rusty*"), [""; 0]);
}

#[test]
fn a_killed_node_expires_from_the_list() {
    let redis = RedisServer::start();
    let node = present_node(&redis);
    redis.push_job("default", "Sleep", json!([600_000, "running"]));
    wait_for_value("jobs shown as running", "1", || field(&redis, "busy"));

    node.kill();

    for key in ["rusty", "rusty:work", "rusty:workers"] {
        assert!((1..=60).contains(&redis.query::<i64>(&["TTL", key])), "{key}");
    }
}

#[test]
fn without_the_setting_a_node_is_not_listed() {
    let redis = RedisServer::start();
    let _node = Node::worker(&redis.url()).id("rusty").spawn();
    wait_for_value("the node has reported", true, || redis.exists("reverk:node:rusty"));
    assert_eq!(ruby(&redis, "Sidekiq::ProcessSet.new.size"), 0);
}
