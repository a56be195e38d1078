//! Every accepted job had all its runs, none too early, and finished or is in `dead` with a reason.

use std::collections::HashMap;

use reverk::admin::Place;
use serde::de::IgnoredAny;

use super::counters::Counters;
use crate::clock::{MILLISECOND, Micros, micros};
use crate::evidence::{Answer, Evidence};
use crate::kinds::{self, Ending, Expected};
use crate::ledger::Run;
use crate::plan::FaultKind;
use crate::timeline::Timeline;
use crate::verdict::Verdict;
use crate::work::Work;

/// Due times are kept to the millisecond.
const ROUNDING: Micros = 2 * MILLISECOND;

enum Outcome {
    AsExpected,
    Lost,
    BuriedForCrashes,
    WronglyDead,
}

pub fn check(evidence: &Evidence, timeline: &Timeline, verdict: &mut Verdict) {
    let mut deaths = reasons_in_dead(evidence, verdict);
    let (mut runs_accounted_for, mut counters) = (0, Counters::default());
    for submission in &evidence.submissions {
        let (work, id) = (submission.work, submission.work.id);
        let (runs, reason) = (evidence.runs_of(id), deaths.remove(&id));
        runs_accounted_for += runs.len();
        let was_stored = !runs.is_empty() || reason.is_some();
        match (submission.answer, was_stored) {
            (Answer::Refused | Answer::Unknown | Answer::Replaceable, false) => continue,
            (Answer::Refused, true) => verdict.flag("a refused job ran", format!("job {id}")),
            (Answer::Unknown, true) => verdict.unknown_but_stored += 1,
            (Answer::Accepted | Answer::Replaceable, _) => {}
        }

        let expected = kinds::of(work).expected(work);
        let may_be_forgotten =
            submission.answer == Answer::Unknown && timeline.may_forget(submission.span());
        let accepted = u64::from(submission.answer == Answer::Accepted);
        // A node that has lost a debounced job may still run it, with the arguments of an older edit.
        let mut is_counted = !may_be_forgotten && submission.answer != Answer::Replaceable;
        let dead_job = || format!("{}: {}", describe(work), reason.as_deref().unwrap_or_default());
        match outcome(&expected, runs, reason.as_deref()) {
            Outcome::AsExpected => match expected.ending {
                Ending::Finished => verdict.finished += accepted,
                Ending::Dead(_) => verdict.dead_on_purpose += accepted,
                Ending::Poison => verdict.dead_as_poison += accepted,
            },
            Outcome::Lost if may_be_forgotten => verdict.forgotten += 1,
            Outcome::Lost => {
                let ended = runs.iter().filter(|run| run.end().is_some()).count();
                let instance =
                    format!("{}: {} runs began, {ended} ended", describe(work), runs.len());
                verdict.flag("a job neither finished nor is in dead", instance);
                verdict.lost += accepted;
            }
            Outcome::BuriedForCrashes if was_struck_to_death(timeline, runs) => {
                verdict.dead_of_faults += 1;
                is_counted = false;
            }
            Outcome::BuriedForCrashes => verdict.flag("a healthy job was buried", dead_job()),
            Outcome::WronglyDead => verdict.flag("a job is wrongly in dead", dead_job()),
        }
        counters.add(&expected, is_counted);
        check_timing(work, &expected, runs, verdict);
    }
    let strays = evidence.runs.len() - runs_accounted_for + deaths.len();
    if strays > 0 {
        verdict.flag("jobs appeared that nobody sent", format!("{strays} of them"));
    }
    counters.check(evidence, verdict);
}

fn reasons_in_dead(evidence: &Evidence, verdict: &mut Verdict) -> HashMap<u64, String> {
    let mut reasons = HashMap::new();
    for entry in evidence.admin.entries(&Place::Dead) {
        let entry = entry.expect("Redis is up");
        let death = entry.job().and_then(|job| {
            let (work, _): (Work, IgnoredAny) = serde_json::from_str(&job.args_json).ok()?;
            Some((work.id, job.error_message.clone()?))
        });
        match death {
            Some((id, reason)) => {
                if reasons.insert(id, reason).is_some() {
                    verdict.flag("a job is in dead twice", format!("job {id}"));
                }
            }
            None => verdict.flag("a job in dead is damaged or has no reason", format!("{entry:?}")),
        }
    }
    reasons
}

fn outcome(expected: &Expected, runs: &[Run], reason: Option<&str>) -> Outcome {
    let completed = |attempt| {
        let is_it = |run: &Run| u32::from(run.step.attempt) == attempt && !run.step.snoozes;
        runs.iter().any(|run| is_it(run) && run.end().is_some())
    };
    let had_every_run = (0..=expected.last_attempt).all(completed);
    match (&expected.ending, reason) {
        (Ending::Finished, None) if had_every_run => Outcome::AsExpected,
        (_, None) => Outcome::Lost,
        (Ending::Dead(error), Some(reason)) if had_every_run && reason == error => {
            Outcome::AsExpected
        }
        (Ending::Poison, Some(reason)) if reason.contains("poison") => Outcome::AsExpected,
        (_, Some(reason)) if reason.contains("poison") => Outcome::BuriedForCrashes,
        (_, Some(_)) => Outcome::WronglyDead,
    }
}

/// Nothing tells a job that is killed again and again from one that crashes. It is given up after
/// five crashes, and may sit unstarted through the first two. A poison job's are no excuse.
fn was_struck_to_death(timeline: &Timeline, runs: &[Run]) -> bool {
    let was_struck =
        |run: &&Run| timeline.losses_of(run).any(|(loss, _)| loss.cause != FaultKind::PoisonCrash);
    runs.iter().filter(was_struck).count() >= 3
}

fn check_timing(work: Work, expected: &Expected, runs: &[Run], verdict: &mut Verdict) {
    for run in runs {
        let attempt = u32::from(run.step.attempt);
        if attempt > expected.last_attempt {
            let instance = format!("{}: attempt {attempt}", describe(work));
            return verdict.flag("a job was charged a failure it never had", instance);
        }
        let due = work.at + micros(expected.delay + expected.retry_delay * attempt);
        if run.start + ROUNDING < due {
            let instance = format!("{}, by {} ms", describe(work), (due - run.start) / MILLISECOND);
            verdict.flag("a job ran before it was due", instance);
        }
    }
}

fn describe(work: Work) -> String {
    format!("job {} ({} {})", work.id, kinds::of(work).name(), work.n)
}
