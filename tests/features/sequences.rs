//! What only Redis can show of sequences. `scenarios/tracking.rs` has the rest.

use reverk::admin::{Cursor, Place};
use reverk::{JobState, NewJob};

use crate::kit::*;
use crate::support::{Node, wait_for_value, wait_until};

fn in_sequence(key: impl ToString, job: NewJob) -> NewJob {
    job.options(options().sequence(key.to_string()))
}

fn keys(fleet: &Fleet) -> Vec<String> {
    ["reverk:turns*", "reverk:blocked:*"].iter().flat_map(|keys| fleet.redis.keys(keys)).collect()
}

#[test]
fn several_nodes_keep_each_order_and_leave_no_key() {
    let fleet = Fleet::start();
    let _nodes =
        [(); 2].map(|()| fleet.runner().threads(4).queues(["default", "other"]).start().unwrap());
    let queue = |n: usize| if n.is_multiple_of(7) { "other" } else { "default" };
    fleet.push_many(600, |n| in_sequence(n % 20, on(queue(n), note(n))));
    fleet.wait_for_processed(600);
    let started = Vec::from_iter(fleet.started.all().iter().map(|n| n.parse::<usize>().unwrap()));
    for key in 0..20 {
        let of_key = Vec::from_iter(started.iter().copied().filter(|n| n % 20 == key));
        assert_eq!(of_key, Vec::from_iter((key..600).step_by(20)));
    }
    assert_eq!(keys(&fleet), [""; 0]);
}

#[test]
fn jobs_with_and_without_other_features_follow_each_other() {
    let fleet = Fleet::start();
    let jobs = [
        note("a"),
        note("b").id("quote\"/\\"),
        on("a/b", note("c")),
        note("d").options(options().group("g")),
        note("e").options(options().halt_sequence(true)),
        note("f").delay(ms(1)),
        NewJob::from_json(r#"{"class":"Note","args":["g"],"jid":"\",\"x"}"#).unwrap(),
        note("h"),
    ];
    fleet.client.push_all(jobs.map(|job| in_sequence("k", job))).unwrap();
    let _node = fleet.runner().queues(["default", "a/b"]).start().unwrap();
    fleet.wait_for_processed(8);
    assert_eq!((fleet.started.all().concat(), keys(&fleet).len()), ("abcdefgh".to_owned(), 0));
}

#[test]
fn deleting_the_first_job_frees_its_sequence_however_odd_its_key_and_its_id() {
    let fleet = Fleet::start();
    let odd = r#"{"class":"Note","args":["\ud800"],"jid":12345678901234567891}"#;
    for first in [note("a"), NewJob::from_json(odd).unwrap()] {
        let jobs = [on("first", first), note("b")];
        fleet.client.push_all(jobs.map(|job| in_sequence(r"CORP\udavis", job))).unwrap();
        assert_eq!(fleet.admin.clear(&Place::queue("first")).unwrap(), 1);
        assert_eq!(fleet.admin.clear(&Place::queue("default")).unwrap(), 1);
        assert_eq!(keys(&fleet), [""; 0]);
    }
}

#[test]
fn a_killed_nodes_job_runs_again_before_the_next() {
    let fleet = Fleet::start();
    let sleep = |ms: u64, label| in_sequence("k", NewJob::untyped("Sleep", &(ms, label)).unwrap());
    fleet.client.push_all([sleep(FOREVER_MS, "a").id("a"), sleep(0, "b")]).unwrap();
    let worker = || Node::worker(&fleet.redis.url()).heartbeat_ms(STEADY_MS).spawn();
    let victim = worker();
    victim.wait_for_line("start a");
    victim.kill();
    let heir = worker();
    heir.wait_for_line("start a");
    fleet.client.cancel("a").unwrap();
    heir.wait_for_line("done b");
    assert_eq!(heir.stdout(), ["start a", "start b", "done b"]);
}

#[test]
fn a_halted_sequence_goes_on_once_its_dead_job_is_deleted_and_not_on_another_death() {
    let fleet = Fleet::start();
    let halting = |job: NewJob| in_sequence("k", job.options(options().retries(0)));
    fleet.client.push_all([fail("a"), note("b")].map(halting)).unwrap();
    let _node = fleet.runner().start().unwrap();
    fleet.wait_for_jobs(&Place::Dead, 1);
    let listed = &fleet.admin.sequences("", Cursor::default(), 1).unwrap().entries[0];
    assert_eq!((&*listed.key, listed.blocked, listed.is_halted), ("k", 1, true));
    assert_eq!(fleet.admin.check_stranded().unwrap().stranded, []);

    assert!(fleet.admin.retry_now(&fleet.entries(&Place::Dead)[0]).unwrap());
    fleet.wait_for_processed(2);
    fleet.settle_at(2);
    fleet.admin.clear(&Place::Dead).unwrap();
    assert_eq!(fleet.started.wait_for_len(3), ["a", "a", "b"]);
}

#[test]
fn a_dead_job_that_does_not_halt_is_retried_at_the_end_of_its_sequence() {
    let fleet = Fleet::start();
    let jobs = [fail("a").options(options().retries(0).halt_sequence(false)), hold("b"), note("c")];
    fleet.client.push_all(jobs.map(|job| in_sequence("k", job))).unwrap();
    let _node = fleet.runner().start().unwrap();
    fleet.wait_for_start("b");
    assert!(fleet.admin.retry_now(&fleet.entries(&Place::Dead)[0]).unwrap());
    fleet.release("b");
    assert_eq!(fleet.started.wait_for_len(4), ["a", "b", "c", "a"]);
}

#[test]
fn blocked_jobs_can_be_listed_found_and_cleared() {
    let fleet = Fleet::start();
    let first = fleet.push(in_sequence("k", note("first")));
    let blocked = fleet.push(in_sequence("k", note("blocked")));
    fleet.push_many(700, |n| in_sequence("k", note(n).id(n.to_string())));
    let listed = &fleet.admin.sequences("", Cursor::default(), 10).unwrap().entries[0];
    assert_eq!((&*listed.first, listed.blocked), (first.id(), 701));
    let page = fleet.admin.sequence("k", Cursor::default(), 2).unwrap();
    let args = page.entries.iter().map(|info| &*info.job.as_ref().unwrap().args_json);
    assert_eq!(Vec::from_iter(args), [r#"["first"]"#, r#"["blocked"]"#]);
    assert_eq!(page.after, Some(Cursor::at(2)));
    assert_eq!(fleet.admin.find_all(blocked.id()).unwrap()[0].waits_for, [first.id()]);

    assert_eq!(fleet.admin.clear_sequence("k", fleet.admin.now().unwrap()).unwrap(), 701);
    assert_eq!(fleet.client.status("0").unwrap().unwrap().state(), JobState::Cancelled);
    fleet.admin.clear(&Place::queue("default")).unwrap();
    assert_eq!(keys(&fleet), [""; 0]);
}

#[test]
fn one_script_places_only_so_many_large_jobs_and_nodes_place_the_rest() {
    let fleet = Fleet::start();
    fleet.push_many(12, |n| in_sequence(n, on("small", note(n))));
    fleet.push_many(12, |n| in_sequence(n, note("x".repeat(600_000))));
    assert_eq!(fleet.admin.clear(&Place::queue("small")).unwrap(), 12);
    assert!((1..=6).contains(&fleet.redis.llen("queue:default")));
    let _node = fleet.runner().start().unwrap();
    fleet.wait_for_processed(12);
    wait_for_value("keys of sequences", 0, || keys(&fleet).len());
}

#[test]
fn a_queue_of_the_wrong_type_loses_no_job_of_a_sequence() {
    let fleet = Fleet::start();
    fleet
        .client
        .push_all([note("a"), on("other", note("b"))].map(|job| in_sequence("k", job)))
        .unwrap();
    fleet.redis.run(&["SET", "queue:other", "broken"]);
    assert_eq!(fleet.admin.clear(&Place::queue("default")).unwrap(), 1);
    let node = fleet.runner().start().unwrap();
    let warning = || node.health().last_warning.unwrap_or_default();
    wait_until("a complaint", || warning().contains("queue:other"));
    fleet.redis.run(&["DEL", "queue:other"]);
    wait_for_value("the next job", 1, || fleet.redis.llen("queue:other"));
}
