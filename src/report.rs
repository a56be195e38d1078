//! What a node tells operators about itself, as JSON in `reverk:node:NODE`.

use serde::{Deserialize, Serialize};

/// Arguments are shown, not stored, so they are cut to this many characters.
const ARGS_PREVIEW_CHARS: usize = 200;

/// Times are epoch seconds by Redis's clock.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct NodeReport {
    pub host: String,
    pub pid: u32,
    pub version: String,
    /// What a job may name in `needs` and run there.
    pub features: Vec<String>,
    /// Those that it has handlers for, aliases included.
    pub classes: Vec<String>,
    pub started_at: f64,
    pub threads: usize,
    /// The size to which it trims `dead`: `u32::MAX` if it does not.
    pub dead_limit: Option<u32>,
    pub queues: Vec<String>,
    pub paused: Vec<String>,
    pub is_quiet: bool,
    /// The last request that the node obeyed.
    pub obeyed: Option<QuietRequest>,
    pub running: Vec<RunningReport>,
    pub suspects: Vec<SuspectReport>,
    pub cron: Vec<CronReport>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct RunningReport {
    pub id: String,
    pub class: String,
    pub queue: String,
    pub args: String,
    pub attempt: u32,
    pub started_at: f64,
    pub check_in: Option<String>,
    pub checked_in_at: Option<f64>,
    /// Those done, and all.
    pub steps: Option<(u64, u64)>,
    pub is_stuck: bool,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct CronReport {
    pub name: String,
    pub expression: String,
    pub time_zone: String,
    pub class: String,
    pub queue: String,
    pub args: String,
    pub next_tick: Option<f64>,
}

/// What a list shows of a cron entry, kept beside its job so that listing reads no job.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct CronSummary {
    pub expression: String,
    pub time_zone: String,
    pub class: String,
    pub queue: String,
    pub args: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
}

/// A job that has been held through crashes, and so starts apart from others like it.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct SuspectReport {
    pub id: String,
    pub class: String,
    pub queue: String,
    /// As `CrashRecord::count`.
    pub crashes: u32,
    pub is_running: bool,
}

/// An operator's request that a node be quiet, or no longer. Each is unique, so that a node obeys
/// it once however often it hears it, and its own handle can then have the last word.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct QuietRequest(pub String);

impl QuietRequest {
    pub fn new(is_quiet: bool) -> Self {
        Self(format!("{}:{:x}", if is_quiet { "quiet" } else { "unquiet" }, fastrand::u64(..)))
    }

    pub fn is_for_quiet(&self) -> bool {
        self.0.starts_with("quiet:")
    }
}

pub(crate) fn args_preview(args: &str) -> String {
    let shown = crate::text::cut(args, ARGS_PREVIEW_CHARS);
    [shown, if shown.len() < args.len() { "…" } else { "" }].concat()
}
