//! The request to stop a runner, and how that went.

use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::thread::{self, ThreadId};

use parking_lot::Mutex;

use super::signal::Signal;
use crate::admin::RunningJob;
use crate::error::Result;

/// How a shutdown went.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Shutdown {
    /// Jobs that ignored cancellation. The node keeps its heartbeat and owns them, in the
    /// background, until they return or the process ends. After `wait_for_signal`, which expects
    /// the process to exit, they have been handed back instead.
    pub still_running: Vec<RunningJob>,
    /// Whether the node has left Redis. If it never does, another node recovers the jobs that it
    /// held.
    pub is_deregistered: bool,
    /// Events that listeners never got, because they were still behind at the shutdown timeout.
    pub missed_events: u64,
}

/// The request to stop, and its result.
#[derive(Default)]
pub(crate) struct Stop {
    pub requested: Signal,
    /// Cuts the wait for running jobs short.
    pub hurried: Signal,
    /// The process is about to exit, and its running jobs with it.
    pub is_exiting: AtomicBool,
    pub result: OnceLock<Result<Shutdown>>,
    /// The threads that wait for the result. One may be a listener's, which cannot end before it.
    waiting: Mutex<Vec<ThreadId>>,
}

impl Stop {
    pub fn is_awaited_by(&self, thread: ThreadId) -> bool {
        self.waiting.lock().contains(&thread)
    }

    pub fn wait(&self) -> Result<Shutdown> {
        if self.result.get().is_none() {
            self.waiting.lock().push(thread::current().id());
        }
        self.result.wait().clone()
    }
}
