//! Limits hold for the fleet, because shard 0 lends their slots and starts. No job leaves its shard.

use reverk::{Config, Context, JobError, Rate};
use serde_json::json;

use super::*;
use crate::support::{Proxy, containing, stays, wait_until};

fn put(fleet: &Fleet, shard: usize, class: &str, label: &str) -> String {
    let job = job(class, json!([label]));
    fleet.redis.lpush(&key(shard, "queue:default"), &job);
    job
}

fn lent(fleet: &Fleet) -> usize {
    fleet.redis.query::<Vec<usize>>(&["HVALS", "reverk:lent:default"]).iter().sum()
}

#[test]
fn a_concurrency_limit_is_not_multiplied_and_the_jobs_stay_on_their_shards() {
    let fleet = sharded();
    fleet.push_many(200, hold);
    let _nodes = [(); 2].map(|()| runner(&fleet).threads(8).limit("default", 3).start().unwrap());

    fleet.settle_at(3);
    let waiting = lengths(&fleet.redis, "queue:default");
    assert!(waiting.iter().all(|jobs| (47..=50).contains(jobs)), "{waiting:?}");
    fleet.assert_no_spinning("the limit is full", || fleet.started.len() == 3);
    fleet.release("");
    wait_for_all_processed(&fleet.redis, 200);
    // These come to nodes that are waiting on every shard.
    fleet.push_many(64, |n| note(200 + n));
    wait_for_all_processed(&fleet.redis, 264);
    assert_each_ran_once(&fleet, 264);
    wait_for_value("slots on loan", 0, || lent(&fleet));
}

#[test]
fn a_limit_follows_an_operator_up_and_away() {
    let fleet = sharded();
    fleet.push_many(64, hold);
    let _node = runner(&fleet).threads(8).limit("default", 0).start().unwrap();
    fleet.settle_at(0);
    fleet.admin.set_limit("default", Some(5)).unwrap();
    fleet.settle_at(5);
    fleet.admin.set_limit("default", None).unwrap();
    fleet.settle_at(8);
    wait_for_value("slots on loan", 0, || lent(&fleet));
}

#[test]
fn one_slot_goes_round_the_shards() {
    let fleet = sharded();
    fleet.admin.set_limit("default", Some(1)).unwrap();
    for (shard, _) in pairs(&[0, 1, 2, 3], &[(); 100]) {
        put(&fleet, shard, "Slow", &shard.to_string());
    }
    let write = fleet.started.writer();
    let slow = move |(label,): (String,), context: &Context| {
        write(label);
        Ok(context.sleep(ms(3))?)
    };
    let _node = runner(&fleet).threads(4).register_untyped("Slow", slow).start().unwrap();

    let first = &fleet.started.wait_for_len(160)[..160];
    let counts = ["0", "1", "2", "3"].map(|shard| first.iter().filter(|it| *it == shard).count());
    assert!(counts.iter().all(|jobs| *jobs >= 16), "{counts:?}");
}

#[test]
fn a_rate_limit_is_neither_multiplied_nor_wasted_on_short_shards() {
    let fleet = sharded();
    let rate = Rate::new(5, HOUR);
    let _node = idle(&fleet, runner(&fleet).threads(8).rate_limit("default", rate), 1);
    for shard in [1, 2, 3] {
        put(&fleet, shard, "Note", "alone");
        fleet.started.wait_for_len(shard);
    }
    fleet.push_many(64, note);
    fleet.settle_at(5);
}

#[test]
fn a_limited_queue_drains_although_no_replica_confirms_anything() {
    let fleet = sharded();
    fleet.push_many(1500, note);
    let runner = Runner::new(fleet.config().shards(SHARDS).wait_replicas(1)).threads(32);
    let runner = runner.register_untyped("Note", |_: (String,), _| Ok(()));
    let _node = runner.limit("default", 50).start().unwrap();
    wait_for_all_processed(&fleet.redis, 1500);
}

#[test]
fn a_job_keeps_its_checkpoint_when_its_queue_gets_a_limit() {
    let (fleet, resumed) = (sharded(), Log::new());
    let (admin, write) = (fleet.admin.clone(), resumed.writer());
    let steps = move |_: (String,), context: &Context| {
        let step = context.resume::<u32>()?;
        write(step);
        if step.is_some() {
            return Ok(());
        }
        context.checkpoint(&7)?;
        admin.set_limit("default", Some(1))?;
        Err(JobError::retry_in(ms(1), "again"))
    };
    let _node = runner(&fleet).register_untyped("Steps", steps).start().unwrap();
    put(&fleet, 2, "Steps", "only");
    assert_eq!(resumed.wait_for_len(2), [None, Some(7)]);
}

#[test]
fn a_job_keeps_its_count_of_crashes_and_a_suspect_spends_one_start() {
    let fleet = sharded();
    fleet.admin.set_rate_limit("default", Some(Rate::new(2, HOUR))).unwrap();
    let plant = |shard: usize, label: &str, crashes: &str| {
        let digest = sha1_smol::Sha1::from(put(&fleet, shard, "Note", label)).digest().to_string();
        fleet.redis.run(&["HSET", &key(shard, "reverk:crashes:default"), &digest, crashes]);
    };
    plant(1, "poison", "5");
    plant(2, "suspect", "2");
    let _node = runner(&fleet).start().unwrap();
    wait_for_value("dead jobs", 1, || fleet.redis.zcard(&key(1, "dead")));
    fleet.wait_for_start("suspect");
    assert_eq!(fleet.started.all(), ["suspect"]);
    // The poison job was a suspect too, so its turn has cost a start.
    wait_for_value("starts logged", 2, || fleet.redis.llen("reverk:rate-log:default"));
    plant(3, "too late", "2");
    fleet.settle_at(1);
}

fn through(fleet: &Fleet, proxy: &Proxy) -> Runner {
    let config = Config::new(proxy.url()).shards(SHARDS).timeout(ms(500));
    let write = fleet.started.writer();
    let hold = move |(label,): (String,), context: &Context| {
        write(label);
        Ok(context.sleep(HOUR)?)
    };
    let runner = Runner::new(config).heartbeat(ms(STEADY_MS)).shutdown_timeout(ms(0));
    runner.limit("default", 1).register_untyped("Hold", hold)
}

#[test]
fn a_dead_nodes_slot_is_lent_again() {
    let fleet = sharded();
    let proxy = Proxy::start(fleet.redis.address());
    let _cut_off = through(&fleet, &proxy).start().unwrap();
    put(&fleet, 3, "Hold", "first");
    fleet.wait_for_start("first");
    put(&fleet, 1, "Note", "second");
    let _peer = runner(&fleet).heartbeat(ms(STEADY_MS)).start().unwrap();
    fleet.settle_at(1);

    fleet.release("");
    proxy.refuse_connections();
    proxy.cut_links();
    assert_eq!(sorted(fleet.started.wait_for_len(3)), ["first", "first", "second"]);
    wait_for_value("slots on loan", 0, || lent(&fleet));
}

#[test]
fn a_loan_is_recorded_again_if_shard_0_forgets_it_and_a_late_request_changes_nothing() {
    let fleet = sharded();
    let proxy = Proxy::start(fleet.redis.address());
    let _node = through(&fleet, &proxy).start().unwrap();
    put(&fleet, 1, "Unknown", "warm-up");
    wait_until("the script to be known", || {
        fleet
            .redis
            .keys("reverk:session:*")
            .iter()
            .any(|session| fleet.redis.query::<bool>(&["HEXISTS", session, "loan:default"]))
    });
    wait_for_value("jobs left", (0, 0), || (fleet.admin.totals().unwrap().enqueued, lent(&fleet)));

    // This one asks for a slot, and arrives when the node's job has the only one.
    let late = proxy.hold_request(containing("\"running\":0"));
    put(&fleet, 2, "Hold", "long");
    late.wait_until_held();
    fleet.wait_for_start("long");
    fleet.redis.run(&["SET", "reverk:limit:default", "0"]);
    late.deliver();
    stays(A_WHILE, "the slot is on loan", || lent(&fleet) == 1);

    fleet.redis.run(&["DEL", "reverk:lent:default"]);
    wait_for_value("slots on loan", 1, || lent(&fleet));
}

#[test]
fn jobs_that_an_earlier_release_left_half_forwarded_each_run_once() {
    let fleet = sharded();
    fleet.admin.set_limit("default", Some(1)).unwrap();
    let stage = |shard: usize, labels: [&str; 2]| {
        let jobs = labels.map(|label| job("Note", json!([label])));
        fleet.redis.run(&["RPUSH", &key(shard, "reverk:outbox:default"), &jobs[0], &jobs[1]]);
        fleet.redis.run(&["HSET", &key(shard, "reverk:outboxes"), "default", "5f1c09ab"]);
        jobs
    };
    // Shard 0 has an older batch from shard 1, this one from shard 2, and none from shard 3.
    stage(1, ["a1", "a2"]);
    push_all(&fleet.redis, "queue:default", &stage(2, ["b1", "b2"]));
    stage(3, ["c1", "c2"]);
    fleet.redis.run(&["HSET", "reverk:forwarded", "1:default", "older", "2:default", "5f1c09ab"]);

    let _node = runner(&fleet).heartbeat(ms(STEADY_MS)).start().unwrap();
    wait_for_value("outboxes", 0, || fleet.redis.keys("*outbox*").len());
    fleet.settle_at(6);
    assert_each_ran_once(&fleet, 6);
    let of_shard_1 = fleet.started.all().into_iter().filter(|label| label.starts_with('a'));
    assert_eq!(Vec::from_iter(of_shard_1), ["a1", "a2"]);
}
