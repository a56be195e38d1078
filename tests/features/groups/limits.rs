//! Concurrency and rate limits, pauses and holds.

use reverk::admin::GroupState;
use reverk::{Context, JobError, Rate};

use super::*;
use crate::support::wait_until;

fn started_of(fleet: &Fleet, groups: &str) -> Vec<usize> {
    groups.chars().map(|name| fleet.started.count(|label| label.starts_with(name))).collect()
}

#[test]
fn each_group_runs_its_limit_across_nodes_and_the_rest_wait_at_no_cost() {
    let fleet = Fleet::start();
    fleet.admin.set_group_limit("default", Some("b"), Some(3)).unwrap();
    let start = || fleet.runner().threads(4).group_limit("default", 2).start().unwrap();
    let _nodes = [start(), start()];
    fill(&fleet, "a", 10, hold);
    fill(&fleet, "b", 10, hold);
    fleet.settle_at(5);
    assert_eq!(started_of(&fleet, "ab"), [2, 3]);
    let a = group(&fleet, "a");
    assert_eq!((a.state, a.size, a.busy, a.has_own_limit), (GroupState::Full, 8, 2, false));
    fleet.assert_no_spinning("both groups are full", || fleet.started.len() == 5);

    fleet.push(note("plain"));
    fleet.release("a0");
    fleet.settle_at(7);
    assert_eq!(started_of(&fleet, "ab"), [3, 3]);
    fleet.release("");
    fleet.wait_for_processed(21);
}

#[test]
fn a_fetch_from_many_groups_gives_each_its_slot() {
    let fleet = Fleet::start();
    fleet.push_many(80, |n| of(&(n % 40).to_string(), hold(n)));
    let _node = fleet.runner().threads(50).group_limit("default", 1).start().unwrap();
    fleet.settle_at(40);
    let groups = fleet.admin.groups("default", 100).unwrap().groups;
    assert_eq!(Vec::from_iter(groups.iter().map(|it| (it.size, it.busy))), [(1, 1); 40]);
    fleet.release("");
    fleet.wait_for_processed(80);
    assert_eq!(fleet.redis.keys("reverk:group-slots:*"), [""; 0]);
}

#[test]
fn a_raised_limit_reaches_thousands_of_waiting_groups() {
    let fleet = Fleet::start();
    fleet.admin.set_group_limit("default", None, Some(0)).unwrap();
    fleet.push_many(4500, |n| of(&n.to_string(), note(n)));
    let _node = fleet.runner().start().unwrap();
    let waiting =
        || fleet.redis.query::<u64>(&["ZCOUNT", "reverk:group-turns:default", "inf", "inf"]);
    wait_for_value("groups that wait", 4500, waiting);
    fleet.admin.set_group_limit("default", Some("7"), Some(1)).unwrap();
    fleet.settle_at(1);
    fleet.admin.set_group_limit("default", None, None).unwrap();
    fleet.wait_for_processed(4500);
    fleet.admin.set_group_limit("default", Some("7"), None).unwrap();
    wait_until_no_group_has_a_key(&fleet);
}

#[test]
fn a_rate_counts_each_groups_starts_also_after_it_has_been_empty() {
    let fleet = Fleet::start();
    let _node = fleet.runner().group_rate_limit("default", Rate::new(3, HOUR)).start().unwrap();
    fill(&fleet, "a", 2, note);
    fleet.wait_for_processed(2);
    fill(&fleet, "a", 5, note);
    fill(&fleet, "b", 5, note);
    fleet.settle_at(6);
    assert_eq!(started_of(&fleet, "ab"), [3, 3]);
    assert_eq!(group(&fleet, "a").state, GroupState::RateLimited);
    assert_about(group(&fleet, "a").wait.unwrap().as_secs_f64(), HOUR);
    fleet.assert_no_spinning("both are over their rate", || fleet.started.len() == 6);

    fleet.admin.set_group_rate_limit("default", Some("b"), Some(Rate::new(1, ms(30)))).unwrap();
    fleet.settle_at(8);
    assert_eq!(started_of(&fleet, "ab"), [3, 5]);
}

/// Jobs that one fetch takes have the same time in the log, and the node has only one thread.
#[test]
fn jobs_are_prefetched_only_within_the_first_half_of_a_short_rate() {
    for (period, is_short) in [(ms(60_000), true), (HOUR, false)] {
        let fleet = Fleet::start();
        fill(&fleet, "a", 500, note);
        let runner = fleet.runner().threads(1).group_rate_limit("default", Rate::new(400, period));
        let _node = runner.start().unwrap();
        wait_until("the rate to be used up", || {
            group(&fleet, "a").state == GroupState::RateLimited
        });

        let read = ["LRANGE", "reverk:group-rate-log:7:default:a", "0", "-1"];
        let log: Vec<u64> = fleet.redis.query(&read);
        let has_prefetched = |starts: &[u64]| starts.windows(2).any(|pair| pair[0] == pair[1]);
        assert_eq!(log.len(), 400);
        assert_eq!([has_prefetched(&log[..200]), has_prefetched(&log[200..])], [false, is_short]);
        assert!(fleet.started.len() <= 400);
    }
}

#[test]
fn the_queues_own_pause_and_limit_still_hold() {
    let fleet = Fleet::start();
    fleet.admin.pause("default").unwrap();
    let _node = fleet.runner().threads(8).limit("default", 3).start().unwrap();
    fleet.push_many(6, |n| of(&n.to_string(), hold(n)));
    fleet.settle_at(0);
    fleet.admin.resume("default").unwrap();
    fleet.settle_at(3);
    fleet.release("");
    fleet.wait_for_processed(6);
}

#[test]
fn a_hold_stops_the_group_costs_no_attempt_and_is_apart_from_a_pause() {
    let fleet = Fleet::start();
    let started = fleet.started.clone();
    let throttled = move |(wait_ms,): (u64,), context: &Context| {
        started.push(format!("attempt {}", context.attempt()));
        let is_first = started.count(|label| label.starts_with("attempt")) % 2 == 1;
        if is_first { Err(JobError::hold_group(ms(wait_ms))) } else { Ok(()) }
    };
    let runner = fleet.runner().group_limit("default", 1).register_untyped("Throttled", throttled);
    let _node = runner.start().unwrap();
    let job = |wait_ms: u64| of("a", NewJob::untyped("Throttled", &[wait_ms]).unwrap());
    fleet.client.push_all([job(3_600_000), of("a", note("behind"))]).unwrap();
    wait_for_value("the hold", GroupState::Held, || group(&fleet, "a").state);
    fleet.push(of("b", note("other")));
    fleet.settle_at(2);
    assert_eq!((group(&fleet, "a").size, group(&fleet, "a").busy), (2, 0));

    fleet.admin.pause_group("default", "a").unwrap();
    fleet.admin.resume_group("default", "a").unwrap();
    assert_about(group(&fleet, "a").hold.unwrap().as_secs_f64(), HOUR);
    fleet.admin.pause_group("default", "a").unwrap();
    assert!(fleet.admin.lift_group_hold("default", "a").unwrap());
    fleet.settle_at(2);
    assert_eq!(group(&fleet, "a").state, GroupState::Paused);
    fleet.admin.resume_group("default", "a").unwrap();
    assert_eq!(fleet.started.wait_for_len(4), ["attempt 1", "other", "attempt 1", "behind"]);

    // A short one ends by itself.
    fleet.push(job(50));
    fleet.wait_for_processed(4);
    assert_eq!(fleet.redis.counter("stat:failed"), 0);
}
