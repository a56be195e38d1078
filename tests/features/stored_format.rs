//! What the first release stored must open in every later one. These keys and bytes are written
//! out in full for that reason: add to them when the format grows, and never edit them.

use std::time::Duration;

use reverk::admin::Place;
use reverk::{Rate, Unique};

use crate::kit::{Fleet, note, unique};

const BY_KEY: &str = "reverk:unique:8e7f86e003445f6f9f8a6fbe53239cd2babe3ff8";
const BY_ARGS: &str = "reverk:unique:85217016de8e895571f8caf77ebbe0858df1d6de";

const WITH_EVERY_OPTION: &str = r#"{"class":"Note","queue":"default","args":["first"],"jid":"aaaaaaaaaaaaaaaaaaaaaaaa","retry":3,"max_retry_count":3,"created_at":1798171063.5,"enqueued_at":1798171063.5,"dead":false,"reverk":{"timeout_ms":60000,"expires_at":99999999999.0,"backoff":{"first_ms":1000,"max_ms":8000},"unique":{"digest":"8e7f86e003445f6f9f8a6fbe53239cd2babe3ff8","ttl_ms":604800000,"until_finished":true,"newest_wins":true},"unknown_since":1798171063.5,"meta":{"trace":"t-1"}}}"#;
const SCHEDULED: &str = r#"{"class":"Note","queue":"default","args":["scheduled"],"jid":"bbbbbbbbbbbbbbbbbbbbbbbb","retry":25,"max_retry_count":25,"created_at":1798171063.5,"enqueued_at":1798171063.5,"reverk":{"unique":{"digest":"85217016de8e895571f8caf77ebbe0858df1d6de","ttl_ms":604800000,"until_finished":false,"newest_wins":false}}}"#;
const RETRYING: &str = r#"{"class":"Note","queue":"default","args":["retrying"],"jid":"cccccccccccccccccccccccc","retry":25,"max_retry_count":25,"created_at":1798171063.5,"enqueued_at":1798171063.5,"error_message":"boom","retry_count":1,"error_class":"JobError","failed_at":1798171064.5,"retried_at":1798171090.5}"#;
const UNREADABLE: &str = r#"{"class":"Reverk::Unreadable","queue":"default","args":[],"jid":"dddddddddddddddddddddddd","retry":0,"retry_count":0,"created_at":1798171063,"enqueued_at":1798171063,"failed_at":1798171063,"error_class":"Reverk::Unreadable","error_message":"unreadable job: it is not UTF-8","raw_base64":"/wA="}"#;
const POISON: &str = r#"{"class":"Note","args":["poison"]}"#;

fn first_release() -> Fleet {
    let fleet = Fleet::start();
    let commands: [&[&str]; 14] = [
        &["SADD", "queues", "default", "slow"],
        &["LPUSH", "queue:default", WITH_EVERY_OPTION, POISON],
        &["ZADD", "schedule", "1", SCHEDULED],
        &["ZADD", "retry", "1", RETRYING],
        &["ZADD", "dead", "99999999999", UNREADABLE],
        &["SET", BY_KEY, "aaaaaaaaaaaaaaaaaaaaaaaa", "PX", "604800000"],
        &["SET", BY_ARGS, "bbbbbbbbbbbbbbbbbbbbbbbb", "PX", "604800000"],
        &["SET", "reverk:args:aaaaaaaaaaaaaaaaaaaaaaaa", r#"["newest"]"#],
        &["HSET", "reverk:crashes:default", "71e15140a31cf14f92a99d4337fe65898bc3c51b", "5"],
        &["SET", "reverk:paused:slow", "1"],
        &["SET", "reverk:limit:slow", "7"],
        &["SET", "reverk:rate:slow", "100/60000"],
        &["HSET", "reverk:declared:slow", "limit", "2"],
        &["SET", "reverk:recovered", "4"],
    ];
    commands.iter().for_each(|command| fleet.redis.run(command));
    fleet
}

#[test]
fn the_first_releases_data_is_listed_whole() {
    let fleet = first_release();
    let waiting = &fleet.wait_for_jobs(&Place::queue("default"), 2)[0];
    assert_eq!((&*waiting.args_json, &*waiting.meta["trace"]), (r#"["newest"]"#, "t-1"));
    assert_eq!(fleet.wait_for_jobs(&Place::Retry, 1)[0].failures, 2);
    assert_eq!(fleet.entries(&Place::Dead)[0].original_bytes().unwrap(), b"\xff\0");
    assert_eq!(fleet.admin.totals().unwrap().recovered, 4);

    let slow = fleet.admin.queues().unwrap().pop().unwrap();
    let rate = Rate::new(100, Duration::from_secs(60));
    assert_eq!((slow.is_paused, slow.limit, slow.rate_limit), (true, Some(7), Some(rate)));
}

#[test]
fn the_first_releases_locks_hold_and_its_jobs_run() {
    let fleet = first_release();
    assert!(fleet.push(unique(note("other"), Unique::by_key("page-7"))).is_duplicate());
    assert!(fleet.push(unique(note("scheduled"), Unique::by_args())).is_duplicate());

    let _node = fleet.runner().limit("slow", 2).start().unwrap();
    fleet.wait_for_processed(4);
    ["newest", "scheduled", "retrying"].into_iter().for_each(|label| fleet.wait_for_start(label));
    assert_eq!(fleet.wait_for_jobs(&Place::Dead, 2)[1].error_class.as_deref(), Some("PoisonJob"));
    assert!(!fleet.redis.exists(BY_KEY) && !fleet.redis.exists(BY_ARGS));
    assert_eq!(fleet.redis.get("reverk:limit:slow").as_deref(), Some("7"));
}
