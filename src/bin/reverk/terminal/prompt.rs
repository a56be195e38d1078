//! Asking before a change that cannot be undone.

use std::io::{self, IsTerminal, Write};

use super::printable;
use crate::failure::{Exit, Failure, Result};

#[derive(clap::Args)]
pub struct Consent {
    /// Go ahead without asking
    #[arg(short, long)]
    yes: bool,
}

impl Consent {
    pub fn is_given(&self) -> bool {
        self.yes
    }

    /// `action` completes "this would …". Only a person may answer: piped input is never a yes.
    pub fn ask(&self, action: &str) -> Result {
        if self.yes {
            return Ok(());
        }
        if !io::stdin().is_terminal() {
            let message = format!("this would {action}, and there is no terminal to ask on");
            return Err(Failure::new(Exit::NotConfirmed, message).detail("Add --yes to go ahead."));
        }
        let mut answer = String::new();
        let asked = write!(io::stderr(), "This will {}. Go ahead? [y/N] ", printable(action))
            .and_then(|()| io::stdin().read_line(&mut answer));
        if !answer.ends_with('\n') {
            super::note("");
        }
        match (asked, answer.trim().to_lowercase().as_str()) {
            (Ok(_), "y" | "yes") => Ok(()),
            _ => Err(Failure::new(Exit::NotConfirmed, "not confirmed, so nothing was changed")),
        }
    }
}
