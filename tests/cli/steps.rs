//! `send`, and the steps in `show` and in an export.

use reverk::admin::Place;
use reverk::{Context, JobState, NewJob, Runner};
use serde_json::json;

use crate::program::{Run, command, json_of, reverk};
use crate::support::kit::*;
use crate::support::{Node, RedisServer, wait_for_value, wait_until};

#[test]
fn a_waiting_job_shows_its_steps_and_is_woken_by_a_message() {
    let redis = RedisServer::start();
    reverk(&redis, &["enqueue", "Saga", r#"[1,3600000,"s"]"#, "--id", "order"]).ok();
    reverk(&redis, &["send", "order", "other", "-1", "--key", "k"]).ok().prints("Sent other");
    reverk(&redis, &["send", "order", "other", "--key", "k"]).ok().prints("nothing was sent");
    let worker = Node::worker(&redis.url()).spawn();
    wait_until("the wait", || json_of(&redis, &["show", "order"])["state"] == "blocked");
    reverk(&redis, &["show", "order"])
        .ok()
        .prints("Waits for the message go")
        .prints("step \"first\" is done")
        .prints("sleep \"sleep\" is done")
        .prints("message \"go\" waits for go, due in");
    let steps = &json_of(&redis, &["show", "order"])["steps"];
    assert_eq!((&steps[0]["name"], &steps[2]["state"]), (&json!("first"), &json!("pending")));
    assert_eq!(json_of(&redis, &["stats"])["blocked"], 1);
    reverk(&redis, &["list", "blocked"]).ok().prints("the message go");
    assert_eq!(json_of(&redis, &["list", "blocked"])["jobs"][0]["awaited_messages"], json!(["go"]));

    reverk(&redis, &["send", "order", "go", "yes"]).fails(2, "not JSON");
    reverk(&redis, &["send", "nobody", "go"]).fails(3, "has no status");
    reverk(&redis, &["send", "order", "go", "[12345678901234567890123]"]).ok();
    worker.wait_for_line("last s [12345678901234567890123]");
    reverk(&redis, &["wait", "order"]).ok();
    reverk(&redis, &["send", "order", "go"]).fails(3, "has ended");
}

/// Charges, starts a child that ends at once and one that waits in `later`, and takes two messages.
fn with_orders(fleet: &Fleet) -> Runner {
    let log = fleet.started.clone();
    let order = move |_: Vec<()>, context: &Context| {
        context.step_at_most_once("charge", || {
            log.push("charge".to_owned());
            Ok(())
        })?;
        let quick = context.start_child("quick", note("quick"))?;
        let slow = context.start_child("slow", on("later", note("slow")))?;
        context.join::<()>(&slow)?;
        context.join::<()>(&quick)?;
        let messages = [context.receive::<u32>("m", HOUR)?, context.receive("m", HOUR)?];
        Ok(context.set_result(&messages)?)
    };
    fleet.runner().register_untyped("Order", order)
}

#[test]
fn an_imported_job_carries_on_with_its_steps_messages_and_children() {
    let (from, to) = (Fleet::start(), Fleet::start());
    let state = |fleet: &Fleet| fleet.client.status("order").unwrap().map(|it| it.state());
    from.push(NewJob::untyped_json("Order", "[]").unwrap().id("order"));
    from.client.send("order", "m", &1).unwrap();
    let node = with_orders(&from).start().unwrap();
    from.wait_for_start("quick");
    wait_for_value("the wait for the child", Some(JobState::Blocked), || state(&from));
    node.shutdown().unwrap();

    let exported = reverk(&from.redis, &["export", "enqueued", "blocked"]).ok().stdout;
    // The parent comes before its slow child.
    let (child, parent): (Vec<_>, Vec<_>) = exported.lines().partition(|it| it.contains("later"));
    let lines = [parent, child].concat().join("\n");
    let import = |fleet: &Fleet| {
        Run::of(&mut command(&fleet.redis.url(), &["import"]), lines.as_bytes()).ok()
    };
    import(&from).prints("Imported 0 jobs");
    import(&to).prints("Imported 2 jobs");
    let node = with_orders(&to).start().unwrap();
    wait_for_value("the wait for the child", Some(JobState::Blocked), || state(&to));
    to.client.send("order", "m", &2).unwrap();
    node.add_queue("later", 1).unwrap();

    assert_eq!(to.client.wait("order", ms(40_000)).unwrap().result::<[u32; 2]>().unwrap(), [1, 2]);
    assert_eq!(to.started.all(), ["slow"]);
    for fleet in [&from, &to] {
        assert_eq!(fleet.redis.keys("reverk:imported*"), [""; 0]);
    }
    wait_for_value("the steps to go", 0, || to.redis.keys("reverk:steps:*").len());
}

#[test]
fn blocked_children_are_exported_in_their_order_and_a_cancel_still_reaches_them() {
    let (from, to) = (Fleet::start(), Fleet::start());
    let in_turn = |label: &str| note(label).options(options().queue("later").sequence("k"));
    let parent = move |_: Vec<()>, context: &Context| {
        for label in ["z", "a"] {
            context.start_child(label, in_turn(label))?;
        }
        context.suspend("nap", HOUR)
    };
    from.push(in_turn("first"));
    from.push(NewJob::untyped_json("Parent", "[]").unwrap().id("parent"));
    let node = from.runner().register_untyped("Parent", parent).start().unwrap();
    from.wait_for_jobs(&Place::Scheduled, 1);
    node.shutdown().unwrap();

    let lines = reverk(&from.redis, &["export", "scheduled", "enqueued", "blocked"]).ok().stdout;
    Run::of(&mut command(&to.redis.url(), &["import"]), lines.as_bytes()).ok();
    let blocked = to.wait_for_jobs(&Place::blocked("later"), 2);
    assert_eq!([&blocked[0].args_json, &blocked[1].args_json], [r#"["z"]"#, r#"["a"]"#]);
    to.client.cancel("parent").unwrap();
    assert_eq!(to.admin.totals().unwrap().blocked, 0);
}
