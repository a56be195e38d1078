//! A lock that outlives its job blocks that work for good; one that ends early lets in a duplicate.

use std::time::Duration;

use reverk::admin::{Admin, Place};
use reverk::{Backoff, JobError, NewJob, Unique};
use serde::de::IgnoredAny;

use crate::kit::*;
use crate::support::wait_until;

fn locked(job: NewJob, key: &str) -> NewJob {
    unique(job, Unique::by_key(key).until_finished().newest_wins())
}

fn locks(fleet: &Fleet) -> usize {
    fleet.redis.keys("reverk:unique:*").len()
}

/// Puts a unique job in each place where it can wait, and has `remove` take it out.
fn assert_frees_the_lock(remove: impl Fn(&Admin, &Place)) {
    let fleet = Fleet::start();
    let _node = fleet.runner().start().unwrap();
    for (place, job) in [
        (Place::queue("idle"), on("idle", locked(note("a"), "queued"))),
        (Place::Scheduled, locked(note("a"), "scheduled").delay(HOUR)),
        (Place::Retry, locked(fail("a"), "retrying")),
    ] {
        fleet.push(job.clone());
        fleet.wait_for_jobs(&place, 1);
        assert!(fleet.push(job.clone()).is_duplicate(), "in {place}");

        remove(&fleet.admin, &place);
        assert_eq!(fleet.redis.keys("reverk:args:*"), [""; 0], "in {place}");
        assert!(!fleet.push(job).is_duplicate(), "in {place}");
    }
}

#[test]
fn deleting_a_unique_job_frees_its_lock() {
    assert_frees_the_lock(|admin, place| {
        assert!(admin.delete(&admin.list(place, 0, 1).unwrap().entries[0]).unwrap());
    });
    assert_frees_the_lock(|admin, place| {
        assert_eq!(admin.delete_where(place, |_| true).unwrap(), 1);
    });
}

#[test]
fn clearing_a_place_frees_the_locks_of_its_jobs() {
    assert_frees_the_lock(|admin, place| assert_eq!(admin.clear(place).unwrap(), 1));
}

/// The lock is found by reading the job in Lua, whose JSON reader is stricter than ours.
#[test]
fn clearing_frees_the_lock_whatever_the_arguments_are() {
    let fleet = Fleet::start();
    for args in [r#"["\ud800"]"#, r#"["\u0000"]"#, "[1e999]", r#"[{"digest":"x","jid":"y"}]"#] {
        let job = NewJob::untyped_json("A", args).unwrap();
        fleet.push(unique(job, Unique::by_args()));
        assert_eq!(locks(&fleet), 1);
        fleet.admin.clear(&Place::queue("default")).unwrap();
        assert_eq!(locks(&fleet), 0, "with the arguments {args}");
    }
}

#[test]
fn a_unique_job_that_ends_in_any_way_frees_its_lock() {
    let fleet = Fleet::start();
    let jobs = [
        note("done"),
        fail("dies").options(options().retries(0)),
        fail("skips dead").options(options().retries(0).skip_dead(true)),
        note("expires").options(options().expires_in(Duration::ZERO)),
        NewJob::untyped("Note", &["arguments", "do not fit"]).unwrap(),
        labelled("Dead", ""),
        labelled("Discard", ""),
    ];
    fleet.push_many(jobs.len(), |n| locked(jobs[n].clone(), &n.to_string()));
    assert_eq!(locks(&fleet), 7);
    let _node = fleet
        .runner()
        .register_untyped("Dead", |_: IgnoredAny, _| Err(JobError::dead("no")))
        .register_untyped("Discard", |_: IgnoredAny, _| Err(JobError::discard("no")))
        .start()
        .unwrap();

    fleet.wait_for_processed(7);
    assert_eq!(locks(&fleet), 0);
}

#[test]
fn a_job_delayed_past_its_locks_expiry_still_holds_the_lock() {
    let fleet = Fleet::start();
    let runner =
        fleet.runner().register_untyped("Snooze", |_: IgnoredAny, _| Err(JobError::snooze(HOUR)));
    let _node = runner.start().unwrap();
    let brief = |job| unique(job, Unique::by_args().until_finished().lapses_after(ms(1000)));
    let delayed = [
        brief(note("scheduled").delay(HOUR)),
        brief(fail("retrying").options(options().backoff(Backoff::fixed(HOUR)))),
        brief(labelled("Snooze", "")),
    ];
    fleet.client.push_all(delayed.clone()).unwrap();
    fleet.wait_for_jobs(&Place::Retry, 1);
    fleet.wait_for_jobs(&Place::Scheduled, 2);

    // A job that something else removed is what the expiry is for, and it shows the time has passed.
    let removed = on("idle", brief(note("removed")));
    fleet.push(removed.clone());
    fleet.redis.run(&["DEL", "queue:idle"]);
    wait_until("the removed job's lock to lapse", || !fleet.push(removed.clone()).is_duplicate());

    for job in delayed {
        assert!(fleet.push(job.clone()).is_duplicate(), "{job:?}");
    }
}

#[test]
fn a_unique_jobs_own_retry_is_never_blocked() {
    let fleet = Fleet::start();
    let retrying = |label| fail(label).options(options().retries(1).backoff(Backoff::fixed(HOUR)));
    let released = || unique(retrying("released"), Unique::by_args());
    fleet.client.push_all([locked(retrying("holder"), "k"), released()]).unwrap();
    let _node = fleet.runner().start().unwrap();
    fleet.wait_for_jobs(&Place::Retry, 2);
    // One job still has its lock. The other's now belongs to a newcomer.
    assert!(!fleet.push(on("idle", released())).is_duplicate());

    fleet.redis.zmembers("retry").iter().for_each(|job| fleet.redis.zadd("retry", 0.0, job));
    fleet.wait_for_jobs(&Place::Dead, 2);
    assert_eq!(sorted(fleet.started.all()), ["holder", "holder", "released", "released"]);
    assert!(fleet.push(released()).is_duplicate(), "the newcomer keeps its lock");
}

#[test]
fn a_dead_job_neither_frees_nor_is_blocked_by_its_successors_lock() {
    let fleet = Fleet::start();
    let job = |key| locked(fail(key), key).options(options().retries(0));
    let first = fleet.client.push_all(["deleted", "retried", "alone"].map(job)).unwrap();
    let node = fleet.runner().start().unwrap();
    fleet.wait_for_jobs(&Place::Dead, 3);
    drop(node);
    let successors = fleet.client.push_all(["deleted", "retried"].map(job)).unwrap();

    fleet.admin.delete_where(&Place::Dead, |entry| entry.id() == first[0].id()).unwrap();
    assert_eq!(fleet.admin.retry_all(&Place::Dead).unwrap(), 2);
    assert_eq!(fleet.redis.llen("queue:default"), 4);
    let holders = ["deleted", "retried", "alone"].map(|key| fleet.push(job(key)).id().to_owned());
    assert_eq!(holders, [successors[0].id(), successors[1].id(), first[2].id()]);
}

#[test]
fn a_debounced_job_leaves_no_key_behind_whether_it_runs_or_is_deleted() {
    each([reverk::Dialect::Sidekiq, reverk::Dialect::Verk], |dialect| {
        let fleet = Fleet::start();
        let client = reverk::Client::new(fleet.config().dialect(dialect)).unwrap();
        let edit = |key, label, quiet| {
            let debounce = Unique::by_key(key).debounce(quiet, 2 * HOUR);
            client.push(unique(note(label), debounce)).unwrap()
        };
        edit("deleted", "old", HOUR);
        edit("deleted", "new", 3 * HOUR);
        assert_about(fleet.waits("schedule")[0] - 1.0, 2 * HOUR);
        fleet.admin.clear(&reverk::admin::Place::Scheduled).unwrap();
        edit("run", "old", ms(50));
        edit("run", "new", ms(50));
        let _node = fleet.runner().start().unwrap();
        fleet.wait_for_processed(1);
        assert_eq!(fleet.started.all(), ["new"]);
        let left =
            ["status", "unique", "args"].map(|kind| fleet.redis.keys(&format!("reverk:{kind}:*")));
        assert_eq!(left.concat(), [""; 0]);
    });
}
