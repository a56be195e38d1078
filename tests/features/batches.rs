//! Batches and dependencies, in what only a real Redis shows. `scenarios/composing.rs` has the rules.

use std::sync::mpsc;
use std::time::Duration;

use reverk::admin::Place;
use reverk::{BatchState, BatchStatus, Config, JobState, NewJob, Runner};

use crate::kit::*;
use crate::support::{DEADLINE, Node, Proxy, example_binary, wait_for, wait_for_value, wait_until};

fn batch_of(fleet: &Fleet, members: impl IntoIterator<Item = NewJob>) -> String {
    let batch = fleet.client.batch().on_complete(on("callbacks", note("complete")));
    batch.on_success(on("callbacks", note("success"))).push_all(members).unwrap().id().to_owned()
}

fn doomed(label: &str) -> NewJob {
    fail(label).options(options().retries(0))
}

#[track_caller]
fn wait_until_complete(fleet: &Fleet, id: &str) -> BatchStatus {
    wait_for("the batch to complete", || {
        fleet.client.batch_status(id).unwrap().filter(|batch| batch.ended_at.is_some())
    })
}

fn callbacks(fleet: &Fleet) -> Vec<String> {
    let entries = fleet.entries(&Place::queue("callbacks"));
    sorted(entries.iter().map(|entry| entry.job().unwrap().args_json.replace(['[', '"', ']'], "")))
}

fn state(fleet: &Fleet, id: &str) -> JobState {
    fleet.client.status(id).unwrap().unwrap().state()
}

#[test]
fn a_large_batch_on_two_nodes_calls_back_once_and_leaves_nothing() {
    let (fleet, retention) = (Fleet::start(), Duration::from_secs(3));
    let _nodes = [fleet.runner().start().unwrap(), fleet.runner().start().unwrap()];
    let callback = hold("callback").options(options().track_for(retention));
    let batch = fleet.client.batch().track_for(retention).on_success(callback);
    let receipt = batch.push_all((0..5000).map(note)).unwrap();
    fleet.wait_for_start("callback");
    assert_eq!(fleet.started.all()[5000..], ["callback"]);
    assert_eq!(fleet.client.batch_results(receipt.id()).map(Result::unwrap).count(), 5000);
    fleet.release("callback");
    let is_lasting = |key: &String| {
        let parts = ["session", "node", "reaper", "duties", "metrics"];
        parts.iter().any(|it| key.contains(it)) || FORMAT_KEYS.contains(&key.as_str())
    };
    wait_for_value("the batch's keys", [""; 0], || {
        Vec::from_iter(fleet.redis.keys("reverk:*").into_iter().filter(|key| !is_lasting(key)))
    });
    assert_eq!(fleet.started.len(), 5001);
}

#[test]
fn retrying_a_dead_member_can_still_bring_success() {
    let fleet = Fleet::start();
    let outer = fleet.client.batch().on_success(on("callbacks", note("outer"))).open().unwrap();
    let inner = fleet.client.batch().in_batch(outer.id());
    let inner = inner.on_complete(on("callbacks", note("complete")));
    let inner = inner.on_success(on("callbacks", note("success")));
    let inner = inner.push_all([note("a"), doomed("b")]).unwrap();
    fleet.client.close_batch(outer.id()).unwrap();
    let node = fleet.runner().queues(["default", "callbacks"]).start().unwrap();
    assert_eq!(wait_until_complete(&fleet, outer.id()).state, BatchState::Failed);
    node.shutdown().unwrap();
    assert_eq!(sorted(fleet.started.all()), ["a", "b", "complete"]);

    assert_eq!(fleet.admin.retry_all(&Place::Dead).unwrap(), 1);
    for id in [inner.id(), outer.id()] {
        let batch = fleet.client.batch_status(id).unwrap().unwrap();
        assert_eq!((batch.state, batch.pending, batch.failed), (BatchState::Running, 1, 0));
    }
    let mended = Runner::new(fleet.config());
    let _node = mended.register_untyped("Fail", |_: (String,), _| Ok(())).start().unwrap();
    assert_eq!(wait_until_complete(&fleet, inner.id()).state, BatchState::Succeeded);
    assert_eq!(callbacks(&fleet), ["success"]);
    assert_eq!(state(&fleet, outer.id()), JobState::Running, "it waits for the callback");

    let _callbacks = fleet.runner().queues(["callbacks"]).start().unwrap();
    assert_eq!(fleet.started.wait_for_len(5)[3..], ["success", "outer"]);
    assert_eq!(state(&fleet, outer.id()), JobState::Succeeded);
}

#[test]
fn members_that_are_deleted_or_cleared_count_as_cancelled() {
    let fleet = Fleet::start();
    let id = batch_of(&fleet, (0..700).map(note).chain([note("later").delay(HOUR)]));
    assert!(fleet.admin.delete(&fleet.entries(&Place::Scheduled)[0]).unwrap());
    let queue = Place::queue("default");
    let is_chosen = |entry: &reverk::admin::Entry| entry.job().unwrap().args_json.contains('7');
    let deleted = fleet.admin.delete_where(&queue, is_chosen).unwrap();
    assert_eq!(fleet.client.batch_status(&id).unwrap().unwrap().cancelled, deleted + 1);
    assert_eq!(callbacks(&fleet), [""; 0]);
    fleet.admin.clear(&queue).unwrap();
    let batch = wait_until_complete(&fleet, &id);
    assert_eq!((batch.state, batch.cancelled), (BatchState::Failed, 701));
    assert_eq!(callbacks(&fleet), ["complete"]);
    assert_eq!(state(&fleet, &batch.on_success.unwrap()), JobState::Cancelled);
}

#[test]
fn members_that_expire_have_no_handler_or_leave_dead_count_as_failed() {
    let fleet = Fleet::start();
    let expired = note("expired").options(options().expires_in(Duration::ZERO));
    let batch = fleet.client.batch().on_complete(on("callbacks", note("complete")));
    let batch = batch.push_all([expired, labelled("Unknown", "u"), doomed("a"), doomed("b")]);
    let id = batch.unwrap().id().to_owned();
    let runner = fleet.runner().unknown_class_timeout(Duration::ZERO);
    let _node = runner.start().unwrap();
    assert_eq!(wait_until_complete(&fleet, &id).failed, 4);
    assert_eq!(fleet.admin.clear(&Place::Dead).unwrap(), 4);
    let batch = wait_until_complete(&fleet, &id);
    assert_eq!((batch.total, batch.failed), (4, 4));
    assert_eq!(callbacks(&fleet), ["complete"]);
}

#[test]
fn cancelling_stops_the_members_that_run_and_starts_no_other() {
    let fleet = Fleet::start();
    let id = batch_of(&fleet, (0..1200).map(hold).chain((0..1200).map(|n| note(n).delay(HOUR))));
    let _node = fleet.runner().start().unwrap();
    fleet.started.wait_for_len(2);
    fleet.client.cancel(&id).unwrap();
    assert_eq!(wait_until_complete(&fleet, &id).cancelled, 2400);
    assert_eq!((fleet.started.len(), callbacks(&fleet)), (2, vec!["complete".to_owned()]));
    assert!(!["schedule", "retry", "dead"].iter().any(|set| fleet.redis.exists(set)));
}

#[test]
fn a_node_that_has_stopped_a_member_starts_no_other() {
    let (fleet, starts) = (Fleet::start(), Log::new());
    let id = batch_of(&fleet, (0..3).map(hold));
    // The cancel overtakes the node's first report, while its last word on cancels is still fresh.
    let proxy = Proxy::start(fleet.redis.address());
    proxy.set_delay(ms(5));
    let (note_start, (tell, has_started)) = (starts.writer(), mpsc::channel());
    let runner = Runner::new(Config::new(proxy.url())).threads(1);
    let runner = runner.register_untyped("Hold", move |_: (String,), context| {
        note_start(());
        tell.send(()).unwrap();
        loop {
            context.sleep(ms(1))?;
        }
    });
    let _node = runner.start().unwrap();
    has_started.recv_timeout(DEADLINE).unwrap();
    fleet.client.cancel(&id).unwrap();
    assert_eq!(wait_until_complete(&fleet, &id).cancelled, 3);
    assert_eq!(starts.len(), 1);
}

#[test]
fn effects_too_large_for_one_script_are_finished_by_a_node() {
    let fleet = Fleet::start();
    fleet.push(on("nowhere", note("root")).id("root"));
    fleet.push(on("nowhere", note("link")).id("link-0").after("root"));
    fleet.push_many(1500, |n| note(n).id(format!("link-{}", n + 1)).after(format!("link-{n}")));
    fleet.push(note("gate").id("gate"));
    fleet.push_many(1500, |n| note(n).after("gate"));

    fleet.admin.clear(&Place::queue("nowhere")).unwrap();
    assert_eq!(state(&fleet, "link-1500"), JobState::Blocked, "one script does only so much");
    let _node = fleet.runner().start().unwrap();
    wait_for_value("the last link", JobState::Cancelled, || state(&fleet, "link-1500"));
    fleet.settle_at(1501);
    wait_until("the work list to be empty", || !fleet.redis.exists("reverk:todo"));
}

#[test]
fn a_callback_that_cannot_be_enqueued_is_not_lost() {
    let fleet = Fleet::start();
    let id = batch_of(&fleet, [note("a")]);
    fleet.redis.run(&["SET", "queue:callbacks", "not a list"]);
    let _node = fleet.runner().start().unwrap();
    wait_until_complete(&fleet, &id);
    fleet.redis.run(&["DEL", "queue:callbacks"]);
    wait_for_value("the callbacks", ["complete", "success"], || callbacks(&fleet));
}

#[test]
fn an_operator_releases_what_another_program_left_waiting() {
    let fleet = Fleet::start();
    let id = batch_of(&fleet, (0..900).map(note));
    fleet.push(note("first").id("first"));
    fleet.push(on("callbacks", note("second")).id("second").after("first"));
    // As a worker does that knows nothing of either.
    fleet.redis.run(&["DEL", "queue:default"]);
    assert!(
        fleet.admin.release_blocked(&id).unwrap() && fleet.admin.release_blocked("second").unwrap()
    );
    assert_eq!(wait_until_complete(&fleet, &id).cancelled, 900);
    assert_eq!(callbacks(&fleet), ["complete", "second"]);
    assert!(
        !fleet.admin.release_blocked(&id).unwrap()
            && !fleet.admin.release_blocked("second").unwrap()
    );
}

#[test]
fn a_copy_of_a_member_is_no_member() {
    let fleet = Fleet::start();
    let id = batch_of(&fleet, [note("a")]);
    let json = fleet.entries(&Place::queue("default"))[0].to_json();
    fleet.push(on("copies", NewJob::from_json(&json).unwrap()));
    assert_eq!(fleet.admin.clear(&Place::queue("copies")).unwrap(), 1);
    assert_eq!(fleet.client.batch_status(&id).unwrap().unwrap().pending, 1);
}

#[test]
fn a_bad_job_leaves_no_batch_behind() {
    let fleet = Fleet::start();
    let error = fleet.client.batch().push_all([note("a"), on("", note("b"))]).unwrap_err();
    assert_contains(error, "job 2 of 2");
    let crowd = (0..1001).fold(note("c"), |job, n| job.after(n.to_string()));
    assert_contains(fleet.client.push(crowd).unwrap_err(), "1000");
    assert_eq!(fleet.redis.keys("*"), [""; 0]);
}

#[test]
fn the_upload_example_sends_one_summary() {
    let fleet = Fleet::start();
    let upload = || Node::program(example_binary("upload"), &fleet.redis.url());
    let whole = upload().spawn();
    assert!(whole.wait_for_exit().success());
    assert!(whole.printed("summary of customers.csv: 49900 rows, 1 failed, 0 cancelled"));
    let cancelled = upload().args(["cancel"]).spawn();
    assert!(cancelled.wait_for_exit().success());
    assert_eq!([whole.count_lines("summary"), cancelled.count_lines("summary")], [1, 1]);
}

/// Runs a job that dies, and then expires what its retention covers.
fn die_long_ago(fleet: &Fleet, id: &str) {
    let node = fleet.runner().start().unwrap();
    wait_for_value("the death", JobState::Dead, || state(fleet, id));
    node.shutdown().unwrap();
    fleet.redis.run(&["DEL", &format!("reverk:status:{id}")]);
}

#[test]
fn deleting_a_dead_job_spares_a_blocked_one_with_its_id() {
    let fleet = Fleet::start();
    fleet.push(doomed("old").id("x"));
    die_long_ago(&fleet, "x");
    fleet.push(note("gate").id("gate"));
    fleet.push(note("new").id("x").after("gate"));
    assert_eq!(fleet.admin.clear(&Place::Dead).unwrap(), 1);
    let _node = fleet.runner().start().unwrap();
    wait_for_value("the new job", JobState::Succeeded, || state(&fleet, "x"));
}

#[test]
fn a_retry_does_not_reopen_a_batch_that_has_expired() {
    let fleet = Fleet::start();
    let id = batch_of(&fleet, [doomed("a")]);
    die_long_ago(&fleet, &id);
    assert_eq!(fleet.admin.retry_all(&Place::Dead).unwrap(), 1);
    assert_eq!(fleet.client.batch_status(&id).unwrap(), None);
}

#[test]
fn retrying_a_dead_job_cannot_touch_the_job_that_now_has_its_id() {
    let fleet = Fleet::start();
    fleet.push(doomed("old").id("x"));
    die_long_ago(&fleet, "x");
    fleet.push(on("gated", note("gate")).id("gate"));
    fleet.push(note("new").id("x").after("gate"));

    assert_eq!(fleet.admin.retry_all(&Place::Dead).unwrap(), 1);
    let _node = fleet.runner().start().unwrap();
    fleet.wait_for_jobs(&Place::Dead, 1);
    assert_ne!(fleet.entries(&Place::Dead)[0].id(), "x");
    assert_eq!(state(&fleet, "x"), JobState::Blocked);

    let _gate = fleet.runner().queues(["gated"]).start().unwrap();
    wait_for_value("the new job", JobState::Succeeded, || state(&fleet, "x"));
    assert_eq!(fleet.started.all(), ["old", "old", "gate", "new"]);
}

#[test]
fn importing_a_dead_job_replaces_it_in_its_batch_its_workflow_and_its_sequence() {
    let fleet = Fleet::start();
    let in_turn = |job: NewJob| job.options(options().sequence("k"));
    let id = batch_of(&fleet, [in_turn(doomed("a").id("a")), in_turn(note("next"))]);
    fleet.push(on("callbacks", note("after")).after("a"));
    let _node = fleet.runner().start().unwrap();
    fleet.wait_for_jobs(&Place::Dead, 1);

    let mended = fleet.entries(&Place::Dead)[0].to_json().replace(r#""Fail""#, r#""Note""#);
    assert!(!fleet.push(NewJob::from_json(&mended).unwrap()).is_duplicate());
    assert_eq!(fleet.admin.retry_all(&Place::Dead).unwrap(), 0, "there is no twin");
    assert_eq!(wait_until_complete(&fleet, &id).state, BatchState::Succeeded);
    assert_eq!(fleet.started.all(), ["a", "a", "next"]);
    assert_eq!(callbacks(&fleet), ["after", "complete", "success"]);
}

#[test]
fn trimming_spares_the_dead_jobs_that_others_wait_for() {
    let fleet = Fleet::start();
    fleet.push(doomed("halts").options(options().sequence("k")));
    fleet.push(doomed("dependency").id("dependency"));
    fleet.push(note("kept").after("dependency"));
    batch_of(&fleet, [doomed("member")]);
    let _node = fleet.runner().keep_dead(1, HOUR).start().unwrap();
    fleet.wait_for_processed(3);

    fleet.push_many(20, |n| doomed(&n.to_string()));
    fleet.wait_for_processed(23);
    let dead = fleet.entries(&Place::Dead);
    let labels = sorted(dead.iter().map(|entry| entry.job().unwrap().args_json.clone()));
    assert_eq!(labels[1..], [r#"["dependency"]"#, r#"["halts"]"#, r#"["member"]"#]);
}

#[test]
fn no_key_that_an_unfinished_job_needs_has_an_expiry() {
    let fleet = Fleet::start();
    let newest = || options().unique(reverk::Unique::by_key("k").newest_wins());
    fleet.push(note("done").id("done"));
    fleet.push(doomed("dead").id("dead"));
    fleet.push(on("nowhere", note("waits")).id("waits").after("done"));
    fleet.push(note("x".repeat(10_000)).after("dead"));
    fleet.push_many(2, |n| on("nowhere", note(n)).options(newest()));
    batch_of(&fleet, [note("a"), doomed("b")]);
    batch_of(&fleet, [note("c"), note("d").delay(HOUR), note("e").after("waits")]);
    let node = fleet.runner().start().unwrap();
    fleet.wait_for_processed(5);
    node.shutdown().unwrap();

    let parts = ["status", "body", "batch", "awaits", "dependants", "blocked", "args", "todo"];
    let keys = parts.iter().flat_map(|part| fleet.redis.keys(&format!("reverk:{part}*")));
    let expiring = keys.filter(|key| fleet.redis.query::<i64>(&["PTTL", key]) >= 0);
    assert_eq!(Vec::from_iter(expiring), [""; 0]);
}

#[test]
fn a_job_to_enqueue_on_death_needs_no_option_of_its_own() {
    let fleet = Fleet::start();
    fleet.push(doomed("a").on_death(on("callbacks", note("apology"))));
    let _node = fleet.runner().start().unwrap();
    wait_for_value("the next job", ["apology"], || callbacks(&fleet));
}

#[test]
fn a_batch_is_given_up_when_a_dead_member_whose_id_was_used_again_leaves_dead() {
    each([true, false], |is_retried| {
        let fleet = Fleet::start();
        let id = batch_of(&fleet, [doomed("old").id("x")]);
        die_long_ago(&fleet, "x");
        fleet.push(note("new").id("x"));
        let kept = fleet.client.batch_status(&id).unwrap().unwrap().on_success.unwrap();
        let expires = || fleet.redis.query::<i64>(&["PTTL", &format!("reverk:status:{kept}")]) > 0;
        assert!(!expires());

        let dead = &Place::Dead;
        let left = if is_retried { fleet.admin.retry_all(dead) } else { fleet.admin.clear(dead) };
        assert_eq!((left.unwrap(), state(&fleet, "x")), (1, JobState::Enqueued));
        assert!(expires());
    });
}

#[test]
fn many_batches_get_the_large_result_of_the_job_that_their_members_duplicate() {
    let fleet = Fleet::start();
    let large = || labelled("Large", "a").options(options().unique(reverk::Unique::by_args()));
    fleet.push(large().id("holder"));
    let batches = Vec::from_iter((0..8).map(|_| batch_of(&fleet, [large()])));
    let runner = fleet.runner().register_untyped("Large", |_: (String,), context| {
        Ok(context.set_result(&"x".repeat(600_000))?)
    });
    let _node = runner.start().unwrap();
    for id in batches {
        assert_eq!(wait_until_complete(&fleet, &id).state, BatchState::Succeeded);
        let member = fleet.client.batch_results(&id).next().unwrap().unwrap();
        assert_eq!((&*member.id, member.result::<String>().unwrap().len()), ("holder", 600_000));
    }
}

#[test]
fn trimming_gets_past_more_spared_jobs_than_one_script_looks_at() {
    let fleet = Fleet::start();
    fleet.push_many(250, |n| doomed("halts").options(options().sequence(n.to_string())));
    let _node = fleet.runner().keep_dead(1, HOUR).start().unwrap();
    fleet.wait_for_processed(250);
    fleet.redis.run(&["DEL", "reverk:dead-spared"]);

    fleet.push(doomed("first"));
    fleet.wait_for_processed(251);
    assert_eq!(fleet.redis.query::<i64>(&["PTTL", "reverk:dead-spared"]), -1);
    for count in 252..256 {
        fleet.push(doomed("later"));
        fleet.wait_for_processed(count);
    }
    assert_eq!(fleet.redis.zcard("dead"), 251);
}

#[test]
fn a_member_is_counted_although_another_job_has_chosen_its_id() {
    let fleet = Fleet::start();
    let id = batch_of(&fleet, [note("member")]);
    let member = fleet.entries(&Place::queue("default"))[0].id();
    fleet.push(on("nowhere", note("other")).id(&member));
    let _node = fleet.runner().start().unwrap();
    assert_eq!(wait_until_complete(&fleet, &id).succeeded, 1);
    assert_eq!(state(&fleet, &member), JobState::Enqueued);
}
