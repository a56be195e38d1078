//! Durable steps, messages and children.

use std::time::Duration;

use reverk::{
    Backoff, Context, ErrorKind, JobError, JobResult, JobState, NewJob, Runner, StepKind, StepState,
};

use super::world::World;
use crate::kit::*;

scenarios! { runner =>
    a_retry_carries_on_from_the_failed_step_even_from_dead,
    a_sleep_spends_no_attempt_and_holds_though_the_handler_catches_it,
    early_messages_are_kept_in_order_and_a_repeat_is_dropped,
    a_timeout_stays_the_result_though_a_message_comes_later,
    one_of_several_messages_wakes_the_job,
    sending_to_an_unknown_or_ended_job_is_an_error,
    an_at_most_once_step_never_runs_again,
    a_parent_holds_no_thread_and_starts_each_child_once,
    a_failed_child_is_final_only_once_the_parent_has_gone_on,
    a_cancel_reaches_children_and_theirs,
    a_waiting_job_keeps_its_turn_and_its_batch_and_holds_no_slot,
    an_untracked_job_is_tracked_from_its_first_step,
    misuse_and_limits_send_the_job_to_dead_and_name_the_step,
    a_replacement_starts_afresh,
}

const MINUTE: Duration = Duration::from_secs(60);

fn runner(runner: Runner, log: Log<String>) -> Runner {
    let handler = move |words: Vec<String>, context: &Context| {
        words.iter().try_for_each(|words| obey(words, context, &log))
    };
    runner.limit("default", 1).register_untyped("Script", handler)
}

/// A job that obeys these orders, which have commas between them.
fn script(orders: &str) -> NewJob {
    NewJob::untyped("Script", &Vec::from_iter(orders.split(", "))).unwrap()
}

fn obey(order: &str, context: &Context, log: &Log<String>) -> JobResult {
    let (verb, rest) = order.split_once(' ').unwrap_or((order, ""));
    let say = |text: String| {
        context.step("say", || {
            log.push(text);
            Ok(())
        })
    };
    let child = || script(&rest.replace("; ", ", ")).options(options().retries(0));
    let once = |outcome: fn() -> JobResult| {
        context.step_at_most_once("charge", || {
            log.push("charge".to_owned());
            outcome()
        })
    };
    match verb {
        "say" => say(rest.to_owned()),
        "fail" => context.step("flaky", || match context.attempt() <= rest.parse()? {
            true => Err(JobError::retry("not yet")),
            false => Ok(()),
        }),
        "sleep" => context.suspend("nap", HOUR),
        "ignore" => {
            rest.split("; ").for_each(|order| drop(obey(order, context, log)));
            Ok(())
        }
        "get" => say(format!("{rest} {:?}", context.receive::<u32>(rest, HOUR)?)),
        "any" => {
            let message = context.receive_any("either", &["yes", "no"], HOUR)?.unwrap();
            say(format!("{} {}", message.name(), message.value::<u32>()?))
        }
        "decline" => once(|| Err(JobError::retry("declined"))),
        "panic" => once(|| panic!("midway")),
        "result" => Ok(context.set_result(rest)?),
        "start" => context.start_child("child", child()).map(drop),
        "child" => say(format!("{:?}", context.child::<Option<String>>("child", child())?)),
        "nest" => context.child("child", script(&format!("start {rest}, get never"))),
        "catch" => match obey(rest, context, log) {
            Err(error) if error.is_outcome_unknown() => say("unknown".to_owned()),
            Err(error) if error.is_child_failure() => say("undo".to_owned()),
            other => other,
        },
        "retype" if context.attempt() == 1 => {
            context.step("typed", || Ok(1)).and(Err("again".into()))
        }
        "retype" => context.step("typed", || Ok(String::new())).map(drop),
        "inside" => context.step("outer", || say("inner".to_owned())),
        "unnamed" => context.step("", || Ok(())),
        "large" => context.step("large", || Ok("x".repeat(1 << 20))).map(drop),
        "bytes" => {
            (0..20).try_for_each(|_| context.step("half", || Ok("x".repeat(1 << 19))).map(drop))
        }
        "twin" => context.child("child", script("say no").options(options().sequence("s"))),
        _ => panic!("no such order: {order}"),
    }
}

fn state(world: &World, id: &str) -> JobState {
    world.client().status(id).unwrap().unwrap().state()
}

fn error(world: &World, id: &str) -> String {
    world.client().status(id).unwrap().unwrap().error().unwrap().to_owned()
}

fn child_of(world: &World, id: &str) -> String {
    let steps = world.client().steps(id).unwrap();
    steps.into_iter().find(|step| step.kind == StepKind::Child).unwrap().subject
}

fn one_retry(job: NewJob) -> NewJob {
    job.options(options().retries(1).backoff(Backoff::fixed(MINUTE)))
}

fn a_retry_carries_on_from_the_failed_step_even_from_dead(world: &World) {
    let job = script("say a, say b, fail 2, say c").options(options().track_for(MINUTE));
    world.push(one_retry(job.clone()).id("j"));
    assert_eq!(world.advance(HOUR), ["a", "b"]);
    let steps = world.client().steps("j").unwrap();
    let seen = Vec::from_iter(steps.iter().map(|step| (&*step.name, step.number, step.state)));
    assert_eq!(seen, [("say", 1, StepState::Done), ("say", 2, StepState::Done)]);
    assert!(world.push(job.id("j")).is_duplicate(), "its steps keep its id past its retention");

    world.retry_dead("j");
    assert_eq!(world.run(), ["c"]);
    assert_eq!(world.client().steps("j").unwrap(), []);
    world.advance(2 * MINUTE);
    world.push(script("say afresh").id("j"));
    assert_eq!(world.run(), ["afresh"]);
}

fn a_sleep_spends_no_attempt_and_holds_though_the_handler_catches_it(world: &World) {
    let job = script("say a, ignore sleep; say b").options(options().retries(0).expires_in(MINUTE));
    world.push(job.id("j"));
    assert_eq!(world.advance(50 * MINUTE), ["a"]);
    assert_eq!(state(world, "j"), JobState::Scheduled);
    assert_eq!(world.advance(20 * MINUTE), ["b"]);
    let status = world.client().status("j").unwrap().unwrap();
    assert_eq!((status.state(), status.attempt()), (JobState::Succeeded, 1));
}

fn early_messages_are_kept_in_order_and_a_repeat_is_dropped(world: &World) {
    let client = world.client();
    world.push(script("get a, get b, get a, get a").id("j"));
    assert!(client.send_once("j", "a", &1, "key").unwrap());
    client.send("j", "a", &2).unwrap();
    assert_eq!(world.run(), ["a Some(1)"]);
    assert!(!client.send_once("j", "a", &1, "key").unwrap());
    assert!(client.send_once("j", "b", &3, "key").unwrap());
    assert_eq!(world.run(), ["b Some(3)", "a Some(2)"]);
    assert_eq!(state(world, "j"), JobState::Blocked);
}

fn a_timeout_stays_the_result_though_a_message_comes_later(world: &World) {
    world.push(script("get a, sleep, get a").id("j"));
    assert!(world.advance(50 * MINUTE).is_empty());
    assert_eq!(world.advance(20 * MINUTE), ["a None"]);
    world.client().send("j", "a", &1).unwrap();
    assert_eq!(world.advance(HOUR), ["a Some(1)"]);
    assert_eq!(state(world, "j"), JobState::Succeeded);
}

fn one_of_several_messages_wakes_the_job(world: &World) {
    world.push(script("any, any").id("j"));
    world.run();
    world.client().send("j", "other", &0).unwrap();
    assert_eq!(state(world, "j"), JobState::Blocked);
    world.client().send("j", "no", &1).unwrap();
    assert_eq!(state(world, "j"), JobState::Enqueued);
    world.client().send("j", "yes", &2).unwrap();
    assert_eq!(world.run(), ["no 1", "yes 2"]);
}

fn sending_to_an_unknown_or_ended_job_is_an_error(world: &World) {
    let client = world.client();
    let kind = |id: &str, name, text: &str| client.send(id, name, text).unwrap_err().kind();
    world.push(script("say a").id("j"));
    assert_eq!(kind("nobody", "a", ""), ErrorKind::UnknownJob);
    assert_eq!(kind(client.batch().open().unwrap().id(), "a", ""), ErrorKind::UnknownJob);
    assert_eq!(kind("j", "a\n", ""), ErrorKind::Config);
    assert_eq!(kind("j", "a", &"x".repeat(1 << 20)), ErrorKind::InvalidJob);
    let large = "x".repeat(1_000_000);
    (0..8).for_each(|_| client.send("j", "a", &large).unwrap());
    assert_contains(client.send("j", "a", &large).unwrap_err(), "takes no more messages");
    world.run();
    assert_eq!(kind("j", "a", ""), ErrorKind::JobEnded);
}

fn an_at_most_once_step_never_runs_again(world: &World) {
    world.push(one_retry(script("catch panic")).id("caught"));
    assert_eq!(world.advance(HOUR), ["charge", "unknown"]);
    for (id, cause) in [("decline", "step \"charge\" failed: declined"), ("panic", "is unknown")] {
        world.push(one_retry(script(id)).id(id));
        assert_eq!(world.advance(HOUR), ["charge"]);
        world.retry_dead(id);
        assert!(world.run().is_empty());
        assert_eq!(state(world, id), JobState::Dead);
        assert_contains(error(world, id), cause);
    }
}

fn a_parent_holds_no_thread_and_starts_each_child_once(world: &World) {
    world.push(script("start say early, sleep, child say late; result 7").id("j"));
    assert_eq!(world.advance(2 * HOUR), ["early", "late", "Some(\"7\")"]);
    assert_eq!(state(world, "j"), JobState::Succeeded);
}

fn a_failed_child_is_final_only_once_the_parent_has_gone_on(world: &World) {
    world.push(script("child fail 1; result mended").id("passes on"));
    world.run();
    assert_contains(error(world, "passes on"), "is dead: not yet");
    world.retry_dead(&child_of(world, "passes on"));
    world.retry_dead("passes on");
    assert_eq!(world.run(), ["Some(\"mended\")"]);

    world.push(script("catch child fail 1, sleep, say end").id("undoes"));
    assert_eq!(world.run(), ["undo"]);
    world.retry_dead(&child_of(world, "undoes"));
    world.run();
    let is_failed = |step: &reverk::Step| step.state == StepState::Failed;
    assert!(world.client().steps("undoes").unwrap().iter().any(is_failed));
    assert_eq!(world.advance(2 * HOUR), ["end"]);
}

fn a_cancel_reaches_children_and_theirs(world: &World) {
    world.push(script("nest sleep; say never").id("j"));
    world.run();
    let child = child_of(world, "j");
    let grandchild = child_of(world, &child);
    assert!(world.client().cancel("j").unwrap());
    for id in [&child, &grandchild] {
        assert_eq!(error(world, id), "its parent was cancelled");
        assert_eq!(world.client().steps(id).unwrap(), []);
    }
    assert!(world.advance(2 * HOUR).is_empty());
}

fn a_waiting_job_keeps_its_turn_and_its_batch_and_holds_no_slot(world: &World) {
    let client = world.client();
    let in_line = |orders| script(orders).options(options().sequence("s").group("g"));
    let batch = client.batch().on_success(script("say done")).open().unwrap();
    world.push(in_line("get a").id("j").in_batch(batch.id()));
    world.push(in_line("say behind"));
    world.push(script("say beside").options(options().group("g")));
    client.close_batch(batch.id()).unwrap();
    assert_eq!(world.run(), ["beside"]);
    client.send("j", "a", &1).unwrap();
    assert_eq!(sorted(world.run()), ["a Some(1)", "behind", "done"]);
}

fn an_untracked_job_is_tracked_from_its_first_step(world: &World) {
    let client = world.client();
    let batch = client.batch().open().unwrap();
    let plain = world.push(script("say a, get b"));
    let member = world.push(script("get c").in_batch(batch.id()));
    assert_eq!(world.run(), ["a"]);
    client.send(plain.id(), "b", &1).unwrap();
    client.cancel(batch.id()).unwrap();
    assert_eq!(state(world, member.id()), JobState::Cancelled);
    assert_eq!(world.run(), ["b Some(1)"]);
}

fn misuse_and_limits_send_the_job_to_dead_and_name_the_step(world: &World) {
    let cases = [
        ("retype", "the value of step \"typed\" does not fit its type"),
        ("inside", "step \"say\" is inside another step"),
        ("unnamed", "step name \"\" is not accepted"),
        ("large", "step \"large\": its result is too large"),
        ("bytes", "step \"half\" (use 17) is past a job's limit"),
        ("twin", "child \"child\": it would make a cycle"),
    ];
    for (order, _) in cases {
        let job = script(order).options(options().retries(9).backoff(Backoff::fixed(MINUTE)));
        world.push(job.options(options().sequence("s").halt_sequence(false)).id(order));
    }
    assert!(world.advance(2 * MINUTE).is_empty());
    for (id, cause) in cases {
        assert_eq!(state(world, id), JobState::Dead);
        assert_contains(error(world, id), cause);
    }
}

fn a_replacement_starts_afresh(world: &World) {
    world.push(script("say old, get a").id("j"));
    assert_eq!(world.run(), ["old"]);
    world.push(script("say new").id("j").replace());
    assert_eq!(world.run(), ["new"]);
}
