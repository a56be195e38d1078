//! Word that a tracked job is running, which reaches Redis after another run of the job has ended.

use std::sync::Arc;

use reverk::{Config, Context, JobState, NewJob, Runner};

use crate::kit::*;
use crate::support::{DEADLINE, Proxy, containing};

/// Its job ends once `go` has an entry.
fn runner(url: &str, runs: &Log<()>, go: &Arc<Log<()>>) -> Runner {
    let (note_run, go) = (runs.writer(), Arc::clone(go));
    Runner::new(Config::new(url)).threads(1).register_untyped(
        "Answer",
        move |(): (), context: &Context| {
            note_run(());
            go.wait_for_len(1);
            Ok(context.set_result(&42)?)
        },
    )
}

fn assert_keeps_its_result(fleet: &Fleet) {
    let status = fleet.client.status("late").unwrap().unwrap();
    assert_eq!((status.state(), status.result::<u32>().ok()), (JobState::Succeeded, Some(42)));
    assert!(fleet.redis.query::<i64>(&["PTTL", "reverk:status:late"]) > 0);
}

#[test]
fn a_start_that_its_node_gave_up_on_does_not_reopen_the_status() {
    let (fleet, runs, go) = (Fleet::start(), Log::new(), Arc::new(Log::new()));
    let proxy = Proxy::start(fleet.redis.address());
    let start = proxy.hold_request(containing(r#""jobs":[{"#));
    fleet.push(NewJob::untyped_json("Answer", "[]").unwrap().id("late"));
    let _node = runner(&proxy.url(), &runs, &go).start().unwrap();
    start.disconnect_client();
    go.push(());
    fleet.client.wait("late", DEADLINE).unwrap();

    start.deliver();

    assert_keeps_its_result(&fleet);
    assert_eq!(runs.len(), 1);
}

#[test]
fn a_node_that_was_reaped_as_it_started_the_job_does_not_reopen_the_status() {
    let (fleet, runs, go) = (Fleet::start(), Log::new(), Arc::new(Log::new()));
    let proxy = Proxy::start(fleet.redis.address());
    let start = proxy.hold_request(containing(r#""jobs":[{"#));
    fleet.push(NewJob::untyped_json("Answer", "[]").unwrap().id("late"));
    let stale = runner(&proxy.url(), &runs, &go).start().unwrap();
    start.wait_until_held();
    // What a reaper does.
    let node = stale.node_id();
    fleet.redis.run(&["HDEL", &format!("reverk:session:{node}"), "epoch"]);
    fleet.redis.run(&["RPOPLPUSH", &format!("inprogress:default:{node}"), "queue:default"]);
    stale.quiet();
    go.push(());
    let _successor = runner(&fleet.redis.url(), &runs, &go).start().unwrap();
    fleet.client.wait("late", DEADLINE).unwrap();

    start.deliver();
    stale.shutdown().unwrap();

    assert_keeps_its_result(&fleet);
}

#[test]
fn a_late_start_does_not_reopen_the_status_although_the_nodes_list_is_too_long_to_search() {
    let (fleet, runs, go) = (Fleet::start(), Log::new(), Arc::new(Log::new()));
    let proxy = Proxy::start(fleet.redis.address());
    let start = proxy.hold_request(containing(r#""jobs":[{"#));
    fleet.push(NewJob::untyped_json("Answer", "[]").unwrap().id("late"));
    let node = runner(&proxy.url(), &runs, &go).start().unwrap();
    start.wait_until_held();
    go.push(());
    fleet.client.wait("late", DEADLINE).unwrap();

    node.quiet();
    let list = format!("inprogress:default:{}", node.node_id());
    push_all(&fleet.redis, &list, &vec!["filler".to_owned(); 5000]);
    start.deliver();
    assert_keeps_its_result(&fleet);
    fleet.redis.run(&["DEL", &list]);
}
