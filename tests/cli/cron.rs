//! `cron` and its subcommands.

use serde_json::json;

use crate::program::{json_of, reverk};
use crate::support::RedisServer;

#[test]
fn an_entry_is_put_changed_paused_run_and_removed() {
    let redis = RedisServer::start();
    let put = ["cron", "put", "tidy", "0 3 * * * Asia/Tokyo", "Tidy", "[30]", "-q", "low"];
    reverk(&redis, &[&put[..], &["--retry", "2"]].concat())
        .ok()
        .prints("Saved tidy, in Asia/Tokyo.");
    reverk(&redis, &["cron"])
        .ok()
        .prints("tidy 0 3 * * * Asia/Tokyo Redis")
        .prints("low Tidy [30]");

    let changed = json_of(&redis, &["cron", "put", "tidy", "0 9 * * *"]);
    assert_eq!(changed["next_tick_at"].as_f64().unwrap() % 86_400.0, 0.0);
    assert_eq!(json_of(&redis, &["cron", "list"])["cron"], json!([changed]));
    assert_eq!(json_of(&redis, &["cron", "put", "tidy", "@daily UTC"])["time_zone"], "UTC");

    reverk(&redis, &["cron", "pause", "tidy"]).ok().prints("Paused tidy.");
    reverk(&redis, &["cron"]).ok().prints("paused low");
    let id = json_of(&redis, &["cron", "run", "tidy"])["id"].clone();
    let job: serde_json::Value = serde_json::from_str(&redis.list("queue:low")[0]).unwrap();
    assert_eq!([&job["jid"], &job["args"], &job["retry"]], [&id, &json!([30]), &json!(2)]);

    assert_eq!(json_of(&redis, &["cron", "resume", "tidy"]), json!({ "resumed": ["tidy"] }));
    redis.zadd("reverk:cron-due", redis.now() - 60.0, "tidy");
    reverk(&redis, &["cron"]).ok().notes("overdue");
    reverk(&redis, &["cron", "remove", "tidy", "typo"]).fails(3, "\"typo\"");
    reverk(&redis, &["cron", "remove", "tidy"]).ok().prints("Removed tidy.");
    reverk(&redis, &["cron"]).ok().notes("no cron entry");
}

#[test]
fn mistakes_are_named_where_they_are_typed() {
    let redis = RedisServer::start();
    let put = |rest: &[&str]| reverk(&redis, &[&["cron", "put", "a"], rest].concat());
    put(&["61 * * * *", "Tidy"]).fails(2, "the minute \"61\"");
    put(&["* * * * *", "Tidy", "--time-zone", "Paris"]).fails(2, "Europe/Paris");
    put(&["* * * * *", "Tidy", "30"]).fails(2, "JSON array");
    put(&["* * * * *"]).fails(3, "needs a class");
    reverk(&redis, &["cron", "run", "a"]).fails(3, "no cron entry");
    assert_eq!(redis.keys("*"), [""; 0]);

    put(&["*/90 * * * *", "Tidy"]).fails(2, "@every 90m");
    put(&["*/45 * * * *", "Tidy"]).ok().notes("only minutes 0, 45");
}
