//! The fleet never ran more of the limited queue's jobs at once than its limit allows.

use super::Verdict;
use super::timeline::Timeline;
use crate::clock::Micros;
use crate::evidence::Evidence;
use crate::ledger::Run;
use crate::work::{LIMIT, LIMITED_QUEUE};

pub fn check(evidence: &Evidence, timeline: &Timeline, verdict: &mut Verdict) {
    let mut changes: Vec<(Micros, isize)> = (evidence.submissions.iter())
        .filter(|submission| submission.work.queue() == LIMITED_QUEUE)
        .flat_map(|submission| evidence.runs_of(submission.work.id))
        .map(|run| (run.start, slot_given_up(evidence, timeline, run)))
        .filter(|(from, until)| from < until)
        .flat_map(|(from, until)| [(from, 1), (until, -1)])
        .collect();
    changes.sort_unstable();

    let mut running = 0_usize;
    for (moment, change) in changes {
        running = running.saturating_add_signed(change);
        verdict.most_limited_at_once = verdict.most_limited_at_once.max(running);
        if change > 0 && running > LIMIT {
            let seconds = evidence.seconds_into_run(moment);
            let instance = format!("{running} ran at once at {seconds:.3} s");
            verdict.flag("the limit was exceeded", instance);
        }
    }
}

/// A run has its slot until it ends, its process does, or its node counts as dead.
fn slot_given_up(evidence: &Evidence, timeline: &Timeline, run: &Run) -> Micros {
    let end = run.end.unwrap_or(evidence.lives[&run.pid].ending.from);
    (timeline.losses(run.pid).iter())
        .filter(|loss| run.start <= loss.span.until)
        .fold(end, |end, loss| end.min(loss.span.from))
}
