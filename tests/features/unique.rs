//! What counts as a duplicate, and for how long.

use std::thread;

use reverk::admin::Place;
use reverk::{Client, Job, NewJob, Unique};
use serde_json::json;

use crate::kit::*;

#[test]
fn jobs_of_one_class_with_equal_arguments_are_stored_once() {
    let fleet = Fleet::start();
    let push = |class: &str, args: &str| {
        let job = NewJob::from_json(&format!(r#"{{"class":"{class}","args":{args}}}"#));
        fleet.push(unique(job.unwrap(), Unique::by_args()))
    };
    let first = push("A", r#"[{"x":1,"y":2}]"#);
    let again = push("A", r#"[{"y":2, "x":1}]"#);
    assert_eq!((first.is_duplicate(), again.is_duplicate(), again.id()), (false, true, first.id()));

    assert!(!push("A", r#"[{"x":1,"y":3}]"#).is_duplicate());
    assert!(!push("B", r#"[{"x":1,"y":2}]"#).is_duplicate());
    assert_eq!(fleet.redis.llen("queue:default"), 3);
}

#[test]
fn by_key_the_first_arguments_stay_whether_the_job_is_queued_or_scheduled() {
    let fleet = Fleet::start();
    let keyed = |label, key| unique(note(label), Unique::by_key(key));
    let jobs = [
        keyed("first", "queued"),
        keyed("second", "queued").delay(HOUR),
        keyed("third", "scheduled").delay(HOUR),
        keyed("fourth", "scheduled"),
    ];
    let receipts = fleet.client.push_all(jobs).unwrap();
    let duplicates: Vec<_> = receipts.iter().map(|receipt| receipt.is_duplicate()).collect();
    assert_eq!(duplicates, [false, true, false, true]);

    fleet.admin.retry_all(&Place::Scheduled).unwrap();
    let _node = fleet.runner().threads(1).start().unwrap();
    fleet.wait_for_processed(2);
    assert_eq!(fleet.started.all(), ["first", "third"]);
}

#[test]
fn a_type_can_take_its_key_from_its_value() {
    #[derive(serde::Serialize, serde::Deserialize)]
    struct Reindex {
        page: u64,
        revision: u64,
    }

    impl Job for Reindex {
        const NAME: &'static str = "Reindex";

        fn unique(&self) -> Option<Unique> {
            Some(Unique::by_key(self.page.to_string()))
        }
    }

    let fleet = Fleet::start();
    let is_duplicate = |(page, revision)| {
        fleet.client.enqueue(&Reindex { page, revision }).unwrap().is_duplicate()
    };
    assert_eq!([(1, 1), (1, 2), (2, 1)].map(is_duplicate), [false, true, false]);

    let by_args = options().unique(Unique::by_args());
    assert!(
        !fleet
            .client
            .enqueue_with(&Reindex { page: 1, revision: 3 }, by_args)
            .unwrap()
            .is_duplicate()
    );
}

#[test]
fn of_many_racing_producers_one_wins() {
    let (fleet, receipts) = (Fleet::start(), Log::new());
    thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| {
                let client = Client::new(fleet.config()).unwrap();
                for n in 0..25 {
                    receipts.push(client.push(unique(note(n), Unique::by_args())).unwrap());
                }
            });
        }
    });
    assert_eq!(receipts.count(|receipt| !receipt.is_duplicate()), 25);
    assert_eq!(fleet.redis.llen("queue:default"), 25);
}

#[test]
fn by_default_the_lock_is_freed_as_the_job_starts() {
    let fleet = Fleet::start();
    let job = |label| unique(hold(label), Unique::by_key("k"));
    fleet.push(job("first"));
    let _node = fleet.runner().threads(1).start().unwrap();
    fleet.wait_for_start("first");
    let second = fleet.push(on("elsewhere", job("second")));
    assert!(!second.is_duplicate());

    // The lock is now the second job's, and the first must not free it as it ends.
    fleet.release("first");
    fleet.wait_for_processed(1);
    assert_eq!(fleet.push(job("third")).id(), second.id());
}

#[test]
fn until_finished_the_lock_is_held_while_the_job_runs_and_when_it_changes_nodes() {
    let fleet = Fleet::start();
    let job = || unique(hold("a"), Unique::by_args().until_finished());
    fleet.push(job());
    let first = fleet.runner().start().unwrap();
    fleet.wait_for_start("a");
    assert!(fleet.push(job()).is_duplicate());

    drop(first);
    assert!(fleet.push(job()).is_duplicate());
    let _second = fleet.runner().start().unwrap();
    fleet.release("a");
    fleet.wait_for_processed(1);
    assert!(!fleet.push(job()).is_duplicate());
}

#[test]
fn with_newest_wins_the_one_job_runs_and_retries_with_the_last_arguments() {
    let fleet = Fleet::start();
    let job = |label| {
        unique(fail(label), Unique::by_key("k").newest_wins()).options(options().retries(1))
    };
    let first = fleet.push(job("old").delay(HOUR));
    fleet.push(job("newer"));
    assert_eq!(fleet.push(job("newest")).id(), first.id());
    let listed = &fleet.wait_for_jobs(&Place::Scheduled, 1)[0];
    assert_eq!(listed.args_json, json!(["newest"]).to_string());

    let _node = fleet.runner().start().unwrap();
    for (place, processed) in [(Place::Scheduled, 1), (Place::Retry, 2)] {
        fleet.admin.retry_all(&place).unwrap();
        fleet.wait_for_processed(processed);
    }
    assert_eq!(fleet.started.all(), ["newest", "newest"]);
    assert_eq!(fleet.wait_for_jobs(&Place::Dead, 1)[0].args_json, listed.args_json);
    assert_eq!(fleet.redis.keys("reverk:args:*"), [""; 0]);
}

#[test]
fn the_newest_arguments_survive_a_hand_back() {
    let fleet = Fleet::start();
    let job = |label| unique(hold(label), Unique::by_key("k").newest_wins());
    fleet.client.push_all([job("old"), job("new")]).unwrap();
    for starts in 1..=2 {
        let _node = fleet.runner().start().unwrap();
        fleet.started.wait_for_len(starts);
    }
    assert_eq!(fleet.started.all(), ["new", "new"]);
}
