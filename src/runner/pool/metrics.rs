//! Counts each class's runs. Every worker has its own counters, so counting takes no lock.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::metrics::{
    COUNTS_LEN, Counts, FAILURES, NO_COUNTS, RUN_TIME, WAIT_TIME, bucket, difference,
};

/// What the executor knows of a run, for the worker to count once it has ended.
#[derive(Clone, Copy)]
pub(crate) struct Run {
    /// The handler's place in the list of classes.
    pub class: usize,
    /// Epoch seconds.
    pub enqueued_at: Option<f64>,
}

/// One worker's counters for each class, made at the class's first run.
type Counters = Arc<[OnceLock<Box<[AtomicU64; COUNTS_LEN]>>]>;

pub(crate) struct Metrics {
    classes: Vec<String>,
    workers: Mutex<Vec<Reader>>,
    origin: Instant,
    /// The bits of Redis's epoch time at `origin`. The store's own clock is behind a lock.
    origin_epoch: AtomicU64,
}

struct Reader {
    counters: Counters,
    collected: HashMap<usize, Counts>,
}

impl Metrics {
    /// `now` is the epoch time by Redis's clock.
    pub fn new(classes: Vec<String>, now: f64) -> Self {
        let origin_epoch = AtomicU64::new(now.to_bits());
        Self { classes, workers: Mutex::default(), origin: Instant::now(), origin_epoch }
    }

    pub fn set_clock(&self, now: f64) {
        let origin_epoch = now - self.origin.elapsed().as_secs_f64();
        self.origin_epoch.store(origin_epoch.to_bits(), Ordering::Relaxed);
    }

    pub fn recorder(&self) -> Recorder<'_> {
        let counters: Counters = self.classes.iter().map(|_| OnceLock::new()).collect();
        let reader = Reader { counters: Arc::clone(&counters), collected: HashMap::new() };
        self.workers.lock().push(reader);
        Recorder { metrics: self, counters }
    }

    /// What has been counted since the last call, for the classes that have run.
    pub fn collect(&self) -> Vec<(String, Counts)> {
        let mut sums = HashMap::<usize, Counts>::new();
        self.workers.lock().retain_mut(|Reader { counters, collected }| {
            // Asked first, so that all the counts of a worker that has ended are read below.
            let has_ended = Arc::get_mut(counters).is_some();
            for (class, counters) in counters.iter().enumerate() {
                let Some(counters) = counters.get() else { continue };
                let counts = counters.each_ref().map(|counter| counter.load(Ordering::Relaxed));
                let new =
                    difference(&counts, &collected.insert(class, counts).unwrap_or(NO_COUNTS));
                if new != NO_COUNTS {
                    let sum = sums.entry(class).or_insert(NO_COUNTS);
                    sum.iter_mut().zip(new).for_each(|(sum, new)| *sum = sum.saturating_add(new));
                }
            }
            !has_ended
        });
        sums.into_iter().map(|(class, counts)| (self.classes[class].clone(), counts)).collect()
    }
}

/// One worker's way to its counters.
pub(crate) struct Recorder<'a> {
    metrics: &'a Metrics,
    counters: Counters,
}

impl Recorder<'_> {
    #[inline]
    pub fn record(&mut self, run: Run, started: Instant, took: Duration, has_failed: bool) {
        let counters = self.counters[run.class]
            .get_or_init(|| Box::new([const { AtomicU64::new(0) }; COUNTS_LEN]));
        // With one writer, a load and a store do the work of the dearer atomic addition.
        let add = |at: usize, amount: u64| {
            let sum = counters[at].load(Ordering::Relaxed).wrapping_add(amount);
            counters[at].store(sum, Ordering::Relaxed);
        };
        let observe = |histogram: usize, micros: u64| {
            add(histogram, micros);
            add(histogram + bucket(micros), 1);
        };
        observe(RUN_TIME, took.as_secs() * 1_000_000 + u64::from(took.subsec_nanos() + 500) / 1000);
        add(FAILURES, has_failed.into());
        // A time of zero, or one that is none at all, would count as a wait of decades.
        if let Some(enqueued_at) = run.enqueued_at.filter(|at| *at > 1e9) {
            let Metrics { origin, origin_epoch, .. } = self.metrics;
            let started = f64::from_bits(origin_epoch.load(Ordering::Relaxed))
                + started.duration_since(*origin).as_secs_f64();
            observe(WAIT_TIME, ((started - enqueued_at) * 1e6) as u64);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_run_is_collected_once_even_from_a_worker_that_has_ended() {
        let metrics = Metrics::new(vec!["Idle".to_owned(), "Busy".to_owned()], 2e9);
        let (mut stays, mut ends) = (metrics.recorder(), metrics.recorder());
        let run = |enqueued_at| Run { class: 1, enqueued_at: Some(enqueued_at) };
        stays.record(run(2e9 - 3.0), metrics.origin, Duration::from_millis(2), false);
        stays.record(run(2e9 + 9.0), metrics.origin, Duration::ZERO, false);
        ends.record(run(0.0), metrics.origin, Duration::from_millis(2), true);
        drop(ends);

        let mut expected = NO_COUNTS;
        expected[FAILURES] = 1;
        expected[RUN_TIME..][..3].copy_from_slice(&[4000, 1, 2]);
        expected[WAIT_TIME..][..2].copy_from_slice(&[3_000_000, 1]);
        expected[WAIT_TIME + bucket(3_000_000)] = 1;
        assert_eq!(metrics.collect(), [("Busy".to_owned(), expected)]);
        assert_eq!((metrics.collect(), metrics.workers.lock().len()), (Vec::new(), 1));
    }
}
