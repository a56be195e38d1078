//! Everything that reaches the user. Results go to standard output and remarks to standard error,
//! and users' text is escaped on the way.

mod errors;
mod escape;
mod prompt;
mod remarks;
mod table;
mod words;

use std::env;
use std::io::{self, IsTerminal, Write};

use serde::Serialize;

pub use errors::{report, report_usage};
pub use escape::{printable, printable_json};
pub use prompt::Consent;
pub use remarks::{note, progress, spinner, warn};
pub use table::{Cell, Column, Table, Tone};
pub use words::{count, grouped};

use crate::failure::{Exit, Failure, Result};

/// Standard output.
pub struct Output {
    pub is_json: bool,
    /// `None` when the output is not a terminal.
    width: Option<u16>,
    has_color: bool,
}

impl Output {
    pub fn new(is_json: bool) -> Self {
        let is_terminal = io::stdout().is_terminal();
        let size = terminal_size::terminal_size().filter(|_| is_terminal);
        let refuses_color = env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty())
            || env::var_os("TERM").is_none_or(|term| term == "dumb");
        Self {
            is_json,
            width: size.map(|(width, _)| width.0),
            has_color: is_terminal && !refuses_color,
        }
    }

    pub fn line(&self, text: impl AsRef<str>) -> Result {
        self.write(&format!("{}\n", printable(text.as_ref())))
    }

    pub fn table(&self, table: &Table) -> Result {
        self.write(&table.render(self.width, self.has_color))
    }

    pub fn json(&self, value: &impl Serialize) -> Result {
        let json =
            serde_json::to_string(value).map_err(|error| Failure::new(Exit::Failed, error))?;
        self.write(&format!("{}\n", printable_json(&json)))
    }

    /// Prints what a command did: `json` for scripts, or `sentence` for people.
    pub fn outcome(&self, json: &impl Serialize, sentence: impl AsRef<str>) -> Result {
        if self.is_json { self.json(json) } else { self.line(sentence) }
    }

    /// Writes text that needs no escaping. A reader that has seen enough is no failure.
    pub fn write(&self, text: &str) -> Result {
        let mut stdout = io::stdout().lock();
        match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                Err(Failure::new(Exit::Failed, format!("cannot write the output: {error}")))
            }
            _ => Ok(()),
        }
    }
}
