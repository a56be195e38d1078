//! Exporting and importing jobs that are tied to each other.

use reverk::admin::Place;
use reverk::{BatchState, JobState, NewJob, Unique};
use serde_json::json;

use crate::program::{Run, command, json_of, reverk};
use crate::support::kit::*;
use crate::support::wait_for_value;

const EVERYTHING: [&str; 6] = ["export", "blocked", "enqueued", "scheduled", "retry", "dead"];

fn import(fleet: &Fleet, lines: &str) -> Run {
    Run::of(&mut command(&fleet.redis.url(), &["import"]), lines.as_bytes())
}

fn doomed(label: &str) -> NewJob {
    fail(label).options(options().retries(0))
}

fn in_turn(job: NewJob) -> NewJob {
    job.options(options().sequence("k"))
}

fn state(fleet: &Fleet, id: &str) -> Option<JobState> {
    fleet.client.status(id).unwrap().map(|status| status.state())
}

#[test]
fn a_sequence_is_exported_whole_or_the_export_says_what_it_left_out() {
    let (from, to) = (Fleet::start(), Fleet::start());
    from.client.push_all(["a", "b", "c"].map(|label| in_turn(note(label)))).unwrap();
    reverk(&from.redis, &["export", "enqueued"]).ok().notes("2 blocked jobs");

    let lines = reverk(&from.redis, &EVERYTHING).ok().notes("Exported 3 jobs.").stdout;
    import(&from, &lines).ok().prints("Imported 0 jobs");
    import(&to, &lines).ok().prints("Imported 3 jobs.");
    let _node = to.runner().start().unwrap();
    assert_eq!(to.started.wait_for_len(3), ["a", "b", "c"]);
}

#[test]
fn workflows_and_batches_that_are_under_way_finish_where_they_are_imported() {
    let (from, to) = (Fleet::start(), Fleet::start());
    let later = |label: &str| on("later", note(label));
    let lone = || unique(later("unique"), Unique::by_args());
    from.push(note("done").id("done"));
    from.push(later("ready").id("ready").after("done"));
    from.push(doomed("dead").id("dead"));
    from.push(note("kept").id("kept").after("dead"));
    from.push(note("delayed").id("delayed").after("ready").delay(HOUR));
    from.push(lone());
    let outer =
        from.client.batch().name("outer").on_success(note("success").id("success")).open().unwrap();
    let inner = from.client.batch().in_batch(outer.id()).on_complete(note("inner complete"));
    let inner = inner
        .push_all([note("done member"), doomed("dead member"), later("member"), lone()])
        .unwrap();
    let stage = from.client.batch().in_batch(outer.id()).after(inner.id()).after("kept");
    stage.push_all([note("stage 1"), note("stage 2")].map(in_turn)).unwrap();
    from.client.close_batch(outer.id()).unwrap();
    let cancelled = from.client.batch().on_complete(note("cancel complete"));
    let cancelled = cancelled.push_all([later("never")]).unwrap();
    from.client.cancel(cancelled.id()).unwrap();
    let node = from.runner().start().unwrap();
    from.wait_for_processed(4);
    wait_for_value("the kept job", Some(JobState::Cancelled), || state(&from, "kept"));
    node.shutdown().unwrap();

    let exported = reverk(&from.redis, &EVERYTHING).ok();
    assert!(!exported.stderr.contains("warning"), "{exported:#?}");
    import(&to, &exported.stdout.replace(r#""Fail""#, r#""Note""#)).ok();
    let _node = to.runner().queues(["default", "later"]).start().unwrap();

    let runs = to.started.wait_for_len(11);
    let expected = "cancel complete,dead,dead member,inner complete,kept,member,ready,stage 1,stage 2,success,unique";
    assert_eq!(sorted(runs.clone()).join(","), expected);
    assert_eq!(runs[runs.len() - 1], "success");
    let at = |label| runs.iter().position(|run| run == label);
    for pair in
        [["dead", "kept"], ["kept", "stage 1"], ["unique", "stage 1"], ["stage 1", "stage 2"]]
    {
        assert!(at(pair[0]) < at(pair[1]), "{runs:?}");
    }
    let batch =
        |id| to.client.batch_status(id).unwrap().map(|it| (it.state, it.succeeded)).unwrap();
    assert_eq!(
        [inner.id(), outer.id()].map(batch),
        [(BatchState::Succeeded, 4), (BatchState::Succeeded, 2)]
    );
    assert_eq!(batch(cancelled.id()), (BatchState::Cancelled, 0));
    assert_eq!(
        ["done", "delayed"].map(|id| state(&to, id).unwrap()),
        [JobState::Succeeded, JobState::Scheduled]
    );
}

#[test]
fn a_batch_that_is_exported_in_part_does_not_succeed() {
    let (from, to) = (Fleet::start(), Fleet::start());
    let batch = from.client.batch().on_success(note("success"));
    let batch = batch.push_all([note("taken"), note("left").delay(HOUR)]).unwrap();
    let lines =
        reverk(&from.redis, &["export", "enqueued", "blocked"]).ok().notes("1 member").stdout;

    import(&from, &lines).ok();
    assert_eq!(
        from.client.batch_status(batch.id()).unwrap().map(|it| (it.total, it.pending)),
        Some((2, 2))
    );
    import(&to, &lines).ok();
    let _node = to.runner().start().unwrap();
    let state = || to.client.batch_status(batch.id()).unwrap().unwrap().state;
    wait_for_value("the batch", BatchState::Failed, state);
    assert_eq!(to.started.all(), ["taken"]);
}

#[test]
fn a_line_that_comes_after_another_job_waits_for_it() {
    let fleet = Fleet::start();
    let line = json!({ "class": "Note", "args": ["b"], "jid": "b", "reverk": { "after": ["a"] } })
        .to_string();
    import(&fleet, &line).fails(2, "no tracked job or batch has the id a");
    import(&fleet, r#"{"record":"batch","id":"x"}"#).fails(2, "line 1: not a line of an export");
    fleet.push(note("a").id("a"));
    import(&fleet, &line).ok();
    assert_eq!(json_of(&fleet.redis, &["show", "b"])["waits_for"], json!(["a"]));
}

#[test]
fn importing_dead_jobs_leaves_no_twins_whether_they_have_records_or_not() {
    let fleet = Fleet::start();
    fleet
        .client
        .push_all([doomed("plain"), doomed("tracked").id("t"), doomed("expired").id("e")])
        .unwrap();
    let batch = fleet.client.batch().push_all([doomed("member")]).unwrap();
    let _node = fleet.runner().start().unwrap();
    fleet.wait_for_jobs(&Place::Dead, 4);
    fleet.redis.run(&["DEL", "reverk:status:e"]);

    let lines = reverk(&fleet.redis, &["export", "dead"]).ok().stdout;
    import(&fleet, &lines.replace(r#""Fail""#, r#""Note""#)).ok().prints("Imported 4 jobs.");
    assert_eq!(json_of(&fleet.redis, &["retry", "dead", "--yes"])["retried"], 0);
    fleet.settle_at(8);
    assert_eq!(
        fleet.client.batch_status(batch.id()).unwrap().unwrap().state,
        BatchState::Succeeded
    );
}
