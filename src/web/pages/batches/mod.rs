//! Batches, and the workflows that dependencies make.

mod list;
mod one;
mod picture;
mod pieces;
mod workflow;

pub(in crate::web) use list::batches;
pub(in crate::web) use one::{batch, cancel_batch, confirm_cancel_batch, retry_batch};
pub(super) use workflow::Relations;
pub(in crate::web) use workflow::workflow;
