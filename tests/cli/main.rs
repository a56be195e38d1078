//! The `reverk` binary, run against real servers.

#[path = "../support/mod.rs"]
mod support;

mod batch;
mod blocked;
mod change;
mod controls;
mod conventions;
mod cron;
mod doctor;
mod enqueue;
mod fleet;
mod groups;
mod import;
mod list;
mod metrics;
mod nodes;
mod program;
mod repair;
mod round_trip;
mod selection;
mod steps;
mod terminal;
mod tracking;
mod values;
mod workflows;
