//! The course of a run: start, load and faults, drain, stop, collect the evidence.

use std::collections::HashMap;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread::{self, ScopedJoinHandle};
use std::time::{Duration, Instant};

use fastrand::Rng;
use reverk::Client;
use reverk::admin::Admin;

use crate::clock::{Micros, Span, now};
use crate::deployment::Deployment;
use crate::evidence::{Evidence, Fault, Submission};
use crate::gateway::Gateway;
use crate::ledger::Records;
use crate::options::Options;
use crate::plan::{FaultKind, Plan};
use crate::sender::{PRODUCERS, Sender};
use crate::slot::{Slot, Stage};
use crate::{faults, kinds, producer, watcher};

/// One script, so that a job on the move cannot slip between two counts.
const COUNT_UNFINISHED_JOBS: &str = "
    local count, size = 0, { list = 'LLEN', zset = 'ZCARD', set = 'SCARD', hash = 'HLEN' }
    for _, pattern in ipairs(ARGV) do
        for _, key in ipairs(redis.call('KEYS', prefix .. pattern)) do
            count = count + redis.call(size[redis.call('TYPE', key).ok] or 'EXISTS', key)
        end
    end
    return count";

const ALL_KEYS: &str = "
    local keys = redis.call('KEYS', ARGV[1] == '1' and '*' or prefix .. '*')
    for i, key in ipairs(keys) do keys[i] = string.sub(key, #prefix + 1) end
    return keys";

/// The drain is given up after this long with no new low in the number of unfinished jobs. A poison
/// job needs a good part of it to be found out.
const DRAIN_PATIENCE: Duration = Duration::from_secs(40);

pub fn conduct(options: &Options, deployment: &Deployment, dir: &Path) -> Evidence {
    let stage = Stage { deployment, dir, lives: Default::default() };
    let stop_watching = AtomicBool::new(false);
    let ((span, submissions, mut faults), observed) = thread::scope(|scope| {
        let watching = RaiseOnDrop(&stop_watching);
        let watcher = scope.spawn(|| watcher::watch(deployment, &stop_watching));
        let course = run_fleet(options, &stage);
        drop(watching);
        (course, join(watcher))
    });

    let ended = stage.lives.into_inner().into_iter();
    let lives = HashMap::from_iter(ended.map(|(pid, life)| (pid, life.expect("it was stopped"))));
    let records = Records::read(dir, lives.keys().copied());
    faults.extend(records.crashes.iter().map(|(&pid, &from)| {
        let span = Span { from, until: lives[&pid].ending.until };
        Fault { kind: FaultKind::PoisonCrash, pid: Some(pid), span }
    }));
    faults.sort_by_key(|fault| fault.span.from);
    Evidence {
        span,
        submissions,
        runs: records.runs,
        notes: records.notes,
        faults,
        lives,
        lapses: observed.lapses,
        stalls: observed.stalls,
        keys: deployment
            .eval_everywhere::<Vec<_>>(ALL_KEYS, &[&deployment.shards().to_string()])
            .expect("Redis is up")
            .concat(),
        admin: Admin::new(deployment.config()).expect("the settings are good"),
    }
}

fn run_fleet(options: &Options, stage: &Stage) -> (Span, Vec<Submission>, Vec<Fault>) {
    let mut rng = Rng::with_seed(options.seed);
    let plan = Plan::draw(options, &mut rng);
    let slots = Vec::from_iter((0..options.nodes).map(|_| Slot::start(stage)));
    let gateway = Gateway::open(stage.deployment);
    let (faults_over, is_drained) = (AtomicBool::new(false), AtomicBool::new(false));
    let from: Micros = now();
    thread::scope(|scope| {
        let (striking, tending) = (RaiseOnDrop(&faults_over), RaiseOnDrop(&is_drained));
        let producers = Vec::from_iter((0..PRODUCERS).map(|index| {
            let config = gateway.config().wait_replicas(stage.deployment.replicas());
            let client = Client::new(config).expect("the settings are good");
            let sender = Sender::new(index, client, rng.fork());
            scope.spawn(|| producer::produce(sender, options, from, &faults_over))
        }));
        let (report, reports) = crossbeam_channel::unbounded();
        for (mut slot, lane) in slots.into_iter().zip(&plan.node_lanes) {
            let (report, is_drained) = (report.clone(), &is_drained);
            scope.spawn(move || {
                let _ = report.send(faults::run_node_lane(&mut slot, lane, from));
                drop(report);
                slot.tend_until(|| is_drained.load(SeqCst));
                slot.stop();
            });
        }
        drop(report);

        let mut faults =
            faults::run_shared_lane(stage.deployment, &gateway, &plan.shared_lane, from);
        faults.extend(reports.into_iter().flatten());
        drop(striking);
        let mut submissions = Vec::new();
        for producer in producers {
            submissions.extend(join(producer));
        }
        drain(stage);
        drop(tending);
        (Span { from, until: now() }, submissions, faults)
    })
}

/// Waits until no job is left and every dead node is reaped. If that never comes about, the
/// checker names what remains.
fn drain(stage: &Stage) {
    let mut places = vec!["schedule", "retry", "queue:[^_]*", "inprogress:*"];
    places.extend(kinds::ALL.iter().flat_map(|kind| kind.waits_in()));
    let is_live = |pid: &u32| matches!(stage.lives.lock().get(pid), Some(None));
    let (mut fewest, mut since) = (u64::MAX, Instant::now());
    while since.elapsed() < DRAIN_PATIENCE {
        let deployment = stage.deployment;
        // A job that moves between shards can slip through one count.
        let counts = [(); 2].map(|()| deployment.eval_everywhere(COUNT_UNFINISHED_JOBS, &places));
        let sum = |counts: redis::RedisResult<Vec<u64>>| counts.expect("Redis is up").iter().sum();
        let unfinished: u64 = counts.map(sum).into_iter().max().unwrap_or(0);
        let mut nodes = watcher::registered(deployment).expect("Redis is up");
        for shard in 0..deployment.shards() {
            nodes.extend(watcher::beating(deployment, shard).expect("Redis is up").into_keys());
        }
        if unfinished == 0 && nodes.iter().all(is_live) {
            return;
        }
        if unfinished < fewest {
            (fewest, since) = (unfinished, Instant::now());
        }
        thread::sleep(Duration::from_millis(50));
    }
}

fn join<T>(thread: ScopedJoinHandle<T>) -> T {
    thread.join().expect("a thread of the run panicked")
}

/// Tells threads to stop even on a panic, which would otherwise wait for them for ever.
struct RaiseOnDrop<'a>(&'a AtomicBool);

impl Drop for RaiseOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, SeqCst);
    }
}
