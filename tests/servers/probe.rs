//! The probe that docs/operating/deployment.md points Kubernetes at.

use crate::rig::http::get;
use crate::support::{Node, Port, RedisServer, example_binary, wait_for_value};

#[test]
fn the_probe_fails_while_redis_is_away_and_the_worker_exits_on_sigterm() {
    let (redis, port) = (RedisServer::start(), Port::reserve());
    let program = Node::program(example_binary("probe"), &redis.url());
    let worker = program.args([port.address().to_string()]).heartbeat_ms(500).spawn();
    let status = || get(port.address(), "/").ok().map(|(status, _)| status);
    wait_for_value("the probe", Some(200), status);

    redis.kill();
    wait_for_value("the probe", Some(503), status);
    redis.restart();
    wait_for_value("the probe", Some(200), status);

    assert!(worker.stop().success());
    assert_eq!(redis.keys("verk*"), [""; 0]);
}
