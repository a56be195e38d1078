//! Jobs that simply succeed.

use std::thread;

use reverk::{Context, JobResult};

use super::{Kind, Share, millis, send_plain};
use crate::ledger::OpenRun;
use crate::options::Options;
use crate::sender::Sender;
use crate::verk;
use crate::work::Work;

pub struct Quick;

impl Kind for Quick {
    fn name(&self) -> &'static str {
        "quick"
    }

    fn share(&self, _: &Options) -> Share {
        Share::PerThousand(0)
    }
}

/// Takes `n` milliseconds: long enough for a kill to find it running.
pub struct Slow;

impl Kind for Slow {
    fn name(&self) -> &'static str {
        "slow"
    }

    fn share(&self, _: &Options) -> Share {
        Share::PerThousand(10)
    }

    fn send(&self, sender: &mut Sender) {
        let ms = sender.rng.u32(1..=200);
        send_plain(sender, ms);
    }

    fn perform(&self, work: Work, _: &Context, _: &OpenRun) -> JobResult {
        thread::sleep(millis(work.n));
        Ok(())
    }
}

/// As `Slow`, in the queue that Verk's reaper strikes.
pub struct BesideVerk;

impl Kind for BesideVerk {
    fn name(&self) -> &'static str {
        "beside Verk"
    }

    fn share(&self, options: &Options) -> Share {
        Share::PerThousand(if options.is_trickle { 200 } else { 20 })
    }

    fn queues(&self) -> &'static [&'static str] {
        &[verk::QUEUE]
    }

    fn send(&self, sender: &mut Sender) {
        let ms = sender.rng.u32(1..=80);
        let work = sender.new_work(ms);
        sender.add_to_burst(work, work.job(work.options().queue(verk::QUEUE)));
    }

    fn perform(&self, work: Work, context: &Context, run: &OpenRun) -> JobResult {
        Slow.perform(work, context, run)
    }
}
