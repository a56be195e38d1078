//! A seeded run of nodes and producers under random faults, judged by a ledger kept outside Redis.
//! `scripts/chaos` starts it, and `docs/internals/chaos.md` says what it checks.

#[allow(dead_code, unused_imports)]
#[path = "../servers/rig/mod.rs"]
mod rig;
#[path = "../support/mod.rs"]
mod support;

mod check;
mod clock;
mod conductor;
mod deployment;
mod evidence;
mod faults;
mod gateway;
mod kinds;
mod ledger;
mod node;
mod options;
mod plan;
mod producer;
mod report;
mod sender;
mod settings;
mod shards;
mod slot;
mod timeline;
mod verdict;
mod verk;
mod watcher;
mod work;

use std::env;
use std::path::Path;
use std::process::ExitCode;

use deployment::Deployment;
use options::{Options, USAGE};
use tempfile::TempDir;

fn main() -> ExitCode {
    if let Some(dir) = env::var_os(node::LEDGER_DIR_VARIABLE) {
        return node::main(Path::new(&dir));
    }
    let options = match Options::parse(env::args().skip(1)) {
        Ok(options) => options,
        Err(problem) => {
            eprintln!("{problem}\n{USAGE}");
            return ExitCode::from(2);
        }
    };
    println!("{options}");

    let dir = TempDir::with_prefix("reverk-chaos-").expect("a temporary directory");
    let deployment = Deployment::start(options.topology);
    let evidence = conductor::conduct(&options, &deployment, dir.path());
    let verdict = check::check(&evidence);
    report::print(&evidence, &verdict);
    if verdict.passed() {
        return ExitCode::SUCCESS;
    }
    report::write_timeline(&evidence, dir.path());
    let kept = dir.keep();
    println!("The ledgers, logs and timeline are in {}", kept.display());
    ExitCode::FAILURE
}
