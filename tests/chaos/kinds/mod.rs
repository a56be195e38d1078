//! The kinds of job in the mix. To add one, write a file that implements [`Kind`], and list it in
//! [`ALL`]. The checks in `check/` apply to every kind; its own `check` adds to them.

mod batched;
mod checkpointing;
pub mod chunked;
#[cfg(feature = "cron")]
mod cron;
mod debounced;
mod durable;
mod failing;
mod grouped;
mod large;
mod limited;
mod plain;
mod poison;
mod sequenced;
mod tracked;
mod waiting;

use std::time::Duration;

use reverk::{Context, JobResult, Runner};

use crate::evidence::Evidence;
use crate::ledger::OpenRun;
use crate::options::Options;
use crate::sender::Sender;
use crate::timeline::Timeline;
use crate::verdict::Verdict;
use crate::work::Work;

/// The first makes up the rest of the mix.
pub static ALL: &[&dyn Kind] = &[
    &plain::Quick,
    &plain::Slow,
    &plain::BesideVerk,
    &waiting::Delayed,
    &waiting::Snoozer,
    &failing::Flaky,
    &failing::Doomed,
    &failing::Rejected,
    &limited::Limited,
    &grouped::Grouped,
    &large::Large,
    #[cfg(feature = "cron")]
    &cron::Ticks,
    &poison::Poison,
    &checkpointing::Checkpointing,
    &batched::Batched,
    &sequenced::Sequenced,
    &tracked::Tracked,
    &chunked::Chunked,
    &chunked::PoisonInChunk,
    &durable::Durable,
    &debounced::Debounced,
];

pub fn of(work: Work) -> &'static dyn Kind {
    ALL[usize::from(work.kind)]
}

pub trait Kind: Sync {
    fn name(&self) -> &'static str;

    fn share(&self, options: &Options) -> Share;

    /// Makes one job, or a family of them, in a producer.
    fn send(&self, sender: &mut Sender) {
        send_plain(sender, 0);
    }

    /// Queues of its own, for every node to serve.
    fn queues(&self) -> &'static [&'static str] {
        &[]
    }

    fn set_up(&self, runner: Runner) -> Runner {
        runner
    }

    /// Whether a run that begins now is one that the job is meant to have besides its attempt.
    fn snoozes(&self, _work: Work) -> bool {
        false
    }

    /// Whether the job's handler is meant to run again after each wait, so that a repeat is no fault.
    fn replays(&self, _work: Work) -> bool {
        false
    }

    /// The handler. The run is in the ledger already.
    fn perform(&self, _work: Work, _context: &Context, _run: &OpenRun) -> JobResult {
        Ok(())
    }

    fn expected(&self, _work: Work) -> Expected {
        Expected::default()
    }

    /// Patterns of further keys in which its jobs wait. The run is not over while one exists.
    fn waits_in(&self) -> &'static [&'static str] {
        &[]
    }

    /// Prefixes of the keys that may remain at the end.
    fn leaves_keys(&self) -> &'static [&'static str] {
        &[]
    }

    /// `jobs` are those of this kind that were sent, each producer's in order.
    fn check(
        &self,
        _jobs: &mut dyn Iterator<Item = Work>,
        _evidence: &Evidence,
        _timeline: &Timeline,
        _verdict: &mut Verdict,
    ) {
    }
}

pub enum Share {
    PerThousand(u32),
    /// This many in the whole run, evenly spread.
    Count(u64),
}

/// The life that a job is meant to have.
#[derive(Default)]
pub struct Expected {
    /// The job must run at each attempt from zero to this one.
    pub last_attempt: u32,
    /// The least wait before its first run.
    pub delay: Duration,
    /// The least wait before each further attempt.
    pub retry_delay: Duration,
    pub ending: Ending,
}

#[derive(Default, PartialEq)]
pub enum Ending {
    #[default]
    Finished,
    /// In `dead`, with this error.
    Dead(String),
    /// In `dead` for its crashes, with no run that ended.
    Poison,
}

fn send_plain(sender: &mut Sender, n: u32) {
    let work = sender.new_work(n);
    sender.add_to_burst(work, work.job(work.options()));
}

fn millis(n: u32) -> Duration {
    Duration::from_millis(n.into())
}
