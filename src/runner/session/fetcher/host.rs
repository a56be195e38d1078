//! What the fetcher needs of the node around it.

use super::queue::QueueId;
use crate::error::Error;
use crate::runner::common::Event;
use crate::runner::pool::{FetchedJob, Ticket};
use crate::runner::session::lease::Term;
use crate::store::queue::messages::Watch;

pub(in crate::runner::session) trait Host {
    /// The current term of the node's lease, unless it has run out.
    fn term(&self, now: std::time::Instant) -> Option<Term>;

    /// Passes jobs to the workers, who start them only within this term.
    fn offer(&mut self, jobs: Vec<FetchedJob>, term: Term);
    /// How many offered jobs no worker has taken.
    fn waiting(&self) -> usize;
    /// Takes those back.
    fn recall(&mut self) -> Vec<Ticket>;
    /// Takes back the jobs that wait in open chunks.
    fn recall_gathered(&mut self) -> Vec<Ticket> {
        Vec::new()
    }

    /// Has the queue's watcher wait in Redis. Its answer comes to `Fetcher::watched`, or to
    /// `Fetcher::groups_awaited`.
    fn watch(&mut self, queue: QueueId, watch: Watch);
    fn stop_watcher(&mut self, queue: QueueId);

    /// The node's key is missing, or is another process's.
    fn beat_now(&mut self);
    /// A job has been put off for less time than the scheduler may take to notice it.
    fn schedule_now(&mut self);

    fn emit(&mut self, event: Event);
    fn report(&mut self, duty: &str, error: &Error);
    fn warn(&mut self, topic: &str, message: String);
}
