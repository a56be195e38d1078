//! The threads that run handlers, and all that a handler sees. A [`Source`] feeds them.

mod attempt;
mod cancels;
mod channel;
mod checkpoint;
mod context;
mod executor;
mod handlers;
mod holder;
mod metrics;
mod middleware;
mod slot;
mod source;
#[cfg(feature = "tracing")]
mod spans;
mod thread_state;
mod tracking;
mod workers;

pub(super) use channel::{Channel, Delivery};
pub(crate) use checkpoint::split_checkpoint;
pub(super) use context::Surroundings;
pub use context::{Cancelled, Context};
pub(crate) use executor::Executor;
pub(super) use handlers::Handlers;
pub(crate) use holder::Holder;
pub(super) use metrics::Metrics;
pub(super) use middleware::Middleware;
pub use middleware::Next;
pub(crate) use slot::{FetchedJob, Ticket, WorkerSlot};
pub(super) use source::Source;
pub use thread_state::ThreadState;
pub(super) use tracking::TrackedRun;
pub(super) use workers::Pool;
