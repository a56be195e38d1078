//! Waits as futures, polled by hand. `examples/axum` runs thousands in a real runtime.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

use reverk::testing::Harness;
use reverk::{Client, Config, ErrorKind, JobState, NewJob, Runner, Status};

use crate::kit::*;
use crate::support::{DEADLINE, wait_until};

struct Task {
    future: Pin<Box<dyn Future<Output = reverk::Result<Status>> + Send>>,
    wakes: Arc<Wakes>,
}

struct Wakes(Log<()>);

impl Wake for Wakes {
    fn wake(self: Arc<Self>) {
        self.0.push(());
    }
}

impl Task {
    fn new(client: &Client, id: &str, timeout: Duration) -> Self {
        let future = Box::pin(client.wait_async(id, timeout));
        Self { future, wakes: Arc::new(Wakes(Log::new())) }
    }

    /// Each poll has a new waker, and only the last may be woken.
    fn poll(&mut self) -> Poll<reverk::Result<Status>> {
        self.wakes = Arc::new(Wakes(Log::new()));
        self.future.as_mut().poll(&mut Context::from_waker(&Waker::from(self.wakes.clone())))
    }

    fn result(mut self) -> Result<JobState, ErrorKind> {
        loop {
            match self.poll() {
                Poll::Ready(result) => return result.map(|it| it.state()).map_err(|it| it.kind()),
                Poll::Pending => wait_until("the waker", || self.wakes.0.len() > 0),
            }
        }
    }
}

fn pending(client: &Client, id: &str, timeout: Duration) -> Task {
    let mut task = Task::new(client, id, timeout);
    assert!(task.poll().is_pending());
    task
}

#[test]
fn each_future_is_woken_with_its_own_end_timeout_or_error() {
    let fleet = Fleet::start();
    fleet.push_many(300, |n| note(n).id(n.to_string()));
    fleet.push(on("idle", note("late").id("late")));
    fleet.redis.run(&["SET", "reverk:status:broken", "no record"]);

    // No poll may need an answer from Redis.
    fleet.redis.freeze();
    let ends = Vec::from_iter((0..300).map(|n| pending(&fleet.client, &n.to_string(), DEADLINE)));
    let broken = pending(&fleet.client, "broken", DEADLINE);
    let unknown = pending(&fleet.client, "unknown", DEADLINE);
    let late = pending(&fleet.client, "late", ms(50));
    fleet.redis.thaw();

    assert_eq!(broken.result(), Err(ErrorKind::Redis));
    assert_eq!(unknown.result(), Err(ErrorKind::UnknownJob));
    assert_eq!(late.result(), Ok(JobState::Enqueued));
    assert!(ends.iter().all(|task| task.wakes.0.len() == 0));
    let _node = fleet.runner().start().unwrap();
    ends.into_iter().for_each(|task| assert_eq!(task.result(), Ok(JobState::Succeeded)));
}

#[test]
fn results_that_are_too_large_for_one_reply_reach_every_future() {
    let fleet = Fleet::start();
    let large = |(): (), context: &reverk::Context| Ok(context.set_result(&"x".repeat(600_000))?);
    fleet.push(NewJob::untyped("Large", &()).unwrap().id("a"));
    let waits = Vec::from_iter((0..10).map(|_| pending(&fleet.client, "a", DEADLINE)));
    let _node = fleet.runner().register_untyped("Large", large).start().unwrap();
    waits.into_iter().for_each(|task| assert_eq!(task.result(), Ok(JobState::Succeeded)));
}

#[test]
fn a_dropped_future_lets_go_of_its_waker_and_a_later_wait_works() {
    let fleet = Fleet::start();
    fleet.push(note("a").id("a"));
    let Task { future, wakes } = pending(&fleet.client, "a", HOUR);
    let is_listening = || fleet.redis.info("blocked_clients").unwrap() != "0";
    wait_until("the client to listen", is_listening);
    drop(future);
    assert_eq!(Arc::strong_count(&wakes), 1);
    wait_until("the client to stop listening", || !is_listening());

    let later = pending(&fleet.client, "a", HOUR);
    wait_until("the client to listen again", is_listening);
    fleet.client.cancel("a").unwrap();
    assert_eq!(later.result(), Ok(JobState::Cancelled));
}

#[test]
fn an_outage_fails_only_the_waits_whose_time_runs_out_in_it() {
    let redis = crate::support::RedisServer::start_durable();
    let client = client(&redis.url());
    client.push(note("a").id("a")).unwrap();
    redis.stop();
    let (short, long) = (pending(&client, "a", ms(200)), pending(&client, "a", DEADLINE));
    assert_eq!(short.result(), Err(ErrorKind::Unavailable));
    redis.restart();
    wait_until("the cancel", || client.cancel("a").is_ok());
    assert_eq!(long.result(), Ok(JobState::Cancelled));
}

#[test]
fn in_the_harness_the_first_poll_runs_the_job() {
    let runner = Runner::new(Config::default()).register_untyped("Note", |_: (String,), _| Ok(()));
    let harness = Harness::new(runner).unwrap();
    harness.client().push(note("a").id("a").delay(HOUR)).unwrap();
    assert_eq!(Task::new(harness.client(), "a", ms(1)).result(), Ok(JobState::Scheduled));
    assert_eq!(Task::new(harness.client(), "a", HOUR).result(), Ok(JobState::Succeeded));
}
