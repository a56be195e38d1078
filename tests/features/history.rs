//! Finding jobs by their tags, and what the index keeps for how long.

use std::time::Duration;

use reverk::admin::Place;
use reverk::{JobState, NewJob};

use crate::kit::*;
use crate::support::{wait_for_value, wait_until};

fn tagged(id: &str, job: NewJob) -> NewJob {
    job.id(id).options(options().tag("t"))
}

fn ids(fleet: &Fleet, tag: &str) -> Vec<String> {
    fleet.admin.tagged(tag, usize::MAX).unwrap().into_iter().map(|job| job.id).collect()
}

/// The history's keys, each with whether it has an expiry.
fn keys(fleet: &Fleet) -> Vec<(String, bool)> {
    let keys = [fleet.redis.keys("reverk:tagged*"), fleet.redis.keys("reverk:copy:*")].concat();
    let expires = |key: &str| fleet.redis.query::<i64>(&["PTTL", key]) >= 0;
    sorted(keys.iter().map(|key| (key["reverk:".len()..].to_owned(), expires(key))))
}

#[test]
fn a_tagged_job_is_found_with_its_arguments_in_every_state() {
    let fleet = Fleet::start();
    let large = "x".repeat(10_000);
    let jobs = [
        tagged("succeeded", note(&large)),
        tagged("dead", fail("b").options(options().retries(0)))
            .on_death(tagged("follows", note("c"))),
        tagged("discarded", fail("d").options(options().retries(0).skip_dead(true))),
        tagged("running", hold("e")),
        tagged("blocked", note("f").after("running")),
        tagged("enqueued", on("unserved", note("g"))),
        tagged("cancelled", note("h").delay(HOUR)),
    ];
    fleet.client.push_all(jobs).unwrap();
    fleet.client.cancel("cancelled").unwrap();
    let _node = fleet.runner().start().unwrap();
    fleet.wait_for_processed(4);
    let told =
        || {
            let jobs = fleet.admin.tagged("t", 10).unwrap().into_iter().rev();
            Vec::from_iter(jobs.map(|it| {
                (it.state.as_str(), it.job.unwrap().args_json.replace(['[', '"', ']'], ""))
            }))
        };
    let states = ["succeeded", "dead", "discarded", "running", "blocked", "enqueued", "cancelled"];
    let labels = [&large, "b", "d", "e", "f", "g", "h"].map(str::to_owned);
    let expected = states.into_iter().zip(labels).chain([("succeeded", "c".to_owned())]);
    let expected = Vec::from_iter(expected);
    wait_until("every state", || told() == expected);
    assert_eq!(fleet.admin.tagged("t", 1).unwrap()[0].id, "follows");
}

#[test]
fn nothing_expires_while_a_job_is_needed_and_everything_does_afterwards() {
    let fleet = Fleet::start();
    let briefly = options().track_for(Duration::from_secs(1)).retries(0);
    fleet.push(tagged("a", note("a")).options(briefly.clone()));
    fleet.push(hold("dependant").after("a"));
    let _node = fleet.runner().start().unwrap();
    fleet.wait_for_start("dependant");
    assert_eq!(keys(&fleet), [("copy:a".into(), false), ("tagged:t".into(), false)]);
    fleet.release("dependant");
    wait_for_value("the keys of the history", [], || keys(&fleet));

    // A dead job outlasts its history, and a retry begins that again.
    fleet.push(tagged("b", fail("b")).options(briefly));
    fleet.wait_for_processed(3);
    wait_for_value("the keys of the history", [], || keys(&fleet));
    fleet.admin.pause("default").unwrap();
    assert_eq!(fleet.admin.retry_all(&Place::Dead).unwrap(), 1);
    assert_eq!(keys(&fleet), [("copy:b".into(), false), ("tagged:t".into(), false)]);
}

#[test]
fn a_job_that_is_needed_again_loses_its_expiry() {
    let fleet = Fleet::start();
    fleet.push(tagged("a", note("a")));
    fleet.client.cancel("a").unwrap();
    assert_eq!(keys(&fleet), [("copy:a".into(), true), ("tagged-ended:t".into(), true)]);
    fleet.push(note("later").after("a").even_if_failed());
    assert_eq!(keys(&fleet), [("copy:a".into(), false), ("tagged:t".into(), false)]);
}

#[test]
fn a_tag_keeps_its_latest_thousand_jobs() {
    let fleet = Fleet::start();
    fleet.push_many(1100, |n| tagged(&n.to_string(), note(n)));
    let latest = Vec::from_iter((100..1100).rev().map(|n| n.to_string()));
    let size = |key| fleet.redis.query::<u64>(&["ZCARD", key]);
    assert_eq!((&ids(&fleet, "t"), size("reverk:tagged:t")), (&latest, 1000));
    let _node = fleet.runner().start().unwrap();
    fleet.wait_for_processed(1100);
    assert_eq!((&ids(&fleet, "t"), size("reverk:tagged-ended:t")), (&latest, 1000));
    assert!(!fleet.redis.exists("reverk:tagged:t"));
}

#[test]
fn the_history_follows_a_repair_and_a_replacement() {
    let fleet = Fleet::start();
    fleet.push(tagged("a", note("typo")).delay(HOUR));
    assert!(fleet.admin.repair(&fleet.entries(&Place::Scheduled)[0], r#"["right"]"#).unwrap());
    fleet.client.cancel("a").unwrap();
    let job = fleet.admin.tagged("t", 1).unwrap().remove(0);
    assert_eq!((job.state, &*job.job.unwrap().args_json), (JobState::Cancelled, r#"["right"]"#));

    fleet.push(note("other").id("a").replace().options(options().tag("u")));
    assert_eq!((ids(&fleet, "t").len(), ids(&fleet, "u").len()), (0, 1));
    fleet.push(note("none").id("a").replace());
    assert_eq!(keys(&fleet), [("tagged-ended:t".into(), true)]);
}

#[test]
fn only_tracked_jobs_are_indexed_and_bad_tags_are_refused() {
    let fleet = Fleet::start();
    let of_sidekiq =
        || NewJob::from_json(r#"{"class":"Note","args":["a"],"tags":["t",1]}"#).unwrap();
    fleet.client.push_all([of_sidekiq(), note("b").id("b")]).unwrap();
    assert_eq!(keys(&fleet), []);
    fleet.push(of_sidekiq().id("c").options(options().tag("u")));
    assert_eq!([ids(&fleet, "t"), ids(&fleet, "u")], [["c"], ["c"]]);

    let many = (0..17).fold(options(), |options, n| options.tag(n.to_string()));
    for (options, cause) in [(many, "the limit is 16"), (options().tag("a "), "spaces around")] {
        assert_contains(fleet.client.push(note("a").options(options)).unwrap_err(), cause);
    }
}
