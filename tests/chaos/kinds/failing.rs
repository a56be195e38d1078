//! Jobs that fail on purpose.

use std::time::Duration;

use reverk::{Context, JobError, JobResult};

use super::{Ending, Expected, Kind, Share, send_plain};
use crate::ledger::OpenRun;
use crate::options::Options;
use crate::sender::Sender;
use crate::work::{RETRY_LIMIT, Work};

pub(super) const RETRY_DELAY: Duration = Duration::from_millis(50);

pub(super) fn fail_at_first(failures: u32, work: Work, context: &Context) -> JobResult {
    match context.attempt() - 1 {
        attempt if attempt < failures => Err(JobError::retry_in(RETRY_DELAY, work.error(attempt))),
        _ => Ok(()),
    }
}

pub(super) fn retried(times: u32) -> Expected {
    Expected { last_attempt: times, retry_delay: RETRY_DELAY, ..Expected::default() }
}

/// Fails `n` times.
pub struct Flaky;

impl Kind for Flaky {
    fn name(&self) -> &'static str {
        "flaky"
    }

    fn share(&self, _: &Options) -> Share {
        Share::PerThousand(30)
    }

    fn send(&self, sender: &mut Sender) {
        let failures = sender.rng.u32(1..=RETRY_LIMIT);
        send_plain(sender, failures);
    }

    fn perform(&self, work: Work, context: &Context, _: &OpenRun) -> JobResult {
        fail_at_first(work.n, work, context)
    }

    fn expected(&self, work: Work) -> Expected {
        retried(work.n)
    }
}

/// Fails until its retries are used up.
pub struct Doomed;

impl Kind for Doomed {
    fn name(&self) -> &'static str {
        "doomed"
    }

    fn share(&self, _: &Options) -> Share {
        Share::PerThousand(2)
    }

    fn perform(&self, work: Work, context: &Context, _: &OpenRun) -> JobResult {
        fail_at_first(u32::MAX, work, context)
    }

    fn expected(&self, work: Work) -> Expected {
        Expected { ending: Ending::Dead(work.error(RETRY_LIMIT)), ..retried(RETRY_LIMIT) }
    }
}

/// Sends itself to `dead` at once.
pub struct Rejected;

impl Kind for Rejected {
    fn name(&self) -> &'static str {
        "rejected"
    }

    fn share(&self, _: &Options) -> Share {
        Share::PerThousand(2)
    }

    fn perform(&self, work: Work, context: &Context, _: &OpenRun) -> JobResult {
        Err(JobError::dead(work.error(context.attempt() - 1)))
    }

    fn expected(&self, work: Work) -> Expected {
        Expected { ending: Ending::Dead(work.error(0)), ..Expected::default() }
    }
}
