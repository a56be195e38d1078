//! A node as a process among others: signals, pipes and the environment that it inherits.

use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::json;

use crate::kit::*;
use crate::support::{Node, RedisServer, example_binary, stays, wait_for, wait_for_value};

#[cfg(target_os = "linux")]
#[test]
fn a_signal_that_was_inherited_as_ignored_stays_ignored() {
    each(["HUP", "INT"], |signal| {
        let redis = RedisServer::start();
        let node = Node::program("sh", &redis.url())
            .args(["-c", &format!("trap '' {signal}; exec \"$0\"")])
            .args([example_binary("worker")])
            .spawn();
        node_id(&node);

        node.signal(signal);
        stays(A_WHILE, "the node goes on", || !node.logged("stopping"));
        push_sleep(&redis, 0, "later");
        node.wait_for_line("done later");
        assert!(node.stop().success());
    });
}

#[test]
fn ctrl_c_reaches_both_the_node_and_a_handler_that_the_program_had_set() {
    crate::support::define_custom_node(|| {
        ctrlc::set_handler(|| println!("own handler")).unwrap();
        reverk::Runner::from_env().unwrap().run_until_signal().unwrap();
        println!("stopped");
        std::thread::sleep(crate::support::DEADLINE);
    });
    let redis = RedisServer::start();
    let node = Node::custom(&redis.url()).spawn();
    node_id(&node);

    node.signal("INT");
    node.wait_for_line("own handler");
    node.wait_for_line("stopped");
}

#[test]
fn two_signals_within_milliseconds_are_one_request() {
    let redis = RedisServer::start();
    push_sleep(&redis, 1500, "short");
    let node = Node::worker(&redis.url()).shutdown_timeout_ms(FOREVER_MS).spawn();
    node.wait_for_line("start short");

    // Without a gap, the system would merge the two.
    let gap = "n=0; while [ $n -lt 3000 ]; do n=$((n + 1)); done";
    let twice = format!("kill {0}; {gap}; kill {0}", node.pid());
    assert!(Command::new("sh").args(["-c", &twice]).status().unwrap().success());

    assert!(node.wait_for_exit().success());
    assert!(node.printed("done short"));
}

#[test]
fn a_log_that_nobody_reads_does_not_hold_up_shutdown() {
    let redis = RedisServer::start();
    let long = push_sleep(&redis, FOREVER_MS, "long");
    let (unread, mut log) = std::io::pipe().unwrap();
    let mut node = Command::new(example_binary("worker"))
        .env_clear()
        .envs([("REDIS_URL", &*redis.url()), ("REVERK_SHUTDOWN_TIMEOUT_MS", "100")])
        .stdout(Stdio::null())
        .stderr(log.try_clone().unwrap())
        .spawn()
        .unwrap();
    wait_for_value("jobs held", 1, || redis.in_progress());
    // Ends when the pipe is closed.
    std::thread::spawn(move || while log.write_all(&[b'x'; 4096]).is_ok() {});
    wait_for("the pipe to fill", || {
        let unread_bytes = || rustix::io::ioctl_fionread(&unread).unwrap();
        let before = unread_bytes();
        std::thread::sleep(A_WHILE);
        (before > 4096 && unread_bytes() == before).then_some(())
    });
    // Its worker blocks in logging the failure.
    let failing = redis.push_job("default", "Fail", json!(["x".repeat(8000)]));
    wait_for_value("jobs held", 2, || redis.in_progress());

    let terminate = format!("kill {}", node.id());
    assert!(Command::new("sh").args(["-c", &terminate]).status().unwrap().success());
    assert!(wait_for("the node to exit", || node.try_wait().unwrap()).success());
    assert_eq!(sorted(redis.list("queue:default")), sorted([long, failing]));
    assert_eq!(redis.members("verk_nodes"), [""; 0]);
}

#[test]
fn the_variables_of_a_kubernetes_service_draw_no_warning() {
    let redis = RedisServer::start();
    let mut node = Node::worker(&redis.url()).env("REVERK_THREDS", 4);
    for service in ["REVERK", "REVERK_WEB"] {
        for name in [
            "SERVICE_HOST",
            "SERVICE_PORT",
            "SERVICE_PORT_HTTP",
            "PORT",
            "PORT_80_TCP",
            "PORT_80_TCP_PROTO",
            "PORT_80_TCP_PORT",
            "PORT_80_TCP_ADDR",
        ] {
            node = node.env(&format!("{service}_{name}"), "80");
        }
    }
    let node = node.spawn();
    node_id(&node);

    let warnings = Vec::from_iter(node.stderr().into_iter().filter(|line| line.contains("WARN")));
    assert!(matches!(&warnings[..], [only] if only.contains("REVERK_THREDS")), "{warnings:?}");
}

#[cfg(feature = "signals")]
#[test]
fn a_larger_stack_lets_a_deep_handler_finish() {
    fn descend(depth: u32) -> u32 {
        let frame = std::hint::black_box([1_u8; 8192]);
        if depth == 0 { 0 } else { descend(depth - 1) + u32::from(std::hint::black_box(&frame)[0]) }
    }
    crate::support::define_custom_node(|| {
        let runner = reverk::Runner::from_env().unwrap().register_untyped("Deep", |(): (), _| {
            println!("depth {}", descend(1000));
            Ok(())
        });
        runner.run_until_signal().unwrap();
    });
    each([(1 << 20, false), (64 << 20, true)], |(bytes, is_enough)| {
        let redis = RedisServer::start();
        redis.push_job("default", "Deep", json!([]));
        let node = Node::custom(&redis.url()).env("REVERK_STACK_BYTES", bytes).spawn();
        match is_enough {
            true => node.wait_for_line("depth 1000"),
            false => node.wait_for_log("overflowed its stack"),
        }
    });
}
