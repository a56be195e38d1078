//! Drives the real fetcher against a model of Redis, through seeded schedules of lost, late and
//! repeated messages, reaps by us and by Verk, and rollbacks.

mod server;
mod world;

use server::Bug;
use world::{Faults, THREADS, World};

const SEEDS: u64 = 3000;

#[test]
fn lost_late_and_repeated_messages_neither_lose_a_job_nor_repeat_one() {
    (0..SEEDS).for_each(|seed| World::run(seed, Faults::Network, None).unwrap());
}

#[test]
fn reaps_and_rollbacks_lose_no_job() {
    (0..SEEDS).for_each(|seed| World::run(seed, Faults::All, None).unwrap());
}

#[test]
fn verks_reaper_loses_no_job_however_late_it_acts() {
    (0..SEEDS).for_each(|seed| World::run(seed, Faults::Verk, None).unwrap());
}

#[test]
fn each_defence_against_verks_reaper_is_needed() {
    for (bug, fault) in [
        (Bug::ChecksOnlyWatchersJobs, "dropped without having run"),
        (Bug::IgnoresWaits, "dropped without having run"),
        (Bug::RegistersOnlyWithVerk, "no reaper finds"),
    ] {
        let fails =
            |seed| World::run(seed, Faults::Verk, Some(bug)).is_err_and(|e| e.contains(fault));
        assert!((0..SEEDS).any(fails), "{bug:?} went unnoticed");
    }
}

#[test]
fn the_end_of_a_backlog_is_acknowledged_at_once() {
    for (seed, shards) in (0..100).flat_map(|seed| [(seed, 1), (seed, 12)]) {
        let left = World::unacknowledged_after_backlog(seed, shards);
        assert!(left <= THREADS, "seed {seed} with {shards} shards leaves {left}");
    }
}

#[test]
fn each_planted_bug_is_caught() {
    for bug in [
        Bug::IgnoresEpoch,
        Bug::IgnoresLastStep,
        Bug::IgnoresLength,
        Bug::IgnoresDigests,
        Bug::DoesNotRecordStep,
        Bug::RecordsStepWhenRefusing,
        Bug::KeepsTheWrongJobs,
    ] {
        let fails = |seed| {
            [Faults::Network, Faults::All]
                .iter()
                .any(|faults| World::run(seed, *faults, Some(bug)).is_err())
        };
        assert!((0..SEEDS).any(fails), "{bug:?} went unnoticed");
    }
}
