//! A user with the rules that the release documented, and no more.

use std::collections::HashMap;

use crate::command_line::reverk;
use crate::peer;
use crate::stored_data::{STORED_JOBS, job_lines};
use crate::support::kit::STEADY_MS;
use crate::support::{Node, RedisServer, define_custom_node, wait_for_value};
use crate::versions::{Version, open_gate, output};

pub const RULES: &str = "on >secret ~app:*
    +hello +time +info +eval +evalsha +scan +type +exists +del +expire +pexpire +pttl
    +get +mget +set +strlen +incrby
    +blmove +lindex +llen +lpush +lrange +lrem +lset +ltrim +rpop +rpush
    +hdel +hexists +hget +hgetall +hincrby +hkeys +hlen +hmget +hset
    +sadd +sismember +smembers +srem +sscan
    +zadd +zcard +zcount +zrange +zrangebyscore +zrem +zremrangebyrank +zrevrange +zscore";

#[test]
fn the_released_rules_still_suffice() {
    define_custom_node(peer::run);
    let redis = RedisServer::start();
    redis.run(&Vec::from_iter(
        ["ACL", "SETUSER", "reverk"].into_iter().chain(RULES.split_whitespace()),
    ));
    let url = redis.url().replace("//", "//reverk:secret@");
    let as_user = |node: Node| node.env("REDIS_URL", &url).env("REVERK_NAMESPACE", "app");
    let peer = |command| as_user(Version::Current.peer(&redis, command));

    for command in ["store", "describe", "unique running a", "revive"] {
        output(peer(command));
    }
    let worker = |command| peer(command).heartbeat_ms(STEADY_MS).queues("default,slow");
    let victim = worker("work").env("REVERK_SIDEKIQ_PRESENCE", true).spawn();
    wait_for_value("the jobs' output", STORED_JOBS, || job_lines(victim.stdout()));
    victim.wait_for_line("start a");
    victim.kill();
    let heir = worker("work cron").spawn();
    heir.wait_for_line("start a");
    heir.wait_for_line("ran tick");
    output(peer("describe"));
    open_gate(&redis);
    heir.wait_for_line("done a");
    assert!(heir.stop().success());

    redis.lpush("app:inprogress:default:forgotten", r#"{"class":"Note","args":[],"jid":"j"}"#);
    for command in [
        "doctor --restore-orphans --yes",
        "show j",
        "delete j",
        "enqueue Note --in 1h",
        "export scheduled",
        "clear scheduled --yes",
        "enqueue Note",
        "clear queue:default --yes",
        "enqueue Note --id t --sequence s",
        "enqueue Note --id u --sequence s",
        "show u",
        "sequences s",
        "doctor --release-stranded --yes",
        "cancel u t",
    ] {
        let process = as_user(reverk(&redis, command)).spawn();
        assert!(process.wait_for_exit().success(), "{command}");
    }

    // reverk does without these when they are denied.
    let optional = ["config", "subscribe", "publish", "pubsub"];
    for denial in redis.query::<Vec<HashMap<String, redis::Value>>>(&["ACL", "LOG"]) {
        let object: String = redis::from_redis_value_ref(&denial["object"]).unwrap();
        assert!(optional.contains(&object.split('|').next().unwrap()), "{object} was denied");
    }
}
