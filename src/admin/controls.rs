//! Pausing, limiting and removing queues.

use super::Admin;
use crate::config::{Rate, names};
use crate::error::{Error, ErrorKind, Result};
use crate::store::admin::{self, Control};
use crate::text::Printable;

impl Admin {
    /// Stops every node from taking jobs from this queue. Running jobs go on.
    ///
    /// A queue may be paused or limited before its first job: see [`Unused`](super::QueueState::Unused).
    pub fn pause(&self, queue: &str) -> Result<()> {
        self.control(queue, Control::Paused(true))
    }

    /// Undoes [`pause`](Self::pause).
    pub fn resume(&self, queue: &str) -> Result<()> {
        self.control(queue, Control::Paused(false))
    }

    /// Sets or lifts the most jobs of this queue that the fleet may hold at once. It stands until
    /// it is set again, here or by a change to [`Runner::limit`](crate::Runner::limit).
    pub fn set_limit(&self, queue: &str, limit: Option<u32>) -> Result<()> {
        self.control(queue, Control::Limit(limit))
    }

    /// Sets or lifts the queue's rate limit, on the same terms as [`set_limit`](Self::set_limit).
    pub fn set_rate_limit(&self, queue: &str, rate: Option<Rate>) -> Result<()> {
        rate.as_ref().map_or(Ok(()), Rate::check)?;
        self.control(queue, Control::Rate(rate))
    }

    /// Forgets a queue, with its pause, its limits and its counters, and says whether there was
    /// one. Its scheduled, retrying and dead jobs stay, and its next job brings it back.
    ///
    /// While it has jobs waiting, blocked or running, or a live node serves it, it is refused with
    /// [`ErrorKind::Config`].
    pub fn remove_queue(&self, name: &str) -> Result<bool> {
        let whole = self.whole();
        let Some(queue) = whole.queue(name)? else { return Ok(false) };
        let reason = if queue.size > 0 {
            "jobs are waiting in it; let them run, or delete them"
        } else if queue.blocked > 0 {
            "it has blocked jobs; let them run, or delete them"
        } else if queue.busy > 0 {
            "nodes hold jobs of it; let them finish"
        } else if whole
            .nodes()?
            .iter()
            .any(|node| node.is_alive && node.queues.contains(&queue.name))
        {
            "a live node serves it; take it from that node's queues"
        } else if !whole.on_each(|link| admin::remove_queue(link, name))?.contains(&false) {
            return Ok(true);
        } else {
            "a job has just arrived in it"
        };
        Err(Error::config(format!("the queue \"{}\" cannot be removed: {reason}", Printable(name))))
    }

    fn control(&self, queue: &str, control: Control) -> Result<()> {
        names::check_queue(queue)?;
        let set = self.whole().on_each(|link| admin::set_control(link, queue, control));
        set.map(drop).map_err(|error| match error.kind() {
            // The other shards may have taken it, so "nothing changed" would not be true.
            ErrorKind::Unavailable if self.shard_count() > 1 => error
                .context("not every shard has the change, so make it again")
                .with_kind(ErrorKind::OutcomeUnknown),
            _ => error,
        })
    }
}
