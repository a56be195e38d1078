//! `reverk::testing`, which runs handlers without Redis.

use reverk::testing::{self, Harness};
use reverk::{
    Backoff, Config, Context, Fate, Job, JobError, JobOptions, JobResult, JobState, NewJob,
    Outcome, Rate, Runner, Unique,
};
use serde::{Deserialize, Serialize};

use crate::kit::*;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
enum Step {
    Succeed,
    Fail,
    Panic,
    Snooze,
    Discard,
    Nap,
    CountDown(u32),
}

impl Job for Step {
    const NAME: &'static str = "Step";

    fn options() -> JobOptions {
        JobOptions::new().queue("steps").retries(2).backoff(Backoff::fixed(HOUR))
    }
}

fn take_step(step: Step, context: &Context) -> JobResult {
    context.check_in(format_args!("{step:?} in {}", context.queue()));
    match step {
        Step::Succeed | Step::CountDown(0) => Ok(()),
        Step::Fail => Err(format!("attempt {}", context.attempt()).into()),
        Step::Panic => panic!("on purpose"),
        Step::Snooze => Err(JobError::snooze(HOUR)),
        Step::Discard => Err(JobError::discard("unwanted")),
        Step::Nap => Ok(context.sleep(HOUR)?),
        Step::CountDown(n) => {
            context.client().enqueue_in(HOUR, &Step::CountDown(n - 1))?;
            Ok(())
        }
    }
}

/// A runner whose server does not exist.
fn runner() -> Runner {
    Runner::new(Config::new("unix:///nonexistent/redis.sock"))
        .queues(["steps", "default"])
        .register(take_step)
}

fn harness() -> Harness {
    Harness::new(runner()).unwrap()
}

fn job(step: Step) -> NewJob {
    NewJob::of(&step).unwrap()
}

#[track_caller]
fn assert_outcome(outcome: reverk::Result<Outcome>, expected: &str) {
    assert_eq!(format!("{:?}", outcome.unwrap()), expected);
}

#[test]
fn each_outcome_is_reported() {
    let harness = harness();
    assert_outcome(harness.run(&Step::Succeed), "Done");
    assert_eq!(harness.last_check_in().unwrap(), "Succeed in steps");
    assert_outcome(harness.run(&Step::Snooze), "Snoozed { wait: 3600s }");
    assert_outcome(harness.run(&Step::Discard), r#"Discarded { error: "unwanted" }"#);
    let panicked = r#"Retry { error: "panicked: on purpose", wait: 3600s }"#;
    assert_outcome(harness.run(&Step::Panic), panicked);
    assert_outcome(harness.run_attempt(labelled("Other", ""), 1), "UnknownClass");
}

#[test]
fn attempts_follow_the_real_retry_policy() {
    let attempt = |attempt| harness().run_attempt(job(Step::Fail), attempt);
    assert_outcome(attempt(2), r#"Retry { error: "attempt 2", wait: 3600s }"#);
    assert_outcome(attempt(3), r#"Dead { error: "attempt 3" }"#);
}

#[test]
fn arguments_go_through_the_real_decoding_and_limits() {
    let outcome = harness().run_attempt(labelled("Step", "Leap"), 1).unwrap();
    assert!(
        matches!(&outcome, Outcome::Dead { error, .. } if error.contains("Leap")),
        "{outcome:?}"
    );

    let strict = Harness::new(runner().configure(|config| config.max_job_bytes(300))).unwrap();
    assert_contains(strict.client().push(note("x".repeat(300))).unwrap_err(), "too large");
}

#[test]
fn what_a_handler_enqueues_can_be_inspected_and_drained() {
    let harness = harness();
    harness.run(&Step::CountDown(3)).unwrap();
    harness.client().push(note("of another type")).unwrap();
    assert_eq!(harness.enqueued::<Step>().unwrap(), [Step::CountDown(2)]);
    let pending = harness.pending().unwrap();
    assert_eq!((pending.len(), &*pending[0].job.queue, pending[0].delay), (2, "steps", HOUR));

    let outcomes: Vec<_> =
        harness.drain().unwrap().into_iter().map(|(_, outcome)| outcome).collect();
    assert_eq!(outcomes, [Outcome::UnknownClass, Outcome::Done, Outcome::Done, Outcome::Done]);
    assert_eq!(harness.pending().unwrap()[0].job.class, "Note");

    harness.run(&Step::CountDown(1)).unwrap();
    harness.clear();
    assert!(harness.pending().unwrap().is_empty());
}

#[test]
fn both_kinds_of_middleware_take_part() {
    let runner = runner().enqueue_middleware(|jobs, next| {
        jobs.iter_mut().for_each(|job| job.set_meta("trace", "t1"));
        next.run(jobs)
    });
    let runner = runner.middleware(|context, next| {
        next.run()?;
        Err(JobError::dead(context.meta("trace").unwrap_or("none")))
    });
    let harness = Harness::new(runner).unwrap();
    harness.client().enqueue(&Step::Succeed).unwrap();

    assert_outcome(harness.drain().map(|mut ran| ran.remove(0).1), r#"Dead { error: "t1" }"#);
}

#[test]
fn unique_jobs_are_kept_once_with_the_newest_arguments() {
    let harness = harness();
    let unique = || options().unique(Unique::by_key("k").newest_wins());
    let push = |n| harness.client().enqueue_with(&Step::CountDown(n), unique()).unwrap();
    assert_eq!([1, 2].map(|n| push(n).is_duplicate()), [false, true]);
    assert_eq!(harness.enqueued::<Step>().unwrap(), [Step::CountDown(2)]);
}

#[test]
fn timeouts_and_shutdown_cancel_a_handler() {
    let harness = harness();
    let timed = harness.run_attempt(job(Step::Nap).options(options().timeout(ms(10))), 1).unwrap();
    assert!(
        matches!(&timed, Outcome::Retry { error, .. } if error.contains("timed out")),
        "{timed:?}"
    );

    harness.force_shutdown();
    assert_outcome(harness.run(&Step::Nap), "HandedBack");
}

#[test]
fn a_runner_that_could_not_start_is_refused() {
    assert_contains(Harness::new(runner().register(take_step)).unwrap_err(), "two handlers");
    assert_contains(Harness::new(runner().threads(0)).unwrap_err(), "threads");
}

#[test]
fn draining_a_job_that_enqueues_itself_for_ever_is_an_error() {
    let harness = harness();
    harness.client().enqueue(&Step::CountDown(u32::MAX)).unwrap();
    assert_contains(harness.drain().unwrap_err(), "Step");
}

#[test]
fn middleware_can_tell_a_snooze_from_a_failure() {
    let fates = Log::new();
    let record = fates.writer();
    let runner = runner().middleware(move |context, next| {
        next.run().inspect_err(|error| record(error.fate(context)))
    });
    let harness = Harness::new(runner).unwrap();
    for step in [Step::Snooze, Step::Fail, Step::Discard] {
        harness.run(&step).unwrap();
    }
    assert_eq!(fates.all(), [Fate::Snooze, Fate::Retry, Fate::Discard]);
}

#[test]
fn draining_goes_by_due_time_and_leaves_the_clock_alone() {
    let harness = harness();
    harness.client().enqueue_in(HOUR * 3, &Step::Succeed).unwrap();
    harness.client().enqueue_in(HOUR, &Step::CountDown(1)).unwrap();
    let ran: Vec<_> =
        harness.drain().unwrap().iter().map(|(job, _)| job.decode::<Step>().unwrap()).collect();
    assert_eq!(ran, [Step::CountDown(1), Step::CountDown(0), Step::Succeed]);

    harness.client().enqueue_at(std::time::SystemTime::now() + HOUR, &Step::Succeed).unwrap();
    assert_about(harness.pending().unwrap()[0].delay.as_secs_f64(), HOUR);
}

#[test]
fn advancing_runs_a_recurring_job_for_as_long_as_asked() {
    let harness = harness();
    harness.client().enqueue(&Step::CountDown(u32::MAX)).unwrap();
    assert_eq!(harness.advance(HOUR * 1200 + HOUR / 2).unwrap().len(), 1201);
    assert_eq!(harness.pending().unwrap()[0].delay.as_secs().div_ceil(1200), 2);
}

#[test]
fn a_job_that_is_run_directly_holds_its_lock_as_an_enqueued_one_does() {
    let harness = harness();
    let held = |step| unique(job(step), Unique::by_key("k").until_finished());
    harness.run_attempt(held(Step::Fail), 1).unwrap();
    assert!(harness.client().push(held(Step::Succeed)).unwrap().is_duplicate());
    harness.clear();
    assert!(!harness.client().push(held(Step::Succeed)).unwrap().is_duplicate());
}

#[test]
fn jobs_that_have_snoozed_or_failed_are_pending_but_not_newly_enqueued() {
    let harness = harness();
    harness.client().enqueue_all(&[Step::Snooze, Step::Fail]).unwrap();
    assert_eq!(harness.drain().unwrap().len(), 2);
    let pending = Vec::from_iter(harness.pending().unwrap().iter().map(|it| (it.state, it.delay)));
    assert_eq!(pending, [(JobState::Scheduled, HOUR), (JobState::Retry, HOUR)]);
    assert_eq!(harness.enqueued::<Step>().unwrap(), []);
}

#[test]
fn a_handlers_clock_sees_the_time_that_has_been_skipped() {
    let (times, start) = (Log::new(), std::time::SystemTime::now());
    let record = times.writer();
    let runner = runner().rate_limit("default", Rate::new(1, HOUR));
    let runner = runner.register_untyped("Note", move |_: (String,), context| {
        record(context.now().duration_since(start).unwrap_or_default().as_secs() / 1800);
        Ok(())
    });
    let harness = Harness::new(runner).unwrap();
    harness.client().push_all([note("a"), note("b"), note("c").delay(HOUR * 5)]).unwrap();
    harness.advance(HOUR * 6).unwrap();
    assert_eq!(times.all(), [0, 2, 10]);
}

#[test]
fn a_job_that_crashes_resumes_at_its_checkpoint_and_spends_no_attempt() {
    let starts = Log::new();
    let record = starts.writer();
    let runner = runner().register_untyped("Note", move |_: (String,), context| {
        let step = context.resume()?.unwrap_or(0);
        record((context.attempt(), step));
        context.checkpoint(&(step + 1))?;
        if step < 7 { testing::crash() } else { Ok(()) }
    });
    let harness = Harness::new(runner).unwrap();
    harness.client().push(note("a")).unwrap();
    assert_eq!(harness.drain().unwrap()[0].1, Outcome::HandedBack);
    assert_eq!(harness.advance(HOUR).unwrap().last().unwrap().1, Outcome::Done);
    assert_eq!(starts.all(), Vec::from_iter((0..8).map(|step| (1, step))));
}

#[test]
fn a_job_that_always_crashes_dies_as_poison() {
    let runner = runner().register_untyped("Note", |_: (String,), _| testing::crash());
    let harness = Harness::new(runner).unwrap();
    harness.client().push(note("a")).unwrap();
    assert_eq!(harness.advance(HOUR).unwrap().len(), 6);
    assert_contains(error_of(&harness.dead().unwrap()[0]), "poison");
}

#[test]
fn a_test_chooses_which_of_the_jobs_that_are_due_runs_next() {
    let harness = harness();
    let named = |id| job(Step::Succeed).id(id);
    harness.client().push_all([named("a"), named("b"), named("c").after("a")]).unwrap();
    assert_contains(harness.run_pending("c").unwrap_err(), "no job that is due has the id c");
    assert_contains(harness.retry_dead("a").unwrap_err(), "no job that is dead has the id a");
    for id in ["b", "a", "c"] {
        assert_outcome(harness.run_pending(id), "Done");
    }
}
