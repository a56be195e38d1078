//! What one check found.

/// What is amiss, where, and what to do about it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// The name of the check, such as `queues`.
    pub check: &'static str,
    /// How bad it is.
    pub severity: Severity,
    /// What it is about.
    pub subject: Subject,
    /// What was found. It may hold users' text.
    pub message: String,
    /// What to do. Commands of the command line are in backticks.
    pub remedy: Option<&'static str>,
}

/// How bad a [`Finding`] is, from the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Severity {
    /// The check has passed.
    Ok,
    /// The server would not say.
    Unknown,
    /// It may be meant, or may pass by itself.
    Warning,
    /// Jobs are lost or stuck, or will be.
    Problem,
}

impl Severity {
    /// Its name in lower case, as the command line prints it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Unknown => "unknown",
            Self::Warning => "warning",
            Self::Problem => "problem",
        }
    }
}

/// What a [`Finding`] is about, so that a page can link to it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Subject {
    /// Redis itself, or the namespace as a whole.
    Server,
    /// The namespace's shards.
    Shards,
    /// The nodes together.
    Nodes,
    /// The node with this id.
    Node(String),
    /// The queue with this name.
    Queue(String),
    /// One group of a queue.
    Group {
        /// The queue's name.
        queue: String,
        /// The group's key.
        key: String,
    },
    /// The job or the batch with this id.
    Job(String),
    /// The sequence with this key.
    Sequence(String),
    /// The cron entry with this name.
    Cron(String),
    /// The dead jobs.
    Dead,
}

/// The most findings of one kind that are named.
pub(super) const NAMED: usize = 10;

impl Finding {
    pub(super) fn new(check: &'static str, severity: Severity, message: impl Into<String>) -> Self {
        Self { check, severity, subject: Subject::Server, message: message.into(), remedy: None }
    }

    pub(super) fn about(self, subject: Subject) -> Self {
        Self { subject, ..self }
    }

    pub(super) fn advise(self, remedy: &'static str) -> Self {
        Self { remedy: Some(remedy), ..self }
    }
}

/// The first few findings of one kind, and one that stands for the rest.
pub(super) fn first_few(findings: impl IntoIterator<Item = Finding>) -> Vec<Finding> {
    let mut findings = Vec::from_iter(findings);
    findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
    let more = findings.len().saturating_sub(NAMED + 1);
    findings.truncate(NAMED + 1);
    if let Some(last) = findings.last_mut().filter(|_| more > 0) {
        last.message += &format!(" (and at least {more} more like it)");
    }
    findings
}
