//! A failing job is treated alike by Sidekiq and by us, and may change sides between attempts.

use reverk::{Client, Config, JobError, JobOptions, NewJob, Runner};
use serde_json::{Value, json};

use crate::ruby::{APP, make_due, ruby, sidekiq};
use crate::support::{DEADLINE, Node, Process, RedisServer, wait_for_value};

#[test]
fn a_job_that_fails_in_ruby_is_retried_here() {
    let redis = RedisServer::start();
    ruby(
        &redis,
        "Fail.set(queue: 'ruby', retry_queue: 'default', backtrace: 3).perform_async('x')",
    );
    let _sidekiq = sidekiq(APP, &redis, "ruby");
    wait_for_value("jobs awaiting a retry", 1, || redis.zcard("retry"));
    make_due(&redis, "retry");
    let (ran, runs) = crossbeam_channel::unbounded();

    let _runner = Runner::new(Config::new(redis.url()))
        .register_untyped("Fail", move |(text,): (String,), context| {
            Ok(ran.send((text, context.attempt()))?)
        })
        .start()
        .unwrap();

    assert_eq!(runs.recv_timeout(DEADLINE), Ok(("x".to_owned(), 2)));
}

#[test]
fn a_job_that_fails_here_is_retried_in_ruby() {
    let redis = RedisServer::start();
    ruby(&redis, "Echo.set(retry_queue: 'ruby').perform_async('second time')");
    let _runner = Runner::new(Config::new(redis.url()))
        .register_untyped("Echo", |_: Value, _| Err(JobError::retry("not here")))
        .start()
        .unwrap();
    wait_for_value("jobs awaiting a retry", 1, || redis.zcard("retry"));
    make_due(&redis, "retry");

    sidekiq(APP, &redis, "ruby").wait_for_line(r#"echo ["second time"]"#);
}

#[test]
fn attempts_on_both_sides_count_towards_one_limit() {
    let redis = RedisServer::start();
    let job = NewJob::untyped("Fail", &["again"]).unwrap().options(JobOptions::new().retries(2));
    Client::new(Config::new(redis.url())).unwrap().push(job).unwrap();
    let fails_once = |worker: Process, set: &str, count: u32, class: &str| {
        wait_for_value("the job's record", [json!([count, class])], || {
            let record = |job: &Value| json!([job["retry_count"], job["error_class"]]);
            redis.zjobs(set).iter().map(record).collect::<Vec<_>>()
        });
        worker.stop();
        make_due(&redis, "retry");
    };

    fails_once(Node::worker(&redis.url()).spawn(), "retry", 0, "JobError");
    ruby(&redis, "poll");
    fails_once(sidekiq(APP, &redis, "default"), "retry", 1, "RuntimeError");
    fails_once(Node::worker(&redis.url()).spawn(), "dead", 2, "JobError");

    assert_eq!((redis.counter("stat:failed"), redis.zcard("retry")), (3, 0));
}

#[test]
fn rubys_options_have_the_same_effect_on_either_side() {
    let fates = |start: &dyn Fn(&RedisServer) -> Process| {
        let redis = RedisServer::start();
        ruby(
            &redis,
            "{ default: {}, never: { retry: false }, zero: { retry: 0 },
               unmourned: { retry: 0, dead: false }, moved: { retry: 5, retry_queue: 'slow' },
               tagged: { tags: ['vip'] }, last: { retry: 3, retry_count: 2, failed_at: 1.5 },
               next_to_last: { retry: 3, retry_count: 1, failed_at: 1.5 },
             }.each { |name, options| Fail.set(options).perform_async(name.to_s) }
             Echo.perform_async",
        );
        let worker = start(&redis);
        worker.wait_for_line("echo []");
        worker.stop();
        ["retry", "dead"].map(|set| {
            let mut jobs: Vec<_> = redis.zjobs(set).into_iter().map(without_what_varies).collect();
            jobs.sort_by_key(|job| job["args"].to_string());
            jobs
        })
    };

    let ours = fates(&|redis| Node::worker(&redis.url()).threads(1).spawn());

    assert_eq!(ours, fates(&|redis| sidekiq(APP, redis, "default")));
    let names = ours.map(|jobs| Value::from_iter(jobs.iter().map(|job| job["args"][0].clone())));
    assert_eq!(
        json!(names),
        json!([["default", "moved", "next_to_last", "tagged"], ["last", "zero"]])
    );
}

/// Sidekiq 6 passes this option on without knowing it.
#[test]
fn retry_for_replaces_the_count_with_a_time() {
    let redis = RedisServer::start();
    ruby(
        &redis,
        "failed = { retry_count: 30, failed_at: Time.now.to_f - 1000 }
         Fail.set(retry_for: 5000, **failed).perform_async('in time')
         Fail.set(retry_for: 500, retry: 99, **failed).perform_async('too late')",
    );

    let _node = Node::worker(&redis.url()).spawn();

    wait_for_value("failures", 2, || redis.counter("stat:failed"));
    assert_eq!(redis.zjobs("retry")[0]["args"], json!(["in time"]));
    assert_eq!(redis.zjobs("dead")[0]["args"], json!(["too late"]));
}

/// Keeps the type of each field whose value differs from run to run, or by language.
fn without_what_varies(mut job: Value) -> Value {
    for name in ["jid", "error_class", "created_at", "enqueued_at", "failed_at", "retried_at"] {
        if let Some(value) = job.get_mut(name) {
            *value = json!({ "is_text": value.is_string(), "is_float": value.is_f64() });
        }
    }
    job
}
