//! What is counted for each job class, as nodes gather it and as Redis keeps it.

const MS: u64 = 1000;
const S: u64 = 1000 * MS;

/// The upper bounds of the histograms' buckets, in microseconds. One more bucket takes the rest.
/// Stored counts go by position, so these may not change, and the layout below may only grow.
#[rustfmt::skip]
pub(crate) const BOUNDS: [u64; 20] = [
    MS, 2500, 5 * MS, 10 * MS, 25 * MS, 50 * MS, 100 * MS, 250 * MS, 500 * MS,
    S, 2500 * MS, 5 * S, 10 * S, 30 * S, 60 * S, 150 * S, 300 * S, 900 * S, 3600 * S, 21_600 * S,
];

/// A histogram is the sum of its microseconds, and then its buckets.
pub(crate) const HISTOGRAM_LEN: usize = BOUNDS.len() + 2;

/// Where each part of [`Counts`] begins.
pub(crate) const FAILURES: usize = 0;
pub(crate) const RUN_TIME: usize = 1;
pub(crate) const WAIT_TIME: usize = RUN_TIME + HISTOGRAM_LEN;
pub(crate) const CRASHES: usize = WAIT_TIME + HISTOGRAM_LEN;
pub(crate) const COUNTS_LEN: usize = CRASHES + 1;

/// One class's counters. They only grow, so those of a period are a difference.
pub(crate) type Counts = [u64; COUNTS_LEN];

pub(crate) const NO_COUNTS: Counts = [0; COUNTS_LEN];

/// The place, within a histogram, of the bucket for this many microseconds.
pub(crate) fn bucket(micros: u64) -> usize {
    1 + BOUNDS.iter().take_while(|bound| **bound < micros).count()
}

pub(crate) fn difference(later: &Counts, earlier: &Counts) -> Counts {
    std::array::from_fn(|at| later[at].saturating_sub(earlier[at]))
}
