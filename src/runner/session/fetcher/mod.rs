//! What to ask of Redis about the node's in-progress lists, and what to make of the answers.
//!
//! Nothing here does I/O or reads a clock, so the protocol is tested without a server.

mod epochs;
mod groups;
mod host;
mod lazy_acks;
mod load;
mod machine;
mod mirror;
mod prefetch;
mod queue;
mod queues;
mod shares;
#[cfg(test)]
mod simulation;
mod suspects;
mod turns;
mod waits;

pub(super) use host::Host;
pub(super) use machine::{Fetcher, POLL_PERIOD};
pub(super) use queue::QueueId;
pub(super) use turns::{Member, Turns};
