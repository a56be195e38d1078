//! The migration of that data: interrupted, raced, and at scale.

use std::thread;
use std::time::{Duration, Instant};

use redis::{InfoDict, Pipeline};
use reverk::Config;
use reverk::admin::Admin;
use serde_json::{Value, json};

use super::{app, assert_is_read_whole, assert_runs_to_its_end, stored_data, stored_under};
use crate::acl::RULES;
use crate::support::kit::{Log, each, sorted};
use crate::support::{Node, Proxy, RedisServer, Then, containing, define_custom_node, wait_until};

/// Any call that reads what has changed its form migrates first.
fn migrate(config: Config) {
    Admin::new(config).unwrap().sequences("", Default::default(), 1).unwrap();
}

fn assert_no_old_key_is_left(redis: &RedisServer) {
    for kind in ["links", "batch", "batch-reach", "migration"] {
        assert_eq!(redis.keys(&format!("reverk:{kind}:*")), [""; 0]);
    }
}

#[test]
fn it_survives_a_kill_after_every_step() {
    define_custom_node(|| migrate(Config::from_env().unwrap()));
    let redis = stored_data();
    let proxy = Proxy::start(redis.address());
    let mut kills = 0;
    while !redis.exists("reverk:format") {
        let step = proxy.drop_reply_to(containing("\r\n{}\r\n"), Then::GoSilent);
        let process = Node::custom(&proxy.url()).spawn();
        step.wait_until_dropped();
        process.kill();
        kills += 1;
    }
    assert!(kills > 3, "{kills}");
    assert_no_old_key_is_left(&redis);
    assert_is_read_whole(Config::new(redis.url()));
    assert_runs_to_its_end(&redis);
}

#[test]
fn several_processes_can_run_it_at_once() {
    let redis = stored_data();
    each([(); 4], |()| migrate(Config::new(redis.url())));
    assert_is_read_whole(Config::new(redis.url()));
    assert_runs_to_its_end(&redis);
}

#[test]
fn it_keeps_to_its_namespace_and_to_the_released_rules() {
    let redis = stored_under("app:");
    let user = ["ACL", "SETUSER", "reverk"].into_iter().chain(RULES.split_whitespace());
    redis.run(&Vec::from_iter(user));
    let url = redis.url().replace("//", "//reverk:secret@");
    assert_is_read_whole(Config::new(url).namespace("app"));
    assert_eq!(redis.query::<Vec<redis::Value>>(&["ACL", "LOG"]), []);
}

#[test]
fn a_node_runs_it_though_it_meets_no_job_with_features() {
    let redis = stored_data();
    let _node =
        app::runner(Config::new(redis.url()), false, drop).queues(["idle"]).start().unwrap();
    wait_until("the old work to be done", || redis.llen("queue:default") >= 125 + 245);
}

#[test]
fn nothing_that_an_unfinished_job_needs_keeps_its_expiry() {
    let redis = stored_data();
    migrate(Config::new(redis.url()));
    for pattern in ["checkpoint:*", "args:*", "batch-succeeded:*", "batches*", "status:id-after-*"]
    {
        let keys = redis.keys(&format!("reverk:{pattern}"));
        assert!(!keys.is_empty(), "{pattern}");
        for key in keys {
            assert_eq!(redis.query::<i64>(&["PTTL", &key]), -1, "{key}");
        }
    }
    assert!(redis.query::<i64>(&["PTTL", "reverk:status:id-done-discards"]) > 0);
}

fn job(label: &str, extras: Value) -> String {
    json!({ "class": "Do", "queue": "default", "args": [label], "jid": label, "reverk": extras })
        .to_string()
}

fn packed(label: &str, extras: &Value) -> String {
    let about = json!({ "id": label, "queue": "default", "extras": extras });
    format!("{about}\n{}", job(label, extras.clone()))
}

fn status(commands: &mut Pipeline, id: &str, fields: &[(&str, &str)]) {
    let key = format!("reverk:status:{id}");
    commands.hset_multiple(&key, &[("class", "Do"), ("created_at", "1798682010.5")]);
    commands.hset_multiple(&key, fields);
}

/// Stores, in the form that `keys.jsonl` shows, this many jobs of each of three kinds: in one
/// sequence, after one job, and in a batch that comes after that job.
fn store_blocked_jobs(redis: &RedisServer, each_kind: usize) {
    let (mut commands, mut connection) = (redis::pipe(), redis.connection());
    let first = job("first", json!({ "track": true, "sequence": "s" }));
    status(&mut commands, "first", &[("state", "enqueued"), ("queue", "default"), ("job", &first)]);
    status(&mut commands, "b", &[("state", "blocked"), ("is_batch", "1")]);
    commands
        .lpush("queue:default", &first)
        .rpush("reverk:sequence:s", format!("[\"first\",\"default\",false]\n{first}"))
        .zadd("reverk:sequences", "s", 1)
        .hset_multiple("reverk:batch:b", &[("phase", "closed"), ("is_blocked", "1")])
        .hset_multiple("reverk:links:b", &[("after", "first"), ("is_batch", "1")])
        .zadd("reverk:awaits:b", "first", 0)
        .zadd("reverk:dependants:first", "b", 1);
    for n in 0..each_kind {
        let (id, extras) = (format!("turn-{n}"), json!({ "sequence": "s" }));
        let entry = format!("{}\n{}", json!([id, "default", false]), job(&id, extras));
        commands.rpush("reverk:sequence:s", entry);

        let (id, extras) = (format!("member-{n}"), json!({ "batch": "b" }));
        commands.hset("reverk:batch-pending:b", &id, format!("H{}", packed(&id, &extras)));
        commands.lpush("reverk:batch-reach:b", &id);

        let (id, extras) = (format!("after-{n}"), json!({ "track": true, "after": ["first"] }));
        let bytes = job(&id, extras.clone());
        status(&mut commands, &id, &[("state", "blocked"), ("queue", "default"), ("job", &bytes)]);
        let links = [("after", "first"), ("job", &packed(&id, &extras))];
        commands.hset_multiple(format!("reverk:links:{id}"), &links);
        commands.zadd(format!("reverk:awaits:{id}"), "first", 0);
        // That release could give several dependants one place.
        commands.zadd("reverk:dependants:first", &id, 1 + n / 7);
        if n % 1000 == 0 || n + 1 == each_kind {
            std::mem::take(&mut commands).exec(&mut connection).unwrap();
        }
    }
}

#[test]
fn blocked_jobs_that_take_many_steps_all_run_and_keep_their_order() {
    const EACH_KIND: usize = 700;
    let (redis, log) = (RedisServer::start(), Log::new());
    store_blocked_jobs(&redis, EACH_KIND);
    let _node = app::runner(Config::new(redis.url()), false, log.writer()).start().unwrap();
    // The sequence takes its turns one by one, which is slow on a busy machine.
    for jobs in (0..3 * EACH_KIND).step_by(100) {
        wait_until("more jobs to run", || log.len() >= jobs);
    }
    let ran = log.wait_for_len(3 * EACH_KIND + 1);
    assert_eq!(ran[0], "first");
    let turns = Vec::from_iter(ran.iter().filter_map(|label| label.strip_prefix("turn-")));
    assert_eq!(turns, Vec::from_iter((0..EACH_KIND).map(|n| n.to_string())));
    assert_eq!(std::collections::BTreeSet::from_iter(&ran).len(), ran.len());
    assert_no_old_key_is_left(&redis);
}

#[test]
#[ignore = "takes minutes, and a gigabyte"]
fn a_million_blocked_jobs() {
    const EACH_KIND: usize = 333_334;
    let redis = RedisServer::start();
    store_blocked_jobs(&redis, EACH_KIND);
    let (started, config) = (Instant::now(), Config::new(redis.url()));
    let migration = thread::spawn(|| migrate(config.timeout(Duration::from_secs(60))));
    // Redis's own CPU time, which a busy machine does not inflate.
    let (mut connection, mut samples) = (redis.connection(), Vec::<(u64, Duration)>::new());
    while !migration.is_finished() {
        let info: InfoDict = redis::cmd("INFO").arg("everything").query(&mut connection).unwrap();
        let seconds = ["used_cpu_user", "used_cpu_sys"].map(|name| info.get::<f64>(name).unwrap());
        let scripts = info.get::<String>("cmdstat_evalsha").unwrap_or_default();
        let steps = scripts.split(['=', ',']).nth(1).map_or(0, |calls| calls.parse().unwrap());
        samples.push((steps, Duration::from_secs_f64(seconds.iter().sum())));
    }
    migration.join().unwrap();
    let single_steps = samples.windows(2).filter(|pair| pair[1].0 == pair[0].0 + 1);
    let stalls = sorted(single_steps.map(|pair| pair[1].1.saturating_sub(pair[0].1)));
    println!(
        "took {:?} and {} steps. Of {} timed alone, the median is {:?} and the longest are {:?}",
        started.elapsed(),
        samples.last().unwrap().0,
        stalls.len(),
        stalls[stalls.len() / 2],
        &stalls[stalls.len() - 10..]
    );

    assert_eq!(redis.zcard("reverk:blocked:default"), 3 * EACH_KIND);
    assert_eq!(redis.llen("reverk:turns:s"), EACH_KIND + 1);
    assert_eq!(redis.zcard("reverk:batch-visits:b"), EACH_KIND);
    assert_no_old_key_is_left(&redis);
}
