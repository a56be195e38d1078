//! `retry`, which with `--args` repairs one job.

use std::path::Path;

use reverk::admin::{Admin, JobInfo, Place};

use super::bulk::Change;
use super::change::{self, ChangeArgs};
use crate::failure::{Exit, Failure, Result};
use crate::terminal::Output;

#[derive(clap::Args)]
pub struct RetryArgs {
    #[command(flatten)]
    jobs: ChangeArgs,
    /// Repair one job: run it with these arguments, a JSON array or - for standard input. It keeps
    /// its id, its batch, its dependants and its turn
    #[arg(long, value_name = "JSON")]
    args: Option<String>,
}

pub fn retry(admin: &Admin, out: &Output, RetryArgs { jobs, args }: RetryArgs) -> Result {
    let Some(args) = args else { return change::apply(admin, out, Change::Retry, jobs) };
    let id = jobs.only_id().ok_or_else(|| {
        Failure::new(Exit::BadInput, "--args repairs one job: give its id, and no place or filter")
    })?;
    let args = if args == "-" { crate::transfer::read_text(Path::new("-"))? } else { args };
    let entry = change::find(admin, Change::Retry, id)?;
    let dead = (*entry.place() == Place::Dead).then(|| JobInfo::from(entry.clone()));
    let followers = admin.followers(dead.as_slice())?;
    if !admin.repair(&entry, &args).map_err(Failure::of_write)? {
        let message = format!("job {id} has just moved on, and has the arguments that it had");
        return Err(Failure::new(Exit::NotFound, message));
    }
    Change::Retry.report(out, 1, followers)
}
