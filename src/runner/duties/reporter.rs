//! Publishes what the node is running and has run, and points out jobs that ignore their timeout.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::metrics::MetricsSender;
use super::sidekiq;
use crate::error::Result;
use crate::report::{CronReport, NodeReport, SuspectReport};
use crate::runner::common::{Duty, Event, JobSummary, Named};
use crate::runner::pool::{FetchedJob, Pool};
use crate::runner::session::Session;
use crate::store::Link;
use crate::store::fleet;

const PERIOD: Duration = Duration::from_secs(1);
/// A report is deleted only once its node has lapsed, but a failover may bring back an older one.
const BEATS_TO_REPEAT: u32 = 6;

pub(in crate::runner) struct Reporter {
    session: Arc<Session>,
    pool: Arc<Pool>,
    /// The cron entries in code, as their thread last left them.
    pub cron: Arc<Mutex<Vec<CronReport>>>,
    link: Link,
    metrics: MetricsSender,
    host: String,
    started_at: f64,
    /// The last report, the term of the lease in which it was published, and when.
    published: Option<(String, Option<u64>, Instant)>,
}

impl Reporter {
    pub fn new(session: &Arc<Session>, pool: &Arc<Pool>, host: String) -> Self {
        Self {
            session: Arc::clone(session),
            pool: Arc::clone(pool),
            cron: Arc::default(),
            link: session.link(),
            metrics: MetricsSender::new(),
            host,
            started_at: session.store.now(),
            published: None,
        }
    }

    fn report(&self) -> NodeReport {
        let session = &self.session;
        let assignment = session.runner.assignment.lock().clone();
        let paused =
            assignment.queues.iter().filter(|queue| queue.is_paused || assignment.is_quiet);
        let dead = session.runner.settings.dead;
        NodeReport {
            host: self.host.clone(),
            pid: std::process::id(),
            version: env!("CARGO_PKG_VERSION").to_owned(),
            features: crate::job::KNOWN_FEATURES.iter().map(|name| (*name).to_owned()).collect(),
            classes: self.pool.executor.handlers.names(),
            started_at: self.started_at,
            threads: assignment.threads,
            dead_limit: Some(if dead.is_trimmed { dead.jobs } else { u32::MAX }),
            queues: assignment.names(),
            paused: paused.map(|queue| queue.name.clone()).collect(),
            is_quiet: assignment.is_quiet,
            obeyed: assignment.obeyed.clone(),
            running: self.pool.running(session.store.now()),
            suspects: session.suspects().into_iter().map(describe_suspect).collect(),
            cron: self.cron.lock().clone(),
        }
    }
}

fn describe_suspect((job, is_running): (FetchedJob, bool)) -> SuspectReport {
    let JobSummary { id, class, queue, .. } = JobSummary::new(&job.payload, &job.queue);
    SuspectReport { id, class, queue, crashes: job.crashes.count, is_running }
}

impl Duty for Reporter {
    const THREAD: &'static str = "report";
    const NAME: &'static str = "publishing running jobs";

    fn tick(&mut self) -> Result<Duration> {
        let session = &self.session;
        for attempt in self.pool.slots().iter().filter_map(|slot| slot.newly_stuck()) {
            let job = JobSummary::new(&attempt.fetched.payload, &attempt.fetched.queue);
            log::error!(
                "{} is stuck: it ignores its timeout, and keeps its thread until it returns",
                Named(job.clone())
            );
            session.runner.events.emit(|| Event::JobStuck { job });
        }
        let heartbeat = session.store.config().heartbeat;
        let report = self.report();
        let json = serde_json::to_string(&report).unwrap_or_default();
        let term = session.term();
        let is_there = self.published.as_ref().is_some_and(|(last, last_term, at)| {
            (last, *last_term) == (&json, term) && at.elapsed() < heartbeat * BEATS_TO_REPEAT
        });
        if !is_there {
            fleet::publish(&mut self.link, &session.runner.identity.node, &json)?;
            self.published = Some((json, term, Instant::now()));
        }
        if session.runner.settings.sidekiq_presence {
            sidekiq::appear(session, &mut self.link, &report)?;
        }
        if let Err(error) = self.metrics.send_if_due(&self.pool.metrics, &mut self.link) {
            session.warnings.report("sending metrics", &error);
        }
        Ok(PERIOD.min(heartbeat))
    }

    fn finish(&mut self) {
        let session = &self.session;
        if session.runner.settings.sidekiq_presence && !session.warnings.is_redis_lost() {
            sidekiq::leave(session, &mut self.link);
        }
        if !session.warnings.is_redis_lost() {
            // The node is on its way out, and its last few seconds of metrics are no great loss.
            let _ = self.metrics.send(&self.pool.metrics, &mut self.link);
        }
    }
}
