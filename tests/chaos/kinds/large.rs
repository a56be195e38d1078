//! Jobs with `n` bytes of text, which must arrive whole at every run. Half of them fail once.

use reverk::{Context, JobResult};

use super::failing::{fail_at_first, retried};
use super::{Expected, Kind, Share};
use crate::evidence::Evidence;
use crate::ledger::OpenRun;
use crate::options::Options;
use crate::sender::Sender;
use crate::timeline::Timeline;
use crate::verdict::Verdict;
use crate::work::Work;

const SMALLEST: f64 = 50e3;
/// A debug build takes so long over a larger job that it would pass for a stall.
const LARGEST: f64 = if cfg!(debug_assertions) { 1e6 } else { 5e6 };

pub struct Large;

impl Kind for Large {
    fn name(&self) -> &'static str {
        "large"
    }

    fn share(&self, options: &Options) -> Share {
        Share::Count(options.duration.as_secs().div_ceil(4))
    }

    fn send(&self, sender: &mut Sender) {
        // Evenly over the orders of magnitude.
        let bytes = SMALLEST * (LARGEST / SMALLEST).powf(sender.rng.f64());
        let work = sender.new_work(bytes as u32);
        sender.add_to_burst(work, work.job_with(&text(work), work.options()));
    }

    fn perform(&self, work: Work, context: &Context, run: &OpenRun) -> JobResult {
        let is_whole = context.args_json().ends_with(&format!(",\"{}\"]", text(work)));
        run.note(is_whole.into());
        fail_at_first(work.n % 2, work, context)
    }

    fn expected(&self, work: Work) -> Expected {
        retried(work.n % 2)
    }

    /// The mark expires by itself.
    fn leaves_keys(&self) -> &'static [&'static str] {
        &["reverk:large:"]
    }

    fn check(
        &self,
        jobs: &mut dyn Iterator<Item = Work>,
        evidence: &Evidence,
        _: &Timeline,
        verdict: &mut Verdict,
    ) {
        for work in jobs {
            for note in evidence.notes_of(work.id).iter().filter(|note| note.value == 0) {
                let (id, pid, seconds) =
                    (work.id, note.run.pid, evidence.seconds_into_run(note.at));
                let instance = format!("job {id} on node {pid} at {seconds:.3} s");
                verdict.flag("a large job arrived damaged", instance);
            }
        }
    }
}

fn text(work: Work) -> String {
    let word = format!("{} ", work.id);
    word.repeat(work.n as usize / word.len())
}
