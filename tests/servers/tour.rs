//! Uses every feature that talks to Redis, through the public API alone, in the namespace `app`.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use reverk::admin::{Admin, Place, Totals};
use reverk::{Config, Cron, JobError, JobOptions, NewJob, Rate, Runner, Unique};

use crate::rig::job;
use crate::support::{RedisServer, wait_for_value, wait_until};

const HOUR: Duration = Duration::from_secs(3600);

/// Leaves what only a crash leaves: a dead node's jobs, and a list that no node owns.
pub fn prepare(redis: &RedisServer) {
    redis.run(&["SADD", "app:verk_nodes", "crashed"]);
    redis.run(&["SADD", "app:verk:node:crashed:queues", "default"]);
    redis.lpush("app:inprogress:default:crashed", r#"{"class":"Fail","args":[],"jid":"1"}"#);
    redis.lpush("app:inprogress:default:forgotten", r#"{"class":"Ping","args":[],"jid":"2"}"#);
    // One that has crashed often enough to be run apart.
    let suspect = r#"{"class":"Hold","args":[],"jid":"3"}"#;
    redis.lpush("app:queue:default", suspect);
    let digest = sha1_smol::Sha1::from(suspect).digest().to_string();
    redis.run(&["HSET", "app:reverk:crashes:default", &digest, "2"]);
    redis.zadd("app:dead", 1.0, r#"{"class":"Ancient","args":[]}"#);
}

pub fn use_every_feature(config: &Config) {
    let admin = Admin::new(config.clone()).unwrap();
    enqueue(&admin);
    run(config, &admin);
    take_steps(config, &admin);
    operate(&admin);
}

fn on(queue: &str, class: &str) -> NewJob {
    job(class).options(JobOptions::new().queue(queue))
}

fn enqueue(admin: &Admin) {
    let client = admin.client();
    let unique = |number: u32| {
        let options = JobOptions::new().unique(Unique::by_key("one").newest_wins());
        NewJob::untyped("Ping", &[number]).unwrap().options(options)
    };
    client.push(unique(1)).unwrap();
    assert!(client.push(unique(2)).unwrap().is_duplicate());
    assert_eq!(admin.list(&Place::queue("default"), 0, 10).unwrap().entries.len(), 2);
    client
        .push_all([
            job("Ping").delay(Duration::from_millis(50)),
            job("Ping").delay(HOUR),
            job("Fail").options(JobOptions::new().unique(Unique::by_args().until_finished())),
            job("Fail").options(JobOptions::new().retries(0)),
            job("Snooze"),
            on("limited", "Ping"),
            on("limited", "Ping"),
            on("idle", "Ping"),
            on("idle", "Ping"),
        ])
        .unwrap();
}

fn run(config: &Config, admin: &Admin) {
    let has_ticked = Arc::new(AtomicBool::new(false));
    let ticked = Arc::clone(&has_ticked);
    let runner = Runner::new(config.clone())
        .queues(["default", "limited"])
        .heartbeat(Duration::from_secs(1))
        .shutdown_timeout(Duration::ZERO)
        .node_id("fixed")
        .sidekiq_presence(true)
        .limit("limited", 1)
        .rate_limit("limited", Rate::new(100, Duration::from_secs(1)))
        .cron(Cron::untyped("* * * * * *", job("Tick")))
        .register_untyped("Ping", |_: Vec<u32>, _| Ok(()))
        .register_untyped("Fail", |(): (), _| Err(JobError::retry_in(HOUR, "no")))
        .register_untyped("Snooze", |(): (), _| Err(JobError::snooze(HOUR)))
        .register_untyped("Hold", |(): (), context| Ok(context.sleep(HOUR)?))
        .register_untyped("Tick", move |(): (), _| {
            ticked.store(true, SeqCst);
            Ok(())
        })
        .start()
        .unwrap();

    let is_forgotten = |orphan: &reverk::admin::Orphan| orphan.node == "forgotten";
    let orphan = admin.orphans().unwrap().into_iter().find(is_forgotten).unwrap();
    admin.restore(&orphan).unwrap();
    wait_for_value(
        "(enqueued, busy, scheduled, retry, dead, recovered)",
        (2, 1, 2, 2, 1, 2),
        || {
            let Totals { enqueued, busy, scheduled, retry, dead, recovered, .. } =
                admin.totals().unwrap();
            (enqueued, busy, scheduled, retry, dead, recovered)
        },
    );
    wait_until("a cron tick", || has_ticked.load(SeqCst));
    wait_until("the node's report", || {
        admin.nodes().unwrap().iter().any(|node| !node.running.is_empty())
            && admin.cron().unwrap().len() == 1
    });
    operate_cron(admin);
    runner.shutdown().unwrap();
    assert!(admin.class_metrics(HOUR).unwrap().iter().any(|class| class.class == "Tick"));
}

fn take_steps(config: &Config, admin: &Admin) {
    let runner = Runner::new(config.clone())
        .queues(["steps"])
        .register_untyped("Ping", |(): (), _| Ok(()))
        .register_untyped("Saga", |(): (), context| {
            context.step_at_most_once("charge", || Ok(()))?;
            context.receive::<u32>("never", Duration::from_millis(20))?;
            context.receive::<u32>("go", HOUR)?;
            context.child("child", on("steps", "Ping"))
        });
    let client = admin.client();
    client.push(on("steps", "Saga").id("saga")).unwrap();
    client.send_once("saga", "go", &1, "key").unwrap();
    let node = runner.start().unwrap();
    client.wait("saga", Duration::from_secs(40)).unwrap().result::<()>().unwrap();
    node.shutdown().unwrap();
}

fn operate_cron(admin: &Admin) {
    let in_code = admin.cron_names().unwrap().remove(0);
    admin.put_cron(Cron::untyped("* * * * * *", job("Tick")).name("stored")).unwrap();
    wait_until("a stored entry's tick", || {
        admin.cron_entry("stored").unwrap().unwrap().last_tick.is_some()
    });
    for name in [&in_code, "stored"] {
        assert!(admin.pause_cron(name).unwrap() && admin.resume_cron(name).unwrap());
    }
    assert!(admin.remove_cron("stored").unwrap());
}

fn operate(admin: &Admin) {
    admin.pause("idle").unwrap();
    admin.set_limit("idle", Some(3)).unwrap();
    admin.set_rate_limit("idle", Some(Rate::new(5, Duration::from_secs(1)))).unwrap();
    assert!(admin.queues().unwrap().iter().any(|queue| queue.is_paused && queue.limit == Some(3)));
    admin.resume("idle").unwrap();
    assert_eq!(admin.history(2).unwrap().iter().map(|day| day.failed).sum::<u64>(), 3);
    admin.now().unwrap();

    let first = |place: &Place| admin.list(place, 0, 1).unwrap().entries.remove(0);
    assert!(admin.find(&first(&Place::Dead).id()).unwrap().is_some());
    assert!(admin.retry_now(&first(&Place::Dead)).unwrap());
    assert_eq!(admin.retry_all(&Place::Retry).unwrap(), 2);
    assert!(admin.delete(&first(&Place::queue("idle"))).unwrap());
    assert_eq!(admin.clear(&Place::queue("idle")).unwrap(), 1);
    assert_eq!(admin.clear(&Place::Scheduled).unwrap(), 2);
}
