//! The commands that add, find and change jobs.

mod bulk;
mod by_id;
mod change;
mod enqueue;
mod follow;
mod history;
mod list;
mod repair;
mod show;
mod status;
mod steps;
mod summary;
mod view;

pub use change::{ChangeArgs, ClearArgs, clear, delete};
pub use enqueue::{EnqueueArgs, enqueue};
pub use follow::{CancelArgs, WaitArgs, cancel, wait};
pub use history::{HistoryArgs, history};
pub use list::{ListArgs, list};
pub use repair::{RetryArgs, retry};
pub use show::{ShowArgs, show};
pub use steps::{SendArgs, send};
pub use summary::{SummaryArgs, summary};
