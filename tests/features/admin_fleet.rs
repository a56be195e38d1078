//! What an operator sees of the totals, the queues and the nodes.

use reverk::Rate;
use reverk::admin::Place;
use serde_json::json;

use crate::kit::*;
use crate::support::{wait_for, wait_for_value};

#[test]
fn totals_count_every_place() {
    let fleet = Fleet::start();
    assert_eq!(fleet.admin.totals().unwrap(), Default::default());
    fleet.push_many(7, |n| on("idle", note(n)));
    fleet.push_many(6, |n| note(n).delay(HOUR));
    fleet.push_many(5, fail);
    fleet.push_many(4, |n| fail(n).options(options().retries(0)));
    fleet.push(note("done"));
    fleet.push_many(3, hold);
    let _nodes = [(); 2].map(|()| fleet.runner().start().unwrap());

    wait_for_value("the totals", [7, 6, 5, 4, 3, 2, 10, 9], || {
        let t = fleet.admin.totals().unwrap();
        [t.enqueued, t.scheduled, t.retry, t.dead, t.busy, t.nodes, t.processed, t.failed]
    });
}

#[test]
fn a_queue_shows_its_size_latency_busy_count_and_controls() {
    let fleet = Fleet::start();
    let waited = json!({"class": "Note", "args": [], "enqueued_at": fleet.redis.now() - 600.0});
    fleet.redis.lpush("queue:idle", waited.to_string());
    fleet.push(on("idle", note("behind it")));
    fleet.admin.pause("idle").unwrap();
    fleet.client.push_all([note("a"), fail("b"), hold("c"), hold("d"), hold("e")]).unwrap();
    let rate = Rate::new(100, HOUR);
    let _nodes = [(); 2]
        .map(|()| fleet.runner().limit("default", 2).rate_limit("default", rate).start().unwrap());
    fleet.started.wait_for_len(4);

    let [default, idle] = &fleet.admin.queues().unwrap()[..] else { panic!("not two queues") };
    assert_eq!((&*default.name, default.size, default.busy), ("default", 1, 2));
    assert_eq!(
        (default.limit, default.rate_limit, default.is_paused),
        (Some(2), Some(rate), false)
    );
    assert_eq!((default.processed, default.failed), (2, 1));
    assert_eq!((&*idle.name, idle.size, idle.busy, idle.is_paused), ("idle", 2, 0, true));
    assert!((599..660).contains(&idle.latency.as_secs()), "{:?}", idle.latency);
}

#[test]
fn nodes_are_listed_with_what_they_run_until_they_leave() {
    let fleet = Fleet::start();
    let receipt = fleet.push(on("mail", hold("letter")));
    let busy = fleet.runner().node_id("busy").threads(3).queues(["mail"]).start().unwrap();
    let _idle = fleet.runner().node_id("idle").start().unwrap();
    fleet.leave_dead_node("lost", "other", &["one", "two"]);

    let nodes = wait_for("the running job to be published", || {
        Some(fleet.admin.nodes().unwrap()).filter(|nodes| !nodes[0].running.is_empty())
    });
    let states: Vec<_> = nodes.iter().map(|node| (&*node.id, node.is_alive, node.held)).collect();
    assert_eq!(states, [("busy", true, 1), ("idle", true, 0), ("lost", false, 2)]);
    assert_eq!((nodes[0].threads, nodes[0].pid), (Some(3), Some(std::process::id())));
    assert_eq!(nodes[0].queues, ["mail"]);
    let job = &nodes[0].running[0];
    assert_eq!((&*job.id, &*job.class, &*job.queue), (receipt.id(), "Hold", "mail"));
    assert_eq!((&*job.args_preview, job.attempt, job.is_stuck), (r#"["letter"]"#, 1, false));

    drop(busy);
    wait_for_value("the first node", "idle", || fleet.admin.nodes().unwrap().remove(0).id);
}

#[test]
fn running_jobs_cost_no_request_each() {
    let fleet = Fleet::start();
    fleet.push_many(5000, note);
    let _node = fleet.runner().start().unwrap();
    fleet.wait_for_processed(5000);

    let requests = fleet.calls("evalsha");
    assert!(requests < 2500, "{requests} requests for 5,000 jobs");
}

#[test]
fn a_list_that_no_registered_node_owns_can_be_found_and_restored() {
    let fleet = Fleet::start();
    fleet.leave_dead_node("registered", "mail", &["left to the reaper"]);
    fleet.redis.lpush("inprogress:mail:forgotten", r#"{"class":"Note","args":["a"]}"#);

    let [orphan] = &fleet.admin.orphans().unwrap()[..] else { panic!("not one orphan") };
    assert_eq!((&*orphan.queue, &*orphan.node, orphan.jobs), ("mail", "forgotten", 1));
    assert_eq!(fleet.admin.restore(orphan).unwrap(), 1);
    assert_eq!(fleet.wait_for_jobs(&Place::queue("mail"), 1)[0].class, "Note");
    assert_eq!(fleet.admin.orphans().unwrap(), []);
}

#[test]
fn the_server_tells_what_bears_on_the_safety_of_jobs() {
    let fleet = Fleet::start();
    fleet.redis.run(&["CONFIG", "SET", "maxmemory-policy", "allkeys-lru"]);
    let server = fleet.admin.server().unwrap();

    assert_eq!(server.eviction_policy.unwrap(), "allkeys-lru");
    assert_eq!((server.append_only, server.snapshots), (Some(false), Some(false)));
    let version = fleet.redis.info("valkey_version").or(fleet.redis.info("redis_version"));
    assert_eq!(server.version, version);
}
