//! How a node gathers chunks. `scenarios/chunks.rs` has what a handler sees.

use std::time::Duration;

use reverk::admin::Place;
use reverk::testing::{Harness, crash};
use reverk::{Chunks, Config, Context, Job, JobState, NewJob, Runner};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::kit::*;
use crate::support::{DEADLINE, Node, stays, wait_for_value, wait_until};

/// Its call takes this many milliseconds, if it is the first.
#[derive(Serialize, Deserialize)]
struct Index(u64);

impl Job for Index {
    const NAME: &'static str = "Index";
}

fn index(millis: u64) -> NewJob {
    NewJob::of(&Index(millis)).unwrap()
}

/// A runner, and the sizes of its calls.
fn chunked(runner: Runner, chunks: Chunks) -> (Runner, Log<usize>) {
    let sizes = Log::new();
    let write = sizes.writer();
    let runner = runner.register_chunks(chunks, move |jobs: Vec<Index>, contexts| {
        write(jobs.len());
        contexts[0].sleep(ms(jobs[0].0))?;
        Ok(vec![Ok(()); jobs.len()])
    });
    (runner, sizes)
}

fn wait_until_held(fleet: &Fleet, jobs: u64) {
    wait_for_value("jobs held", jobs, || fleet.redis.in_progress() as u64);
}

#[test]
fn a_backlog_fills_every_chunk_and_counts_every_job() {
    // With this wait, a chunk that the node failed to fill would never run.
    each([("quick", 0), ("slow", 150), ("limited", 0), ("grouped", 0)], |(kind, millis)| {
        let fleet = Fleet::start();
        let group = |n: usize| options().group((n % 2).to_string());
        fleet.push_many(3000, |n| match kind {
            "grouped" => index(millis).options(group(n)),
            _ => index(millis),
        });
        let runner = match kind {
            "limited" => fleet.runner().limit("default", 1000),
            _ => fleet.runner().group_limit("default", 500),
        };
        let (runner, sizes) = chunked(runner, Chunks::of(500).max_wait(HOUR));
        let node = runner.start().unwrap();
        fleet.wait_for_processed(3000);
        node.shutdown().unwrap();
        assert_eq!(sizes.all(), [500; 6]);
        assert_eq!(fleet.admin.class_totals().unwrap()[0].runs, 3000);
    });
}

#[test]
fn a_chunk_holds_no_thread_while_it_waits_and_is_handed_back_on_a_pause_and_at_shutdown() {
    let fleet = Fleet::start();
    let runner = fleet.runner().threads(1).shutdown_timeout(HOUR);
    let (runner, sizes) = chunked(runner, Chunks::of(10).max_wait(HOUR));
    let node = runner.start().unwrap();
    fleet.push_many(3, |_| index(0));
    fleet.push(note("plain"));
    fleet.wait_for_processed(1);
    wait_until_held(&fleet, 3);
    fleet.assert_no_spinning("the jobs are held", || fleet.redis.in_progress() == 3);

    fleet.admin.pause("default").unwrap();
    fleet.wait_for_jobs(&Place::queue("default"), 3);
    fleet.admin.resume("default").unwrap();
    wait_until_held(&fleet, 3);
    node.shutdown().unwrap();
    assert_eq!((sizes.len(), fleet.redis.llen("queue:default")), (0, 3));
}

#[test]
fn a_chunk_runs_when_it_is_due_although_the_thread_that_began_it_is_busy() {
    let fleet = Fleet::start();
    fleet.client.push_all([index(0), hold("long")]).unwrap();
    let (runner, sizes) = chunked(fleet.runner().threads(3), Chunks::of(10).max_wait(ms(200)));
    let _node = runner.start().unwrap();
    assert_eq!(sizes.wait_for_len(1), [1]);
}

#[test]
fn an_open_chunk_does_not_make_a_node_hoard_slow_jobs() {
    let fleet = Fleet::start();
    fleet.push_many(100, |_| index(0));
    fleet.push_many(100, hold);
    let _node = chunked(fleet.runner(), Chunks::of(500).max_wait(HOUR)).0.start().unwrap();
    fleet.started.wait_for_len(2);
    wait_for_value("jobs left for peers", 98, || fleet.redis.llen("queue:default"));
    stays(2 * A_WHILE, "they are left", || fleet.redis.llen("queue:default") == 98);
}

#[test]
fn a_running_chunk_is_shown_and_shutdown_hands_it_back_at_no_cost() {
    let fleet = Fleet::start();
    fleet.push_many(3, |_| index(FOREVER_MS));
    let (runner, sizes) = chunked(fleet.runner(), Chunks::of(3).max_wait(HOUR));
    let node = runner.start().unwrap();
    sizes.wait_for_len(1);
    let check_ins = || {
        let running = fleet.admin.nodes().unwrap().into_iter().flat_map(|node| node.running);
        Vec::from_iter(running.filter_map(|job| Some(job.check_in?.message)))
    };
    wait_for_value("the report", ["a chunk of 3 jobs"], check_ins);
    node.shutdown().unwrap();
    assert!(fleet.wait_for_jobs(&Place::queue("default"), 3).iter().all(|job| job.failures == 0));
}

#[test]
fn a_cancel_that_stops_a_call_costs_the_other_jobs_no_attempt() {
    let fleet = Fleet::start();
    let other = index(0).id("other").options(options().retries(0));
    fleet.client.push_all([index(FOREVER_MS).id("first"), other]).unwrap();
    let chunks = Chunks::of(2).max_wait(Duration::from_secs(1));
    let (runner, sizes) = chunked(fleet.runner().threads(1), chunks);
    let _node = runner.start().unwrap();
    assert_eq!(sizes.wait_for_len(1), [2]);
    fleet.client.cancel("first").unwrap();
    let end = |id| fleet.client.wait(id, DEADLINE).unwrap().state();
    assert_eq!([end("first"), end("other")], [JobState::Cancelled, JobState::Succeeded]);
}

#[test]
fn in_the_harness_crashes_bury_only_the_poison_job() {
    let runner = Runner::new(Config::default());
    let runner = runner.register_chunks(Chunks::of(10), |jobs: Vec<Index>, _| {
        if jobs.iter().any(|job| job.0 == 2) { crash() } else { Ok(vec![Ok(()); jobs.len()]) }
    });
    let harness = Harness::new(runner).unwrap();
    harness.client().push_all((0..5).map(index)).unwrap();
    harness.advance(Duration::ZERO).unwrap();
    let dead = Vec::from_iter(harness.dead().unwrap().into_iter().map(|job| job.args_json));
    assert_eq!((dead, harness.pending().unwrap().len()), (vec!["[2]".to_owned()], 0));
}

#[test]
fn a_size_out_of_range_is_refused_at_the_start() {
    for jobs in [0, 10_001] {
        let (runner, _) = chunked(Runner::new(Config::default()), Chunks::of(jobs));
        assert_contains(Harness::new(runner).unwrap_err(), "expected 1 to 10000");
    }
}

#[test]
fn a_job_of_a_chunk_has_its_own_steps_and_waits_without_holding_up_the_others() {
    let (fleet, charged) = (Fleet::start(), Log::new());
    let charge = charged.writer();
    let handler = move |jobs: Vec<Index>, contexts: &[&Context]| {
        let each = |(Index(number), context): (&Index, &&Context)| {
            context.step("charge", || {
                charge(*number);
                Ok(())
            })?;
            if *number == 0 { context.receive::<()>("go", HOUR).map(drop) } else { Ok(()) }
        };
        Ok(jobs.iter().zip(contexts).map(each).collect())
    };
    fleet.push_many(3, |number| index(number as u64).id(format!("j{number}")));
    let _node = fleet.runner().register_chunks(Chunks::of(3), handler).start().unwrap();
    fleet.wait_for_processed(2);
    fleet.wait_for_jobs(&Place::blocked("default"), 1);
    fleet.client.send("j0", "go", &()).unwrap();
    assert_eq!(fleet.client.wait("j0", DEADLINE).unwrap().state(), JobState::Succeeded);
    assert_eq!(sorted(charged.all()), [0, 1, 2]);
}

#[test]
fn the_example_worker_takes_chunks() {
    let fleet = Fleet::start();
    fleet.redis.push_job("default", "Chunk", json!([1, "a"]));
    fleet.redis.push_job("default", "Chunk", json!([0, "b"]));
    let worker = Node::worker(&fleet.redis.url()).spawn();
    wait_until("the retry", || worker.stdout().iter().any(|line| line == "done a"));
    assert!(worker.stdout()[0].starts_with("chunk "));
    assert_eq!(worker.stdout().iter().filter(|line| line.starts_with("start ")).count(), 3);
}
