//! Saying why a command failed.

use std::process::ExitCode;

use super::remarks::note;
use crate::failure::{Exit, Failure};

pub fn report(Failure { exit, message, details }: Failure) -> ExitCode {
    note(format!("error: {message}"));
    for line in details {
        note(format!("  {line}"));
    }
    ExitCode::from(exit as u8)
}

/// clap repeats what was typed, which may be a job's text or a URL with a password in it.
pub fn report_usage(error: &clap::Error) -> ExitCode {
    let mut message = error.to_string();
    for argument in std::env::args_os().filter_map(|argument| argument.into_string().ok()) {
        if let Some((_, address)) = argument.split_once("://") {
            message = message.replace(&format!("://{address}"), "://***");
        }
    }
    message.lines().for_each(note);
    ExitCode::from(Exit::BadInput as u8)
}
