//! Sequences: jobs that run one at a time, in the order in which they were enqueued.

mod operate;

pub(crate) use operate::{SequenceRow, list, page};
