//! Holds the two promises of release 6f632f4: programs written against it keep working, and its
//! data and its nodes can share a namespace with today's. `c80ce06` does the same for that
//! release's data.
//!
//! Everything here is true of those releases. A failure means that the product broke a promise, so
//! fix the product and leave these tests as they are.

#![cfg(all(feature = "cli", feature = "cron", feature = "signals", feature = "web"))]

#[path = "../support/mod.rs"]
mod support;

mod peer;
mod versions;

mod acl;
mod api;
mod c80ce06;
mod command_line;
mod rolling_deploy;
mod routes;
mod stored_data;
mod stranded;
mod variables;
