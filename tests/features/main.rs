//! Each feature as an application uses it, against a real Redis.
//!
//! A test named `row_NN_…` reproduces a fault that job runners meet in production, and says what
//! the right outcome is.

#[path = "../support/mod.rs"]
mod support;

use support::kit;

mod admin_blocked;
mod admin_findings;
mod admin_fleet;
mod admin_jobs;
mod admin_queues;
mod admin_selection;
mod admin_shards;
mod ageing;
#[cfg(all(feature = "cron", feature = "signals"))]
mod batches;
mod checksums_example;
mod chunks;
mod client;
mod comparison;
mod concurrency_limits;
mod context;
#[cfg(feature = "cron")]
mod cron;
mod deaths;
mod errors;
mod events;
mod fairness;
mod foreign_fields;
mod groups;
mod harness;
mod health;
mod history;
mod last_events;
mod metrics;
mod middleware;
mod namespaces;
mod options;
mod outbox_example;
mod pause;
mod payloads;
mod queues;
mod quiet;
mod rate_limits;
mod repair;
mod retries;
mod runs;
mod scenarios;
mod scheduler;
mod sequences;
mod shards;
mod shared_sets;
mod stated_limits;
mod stored_format;
mod thread_state;
mod tracking;
mod unique;
mod unique_locks;
mod unknown_class;
mod values;
mod waiting;
