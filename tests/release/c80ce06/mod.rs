//! Data of every kind, as release c80ce06 stored it, opens whole and runs to its end.
//!
//! `store.rs` says what the data is. Its keys are kept in `keys.jsonl`, since building that release
//! would slow every run of the tests, and `seen.txt` is what the release itself read in them.

mod app;
mod migration;

use std::collections::BTreeSet;

use reverk::admin::{Admin, Place};
use reverk::{BatchState, Config};

use crate::support::kit::{Log, sorted, wait_until_nothing_is_held};
use crate::support::{RedisServer, wait_for_value, wait_until};

const KEYS: &str = include_str!("keys.jsonl");

/// These wait for an operator.
const HELD: [&str; 10] = [
    "controlled",
    "group-paused-1",
    "halted-2",
    "stopped-2",
    "retrying-2",
    "mixed-4",
    "half-complete",
    "blocked-plain",
    "open-complete",
    "failed-success",
];

/// In each line, every job runs after the one before it.
const ORDERS: &str = "
    plain-1 plain-2 plain-3 half-in-sequence half-success
    running-1-hangs running-2
    retrying-1-retries retrying-2
    twins-1 twins-2 twins-3 twins-4
    halted-1-dies halted-2 halted-3
    stopped-1-dies stopped-2
    mixed-1 mixed-2 mixed-3 mixed-4 mixed-5 mixed-6 mixed-7
    left-1 left-3
    group-a-1 group-a-2
    tracked after-two after-after
    tracked after-anyway
    tracked after-delayed
    tracked dependent-1 dependent-2
    tracked half-dependent half-complete
    tracked-hangs after-running
    tracked-retries mixed-4
    half-delayed after-half
    half-retries blocked-1 blocked-2 blocked-success
    half-retries blocked-deep blocked-complete
    half-retries blocked-tracked blocked-complete
    half-retries blocked-delayed blocked-complete
    open-queued open-success
    inner-queued inner-success
    inner-queued outer-success
    failed-dies failed-success
    failed-tracked-dies failed-success
    failed-inner-dies failed-inner-success
    failed-inner-dies failed-outer-success
    before-callback callback-in-sequence
    released-244 released-success";

fn stored_data() -> RedisServer {
    stored_under("")
}

fn stored_under(prefix: &str) -> RedisServer {
    let redis = RedisServer::start();
    let mut commands = redis::pipe();
    for line in KEYS.lines() {
        let (key, command, values, ttl_ms): (String, String, Vec<String>, i64) =
            serde_json::from_str(line).unwrap();
        let key = format!("{prefix}{key}");
        commands.cmd(&command).arg(&key).arg(values);
        if ttl_ms > 0 {
            commands.pexpire(&key, ttl_ms);
        }
    }
    commands.exec(&mut redis.connection()).unwrap();
    redis
}

/// The words that follow this text anywhere in the keys.
fn words_after(text: &str) -> BTreeSet<&'static str> {
    let word = |rest: &'static str| rest.split(['"', '\\']).next();
    KEYS.split(text).skip(1).filter_map(word).collect()
}

fn jobs_in_sequences(admin: &Admin) -> reverk::Result<Vec<(String, reverk::JobRecord)>> {
    let mut found = Vec::new();
    for sequence in admin.sequences("", Default::default(), 100)?.entries {
        let jobs = admin.sequence(&sequence.key, Default::default(), 100)?.entries;
        found
            .extend(jobs.into_iter().map(|info| (sequence.key.clone(), info.job.expect(&info.id))));
    }
    Ok(found)
}

fn all_batches(admin: &Admin) -> reverk::Result<Vec<reverk::BatchStatus>> {
    Ok(admin.batches("", Default::default(), 100)?.entries)
}

/// Leaves out what a sequence's listing is meant to show otherwise today.
fn comparable(seen: &str) -> Vec<String> {
    // A cancelled job has left its sequence.
    let is_omitted =
        |line: &&str| line.starts_with("sequence ") && line.contains("job:never-left-2");
    // Blocked jobs that had the same id get ids of their own.
    let without_id = |line: &str| match line.strip_prefix("sequence twins ") {
        Some(job) => job.split_once("args_json").unwrap().1.to_owned(),
        None => line.to_owned(),
    };
    let mut lines = Vec::from_iter(seen.lines().filter(|line| !is_omitted(line)));
    // Halted sequences come first. The jobs of each keep their order.
    lines.sort_by_key(|line| line.strip_prefix("sequence ").map(|rest| rest.split(' ').next()));
    lines.into_iter().map(without_id).collect()
}

fn assert_is_read_whole(config: Config) {
    let admin = Admin::new(config).unwrap();
    let ids = words_after("reverk:status:id-").into_iter().map(|id| format!("id-{id}"));
    let seen = app::describe(&admin, &Vec::from_iter(ids)).unwrap();
    let (today, then) = (comparable(&seen), comparable(include_str!("seen.txt")));
    let only_in = |left: &[String], right: &[String]| {
        Vec::from_iter(left.iter().filter(|line| !right.contains(line)).cloned())
    };
    assert!(today == then, "{:#?} for {:#?}", only_in(&today, &then), only_in(&then, &today));
}

fn assert_runs_to_its_end(redis: &RedisServer) {
    let config = Config::new(redis.url());
    let (admin, log) = (Admin::new(config.clone()).unwrap(), Log::new());
    let runner = app::runner(config, false, log.writer());
    let node = runner.queues(["default", "later", "long", "controlled"]).start().unwrap();
    let ran = || {
        let labels = log.all().into_iter().map(|label| label.replace("job:", ""));
        Vec::from_iter(labels.filter(|label| label != "done-tick"))
    };
    let has_run = |label: &str| ran().iter().any(|other| other == label);

    for label in ["running-2", "after-after", "mixed-2", "released-success", "dropped-complete"] {
        wait_until(label, || has_run(label));
    }
    assert_eq!(Vec::from_iter(HELD.into_iter().filter(|label| has_run(label))), [""; 0]);

    let batches = || all_batches(&admin).unwrap();
    let open = batches().into_iter().find(|batch| batch.state == BatchState::Open).unwrap();
    admin.client().close_batch(&open.id).unwrap();
    admin.resume("controlled").unwrap();
    admin.resume_group("later", "paused").unwrap();
    admin.retry_all(&Place::Dead).unwrap();
    let mut to_run = words_after("\"job:");
    to_run.retain(|label| !label.starts_with("done-") && !label.starts_with("never-"));
    wait_for_value("jobs that have not run", Vec::<&str>::new(), || {
        admin.retry_all(&Place::Scheduled).unwrap();
        admin.retry_all(&Place::Retry).unwrap();
        let ran = BTreeSet::from_iter(ran());
        Vec::from_iter(to_run.iter().copied().filter(|label| !ran.contains(*label)))
    });
    wait_for_value("batches under way", Vec::<Option<String>>::new(), || {
        let under_way = batches().into_iter().filter(|batch| batch.ended_at.is_none());
        Vec::from_iter(under_way.map(|batch| batch.name))
    });
    for kind in ["checkpoint", "claims", "unique", "args", "turns", "group", "blocked", "awaits"] {
        wait_for_value(kind, [""; 0], || redis.keys(&format!("reverk:{kind}:*")));
    }
    wait_until_nothing_is_held(redis);
    node.shutdown().unwrap();

    let ran = ran();
    assert_eq!(sorted(ran.iter().map(String::as_str)), Vec::from_iter(to_run));
    for order in ORDERS.lines() {
        let position = |label| ran.iter().position(|other| other == label).expect(label);
        assert!(order.split_whitespace().map(position).is_sorted(), "{order}: {ran:?}");
    }
    let others = batches().into_iter().filter(|batch| batch.state != BatchState::Succeeded);
    assert_eq!(
        sorted(others.map(|batch| format!("{} {}", batch.name.unwrap(), batch.state.as_str()))),
        [
            "abandoned failed",
            "cancelled cancelled",
            "cancelling cancelled",
            "dropped cancelled",
            "lost failed"
        ]
    );
    for id in words_after("reverk:status:id-") {
        let status = admin.client().status(&format!("id-{id}")).unwrap().expect(id);
        let end = match id {
            "done-discards" => "discarded",
            _ if id.starts_with("never-") => "cancelled",
            _ => "succeeded",
        };
        assert_eq!(status.state().as_str(), end, "{id}");
    }
}

#[test]
fn data_of_every_kind_is_read_whole() {
    let redis = stored_data();
    assert_is_read_whole(Config::new(redis.url()));
}

#[test]
fn data_of_every_kind_runs_to_its_end() {
    assert_runs_to_its_end(&stored_data());
}
