//! The commands that add, find and change jobs.

mod change;
mod enqueue;
mod filter;
mod list;
mod scope;
mod show;
mod view;

pub use change::{ChangeArgs, ClearArgs, clear, delete, retry};
pub use enqueue::{EnqueueArgs, enqueue};
pub use filter::Filter;
pub use list::{ListArgs, list};
pub use scope::{PLACE_HELP, Scope, no_such_queue, size_of};
pub use show::{ShowArgs, show};
