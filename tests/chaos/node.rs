//! A node of the fleet: this same program, run again with a ledger directory in its environment.

use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;

use reverk::{Context, Runner};
use serde::de::IgnoredAny;

use crate::kinds;
use crate::ledger::{Ledger, Step};
use crate::settings::{DISCONNECT_GRACE, HEARTBEAT, THREADS, has_disconnect_grace};
use crate::work::{CLASS, Work};

pub const LEDGER_DIR_VARIABLE: &str = "CHAOS_LEDGER_DIR";

/// The runner logs this once it has registered and handles signals.
pub const STARTED_LOG: &str = " started: ";

pub fn main(ledger_dir: &Path) -> ExitCode {
    env_logger::builder().format_timestamp_millis().init();
    match serve(Ledger::create(ledger_dir).into()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}

fn serve(ledger: Arc<Ledger>) -> reverk::Result<()> {
    let own_queues = kinds::ALL.iter().flat_map(|kind| kind.queues()).map(|queue| (*queue, 1));
    let mut runner = Runner::from_env()?;
    if has_disconnect_grace(std::process::id()) {
        runner = runner.disconnect_grace(DISCONNECT_GRACE);
    }
    let runner = kinds::chunked::register(runner, Arc::clone(&ledger))
        .threads(THREADS)
        .heartbeat(HEARTBEAT)
        .weighted_queues([("default", 3), ("other", 1)].into_iter().chain(own_queues))
        // A job trimmed from `dead` would look lost.
        .trim_dead(false)
        .register_untyped(CLASS, move |(work, _): (Work, IgnoredAny), context: &Context| {
            let kind = kinds::of(work);
            let step =
                Step { attempt: (context.attempt() - 1) as u16, snoozes: kind.snoozes(work) };
            kind.perform(work, context, &ledger.start(work.id, step))
        });
    kinds::ALL.iter().fold(runner, |runner, kind| kind.set_up(runner)).run_until_signal()
}

/// The pid in a generated node id, `HOST-PID-RANDOM`, or in a key that ends with one.
pub fn pid_in(node_id: &str) -> u32 {
    let pid = node_id.rsplit('-').nth(1).and_then(|pid| pid.parse().ok());
    pid.unwrap_or_else(|| panic!("no pid in the node id {node_id}"))
}
