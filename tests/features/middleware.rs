//! Code around enqueueing and around running.

use reverk::admin::Place;
use reverk::{Context, Enqueued, Error, ErrorKind, JobError, JobResult, NewJob, Next, NextEnqueue};
use serde::de::IgnoredAny;

use crate::kit::*;

#[test]
fn the_first_run_middleware_is_the_outermost_and_each_sees_the_result() {
    let fleet = Fleet::start();
    let layer = |name: &'static str| {
        let record = fleet.started.writer();
        move |context: &Context, next: Next| -> JobResult {
            record(format!("{name} before {}", context.class()));
            next.run().inspect_err(|error| record(format!("{name} saw {}", error.message())))
        }
    };
    fleet.push(fail("boom"));
    let _node =
        fleet.runner().middleware(layer("outer")).middleware(layer("inner")).start().unwrap();

    let expected =
        ["outer before Fail", "inner before Fail", "boom", "inner saw boom", "outer saw boom"];
    assert_eq!(fleet.started.wait_for_len(5), expected);
}

#[test]
fn run_middleware_can_skip_the_handler_or_change_its_verdict() {
    let fleet = Fleet::start();
    fleet.client.push_all([note("skipped"), labelled("Panic", "")]).unwrap();
    let _node = fleet
        .runner()
        .register_untyped("Panic", |_: IgnoredAny, _| panic!("on purpose"))
        .middleware(|context, next| match context.class() {
            "Note" => Err(JobError::snooze(HOUR)),
            _ => next.run().map_err(|error| JobError::dead(error.message())),
        })
        .start()
        .unwrap();

    assert_eq!(error_of(&fleet.wait_for_jobs(&Place::Dead, 1)[0]), "panicked: on purpose");
    assert_eq!(fleet.wait_for_jobs(&Place::Scheduled, 1)[0].class, "Note");
    assert_eq!(fleet.started.len(), 0);
}

fn tag(name: &'static str) -> impl Fn(&mut [NewJob], NextEnqueue) -> reverk::Result<Vec<Enqueued>> {
    move |jobs, next| {
        for job in jobs.iter_mut() {
            let trail = format!("{}/{name}", job.meta("trail").unwrap_or_default());
            job.set_meta("trail", trail);
        }
        next.run(jobs)
    }
}

#[test]
fn metadata_from_enqueue_middleware_travels_through_schedule_retry_and_dead() {
    let (fleet, trails) = (Fleet::start(), Log::new());
    let client = fleet.client.clone().with_middleware(tag("outer")).with_middleware(tag("inner"));
    client.push(fail("a").options(options().retries(1)).delay(ms(1))).unwrap();
    let record = trails.writer();
    let runner = fleet.runner().middleware(move |context, next| {
        record(context.meta("trail").unwrap_or("none").to_owned());
        next.run()
    });
    let _node = runner.start().unwrap();
    fleet.wait_for_jobs(&Place::Retry, 1);
    fleet.admin.retry_all(&Place::Retry).unwrap();

    assert_eq!(fleet.wait_for_jobs(&Place::Dead, 1)[0].meta["trail"], "/outer/inner");
    assert_eq!(trails.all(), ["/outer/inner"; 2]);
}

#[test]
fn enqueue_middleware_can_reroute_or_refuse_the_jobs_of_a_call() {
    let fleet = Fleet::start();
    let client = fleet.client.clone().with_middleware(|jobs, next| {
        if jobs.iter().any(|job| job.class() == "Fail") {
            return Err(Error::rejected("no failures here"));
        }
        jobs.iter_mut().for_each(|job| job.set_options(options().queue("rerouted")));
        next.run(jobs)
    });
    let error = client.push_all([note("a"), fail("b")]).unwrap_err();
    assert_eq!((error.kind(), &*error.to_string()), (ErrorKind::Rejected, "no failures here"));
    assert_eq!(fleet.redis.keys("*"), [""; 0]);

    client.push_all([note("a"), note("b")]).unwrap();
    fleet.push(note("by the client that has no middleware"));
    assert_eq!((fleet.redis.llen("queue:rerouted"), fleet.redis.llen("queue:default")), (2, 1));
}

#[test]
fn a_runners_enqueue_middleware_wraps_what_its_handlers_enqueue() {
    let fleet = Fleet::start();
    fleet.push(labelled("Parent", ""));
    let runner = fleet.runner().enqueue_middleware(tag("node"));
    let runner = runner.register_untyped("Parent", |_: IgnoredAny, context| {
        context.client().push(on("children", note("child")))?;
        Ok(())
    });
    let _node = runner.start().unwrap();

    assert_eq!(fleet.wait_for_jobs(&Place::queue("children"), 1)[0].meta["trail"], "/node");
}
