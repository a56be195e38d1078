//! Tests of the test support: a fault that never happens would let every other test pass.

#[path = "../support/mod.rs"]
mod support;

use std::time::{Duration, Instant};

use redis::{Connection, RedisResult};
use support::{
    Node, Proxy, RedisServer, Then, containing, define_custom_node, stays, wait_for_value,
};

const BRIEFLY: Duration = Duration::from_millis(200);

fn connect(url: &str) -> RedisResult<Connection> {
    redis::Client::open(url)?.get_connection()
}

fn incr(connection: &mut Connection) -> RedisResult<u64> {
    redis::cmd("INCR").arg("n").query(connection)
}

fn incr_times_out(connection: &mut Connection) -> bool {
    connection.set_read_timeout(Some(BRIEFLY)).unwrap();
    // Another test's child can interrupt the wait by exiting.
    incr(connection)
        .is_err_and(|error| error.is_timeout() || error.to_string().contains("Interrupted"))
}

fn proxied() -> (RedisServer, Proxy, Connection) {
    let redis = RedisServer::start();
    let proxy = Proxy::start(redis.address());
    let connection = connect(&proxy.url()).unwrap();
    (redis, proxy, connection)
}

#[test]
fn only_a_durable_server_keeps_its_data_through_a_kill() {
    for (redis, kept) in [(RedisServer::start(), 0), (RedisServer::start_durable(), 1)] {
        redis.lpush("list", b"\xff");
        redis.kill();
        assert!(connect(&redis.url()).is_err());
        redis.restart();
        assert_eq!(redis.llen("list"), kept);
    }
}

#[test]
fn a_frozen_server_answers_after_the_thaw() {
    let redis = RedisServer::start();
    let mut connection = connect(&redis.url()).unwrap();
    redis.freeze();
    assert!(incr_times_out(&mut connection));
    redis.thaw();
    wait_for_value("the late INCR", 1, || redis.counter("n"));
}

#[test]
fn commands_log_in_to_a_server_with_a_password() {
    let redis = RedisServer::start_with(&["--requirepass", "secret"]);
    assert!(incr(&mut connect(&redis.url()).unwrap()).is_err());
    assert_eq!(redis.query::<u64>(&["INCR", "n"]), 1);
}

#[test]
fn a_request_whose_reply_is_dropped_has_run() {
    for then in [Then::Cut, Then::GoSilent] {
        let (redis, proxy, mut connection) = proxied();
        let lost = proxy.drop_reply_to(containing("INCR"), then);
        if then == Then::Cut {
            assert!(incr(&mut connection).unwrap_err().is_connection_dropped());
        } else {
            assert!(incr_times_out(&mut connection));
        }
        assert_eq!(lost.wait_until_dropped(), ":1\r\n");
        assert_eq!(redis.counter("n"), 1);
        assert_eq!(incr(&mut connect(&proxy.url()).unwrap()).unwrap(), 2);
    }
}

#[test]
fn a_reply_can_be_picked_by_its_own_bytes() {
    let (_redis, proxy, mut connection) = proxied();
    let lost = proxy.drop_reply_matching(containing(":2"), Then::Cut);
    assert_eq!(incr(&mut connection).unwrap(), 1);
    assert!(incr(&mut connection).is_err());
    assert_eq!(lost.wait_until_dropped(), ":2\r\n");
}

#[test]
fn a_large_held_request_runs_whole_after_its_client_has_gone() {
    let (redis, proxy, mut connection) = proxied();
    let held = proxy.hold_request(containing("APPEND"));
    connection.set_read_timeout(Some(BRIEFLY)).unwrap();
    let mut append = redis::cmd("APPEND");
    append.arg("text").arg("x".repeat(1_000_000));
    assert!(append.exec(&mut connection).is_err());
    drop(connection);
    held.wait_until_abandoned();
    stays(BRIEFLY, "it has not run", || !redis.exists("text"));
    assert_eq!(held.deliver(), ":1000000\r\n");
}

#[test]
fn links_can_be_silenced_cut_and_refused() {
    let (redis, proxy, mut connection) = proxied();
    proxy.silence_links();
    assert!(incr_times_out(&mut connection));

    let mut connection = connect(&proxy.url()).unwrap();
    proxy.refuse_connections();
    assert_eq!(incr(&mut connection).unwrap(), 1);
    proxy.cut_links();
    assert!(incr(&mut connection).is_err());
    assert!(connect(&proxy.url()).is_err());

    proxy.accept_connections();
    incr(&mut connect(&proxy.url()).unwrap()).unwrap();
    assert_eq!(redis.counter("n"), 2);
}

#[test]
fn a_delay_applies_each_way() {
    let (_redis, proxy, mut connection) = proxied();
    proxy.set_delay(BRIEFLY);
    let start = Instant::now();
    incr(&mut connection).unwrap();
    assert!(start.elapsed() >= 2 * BRIEFLY);
}

#[test]
fn a_custom_node_is_another_process_with_its_own_settings() {
    define_custom_node(|| {
        let threads = std::env::var("REVERK_THREADS").unwrap();
        println!("{} has {threads}", std::process::id());
    });
    let redis = RedisServer::start();
    let node = Node::custom(&redis.url()).threads(3).spawn();
    assert!(node.wait_for_exit().success());
    assert!(node.printed(&format!("{} has 3", node.pid())));
}
