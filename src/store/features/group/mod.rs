//! Groups: a list for each within a queue, the order of their turns, and their limits.

pub(crate) mod operate;
pub(crate) mod signal;
