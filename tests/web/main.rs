//! The dashboard, served by the real binary from a real Redis.

#![cfg(all(feature = "cli", feature = "web"))]

#[path = "../support/mod.rs"]
mod support;

mod actions;
mod aim;
mod batches;
mod blocked;
mod browser;
mod classes;
mod client;
mod cron;
mod groups;
mod guards;
mod job_clicks;
mod job_pages;
mod live;
mod monitoring;
mod mounting;
mod nodes;
mod pages;
mod pictures;
mod queues;
mod repairs;
mod scale;
mod server;
mod site;
mod steps;
mod tracking;
mod webdriver;
