//! Two cron entries that tick every second: one in code, and one in Redis, which each node puts
//! again as it starts. Their jobs stay in queues that nobody serves, to be counted at the end.

use std::collections::HashMap;

use reverk::admin::{Admin, Place};
use reverk::{Cron, JobOptions, NewJob, Runner};

use super::{Kind, Share};
use crate::clock::{MILLISECOND, Micros, now};
use crate::evidence::Evidence;
use crate::options::Options;
use crate::timeline::Timeline;
use crate::verdict::Verdict;
use crate::work::Work;

/// The run does not wait for a queue whose name begins with an underscore.
const IN_CODE: &str = "_ticks-in-code";
const STORED: &str = "_ticks-stored";

/// The host's clock is Redis's. It is read once Redis has said that a tick is due, and before
/// Redis marks the tick as served, so it names the job's second with no allowance for error.
const MADE_AT: &str = "made_at";

pub struct Ticks;

fn entry(name: &str) -> Cron {
    let job = NewJob::untyped("Tick", &()).expect("the job can be encoded");
    Cron::untyped("* * * * * *", job).options(JobOptions::new().queue(name)).name(name)
}

impl Kind for Ticks {
    fn name(&self) -> &'static str {
        "cron"
    }

    fn share(&self, _: &Options) -> Share {
        Share::PerThousand(0)
    }

    fn set_up(&self, runner: Runner) -> Runner {
        // Redis may be away, and then the node is not to wait for it here.
        std::thread::spawn(|| Admin::from_env()?.put_cron(entry(STORED)));
        runner.cron(entry(IN_CODE)).enqueue_middleware(|jobs, next| {
            let ticks = jobs.iter_mut().filter(|job| [IN_CODE, STORED].contains(&job.queue()));
            ticks.for_each(|job| job.set_meta(MADE_AT, now().to_string()));
            next.run(jobs)
        })
    }

    fn leaves_keys(&self) -> &'static [&'static str] {
        &["reverk:cron", "queue:_ticks"]
    }

    fn check(
        &self,
        _: &mut dyn Iterator<Item = Work>,
        evidence: &Evidence,
        _: &Timeline,
        verdict: &mut Verdict,
    ) {
        let counts = [IN_CODE, STORED].map(|queue| {
            let mut seconds = HashMap::new();
            for entry in evidence.admin.entries(&Place::queue(queue)) {
                let entry = entry.expect("Redis is up");
                let made = entry.job().and_then(|job| job.meta.get(MADE_AT)?.parse().ok());
                let made: Micros = made.expect("a job has its time");
                let second = made / (1000 * MILLISECOND);
                if let Some(other) = seconds.insert(second, made) {
                    let times = format!("{queue} at {other} and {made} µs");
                    verdict.flag("a cron tick made two jobs", times);
                }
            }
            let (ticks, lasted) = (seconds.len(), evidence.seconds_into_run(evidence.span.until));
            // While faults keep every node from Redis, one job stands for several ticks.
            let share = if evidence.faults.is_empty() { 0.8 } else { 0.25 };
            if (ticks as f64) < (lasted - 2.0) * share {
                verdict
                    .flag("cron ticks were missed", format!("{queue}: {ticks} in {lasted:.0} s"));
            }
            ticks
        });
        verdict
            .figures
            .push(("cron ticks", format!("{} in code, {} stored", counts[0], counts[1])));
    }
}
