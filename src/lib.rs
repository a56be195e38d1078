//! Background jobs from Redis on plain OS threads, for programs with no async runtime.
//!
//! A [`Job`] is data, a [`Client`] enqueues it, and a [`Runner`] runs its handler. When a worker
//! dies, the others take over its jobs. A job can therefore run more than once.
//!
//! ```no_run
#![doc = include_str!("../examples/hello.rs")]
//! ```
//!
//! # Where to start
//!
//! Most programs need only these:
//!
//! | To | Use |
//! |---|---|
//! | Define a job | [`Job`], and [`JobOptions`] for its queue and its retries |
//! | Enqueue it | [`Client`] |
//! | Run it | [`Runner`] |
//! | Write its handler | [`Context`], [`JobResult`] and [`JobError`] |
//! | Test the handler without Redis | [`testing::Harness`] |
//!
//! # The other types
//!
//! | Subject | Types |
//! |---|---|
//! | Reaching Redis | [`Config`], [`Credentials`], [`Dialect`] |
//! | Enqueueing | [`NewJob`], [`IntoJob`], [`Enqueued`], [`Backoff`], [`Unique`] |
//! | Following a job | [`Status`], [`JobState`], [`Progress`], [`Attempt`], [`JobRecord`] |
//! | Batches | [`NewBatch`], [`BatchStatus`], [`BatchState`], [`BatchMember`] |
//! | Durable steps | [`Step`], [`StepKind`], [`StepState`], [`Message`], [`Child`] |
//! | Inside a handler | [`Cancelled`], [`ThreadState`], [`WithCauses`], [`ErrorChain`] |
//! | A running node | [`Handle`], [`Health`], [`Shutdown`], [`Rate`], [`Chunks`] |
//! | Middleware and events | [`Next`], [`NextEnqueue`], [`Fate`], [`Event`], [`JobSummary`], [`Outcome`] |
//! | Errors of reverk's own calls | [`Error`], [`ErrorKind`], [`Result`] |
//! | Inspecting and operating a fleet | The [`admin`] module |
//!
//! # Cargo features
//!
//! | Feature | Adds |
//! |---|---|
//! | `signals` (default) | `Runner::run_until_signal` |
//! | `cron` | `Cron` and `Runner::cron` |
//! | `tls` | `rediss://` URLs, through rustls |
//! | `tracing` | a span for each enqueue and attempt, and `Config::trace_propagator` |
//! | `web` | the dashboard, as a function from a request to a response |
//! | `cli` | the `reverk` binary |

#![warn(missing_docs, missing_debug_implementations)]
#![cfg_attr(
    not(test),
    warn(clippy::print_stdout, clippy::print_stderr, clippy::unwrap_used, clippy::exit)
)]

pub mod admin;
mod client;
mod config;
mod error;
mod job;
mod metrics;
mod report;
mod runner;
mod store;
pub mod testing;
mod text;
mod time;
#[cfg(feature = "web")]
pub mod web;

pub use client::{Client, Enqueued, NewBatch, NextEnqueue};
pub use config::{Config, Credentials, Dialect, Rate};
pub use error::{Error, ErrorKind, Result};
#[cfg(feature = "cron")]
pub use job::Cron;
pub use job::{
    Attempt, Backoff, BatchMember, BatchState, BatchStatus, Chunks, ErrorChain, Fate, IntoJob, Job,
    JobError, JobOptions, JobRecord, JobResult, JobState, NewJob, Outcome, Progress, Status, Step,
    StepKind, StepState, Unique, WithCauses,
};
pub use runner::{
    Cancelled, Child, Context, Event, Handle, Health, JobSummary, Message, Next, Runner, Shutdown,
    ThreadState,
};

/// Property tests run the same cases every time.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config {
        cases,
        rng_seed,
        failure_persistence: None,
        ..Default::default()
    }
}

/// Makes doc tests of the manual's samples. `scripts/package-check` runs the tutorial.
#[cfg(all(doctest, feature = "cron", feature = "signals"))]
mod manual {
    macro_rules! pages {
        ($($name:ident: $path:literal,)*) => {
            $(#[doc = include_str!(concat!("../", $path))] mod $name {})*
        };
    }

    pages! {
        readme: "README.md",
        from_sidekiq: "docs/migrating/from-sidekiq.md",
        from_verk: "docs/migrating/from-verk.md",
        admin_api: "docs/operating/admin-api.md",
        servers: "docs/operating/servers.md",
        async_servers: "docs/using/async-servers.md",
        batches: "docs/using/batches.md",
        chunks: "docs/using/chunks.md",
        cron: "docs/using/cron.md",
        dependencies: "docs/using/dependencies.md",
        groups: "docs/using/groups.md",
        history: "docs/using/history.md",
        jobs: "docs/using/jobs.md",
        long_jobs: "docs/using/long-jobs.md",
        sequences: "docs/using/sequences.md",
        steps: "docs/using/steps.md",
        testing: "docs/using/testing.md",
        tracking: "docs/using/tracking.md",
        unique: "docs/using/unique.md",
        workers: "docs/using/workers.md",
    }
    #[cfg(feature = "tracing")]
    pages! { tracing: "docs/using/tracing.md", }
}
