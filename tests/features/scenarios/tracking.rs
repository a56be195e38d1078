//! Statuses, chosen ids, cancelling, and sequences.

use std::time::Duration;

use reverk::{Backoff, Context, ErrorKind, JobError, JobState, NewJob, Runner, Status, Unique};

use super::world::World;
use crate::kit::*;
use crate::support::wait_for_value;

scenarios! { runner =>
    a_status_follows_its_job_from_state_to_state,
    each_end_has_its_state_and_only_a_success_has_a_result,
    a_status_stays_for_its_retention_counted_from_the_end,
    a_result_past_the_limit_is_refused,
    an_untracked_job_has_no_status,
    a_known_id_stores_nothing_until_its_status_has_expired,
    a_cancelled_job_never_starts_and_frees_its_lock,
    a_job_that_is_cancelled_as_it_runs_is_told_and_does_not_retry,
    a_sequence_keeps_its_order_through_retries_snoozes_and_delays,
    a_sequence_halts_after_a_death_unless_it_is_to_go_on,
    cancelling_takes_a_job_out_of_its_sequence,
}

const MINUTE: Duration = Duration::from_secs(60);

/// Logs its label, and does what the label's first word says.
fn runner(runner: Runner, log: Log<String>) -> Runner {
    runner.register_untyped("Act", move |(label,): (String,), context: &Context| {
        log.push(label.clone());
        context.set_progress(context.attempt().into(), 10);
        context.set_result(&(&label, context.attempt()))?;
        let client = context.client();
        match label.split(' ').next().unwrap() {
            "fail" => return Err(JobError::retry(label)),
            "flaky" if context.attempt() == 1 => return Err(JobError::retry(label)),
            "discard" => return Err(JobError::discard(label)),
            "snooze" if context.resume::<bool>()?.is_none() => {
                context.checkpoint(&true)?;
                return Err(JobError::snooze(HOUR));
            }
            "look" => {
                context.check_in("looking");
                let state = || client.status(context.id()).unwrap().unwrap().state();
                wait_for_value("the node to publish the start", JobState::Running, state);
            }
            "large" => context.set_result(&"x".repeat(1 << 20)).map_err(JobError::dead)?,
            "cancel" => {
                assert!(client.cancel(context.id())?);
                match label.as_str() {
                    "cancel and sleep" => context.sleep(HOUR)?,
                    "cancel and fail" => return Err(JobError::retry(label)),
                    "cancel and snooze" => return Err(JobError::snooze(MINUTE)),
                    _ => {}
                }
            }
            _ => {}
        }
        Ok(())
    })
}

fn act(label: &str) -> NewJob {
    labelled("Act", label).options(options().retries(1).backoff(Backoff::fixed(HOUR)))
}

/// Its label is its id.
fn tracked(label: &str) -> NewJob {
    act(label).id(label)
}

fn in_sequence(key: &str, job: NewJob) -> NewJob {
    job.options(options().sequence(key))
}

#[track_caller]
fn status(world: &World, id: &str) -> Status {
    world.client().status(id).unwrap().expect("the job has a status")
}

#[track_caller]
fn state(world: &World, id: &str) -> JobState {
    status(world, id).state()
}

fn a_status_follows_its_job_from_state_to_state(world: &World) {
    let id = world.push(act("look").options(options().track())).id().to_owned();
    world.push(tracked("flaky").delay(HOUR));
    let waiting = status(world, &id);
    assert_eq!((waiting.state(), waiting.class()), (JobState::Enqueued, "Act"));
    assert_eq!((waiting.queue(), waiting.attempt(), waiting.progress()), ("default", 0, None));
    assert_eq!(state(world, "flaky"), JobState::Scheduled);

    assert_eq!(world.advance(90 * MINUTE), ["look", "flaky"]);
    assert_eq!(status(world, &id).progress().unwrap().message.as_deref(), Some("looking"));
    let failed = status(world, "flaky");
    assert_eq!((failed.state(), failed.error()), (JobState::Retry, Some("flaky")));
    assert_eq!((failed.result_json(), failed.progress().unwrap().done), (None, 1));

    world.advance(HOUR);
    let done = world.client().wait("flaky", HOUR).unwrap();
    assert_eq!((done.state(), done.error(), done.attempt()), (JobState::Succeeded, None, 2));
    assert_eq!(done.result::<(String, u32)>().unwrap(), ("flaky".into(), 2));
    assert_eq!(done.progress().unwrap().fraction(), Some(0.2));
    assert!(done.created_at().unwrap() < done.ended_at().unwrap());
    assert_contains(done.result::<bool>().unwrap_err(), "does not fit its type");
}

fn each_end_has_its_state_and_only_a_success_has_a_result(world: &World) {
    world.push(tracked("fail"));
    world.push(tracked("discard"));
    world.push(tracked("expired").options(options().expires_in(Duration::ZERO)));
    world.advance(2 * HOUR);
    for (id, end) in
        [("fail", JobState::Dead), ("discard", JobState::Discarded), ("expired", JobState::Dead)]
    {
        let status = status(world, id);
        assert_eq!((status.state(), status.result_json()), (end, None));
        let error = status.result::<()>().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::NoResult);
        assert_contains(error, &format!("{end}: {id}"));
    }
}

fn a_status_stays_for_its_retention_counted_from_the_end(world: &World) {
    world.push(tracked("flaky").options(options().track_for(20 * MINUTE)));
    world.push(tracked("usual"));
    world.advance(70 * MINUTE);
    assert_eq!(state(world, "flaky"), JobState::Succeeded);
    world.advance(20 * MINUTE);
    assert_eq!(world.client().status("flaky").unwrap(), None);
    world.advance(22 * HOUR);
    assert_eq!(state(world, "usual"), JobState::Succeeded);
    world.advance(HOUR);
    assert_eq!(world.client().status("usual").unwrap(), None);
}

fn a_result_past_the_limit_is_refused(world: &World) {
    world.push(tracked("large"));
    world.run();
    assert_contains(status(world, "large").error().unwrap(), "the limit is 1048576");
}

fn an_untracked_job_has_no_status(world: &World) {
    let (client, receipt) = (world.client(), world.push(act("large")));
    assert_eq!(client.status(receipt.id()).unwrap(), None);
    assert_eq!(client.cancel(receipt.id()).unwrap_err().kind(), ErrorKind::UnknownJob);
    assert_eq!(client.wait(receipt.id(), HOUR).unwrap_err().kind(), ErrorKind::UnknownJob);
    assert_eq!((world.run().len(), world.dead().len()), (1, 0));
}

fn a_known_id_stores_nothing_until_its_status_has_expired(world: &World) {
    let job = |label| act(label).id("order \"7\"").options(options().track_for(HOUR));
    let receipts = world.client().push_all([job("discard"), job("twin")]).unwrap();
    assert_eq!(
        Vec::from_iter(receipts.iter().map(|receipt| receipt.is_duplicate())),
        [false, true]
    );
    assert_eq!(receipts[1].id(), "order \"7\"");
    assert_eq!(world.run(), ["discard"]);
    assert!(world.push(job("late")).is_duplicate());
    assert!(world.advance(2 * HOUR).is_empty());
    assert!(!world.push(job("later")).is_duplicate());
    assert_eq!(world.run(), ["later"]);
}

fn a_cancelled_job_never_starts_and_frees_its_lock(world: &World) {
    let held = || Unique::by_key("k").until_finished();
    world.push(unique(tracked("fail"), held()));
    world.run();
    world.push(tracked("now"));
    world.push(tracked("later").delay(HOUR));
    for id in ["fail", "now", "later"] {
        assert!(world.client().cancel(id).unwrap());
        assert!(!world.client().cancel(id).unwrap());
        let status = status(world, id);
        assert_eq!(status.state(), JobState::Cancelled);
        assert_eq!(status.error(), Some("cancelled on request"));
    }
    world.push(unique(act("successor"), held()));
    assert_eq!(world.advance(25 * HOUR), ["successor"]);
    assert_eq!(world.client().status("now").unwrap(), None);
}

fn a_job_that_is_cancelled_as_it_runs_is_told_and_does_not_retry(world: &World) {
    let labels = ["cancel and sleep", "cancel and fail", "cancel and snooze", "cancel and finish"];
    world.client().push_all(labels.map(tracked)).unwrap();
    assert_eq!(world.advance(2 * HOUR), labels);
    let [.., finished] = labels;
    for label in labels {
        let end = if label == finished { JobState::Succeeded } else { JobState::Cancelled };
        assert_eq!(state(world, label), end, "{label}");
    }
    assert!(world.dead().is_empty());
}

fn a_sequence_keeps_its_order_through_retries_snoozes_and_delays(world: &World) {
    let jobs = [tracked("flaky"), act("snooze"), act("delayed").delay(5 * HOUR), tracked("last")];
    world.client().push_all(jobs.map(|job| in_sequence("a\n:key", job))).unwrap();
    world.push(in_sequence("other", act("beside")));
    let last = status(world, "last");
    assert_eq!((last.state(), last.behind()), (JobState::Blocked, Some("flaky")));
    assert_eq!(last.sequence(), Some("a\n:key"));

    assert_eq!(world.run(), ["flaky", "beside"]);
    assert_eq!(world.advance(90 * MINUTE), ["flaky", "snooze"]);
    assert_eq!(world.advance(3 * HOUR), ["snooze"]);
    assert_eq!(world.advance(HOUR), ["delayed", "last"]);
    world.push(in_sequence("a\n:key", act("again")));
    assert_eq!(world.run(), ["again"]);
}

fn a_sequence_halts_after_a_death_unless_it_is_to_go_on(world: &World) {
    let halting = |job: NewJob| in_sequence("halts", job);
    let jobs = [
        in_sequence("goes on", act("fail 1").options(options().halt_sequence(false))),
        in_sequence("goes on", act("after 1")),
        halting(act("discard")),
        halting(tracked("fail 2")),
        halting(tracked("after 2")),
    ];
    world.client().push_all(jobs).unwrap();
    let ran = sorted(world.advance(3 * HOUR));
    assert_eq!(ran, ["after 1", "discard", "fail 1", "fail 1", "fail 2", "fail 2"]);
    assert_eq!(status(world, "after 2").behind(), Some("fail 2"));
}

fn cancelling_takes_a_job_out_of_its_sequence(world: &World) {
    let jobs = [tracked("first"), act("second"), tracked("third").delay(HOUR), act("fourth")];
    world.client().push_all(jobs.map(|job| in_sequence("k", job))).unwrap();
    assert!(world.client().cancel("third").unwrap() && world.client().cancel("first").unwrap());
    assert_eq!(world.run(), ["second", "fourth"]);
}
