//! One job, in any state: finding it, its page, and the changes that take a question or a form.

mod attempts;
mod cancel;
mod cards;
mod details;
mod find;
mod page;
mod repair;
mod steps;

pub(in crate::web) use cancel::{cancel_job, confirm_cancel_job};
pub(in crate::web) use find::{find, job_by_id, listed_job, raw_job};
pub(in crate::web) use repair::{repair_form, repair_job};
