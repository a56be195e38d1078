//! The threads that run handlers, and all that a handler sees. A [`Source`] feeds them.

mod attempt;
mod attempt_store;
mod cancels;
mod channel;
mod checkpoint;
mod chunk;
mod context;
mod executor;
mod gathering;
mod handlers;
mod journal;
mod metrics;
mod middleware;
mod slot;
mod source;
#[cfg(feature = "tracing")]
mod spans;
mod steps;
mod thread_state;
mod tracking;
mod worker;
mod workers;

pub(crate) use attempt_store::AttemptStore;
pub(super) use channel::Channel;
pub(crate) use checkpoint::split_checkpoint;
pub(super) use context::SharedContext;
pub use context::{Cancelled, Context};
pub(crate) use executor::Executor;
pub(super) use gathering::ChunkPlaces;
pub(super) use handlers::Handlers;
pub(crate) use journal::StepStore;
pub(super) use metrics::Metrics;
pub(super) use middleware::Middleware;
pub use middleware::Next;
pub(super) use slot::Delivery;
pub(crate) use slot::{FetchedJob, Ticket, WorkerSlot};
pub(super) use source::Source;
pub use steps::{Child, Message};
pub use thread_state::ThreadState;
pub(super) use tracking::TrackedRun;
pub(super) use workers::Pool;
