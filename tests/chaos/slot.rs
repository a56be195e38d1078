//! One place in the fleet: a node process behind a gateway of its own, and its successors.

use std::collections::HashMap;
use std::path::Path;
use std::process::Command;
use std::time::Duration;
use std::{env, fs, thread};

use parking_lot::Mutex;

use crate::clock::Span;
use crate::deployment::Deployment;
use crate::evidence::Life;
use crate::gateway::Gateway;
use crate::ledger::CRASH_EXIT_CODE;
use crate::node::{LEDGER_DIR_VARIABLE, STARTED_LOG};
use crate::support::{Process, wait_until};

/// What all the slots share.
pub struct Stage<'a> {
    pub deployment: &'a Deployment,
    pub dir: &'a Path,
    /// Every process so far, by pid, and how it ended if it has.
    pub lives: Mutex<HashMap<u32, Option<Life>>>,
}

pub struct Slot<'a> {
    pub stage: &'a Stage<'a>,
    pub gateway: Gateway<'a>,
    pub process: Process,
}

impl<'a> Slot<'a> {
    pub fn start(stage: &'a Stage) -> Slot<'a> {
        let gateway = Gateway::open(stage.deployment);
        let process = spawn_node(stage, &gateway);
        Slot { stage, gateway, process }
    }

    /// Replaces any process that ends by itself, as a supervisor would.
    pub fn tend_until(&mut self, is_over: impl Fn() -> bool) {
        loop {
            if !self.process.is_running() {
                self.replace(Slot::kill);
            }
            if is_over() {
                return;
            }
            thread::sleep(Duration::from_millis(10));
        }
    }

    /// Ends the process by `kill` or `stop`, and starts the next.
    pub fn replace(&mut self, end: fn(&Self) -> Span) -> Span {
        let span = end(self);
        self.process = spawn_node(self.stage, &self.gateway);
        span
    }

    pub fn kill(&self) -> Span {
        self.end_life("KILL")
    }

    pub fn stop(&self) -> Span {
        self.end_life("TERM")
    }

    pub fn freeze_during(&self, action: impl FnOnce()) -> Span {
        Span::of(|| {
            self.signal("STOP");
            action();
            self.signal("CONT");
        })
    }

    fn end_life(&self, signal: &str) -> Span {
        let mut complaint = None;
        let ending = Span::of(|| {
            let was_running = self.signal(signal);
            let status = self.process.wait_for_exit();
            complaint = match status.code() {
                Some(CRASH_EXIT_CODE) => None,
                _ if !was_running => Some(format!("ended by itself with {status}")),
                _ if signal == "KILL" || status.success() => None,
                _ => Some(format!("answered SIGTERM with {status}")),
            };
        });
        let pid = self.process.pid();
        let log = self.stage.dir.join(format!("{pid}.log"));
        fs::write(log, self.process.stderr().join("\n") + "\n").expect("the log is saved");
        self.stage.lives.lock().insert(pid, Some(Life { ending, complaint }));
        ending
    }

    /// Says whether the process was there to get it: a poison job may end it at any moment. Only
    /// this thread collects the process, so its pid stays its own until then.
    pub fn signal(&self, name: &str) -> bool {
        let command = format!("kill -s {name} {}", self.process.pid());
        self.process.is_running()
            && Command::new("sh").args(["-c", &command]).status().is_ok_and(|sent| sent.success())
    }
}

/// The checker knows nodes by pid, and in a long run the system reuses those. A process that gets
/// a used one finds its ledger taken and ends before it touches Redis, so it is simply replaced.
fn spawn_node(stage: &Stage, gateway: &Gateway) -> Process {
    loop {
        let process = spawn_process(stage, gateway);
        let mut lives = stage.lives.lock();
        if lives.entry(process.pid()).or_default().is_none() {
            return process;
        }
    }
}

fn spawn_process(stage: &Stage, gateway: &Gateway) -> Process {
    // A node that finds no Redis at its start gives up, as it should.
    let _up = stage.deployment.keep_up();
    let this_program = env::current_exe().expect("this program has a path");
    let process = gateway.node(&this_program).env(LEDGER_DIR_VARIABLE, stage.dir.display()).spawn();
    wait_until("a node to start", || process.logged(STARTED_LOG) || !process.is_running());
    process
}
