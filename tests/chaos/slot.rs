//! One place in the fleet: a node process behind a proxy of its own, and its successors.

use std::collections::HashSet;
use std::path::Path;
use std::{env, fs};

use parking_lot::{Mutex, RwLock};

use crate::clock::Span;
use crate::evidence::Life;
use crate::node::{HEARTBEAT, LEDGER_DIR_VARIABLE, STARTED_LOG, THREADS};
use crate::support::{Node, Process, Proxy, RedisServer, wait_until};
use crate::work::QUEUES;

/// What all the slots share.
pub struct Stage<'a> {
    pub redis: RedisServer,
    /// A restart writes; whatever cannot be done while Redis is down reads.
    pub redis_is_up: RwLock<()>,
    pub dir: &'a Path,
    pub pids: Mutex<HashSet<u32>>,
}

pub struct Slot<'a> {
    pub stage: &'a Stage<'a>,
    pub proxy: Proxy,
    pub process: Process,
    pub lives: Vec<(u32, Life)>,
}

impl<'a> Slot<'a> {
    pub fn start(stage: &'a Stage) -> Slot<'a> {
        let proxy = Proxy::start(stage.redis.address());
        let process = spawn_node(stage, &proxy);
        Slot { stage, proxy, process, lives: Vec::new() }
    }

    pub fn kill(&mut self) -> Span {
        self.end_life(true)
    }

    pub fn stop(&mut self) -> Span {
        self.end_life(false)
    }

    /// Starts the next process, after `kill` or `stop`.
    pub fn refill(&mut self) {
        self.process = spawn_node(self.stage, &self.proxy);
    }

    fn end_life(&mut self, killed: bool) -> Span {
        let (process, mut complaint) = (&self.process, None);
        let ending = Span::of(|| {
            if let Some(status) = process.exit_status() {
                complaint = Some(format!("ended by itself with {status}"));
            } else if killed {
                process.kill();
            } else {
                let status = process.stop();
                complaint = (!status.success()).then(|| format!("answered SIGTERM with {status}"));
            }
        });
        let log = self.stage.dir.join(format!("{}.log", process.pid()));
        fs::write(log, process.stderr().join("\n") + "\n").expect("the log is saved");
        let life = Life { ending, complaint };
        self.lives.push((process.pid(), life));
        ending
    }
}

/// The checker knows nodes by pid, and in a long run the system reuses those. A process that gets
/// a used one finds its ledger taken and ends before it touches Redis, so it is simply replaced.
fn spawn_node(stage: &Stage, proxy: &Proxy) -> Process {
    loop {
        let process = spawn_process(stage, proxy);
        if stage.pids.lock().insert(process.pid()) {
            return process;
        }
    }
}

fn spawn_process(stage: &Stage, proxy: &Proxy) -> Process {
    // A node that finds no Redis at its start gives up, as it should.
    let _up = stage.redis_is_up.read();
    let this_program = env::current_exe().expect("this program has a path");
    let process = Node::program(this_program, &proxy.url())
        .env(LEDGER_DIR_VARIABLE, stage.dir.display())
        .threads(THREADS)
        .queues(QUEUES)
        .heartbeat_ms(HEARTBEAT.as_millis() as u64)
        .spawn();
    wait_until("a node to start", || process.logged(STARTED_LOG) || !process.is_running());
    process
}
