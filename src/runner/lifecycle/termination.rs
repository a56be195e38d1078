//! Stops runners on SIGINT, SIGTERM and SIGHUP.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::error::{Error, ErrorKind, Result};
use crate::runner::common::Stop;

/// Signals this close together are one request: a supervisor signals the whole process group, and
/// a shell in it passes the signal on as well. A person's second Ctrl-C comes later.
const SAME_REQUEST: Duration = Duration::from_millis(150);

/// A process has one handler, so all its runners share it. `None` until it is installed.
static RUNNERS: Mutex<Option<Vec<Weak<Stop>>>> = Mutex::new(None);

pub(super) fn stop_on_signal(stop: &Arc<Stop>) -> Result<()> {
    let mut runners = RUNNERS.lock();
    if runners.is_none() {
        install().map_err(|error| {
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

fn stop_all() {
    static LAST_REQUEST: Mutex<Option<Instant>> = Mutex::new(None);
    let mut last_request = LAST_REQUEST.lock();
    if last_request.is_some_and(|at| at.elapsed() < SAME_REQUEST) {
        return;
    }
    *last_request = Some(Instant::now());
    for stop in RUNNERS.lock().iter().flatten().filter_map(Weak::upgrade) {
        if stop.requested.is_raised() { &stop.hurried } else { &stop.requested }.raise();
    }
}

#[cfg(unix)]
fn install() -> std::io::Result<()> {
    use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

    let ignored = ignored_signals().unwrap_or(0);
    let mut wanted = vec![SIGHUP, SIGINT, SIGTERM];
    wanted.retain(|signal| ignored & (1 << (signal - 1)) == 0);
    // ctrlc refuses if the host program handles Ctrl-C itself. signal-hook can run beside its handler.
    wanted.retain(|signal| *signal != SIGINT || ctrlc::try_set_handler(stop_all).is_err());
    let mut signals = signal_hook::iterator::Signals::new(wanted)?;
    let listen = move || signals.forever().for_each(|_| stop_all());
    std::thread::Builder::new().name("reverk-signals".to_owned()).spawn(listen).map(drop)
}

/// The signals that this process was told to ignore, as by `nohup`: bit 0 is signal 1. Only Linux
/// offers a way to ask that needs no `unsafe`.
#[cfg(unix)]
fn ignored_signals() -> Option<u128> {
    let status = std::fs::read("/proc/self/status").ok()?;
    let status = String::from_utf8_lossy(&status);
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"))?;
    u128::from_str_radix(mask.trim(), 16).ok()
}

#[cfg(not(unix))]
fn install() -> Result<(), ctrlc::Error> {
    ctrlc::set_handler(stop_all)
}
