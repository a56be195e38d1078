//! A job's way through Redis: into a queue, into a node's in-progress list, and out again.

mod acknowledge;
mod admit;
mod common;
pub(crate) mod due;
pub(crate) mod due_from;
pub(crate) mod enqueue;
pub(crate) mod limits;
pub(crate) mod messages;
pub(crate) mod poll;
mod replace;
mod schedule;
pub(crate) mod session;
mod settle;
pub(crate) mod watch;

pub(super) use common::in_progress_key;
