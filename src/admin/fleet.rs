//! Nodes, and what they run.

use std::time::SystemTime;

use super::Admin;
use crate::error::Result;
use crate::job::{POISON_AT, Progress, SUSPECT_AT};
use crate::report::{RunningReport, SuspectReport};
use crate::store::admin::{self, NodeReading};
use crate::time::from_epoch;

/// A registered node. One that publishes no report, such as Verk's, has only its id, its state,
/// its queues and its count of held jobs.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct NodeInfo {
    /// The node's id.
    pub id: String,
    /// False once its key has expired, until a reaper deregisters it.
    pub is_alive: bool,
    /// Its host's name.
    pub host: Option<String>,
    /// Its process id.
    pub pid: Option<u32>,
    /// Its version of reverk.
    pub version: Option<String>,
    /// The features of jobs that it honours, such as `group`. Verk's nodes name none.
    pub features: Vec<String>,
    /// When it started.
    pub started_at: Option<SystemTime>,
    /// Its number of worker threads.
    pub threads: Option<usize>,
    /// The number of jobs to which it trims `dead`, if it does and says so.
    pub dead_limit: Option<u32>,
    /// The queues that it serves.
    pub queues: Vec<String>,
    /// Those of its queues that are paused on this node alone; all of them while it is quiet.
    pub paused_queues: Vec<String>,
    /// Whether it takes no more jobs.
    pub is_quiet: bool,
    /// A request that it has yet to hear: true from [`Admin::quiet`], false from [`Admin::unquiet`].
    pub asked_to_be_quiet: Option<bool>,
    /// Whether it hears such requests.
    pub can_be_quiet: bool,
    /// The jobs in its in-progress lists.
    pub held: u64,
    /// What it was running when it last reported, about a second ago at most.
    pub running: Vec<RunningJob>,
    /// The suspects that it holds, running or waiting for their turn.
    pub suspects: Vec<Suspect>,
}

/// A job that has been held through two crashes or more. Such jobs start a moment apart, so that
/// a further crash points at the one that causes it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Suspect {
    /// The job's id.
    pub id: String,
    /// Its class.
    pub class: String,
    /// The queue that it came from.
    pub queue: String,
    /// False while it waits for its turn.
    pub is_running: bool,
    /// How many of the latest crashes, in a row, it may have caused.
    pub implicated_in: u32,
    /// How many more that point at it would send it to `dead`.
    pub crashes_left: u32,
}

/// A job on a worker thread.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RunningJob {
    /// The id of the node that runs it.
    pub node: String,
    /// The job's id.
    pub id: String,
    /// Its class.
    pub class: String,
    /// The queue that it came from.
    pub queue: String,
    /// The first 200 characters of its arguments.
    pub args_preview: String,
    /// Which attempt this is, from 1.
    pub attempt: u32,
    /// When the attempt began.
    pub started_at: SystemTime,
    /// The handler's last word on its progress.
    pub check_in: Option<CheckIn>,
    /// What it last passed to [`Context::set_progress`](crate::Context::set_progress).
    pub progress: Option<Progress>,
    /// Whether it has run on past its timeout.
    pub is_stuck: bool,
}

/// What a handler passed to [`Context::check_in`](crate::Context::check_in).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CheckIn {
    /// The text.
    pub message: String,
    /// When it was given.
    pub at: SystemTime,
}

impl Admin {
    /// Every registered node, by id.
    pub fn nodes(&self) -> Result<Vec<NodeInfo>> {
        let mut parts = self.on_each(|link| admin::read_nodes(link, true))?;
        parts.insert(0, self.uncovered_reports());
        Ok(NodeReading::sum(parts).into_iter().map(NodeInfo::of).collect())
    }
}

impl NodeInfo {
    pub(super) fn of(reading: NodeReading) -> Self {
        let mut node = Self {
            id: reading.id,
            is_alive: reading.is_alive,
            host: None,
            pid: None,
            version: None,
            features: Vec::new(),
            started_at: None,
            threads: None,
            dead_limit: None,
            held: reading.held.values().sum(),
            queues: reading.held.into_keys().collect(),
            paused_queues: Vec::new(),
            is_quiet: false,
            asked_to_be_quiet: None,
            can_be_quiet: false,
            running: Vec::new(),
            suspects: Vec::new(),
        };
        let Some(report) = reading.report else { return node };
        (node.host, node.pid, node.version) =
            (Some(report.host), Some(report.pid), Some(report.version));
        (node.started_at, node.threads) =
            (Some(from_epoch(report.started_at)), Some(report.threads));
        node.features = report.features;
        node.dead_limit = report.dead_limit.filter(|limit| *limit != u32::MAX);
        (node.queues, node.paused_queues) = (report.queues, report.paused);
        (node.is_quiet, node.can_be_quiet) = (report.is_quiet, true);
        node.asked_to_be_quiet = (reading.quiet_request)
            .filter(|request| report.obeyed.as_ref() != Some(request))
            .map(|request| request.is_for_quiet());
        node.suspects = report.suspects.into_iter().map(Suspect::new).collect();
        node.running =
            report.running.into_iter().map(|job| RunningJob::new(&node.id, job)).collect();
        node
    }
}

impl RunningJob {
    pub(crate) fn new(node: &str, report: RunningReport) -> Self {
        let check_in = report.check_in.zip(report.checked_in_at);
        Self {
            node: node.to_owned(),
            id: report.id,
            class: report.class,
            queue: report.queue,
            args_preview: report.args,
            attempt: report.attempt,
            started_at: from_epoch(report.started_at),
            check_in: check_in.map(|(message, at)| CheckIn { message, at: from_epoch(at) }),
            progress: report.steps.map(|(done, total)| Progress { done, total, message: None }),
            is_stuck: report.is_stuck,
        }
    }
}

impl Suspect {
    fn new(SuspectReport { id, class, queue, crashes, is_running }: SuspectReport) -> Self {
        let (implicated_in, crashes_left) =
            (crashes.saturating_sub(SUSPECT_AT), POISON_AT.saturating_sub(crashes));
        Self { id, class, queue, is_running, implicated_in, crashes_left }
    }
}
