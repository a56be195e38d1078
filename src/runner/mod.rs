//! Running jobs. A runner is a `pool` of threads that a `session` with Redis feeds. `duties` are
//! its periodic work, `lifecycle` starts and stops all three, and they share what is in `common`.

mod common;
mod duties;
mod lifecycle;
mod pool;
mod session;

pub use common::{Event, JobSummary, Shutdown};
pub use lifecycle::{Handle, Health, Runner};
pub(crate) use pool::{
    AttemptStore, Executor, FetchedJob, StepStore, Ticket, WorkerSlot, split_checkpoint,
};
pub use pool::{Cancelled, Child, Context, Message, Next, ThreadState};
