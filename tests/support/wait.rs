//! Waiting for a condition, with a deadline and a message.

use std::fmt::Debug;
use std::thread;
use std::time::{Duration, Instant};

/// Generous, because only a failing test ever waits this long.
pub const DEADLINE: Duration = Duration::from_secs(40);

const POLL_INTERVAL: Duration = Duration::from_millis(10);

/// Waits until `condition` holds.
#[track_caller]
pub fn wait_until(what: &str, condition: impl FnMut() -> bool) {
    wait_until_within(DEADLINE, what, condition);
}

/// Waits until `condition` holds, for tests in which the time it takes is the point.
#[track_caller]
pub fn wait_until_within(limit: Duration, what: &str, mut condition: impl FnMut() -> bool) {
    let held = poll(limit, || condition().then_some(())).is_some();
    assert!(held, "gave up after {limit:?} waiting for: {what}");
}

/// Waits until `probe` finds something, and returns it.
#[track_caller]
pub fn wait_for<T>(what: &str, probe: impl FnMut() -> Option<T>) -> T {
    match poll(DEADLINE, probe) {
        Some(found) => found,
        None => panic!("gave up after {DEADLINE:?} waiting for: {what}"),
    }
}

/// Waits until `read` returns `expected`. A failure shows the last value read.
#[track_caller]
pub fn wait_for_value<T, E>(what: &str, expected: E, mut read: impl FnMut() -> T)
where
    T: PartialEq<E> + Debug,
    E: Debug,
{
    if poll(DEADLINE, || (read() == expected).then_some(())).is_none() {
        assert_eq!(read(), expected, "after {DEADLINE:?} waiting for: {what}");
    }
}

/// Checks that `condition` holds now and throughout `period`.
#[track_caller]
pub fn stays(period: Duration, what: &str, mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    if let Some(after) = poll(period, || (!condition()).then(|| start.elapsed())) {
        panic!("stopped being true after {after:?}: {what}");
    }
}

fn poll<T>(limit: Duration, mut probe: impl FnMut() -> Option<T>) -> Option<T> {
    let start = Instant::now();
    loop {
        // Read before probing, so that a starved thread still gets one look after the deadline.
        let last_try = start.elapsed() >= limit;
        let found = probe();
        if found.is_some() || last_try {
            return found;
        }
        thread::sleep(POLL_INTERVAL);
    }
}
