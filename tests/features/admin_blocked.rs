//! Blocked jobs as a place, one view of a job, and the lists of batches, sequences and groups.

use reverk::admin::{Cursor, Filter, GroupState, JobInfo, Place, Selection};
use reverk::{JobState, NewJob};

use crate::kit::*;
use crate::support::{wait_for, wait_for_value};

fn doomed(label: &str) -> NewJob {
    fail(label).options(options().retries(0))
}

/// 1,000 jobs of one tenant in five sequences, and two of another in one.
fn flooded() -> Fleet {
    let fleet = Fleet::start();
    let job = |tenant, key: String, n| note(n).options(options().group(tenant).sequence(key));
    fleet.push_many(1000, |n| job("acme", format!("acme {}", n % 5), n));
    fleet.push_many(2, |n| job("other", "other".into(), n));
    fleet
}

fn counts(fleet: &Fleet) -> (u64, u64) {
    fleet.admin.totals().map(|totals| (totals.enqueued, totals.blocked)).unwrap()
}

fn only(fleet: &Fleet, id: &str) -> JobInfo {
    let [job] = fleet.admin.find_all(id).unwrap().try_into().unwrap();
    job
}

#[test]
fn blocked_jobs_are_counted_listed_and_filtered() {
    let (fleet, place) = (flooded(), Place::blocked("default"));
    assert_eq!(counts(&fleet), (6, 996));
    assert_eq!(fleet.admin.queue("default").unwrap().unwrap().blocked, 996);
    assert_eq!(fleet.admin.group("default", "acme").unwrap().blocked, 995);

    let page = fleet.admin.list(&place, 0, 2).unwrap();
    let next = fleet.admin.browse(&place, &Filter::new(), page.after.unwrap(), 1).unwrap();
    assert_eq!((page.total, &*next.entries[0].job().unwrap().args_json), (996, r#"["7"]"#));
    let age = fleet.admin.now().unwrap().duration_since(page.entries[0].at().unwrap()).unwrap();
    assert!(age < HOUR);
    let of_other = fleet.admin.entries(&place).matching(Filter::new().group("other"));
    let [job] = &fleet.admin.describe(of_other.map(Result::unwrap).collect()).unwrap()[..] else {
        panic!()
    };
    let first =
        fleet.admin.sequences("other", Cursor::default(), 1).unwrap().entries.remove(0).first;
    assert_eq!((job.state, &job.waits_for), (JobState::Blocked, &vec![first]));

    assert_eq!(
        [(); 2].map(|()| fleet.admin.delete(job.entry.as_ref().unwrap()).unwrap()),
        [true, false]
    );
    assert_eq!(fleet.admin.clear(&place).unwrap(), 995);
    assert_eq!(counts(&fleet), (6, 0));
}

#[test]
fn deleting_a_tenant_or_a_queue_takes_in_its_blocked_jobs() {
    let queue = Place::queue("default");
    let fleet = flooded();
    assert_eq!(
        (fleet.admin.clear_group("default", "acme").unwrap(), counts(&fleet)),
        (1000, (1, 1))
    );
    assert_eq!((fleet.admin.clear(&queue).unwrap(), counts(&fleet)), (2, (0, 0)));

    let (fleet, filter) = (flooded(), Filter::new().group("acme"));
    let selection = fleet.admin.select(&queue, &filter).unwrap();
    assert_eq!((selection.counted(), selection.blocked()), (1000, 995));
    fleet.push(note("newcomer").options(options().group("acme").sequence("acme 0")));
    let mut selection = Selection::resume(&queue, &filter, &selection.to_token()).unwrap();
    while !selection.is_finished() {
        fleet.admin.delete_step(&mut selection).unwrap();
    }
    assert_eq!((selection.changed(), counts(&fleet)), (1000, (2, 1)));
}

#[test]
fn deleting_blocked_jobs_releases_none_of_them() {
    let fleet = Fleet::start();
    fleet.push(on("gates", note(0)).id("0"));
    fleet.push_many(600, |n| note(n).id((n + 1).to_string()).after(n.to_string()).even_if_failed());
    assert_contains(fleet.admin.remove_queue("default").unwrap_err(), "blocked jobs");
    assert_eq!(fleet.admin.delete_where(&Place::blocked("default"), |_| true).unwrap(), 600);
    assert_eq!(counts(&fleet), (1, 0));
    assert!(fleet.admin.remove_queue("default").unwrap());
}

#[test]
fn clearing_a_sequence_spares_those_that_came_after_the_count() {
    let fleet = flooded();
    let counted_at = fleet.admin.now().unwrap();
    fleet.push_many(3, |n| note(n).options(options().sequence("acme 0")));
    assert_eq!(fleet.admin.clear_sequence("acme 0", counted_at).unwrap(), 199);
    assert_eq!(fleet.admin.sequence("acme 0", Cursor::default(), 0).unwrap().total, 4);
}

#[test]
fn one_lookup_tells_of_a_job_in_every_state() {
    let fleet = Fleet::start();
    fleet.push(doomed("dead").id("dead"));
    fleet.push(note("kept").id("kept").after("dead"));
    fleet.push(note("done").id("done"));
    fleet.push(note("scheduled").id("scheduled").delay(HOUR));
    fleet.push(on("idle", note("grouped")).id("grouped").options(options().group("g")));
    let failed_before =
        r#"{"class":"Hold","args":["plain"],"jid":"plain","error_message":"earlier"}"#;
    fleet.redis.lpush("queue:default", failed_before);
    let batch = fleet.client.batch().after("scheduled").push_all([note("member")]).unwrap();
    let member = fleet.entries(&Place::blocked("default")).pop().unwrap().id();
    let _node = fleet.runner().start().unwrap();
    wait_for_value("the kept job", true, || only(&fleet, "kept").is_kept);
    wait_for_value("the success", JobState::Succeeded, || only(&fleet, "done").state);

    use JobState::{Blocked, Cancelled, Dead, Enqueued, Scheduled};
    for (id, state, label) in [
        ("dead", Dead, "dead"),
        ("kept", Cancelled, "kept"),
        ("scheduled", Scheduled, "scheduled"),
        ("grouped", Enqueued, "grouped"),
        (&member, Blocked, "member"),
    ] {
        let job = only(&fleet, id);
        assert_eq!((job.state, job.job.unwrap().args_json), (state, format!("[\"{label}\"]")));
        assert_eq!(job.entry.is_some(), state != Cancelled, "{id}");
    }
    let member = only(&fleet, &member);
    assert_eq!((member.batch.as_deref(), &*member.waits_for[0]), (Some(batch.id()), batch.id()));
    assert!(only(&fleet, batch.id()).is_batch);
    let running = wait_for("the report", || fleet.admin.find_all("plain").unwrap().pop());
    assert_eq!((running.state, error_of(&running.job.unwrap())), (JobState::Running, "earlier"));
    assert!(fleet.admin.delete(&only(&fleet, "grouped").entry.unwrap()).unwrap());
    assert!(fleet.admin.retry_now(&only(&fleet, "dead").entry.unwrap()).unwrap());
}

#[test]
fn followers_are_counted_through_chains_and_batches_within_a_bound() {
    let fleet = Fleet::start();
    let followers = |id: &str| fleet.admin.followers(&[only(&fleet, id)]).unwrap().to_string();
    fleet.push(on("idle", note("gate")).id("gate"));
    let batch = |size| fleet.client.batch().after("gate").push_all((0..size).map(note)).unwrap();
    batch(3900);
    assert_eq!(followers("gate"), "3,900 jobs");
    batch(1200);
    assert_eq!(followers("gate"), "at least 5,100 jobs");

    let failing = fleet.client.batch().on_success(note("success").id("success"));
    failing.on_complete(note("complete")).push_all([doomed("a"), doomed("b")]).unwrap();
    fleet.push(note("last").id("last").after("success"));
    fleet.push(note("anyway").after("success").even_if_failed());
    let _node = fleet.runner().start().unwrap();
    wait_for_value("the kept job", true, || only(&fleet, "last").is_kept);
    assert_eq!(followers(&fleet.entries(&Place::Dead)[0].id()), "2 jobs");
    assert_eq!(fleet.admin.select(&Place::Dead, &Filter::new()).unwrap().followers().jobs, 2);
}

#[test]
fn lists_are_searched_and_paged_alike_and_show_what_is_stuck_first() {
    let fleet = Fleet::start();
    let make = |name: String, first: NewJob| {
        let jobs = [first, on("idle", note(""))]
            .map(|job| job.options(options().sequence(&name).group(&name)));
        fleet.client.batch().name(name).push_all(jobs).unwrap();
    };
    (0..12).for_each(|n| make(format!("Tenant {n}"), on("idle", note(n))));
    make("Tenant 12".into(), doomed("dead"));
    (13..25).for_each(|n| make(format!("Tenant {n}"), on("idle", note(n))));
    fleet.admin.pause_group("idle", "Tenant 12").unwrap();
    let _node = fleet.runner().start().unwrap();
    fleet.wait_for_jobs(&Place::Dead, 1);

    macro_rules! check {
        ($name:expr, $($list:tt)+) => {{
            let page = |text: &str, from| ($($list)+)(text, from).unwrap();
            let (first, mut all) = (page("", Cursor::default()), Vec::<String>::new());
            let mut next = Some(Cursor::default());
            while let Some(page) = next.map(|from| page("", from)) {
                next = page.after;
                all.extend(page.entries.into_iter().map($name));
            }
            assert_eq!((first.total, &*all[0]), (25, "Tenant 12"));
            assert_eq!(sorted(all), sorted((0..25).map(|n| format!("Tenant {n}"))));
            assert_eq!(page("", Cursor::end()).range, 15..25);
            assert_eq!([" tenant 2 ", "nobody"].map(|text| page(text, Cursor::default()).total), [6, 0]);
        }};
    }
    check!(|it| it.name.unwrap(), |text, from| fleet.admin.batches(text, from, 10));
    check!(|it| it.key, |text, from| fleet.admin.sequences(text, from, 10));
    check!(|it| it.key, |text, from| fleet.admin.browse_groups("idle", text, from, 10));
    let halted = &fleet.admin.sequence("Tenant 12", Cursor::default(), 9).unwrap().entries;
    assert_eq!((halted[0].state, halted[0].halts_sequence), (JobState::Dead, true));
}

#[test]
fn a_group_that_waits_for_its_queue_says_so() {
    let fleet = Fleet::start();
    fleet.push_many(3, |n| hold(n).options(options().group("acme")));
    let state = || fleet.admin.group("default", "acme").unwrap().state;
    fleet.admin.set_limit("default", Some(1)).unwrap();
    fleet.admin.set_rate_limit("default", Some(reverk::Rate::new(1, HOUR))).unwrap();
    assert_eq!(state(), GroupState::Ready);
    let _node = fleet.runner().start().unwrap();
    wait_for_value("the state", GroupState::QueueFull, state);
    fleet.release("");
    wait_for_value("the state", GroupState::QueueRateLimited, state);
    fleet.admin.pause("default").unwrap();
    assert_eq!(state(), GroupState::QueuePaused);
}
