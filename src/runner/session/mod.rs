//! One node's life on one shard: its heartbeat, its fetching, and its reaping of dead peers.

mod dispatch;
mod fetch_thread;
mod fetcher;
mod heartbeat;
mod host;
mod lease;
mod loans;
mod phases;
mod reaper;
mod register;
mod source;
mod state;
mod steps;
mod subscriber;
mod watcher;

pub(super) use dispatch::Dispatcher;
pub(super) use fetch_thread::spawn_fetcher;
pub(super) use heartbeat::Heartbeat;
pub(super) use reaper::Reaper;
pub(super) use register::{deregister, register};
pub(super) use state::{Message, Session, Shared, Siblings};
pub(super) use subscriber::Subscriber;
