//! Moments that mean the same in every process of a run.

use std::thread;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// Microseconds, since the epoch or between two moments.
pub type Micros = i64;

pub const MILLISECOND: Micros = 1_000;

pub fn now() -> Micros {
    let since_epoch = SystemTime::now().duration_since(UNIX_EPOCH);
    micros(since_epoch.expect("the clock is past 1970"))
}

pub const fn micros(duration: Duration) -> Micros {
    duration.as_micros() as Micros
}

pub fn time_until(moment: Micros) -> Duration {
    Duration::from_micros((moment - now()).max(0) as u64)
}

pub fn sleep_until(moment: Micros) {
    thread::sleep(time_until(moment));
}

#[derive(Clone, Copy, Debug)]
pub struct Span {
    pub from: Micros,
    pub until: Micros,
}

impl Span {
    /// How long `action` takes.
    pub fn of(action: impl FnOnce()) -> Span {
        let from = now();
        action();
        Span { from, until: now() }
    }

    pub fn length(self) -> Micros {
        self.until - self.from
    }

    pub fn extended_by(self, more: Micros) -> Span {
        let until = self.until + more;
        Span { until, ..self }
    }

    pub fn overlaps(self, other: Span) -> bool {
        self.from <= other.until && other.from <= self.until
    }

    /// How much of this span none of `others` covers.
    pub fn length_outside(self, others: impl Iterator<Item = Span>) -> Micros {
        let mut others: Vec<Span> = others.filter(|other| other.overlaps(self)).collect();
        others.sort_by_key(|other| other.from);
        let (mut uncovered, mut reached) = (0, self.from);
        for other in others {
            uncovered += (other.from - reached).max(0);
            reached = reached.max(other.until);
        }
        uncovered + (self.until - reached).max(0)
    }
}
