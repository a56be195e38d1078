//! What a job may use beyond running once. Each feature has a folder, and none calls another.
//! `list.lua` joins them to the lifecycle.

pub(crate) mod batch;
pub(crate) mod checkpoint;
pub(crate) mod dependency;
pub(crate) mod group;
pub(crate) mod history;
pub(crate) mod sequence;
pub(crate) mod status;
pub(crate) mod step;
pub(crate) mod unique;
