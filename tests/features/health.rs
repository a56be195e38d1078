//! The snapshot for a liveness probe.

use crate::kit::*;
use crate::support::{stays, wait_for, wait_until};

#[test]
fn health_is_bad_while_the_heartbeat_fails_and_after_shutdown() {
    let fleet = Fleet::start();
    let node = fleet.runner().heartbeat(ms(250)).start().unwrap();
    wait_until("health", || node.health().is_healthy());

    fleet.redis.freeze();
    assert_contains(wait_for("a problem", || node.health().problem), "heartbeat");
    fleet.redis.thaw();
    wait_until("health to return", || node.health().is_healthy());

    node.shutdown().unwrap();
    assert_contains(node.health().problem.unwrap(), "stopped");
}

#[test]
fn a_node_that_cannot_fetch_is_unhealthy_and_one_that_is_busy_paused_or_idle_is_not() {
    let fleet = Fleet::start();
    fleet.redis.run(&["SET", "queue:broken", "not a list"]);
    fleet.push_many(3, |_| on("busy", hold("a")));
    fleet.admin.pause("paused").unwrap();
    let start = |queue| fleet.runner().heartbeat(ms(2000)).queues([queue]).start().unwrap();
    let healthy = ["busy", "paused", "idle", "paused here"].map(start);
    healthy[3].pause("paused here").unwrap();
    let broken = start("broken");

    assert_contains(wait_for("a problem", || broken.health().problem), "fetching has stopped");
    assert_contains(broken.health().last_warning.unwrap(), "queue:broken");
    stays(A_WHILE, "the others are healthy", || {
        healthy.iter().all(|node| node.health().is_healthy())
    });
    let busy = healthy[0].health();
    assert_eq!((busy.threads, busy.running, busy.stuck), (2, 2, 0));
}

#[cfg(feature = "signals")]
#[test]
fn a_program_can_probe_its_node_and_still_stop_on_a_signal() {
    use crate::support::{Node, define_custom_node};

    define_custom_node(|| {
        let runner = reverk::Runner::from_env().unwrap().register_untyped("Deaf", |(): (), _| {
            std::thread::sleep(HOUR);
            Ok(())
        });
        let node = std::sync::Arc::new(runner.start().unwrap());
        let probed = std::sync::Arc::clone(&node);
        std::thread::spawn(move || {
            wait_until("a running job", || probed.health().running == 1);
            println!("healthy: {}", probed.health().is_healthy());
        });
        println!("still running: {}", node.wait_for_signal().unwrap().still_running.len());
    });
    let fleet = Fleet::start();
    let node = Node::custom(&fleet.redis.url()).shutdown_timeout_ms(0).spawn();
    node.wait_for_log("started");
    wait_until("an idle node", || fleet.redis.info("blocked_clients").unwrap() == "1");
    let stored = fleet.redis.push_job("default", "Deaf", serde_json::json!([]));
    node.wait_for_line("healthy: true");

    assert!(node.stop().success());
    assert!(node.printed("still running: 1"));
    assert_eq!(fleet.redis.list("queue:default"), [stored], "the running job is handed back");
}
