//! The one way by which jobs with features are admitted, blocked, released, ended and revived.
//! `hooks.lua` says how features take part, and `docs/internals/architecture.md` gives the design.

mod attempts;
mod cancel;
mod dead;
mod jobs;
mod retry;
mod work;

pub(super) use attempts::read_attempts;
pub(crate) use cancel::{CANCEL_NOTICE, MOST_CANCELS, cancel, read_cancels};
pub(super) use dead::DeadArgument;
pub(super) use jobs::{Cell, JobTable};
pub(crate) use retry::{Revival, retry};
pub(crate) use work::{WORK_KEY, carry_on};
