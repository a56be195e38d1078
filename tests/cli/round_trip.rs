//! `export`, and importing what it wrote.

use std::fs;

use reverk::{Client, Config, JobOptions, NewJob, Unique};
use serde_json::json;

use crate::program::{Run, command, json_of, listed, redis_with_dead_jobs, reverk};
use crate::support::{Proxy, RedisServer, containing};

#[test]
fn jobs_keep_their_ids_order_fields_and_due_times() {
    let (from, to) = (RedisServer::start(), RedisServer::start());
    let odd = r#"{"class":"A","args":[1.0,1e400],"jid":"odd","tags":["x"]}"#;
    from.push_job("mail", "First", json!(["ż"]));
    from.lpush("queue:mail", odd);
    from.zadd("schedule", 4_102_444_800.25, r#"{"class":"B","args":"[2]","jid":"later"}"#);

    let exported = reverk(&from, &["export", "enqueued", "queue:mail", "scheduled"]).ok();
    let exported = exported.notes("Exported 3 jobs.").stdout;
    Run::of(&mut command(&to.url(), &["import"]), exported.as_bytes()).ok();

    assert_eq!(from.llen("queue:mail"), 2);
    let ids = |redis| {
        Vec::from_iter(
            reverk(redis, &["list", "queue:mail"]).stdout.lines().map(|line| line[..24].to_owned()),
        )
    };
    assert_eq!(ids(&to), ids(&from));
    assert!(to.list("queue:mail")[0].starts_with(&odd[..odd.len() - 1]));
    let later = json_of(&to, &["show", "later"]);
    assert_eq!((&later["args"], &later["due_at"]), (&json!([2]), &json!(4_102_444_800.25)));
}

#[test]
fn a_unique_job_that_is_still_there_is_not_imported_again() {
    let redis = RedisServer::start();
    let job = NewJob::untyped("Sync", &[1])
        .unwrap()
        .options(JobOptions::new().unique(Unique::by_key("1")));
    Client::new(Config::new(redis.url())).unwrap().push(job).unwrap();
    let exported = reverk(&redis, &["export", "enqueued"]).ok().stdout;
    Run::of(&mut command(&redis.url(), &["import"]), exported.as_bytes())
        .ok()
        .prints("Left out 1 unique job");
    assert_eq!(redis.llen("queue:default"), 1);
}

#[test]
fn a_file_is_replaced_only_with_consent() {
    let redis = redis_with_dead_jobs();
    let path = redis.dir().join("dead.jsonl");
    let file = path.to_str().unwrap();
    assert_eq!(json_of(&redis, &["export", "dead", "-o", file]), json!({ "exported": 3 }));
    reverk(&redis, &["export", "dead", "--class", "Mail", "-o", file]).fails(6, "replace");
    assert_eq!(fs::read_to_string(&path).unwrap().lines().count(), 3);

    reverk(&redis, &["export", "dead", "--class", "Mail", "-o", file, "--yes"]).ok();
    reverk(&redis, &["import", file]).ok();
    assert_eq!(listed(&redis, &["queue:mail"]), ["a1", "a2"]);
    reverk(&redis, &["export", "dead", "-o", &format!("{file}/x")]).fails(1, "cannot write");
}

#[test]
fn a_failed_export_spares_the_earlier_file() {
    let redis = redis_with_dead_jobs();
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("jobs.jsonl");
    fs::write(&path, "earlier").unwrap();
    let proxy = Proxy::start(redis.address());
    let held = proxy.hold_request(containing("dead"));
    let mut export = command(&proxy.url(), &["export", "dead", "-y", "-o", path.to_str().unwrap()]);
    let run = std::thread::spawn(move || Run::of(&mut export, b""));
    held.wait_until_held();
    proxy.refuse_connections();
    proxy.cut_links();

    run.join().unwrap().fails(4, "not completed");
    assert_eq!(fs::read_to_string(&path).unwrap(), "earlier");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}
