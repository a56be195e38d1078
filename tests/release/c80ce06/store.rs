//! Stores data of every kind, and writes `keys.jsonl` and `seen.txt`. `scripts/remake-release-data`
//! builds this on release c80ce06.
//!
//! A job whose label begins with `done` has run by then, and one with `never` must not run.
//! Every other job is to run exactly once more. No node serves the queue `later`.

mod app;

use std::process::{Child, Command};
use std::time::Duration;
use std::{env, fs, thread};

use app::DECADES;
use redis::{Commands, Connection};
use reverk::admin::{Admin, Place};
use reverk::{Client, Config, Cron, JobOptions, NewBatch, NewJob, Rate, Result, Unique};
use serde_json::{Value, json};

type Outcome<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

const HOUR: Duration = Duration::from_secs(3600);

fn main() -> Outcome {
    let config = Config::from_env()?;
    if let Some(queues) = env::args().nth(1) {
        let is_being_stored = queues == "default";
        let runner = app::runner(config, is_being_stored, |label| println!("{label}"));
        return Ok(runner.queues(queues.split(',')).run_until_signal()?);
    }
    let admin = Admin::new(config)?;
    let client = admin.client();
    let mut redis = redis::Client::open(env::var("REDIS_URL")?)?.get_connection()?;

    plain_jobs_and_controls(&admin, &mut redis)?;
    statuses_and_dependants(&client)?;
    sequences(&client)?;
    batches(&client)?;
    let mut node = start_node()?;
    // Long enough for the jobs that can run, and for a report of metrics.
    thread::sleep(Duration::from_secs(12));
    node.kill()?;
    node.wait()?;
    left_behind(&admin, &mut redis)?;
    half_done_work(&client)?;

    let mut keys: Vec<String> = redis.keys("*")?;
    keys.sort();
    let mut lines = String::new();
    for key in &keys {
        lines += &dump(&mut redis, key)?.map_or_else(String::new, |line| format!("{line}\n"));
    }
    fs::write("keys.jsonl", lines)?;
    let ids = keys.iter().filter_map(|key| key.strip_prefix("reverk:status:id-"));
    let ids: Vec<_> = ids.map(|id| format!("id-{id}")).collect();
    Ok(fs::write("seen.txt", app::describe(&admin, &ids)?)?)
}

fn start_node() -> Outcome<Child> {
    Ok(Command::new(env::current_exe()?).arg("default").spawn()?)
}

/// A key's name, the command and arguments that make it, and its time to live in milliseconds.
fn dump(redis: &mut Connection, key: &str) -> Outcome<Option<Value>> {
    let kind: String = redis::cmd("TYPE").arg(key).query(redis)?;
    let (command, values): (_, Vec<String>) = match &*kind {
        "string" => ("SET", vec![redis.get(key)?]),
        "list" => ("RPUSH", redis.lrange(key, 0, -1)?),
        "set" => ("SADD", redis.smembers(key)?),
        "hash" => ("HSET", redis.hgetall(key)?),
        "zset" => {
            let pairs: Vec<(String, String)> = redis.zrange_withscores(key, 0, -1)?;
            ("ZADD", pairs.into_iter().flat_map(|(member, score)| [score, member]).collect())
        }
        _ => return Ok(None),
    };
    let ttl_ms: i64 = redis.pttl(key)?;
    Ok(Some(json!([key, command, values, ttl_ms])))
}

fn options() -> JobOptions {
    JobOptions::new()
}

fn now(label: &str) -> NewJob {
    NewJob::untyped("Do", &[format!("job:{label}")]).unwrap()
}

fn later(label: &str) -> NewJob {
    now(label).options(options().queue("later"))
}

/// Tracks the job, under the id `id-LABEL`.
fn tracked(job: NewJob) -> NewJob {
    let (label,): (String,) = serde_json::from_str(job.args_json()).unwrap();
    job.id(label.replace("job:", "id-")).options(options().track_for(DECADES))
}

fn plain_jobs_and_controls(admin: &Admin, redis: &mut Connection) -> Outcome {
    let client = admin.client();
    client.push_all([
        now("done-plain"),
        later("plain"),
        now("plain-delayed").delay(DECADES),
        now("plain-retries"),
        now("plain-dies"),
        now("plain-saves-hangs"),
        now("plain-saves-retries"),
        now("plain-saves-dies"),
    ])?;
    let () = redis.lpush("queue:default", r#"{"class":"Do","args":["job:bare-saves-hangs"]}"#)?;

    client.push(later("locked").options(options().unique(Unique::by_args())))?;
    for label in ["never-older", "newest"] {
        client.push(later(label).options(options().unique(Unique::by_key("k").newest_wins())))?;
    }
    let until_finished = Unique::by_key("saves").until_finished().newest_wins();
    client.push(now("unique-saves-retries").options(options().unique(until_finished)))?;

    for (label, group) in [("a-1", "a"), ("a-2", "a"), ("b-1", "b"), ("paused-1", "paused")] {
        client.push(later(&format!("group-{label}")).options(options().group(group)))?;
    }
    client.push(tracked(later("group-tracked")).options(options().group("b")))?;
    client.push(now("group-hangs").options(options().group("a")))?;
    admin.set_group_limit("later", None, Some(1))?;
    admin.set_group_rate_limit("later", Some("a"), Some(Rate::new(1000, HOUR)))?;
    admin.set_group_weight("later", "b", 3)?;
    admin.pause_group("later", "paused")?;

    client.push(now("controlled").options(options().queue("controlled")))?;
    admin.pause("controlled")?;
    admin.set_limit("controlled", Some(7))?;
    admin.set_rate_limit("controlled", Some(Rate::new(100, HOUR)))?;
    let yearly = |name| Cron::untyped("0 0 1 1 *", now("done-tick")).name(name);
    admin.put_cron(yearly("yearly").time_zone("Europe/Paris"))?;
    admin.put_cron(yearly("paused"))?;
    admin.pause_cron("paused")?;
    Ok(())
}

fn statuses_and_dependants(client: &Client) -> Result<()> {
    client.push_all(
        [
            now("done-tracked"),
            now("done-discards"),
            now("tracked-dies"),
            now("tracked-retries"),
            now("tracked-hangs"),
            now("tracked-delayed").delay(DECADES),
            later("tracked"),
            later("never-cancelled"),
            later("after-done").after("id-done-tracked"),
            now("after-two").after("id-done-tracked").after("id-tracked"),
            now("after-after").after("id-after-two"),
            now("after-delayed").after("id-tracked").delay(DECADES),
            now("after-running").after("id-tracked-hangs"),
            now("never-after-dead").after("id-tracked-dies"),
            now("after-anyway").after("id-tracked-dies").after("id-tracked").even_if_failed(),
            later("with-follower").on_death(now("never-follower")),
        ]
        .map(tracked),
    )?;
    client.cancel("id-never-cancelled").map(drop)
}

fn sequences(client: &Client) -> Result<()> {
    let twin = |label| {
        let json = json!({ "class": "Do", "args": [format!("job:{label}")], "jid": "twin", "queue": "later" });
        NewJob::from_json(&json.to_string()).unwrap()
    };
    let halting = |job: NewJob| job.options(options().halt_sequence(true));
    let sequences = [
        ("plain", vec![later("plain-1"), now("plain-2"), now("plain-3")]),
        ("running", vec![now("running-1-hangs"), now("running-2")]),
        ("retrying", vec![now("retrying-1-retries"), now("retrying-2")]),
        ("twins", vec![twin("twins-1"), twin("twins-2"), now("twins-3"), twin("twins-4")]),
        ("halted", vec![halting(now("halted-1-dies")), now("halted-2"), tracked(now("halted-3"))]),
        ("tracked-halted", vec![halting(tracked(now("stopped-1-dies"))), now("stopped-2")]),
        ("gone-on", vec![now("gone-on-dies"), now("done-gone-on")]),
        ("dependent", vec![tracked(now("dependent-1")).after("id-tracked"), now("dependent-2")]),
        (
            "mixed",
            vec![
                tracked(later("mixed-1")),
                tracked(now("mixed-2")),
                now("mixed-3").delay(DECADES),
                tracked(now("mixed-4")).after("id-tracked-retries"),
                tracked(now("mixed-5")).after("id-done-tracked"),
                later("mixed-6").options(options().group("a")),
                now("mixed-7").options(options().unique(Unique::by_args())),
            ],
        ),
    ];
    for (key, jobs) in sequences {
        for job in jobs {
            client.push(job.options(options().sequence(key)))?;
        }
    }
    Ok(())
}

fn batch<'a>(client: &'a Client, name: &str) -> NewBatch<'a> {
    client.batch().name(name).track_for(DECADES).abandon_after(DECADES)
}

fn with_callbacks<'a>(client: &'a Client, name: &str) -> NewBatch<'a> {
    batch(client, name)
        .on_complete(now(&format!("{name}-complete")))
        .on_success(now(&format!("{name}-success")))
}

fn batches(client: &Client) -> Result<()> {
    with_callbacks(client, "done-succeeded").push_all([now("done-a"), now("done-b")])?;
    let half = with_callbacks(client, "half").push_all([
        now("done-half"),
        later("half-queued"),
        now("half-delayed").delay(DECADES),
        now("half-retries"),
        now("half-hangs"),
        tracked(later("half-tracked")),
        tracked(now("half-dependent")).after("id-tracked"),
        now("half-in-sequence").options(options().sequence("plain")),
    ])?;
    client.push(tracked(now("after-half")).after(half.id()))?;

    let open = with_callbacks(client, "open").open()?;
    client.push_all([now("done-open"), later("open-queued")].map(|job| job.in_batch(open.id())))?;

    let blocked = with_callbacks(client, "blocked").after(half.id()).open()?;
    batch(client, "blocked-inner").in_batch(blocked.id()).push_all([now("blocked-deep")])?;
    let members = [
        now("blocked-plain"),
        now("blocked-delayed").delay(DECADES),
        tracked(now("blocked-tracked")),
        now("blocked-1").options(options().sequence("blocked")),
        now("blocked-2").options(options().sequence("blocked")),
    ];
    client.push_all(members.map(|job| job.in_batch(blocked.id())))?;
    client.close_batch(blocked.id())?;

    let outer = with_callbacks(client, "outer").open()?;
    with_callbacks(client, "inner").in_batch(outer.id()).push_all([later("inner-queued")])?;
    batch(client, "inner-done").in_batch(outer.id()).push_all([now("done-inner")])?;
    client.close_batch(outer.id())?;

    let failing = |name: &str| {
        batch(client, name)
            .on_complete(now(&format!("done-{name}-complete")))
            .on_success(now(&format!("{name}-success")))
    };
    let members = [now("done-failed"), now("failed-dies"), tracked(now("failed-tracked-dies"))];
    failing("failed").push_all(members)?;
    let outer = failing("failed-outer").open()?;
    failing("failed-inner").in_batch(outer.id()).push_all([now("failed-inner-dies")])?;
    client.close_batch(outer.id())?;
    batch(client, "lost").on_success(now("never-lost")).push_all([now("done-lost-discards")])?;

    let in_sequence = now("callback-in-sequence").options(options().sequence("callback"));
    batch(client, "sequenced").on_success(in_sequence).push_all([later("before-callback")])?;
    batch(client, "calling")
        .on_success(later("callback-queued"))
        .push_all([now("done-calling")])?;

    let cancelled = batch(client, "cancelled")
        .on_complete(now("done-cancelled-complete"))
        .push_all([now("never-delayed").delay(DECADES)])?;
    client.cancel(cancelled.id())?;
    let cancelling = batch(client, "cancelling")
        .on_complete(now("cancelling-complete"))
        .on_success(now("never-cancelling-success"))
        .push_all([later("never-queued")])?;
    client.cancel(cancelling.id())?;
    let abandoned = batch(client, "abandoned").abandon_after(Duration::from_secs(2));
    let abandoned = abandoned.on_complete(now("never-abandoned-complete")).open()?;
    client.push(later("abandoned-queued").in_batch(abandoned.id())).map(drop)
}

/// A cancel leaves a job where it is if its list is long.
fn left_behind(admin: &Admin, redis: &mut Connection) -> Outcome {
    let client = admin.client();
    let in_sequence = |job: NewJob| job.options(options().sequence("left"));
    client.push(tracked(now("never-left")).options(options().queue("long")))?;
    client.push_all(
        [later("left-1"), tracked(now("never-left-2")), now("left-3")].map(in_sequence),
    )?;
    client.push_all((0..10_000).map(|_| now("padding").options(options().queue("long"))))?;
    client.push_all((0..10_000).map(|_| in_sequence(now("padding"))))?;
    client.cancel("id-never-left")?;
    client.cancel("id-never-left-2")?;
    admin.delete_where(&Place::queue("long"), |entry| entry.to_json().contains("padding"))?;
    Ok(redis.ltrim("reverk:sequence:left", 0, 2)?)
}

/// Each of these is more than one script does, and no node is left to carry on.
fn half_done_work(client: &Client) -> Result<()> {
    let many = |name: &'static str, count| (0..count).map(move |n| now(&format!("{name}-{n}")));

    let succeeds = batch(client, "told").open()?;
    client.push_all(many("told", 125).map(|job| tracked(job).after(succeeds.id())))?;
    client.close_batch(succeeds.id())?;

    client.push(tracked(later("never-first")))?;
    client.push_all(many("never-told", 45).map(|job| tracked(job).after("id-never-first")))?;
    client.cancel("id-never-first")?;

    let gate = batch(client, "gate").open()?;
    with_callbacks(client, "released").after(gate.id()).push_all(many("released", 245))?;
    client.close_batch(gate.id())?;

    let members = many("never-member", 125).map(|job| job.delay(DECADES));
    let dropped =
        batch(client, "dropped").on_complete(now("dropped-complete")).push_all(members)?;
    client.cancel(dropped.id()).map(drop)
}

fn jobs_in_sequences(admin: &Admin) -> Result<Vec<(String, reverk::JobRecord)>> {
    let mut found = Vec::new();
    for sequence in admin.sequences(0, 100)?.sequences {
        let jobs = admin.sequence(&sequence.key, 0, 100)?.jobs;
        found.extend(jobs.into_iter().map(|listed| (sequence.key.clone(), listed.job)));
    }
    Ok(found)
}

fn all_batches(admin: &Admin) -> Result<Vec<reverk::BatchStatus>> {
    admin.batches(0, 100)
}
