//! Tracked jobs. One sort has a status and a history that must be gone a second after its end. One is sent twice
//! under its id, and must run once and keep its result. One is cancelled, and must then never start.

use std::thread;
use std::time::Duration;

use reverk::{Context, JobResult, JobState};

use super::failing::{fail_at_first, retried};
use super::{Expected, Kind, Share};
use crate::evidence::{Answer, Evidence};
use crate::ledger::OpenRun;
use crate::options::Options;
use crate::plan::FaultKind;
use crate::sender::{Sender, answer_to};
use crate::timeline::Timeline;
use crate::verdict::Verdict;
use crate::work::Work;

const BRIEF: u32 = 0;
const SENT_TWICE: u32 = 1;
const CANCELLED: u32 = 2;

const RETENTION: Duration = Duration::from_secs(1);
const TAG: &str = "brief";
const STATUS_KEYS: &str = "reverk:status:";

pub struct Tracked;

fn id(work: Work) -> String {
    format!("tracked-{}-{}", work.n, work.id)
}

fn failures(work: Work) -> u32 {
    u32::from(work.n != CANCELLED && work.id.is_multiple_of(4))
}

impl Kind for Tracked {
    fn name(&self) -> &'static str {
        "tracked"
    }

    fn share(&self, _: &Options) -> Share {
        Share::PerThousand(10)
    }

    fn send(&self, sender: &mut Sender) {
        let sort = sender.rng.choice([BRIEF, BRIEF, BRIEF, SENT_TWICE, CANCELLED]).unwrap();
        let work = sender.new_work(sort);
        let job = |options| work.job(options).id(id(work));
        if sort == BRIEF {
            return sender.add_to_burst(work, job(work.options().track_for(RETENTION).tag(TAG)));
        }
        let client = sender.client.clone();
        let push =
            |job| client.push(job).map_or_else(|error| answer_to(&error), |_| Answer::Accepted);
        if sort == SENT_TWICE {
            let answers = [(); 2].map(|()| push(job(work.options())));
            let best =
                [Answer::Accepted, Answer::Unknown].into_iter().find(|best| answers.contains(best));
            return sender.record(&[work], best.unwrap_or(Answer::Refused));
        }
        let delayed = job(work.options().track_for(RETENTION)).delay(Duration::from_millis(500));
        let answer = push(delayed);
        let is_stopped = answer == Answer::Accepted
            && client.cancel(&id(work)).is_ok()
            && client.status(&id(work)).is_ok_and(|status| {
                status.is_some_and(|status| {
                    (status.state(), status.attempt()) == (JobState::Cancelled, 0)
                })
            });
        // Left off the record, so that any run of it is that of a job which nobody sent.
        if !is_stopped {
            sender
                .record(&[work], if answer == Answer::Refused { answer } else { Answer::Unknown });
        }
    }

    fn perform(&self, work: Work, context: &Context, _: &OpenRun) -> JobResult {
        context.set_result(&work.id)?;
        fail_at_first(failures(work), work, context)
    }

    fn expected(&self, work: Work) -> Expected {
        retried(failures(work))
    }

    /// `check` sees that they go.
    fn leaves_keys(&self) -> &'static [&'static str] {
        &[STATUS_KEYS, "reverk:tagged-ended:", "reverk:copy:"]
    }

    fn check(
        &self,
        jobs: &mut dyn Iterator<Item = Work>,
        evidence: &Evidence,
        timeline: &Timeline,
        verdict: &mut Verdict,
    ) {
        let client = evidence.admin.client();
        let status = |id: &str| client.status(id).expect("Redis is up");
        let mut results = 0;
        // A full Redis may evict the status of a job that has ended.
        let was_full = evidence.faults.iter().any(|fault| fault.kind == FaultKind::FullRedis);
        for work in jobs.filter(|work| work.n == SENT_TWICE) {
            let runs = evidence.runs_of(work.id);
            let may_be_forgotten =
                || runs.iter().any(|run| timeline.losses_of(run).next().is_some());
            match status(&id(work)) {
                Some(status) if status.result::<u64>().is_ok_and(|id| id == work.id) => {
                    results += 1
                }
                // Other checks judge a job that is lost or buried.
                Some(status) if status.state() == JobState::Dead => {}
                None if runs.is_empty() || may_be_forgotten() || was_full => {}
                other => verdict.flag("a status is wrong", format!("job {}: {other:?}", work.id)),
            }
        }
        verdict.figures.push(("results of jobs sent twice", results.to_string()));

        thread::sleep(RETENTION + Duration::from_millis(50));
        for job in evidence.admin.tagged(TAG, 10).expect("Redis is up") {
            verdict.flag("a history outlived its retention", job.id);
        }
        let is_brief = |id: &&str| {
            [BRIEF, CANCELLED].iter().any(|sort| id.starts_with(&format!("tracked-{sort}-")))
        };
        let left = evidence.keys.iter().filter_map(|key| key.strip_prefix(STATUS_KEYS));
        for status in left.filter(is_brief).filter_map(status) {
            let instance = format!("{}, which is {}", status.id(), status.state());
            verdict.flag("a status outlived its retention", instance);
        }
    }
}
