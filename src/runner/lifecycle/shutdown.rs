//! The order of shutdown.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::thread;
use std::time::{Duration, Instant};

use crossbeam_channel::Sender;
use log::Level;

use super::node::Node;
use crate::admin::RunningJob;
use crate::error::{Error, ErrorKind, Result};
use crate::runner::common::{LISTENER_THREAD, Shutdown, Thread, Threads, log_safely};
use crate::runner::session::{Message, Session, deregister};

/// The time that cancelled jobs get to return, and the least that threads get to end.
const GRACE: Duration = Duration::from_secs(1);

/// Logs from a thread of its own, because the host's logger may block for ever, as it does on a
/// pipe that nobody reads.
struct ShutdownLog {
    lines: Sender<(Level, String)>,
    thread: Option<Thread>,
}

impl ShutdownLog {
    fn start(threads: &Arc<Threads>) -> Self {
        let (lines, unwritten) = crossbeam_channel::unbounded();
        let write = move || {
            for (level, line) in unwritten {
                log_safely(|| log::log!(level, "{line}"));
            }
        };
        let thread =
            threads.spawn_with(thread::Builder::new(), "reverk-stop-log".to_owned(), write);
        Self { lines, thread: thread.ok().map(Arc::new) }
    }

    fn write(&self, level: Level, line: String) {
        let _ = self.lines.send((level, line));
    }

    fn finish(self) {
        drop(self.lines);
        wait_until(Some(Instant::now() + GRACE), || has_ended(&self.thread));
    }
}

/// The threads whose end has a fixed place in the order. A failed start may lack any of them.
#[derive(Clone, Default)]
pub(super) struct OrderedThreads {
    pub sessions: Vec<SessionThreads>,
    pub reporter: Option<Thread>,
}

#[derive(Clone, Default)]
pub(super) struct SessionThreads {
    pub fetcher: Option<Thread>,
    pub heartbeat: Option<Thread>,
    pub subscriber: Option<Thread>,
}

impl OrderedThreads {
    /// Starts the thread that waits for the request to stop, and then carries it out.
    pub fn supervise(self, node: &Arc<Node>) -> Result<()> {
        let own = Arc::clone(node);
        let supervise = move || {
            own.shared.threads.stop.requested.wait();
            self.shut_down(&own);
        };
        node.shared.threads.spawn("reverk-stop".to_owned(), supervise).map(drop)
    }

    pub fn shut_down(self, node: &Arc<Node>) {
        let (session, threads) = (node.first(), &node.shared.threads);
        let stop = &threads.stop;
        let io_timeout = session.store.config().role_timeout();
        let deadline = Instant::now() + node.shared.settings.shutdown_timeout;
        let log = ShutdownLog::start(threads);
        let timeout = node.shared.settings.shutdown_timeout;
        log.write(Level::Info, format!("stopping: running jobs have {timeout:?} to finish"));

        // 1. Take nothing new, and hand back what has not started, so that peers get it at once.
        node.tell_fetchers(|| Message::Drain);
        node.pool.executor.shared.stopping.raise();
        node.cron.raise();
        for session in &node.sessions {
            [&session.scheduler, &session.reaper].iter().for_each(|duty| duty.raise());
            // This beat gives up the node's duties to the fleet.
            session.heartbeat.nudge();
        }
        // The lock orders this after any `set_threads`. Shrinking starts no thread, so it cannot fail.
        let assignment = node.shared.assignment.lock();
        let _ = node.pool.resize(0);
        drop(assignment);

        // 2. Let running jobs finish. Their acknowledgements flow meanwhile, and if Redis is away,
        //    the rest of the timeout is spent on those: each one lost is a job that runs twice.
        let is_idle = || node.pool.size() == 0;
        let have_fetchers_ended = || self.sessions.iter().all(|own| has_ended(&own.fetcher));
        let is_drained = || is_idle() && have_fetchers_ended();
        wait_until(Some(deadline), || is_drained() || stop.hurried.is_raised());

        // 3. Cancel the others. Those that stop go back unchanged.
        node.pool.executor.shared.cancel.raise();
        let mut still_running = Vec::new();
        let have_jobs_ended = wait_until(Some(Instant::now() + GRACE), is_idle);
        let joiner = join_idle_workers(node);
        if !have_jobs_ended {
            still_running = node
                .pool
                .running(session.store.now())
                .into_iter()
                .map(|job| RunningJob::new(&node.shared.identity.node, job))
                .collect();
            let jobs = still_running.len();
            log.write(
                Level::Warn,
                format!("{jobs} jobs ignore cancellation and are still running"),
            );
            if stop.is_exiting.load(Ordering::Acquire) {
                node.tell_fetchers(|| Message::Abandon);
            } else {
                // Handing these back would run them twice at once. The caller need not wait, though.
                let still_running = std::mem::take(&mut still_running);
                wait_until(Some(Instant::now() + GRACE), || has_ended(&joiner));
                conclude(
                    node,
                    Shutdown { still_running, is_deregistered: false, missed_events: 0 },
                );
                wait_until(None, is_idle);
            }
        }

        // 4. Flush the last acknowledgements, with time for one dead socket and a new one.
        wait_until(Some(Instant::now() + 2 * io_timeout), have_fetchers_ended);
        node.tell_fetchers(|| Message::Quit);
        node.shared.siblings.iter().for_each(|siblings| siblings.dispatcher.raise());

        // 5. Only now stop the heartbeat: until here, a reaper would have taken jobs from under us.
        node.reporter.raise();
        node.pool.executor.shared.tracking.tracker.raise();
        for session in &node.sessions {
            session.heartbeat.raise();
            session.subscriber.raise();
        }
        let is_quiet = |(session, own): (&Arc<Session>, &SessionThreads)| {
            let has_reported = session.store.shard() > 0 || has_ended(&self.reporter);
            (has_reported && has_ended(&own.heartbeat) && has_ended(&own.subscriber))
                || session.warnings.is_redis_lost()
        };
        wait_until(Some(Instant::now() + io_timeout), || {
            node.sessions.iter().zip(&self.sessions).all(is_quiet)
        });

        // 6. Deregister. Whatever is still in our lists goes back, with no crash counted.
        let left = deregister_everywhere(&node.sessions);
        match &left {
            Ok(()) => log.write(Level::Info, format!("node {} stopped", node.shared.identity.node)),
            Err(error) => log.write(
                Level::Warn,
                format!(
                    "stopped without deregistering, so a peer will recover any jobs left: {error}"
                ),
            ),
        }

        // 7. Listeners, and the values that workers kept, have the rest of the timeout.
        node.shared.events.close();
        let has_host_code_ended = || has_ended(&joiner) && threads.have_ended(LISTENER_THREAD);
        wait_until(Some(deadline), || has_host_code_ended() || stop.hurried.is_raised());
        wait_until(Some(Instant::now() + GRACE), || has_ended(&joiner) && threads.have_ended(""));
        let missed_events = node.shared.events.drop_backlogs();
        if missed_events > 0 {
            let line = format!(
                "listeners missed {missed_events} events: they had not caught up by the end of the shutdown"
            );
            log.write(Level::Warn, line);
        }
        log.finish();
        conclude(node, Shutdown { still_running, is_deregistered: left.is_ok(), missed_events });
    }
}

/// All at once, so that a shard that is down holds up no other.
fn deregister_everywhere(sessions: &[Arc<Session>]) -> Result<()> {
    thread::scope(|scope| {
        let leave =
            |session| thread::Builder::new().spawn_scoped(scope, move || deregister(session));
        let others: Vec<_> =
            sessions[1..].iter().map(|session| (session, leave(session))).collect();
        let mut result = deregister(&sessions[0]);
        for (session, thread) in others {
            let left = thread.ok().and_then(|thread| thread.join().ok());
            result = result.and(left.unwrap_or_else(|| deregister(session)));
        }
        result
    })
}

/// Only a join waits for a thread's `thread_local!` values to be dropped. It has no timeout, so it
/// gets a thread of its own.
fn join_idle_workers(node: &Arc<Node>) -> Option<Thread> {
    let workers = node.pool.take_leavers();
    let join = || workers.into_iter().for_each(|worker| drop(worker.join()));
    node.shared
        .threads
        .spawn_with(thread::Builder::new(), "reverk-join".to_owned(), join)
        .ok()
        .map(Arc::new)
}

/// The first conclusion stands.
fn conclude(node: &Node, shutdown: Shutdown) {
    node.shared.threads.stop.result.get_or_init(|| match node.shared.threads.crash.get() {
        Some(reason) => Err(Error::new(ErrorKind::Runner, reason)),
        None => Ok(shutdown),
    });
}

fn has_ended(thread: &Option<Thread>) -> bool {
    thread.as_ref().is_none_or(|thread| thread.is_finished())
}

/// Says whether the condition came to hold in time.
fn wait_until(deadline: Option<Instant>, condition: impl Fn() -> bool) -> bool {
    let started = Instant::now();
    while !condition() {
        let left = deadline
            .map_or(Duration::MAX, |deadline| deadline.saturating_duration_since(Instant::now()));
        if left.is_zero() {
            return false;
        }
        thread::sleep(
            (started.elapsed() / 8)
                .clamp(Duration::from_micros(200), Duration::from_millis(20))
                .min(left),
        );
    }
    true
}
