//! The course of a run: start, load and faults, drain, stop, collect the evidence.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread::{self, ScopedJoinHandle};
use std::time::{Duration, Instant};

use fastrand::Rng;
use parking_lot::RwLock;

use crate::clock::{Micros, Span, now};
use crate::evidence::{Evidence, Fault, Submission};
use crate::node::pid_in;
use crate::options::Options;
use crate::plan::Plan;
use crate::producer::{PRODUCERS, Producer};
use crate::slot::{Slot, Stage};
use crate::support::{Proxy, RedisServer};
use crate::{faults, ledger, watcher};

/// One script, so that a job on the move cannot slip between two counts.
const COUNT_UNFINISHED_JOBS: &str = "
    local count = redis.call('ZCARD', 'schedule') + redis.call('ZCARD', 'retry')
    for _, pattern in ipairs({'queue:*', 'inprogress:*'}) do
        for _, list in ipairs(redis.call('KEYS', pattern)) do
            count = count + redis.call('LLEN', list)
        end
    end
    return count";

/// The drain is given up after this long with no new low in the number of unfinished jobs.
const DRAIN_PATIENCE: Duration = Duration::from_secs(20);

pub fn conduct(options: &Options, dir: &Path) -> Evidence {
    let stage = Stage {
        redis: RedisServer::start_durable(),
        redis_is_up: RwLock::new(()),
        dir,
        pids: Default::default(),
    };
    let redis = &stage.redis;
    let stop_watching = AtomicBool::new(false);
    thread::scope(|scope| {
        let watching = RaiseOnDrop(&stop_watching);
        let watcher = scope.spawn(|| watcher::watch(redis, &stop_watching));
        let mut slots: Vec<Slot> = (0..options.nodes).map(|_| Slot::start(&stage)).collect();

        let from = now();
        let (submissions, faults) = load_and_strike(options, &stage, &mut slots, from);
        drain(redis, &slots);
        let span = Span { from, until: now() };
        for slot in &mut slots {
            slot.stop();
        }
        drop(watching);
        let observed = join(watcher);

        let lives: Vec<_> = slots.into_iter().flat_map(|slot| slot.lives).collect();
        let ledgers = lives.iter().map(|(pid, _)| ledger::read(dir, *pid));
        let mut runs: Vec<_> = ledgers.flatten().collect();
        runs.sort_unstable_by_key(|run| (run.job, run.step, run.start));
        Evidence {
            span,
            submissions,
            runs,
            faults,
            lives: lives.into_iter().collect(),
            lapses: observed.lapses,
            stalls: observed.stalls,
            dead: redis.zmembers("dead"),
            counters: (redis.counter("stat:processed"), redis.counter("stat:failed")),
            keys: redis.keys("*"),
        }
    })
}

fn load_and_strike(
    options: &Options,
    stage: &Stage,
    slots: &mut [Slot],
    start: Micros,
) -> (Vec<Submission>, Vec<Fault>) {
    let mut rng = Rng::with_seed(options.seed);
    let plan = Plan::draw(options, &mut rng);
    let proxy = Proxy::start(stage.redis.address());
    let faults_over = AtomicBool::new(false);
    thread::scope(|scope| {
        let striking = RaiseOnDrop(&faults_over);
        let producers: Vec<_> = (0..PRODUCERS)
            .map(|index| Producer::new(index, &proxy.url(), rng.fork()))
            .map(|producer| scope.spawn(|| producer.produce(options, start, &faults_over)))
            .collect();
        let node_lanes: Vec<_> = (slots.iter_mut().zip(&plan.node_lanes))
            .map(|(slot, lane)| scope.spawn(move || faults::run_node_lane(slot, lane, start)))
            .collect();

        let mut faults = faults::run_shared_lane(stage, &proxy, &plan.shared_lane, start);
        faults.extend(node_lanes.into_iter().flat_map(join));
        faults.sort_by_key(|fault| fault.span.from);
        drop(striking);
        (producers.into_iter().flat_map(join).collect(), faults)
    })
}

/// Waits until no job is left and every dead node is reaped. If that never comes about, the
/// checker names what remains.
fn drain(redis: &RedisServer, slots: &[Slot]) {
    let is_live = |node: &String| slots.iter().any(|slot| slot.process.pid() == pid_in(node));
    let (mut fewest, mut since) = (u64::MAX, Instant::now());
    while since.elapsed() < DRAIN_PATIENCE {
        let unfinished: u64 = redis.query(&["EVAL", COUNT_UNFINISHED_JOBS, "0"]);
        let nodes = [redis.members("verk_nodes"), redis.live_nodes()].concat();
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
