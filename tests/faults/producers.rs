//! Many threads enqueueing through one client, whose pushes are combined.

use std::collections::HashSet;
use std::thread;
use std::time::Duration;

use reverk::{Client, ErrorKind, JobState, NewJob, Result};
use serde_json::Value;

use crate::kit::*;
use crate::support::{Proxy, RedisServer, Then};

const THREADS: usize = 16;
const JOBS_EACH: usize = 40;

/// Each thread's results, in the order of its calls.
fn produce(
    client: &Client,
    job: impl Fn(usize, usize) -> NewJob + Sync,
) -> Vec<Vec<Result<String>>> {
    let push = |thread, n| client.push(job(thread, n)).map(|receipt| receipt.id().to_owned());
    let run = |thread| Vec::from_iter((0..JOBS_EACH).map(|n| push(thread, n)));
    thread::scope(|scope| {
        let threads = Vec::from_iter((0..THREADS).map(|thread| scope.spawn(move || run(thread))));
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

fn stored_ids(redis: &RedisServer) -> Vec<String> {
    let id =
        |job: String| serde_json::from_str::<Value>(&job).unwrap()["jid"].as_str().unwrap().into();
    oldest_first(redis, "queue:default").into_iter().map(id).collect()
}

/// With slow replies, pushes are sure to overlap.
fn slow_proxy(redis: &RedisServer) -> Proxy {
    let proxy = Proxy::start(redis.address());
    proxy.set_delay(Duration::from_millis(2));
    proxy
}

#[test]
fn threads_share_commands_and_each_keeps_its_order() {
    let fleet = Fleet::start();
    let proxy = slow_proxy(&fleet.redis);
    let results = produce(&client(&proxy.url()), |_, n| note(n));

    let stored = stored_ids(&fleet.redis);
    assert_eq!(stored.len(), THREADS * JOBS_EACH);
    for own in results {
        let own = Vec::from_iter(own.into_iter().map(Result::unwrap));
        assert!(stored.iter().filter(|id| own.contains(id)).eq(&own));
    }
    assert!(fleet.calls("lpush") < stored.len() as u64);
}

#[test]
fn threads_share_scripts_and_each_job_has_its_own_features() {
    let fleet = Fleet::start();
    let proxy = slow_proxy(&fleet.redis);
    let job = |thread: usize, n| match thread % 4 {
        0 => note(n).options(options().tag(format!("t{thread}"))),
        1 => note(n).options(options().track().sequence(format!("s{thread}"))),
        2 => note(n).options(options().track()).delay(HOUR),
        _ => note(n).id(format!("{thread}-{}", n / 2)),
    };
    let results = produce(&client(&proxy.url()), job);

    assert!(fleet.calls("evalsha") < (THREADS * JOBS_EACH * 3 / 4) as u64);
    for (thread, own) in results.into_iter().enumerate() {
        let own = Vec::from_iter(own.into_iter().map(Result::unwrap));
        for (n, id) in own.iter().enumerate() {
            let expected = match (thread % 4, n) {
                (1, 1..) => JobState::Blocked,
                (2, _) => JobState::Scheduled,
                _ => JobState::Enqueued,
            };
            assert_eq!(fleet.client.status(id).unwrap().unwrap().state(), expected);
        }
        if thread % 4 == 1 {
            assert_eq!(fleet.redis.list(&format!("reverk:turns:s{thread}")), own);
        }
        let tagged = if thread % 4 == 0 { JOBS_EACH } else { 0 };
        assert_eq!(fleet.redis.zcard(&format!("reverk:tagged:t{thread}")), tagged);
    }
    assert_eq!(stored_ids(&fleet.redis).len(), THREADS / 4 * (JOBS_EACH + 1 + JOBS_EACH / 2));
}

#[test]
fn a_broken_key_fails_only_the_thread_whose_jobs_need_it() {
    let fleet = Fleet::start();
    let proxy = slow_proxy(&fleet.redis);
    fleet.redis.run(&["SET", "reverk:turns:s0", "broken"]);
    let job = |thread, n| note(n).options(options().sequence(format!("s{thread}")));
    let mut results = produce(&client(&proxy.url()), job).into_iter().enumerate();

    for result in results.next().unwrap().1 {
        assert_contains(result.unwrap_err(), "reverk:turns:s0");
    }
    for (thread, own) in results {
        let own = Vec::from_iter(own.into_iter().map(Result::unwrap));
        assert_eq!(fleet.redis.list(&format!("reverk:turns:s{thread}")), own);
    }
}

#[test]
fn a_lost_reply_leaves_in_doubt_exactly_the_jobs_that_it_answered() {
    let redis = RedisServer::start();
    let proxy = slow_proxy(&redis);
    let jobs_in = |request: &[u8]| String::from_utf8_lossy(request).matches("\"jid\"").count();
    let shared = std::sync::Arc::new(std::sync::OnceLock::new());
    let caught = std::sync::Arc::clone(&shared);
    let is_first_shared =
        move |request: &[u8]| jobs_in(request) > 1 && caught.set(request.to_vec()).is_ok();
    let dropped = proxy.drop_reply_to(is_first_shared, Then::Cut);
    let results = produce(&client(&proxy.url()), |_, n| note(n));
    dropped.wait_until_dropped();

    let request = String::from_utf8_lossy(shared.get().unwrap());
    let errors =
        Vec::from_iter(results.iter().flatten().filter_map(|result| result.as_ref().err()));
    assert_eq!(errors.len(), jobs_in(request.as_bytes()));
    for error in errors {
        assert_eq!(error.kind(), ErrorKind::OutcomeUnknown);
        assert!(matches!(error.job_ids(), [id] if request.contains(id)), "{error}");
    }
    let stored = stored_ids(&redis);
    let distinct = HashSet::<_>::from_iter(&stored).len();
    assert_eq!((stored.len(), distinct), (THREADS * JOBS_EACH, THREADS * JOBS_EACH));
}

#[test]
fn one_queue_refusing_fails_only_its_own_jobs() {
    let redis = RedisServer::start();
    redis.run(&["SET", "queue:broken", "text"]);
    let proxy = slow_proxy(&redis);
    let queue = |thread: usize| if thread.is_multiple_of(2) { "default" } else { "broken" };
    let results = produce(&client(&proxy.url()), |thread, n| on(queue(thread), note(n)));

    for (thread, own) in results.iter().enumerate() {
        let expected = (queue(thread) == "broken").then_some(ErrorKind::Redis);
        assert!(
            own.iter().all(|result| result.as_ref().err().map(|error| error.kind()) == expected)
        );
    }
    assert_eq!(redis.llen("queue:default"), THREADS / 2 * JOBS_EACH);
}
