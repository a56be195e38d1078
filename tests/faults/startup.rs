//! Starts that must be refused, with the cause and without a panic or a password.

use serde_json::json;

use crate::kit::each;
use crate::support::{Node, Port, Process, Proxy, RedisServer};

const PASSWORD: &str = "correct-horse";
const WRONG_PASSWORD: &str = "battery-staple";

#[track_caller]
fn assert_discreet(node: &Process) -> String {
    let output = [node.stdout(), node.stderr()].concat().join("\n");
    for forbidden in ["panicked", PASSWORD, WRONG_PASSWORD] {
        assert!(!output.contains(forbidden), "{output}");
    }
    output
}

#[track_caller]
fn assert_refused(node: Node, causes: &[&str]) {
    let node = node.env("RUST_LOG", "trace").spawn();
    assert_eq!(node.wait_for_exit().code(), Some(1));
    let output = assert_discreet(&node);
    for cause in causes {
        assert!(output.contains(cause), "{cause:?} is not in: {output}");
    }
}

/// The message has the variable, its value and what is accepted. Redis is left untouched.
#[test]
fn a_bad_setting_stops_the_start() {
    let redis = RedisServer::start();
    let settings = [
        ("REVERK_THREADS", "0", "1 to 4096"),
        ("REVERK_THREADS", "many", "1 to 4096"),
        ("REVERK_HEARTBEAT_MS", "5s", "whole number"),
        ("REVERK_SHUTDOWN_TIMEOUT_MS", "-1", "whole number"),
        ("REVERK_QUEUES", "mail=0", "weight"),
        ("REVERK_QUEUES", "mail,mail", "twice"),
        ("REVERK_QUEUE_THREADS", "mail", "expected"),
        ("REVERK_STRICT_ORDER", "maybe", "true or false"),
        ("REVERK_DIALECT", "resque", "sidekiq or verk"),
        ("REVERK_NODE_ID", "web:1", "colon"),
    ];
    for (name, value, accepted) in settings {
        assert_refused(Node::worker(&redis.url()).env(name, value), &[name, value, accepted]);
    }
    assert_eq!(redis.keys("*"), [""; 0]);
}

#[test]
fn a_url_that_cannot_be_used_stops_the_start_without_showing_its_password() {
    let nobody = Port::reserve();
    let address = nobody.address();
    for url in [
        format!("http://:{PASSWORD}@{address}"),
        format!("redis://:{PASSWORD}@127.0.0.1:port"),
        format!("redis://:{PASSWORD}@{address}/first"),
        format!(":{PASSWORD}@{address}"),
    ] {
        assert_refused(Node::worker(&url), &["REDIS_URL"]);
    }
}

/// Whether the connection is refused or never answered, the message has the address.
#[test]
fn an_unreachable_server_stops_the_start() {
    let (nobody, redis) = (Port::reserve(), RedisServer::start());
    let silent = Proxy::start(redis.address());
    silent.silence_new_connections();
    each([(nobody.address(), "refused"), (silent.address(), "timed out")], |(address, cause)| {
        let node = Node::worker(&format!("redis://:{PASSWORD}@{address}")).heartbeat_ms(1000);
        assert_refused(node, &["cannot reach Redis", &address.to_string(), cause]);
    });
}

#[test]
fn a_wrong_missing_or_needless_password_stops_the_start() {
    let (locked, open) =
        (RedisServer::start_with(&["--requirepass", PASSWORD]), RedisServer::start());
    let attempts = [
        (format!("redis://:{WRONG_PASSWORD}@{}", locked.address()), "wrong password"),
        (format!("redis://nobody:{PASSWORD}@{}", locked.address()), "user name"),
        (locked.url(), "requires authentication"),
        (format!("redis://:{PASSWORD}@{}", open.address()), "the server has none"),
    ];
    for (url, cause) in attempts {
        assert_refused(Node::worker(&url), &[cause]);
    }
}

/// Not even in the complaints about an outage.
#[test]
fn the_right_password_never_appears_in_the_log() {
    let redis = RedisServer::start_with(&["--requirepass", PASSWORD]);
    redis.push_job("default", "Echo", json!([]));
    let url = format!("redis://:{PASSWORD}@{}", redis.address());
    let node = Node::worker(&url).env("RUST_LOG", "trace").spawn();
    node.wait_for_line("echo []");

    redis.kill();
    node.wait_for_log("lost Redis");
    redis.restart();
    node.wait_for_log("Redis is back");
    assert!(node.stop().success());
    assert_discreet(&node);
}

/// It is probably a typing mistake, but may be meant for a newer version, so the node starts.
#[test]
fn an_unknown_variable_gets_a_warning_that_leaves_out_its_value() {
    let redis = RedisServer::start();
    redis.push_job("default", "Echo", json!([]));
    let node = Node::worker(&redis.url()).env("REVERK_PASWORD", PASSWORD).threads(2).spawn();
    node.wait_for_line("echo []");
    assert!(node.stop().success());

    let output = assert_discreet(&node);
    let warnings: Vec<_> = output.lines().filter(|line| line.contains("WARN")).collect();
    assert!(matches!(warnings[..], [only] if only.contains("REVERK_PASWORD")), "{output}");
}
