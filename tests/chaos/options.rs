//! The command line.

use std::time::Duration;

pub const USAGE: &str =
    "usage: scripts/chaos [--seed N] [--jobs N] [--faults N] [--seconds N] [--nodes N]";

pub struct Options {
    pub seed: u64,
    /// Producers go on until this many jobs are accepted.
    pub jobs: u64,
    pub faults: u64,
    /// The jobs and the faults are spread over this time.
    pub duration: Duration,
    pub nodes: usize,
}

impl Options {
    pub fn parse(mut args: impl Iterator<Item = String>) -> Result<Options, String> {
        let mut options = Options {
            seed: fastrand::u64(..1_000_000),
            jobs: 40_000,
            faults: 30,
            duration: Duration::from_secs(20),
            nodes: 4,
        };
        while let Some(flag) = args.next() {
            let mut number = |least: u64, most: u64| {
                args.next()
                    .and_then(|value| value.parse().ok())
                    .filter(|value| (least..=most).contains(value))
                    .ok_or(format!("{flag} takes a number from {least} to {most}"))
            };
            match flag.as_str() {
                "--seed" => options.seed = number(0, u64::MAX)?,
                "--jobs" => options.jobs = number(1_000, 20_000_000)?,
                "--faults" => options.faults = number(0, 100_000)?,
                "--seconds" => options.duration = Duration::from_secs(number(1, 86_400)?),
                "--nodes" => options.nodes = number(2, 32)? as usize,
                _ => return Err(format!("unknown option {flag}")),
            }
        }
        Ok(options)
    }
}
