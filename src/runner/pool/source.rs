//! What the pool needs of whatever feeds it.

use std::time::{Duration, Instant};

use super::attempt_store::AttemptStore;
use super::slot::{Delivery, Ticket};
use crate::error::Error;
use crate::job::Ending;

pub(in crate::runner) trait Source: AttemptStore + Send {
    /// Whether the job is still the node's to start.
    fn may_start(&self, delivery: &Delivery, now: Instant) -> bool;

    /// No `took` means that the job never started.
    fn ended(&self, ticket: Ticket, ending: Ending, took: Option<Duration>);

    /// Jobs have joined chunks, so there is room for more.
    fn gathered(&self);

    /// Makes known why a job could not start, or cannot run on this node.
    fn report(&self, duty: &str, error: &Error);
    fn warn(&self, topic: &str, message: &dyn Fn() -> String);
}
