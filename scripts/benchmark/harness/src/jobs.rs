//! The jobs that the benchmark sends.

use std::time::{SystemTime, UNIX_EPOCH};

use reverk::Job;
use serde::{Deserialize, Serialize};

/// Does nothing; its argument sets the payload's size.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Noop(pub String);

impl Job for Noop {
    const NAME: &'static str = "Noop";
}

/// As [`Noop`], in chunks of 500.
#[derive(Serialize, Deserialize)]
pub struct Chunked(pub String);

impl Job for Chunked {
    const NAME: &'static str = "Chunked";
}

/// Carries the time at which it was sent, from [`epoch_micros`].
#[derive(Serialize, Deserialize)]
pub struct Stamp(pub u64);

impl Job for Stamp {
    const NAME: &'static str = "Stamp";
}

/// Is counted when it succeeds: its number, whether it leaves a result, and how often it fails first.
#[derive(Serialize, Deserialize)]
pub struct Count(pub usize, pub bool, pub u32);

impl Job for Count {
    const NAME: &'static str = "Count";
}

/// Wall-clock time, because it is compared between processes.
pub fn epoch_micros() -> u64 {
    let now = SystemTime::now().duration_since(UNIX_EPOCH);
    now.expect("the clock is past 1970").as_micros() as u64
}
