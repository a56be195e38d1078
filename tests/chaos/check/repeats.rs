//! Every repeated run is explained by one particular fault on the node of the run it repeats, or by
//! a failover that forgot that run.

use std::collections::{HashMap, HashSet};

use crate::clock::Micros;
use crate::evidence::Evidence;
use crate::kinds;
use crate::ledger::Run;
use crate::plan::FaultKind;
use crate::settings::{CHUNK_JOBS, THREADS};
use crate::timeline::{ACKNOWLEDGE_WITHIN, Timeline};
use crate::verdict::Verdict;

pub fn check(evidence: &Evidence, timeline: &Timeline, verdict: &mut Verdict) {
    let mut stale_starts = HashMap::new();
    let works = evidence.submissions.iter().map(|submission| submission.work);
    let replayed: HashSet<_> =
        works.filter(|it| kinds::of(*it).replays(*it)).map(|it| it.id).collect();
    let steps = evidence.runs.chunk_by(|a, b| (a.job, a.step) == (b.job, b.step));
    for runs in steps.filter(|runs| !replayed.contains(&runs[0].job)) {
        // The run that counts unless a later one replaces it.
        let mut standing = &runs[0];
        for repeat in &runs[1..] {
            let lost =
                timeline.losses_of(standing).find(|(loss, _)| loss.span.from <= repeat.start);
            let cause = if let Some((loss, waited)) = lost {
                verdict.oldest_unacknowledged = verdict.oldest_unacknowledged.max(waited);
                standing = repeat;
                loss.cause
            } else if is_stale_start(timeline, repeat, &mut stale_starts) {
                FaultKind::Freeze
            } else if is_start_unaware_of_verk(timeline, repeat) {
                FaultKind::LateVerk
            } else {
                let (first, again) = (describe(evidence, standing), describe(evidence, repeat));
                let instance = format!("job {} ran {first}, and again {again}", repeat.job);
                verdict.flag("a repeat has no fault to explain it", instance);
                standing = repeat;
                continue;
            };
            *verdict.explained_repeats.entry(cause).or_default() += 1;
        }
    }
}

/// A thread frozen between deciding to start a job and writing to the ledger starts it on waking,
/// after a peer has. That can happen to each thread once in a freeze, to a job or to a whole chunk.
fn is_stale_start(
    timeline: &Timeline,
    run: &Run,
    counts: &mut HashMap<(u32, Micros), usize>,
) -> bool {
    let freeze = timeline.losses(run.pid).iter().find(|loss| {
        let waking = loss.span.extended_by(ACKNOWLEDGE_WITHIN);
        matches!(loss.cause, FaultKind::Freeze | FaultKind::LateWaitAfterFreeze)
            && (waking.from..=waking.until).contains(&run.start)
    });
    freeze.is_some_and(|freeze| {
        let count = counts.entry((run.pid, freeze.span.from)).or_default();
        *count += 1;
        *count <= THREADS + CHUNK_JOBS
    })
}

/// Until its next request, a node does not know that Verk has taken the jobs that it prefetched.
fn is_start_unaware_of_verk(timeline: &Timeline, run: &Run) -> bool {
    timeline.losses(run.pid).iter().any(|loss| {
        loss.cause == FaultKind::LateVerk && (loss.span.from..=loss.span.until).contains(&run.start)
    })
}

fn describe(evidence: &Evidence, run: &Run) -> String {
    let seconds = evidence.seconds_into_run(run.start);
    format!("on node {} at {seconds:.3} s", run.pid)
}
