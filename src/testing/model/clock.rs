//! Real time, and on top of it the time that a test has skipped. Readings count from the epoch.

use std::time::{Duration, Instant, SystemTime};

pub(in crate::testing) struct Clock {
    origin: (Instant, Duration),
    pub skipped: Duration,
    /// How far a drain has looked ahead. That time is given back, so no timer goes by it.
    pub borrowed: Duration,
}

impl Default for Clock {
    fn default() -> Self {
        let since_epoch = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let origin = (Instant::now(), since_epoch);
        Self { origin, skipped: Duration::ZERO, borrowed: Duration::ZERO }
    }
}

impl Clock {
    pub fn real(&self) -> Duration {
        self.origin.1 + self.origin.0.elapsed()
    }

    /// The time without what is borrowed.
    pub fn lasting(&self) -> Duration {
        self.real() + self.skipped
    }

    pub fn now(&self) -> Duration {
        self.lasting() + self.borrowed
    }

    pub fn skip_to(&mut self, time: Duration) {
        self.skipped += time.saturating_sub(self.now());
    }

    pub fn borrow_until(&mut self, time: Duration) {
        self.borrowed += time.saturating_sub(self.now());
    }
}
