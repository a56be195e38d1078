//! Errors keep their causes, and tell middleware what they will do.

use std::error::Error;
use std::sync::Arc;
use std::time::SystemTime;
use std::{fmt, io};

use anyhow::Context as _;
use reverk::admin::Place;
use reverk::testing::Harness;
use reverk::{
    Backoff, Config, Context, Fate, Job, JobError, JobResult, NewJob, Outcome, Runner, WithCauses,
};
use serde::{Deserialize, Serialize};

use crate::kit::*;

#[derive(Serialize, Deserialize)]
struct Save;

impl Job for Save {
    const NAME: &'static str = "Save";
}

#[derive(Debug)]
struct Wrapped(&'static str, io::Error);

impl fmt::Display for Wrapped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }
}

impl Error for Wrapped {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        Some(&self.1)
    }
}

fn save(text: &'static str) -> Result<(), Wrapped> {
    Err(Wrapped(text, io::Error::new(io::ErrorKind::StorageFull, "disk full")))
}

fn runner() -> Runner {
    Runner::new(Config::default())
}

#[test]
fn causes_reach_dead() {
    let fleet = Fleet::start();
    fleet.client.enqueue_with(&Save, options().retries(0)).unwrap();
    let runner = fleet.runner().register(|_: Save, _| {
        save("cannot save").with_causes()?;
        Ok(())
    });
    let _node = runner.start().unwrap();
    let dead = &fleet.wait_for_jobs(&Place::Dead, 1)[0];
    assert_eq!(error_of(dead), "cannot save: disk full");
    assert_contains(dead.error_class.as_ref().unwrap(), "Wrapped");
}

#[test]
fn a_handler_may_return_its_own_kind_of_error_and_middleware_can_get_at_it() {
    fn report(_: Save, _: &Context) -> anyhow::Result<()> {
        save("cannot save").context("order 7")
    }
    fn shared(
        text: &&'static str,
        _: Save,
        _: &Context,
    ) -> Result<(), Box<dyn Error + Send + Sync>> {
        Ok(save(text)?)
    }
    fn local(_: Save, _: &Context) -> Result<(), Box<dyn Error>> {
        Ok(save("cannot save")?)
    }
    let (both, full) = ("cannot save: disk full", Some(io::ErrorKind::StorageFull));
    for (runner, text, kind) in [
        (runner().register_fallible(report), "order 7: cannot save: disk full", full),
        (runner().register_fallible_with(&Arc::new("cannot save"), shared), both, full),
        (runner().register_fallible(local), both, None),
        (runner().register_fallible(|_: Save, _| save(both)), both, full),
    ] {
        let seen = Log::new();
        let record = seen.writer();
        let runner = runner.middleware(move |_, next| {
            next.run().inspect_err(|error| record(error.downcast_ref().map(io::Error::kind)))
        });
        let outcome = Harness::new(runner).unwrap().run(&Save).unwrap();
        assert!(matches!(&outcome, Outcome::Retry { error, .. } if error == text), "{outcome:?}");
        assert_eq!(seen.all(), [kind]);
    }
}

#[test]
fn an_error_that_is_its_own_cause_and_panics_when_dropped_fails_only_its_job() {
    #[derive(Debug)]
    struct Faulty;
    impl fmt::Display for Faulty {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("faulty")
        }
    }
    impl Error for Faulty {
        fn source(&self) -> Option<&(dyn Error + 'static)> {
            Some(self)
        }
    }
    impl Drop for Faulty {
        fn drop(&mut self) {
            panic!("on purpose");
        }
    }
    let harness = Harness::new(runner().register_fallible(|_: Save, _| Err(Faulty))).unwrap();
    assert!(
        matches!(harness.run(&Save).unwrap(), Outcome::Retry { error, .. } if error == "faulty")
    );
}

#[test]
fn the_fate_that_middleware_is_told_is_the_one_that_follows() {
    fn end((how,): (String,), _: &Context) -> JobResult {
        Err(match &*how {
            "snooze" => JobError::snooze(HOUR),
            "dead" => JobError::dead(how),
            "discard" => JobError::discard(how),
            _ => JobError::retry(how),
        })
    }
    let told = Log::new();
    let record = told.writer();
    let runner = runner().register_untyped("End", end).middleware(move |context, next| {
        next.run().inspect_err(|error| record((error.fate(context), context.is_last_attempt())))
    });
    let harness = Harness::new(runner).unwrap();
    let check = |job: NewJob, attempt, fate: Fate, is_last| {
        let outcome = format!("{:?}", harness.run_attempt(job, attempt).unwrap());
        assert_eq!(told.all().pop(), Some((fate, is_last)));
        assert!(outcome.replace("Handed", "Hand").starts_with(&format!("{fate:?}")), "{outcome}");
    };
    let job = |how| labelled("End", how).options(options().retries(1));
    let never = NewJob::from_json(r#"{"class":"End","args":["fail"],"retry":false}"#).unwrap();
    check(job("fail"), 1, Fate::Retry, false);
    check(job("fail"), 2, Fate::Dead, true);
    check(job("fail").options(options().skip_dead(true)), 2, Fate::Discard, true);
    check(never, 1, Fate::Discard, true);
    check(job("snooze"), 2, Fate::Snooze, true);
    check(job("dead"), 1, Fate::Dead, false);
    check(job("discard"), 1, Fate::Discard, false);
    harness.force_shutdown();
    check(job("fail"), 2, Fate::HandBack, true);
}

#[test]
fn a_handler_knows_when_its_job_was_made_and_when_it_entered_the_queue() {
    let times = Log::new();
    let record = times.writer();
    let harness = Harness::new(runner().register(move |_: Save, context: &Context| {
        record((context.created_at().unwrap(), context.enqueued_at().unwrap()));
        Err(JobError::retry("again"))
    }))
    .unwrap();
    let before = SystemTime::now() - ms(1000);
    harness
        .client()
        .enqueue_with(&Save, options().retries(1).backoff(Backoff::fixed(HOUR)))
        .unwrap();
    harness.advance(HOUR * 2).unwrap();

    let [first, second] = times.all()[..] else { panic!("{:?}", times.all()) };
    assert!(first.0 > before && first.0 == first.1 && first.0 == second.0);
    assert!((first.0 + HOUR..first.0 + HOUR * 2).contains(&second.1));
}
