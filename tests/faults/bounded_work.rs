//! Large jobs, many queues and missing permissions must not make any step large or any job vanish.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use reverk::NewJob;
use reverk::admin::Place;
use serde_json::json;

use crate::kit::*;
use crate::support::{Node, Proxy, RedisServer, example_binary, stays, wait_for_value, wait_until};
use crate::tasks::{Ending, Tasks, gated, task};

const MIB: usize = 1 << 20;

fn number(redis: &RedisServer, field: &str) -> usize {
    redis.info(field).unwrap().parse().unwrap()
}

fn large(n: usize, bytes: usize) -> String {
    let job = gated(&n.to_string(), Ending::Done);
    format!(r#"{},"padding":"{}"}}"#, &job[..job.len() - 1], "x".repeat(bytes))
}

/// Counts the bytes that Redis sends from here on.
fn bytes_sent_since(redis: &RedisServer) -> impl Fn() -> usize {
    let before = number(redis, "total_net_output_bytes");
    move || number(redis, "total_net_output_bytes") - before
}

/// The counts in the session show that the list is as the node left it.
#[test]
fn a_node_that_holds_large_jobs_reconnects_without_reading_them_again() {
    let (redis, tasks) = (RedisServer::start(), Tasks::new());
    let proxy = Proxy::start(redis.address());
    (0..8).for_each(|n| redis.lpush("queue:default", large(n, 2 * MIB)));
    let _node = tasks.runner(&proxy.url()).threads(9).start().unwrap();
    tasks.wait_for_running(8);
    wait_until_a_node_waits_for_jobs(&redis);
    let epoch = || redis.query::<String>(&["HGET", &redis.keys("reverk:session:*")[0], "epoch"]);
    let (first, sent) = (epoch(), bytes_sent_since(&redis));

    proxy.cut_links();
    wait_until("a new epoch", || epoch() != first);
    tasks.release_all();
    wait_for_processed(&redis, 8);
    assert_eq!(tasks.starts().len(), 8);
    assert!(sent() < MIB, "{} bytes", sent());
}

#[test]
fn a_list_that_has_to_be_compared_is_read_in_parts() {
    let (redis, tasks) = (RedisServer::start(), Tasks::new());
    let proxy = Proxy::start(redis.address());
    (0..8).for_each(|n| redis.lpush("queue:default", large(n, MIB)));
    let node = tasks.runner(&proxy.url()).threads(8).start().unwrap();
    tasks.wait_for_running(8);
    let reads = Arc::new(AtomicUsize::new(0));
    let counted = Arc::clone(&reads);
    let _counter = proxy.hold_request(move |request| {
        let is_read = crate::support::containing("\"skip\"")(request);
        counted.fetch_add(is_read.into(), SeqCst) == usize::MAX
    });

    redis.run(&["HDEL", &format!("reverk:session:{}", node.node_id()), "epoch"]);
    tasks.release_all();
    wait_for_processed(&redis, 8);
    assert_eq!(tasks.starts().len(), 8);
    assert!(reads.load(SeqCst) >= 8, "{reads:?} reads");
}

/// Sizes are unknown until read, so only short reads keep to a budget in any order. With no
/// threshold, the slow log lists every command of every script.
#[test]
fn tiny_jobs_followed_by_large_ones_are_read_a_few_at_a_time() {
    let (redis, tasks) = (RedisServer::start(), Tasks::new());
    let tiny = (0..81).map(|n| task(&n.to_string(), Ending::Done));
    for (at, job) in tiny.chain((0..20).map(|n| large(n, MIB / 2))).enumerate() {
        redis.zadd("schedule", at as f64, job);
    }
    push_all(&redis, "queue:default", &vec![task("warm-up", Ending::Done); 3000]);
    redis.run(&["CONFIG", "SET", "slowlog-log-slower-than", "0"]);
    redis.run(&["CONFIG", "SET", "slowlog-max-len", "100000"]);
    tasks.release_all();
    let _node = tasks.runner(&redis.url()).start().unwrap();
    wait_for_processed(&redis, 3101);

    let log: Vec<Vec<redis::Value>> = redis.query(&["SLOWLOG", "GET", "100000"]);
    let reads = log.iter().filter_map(|entry| {
        let words: Vec<Vec<u8>> = redis::from_redis_value_ref(&entry[3]).unwrap();
        let word = |at: usize| String::from_utf8_lossy(&words[at]).into_owned();
        let number = |at: usize| word(at).parse::<i64>().unwrap();
        match &*word(0) {
            "RPOP" => Some((number(2), 8)),
            "ZRANGE" | "LRANGE" if !words.ends_with(&[b"WITHSCORES".to_vec()]) => {
                Some((number(3) - number(2) + 1, 1))
            }
            _ => None,
        }
    });
    let reads: Vec<_> = reads.collect();
    assert!(reads.contains(&(8, 8)) && reads.contains(&(1, 1)), "both kinds of read are seen");
    assert_eq!(reads.iter().find(|(jobs, most)| jobs > most), None);
}

#[test]
fn a_queue_in_which_reverk_has_put_a_large_job_is_popped_one_job_at_a_time() {
    each([Duration::ZERO, Duration::from_millis(1)], |delay| {
        let (redis, tasks) = (RedisServer::start(), Tasks::new());
        let client = client(&redis.url());
        let enqueue =
            |job: &str| client.push(NewJob::from_json(job).unwrap().delay(delay)).unwrap();
        enqueue(&large(0, MIB / 2));
        assert!(!redis.exists("reverk:large:default"));
        enqueue(&large(1, MIB));
        let mover = tasks.runner(&redis.url()).queues(["elsewhere"]).start().unwrap();
        wait_for_value("queued jobs", 2, || redis.query::<usize>(&["LLEN", "queue:default"]));
        mover.shutdown().unwrap();
        let tiny = task("tiny", Ending::Done);
        (0..300).for_each(|_| redis.run(&["RPUSH", "queue:default", &tiny]));

        redis.run(&["CONFIG", "SET", "slowlog-log-slower-than", "0"]);
        redis.run(&["CONFIG", "SET", "slowlog-max-len", "100000"]);
        tasks.release_all();
        let _node = tasks.runner(&redis.url()).start().unwrap();
        wait_for_processed(&redis, 302);
        let log: Vec<Vec<redis::Value>> = redis.query(&["SLOWLOG", "GET", "100000"]);
        let commands = log.iter().map(|entry| redis::from_redis_value_ref(&entry[3]).unwrap());
        let pops = commands.filter(|words: &Vec<Vec<u8>>| words[0] == b"RPOP");
        let counts = BTreeSet::from_iter(pops.map(|words| words[2].clone()));
        assert_eq!(counts, BTreeSet::from([b"1".to_vec()]));
    });
}

#[test]
fn a_node_with_more_queues_than_open_files_serves_them_all_and_reaps() {
    let redis = RedisServer::start();
    let queues: Vec<_> = (0..1100).map(|n| format!("q{n}")).collect();
    let node = Node::program("sh", &redis.url()).args(["-c", "ulimit -n 128 && exec \"$0\""]);
    let node = node
        .args([example_binary("worker")])
        .queues(&queues.join(","))
        .heartbeat_ms(STEADY_MS)
        .spawn();
    wait_for_value("queues waited on", 16, || number(&redis, "blocked_clients"));

    plant_dead_node(&redis, "gone", "q700", &[job("Echo", json!(["recovered"]))]);
    node.wait_for_line(r#"echo ["recovered"]"#);
    for queue in ["q0", "q1099"] {
        redis.push_job(queue, "Echo", json!([queue]));
        node.wait_for_line(&format!(r#"echo ["{queue}"]"#));
    }
    assert!(number(&redis, "connected_clients") < 30);
    assert!(!node.logged("short of"), "{:?}", node.stderr());
}

#[test]
fn a_node_that_is_short_of_connections_says_so_and_still_reaps_and_serves() {
    let redis = RedisServer::start();
    let mut admin = redis.connection();
    let mut run = |words: &[&str]| redis::cmd(words[0]).arg(&words[1..]).exec(&mut admin).unwrap();
    run(&["LPUSH", "inprogress:q11:gone", &job("Echo", json!(["recovered"]))]);
    run(&["SADD", "verk:node:gone:queues", "q11"]);
    run(&["SADD", "verk_nodes", "gone"]);
    run(&["CONFIG", "SET", "maxclients", "10"]);

    let queues: Vec<_> = (0..12).map(|n| format!("q{n}")).collect();
    let node = Node::worker(&redis.url()).queues(&queues.join(",")).heartbeat_ms(STEADY_MS).spawn();
    node.wait_for_log("raise Redis's maxclients");
    node.wait_for_line(r#"echo ["recovered"]"#);
    for queue in &queues {
        run(&["LPUSH", &format!("queue:{queue}"), &job("Echo", json!([queue]))]);
        node.wait_for_line(&format!(r#"echo ["{queue}"]"#));
    }
}

/// Whichever write is denied, every job that has not run to its end is still somewhere in Redis.
#[test]
fn a_user_who_lacks_one_command_loses_no_job() {
    each(["rpush", "lpush", "ltrim", "lset", "lrem", "rpop", "zadd", "zrem", "hset"], |denied| {
        let (redis, tasks) = (RedisServer::start(), Tasks::new());
        redis.run(&["ACL", "SETUSER", "app", "on", ">secret", "~*", "+@all"]);
        let node = tasks
            .runner(&format!("redis://app:secret@{}", redis.address()))
            .threads(8)
            .start()
            .unwrap();
        push_all(
            &redis,
            "queue:default",
            &[gated("held-1", Ending::Done), gated("held-2", Ending::Done)],
        );
        tasks.wait_for_running(2);

        redis.run(&["ACL", "SETUSER", "app", &format!("-{denied}")]);
        redis.zadd("schedule", 1.0, gated("due", Ending::Done));
        let endings = [Ending::Done, Ending::Done, Ending::Done, Ending::Retry, Ending::Dead];
        let mut jobs = endings.map(|ending| task(&format!("{ending:?}"), ending)).to_vec();
        jobs.push(gated("held-3", Ending::Done));
        push_all(&redis, "queue:default", &jobs);

        let list = format!("inprogress:default:{}", node.node_id());
        let everything = "local all = {} \
            for _, key in ipairs(KEYS) do \
              local command = redis.call('TYPE', key).ok == 'list' and 'LRANGE' or 'ZRANGE' \
              all[#all + 1] = table.concat(redis.call(command, key, 0, -1)) \
            end return table.concat(all)";
        stays(ms(1200), "every job is in Redis", || {
            let all: String = redis.query(&[
                "EVAL",
                everything,
                "5",
                "queue:default",
                &list,
                "schedule",
                "retry",
                "dead",
            ]);
            ["held-1", "held-2", "held-3", "due", "Retry", "Dead"]
                .iter()
                .all(|label| all.contains(label))
        });
    });
}

#[test]
fn a_crash_count_goes_with_a_job_that_is_deleted() {
    let fleet = Fleet::start();
    let jobs = ["a", "b"]
        .map(|label| json!({"class": "Note", "args": [label], "queue": "default"}).to_string());
    plant_dead_node(&fleet.redis, "gone", "default", &jobs);
    let _reaper = reaper(&fleet.redis.url());
    wait_until_reaped(&fleet.redis, "gone");
    assert_eq!(fleet.redis.query::<usize>(&["HLEN", "reverk:crashes:default"]), 2);

    let place = Place::queue("default");
    assert!(fleet.admin.delete(&fleet.entries(&place)[0]).unwrap());
    assert_eq!(fleet.admin.clear(&place).unwrap(), 1);
    assert!(!fleet.redis.exists("reverk:crashes:default"));
}

/// The wait is twice the time that the job has waited so far, so each pass comes three times later.
#[test]
fn jobs_that_no_node_can_run_are_looked_at_ever_more_rarely() {
    let fleet = Fleet::start();
    let since = fleet.redis.now() - 30.0;
    let unknown_class = json!({"class": "New", "args": [], "reverk": {"unknown_since": since}});
    let unknown_feature = json!({"class": "Note", "args": ["a"], "reverk": {"unknown_since": since, "needs": ["later"]}});
    push_all(
        &fleet.redis,
        "queue:default",
        &[unknown_class.to_string(), unknown_feature.to_string()],
    );
    let _node = fleet.runner().start().unwrap();

    fleet.wait_for_jobs(&Place::Scheduled, 2);
    assert!(
        fleet.waits("schedule").iter().all(|wait| *wait > 40.0),
        "{:?}",
        fleet.waits("schedule")
    );
    assert_eq!(fleet.started.len(), 0);
}

#[test]
fn a_job_that_needs_a_feature_which_no_node_has_ends_in_dead_with_its_name() {
    let fleet = Fleet::start();
    let needing =
        |need| json!({"class": "Note", "args": [need], "reverk": {"needs": [need]}}).to_string();
    push_all(&fleet.redis, "queue:default", &["teleport", "unique"].map(needing));
    let _node = fleet.runner().unknown_class_timeout(ms(100)).start().unwrap();

    assert_contains(
        error_of(&fleet.wait_for_jobs(&Place::Dead, 1)[0]),
        "unknown feature: no node knew teleport",
    );
    assert_eq!(fleet.started.all(), ["unique"]);
}

#[test]
fn an_operator_who_lacks_one_command_loses_no_job() {
    let fleet = Fleet::start();
    let plain = json!({"class": "Note", "args": [], "jid": "j", "queue": "q"});
    let mut featured = plain.clone();
    featured["reverk"] = json!({"unique": {"digest": "d", "ttl_ms": 60_000}, "group": "g"});
    let writes = ["lpush", "rpush", "set", "zadd", "zrem", "hset", "hincrby"];
    for (job, denied) in
        writes.map(|write| (&featured, write)).into_iter().chain([(&plain, "lpush")])
    {
        fleet.redis.run(&["ACL", "SETUSER", "default", "+@all"]);
        fleet.redis.run(&["DEL", "dead"]);
        fleet.redis.zadd("dead", 1.0, job.to_string());
        fleet.redis.run(&["ACL", "SETUSER", "default", &format!("-{denied}")]);
        assert!(fleet.admin.retry_all(&Place::Dead).is_err(), "without {denied}");
        let sizes = [Place::Dead, Place::queue("q")].map(|place| fleet.entries(&place).len());
        assert_eq!(sizes, [1, 0], "without {denied}");
    }
    fleet.redis.run(&["ACL", "SETUSER", "default", "+@all"]);
    assert_eq!(fleet.admin.retry_all(&Place::Dead).unwrap(), 1);
}

#[test]
fn a_backlog_of_large_jobs_is_taken_without_scripts_and_small_ones_behind_it_with_them() {
    let (redis, tasks) = (RedisServer::start(), Tasks::new());
    (0..40).for_each(|n| redis.lpush("queue:default", large(n, MIB / 4)));
    push_all(&redis, "queue:default", &Vec::from_iter((40..540).map(|n| large(n, 0))));
    tasks.release_all();
    let _node = tasks.runner(&redis.url()).threads(1).start().unwrap();

    wait_for_processed(&redis, 540);

    assert_eq!(sorted(tasks.starts()), sorted((0..540).map(|n| n.to_string())));
    let stats = redis.info("cmdstat_blmove").unwrap();
    let moves: usize = stats["calls=".len()..stats.find(',').unwrap()].parse().unwrap();
    assert!((30..100).contains(&moves), "{stats}");
}

#[test]
fn clearing_takes_jobs_with_features_in_shorter_steps() {
    let steps = |job: fn(usize) -> reverk::NewJob| {
        let fleet = Fleet::start();
        fleet.push_many(1000, job);
        let before = fleet.calls("evalsha");
        assert_eq!(fleet.admin.clear(&Place::queue("default")).unwrap(), 1000);
        fleet.calls("evalsha") - before
    };
    assert!(steps(|n| note(n).options(options().track())) >= steps(note) + 8);
}

#[test]
fn a_bulk_enqueue_takes_shorter_steps_for_jobs_that_redis_stores_one_by_one() {
    let steps = |job: fn(usize) -> reverk::NewJob| {
        let fleet = Fleet::start();
        fleet.push(job(1000));
        let before = fleet.calls("evalsha");
        fleet.push_many(1000, job);
        fleet.calls("evalsha") - before
    };
    assert_eq!(steps(|n| note(n).options(options().track())), 2);
    assert_eq!(steps(|n| note(n).options(options().sequence(n.to_string()))), 2);
    assert_eq!(steps(|n| note(n).options(options().track()).delay(HOUR)), 5);
    assert_eq!(steps(|n| note(n).id(n.to_string())), 5);
}

/// Redis would have to read the job, and hash it, in the command that also stores it again.
#[test]
fn a_huge_job_is_buried_without_being_read() {
    let (redis, tasks) = (RedisServer::start(), Tasks::new());
    let _node = tasks.runner(&redis.url()).start().unwrap();
    wait_until_a_node_waits_for_jobs(&redis);
    redis.lpush("queue:default", gated(&"x".repeat(1 << 20), Ending::Dead));
    tasks.wait_for_running(1);
    wait_until_a_node_waits_for_jobs(&redis);

    tasks.release_all();

    wait_for_value("dead jobs", 1, || redis.zcard("dead"));
    assert!(!redis.query::<String>(&["INFO", "commandstats"]).contains("cmdstat_lindex"));
}
