//! Jobs in sequences, which must run one at a time and in order. Some fail first, some are delayed,
//! and each producer has its own keys, since only its own jobs have an order.

use std::collections::{HashMap, HashSet};
use std::thread;

use reverk::{Context, JobResult};

use super::failing::{fail_at_first, retried};
use super::{Expected, Kind, Share, millis};
use crate::clock::Span;
use crate::evidence::{Answer, Evidence};
use crate::ledger::{OpenRun, Run};
use crate::options::Options;
use crate::sender::{PRODUCERS, Sender};
use crate::timeline::Timeline;
use crate::verdict::Verdict;
use crate::work::Work;

const KEYS: u32 = 4;

pub struct Sequenced;

fn key(work: Work) -> (u64, u32) {
    (work.id % PRODUCERS, work.n % KEYS)
}

fn failures(work: Work) -> u32 {
    u32::from(work.n / KEYS == 0)
}

fn delay_ms(work: Work) -> u32 {
    if work.n / KEYS == 1 { 100 } else { 0 }
}

impl Kind for Sequenced {
    fn name(&self) -> &'static str {
        "sequenced"
    }

    fn share(&self, _: &Options) -> Share {
        Share::PerThousand(15)
    }

    fn send(&self, sender: &mut Sender) {
        let n = sender.rng.u32(..KEYS * 12);
        let work = sender.new_work(n);
        let job = work.job(work.options().sequence(format!("{:?}", key(work))));
        sender.add_to_burst(work, job.delay(millis(delay_ms(work))));
    }

    fn perform(&self, work: Work, context: &Context, _: &OpenRun) -> JobResult {
        thread::sleep(millis(2));
        fail_at_first(failures(work), work, context)
    }

    fn expected(&self, work: Work) -> Expected {
        Expected { delay: millis(delay_ms(work)), ..retried(failures(work)) }
    }

    fn waits_in(&self) -> &'static [&'static str] {
        &["reverk:turns*"]
    }

    fn check(
        &self,
        jobs: &mut dyn Iterator<Item = Work>,
        evidence: &Evidence,
        timeline: &Timeline,
        verdict: &mut Verdict,
    ) {
        // A request that got no answer may have reached Redis after the next one.
        let doubtful = evidence.submissions.iter().filter(|sent| sent.answer != Answer::Accepted);
        let doubtful: HashSet<u64> = doubtful.map(|sent| sent.work.id).collect();
        let (mut last, mut pairs) = (HashMap::new(), 0);
        for work in jobs.filter(|work| !doubtful.contains(&work.id)) {
            let Some(earlier) = last.insert(key(work), work) else { continue };
            let Some(start) = evidence.runs_of(work.id).iter().map(|run| run.start).min() else {
                continue;
            };
            let runs = evidence.runs_of(earlier.id);
            let is_last = |run: &&Run| u32::from(run.step.attempt) == failures(earlier);
            // Without one, the job was lost or buried for crashes, which other checks judge.
            let Some(end) = runs.iter().filter(is_last).filter_map(Run::end).min() else {
                continue;
            };
            pairs += 1;
            let runs_on = |run: &Run| {
                let until = timeline.held_until(run);
                until > start.max(run.start) && !timeline.may_forget(Span { from: end, until })
            };
            if start < end || runs.iter().any(runs_on) {
                let (id, seconds) = (work.id, evidence.seconds_into_run(start));
                let instance =
                    format!("job {id} began at {seconds:.3} s, before job {} was over", earlier.id);
                verdict.flag("a sequence ran out of order", instance);
            }
        }
        verdict.figures.push(("neighbors in a sequence", pairs.to_string()));
    }
}
