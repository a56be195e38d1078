//! The pages, rendered on the server. `maud` escapes everything that is spliced into them.

mod attention;
mod batches;
mod blocked;
mod classes;
mod confirm;
mod controls_notice;
mod cron;
mod deaths;
mod frame;
mod groups;
mod history;
mod icons;
mod job;
mod job_info;
mod job_table;
mod jobs;
mod jobs_notice;
mod json;
mod limit_forms;
mod nodes;
mod overview;
mod paging;
mod parts;
mod question;
mod queue;
mod queues;
mod sequences;
mod shards;
mod summary;
mod suspects;
mod tagged;

pub(super) use batches::{
    batch, batches, cancel_batch, confirm_cancel_batch, retry_batch, workflow,
};
pub(super) use blocked::blocked_place;
pub(super) use classes::{class, classes};
pub(super) use confirm::{
    Change, confirm_delete_all, confirm_delete_chosen, confirm_retry_all, progress,
};
pub(super) use cron::{
    confirm_remove_cron_entry, cron, cron_entry, new_cron_entry, put_cron_entry,
};
pub(super) use frame::{counts, problem};
pub(super) use groups::{group, groups, refuse_group_limit};
pub(super) use job::{
    cancel_job, confirm_cancel_job, find, job_by_id, listed_job, raw_job, repair_form, repair_job,
};
pub(super) use jobs::jobs;
pub(super) use jobs_notice::naming;
pub(super) use nodes::{node, nodes};
pub(super) use overview::overview;
pub(super) use queue::{confirm_remove_queue, queue_head, refuse_limit};
pub(super) use queues::{figures, queues};
pub(super) use sequences::{clear_sequence, confirm_clear_sequence, sequence, sequences};
pub(super) use shards::shards;
pub(super) use summary::summary;
pub(super) use tagged::tagged;
