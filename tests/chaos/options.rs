//! The command line.

use std::fmt;
use std::time::Duration;

use crate::plan::deck;

pub const USAGE: &str =
    "usage: scripts/chaos [--release] [--seed N] [--jobs N] [--faults N] [--seconds N] [--nodes N]
                     [--poison N] [--on single|sentinel|cluster|shards] [--trickle] [--without FAULT]";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Topology {
    Single,
    Sentinel,
    Cluster,
    /// A Cluster, with the namespace spread over it.
    Shards,
}

pub struct Options {
    pub seed: u64,
    /// Producers go on until this many jobs are accepted.
    pub jobs: u64,
    pub faults: u64,
    /// The jobs and the faults are spread over this time.
    pub duration: Duration,
    pub nodes: usize,
    /// How many jobs crash their process.
    pub poison: u64,
    pub topology: Topology,
    /// Jobs come one by one, to nodes that are mostly idle, and not in bursts.
    pub is_trickle: bool,
    /// Kinds of fault to leave out, named as in the report.
    pub without: Vec<String>,
}

impl Options {
    pub fn parse(mut args: impl Iterator<Item = String>) -> Result<Options, String> {
        let (mut jobs, mut poison) = (None, None);
        let mut options = Options {
            seed: fastrand::u64(..1_000_000),
            jobs: 0,
            faults: 30,
            duration: Duration::from_secs(20),
            nodes: 4,
            poison: 0,
            topology: Topology::Single,
            is_trickle: false,
            without: Vec::new(),
        };
        while let Some(flag) = args.next() {
            let mut number = |least: u64, most: u64| {
                args.next()
                    .and_then(|value| value.replace([',', '_'], "").parse().ok())
                    .filter(|value| (least..=most).contains(value))
                    .ok_or(format!("{flag} takes a number from {least} to {most}"))
            };
            match flag.as_str() {
                "--seed" => options.seed = number(0, u64::MAX)?,
                "--jobs" => jobs = Some(number(1_000, 20_000_000)?),
                "--faults" => options.faults = number(0, 100_000)?,
                "--seconds" => options.duration = Duration::from_secs(number(1, 86_400)?),
                "--nodes" => options.nodes = number(2, 32)? as usize,
                "--poison" => poison = Some(number(0, 1_000)?),
                "--trickle" => options.is_trickle = true,
                "--without" => options.without.push(args.next().unwrap_or_default()),
                "--on" => {
                    options.topology = match &*args.next().unwrap_or_default().to_lowercase() {
                        "single" => Topology::Single,
                        "sentinel" => Topology::Sentinel,
                        "cluster" => Topology::Cluster,
                        "shards" => Topology::Shards,
                        _ => {
                            return Err("--on takes single, sentinel, cluster or shards".to_owned());
                        }
                    }
                }
                // For `scripts/chaos`, which has chosen the build by now.
                "--release" => {}
                _ => return Err(format!("unknown option {flag}")),
            }
        }
        let dealt = Vec::from_iter(deck(options.topology).iter().map(|kind| format!("{kind:?}")));
        if let Some(unknown) = options.without.iter().find(|kind| !dealt.contains(kind)) {
            return Err(format!("--without takes a kind of fault in this run, not {unknown:?}"));
        }
        options.jobs = jobs.unwrap_or(if options.is_trickle { 4_000 } else { 40_000 });
        options.poison = poison.unwrap_or(options.faults.div_ceil(30));
        Ok(options)
    }
}

/// The command that repeats the run.
impl fmt::Display for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Options { seed, jobs, faults, nodes, poison, .. } = self;
        let build = if cfg!(debug_assertions) { "" } else { " --release" };
        let pace = if self.is_trickle { " --trickle" } else { "" };
        let without =
            String::from_iter(self.without.iter().map(|kind| format!(" --without {kind}")));
        let (seconds, on) =
            (self.duration.as_secs(), format!("{:?}", self.topology).to_lowercase());
        write!(
            f,
            "scripts/chaos{build} --seed {seed} --jobs {jobs} --faults {faults} --seconds {seconds} \
             --nodes {nodes} --poison {poison} --on {on}{pace}{without}"
        )
    }
}
