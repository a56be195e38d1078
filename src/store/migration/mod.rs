//! All that reads a format which an earlier release stored.

pub(crate) mod outbox;
