//! What listeners are told. The events of queues are tested with pausing.

use reverk::admin::Place;
use reverk::{Backoff, Event};

use crate::kit::*;
use crate::support::{DEADLINE, wait_for_value, wait_until};

/// The events of one job, as lines.
fn story(events: &Log<Event>, id: &str) -> Vec<String> {
    let line = |event| {
        let (job, what) = match event {
            Event::JobStarted { job, .. } => (job, "started".to_owned()),
            Event::JobFinished { job, .. } => (job, "finished".to_owned()),
            Event::JobFailed { job, error, retry_in, .. } => (job, format!("{error} {retry_in:?}")),
            Event::JobDead { job, error, .. } => (job, format!("dead of {error}")),
            _ => return None,
        };
        (job.id == id).then(|| format!("{} {} {}: {what}", job.queue, job.class, job.attempt))
    };
    events.all().into_iter().filter_map(line).collect()
}

#[test]
fn every_listener_hears_each_jobs_story_in_order() {
    let (fleet, logs) = (Fleet::start(), [Log::new(), Log::new()]);
    let good = fleet.push(note("a"));
    let bad = fleet.push(fail("boom").options(options().retries(1).backoff(Backoff::fixed(HOUR))));
    let runner = fleet.runner().on_event(logs[0].writer()).on_event(logs[1].writer());
    let _node = runner.start().unwrap();
    fleet.wait_for_jobs(&Place::Retry, 1);
    fleet.admin.retry_all(&Place::Retry).unwrap();

    for events in &logs {
        let expected = ["default Note 1: started", "default Note 1: finished"];
        wait_for_value("the good job", expected, || story(events, good.id()));
        let expected = [
            "default Fail 1: started",
            "default Fail 1: boom Some(3600s)",
            "default Fail 2: started",
            "default Fail 2: boom None",
            "default Fail 2: dead of boom",
        ];
        wait_for_value("the bad job", expected, || story(events, bad.id()));
    }
}

#[test]
fn a_listener_hears_of_a_reaped_node() {
    let (fleet, reaped) = (Fleet::start(), Log::new());
    fleet.leave_dead_node("gone", "other", &["one", "two"]);
    let record = reaped.writer();
    let runner = fleet.runner().heartbeat(ms(250)).on_event(move |event| {
        if let Event::NodeReaped { node, jobs, .. } = event {
            record((node, jobs));
        }
    });
    let _node = runner.start().unwrap();

    assert_eq!(reaped.wait_for_len(1), [("gone".to_owned(), 2)]);
}

#[test]
fn a_listener_hears_once_that_redis_is_lost_and_then_that_it_is_back() {
    let (fleet, contact) = (Fleet::start(), Log::new());
    let record = contact.writer();
    let runner = fleet.runner().on_event(move |event| match event {
        Event::RedisLost { .. } => record("lost"),
        Event::RedisBack { .. } => record("back"),
        _ => {}
    });
    let _node = runner.start().unwrap();
    fleet.redis.kill();
    contact.wait_for_len(1);
    fleet.redis.restart();

    fleet.push(note("a"));
    fleet.wait_for_processed(1);
    assert_eq!(contact.wait_for_len(2), ["lost", "back"]);
}

#[test]
fn a_stalled_listener_slows_no_job_and_is_told_how_much_it_missed() {
    const JOBS: usize = 6000;
    let (fleet, events) = (Fleet::start(), Log::new());
    let (unblock, blocked) = crossbeam_channel::unbounded::<()>();
    let record = events.writer();
    let runner = fleet.runner().on_event(move |event| {
        record(event);
        let _ = blocked.recv_timeout(2 * DEADLINE);
    });
    let _node = runner.start().unwrap();
    events.wait_for_len(1);
    fleet.push_many(JOBS, note);
    fleet.wait_for_processed(JOBS as u64);
    assert_eq!(events.len(), 1);

    drop(unblock);
    let is_of_a_job =
        |event: &Event| matches!(event, Event::JobStarted { .. } | Event::JobFinished { .. });
    wait_until("the backlog", || events.count(is_of_a_job) >= 8192);
    let missed = events.all().into_iter().find_map(|event| match event {
        Event::Missed { events, .. } => Some(events as usize),
        _ => None,
    });
    assert_eq!((events.count(is_of_a_job), missed), (8192, Some(2 * JOBS - 8192)));
}
