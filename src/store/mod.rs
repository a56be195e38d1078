//! The only code that knows Redis. `transport` reaches it; every other folder has the operations
//! of one subject, as functions that take a [`Link`], with their Lua beside them.

pub(crate) mod admin;
pub(crate) mod cron;
pub(crate) mod expiry;
pub(crate) mod features;
pub(crate) mod fleet;
pub(crate) mod lifecycle;
pub(crate) mod metrics;
pub(crate) mod migration;
pub(crate) mod poison;
pub(crate) mod queue;
pub(crate) mod shard;
pub(crate) mod stranded;
pub(crate) mod subscription;
pub(crate) mod transfer;
mod transport;

pub(crate) use transport::{Answer, Interrupter, Link, Pooled, Steadiness, Store};
