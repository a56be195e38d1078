//! How long a node can be sure that its key is alive, by its own monotonic clock.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

pub(super) struct Lease {
    origin: Instant,
    until_micros: AtomicU64,
    /// Under quick recovery, how long peers are sure not to delete the key.
    limit_micros: AtomicU64,
    term: AtomicU64,
}

/// An unbroken stretch of the lease. A job taken in one term may have been reaped by the next.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Term(pub u64);

impl Lease {
    pub fn new(lifetime: Duration, beat_sent: Instant) -> Self {
        Self {
            origin: beat_sent,
            until_micros: AtomicU64::new(lifetime.as_micros() as u64),
            limit_micros: AtomicU64::new(u64::MAX),
            term: AtomicU64::new(0),
        }
    }

    /// The current term, unless the lease has run out.
    pub fn term(&self, now: Instant) -> Option<Term> {
        // The opposite order to `renew`, so that an old term is never seen with a new end.
        let is_current = self.lasts(&self.until_micros, now) && self.lasts(&self.limit_micros, now);
        is_current.then(|| Term(self.term.load(Ordering::Acquire)))
    }

    /// How long the node's key is sure not to expire.
    pub fn time_left(&self, now: Instant) -> Duration {
        let until = self.until_micros.load(Ordering::Acquire);
        Duration::from_micros(until.saturating_sub(self.micros(now)))
    }

    pub fn covers(&self, term: Term, now: Instant) -> bool {
        self.term(now) == Some(term)
    }

    /// Says whether a new term begins.
    pub fn renew(&self, until: Instant, was_broken: bool) -> bool {
        let is_new_term = was_broken || !self.lasts(&self.until_micros, Instant::now());
        self.term.fetch_add(is_new_term.into(), Ordering::AcqRel);
        self.until_micros.store(self.micros(until), Ordering::Release);
        is_new_term
    }

    /// Ends the lease no later than `until`, whatever the beats say. Says whether a new term begins.
    pub fn limit(&self, until: Option<Instant>) -> bool {
        let now = Instant::now();
        let is_new_term =
            !self.lasts(&self.limit_micros, now) && until.is_none_or(|until| until > now);
        self.term.fetch_add(is_new_term.into(), Ordering::AcqRel);
        self.limit_micros
            .store(until.map_or(u64::MAX, |until| self.micros(until)), Ordering::Release);
        is_new_term
    }

    pub fn revoke(&self) {
        self.until_micros.store(0, Ordering::Release);
    }

    fn lasts(&self, end: &AtomicU64, now: Instant) -> bool {
        self.micros(now) < end.load(Ordering::Acquire)
    }

    fn micros(&self, instant: Instant) -> u64 {
        instant.saturating_duration_since(self.origin).as_micros() as u64
    }
}
