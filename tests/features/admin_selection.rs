//! Filters, cursors and bulk changes, while jobs come and go.

use std::ops::Range;

use reverk::Config;
use reverk::admin::{Admin, Cursor, Entry, Filter, JobInfo, Place, Selection};
use serde_json::json;

use crate::kit::*;
use crate::support::wait_until;

fn job(n: usize) -> String {
    let class = if n.is_multiple_of(2) { "Even" } else { "Odd" };
    json!({"class": class, "args": [n], "queue": "home", "jid": format!("j{n}")}).to_string()
}

fn push(fleet: &Fleet, numbers: Range<usize>) {
    let mut fill = redis::pipe();
    fill.sadd("queues", "mail").lpush("queue:mail", Vec::from_iter(numbers.map(job)));
    fill.exec(&mut fleet.redis.connection()).unwrap();
}

fn drain(fleet: &Fleet, jobs: usize) {
    fleet.redis.run(&["RPOP", "queue:mail", &jobs.to_string()]);
}

fn add(fleet: &Fleet, set: &str, jobs: impl Iterator<Item = (f64, String)>) {
    let mut fill = redis::pipe();
    fill.zadd_multiple(set, &Vec::from_iter(jobs)).exec(&mut fleet.redis.connection()).unwrap();
}

fn number(entry: &Entry) -> usize {
    entry.id()[1..].parse().unwrap()
}

fn numbers(entries: &[Entry]) -> Vec<usize> {
    entries.iter().map(number).collect()
}

fn mail() -> Place {
    Place::queue("mail")
}

/// By way of a token at every step, as the dashboard goes.
fn delete(fleet: &Fleet, place: &Place, filter: &Filter, mut selection: Selection) -> Selection {
    while !selection.is_finished() {
        selection = Selection::resume(place, filter, &selection.to_token()).unwrap();
        fleet.admin.delete_step(&mut selection).unwrap();
    }
    selection
}

#[test]
fn a_filter_looks_at_values_as_they_are_shown() {
    let fleet = Fleet::start();
    let jobs = [
        r#"{"jid":"j0","class":"Fail","args":[],"queue":"a","failed_at":1,"error_message":"no"}"#,
        r#"{"jid":"j1","class":"Mail","args":["Zo\u00eb said \"hi\""],"queue":"a","failed_at":1}"#,
        r#"{"jid":"j2","class":"Mail","args":"[\"\\u0041da\"]","queue":"b","failed_at":1,
            "error_class":"Io","error_message":"Timed out after 30 s"}"#,
        r#"{"jid":"j3","class":"W","wrapped":"Mail","args":[{"arguments":[]}],"failed_at":1}"#,
    ];
    add(&fleet, "retry", (0..).map(f64::from).zip(jobs.map(String::from)));
    let all = Filter::new;
    for (filter, expected) in [
        (all().text("fail"), &[0][..]),
        (all().text("error_message"), &[]),
        (all().text("ZOË SAID \"hi\""), &[1]),
        (all().text("ada"), &[2]),
        (all().class("Mail"), &[1, 2, 3]),
        (all().class("mail"), &[]),
        (all().class("Mail").queue("a"), &[1]),
        (all().error("io: timed OUT"), &[2]),
        (all().cause("Io: Timed out after # s"), &[2]),
    ] {
        let page = fleet.admin.browse(&Place::Retry, &filter, Cursor::default(), 10).unwrap();
        assert_eq!(numbers(&page.entries), expected, "{filter:?}");
        let counted = fleet.admin.select(&Place::Retry, &filter).unwrap().counted();
        assert_eq!(counted, expected.len() as u64, "{filter:?}");
    }
}

#[test]
fn cursors_and_keys_follow_their_jobs_through_a_drain_and_a_flood() {
    for (drained, pushed) in [(3500, 0), (0, 3500), (3500, 2500), (40, 40)] {
        let fleet = Fleet::start();
        push(&fleet, 0..6000);
        let page = fleet.admin.list(&mail(), 5000, 3).unwrap();
        let taken = fleet.admin.list(&mail(), 0, 1).unwrap();
        if drained > 0 {
            drain(&fleet, drained);
        }
        if pushed > 0 {
            push(&fleet, 6000..6000 + pushed);
        }
        let browse = |filter: Filter, cursor: Option<Cursor>| {
            let cursor = cursor.unwrap().to_string().parse().unwrap();
            numbers(&fleet.admin.browse(&mail(), &filter, cursor, 2).unwrap().entries)
        };
        assert_eq!(browse(Filter::new(), page.after), [5003, 5004]);
        assert_eq!(browse(Filter::new(), page.before.clone()), [4998, 4999]);
        assert_eq!(browse(Filter::new().class("Odd"), page.before), [4997, 4999]);
        assert_eq!(browse(Filter::new(), taken.after)[0], drained.max(1));

        let found = fleet.admin.get(&mail(), &[page.entries[1].key(), taken.entries[0].key()]);
        let offsets = Vec::from_iter(found.unwrap().iter().map(|e| e.as_ref().map(Entry::offset)));
        assert_eq!(offsets, [Some(5001 - drained as u64), (drained == 0).then_some(0)]);
    }
}

#[test]
fn a_walk_misses_no_job_that_stays_while_others_leave() {
    let fleet = Fleet::start();
    push(&fleet, 0..4000);
    let mut met = Vec::new();
    for entry in fleet.admin.entries(&mail()) {
        met.push(number(&entry.unwrap()));
        if met.len() % 400 == 0 {
            drain(&fleet, 300);
        }
    }
    assert_eq!(met, Vec::from_iter(0..4000));

    // With one score, only a job's bytes give it its place.
    add(&fleet, "schedule", (0..2000).map(|n| (4e9, job(n))));
    let delete = |entry: reverk::Result<Entry>| fleet.admin.delete(&entry.unwrap()).unwrap();
    assert_eq!(Vec::from_iter(fleet.admin.entries(&Place::Scheduled).map(delete)), [true; 2000]);
}

#[test]
fn a_change_leaves_the_jobs_that_came_after_the_count() {
    for (filter, counted) in [(Filter::new(), 3000), (Filter::new().class("Even"), 1500)] {
        let fleet = Fleet::start();
        push(&fleet, 0..3000);
        let selection = fleet.admin.select(&mail(), &filter).unwrap();
        drain(&fleet, 1200);
        push(&fleet, 3000..5000);
        let done = delete(&fleet, &mail(), &filter, selection.clone());
        assert_eq!([done.counted(), done.changed()], [counted, counted * 3 / 5]);
        assert_eq!(delete(&fleet, &mail(), &filter, selection).changed(), 0, "a second time");
        let spared = (1200..5000).filter(|n| *n >= 3000 || !filter.is_empty() && n % 2 == 1);
        assert_eq!(numbers(&fleet.entries(&mail())), Vec::from_iter(spared));
    }
}

#[test]
fn newcomers_to_a_set_are_left_whatever_times_they_carry() {
    let all = Filter::new();
    // A token names a few jobs one by one. More are noted in Redis, where another process finds them.
    for counted in [3, 200, 33_000] {
        let fleet = Fleet::start();
        add(&fleet, "schedule", (0..counted).map(|n| (4e9, job(n))));
        let other = Admin::new(Config::new(fleet.redis.url())).unwrap();
        let token = other.select(&Place::Scheduled, &all).unwrap().to_token();
        let older = |n| json!({"class": "Late", "args": [n], "created_at": 1}).to_string();
        add(&fleet, "schedule", (0..500).map(|n| ([3e9, 4e9][n % 2], older(n))));

        let selection = Selection::resume(&Place::Scheduled, &all, &token).unwrap();
        assert_eq!(delete(&fleet, &Place::Scheduled, &all, selection).changed(), counted as u64);
        let left = fleet.admin.select(&Place::Scheduled, &Filter::new().class("Late")).unwrap();
        assert_eq!((left.counted(), fleet.redis.zcard("schedule")), (500, 500));
    }
}

#[test]
fn once_redis_forgets_the_counted_jobs_only_the_admin_that_counted_them_goes_on() {
    let (fleet, all) = (Fleet::start(), Filter::new());
    add(&fleet, "dead", (0..200).map(|n| (1.0, job(n))));
    let token = fleet.admin.select(&Place::Dead, &all).unwrap().to_token();
    let note = fleet.redis.keys("reverk:selection:*").remove(0);
    assert!((1..=3_600_000).contains(&fleet.redis.query::<i64>(&["PTTL", &note])));
    fleet.redis.run(&["DEL", &note]);

    let mut selection = Selection::resume(&Place::Dead, &all, &token).unwrap();
    let other = Admin::new(Config::new(fleet.redis.url())).unwrap();
    assert_contains(other.delete_step(&mut selection).unwrap_err(), "count them again");
    assert_eq!(fleet.redis.zcard("dead"), 200);
    assert_eq!(delete(&fleet, &Place::Dead, &all, selection).changed(), 200);
}

#[test]
fn jobs_with_one_id_are_each_their_own_job() {
    let fleet = Fleet::start();
    let twin = |n: u32| json!({"class": "Twin", "args": [n], "jid": "same"}).to_string();
    add(&fleet, "schedule", (0..1200).map(|n| (4e9 + f64::from(n), twin(n))));
    let second = fleet.admin.list(&Place::Scheduled, 1, 1).unwrap().entries[0].key();
    fleet.redis.run(&["ZREM", "schedule", &twin(0)]);
    let get =
        || fleet.admin.get(&Place::Scheduled, std::slice::from_ref(&second)).unwrap().remove(0);
    assert_eq!(get().unwrap().raw(), twin(1).as_bytes());
    assert!(fleet.admin.delete(&get().unwrap()).unwrap() && get().is_none());

    assert_eq!(fleet.admin.find_all("same").unwrap().len(), 1198);
    assert_eq!(fleet.admin.retry_all(&Place::Scheduled).unwrap(), 1198);
    assert_eq!(fleet.redis.llen("queue:default"), 1198);
}

#[test]
fn jobs_with_the_same_bytes_are_counted_and_deleted_one_by_one() {
    let fleet = Fleet::start();
    (0..1300).for_each(|_| push(&fleet, 0..2));
    let filter = Filter::new().class("Odd");
    let done = delete(&fleet, &mail(), &filter, fleet.admin.select(&mail(), &filter).unwrap());
    assert_eq!([done.counted(), done.changed()], [1300, 1300]);
    assert_eq!(numbers(&fleet.entries(&mail())), [0; 1300]);
}

#[test]
fn deleting_from_a_queue_walks_it_once_for_hundreds_of_jobs() {
    let fleet = Fleet::start();
    push(&fleet, 0..20_000);
    assert_eq!(fleet.admin.delete_where(&mail(), |entry| number(entry) % 2 == 1).unwrap(), 10_000);
    assert!(fleet.calls("lrem") <= 40, "{} walks", fleet.calls("lrem"));
    assert_eq!(numbers(&fleet.entries(&mail())), Vec::from_iter((0..20_000).step_by(2)));
}

#[test]
fn beside_a_working_node_each_job_is_either_run_or_deleted() {
    let fleet = Fleet::start();
    fleet.push_many(20_000, note);
    let _node = fleet.runner().start().unwrap();
    wait_until("the drain to begin", || fleet.redis.counter("stat:processed") > 0);
    let is_chosen = |entry: &Entry| entry.job().unwrap().args_json.contains('7');
    let deleted = fleet.admin.delete_where(&Place::queue("default"), is_chosen).unwrap();
    let is_any_left = fleet.entries(&Place::queue("default")).iter().any(is_chosen);
    // A node that stalls hands back its prefetched jobs, which the deletion could not have met.
    let has_handed_back = fleet.calls("rpush") > 0;
    assert!(!is_any_left || has_handed_back);
    fleet.wait_for_processed(20_000 - deleted);
    assert_eq!((fleet.redis.llen("queue:default"), fleet.redis.zcard("dead")), (0, 0));
}

#[test]
fn an_id_is_found_among_many_queues_in_few_steps() {
    let (fleet, mut fill) = (Fleet::start(), redis::pipe());
    for n in 0..2000 {
        fill.sadd("queues", format!("q{n}")).lpush(format!("queue:q{n}"), job(n));
    }
    fill.exec(&mut fleet.redis.connection()).unwrap();
    let steps_in = |work: &dyn Fn()| {
        let before = fleet.calls("evalsha");
        work();
        fleet.calls("evalsha") - before
    };
    let listing = steps_in(&|| drop(fleet.admin.queues().unwrap()));
    let finding = steps_in(&|| match &fleet.admin.find_all("j1999").unwrap()[..] {
        [JobInfo { entry: Some(entry), .. }] => assert_eq!(entry.place(), &Place::queue("q1999")),
        other => panic!("{other:?}"),
    });
    assert!(finding < listing + 15, "{finding} steps");
}

#[test]
fn failures_are_summed_up_and_each_line_selects_its_jobs() {
    let fleet = Fleet::start();
    let failed = |n: usize| {
        let (class, error) = match n % 6 {
            0 => ("Mail", "HTTP 503".to_owned()),
            1 | 2 => ("Mail", format!("user {n} is missing")),
            _ => ("Sync", format!("user {n} is missing\nat line {n}")),
        };
        json!({"class": class, "args": [n], "error_class": "E", "error_message": error}).to_string()
    };
    add(&fleet, "dead", (0..1200).map(|n| (n as f64, failed(n))).chain([(-1.0, "junk".into())]));
    let summary = fleet.admin.summarize(&Place::Dead, &Filter::new(), u64::MAX).unwrap();
    let lines = summary.lines.iter().map(|line| (line.class.as_deref(), &*line.cause, line.jobs));
    let expected = [
        (Some("Sync"), "E: user # is missing", 600),
        (Some("Mail"), "E: user # is missing", 400),
        (Some("Mail"), "E: HTTP 503", 200),
    ];
    assert_eq!(Vec::from_iter(lines)[..3], expected);
    assert_eq!((summary.lines.len(), summary.others, summary.unexamined), (4, 0, 0));
    for line in &summary.lines {
        assert_eq!(fleet.admin.select(&Place::Dead, &line.filter()).unwrap().counted(), line.jobs);
    }

    let part = fleet.admin.summarize(&Place::Dead, &Filter::new(), 600).unwrap();
    assert_eq!((part.lines[0].jobs, part.unexamined), (300, 601));
}
