//! Stops runners on SIGINT and SIGTERM.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::shutdown::Stop;
use crate::error::{Error, ErrorKind, Result};

/// A process has one handler, so all its runners share it. `None` until it is installed.
static RUNNERS: Mutex<Option<Vec<Weak<Stop>>>> = Mutex::new(None);

pub(super) fn stop_on_signal(stop: &Arc<Stop>) -> Result<()> {
    let mut runners = RUNNERS.lock();
    if runners.is_none() {
        // Not `try_set_handler`, which also refuses when a shell has started us in the background
        // with SIGINT ignored. This one still refuses to replace a handler set through ctrlc.
        ctrlc::set_handler(on_signal).map_err(|error| {
            let message = format!("cannot handle signals ({error}): call start(), and shutdown() from your own handler");
            Error::new(ErrorKind::Runner, message)
        })?;
    }
    let runners = runners.get_or_insert_default();
    // Listed twice, a runner would take one signal for two.
    runners.retain(|runner| runner.upgrade().is_some_and(|other| !Arc::ptr_eq(&other, stop)));
    stop.is_exiting.store(true, Ordering::Release);
    runners.push(Arc::downgrade(stop));
    Ok(())
}

fn on_signal() {
    for stop in RUNNERS.lock().iter().flatten().filter_map(Weak::upgrade) {
        if stop.requested.is_raised() { &stop.hurried } else { &stop.requested }.raise();
    }
}
