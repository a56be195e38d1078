//! Jobs go both ways between Sidekiq and us, and Sidekiq's API and dashboard read what we write.

use std::time::Duration;

use reverk::admin::{Admin, Filter, Place};
use reverk::{Client, Config, Context, Job, JobOptions, NewJob, Runner, Unique};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::ruby::{APP, make_due, ruby, sidekiq};
use crate::support::{DEADLINE, Node, RedisServer, wait_for_value};

/// Values that a careless trip through JSON would change. It is both Ruby and JSON.
const AWKWARD: &str = r#"[1,"a/é",9007199254740993,1.0,[],{}]"#;

#[test]
fn ruby_enqueues_and_schedules_and_we_run() {
    let redis = RedisServer::start();
    ruby(
        &redis,
        &format!(
            "Echo.perform_async(*{AWKWARD})
             Echo.perform_in(1, 'later')
             Echo.perform_in(3600, 'much later')
             Sidekiq::Client.push_bulk('class' => Echo, 'args' => (1..200).map {{ |n| ['bulk', n] }})"
        ),
    );

    let node = Node::worker(&redis.url()).spawn();

    node.wait_for_line(&format!("echo {AWKWARD}"));
    node.wait_for_line(r#"echo ["later"]"#);
    wait_for_value("bulk jobs run", 200, || node.count_lines(r#"echo ["bulk""#));
    assert_eq!(redis.zjobs("schedule")[0]["args"], json!(["much later"]));
}

#[test]
fn rubys_positional_arguments_fit_a_tuple_struct() {
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Charge(u64, String);
    impl Job for Charge {
        const NAME: &'static str = "Billing::Charge";
    }
    let redis = RedisServer::start();
    let id =
        ruby(&redis, "Sidekiq::Client.push('class' => 'Billing::Charge', 'args' => [7, 'EUR'])");
    let (ran, runs) = crossbeam_channel::unbounded();

    let _runner = Runner::new(Config::new(redis.url()))
        .register(move |job: Charge, context: &Context| Ok(ran.send((job, json!(context.id())))?))
        .start()
        .unwrap();

    assert_eq!(runs.recv_timeout(DEADLINE), Ok((Charge(7, "EUR".into()), id)));
}

#[test]
fn we_enqueue_and_schedule_and_ruby_runs() {
    let redis = RedisServer::start();
    let client = Client::new(Config::new(redis.url())).unwrap();
    let echo = |args| NewJob::untyped_json("Echo", args).unwrap();
    let with_extras = JobOptions::new().unique(Unique::by_args()).timeout(Duration::from_secs(9));
    client.push(echo(AWKWARD)).unwrap();
    client.push(echo(r#"["extras"]"#).options(with_extras)).unwrap();
    client.push(echo(r#"["later"]"#).delay(Duration::from_secs(3600))).unwrap();

    let sidekiq = sidekiq(APP, &redis, "default");

    sidekiq.wait_for_line(&format!("echo {AWKWARD}"));
    sidekiq.wait_for_line(r#"echo ["extras"]"#);
    make_due(&redis, "schedule");
    ruby(&redis, "poll");
    sidekiq.wait_for_line(r#"echo ["later"]"#);
}

#[test]
fn sidekiqs_api_and_dashboard_read_our_queues_sets_and_counters() {
    let redis = RedisServer::start();
    let client = Client::new(Config::new(redis.url())).unwrap();
    let push = |class, label: &str, options| {
        client.push(NewJob::untyped(class, &[label]).unwrap().options(options)).unwrap()
    };
    push("Noop", "done", JobOptions::new());
    push("Panic", "will-retry", JobOptions::new());
    push("Fail", "has-died", JobOptions::new().retries(0));
    let waiting = push("Echo", "is-waiting", JobOptions::new().queue("idle"));
    let hour = Duration::from_secs(3600);
    client.push(NewJob::untyped("Echo", &["is-scheduled"]).unwrap().delay(hour)).unwrap();
    let node = Node::worker(&redis.url()).spawn();
    wait_for_value("jobs processed", 3, || redis.counter("stat:processed"));
    // The dashboard asks more of a job that has failed twice.
    make_due(&redis, "retry");
    wait_for_value("jobs processed", 4, || redis.counter("stat:processed"));
    node.stop();

    let seen = ruby(
        &redis,
        "stats, days = Sidekiq::Stats.new, Sidekiq::Stats::History.new(2)
         idle, again, dead = Sidekiq::Queue.new('idle'), Sidekiq::RetrySet.new.first, Sidekiq::DeadSet.new.first
         key = ->(job) { \"#{job.score}-#{job.jid}\" }
         { totals: [stats.processed, stats.failed, stats.enqueued, stats.scheduled_size, stats.retry_size, stats.dead_size],
           days: [days.processed.values.sum, days.failed.values.sum],
           waiting: idle.map { |job| [job.jid, job.klass, job.args] },
           latency_is_sane: idle.latency.between?(0, 300),
           minutes_to_go: ((Sidekiq::ScheduledSet.new.first.at - Time.now) / 600).round * 10,
           again: [again['retry_count'], again['error_class'], again['error_message']],
           dead: [dead.klass, dead['error_message']],
           pages_without_their_job: {
             '/queues/idle' => 'is-waiting', '/scheduled' => 'is-scheduled',
             '/retries' => 'will-retry', \"/retries/#{key.(again)}\" => 'will-retry',
             '/morgue' => 'has-died', \"/morgue/#{key.(dead)}\" => 'has-died',
           }.reject { |path, label| page(path).include?(label) } }",
    );

    let expected = json!({
        "totals": [4, 3, 1, 1, 1, 1],
        "days": [4, 3],
        "waiting": [[waiting.id(), "Echo", ["is-waiting"]]],
        "latency_is_sane": true,
        "minutes_to_go": 60,
        "again": [1, "Panic", "panicked: will-retry"],
        "dead": ["Fail", "has-died"],
        "pages_without_their_job": {},
    });
    assert_eq!(seen, expected);
}

#[test]
fn each_side_revives_the_others_dead_jobs() {
    let redis = RedisServer::start();
    let admin = Admin::new(Config::new(redis.url())).unwrap();
    ruby(&redis, "Fail.set(retry: 0, queue: 'ruby').perform_async('in Ruby')");
    ruby(&redis, "Fail.set(retry: 0).perform_async('in Rust')");
    let _fleet = (sidekiq(APP, &redis, "ruby"), Node::worker(&redis.url()).spawn());
    let retry_counts = || {
        let mut dead = redis.zjobs("dead");
        dead.sort_by_key(|job| job["error_message"].to_string());
        dead.iter().map(|job| job["retry_count"].clone()).collect::<Vec<_>>()
    };
    wait_for_value("retry counts of the dead", [0, 0], retry_counts);

    let of_ruby = admin
        .entries(&Place::Dead)
        .matching(Filter::new().text("in Ruby"))
        .next()
        .unwrap()
        .unwrap();
    assert_eq!(of_ruby.job().unwrap().error_class.as_deref(), Some("RuntimeError"));
    assert!(admin.retry_now(&of_ruby).unwrap());
    wait_for_value("retry counts of the dead", [1, 0], retry_counts);

    // Sidekiq's Retry button takes one off the count, so only the time shows the second run.
    let enqueued_at = || {
        let job = redis.zjobs("dead").into_iter().find(|job| job["queue"] == "default")?;
        job["enqueued_at"].as_f64()
    };
    let first = enqueued_at();
    ruby(&redis, "Sidekiq::DeadSet.new.find { |job| job.queue == 'default' }.retry");
    wait_for_value("our job has died again", true, || enqueued_at() > first);
    assert_eq!(retry_counts(), [1, 0]);
}
