//! What a runner tells its listeners.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender};
use parking_lot::RwLock;

use crate::config::names::MAX_NAME_BYTES;
use crate::job::Stored;
use crate::text::{Printable, cut};

/// With the cuts below, this bounds the memory that a slow listener can cost.
const BACKLOG: usize = 8192;
const MAX_ERROR_CHARS: usize = 1000;

pub(crate) const LISTENER_THREAD: &str = "reverk-events";

pub(crate) type Listener = Box<dyn FnMut(Event) + Send>;

/// Something that happened on this node. Errors are cut to 1,000 characters.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Event {
    /// A handler is about to run.
    #[non_exhaustive]
    JobStarted {
        /// The job.
        job: JobSummary,
    },
    /// A handler succeeded.
    #[non_exhaustive]
    JobFinished {
        /// The job.
        job: JobSummary,
        /// How long it ran.
        took: Duration,
    },
    /// An attempt failed.
    #[non_exhaustive]
    JobFailed {
        /// The job.
        job: JobSummary,
        /// The error's text.
        error: String,
        /// The wait before the next attempt, if there is one.
        retry_in: Option<Duration>,
    },
    /// A job is going to `dead`. It follows the job's last `JobFailed`.
    #[non_exhaustive]
    JobDead {
        /// The job.
        job: JobSummary,
        /// The error's text.
        error: String,
    },
    /// A job stopped without failing and will run again: it snoozed, was cancelled by shutdown, or
    /// has a class that this node does not know.
    #[non_exhaustive]
    JobPostponed {
        /// The job.
        job: JobSummary,
    },
    /// A job has been cancelled. Its handler has stopped, or the node dropped it before it started.
    #[non_exhaustive]
    JobCancelled {
        /// The job.
        job: JobSummary,
    },
    /// A handler has run on past its timeout. The job stays with this node until it returns.
    #[non_exhaustive]
    JobStuck {
        /// The job.
        job: JobSummary,
    },
    /// This node takes jobs from the queue.
    #[non_exhaustive]
    QueueRunning {
        /// The queue's name.
        queue: String,
    },
    /// The queue has been paused, and this node is finishing the jobs that it had started.
    #[non_exhaustive]
    QueuePausing {
        /// The queue's name.
        queue: String,
    },
    /// The queue is paused, and this node runs none of its jobs.
    #[non_exhaustive]
    QueuePaused {
        /// The queue's name.
        queue: String,
    },
    /// This node has deregistered a dead one.
    #[non_exhaustive]
    NodeReaped {
        /// The dead node's id.
        node: String,
        /// How many of its jobs this node put back.
        jobs: usize,
    },
    /// Redis cannot be reached. The node keeps trying.
    #[non_exhaustive]
    RedisLost {
        /// The first error.
        error: String,
    },
    /// Redis can be reached again.
    #[non_exhaustive]
    RedisBack {
        /// How long it was away.
        after: Duration,
    },
    /// Events were dropped, because this listener fell 8,192 behind, or had not caught up by the
    /// end of the shutdown timeout.
    #[non_exhaustive]
    Missed {
        /// How many were dropped.
        events: u64,
    },
}

/// Which job an [`Event`] is about. An unreadable job has an empty id and class.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct JobSummary {
    /// The job's id.
    pub id: String,
    /// Its class.
    pub class: String,
    /// The queue that it came from.
    pub queue: String,
    /// Which attempt this is, from 1.
    pub attempt: u32,
}

impl JobSummary {
    pub(crate) fn new(payload: &[u8], queue: &str) -> Self {
        match Stored::parse(payload) {
            Ok(job) => Self::of(&job, queue),
            Err(_) => Self { queue: queue.to_owned(), attempt: 1, ..Self::default() },
        }
    }

    pub(crate) fn of(job: &Stored<'_>, queue: &str) -> Self {
        let class = job.wrapped().map_or(job.class.clone(), |(class, _)| class);
        Self {
            id: cut(&job.id(), MAX_NAME_BYTES).to_owned(),
            class: cut(&class, MAX_NAME_BYTES).to_owned(),
            queue: queue.to_owned(),
            attempt: job.attempt(),
        }
    }
}

/// A job as logs name it.
pub(crate) struct Named(pub JobSummary);

impl fmt::Display for Named {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let JobSummary { id, class, queue, attempt } = &self.0;
        let class = Printable(if class.is_empty() { "a job" } else { class });
        let space = if id.is_empty() { "" } else { " " };
        write!(f, "{class}{space}{} (queue {queue}, attempt {attempt})", Printable(id))
    }
}

pub(crate) fn short_error(error: &str) -> String {
    cut(error, MAX_ERROR_CHARS).to_owned()
}

/// The sending side of every listener.
#[derive(Default)]
pub(crate) struct Events {
    outlets: RwLock<Vec<(Sender<Event>, Arc<AtomicU64>)>>,
    /// What each listener has yet to hear, which outlasts its outlet.
    backlogs: Vec<(Receiver<Event>, Arc<AtomicU64>)>,
}

/// One listener with its backlog, to be run on a thread of its own.
pub(crate) struct Subscription {
    listener: Listener,
    backlog: Receiver<Event>,
    missed: Arc<AtomicU64>,
}

impl Events {
    pub(crate) fn subscribe(&mut self, listener: Listener) -> Subscription {
        let (sender, backlog) = crossbeam_channel::bounded(BACKLOG);
        let missed = Arc::default();
        self.outlets.get_mut().push((sender, Arc::clone(&missed)));
        self.backlogs.push((backlog.clone(), Arc::clone(&missed)));
        Subscription { listener, backlog, missed }
    }

    /// Never blocks, and builds the event only if someone listens.
    pub(crate) fn emit(&self, event: impl FnOnce() -> Event) {
        if self.backlogs.is_empty() {
            return;
        }
        let event = event();
        for (sender, missed) in self.outlets.read().iter() {
            if sender.try_send(event.clone()).is_err() {
                missed.fetch_add(1, Ordering::Relaxed);
            }
        }
    }

    /// Lets each listener's thread end once it has caught up.
    pub(crate) fn close(&self) {
        self.outlets.write().clear();
    }

    /// Drops the events that listeners have not begun on. Returns how many they have missed
    /// without having been told.
    pub(crate) fn drop_backlogs(&self) -> u64 {
        let drop_backlog = |(backlog, missed): &(Receiver<Event>, Arc<AtomicU64>)| {
            let dropped = backlog.try_iter().count() as u64;
            missed.fetch_add(dropped, Ordering::Relaxed) + dropped
        };
        self.backlogs.iter().map(drop_backlog).sum()
    }
}

impl Subscription {
    pub fn run(mut self) {
        let mut has_panicked = false;
        let mut tell = |event| {
            if catch_unwind(AssertUnwindSafe(|| (self.listener)(event))).is_err() && !has_panicked {
                has_panicked = true;
                log::error!("an event listener panicked; it will still be given later events");
            }
        };
        for event in &self.backlog {
            tell(event);
            match self.missed.swap(0, Ordering::Relaxed) {
                0 => {}
                events => tell(Event::Missed { events }),
            }
        }
    }
}
