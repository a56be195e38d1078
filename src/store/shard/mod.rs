//! What passes between a namespace's shards.

pub(crate) mod lend;
pub(crate) mod split;
