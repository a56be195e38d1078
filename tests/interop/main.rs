//! Mixed fleets: beside a real Sidekiq, and beside Verk's keys and jobs.

#[path = "../support/mod.rs"]
mod support;

mod active_job;
mod failures;
mod presence;
mod ruby;
mod samples;
mod sidekiq;
mod tools;
mod verk;
