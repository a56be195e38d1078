//! While tracked jobs run, publishes that and their progress, and tells them when they are cancelled.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::thread;
use std::time::{Duration, Instant};

use crate::error::Result;
use crate::runner::common::Duty;
use crate::runner::pool::{Pool, SharedContext, TrackedRun};
use crate::store::Store;
use crate::store::features::status;

const PERIOD: Duration = Duration::from_millis(200);
/// The longest that a job runs before its status says so.
const SHORTEST_REST: Duration = Duration::from_millis(50);
const SHORTEST_RUN: Duration = Duration::from_millis(1);

pub(in crate::runner) struct Tracker {
    store: Arc<Store>,
    pool: Arc<Pool>,
    looked_at: Option<Instant>,
}

impl Tracker {
    pub fn new(store: &Arc<Store>, pool: &Arc<Pool>) -> Self {
        Self { store: Arc::clone(store), pool: Arc::clone(pool), looked_at: None }
    }
}

impl Duty for Tracker {
    const THREAD: &'static str = "tracker";
    const NAME: &'static str = "following tracked jobs";

    fn tick(&mut self) -> Result<Duration> {
        let idle = self.looked_at.map_or(PERIOD, |at| at.elapsed());
        // Short jobs come and go between two looks, and cost nothing here.
        if let Some(rest) = SHORTEST_REST.checked_sub(idle) {
            return Ok(rest);
        }
        let SharedContext { tracking, cancels, .. } = &self.pool.executor.shared;
        let mut runs = tracking.runs();
        if runs.is_empty() {
            return Ok(Duration::from_secs(3600));
        }
        let is_new = |run: &Arc<TrackedRun>| {
            run.queue.is_some() && !run.is_published.load(Ordering::Relaxed)
        };
        if idle < PERIOD && !runs.iter().any(is_new) {
            return Ok(SHORTEST_REST);
        }
        self.looked_at = Some(Instant::now());
        // Under a backlog some short job is always running. Its thread lets go of the run as it ends.
        thread::sleep(SHORTEST_RUN);
        runs.retain(|run| Arc::strong_count(run) > 1);
        let told = Vec::from_iter(runs.iter().map(|run| status::Run {
            id: &run.id,
            queue: run.queue.as_deref(),
            attempt: run.attempt,
            is_new: is_new(run),
            progress: run.take_news().map(|progress| progress.to_json()),
        }));
        let verdicts = status::follow(&mut self.store.pooled(), &tracking.node, &told)
            .inspect_err(|_| runs.iter().for_each(|run| run.restore_news()))?;
        for (run, is_cancelled) in runs.iter().zip(verdicts) {
            run.is_published.store(true, Ordering::Relaxed);
            if is_cancelled && !run.is_cancelled() {
                // First, or the run's thread could go on to another member of the same batch.
                cancels.outdate();
                run.is_cancelled.store(true, Ordering::Release);
            }
        }
        Ok(SHORTEST_REST)
    }
}
