//! Moving jobs to their queues when they fall due.

use std::time::Instant;

use reverk::admin::Place;
use serde::de::IgnoredAny;

use crate::kit::*;

#[test]
fn a_delayed_job_runs_when_it_is_due_and_not_before() {
    let (fleet, starts) = (Fleet::start(), Log::new());
    let record = starts.writer();
    let runner = fleet.runner().register_untyped("Timed", move |_: IgnoredAny, _| {
        record(Instant::now());
        Ok(())
    });
    let _node = runner.start().unwrap();
    // A node that is asleep until a far job must still notice a nearer one.
    fleet.push(note("far").delay(HOUR));
    let pushed = Instant::now();
    fleet.push(labelled("Timed", "").delay(ms(900)));

    assert!(starts.wait_for_len(1)[0] - pushed >= ms(899));
    assert_eq!((fleet.redis.zcard("schedule"), fleet.started.len()), (1, 0));
}

#[test]
fn three_schedulers_move_each_due_job_once() {
    let fleet = Fleet::start();
    fleet.push_many(2000, |n| note(n).delay(ms(300)));
    let _nodes = [(); 3].map(|()| fleet.runner().start().unwrap());

    fleet.settle_at(2000);
    assert_eq!(sorted(fleet.started.all()), sorted((0..2000).map(|n| n.to_string())));
    assert_eq!(fleet.redis.zcard("schedule"), 0);
}

#[test]
fn due_jobs_enter_their_own_queue_in_order_even_if_no_node_serves_it() {
    let fleet = Fleet::start();
    for (set, due, label) in [("schedule", 2.0, "b"), ("schedule", 1.0, "a"), ("retry", 3.0, "c")] {
        let job = format!(r#"{{"class":"Note","args":["{label}"],"queue":"elsewhere"}}"#);
        fleet.redis.zadd(set, due, job);
    }
    let _node = fleet.runner().start().unwrap();

    let jobs = fleet.wait_for_jobs(&Place::queue("elsewhere"), 3);
    let args: Vec<_> = jobs.iter().map(|job| job.args_json.as_str()).collect();
    assert_eq!(args, [r#"["a"]"#, r#"["b"]"#, r#"["c"]"#]);
    assert!(jobs.iter().all(|job| job.enqueued_at.is_some()), "latency is read from this");
    assert!(fleet.redis.members("queues").contains(&"elsewhere".to_owned()));
}
