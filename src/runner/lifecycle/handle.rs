//! Watching and steering a running node.

use std::fmt;
use std::sync::Arc;

use super::node::Node;
use crate::admin::RunningJob;
use crate::client::Client;
use crate::config::{check_threads, check_weight, names};
use crate::error::{Error, ErrorKind, Result};
use crate::runner::common::{Assignment, ServedQueue, Shutdown, Stop};

/// A running node. Dropping it shuts the node down, as [`shutdown`](Self::shutdown) does.
#[must_use = "dropping the handle stops the runner"]
pub struct Handle {
    node: Arc<Node>,
}

/// How a node is doing at one moment.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Health {
    /// Why the node is not healthy, if it is not.
    pub problem: Option<String>,
    /// The node's last warning, if it gave one in the past minute.
    pub last_warning: Option<String>,
    /// Worker threads that exist.
    pub threads: usize,
    /// Jobs being run.
    pub running: usize,
    /// Jobs that are still running after their timeout.
    pub stuck: usize,
}

impl Health {
    /// Whether the node's key is alive and it can fetch, on at least one shard. A busy or paused
    /// node is healthy.
    pub fn is_healthy(&self) -> bool {
        self.problem.is_none()
    }
}

impl Handle {
    pub(super) fn new(node: Arc<Node>) -> Self {
        Self { node }
    }

    /// The node's id.
    pub fn node_id(&self) -> &str {
        &self.node.shared.identity.node
    }

    /// The client that this node's handlers use.
    pub fn client(&self) -> &Client {
        &self.node.pool.executor.shared.client
    }

    /// A snapshot for a liveness probe. It does not touch Redis.
    pub fn health(&self) -> Health {
        let node = &self.node;
        let attempts: Vec<_> = node.pool.slots().iter().filter_map(|slot| slot.attempt()).collect();
        let has_stopped = || self.stop().result.get().map(|_| "the runner has stopped".to_owned());
        let problem = node.shared.threads.crash.get().cloned().or_else(has_stopped).or_else(|| {
            // A restart would not mend a shard that is down.
            let problems = node.sessions.iter().map(|session| session.problem());
            problems.collect::<Option<Vec<_>>>()?.into_iter().next()
        });
        Health {
            problem,
            last_warning: node.sessions.iter().find_map(|session| session.warnings.recent()),
            threads: node.pool.size(),
            running: attempts.len(),
            stuck: attempts.iter().filter(|attempt| attempt.is_stuck()).count(),
        }
    }

    /// The jobs that this node is running now.
    pub fn running(&self) -> Vec<RunningJob> {
        self.node
            .pool
            .running(self.node.first().store.now())
            .into_iter()
            .map(|job| RunningJob::new(self.node_id(), job))
            .collect()
    }

    /// Starts serving a queue, last in strict order. For one already served, sets its weight.
    pub fn add_queue(&self, queue: &str, weight: u32) -> Result<()> {
        names::check_queue(queue)?;
        check_weight(weight)?;
        self.change(|assignment| {
            match assignment.queue(queue) {
                Ok(served) => served.weight = weight,
                Err(_) => assignment.queues.push(ServedQueue {
                    name: queue.to_owned(),
                    weight,
                    is_paused: false,
                }),
            }
            Ok(())
        })
    }

    /// Stops serving a queue. Its running jobs finish, and its prefetched ones go back.
    pub fn remove_queue(&self, queue: &str) -> Result<()> {
        self.change(|assignment| {
            assignment.queue(queue)?;
            assignment.queues.retain(|served| served.name != queue);
            Ok(())
        })
    }

    /// Pauses a queue on this node alone. For the fleet, see [`Admin::pause`](crate::admin::Admin::pause).
    pub fn pause(&self, queue: &str) -> Result<()> {
        self.change(|assignment| assignment.queue(queue).map(|served| served.is_paused = true))
    }

    /// Undoes [`pause`](Self::pause).
    pub fn resume(&self, queue: &str) -> Result<()> {
        self.change(|assignment| assignment.queue(queue).map(|served| served.is_paused = false))
    }

    /// Has the node finish the jobs that it is running and take no more, while it stays alive and
    /// goes on with its other duties. From outside, see [`Admin::quiet`](crate::admin::Admin::quiet).
    pub fn quiet(&self) {
        self.node.shared.assignment.change(|assignment| assignment.is_quiet = true);
    }

    /// Undoes [`quiet`](Self::quiet), whoever asked for it.
    pub fn unquiet(&self) {
        self.node.shared.assignment.change(|assignment| assignment.is_quiet = false);
    }

    /// Whether the node takes no more jobs. It may still be [`running`](Self::running) some.
    pub fn is_quiet(&self) -> bool {
        self.node.shared.assignment.lock().is_quiet
    }

    /// Changes the number of worker threads. Surplus ones end as they finish their jobs.
    pub fn set_threads(&self, threads: usize) -> Result<()> {
        check_threads(threads)?;
        self.change(|assignment| {
            let resized = self.node.pool.resize(threads);
            assignment.threads = if resized.is_ok() { threads } else { self.node.pool.size() };
            resized
        })
    }

    /// Sets or lifts the most threads that a queue may occupy on this node.
    pub fn set_queue_threads(&self, queue: &str, threads: Option<usize>) -> Result<()> {
        threads.map_or(Ok(()), check_threads)?;
        self.change(|assignment| {
            assignment.queue(queue)?;
            match threads {
                Some(threads) => assignment.queue_threads.insert(queue.to_owned(), threads),
                None => assignment.queue_threads.remove(queue),
            };
            Ok(())
        })
    }

    /// Stops the node: hands back what has not started, gives running jobs the shutdown timeout,
    /// cancels them, and leaves Redis. It returns in bounded time, even if Redis is away or a job
    /// ignores cancellation. If the node had already stopped itself, the error says why.
    pub fn shutdown(&self) -> Result<Shutdown> {
        self.stop().requested.raise();
        self.wait()
    }

    /// Blocks until the node has stopped: by [`shutdown`](Self::shutdown) on another thread, by
    /// Sidekiq's Stop, or by itself after one of its own threads failed.
    pub fn wait(&self) -> Result<Shutdown> {
        self.stop().wait()
    }

    /// Ends a started node as [`Runner::run_until_signal`](crate::Runner::run_until_signal) does,
    /// for programs that also want the handle, say for a liveness probe.
    #[cfg(feature = "signals")]
    pub fn wait_for_signal(&self) -> Result<Shutdown> {
        super::termination::stop_on_signal(self.stop())?;
        self.wait()
    }

    fn stop(&self) -> &Arc<Stop> {
        &self.node.shared.threads.stop
    }

    fn change(&self, edit: impl FnOnce(&mut Assignment) -> Result<()>) -> Result<()> {
        self.node.shared.assignment.change(|assignment| {
            if self.stop().requested.is_raised() {
                return Err(Error::new(
                    ErrorKind::Runner,
                    "the runner is stopping, and takes no more changes",
                ));
            }
            edit(assignment)
        })
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        // A failure has been logged already.
        let _ = self.shutdown();
    }
}

impl fmt::Debug for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Handle").field("node_id", &self.node_id()).finish_non_exhaustive()
    }
}
