//! Durations, assertions and ways to run many cases.

use std::fmt::Debug;
use std::thread;
use std::time::Duration;

use reverk::JobRecord;

pub const HOUR: Duration = Duration::from_secs(3600);
/// How long to watch for something that must not happen.
pub const A_WHILE: Duration = ms(200);

pub const fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

/// Runs the cases side by side, since they mostly wait, and names those that fail.
pub fn each<C: Copy + Debug + Send>(cases: impl IntoIterator<Item = C>, test: impl Fn(C) + Sync) {
    // `Node::custom` finds its test by the thread's name.
    let name = thread::current().name().expect("a test's thread has a name").to_owned();
    let failed: Vec<C> = thread::scope(|scope| {
        let test = &test;
        let start = |case| {
            let thread = thread::Builder::new().name(name.clone());
            (case, thread.spawn_scoped(scope, move || test(case)).unwrap())
        };
        let running: Vec<_> = cases.into_iter().map(start).collect();
        running.into_iter().filter_map(|(case, run)| run.join().is_err().then_some(case)).collect()
    });
    assert!(failed.is_empty(), "these cases failed: {failed:?}");
}

pub fn pairs<A: Copy, B: Copy>(left: &[A], right: &[B]) -> Vec<(A, B)> {
    left.iter().flat_map(|a| right.iter().map(|b| (*a, *b))).collect()
}

pub fn sorted<T: Ord>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut items: Vec<_> = items.into_iter().collect();
    items.sort();
    items
}

/// Checks a wait read from Redis, which may have run down a little since it was set.
#[track_caller]
pub fn assert_about(wait: f64, expected: Duration) {
    let expected = expected.as_secs_f64();
    assert!((expected - 60.0..=expected).contains(&wait), "{wait} s is not about {expected} s");
}

#[track_caller]
pub fn assert_contains(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "{part:?} is not in {text:?}");
}

#[track_caller]
pub fn error_of(job: &JobRecord) -> &str {
    job.error_message.as_deref().expect("the job has failed")
}

/// The keys that stay once any job with features has been stored, and say what format it has.
pub const FORMAT_KEYS: [&str; 3] = ["reverk:format", "reverk:sequences", "reverk:work"];
