//! Listing, finding, retrying and deleting jobs.

use reverk::ErrorKind;
use reverk::admin::{Entry, Filter, Place};
use serde_json::json;

use crate::kit::*;

/// Each place, filled with jobs whose ids are `PREFIX-0` and up in the order in which it lists them.
fn filled(jobs: usize) -> (Fleet, [(Place, &'static str); 4]) {
    let (fleet, mut fill) = (Fleet::start(), redis::pipe());
    for n in 0..jobs {
        let job = |prefix: &str| {
            let id = format!("{prefix}-{n}");
            json!({"class": "Note", "args": [n], "queue": "home", "jid": id}).to_string()
        };
        fill.lpush("queue:mail", job("queued")).sadd("queues", "mail");
        fill.zadd("schedule", job("scheduled"), 4_000_000_000 + n);
        fill.zadd("retry", job("retrying"), 4_000_000_000 + n);
        fill.zadd("dead", job("dead"), 1_000_000_000 - n);
    }
    fill.exec(&mut fleet.redis.connection()).unwrap();
    let places = [
        (Place::queue("mail"), "queued"),
        (Place::Scheduled, "scheduled"),
        (Place::Retry, "retrying"),
        (Place::Dead, "dead"),
    ];
    (fleet, places)
}

fn ids(entries: &[Entry]) -> Vec<String> {
    entries.iter().map(Entry::id).collect()
}

fn expected_ids(prefix: &str, numbers: impl IntoIterator<Item = usize>) -> Vec<String> {
    numbers.into_iter().map(|n| format!("{prefix}-{n}")).collect()
}

fn is_even(entry: &Entry) -> bool {
    entry.id().ends_with(['0', '2', '4', '6', '8'])
}

#[test]
fn every_place_is_listed_a_page_at_a_time_in_its_order() {
    let (fleet, places) = filled(25);
    for (place, prefix) in places {
        for (offset, numbers, next) in [(0, 0..10, Some(10)), (20, 20..25, None), (99, 0..0, None)]
        {
            let page = fleet.admin.list(&place, offset, 10).unwrap();
            assert_eq!(ids(&page.entries), expected_ids(prefix, numbers));
            assert_eq!((page.total, page.after.map(|_| page.range.end)), (25, next));
        }
    }
}

#[test]
fn a_page_ends_early_at_its_bounds_and_says_where_to_go_on() {
    let fleet = Fleet::start();
    fleet.push_many(1200, note);
    let page = fleet.admin.list(&Place::queue("default"), 0, usize::MAX).unwrap();
    assert_eq!((page.entries.len(), page.range, page.after.is_some()), (1000, 0..1000, true));

    fleet.push_many(8, |_| on("large", note("x".repeat(200_000))));
    let page = fleet.admin.list(&Place::queue("large"), 0, 8).unwrap();
    assert!((1..=3).contains(&page.entries.len()), "{} entries", page.entries.len());
    assert_eq!(fleet.entries(&Place::queue("large")).len(), 8);
}

#[test]
fn a_job_is_found_by_its_id_or_its_text_wherever_it_waits() {
    let (fleet, places) = filled(700);
    for (place, prefix) in places {
        let found = fleet.admin.find(&format!("{prefix}-650")).unwrap().unwrap();
        assert_eq!((found.place(), &*found.job().unwrap().args_json), (&place, "[650]"));

        let text = format!("{prefix}-69").to_uppercase();
        let matches: Result<Vec<_>, _> =
            fleet.admin.entries(&place).matching(Filter::new().text(text)).collect();
        assert_eq!(ids(&matches.unwrap()), expected_ids(prefix, [69].into_iter().chain(690..700)));
    }
    assert!(fleet.admin.find("dead").unwrap().is_none(), "a part of an id is not the id");
}

#[test]
fn one_job_can_be_deleted_once() {
    let (fleet, places) = filled(3);
    for (place, prefix) in places {
        let entry = &fleet.entries(&place)[1];
        assert_eq!([(); 2].map(|()| fleet.admin.delete(entry).unwrap()), [true, false]);
        assert_eq!(ids(&fleet.entries(&place)), expected_ids(prefix, [0, 2]));
    }
}

#[test]
fn one_job_can_be_sent_to_its_queue_once() {
    let (fleet, [(queue, _), sets @ ..]) = filled(3);
    for (place, prefix) in sets {
        let entry = &fleet.entries(&place)[1];
        assert_eq!([(); 2].map(|()| fleet.admin.retry_now(entry).unwrap()), [true, false]);
        assert_eq!(ids(&fleet.entries(&place)), expected_ids(prefix, [0, 2]));
    }
    assert_eq!(ids(&fleet.entries(&Place::queue("home"))), ["scheduled-1", "retrying-1", "dead-1"]);

    let error = fleet.admin.retry_now(&fleet.entries(&queue)[0]).unwrap_err();
    assert_contains(error, "this one is enqueued");
}

#[test]
fn chosen_jobs_are_deleted_and_the_rest_keep_their_order() {
    let (fleet, places) = filled(700);
    for (place, prefix) in places {
        assert_eq!(fleet.admin.delete_where(&place, is_even).unwrap(), 350);
        assert_eq!(ids(&fleet.entries(&place)), expected_ids(prefix, (1..700).step_by(2)));
    }
}

#[test]
fn chosen_jobs_or_all_are_retried_oldest_first() {
    let (fleet, [_, sets @ ..]) = filled(700);
    for (place, prefix) in sets {
        assert_eq!(fleet.admin.retry_where(&place, is_even).unwrap(), 350);
        assert_eq!(fleet.admin.retry_all(&place).unwrap(), 350);
        let mut order = [0, 1].map(|first| Vec::from_iter((first..700).step_by(2)));
        if place == Place::Dead {
            order.iter_mut().for_each(|half| half.reverse());
        }
        assert_eq!(
            ids(&fleet.entries(&Place::queue("home"))),
            expected_ids(prefix, order.concat())
        );
        fleet.redis.run(&["DEL", "queue:home"]);
    }
}

#[test]
fn a_place_is_cleared_in_bounded_steps() {
    let (fleet, places) = filled(2500);
    for (place, _) in places {
        let steps = || fleet.calls("ltrim") + fleet.calls("zrem");
        let before = steps();
        assert_eq!(fleet.admin.clear(&place).unwrap(), 2500);
        assert_eq!(fleet.admin.list(&place, 0, 1).unwrap().total, 0);
        assert!(steps() - before >= 3, "no step may take more than 1,000 jobs");
    }
}

#[test]
fn retrying_all_retries_each_job_once_though_they_die_again_at_once() {
    let fleet = Fleet::start();
    fleet.push_many(700, |n| fail(n).options(options().retries(0)));
    let _node = fleet.runner().start().unwrap();
    fleet.wait_for_processed(700);

    assert_eq!(fleet.admin.retry_all(&Place::Dead).unwrap(), 700);
    fleet.wait_for_processed(1400);
    let failures: Vec<_> =
        fleet.wait_for_jobs(&Place::Dead, 700).iter().map(|job| job.failures).collect();
    let once_more = failures.iter().filter(|failures| **failures == 2).count();
    assert_eq!(once_more, 700, "each job gets one more attempt");
}

#[test]
fn an_unreadable_entry_is_listed_as_such_and_fails_nothing() {
    let (fleet, places) = filled(2);
    let junk = b"\xff not a job";
    fleet.redis.run(&["DEL", "queue:mail"]);
    fleet.redis.lpush("queue:mail", junk);
    fleet.push_many(2, |n| on("mail", note(n)));
    ["schedule", "retry", "dead"].iter().for_each(|set| fleet.redis.zadd(set, 2e9, junk));
    assert_eq!(fleet.admin.queues().unwrap()[0].size, 3);

    for (place, _) in places {
        let entries = fleet.entries(&place);
        assert_eq!(
            entries.iter().map(|entry| entry.job().is_some()).collect::<Vec<_>>(),
            [false, true, true]
        );
        assert_contains(entries[0].unreadable_reason().unwrap(), "not UTF-8");
        let found = fleet
            .admin
            .entries(&place)
            .matching(Filter::new().id(entries[0].id()))
            .next()
            .unwrap()
            .unwrap();
        assert_eq!(found.raw(), junk);
        if !matches!(place, Place::Queue(_)) {
            assert_eq!(fleet.admin.retry_now(&found).unwrap_err().kind(), ErrorKind::InvalidJob);
            assert_eq!(fleet.admin.retry_all(&place).unwrap(), 2);
        }
        assert!(fleet.admin.delete(&found).unwrap());
    }
}
