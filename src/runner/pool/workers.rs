//! The threads that run handlers.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};

use parking_lot::Mutex;

use super::channel::Channel;
use super::executor::Executor;
use super::metrics::Metrics;
use super::slot::WorkerSlot;
use super::source::Source;
use super::worker::Worker;
use crate::error::Result;
use crate::report::RunningReport;
use crate::runner::common::Threads;

/// The worker threads of a node, whose number can change while it runs.
pub(in crate::runner) struct Pool {
    pub executor: Executor,
    pub metrics: Metrics,
    /// One for each shard.
    sources: Vec<Arc<dyn Source>>,
    channel: Arc<Channel>,
    threads: Arc<Threads>,
    stack_bytes: Option<usize>,
    members: Mutex<Members>,
    /// Spares workers the lock on every job.
    has_surplus: AtomicBool,
}

#[derive(Default)]
struct Members {
    slots: Vec<Arc<WorkerSlot>>,
    threads: Vec<JoinHandle<()>>,
    wanted: usize,
    started: usize,
}

impl Pool {
    pub fn new(
        executor: Executor,
        sources: Vec<Arc<dyn Source>>,
        channel: Arc<Channel>,
        threads: Arc<Threads>,
        stack_bytes: Option<usize>,
    ) -> Self {
        let (members, has_surplus) = Default::default();
        let now = executor.shared.client.now();
        let metrics = Metrics::new(executor.handlers.classes.clone(), now);
        Self { executor, metrics, sources, channel, threads, stack_bytes, members, has_surplus }
    }

    /// Starts threads, or lets the surplus end as each becomes free.
    pub fn resize(self: &Arc<Self>, threads: usize) -> Result<()> {
        let mut members = self.members.lock();
        members.wanted = threads;
        self.has_surplus.store(members.slots.len() > threads, Ordering::Release);
        self.channel.wake_one();
        if members.slots.len() < threads {
            members.threads.retain(|thread| !thread.is_finished());
        }
        while members.slots.len() < threads {
            members.started += 1;
            let slot = Arc::<WorkerSlot>::default();
            let (pool, own_slot) = (Arc::clone(self), Arc::clone(&slot));
            let mut builder = thread::Builder::new();
            if let Some(bytes) = self.stack_bytes {
                builder = builder.stack_size(bytes);
            }
            let thread = self.threads.spawn_with(
                builder,
                format!("reverk-w{}", members.started),
                move || {
                    pool.work(&own_slot);
                    pool.executor.shared.state_owner.clear();
                },
            )?;
            members.threads.push(thread);
            members.slots.push(slot);
        }
        Ok(())
    }

    /// `now` is the epoch time by Redis's clock.
    pub fn running(&self, now: f64) -> Vec<RunningReport> {
        self.slots().iter().filter_map(|slot| Some(slot.attempt()?.report(now))).collect()
    }

    /// The threads that have been let go and run no job, to be joined.
    pub fn take_leavers(&self) -> Vec<JoinHandle<()>> {
        let mut members = self.members.lock();
        let have_all_left = members.slots.is_empty();
        members.threads.extract_if(.., |thread| have_all_left || thread.is_finished()).collect()
    }

    pub fn slots(&self) -> Vec<Arc<WorkerSlot>> {
        self.members.lock().slots.clone()
    }

    pub fn size(&self) -> usize {
        self.members.lock().slots.len()
    }

    fn work(&self, slot: &Arc<WorkerSlot>) {
        let _member = Member { pool: self, slot };
        let mut worker = Worker {
            executor: &self.executor,
            sources: &self.sources,
            channel: &self.channel,
            stop: &self.threads.stop.requested,
            slot,
            recorder: self.metrics.recorder(),
            gathered_from: None,
        };
        while !self.dismiss_if_surplus(slot) {
            worker.step();
        }
        worker.leave();
    }

    fn dismiss_if_surplus(&self, slot: &Arc<WorkerSlot>) -> bool {
        if !self.has_surplus.load(Ordering::Acquire) {
            return false;
        }
        let mut members = self.members.lock();
        let is_surplus = members.slots.len() > members.wanted;
        if is_surplus {
            members.slots.retain(|other| !Arc::ptr_eq(other, slot));
        }
        self.has_surplus.store(members.slots.len() > members.wanted, Ordering::Release);
        is_surplus
    }
}

struct Member<'a> {
    pool: &'a Pool,
    slot: &'a Arc<WorkerSlot>,
}

impl Drop for Member<'_> {
    /// Also after a panic, so that shutdown does not wait for a thread that is gone.
    fn drop(&mut self) {
        self.pool.members.lock().slots.retain(|other| !Arc::ptr_eq(other, self.slot));
        // This thread may have been woken for a job, or so that the next one could leave.
        self.pool.channel.wake_one();
    }
}
