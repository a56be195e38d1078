//! The jobs in the mix, and the runs each is meant to have.

use std::thread;
use std::time::Duration;

use fastrand::Rng;
use reverk::{Context, Job, JobError};
use serde::{Deserialize, Serialize};

use crate::clock::{MILLISECOND, Micros, now, time_until};
use crate::ledger::{Ledger, Step};

pub const QUEUES: &str = "default=3,other=1,limited=1";
pub const LIMITED_QUEUE: &str = "limited";
pub const LIMIT: usize = 3;
pub const RETRY_LIMIT: u32 = 2;
pub const RETRY_DELAY: Duration = Duration::from_millis(50);

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Work {
    pub id: u64,
    pub kind: Kind,
}

impl Job for Work {
    const NAME: &'static str = "Work";
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Kind {
    Quick,
    /// Long enough for a kill to find it running.
    Slow {
        ms: u64,
    },
    Limited {
        ms: u64,
    },
    Delayed {
        ms: u64,
    },
    /// Snoozes if it is run before this time.
    Snoozer {
        until: Micros,
    },
    Flaky {
        failures: u32,
    },
    /// Fails until its retries are used up.
    Doomed,
    /// Sends itself to `dead` at once.
    Rejected,
}

impl Kind {
    pub fn draw(rng: &mut Rng) -> Kind {
        let ms = rng.u64(1..=200);
        match rng.u32(..1000) {
            0..2 => Kind::Doomed,
            2..4 => Kind::Rejected,
            4..14 => Kind::Slow { ms },
            14..24 => Kind::Limited { ms: 1 + ms / 10 },
            24..34 => Kind::Snoozer { until: now() + 5 * ms as Micros * MILLISECOND },
            34..64 => Kind::Flaky { failures: rng.u32(1..=RETRY_LIMIT) },
            64..94 => Kind::Delayed { ms: 10 * ms },
            _ => Kind::Quick,
        }
    }

    /// The job must run once at each attempt from zero to this one.
    pub fn last_attempt(self) -> u32 {
        match self {
            Kind::Flaky { failures } => failures,
            Kind::Doomed => RETRY_LIMIT,
            _ => 0,
        }
    }
}

impl Work {
    pub fn queue(self) -> &'static str {
        match self.kind {
            Kind::Limited { .. } => LIMITED_QUEUE,
            _ if self.id.is_multiple_of(5) => "other",
            _ => "default",
        }
    }

    /// The error it is meant to end in `dead` with.
    pub fn cause_of_death(self) -> Option<String> {
        matches!(self.kind, Kind::Doomed | Kind::Rejected)
            .then(|| self.error(self.kind.last_attempt()))
    }

    pub fn perform(self, context: &Context, ledger: &Ledger) -> Result<(), JobError> {
        let attempt = context.attempt() - 1;
        let snoozes = matches!(self.kind, Kind::Snoozer { until } if now() < until);
        let _run = ledger.start(self.id, Step { attempt, snoozes });
        match self.kind {
            Kind::Slow { ms } | Kind::Limited { ms } => {
                thread::sleep(Duration::from_millis(ms));
                Ok(())
            }
            // The margin keeps rounding from causing a second snooze, which would pass for a repeat.
            Kind::Snoozer { until } if snoozes => {
                Err(JobError::snooze(time_until(until + 5 * MILLISECOND)))
            }
            Kind::Flaky { failures } if attempt >= failures => Ok(()),
            Kind::Flaky { .. } | Kind::Doomed => {
                Err(JobError::retry_in(RETRY_DELAY, self.error(attempt)))
            }
            Kind::Rejected => Err(JobError::dead(self.error(attempt))),
            Kind::Quick | Kind::Delayed { .. } | Kind::Snoozer { .. } => Ok(()),
        }
    }

    fn error(self, attempt: u32) -> String {
        format!("job {} fails on purpose at attempt {attempt}", self.id)
    }
}
