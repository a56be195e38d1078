//! Why a command failed, and the exit code that says so.

use std::fmt::Display;

use reverk::ErrorKind;

pub type Result<T = (), E = Failure> = std::result::Result<T, E>;

/// Scripts rely on these numbers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Exit {
    Failed = 1,
    BadInput = 2,
    NotFound = 3,
    Unreachable = 4,
    Incomplete = 5,
    NotConfirmed = 6,
    Unhealthy = 7,
    /// The job that was waited for has ended otherwise than in success.
    Unsuccessful = 8,
    TimedOut = 9,
}

#[derive(Debug)]
pub struct Failure {
    pub exit: Exit,
    pub message: String,
    pub details: Vec<String>,
}

impl Failure {
    pub fn new(exit: Exit, message: impl Display) -> Self {
        Self { exit, message: message.to_string(), details: Vec::new() }
    }

    /// For a request that writes, where a lost answer leaves the outcome in doubt.
    pub fn of_write(error: reverk::Error) -> Self {
        match error.kind() {
            ErrorKind::OutcomeUnknown | ErrorKind::NotReplicated => {
                Self::new(Exit::Incomplete, error)
            }
            _ => error.into(),
        }
    }

    /// What was not found may be where nobody could look.
    pub fn in_part(self) -> Self {
        Self {
            exit: if self.exit == Exit::NotFound { Exit::Incomplete } else { self.exit },
            ..self
        }
    }

    /// Adds a line below the message.
    pub fn detail(mut self, line: impl Display) -> Self {
        self.details.push(line.to_string());
        self
    }
}

impl From<reverk::Error> for Failure {
    fn from(error: reverk::Error) -> Self {
        let exit = match error.kind() {
            ErrorKind::Config | ErrorKind::InvalidJob => Exit::BadInput,
            ErrorKind::Unavailable | ErrorKind::OutcomeUnknown => Exit::Unreachable,
            ErrorKind::UnknownJob | ErrorKind::JobEnded => Exit::NotFound,
            _ => Exit::Failed,
        };
        Self::new(exit, error)
    }
}
