//! A node of the fleet: this same program, run again with a ledger directory in its environment.

use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use reverk::{Context, Runner};

use crate::ledger::Ledger;
use crate::work::{LIMIT, LIMITED_QUEUE, Work};

pub const LEDGER_DIR_VARIABLE: &str = "CHAOS_LEDGER_DIR";
pub const HEARTBEAT: Duration = Duration::from_millis(500);
pub const THREADS: usize = 8;

/// The runner logs this once it has registered and handles signals.
pub const STARTED_LOG: &str = " started: ";

pub fn main(ledger_dir: &Path) -> ExitCode {
    env_logger::builder().format_timestamp_millis().init();
    match serve(Ledger::create(ledger_dir)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}

fn serve(ledger: Ledger) -> reverk::Result<()> {
    Runner::from_env()?
        .limit(LIMITED_QUEUE, LIMIT as u32)
        // A job trimmed from `dead` would look lost.
        .keep_dead(1_000_000, Duration::from_secs(7 * 86_400))
        .register(move |work: Work, context: &Context| work.perform(context, &ledger))
        .run_until_signal()
}

/// The pid in a generated node id, `HOST-PID-RANDOM`, or in a key that ends with one.
pub fn pid_in(node_id: &str) -> u32 {
    let pid = node_id.rsplit('-').nth(1).and_then(|pid| pid.parse().ok());
    pid.unwrap_or_else(|| panic!("no pid in the node id {node_id}"))
}
