//! The library's one error type.

use std::fmt;

/// The result of a call into reverk.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong. The text names the cause and never holds a password.
#[derive(Clone)]
pub struct Error(Box<Details>);

#[derive(Clone)]
struct Details {
    kind: ErrorKind,
    message: String,
    job_ids: Vec<String>,
    stored: usize,
}

/// The kinds of [`Error`] that a program may want to tell apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A setting or an argument is not acceptable.
    Config,
    /// A job cannot be stored or read: too large, too deep, or not the JSON it should be.
    InvalidJob,
    /// Enqueue middleware refused the job.
    Rejected,
    /// Redis could not be reached or was not ready. Nothing changed, so trying again is safe.
    Unavailable,
    /// The request was sent and no answer came: it may or may not have taken effect.
    OutcomeUnknown,
    /// The job is stored on the primary, but fewer replicas than asked for confirmed it.
    NotReplicated,
    /// Redis refused the credentials, or the user lacks a permission.
    Auth,
    /// Redis is over `maxmemory`.
    OutOfMemory,
    /// Redis refused the request for another reason, such as a key of the wrong type.
    Redis,
    /// The server is too old, or is not a Redis.
    Unsupported,
    /// A live node has the fixed node id.
    NodeIdInUse,
    /// The runner has stopped, or could not get a thread or the signal handler.
    Runner,
    /// The node was taken for dead, and this job has been handed to another run.
    Superseded,
    /// No status has this id: the job was not tracked, or its status has expired.
    UnknownJob,
    /// The job has ended, so it takes no message.
    JobEnded,
    /// The job has no result, because it has not ended yet or did not succeed.
    NoResult,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(Details { kind, message: message.into(), job_ids: Vec::new(), stored: 0 }))
    }

    pub(crate) fn config(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Config, message)
    }

    pub(crate) fn invalid_job(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidJob, message)
    }

    /// The error with which enqueue middleware refuses a job.
    pub fn rejected(reason: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Rejected, reason.to_string())
    }

    /// The kind of failure.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The jobs that may or may not be stored after [`ErrorKind::OutcomeUnknown`] or
    /// [`ErrorKind::NotReplicated`].
    pub fn job_ids(&self) -> &[String] {
        &self.0.job_ids
    }

    /// How many jobs, from the start of a bulk enqueue, were stored or found to be duplicates
    /// before it failed.
    pub fn stored(&self) -> usize {
        self.0.stored
    }

    /// Whether the fault lies in reaching Redis, rather than in one request.
    pub(crate) fn is_lost_contact(&self) -> bool {
        matches!(self.kind(), ErrorKind::Unavailable | ErrorKind::OutcomeUnknown)
    }

    /// Whether Redis or the operating system refuses one more connection.
    pub(crate) fn is_short_of_connections(&self) -> bool {
        ["max number of clients", "Too many open files"]
            .iter()
            .any(|cause| self.0.message.contains(cause))
    }

    pub(crate) fn context(mut self, context: impl fmt::Display) -> Self {
        self.0.message = format!("{context}: {}", self.0.message);
        self
    }

    pub(crate) fn with_kind(mut self, kind: ErrorKind) -> Self {
        self.0.kind = kind;
        self
    }

    pub(crate) fn with_job_ids(mut self, job_ids: Vec<String>) -> Self {
        self.0.job_ids = job_ids;
        self
    }

    pub(crate) fn with_stored(mut self, stored: usize) -> Self {
        self.0.stored = stored;
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

// `fn main() -> Result<()>` prints this form, so it reads as a sentence too.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({:?})", self.0.message, self.0.kind)
    }
}

impl std::error::Error for Error {}
