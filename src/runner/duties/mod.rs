//! A node's periodic work besides its own jobs.

#[cfg(feature = "cron")]
mod cron;
mod metrics;
mod own_queues;
mod reporter;
mod scheduler;
mod sidekiq;
mod tracker;

#[cfg(feature = "cron")]
pub(super) use cron::CronKeeper;
pub(super) use reporter::Reporter;
pub(super) use scheduler::Scheduler;
pub(super) use tracker::Tracker;
