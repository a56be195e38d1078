//! Background jobs from Redis on plain OS threads.
#![allow(dead_code, unused_imports)]
mod config;
mod error;
mod job;
mod text;
mod time;
pub use job::JobOptions;
mod store;
mod client;
mod report;
pub mod admin;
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
