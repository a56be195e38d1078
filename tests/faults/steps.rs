//! Durable steps through kills, lost replies and reapers.

use reverk::testing::Harness;
use reverk::{Config, Context, ErrorKind, JobResult, JobState, NewJob, Outcome, Runner, StepState};
use serde_json::json;

use crate::kit::*;
use crate::support::{
    Node, Proxy, RedisServer, Then, containing, example_binary, wait_for_value, wait_until,
};

fn state(redis: &RedisServer, id: &str) -> Option<JobState> {
    client(&redis.url()).status(id).unwrap().map(|status| status.state())
}

fn assert_only_statuses_remain(redis: &RedisServer) {
    for pattern in ["steps:*", "inbox:*", "children:*", "blocked:*", "todo"] {
        assert_eq!(redis.keys(&format!("reverk:{pattern}")), [""; 0]);
    }
    for status in redis.keys("reverk:status:*") {
        assert!(redis.query::<i64>(&["PTTL", &status]) > 0, "{status} never expires");
    }
}

/// The worker dies as soon as Redis has each record, and before it has heard so.
#[test]
fn the_saga_example_does_each_thing_once_with_a_kill_between_every_two_steps() {
    let records = [
        ("step 1 reserve", "done "),
        ("step 1 charge", "done "),
        ("message 1 paid", "pending "),
        ("\"parent\"", "Ship"),
        ("child 1 ship", "pending "),
        ("child 1 ship", "done "),
        ("sleep 1 cool-off", "pending "),
        ("step 1 ask for a review", "done "),
        // The claim is recorded, and the charge is never made.
        ("step 1 charge", "pending "),
    ];
    each(records, |(field, entry)| {
        let redis = RedisServer::start();
        let proxy = Proxy::start(redis.address());
        let saga = |url: &str, args: &[&str]| {
            let node = Node::program(example_binary("saga"), url).heartbeat_ms(STEADY_MS);
            node.threads(1).args(args).spawn()
        };
        let is_it = move |request: &[u8]| containing(field)(request) && containing(entry)(request);
        let lost = proxy.drop_reply_to(is_it, Then::GoSilent);
        for command in ["order", "paid", "paid"] {
            assert!(saga(&redis.url(), &[command, "7"]).wait_for_exit().success());
        }
        let first = saga(&proxy.url(), &["work"]);
        lost.wait_until_dropped();
        first.kill();
        let second = saga(&redis.url(), &["work"]);
        let status = client(&redis.url()).wait("order-7", ms(40_000)).unwrap();
        assert_eq!(status.result::<String>().unwrap(), "label-for-hold-7");
        assert!(second.stop().success());

        let mut expected = vec![
            "reserve hold-7",
            "charge card-7",
            "ship label-for-hold-7",
            "review label-for-hold-7",
        ];
        expected.retain(|line| !(line.starts_with("charge") && (field, entry) == records[8]));
        assert_eq!([first.stdout(), second.stdout()].concat(), expected);
        assert_only_statuses_remain(&redis);
    });
}

#[test]
fn the_example_worker_runs_steps_of_jobs_that_another_program_has_pushed() {
    let redis = RedisServer::start();
    push_all(
        &redis,
        "queue:default",
        &[job("Stages", json!([30])), job("Saga", json!([20, 50, "a"]))],
    );
    let woken = NewJob::untyped("Saga", &(0, FOREVER_MS, "b")).unwrap().id("b");
    client(&redis.url()).push(woken).unwrap();
    let worker = Node::worker(&redis.url()).spawn();
    wait_for_value("the wait", Some(JobState::Blocked), || state(&redis, "b"));
    client(&redis.url()).send("b", "go", &json!({"n": 1})).unwrap();
    wait_for_processed(&redis, 3);
    assert!(worker.stop().success());
    assert_eq!(sorted(worker.stdout()), ["first a", "first b", "last a null", "last b {\"n\":1}"]);
    assert_only_statuses_remain(&redis);
}

/// Its first step gives the next of `values`, once there is one. It logs how that has gone.
fn stepper(url: &str, values: &Log<u32>, seen: &Log<Result<u32, String>>) -> Runner {
    let (values, seen) = (values.clone(), seen.clone());
    let handler = move |(): (), context: &Context| -> JobResult {
        let value = context.step("value", || {
            seen.push(Ok(0));
            Ok(values.wait_for_len(1)[0])
        });
        seen.push(value.clone().map_err(|error| error.message().to_owned()));
        let message = context.receive::<u32>("go", HOUR)?;
        Ok(context.set_result(&(value?, message))?)
    };
    Runner::new(Config::new(url))
        .threads(1)
        .heartbeat(ms(STEADY_MS))
        .register_untyped("Step", handler)
}

fn step_job() -> NewJob {
    NewJob::untyped("Step", &()).unwrap().id("j")
}

#[test]
fn a_run_that_was_reaped_records_nothing() {
    let redis = RedisServer::start();
    let (proxy, client) = (Proxy::start(redis.address()), client(&redis.url()));
    let (values, seen) = (Log::new(), Log::new());
    client.push(step_job()).unwrap();
    let old = stepper(&proxy.url(), &values, &seen).start().unwrap();
    seen.wait_for_len(1);
    proxy.refuse_connections();
    proxy.cut_links();
    let successor_seen = Log::new();
    let successor_values = Log::new();
    let _successor = stepper(&redis.url(), &successor_values, &successor_seen).start().unwrap();
    successor_seen.wait_for_len(1);
    proxy.accept_connections();
    wait_until("the old node to be back", || is_alive(&redis, old.node_id()));

    values.push(1);
    assert!(seen.wait_for_len(2)[1].is_err());
    assert_eq!(client.steps("j").unwrap(), []);
    successor_values.push(2);
    assert_eq!(successor_seen.wait_for_len(2)[1], Ok(2));
}

/// Verk's reaper ends no epoch, so only the order of the writes tells two runs apart.
#[test]
fn of_two_runs_that_record_one_step_both_go_on_with_the_first_result() {
    let redis = RedisServer::start();
    let (values, seen) = (Log::new(), Log::new());
    client(&redis.url()).push(step_job()).unwrap();
    let _node = stepper(&redis.url(), &values, &seen).start().unwrap();
    seen.wait_for_len(1);
    redis.run(&["HSET", "reverk:steps:j", "step 1 value", "done 0 0 0 \n7"]);
    values.push(1);
    assert_eq!(seen.wait_for_len(2)[1], Ok(7));
}

#[test]
fn a_message_that_races_the_suspension_or_loses_its_reply_is_given_once() {
    let redis = RedisServer::start();
    let (proxy, direct) = (Proxy::start(redis.address()), client(&redis.url()));
    let (values, seen) = (Log::new(), Log::new());
    values.push(1);
    let settle = proxy.hold_request(containing("\"outcome\":\"blocked\""));
    direct.push(step_job()).unwrap();
    let _node = stepper(&proxy.url(), &values, &seen).start().unwrap();
    settle.wait_until_held();

    let sender = client(&proxy.url());
    proxy.drop_reply_to(containing("\"letter\""), Then::Cut);
    assert_eq!(sender.send_once("j", "go", &5, "k").unwrap_err().kind(), ErrorKind::OutcomeUnknown);
    assert!(!sender.send_once("j", "go", &5, "k").unwrap());
    let taken = proxy.drop_reply_matching(containing(" go\n5"), Then::Cut);
    settle.deliver();
    assert_eq!(direct.wait("j", ms(40_000)).unwrap().result::<(u32, u32)>().unwrap(), (1, 5));
    assert!(taken.was_dropped());
    assert_only_statuses_remain(&redis);
}

#[test]
fn an_at_most_once_step_runs_though_the_reply_to_its_claim_is_lost() {
    let redis = RedisServer::start();
    let (proxy, client) = (Proxy::start(redis.address()), client(&redis.url()));
    let lost = proxy.drop_reply_to(containing("\r\npending 0 "), Then::Cut);
    let handler = |(): (), context: &Context| context.step_at_most_once("charge", || Ok(()));
    let runner = Runner::new(Config::new(proxy.url())).register_untyped("Step", handler);
    client.push(step_job()).unwrap();
    let _node = runner.start().unwrap();
    assert_eq!(client.wait("j", ms(40_000)).unwrap().state(), JobState::Succeeded);
    assert!(lost.was_dropped());
}

#[test]
fn the_harness_crashes_between_steps_without_making_poison_and_stops_at_the_limit() {
    let ran = Log::new();
    let log = ran.clone();
    let handler = move |(count,): (u32,), context: &Context| {
        (0..count).try_for_each(|number| {
            context.step("step", || {
                log.push(number);
                Ok(())
            })
        })
    };
    let harness =
        Harness::new(Runner::new(Config::default()).register_untyped("Count", handler)).unwrap();
    let job = |count: u32| NewJob::untyped("Count", &[count]).unwrap();
    let Outcome::Dead { error, .. } = harness.run_attempt(job(10_001).id("long"), 1).unwrap()
    else {
        panic!("the job has too many steps");
    };
    assert_contains(error, "(use 10001) is past a job's limit of 10000 steps");
    assert!(
        harness.client().steps("long").unwrap().iter().all(|step| step.state == StepState::Done)
    );

    harness.crash_between_steps();
    harness.client().push(job(8)).unwrap();
    let outcomes = Vec::from_iter(harness.advance(HOUR).unwrap().into_iter().map(|(_, it)| it));
    assert_eq!(outcomes, [vec![Outcome::HandedBack; 8], vec![Outcome::Done]].concat());
    assert_eq!(ran.all()[10_000..], Vec::from_iter(0..8));
}
