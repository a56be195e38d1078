//! `enqueue`.

use serde_json::{Value, json};

use crate::program::{Run, command, json_of, reverk};
use crate::support::RedisServer;

#[test]
fn stores_the_arguments_as_typed_and_prints_only_the_id() {
    let redis = RedisServer::start();
    let args = r#"[1.50,12345678901234567890123,"żółw"]"#;
    let run = reverk(&redis, &["enqueue", "Greet", args, "--queue", "mail", "--retry", "2"]).ok();

    let stored = redis.list("queue:mail").remove(0);
    assert!(stored.contains(args), "{stored}");
    let job: Value = serde_json::from_str(&stored).unwrap();
    assert_eq!((&job["class"], &job["retry"]), (&json!("Greet"), &json!(2)));
    assert_eq!(job["jid"], run.stdout.trim_end());
    assert!(reverk(&redis, &["list", "queue:mail", "--json"]).stdout.contains(args));
}

#[test]
fn reads_arguments_from_standard_input() {
    let redis = RedisServer::start();
    Run::of(&mut command(&redis.url(), &["enqueue", "Greet", "-"]), b"\xef\xbb\xbf[7]\r\n").ok();
    assert!(redis.list("queue:default")[0].contains(r#""args":[7],"#));
}

#[test]
fn a_delay_counts_from_redis_time() {
    let redis = RedisServer::start();
    for (delay, seconds) in [("1h30m", 5400.0), ("2d", 172_800.0), ("5 minutes", 300.0)] {
        let before = redis.now();
        let receipt = json_of(&redis, &["enqueue", "Noop", "--in", delay]);
        let (_, due): (String, f64) = redis.query(&["ZPOPMIN", "schedule"]);
        assert!((before..=redis.now()).contains(&(due - seconds)), "{delay}");
        assert!((receipt["due_at"].as_f64().unwrap() - due).abs() < 0.001);
    }
}

#[test]
fn a_time_is_read_in_each_of_its_forms() {
    let redis = RedisServer::start();
    for time in ["2100-01-01T00:00:00Z", "2100-01-01T05:30+05:30", "2100-01-01 02:00", "4102444800"]
    {
        let mut enqueue = command(&redis.url(), &["enqueue", "Noop", "--at", time]);
        Run::of(enqueue.env("TZ", "EET-2"), b"").ok();
        let (_, due): (String, f64) = redis.query(&["ZPOPMIN", "schedule"]);
        assert_eq!(due, 4_102_444_800.0, "{time}");
    }
    reverk(&redis, &["enqueue", "Noop", "--at", "2020-01-01"]).ok().notes("has passed");
    assert_eq!(redis.llen("queue:default"), 1);
}

#[test]
fn bad_input_is_named_and_stores_nothing() {
    let redis = RedisServer::start();
    for (args, cause) in [
        (&[r#"{"a":1}"#][..], "expected a JSON array"),
        (&["[1,"], "the arguments of Greet"),
        (&["--in", "5"], "with its unit"),
        (&["--in", "5m ago"], "with its unit"),
        (&["--in", "40000d"], "at most 100 years"),
        (&["--at", "01/02/2100"], "expected a time"),
        (&["--at", "21000101"], "expected a time"),
        (&["--at", "2100-10-31 02:30"], "add an offset"),
        (&["--in", "5m", "--at", "2100-01-01"], "cannot be used with"),
        (&["--queue", ""], "queue name"),
    ] {
        let mut enqueue = command(&redis.url(), &[&["enqueue", "Greet"], args].concat());
        Run::of(enqueue.env("TZ", "CET-1CEST,M3.5.0,M10.5.0/3"), b"").fails(2, cause);
    }
    assert_eq!(redis.keys("*"), [""; 0]);
}
