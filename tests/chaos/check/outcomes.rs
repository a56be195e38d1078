//! Every accepted job had all its runs, none too early, and finished or is in `dead` with a reason.

use std::collections::HashMap;

use serde_json::Value;

use super::Verdict;
use super::timeline::Timeline;
use crate::clock::{MILLISECOND, Micros, micros};
use crate::evidence::{Answer, Evidence, Submission};
use crate::ledger::{Run, Step};
use crate::work::{Kind, RETRY_DELAY};

/// Due times are kept to the millisecond.
const ROUNDING: Micros = 2 * MILLISECOND;

pub fn check(evidence: &Evidence, timeline: &Timeline, verdict: &mut Verdict) {
    let mut deaths = reasons_in_dead(evidence, verdict);
    let mut runs_accounted_for = 0;
    for submission in &evidence.submissions {
        let id = submission.work.id;
        let (runs, reason) = (evidence.runs_of(id), deaths.remove(&id));
        runs_accounted_for += runs.len();
        let was_stored = !runs.is_empty() || reason.is_some();
        match (submission.answer, was_stored) {
            (Answer::Refused | Answer::Unknown, false) => continue,
            (Answer::Refused, true) => verdict.flag("a refused job ran", format!("job {id}")),
            (Answer::Unknown, true) => verdict.unknown_but_stored += 1,
            (Answer::Accepted, _) => {}
        }
        check_ending(submission, runs, timeline, reason, verdict);
        check_timing(submission, runs, verdict);
    }
    let strays = evidence.runs.len() - runs_accounted_for + deaths.len();
    if strays > 0 {
        verdict.flag("jobs appeared that nobody sent", format!("{strays} of them"));
    }
    check_counters(evidence, verdict);
}

fn reasons_in_dead(evidence: &Evidence, verdict: &mut Verdict) -> HashMap<u64, String> {
    let mut reasons = HashMap::new();
    for raw in &evidence.dead {
        let job: Value = serde_json::from_str(raw).unwrap_or_default();
        match (job["args"][0]["id"].as_u64(), job["error_message"].as_str()) {
            (Some(id), Some(reason)) => {
                if reasons.insert(id, reason.to_owned()).is_some() {
                    verdict.flag("a job is in dead twice", format!("job {id}"));
                }
            }
            _ => verdict.flag("a job in dead is damaged or has no reason", raw.clone()),
        }
    }
    reasons
}

fn check_ending(
    submission: &Submission,
    runs: &[Run],
    timeline: &Timeline,
    reason: Option<String>,
    verdict: &mut Verdict,
) {
    let (work, id) = (submission.work, submission.work.id);
    let completed = |attempt| {
        let step = Step { attempt, snoozes: false };
        runs.iter().any(|run| run.step == step && run.end.is_some())
    };
    let had_every_run = (0..=work.kind.last_attempt()).all(completed);

    let tally = match reason {
        None if had_every_run && work.cause_of_death().is_none() => &mut verdict.finished,
        Some(_) if had_every_run && reason == work.cause_of_death() => &mut verdict.dead_on_purpose,
        Some(reason) if reason.contains("crashed") && was_crashed_to_death(timeline, runs) => {
            &mut verdict.dead_of_crashes
        }
        Some(reason) => {
            return verdict.flag("a job is wrongly in dead", format!("job {id}: {reason}"));
        }
        None => {
            let ended = runs.iter().filter(|run| run.end.is_some()).count();
            let instance =
                format!("job {id}, {:?}: {} runs began, {ended} ended", work.kind, runs.len());
            verdict.flag("a job neither finished nor is in dead", instance);
            &mut verdict.lost
        }
    };
    *tally += u64::from(submission.answer == Answer::Accepted);
}

/// A job is given up after five crashes. It may sit unstarted through the first two.
fn was_crashed_to_death(timeline: &Timeline, runs: &[Run]) -> bool {
    runs.iter().filter(|run| timeline.losses_of(run).next().is_some()).count() >= 3
}

fn check_timing(submission: &Submission, runs: &[Run], verdict: &mut Verdict) {
    let work = submission.work;
    for run in runs {
        let due = match (work.kind, run.step.attempt) {
            (kind, attempt) if attempt > kind.last_attempt() => {
                let instance = format!("job {}, {kind:?}: attempt {attempt}", work.id);
                return verdict.flag("a job was charged a failure it never had", instance);
            }
            (Kind::Delayed { ms }, _) => submission.sent_at + ms as Micros * MILLISECOND,
            (_, attempt) => submission.sent_at + Micros::from(attempt) * micros(RETRY_DELAY),
        };
        if run.start + ROUNDING < due {
            let instance = format!("job {}, by {} ms", work.id, (due - run.start) / MILLISECOND);
            verdict.flag("a job ran before it was due", instance);
        }
    }
}

/// However often a step was repeated, exactly one of its finishes took effect.
fn check_counters(evidence: &Evidence, verdict: &mut Verdict) {
    if verdict.dead_of_crashes > 0 {
        // Such a job leaves open which of its steps were counted.
        return;
    }
    let (mut processed, mut failed) = (0, 0);
    for work in evidence.submissions.iter().map(|submission| submission.work) {
        if !evidence.runs_of(work.id).is_empty() {
            let retries = u64::from(work.kind.last_attempt());
            processed += retries + 1;
            failed += retries + u64::from(work.cause_of_death().is_some());
        }
    }
    if evidence.counters != (processed, failed) {
        let instance = format!(
            "processed and failed are {:?}, not ({processed}, {failed})",
            evidence.counters
        );
        verdict.flag("the counters are wrong", instance);
    }
}
