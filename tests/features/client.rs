//! Enqueueing: what is stored, where, and in which order.

use std::collections::HashSet;
use std::thread;
use std::time::{Duration, SystemTime};

use reverk::admin::Place;
use reverk::{ErrorKind, Job, NewJob};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::kit::*;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Named {
    name: String,
}

impl Job for Named {
    const NAME: &'static str = "Named";
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Wrapper(Vec<u64>);

impl Job for Wrapper {
    const NAME: &'static str = "Wrapper";
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Unit;

impl Job for Unit {
    const NAME: &'static str = "Unit";
}

#[test]
fn a_job_is_stored_as_the_documented_json() {
    let fleet = Fleet::start();
    let receipt = fleet.client.enqueue(&Named { name: "Ada".into() }).unwrap();

    let stored: Value = serde_json::from_str(&fleet.redis.list("queue:default")[0]).unwrap();
    let created_at = stored["created_at"].as_f64().unwrap();
    let expected = json!({
        "class": "Named", "queue": "default", "args": [{"name": "Ada"}], "jid": receipt.id(),
        "retry": 25, "max_retry_count": 25, "created_at": created_at, "enqueued_at": created_at,
    });
    assert_eq!(stored, expected);
    assert!((fleet.redis.now() - created_at).abs() < 60.0);
    assert_eq!(receipt.id().len(), 24);
    assert!(receipt.id().bytes().all(|byte| byte.is_ascii_hexdigit()));
    assert_eq!(fleet.redis.members("queues"), ["default"]);
}

#[test]
fn arguments_follow_the_shape_of_the_type_and_reach_the_handler() {
    let fleet = Fleet::start();
    fleet.client.enqueue(&Named { name: "Ada".into() }).unwrap();
    fleet.client.enqueue(&Wrapper(vec![1])).unwrap();
    fleet.client.enqueue(&Unit).unwrap();
    fleet.push(NewJob::untyped("Pair", &(7, "seven")).unwrap());
    let stored = fleet.wait_for_jobs(&Place::queue("default"), 4);
    let args: Vec<_> = stored.iter().map(|job| job.args_json.as_str()).collect();
    assert_eq!(args, [r#"[{"name":"Ada"}]"#, "[[1]]", "[]", r#"[7,"seven"]"#]);

    fn record(seen: &Log<String>, job: impl std::fmt::Debug) -> reverk::JobResult {
        seen.push(format!("{job:?}"));
        Ok(())
    }
    let (seen, state) = (fleet.started.clone(), std::sync::Arc::new(fleet.started.clone()));
    let runner = fleet
        .runner()
        .threads(1)
        .register_with(&state, |seen, job: Named, _| record(seen, job))
        .register_with(&state, |seen, job: Wrapper, _| record(seen, job))
        .register_with(&state, |seen, job: Unit, _| record(seen, job))
        .register_untyped("Pair", move |args: (u8, String), _| record(&seen, args));
    let _node = runner.start().unwrap();
    let expected = [r#"Named { name: "Ada" }"#, "Wrapper([1])", "Unit", r#"(7, "seven")"#];
    assert_eq!(fleet.started.wait_for_len(4), expected);
}

#[test]
fn a_job_for_later_is_scheduled_and_one_for_the_past_is_queued() {
    let fleet = Fleet::start();
    fleet.client.enqueue_in(HOUR, &Unit).unwrap();
    fleet.client.enqueue_at(SystemTime::now() + 2 * HOUR, &Unit).unwrap();
    fleet.client.enqueue_at(SystemTime::now() - HOUR, &Unit).unwrap();
    fleet.client.enqueue_in(Duration::ZERO, &Unit).unwrap();
    fleet.client.enqueue_in(Duration::MAX, &Unit).unwrap();

    let waits = fleet.waits("schedule");
    assert_eq!((waits.len(), fleet.redis.llen("queue:default")), (3, 2));
    assert_about(waits[0], HOUR);
    assert_about(waits[1], 2 * HOUR);
    assert!(waits[2] > 365.0 * 86_400.0);
}

#[test]
fn a_job_for_the_past_among_jobs_for_later_is_queued_and_none_is_stored_twice() {
    let fleet = Fleet::start();
    let overdue = note("overdue").at(SystemTime::now() - HOUR);
    fleet.client.push_all([note("a").delay(HOUR), overdue, note("b").delay(2 * HOUR)]).unwrap();

    let waits = fleet.waits("schedule");
    assert_eq!((waits.len(), fleet.redis.llen("queue:default")), (2, 1));
    assert_about(waits[0], HOUR);
    assert_about(waits[1], 2 * HOUR);
}

#[test]
fn a_bulk_enqueue_keeps_its_order_and_gives_a_receipt_for_each() {
    let fleet = Fleet::start();
    let jobs: Vec<_> = (0..1200).map(|n| Wrapper(vec![n])).collect();
    let receipts = fleet.client.enqueue_all(&jobs).unwrap();

    let stored = fleet.wait_for_jobs(&Place::queue("default"), 1200);
    assert_eq!(stored.iter().map(|job| job.decode().unwrap()).collect::<Vec<Wrapper>>(), jobs);
    assert!(stored.iter().map(|job| job.id.as_str()).eq(receipts.iter().map(|job| job.id())));
    assert!(fleet.calls("lpush") < 20, "the jobs go in batches");
}

#[test]
fn one_bulk_enqueue_may_mix_queues_and_delays() {
    let fleet = Fleet::start();
    let jobs = [on("a", note(1)), on("b", note(2)), note(3).delay(HOUR), on("a", note(4))];
    fleet.client.push_all(jobs).unwrap();

    let redis = &fleet.redis;
    assert_eq!((redis.llen("queue:a"), redis.llen("queue:b"), redis.zcard("schedule")), (2, 1, 1));
    assert_eq!(fleet.client.push_all([]).unwrap(), []);
}

#[test]
fn a_bulk_enqueue_with_one_bad_job_stores_none() {
    let fleet = Fleet::start();
    let jobs = (0..1000).map(|n| on(if n == 900 { "" } else { "default" }, note(n)));
    let error = fleet.client.push_all(jobs).unwrap_err();

    assert_eq!((error.kind(), error.stored()), (ErrorKind::InvalidJob, 0));
    assert_contains(error, "job 901 of 1000");
    assert_eq!(fleet.redis.keys("*"), [""; 0]);
}

#[test]
fn one_client_serves_many_threads() {
    let fleet = Fleet::start();
    thread::scope(|scope| {
        for thread in 0..8 {
            let client = &fleet.client;
            scope.spawn(move || {
                (0..50).for_each(|n| drop(client.enqueue(&Wrapper(vec![thread, n])).unwrap()))
            });
        }
    });

    let stored = fleet.wait_for_jobs(&Place::queue("default"), 400);
    assert_eq!(stored.iter().map(|job| &job.id).collect::<HashSet<_>>().len(), 400);
    assert_eq!(stored.iter().map(|job| &job.args_json).collect::<HashSet<_>>().len(), 400);
}

#[test]
fn untyped_arguments_must_be_an_array() {
    assert_eq!(NewJob::untyped("A", &()).unwrap().args_json(), "[]");
    for refused in [json!("text"), json!({"a": 1}), json!(5)] {
        let error = NewJob::untyped("A", &refused).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidJob);
        assert_contains(error, "expected a JSON array");
    }
}

#[test]
fn an_exported_job_can_be_enqueued_again_as_it_was() {
    let fleet = Fleet::start();
    let receipt = fleet.push(on("mail", note("a")).delay(HOUR));
    let exported = fleet.entries(&Place::Scheduled)[0].to_json();
    fleet.redis.run(&["FLUSHALL"]);

    assert_eq!(fleet.push(NewJob::from_json(&exported).unwrap()), receipt);
    let job = &fleet.wait_for_jobs(&Place::Scheduled, 1)[0];
    assert_eq!((job.queue.as_str(), job.args_json.as_str()), ("mail", r#"["a"]"#));
    assert_about(fleet.waits("schedule")[0], HOUR);
}
