//! `wait` and `cancel`.

use std::time::Duration;

use reverk::admin::Admin;
use reverk::{ErrorKind, JobState};
use serde::Serialize;
use serde_json::value::RawValue;

use crate::failure::{Exit, Failure, Result};
use crate::terminal::{self, Output};
use crate::times;

#[derive(clap::Args)]
pub struct WaitArgs {
    /// The id of a tracked job
    id: String,
    /// Give up after this long, such as 5s or 10m [default: never]
    #[arg(long, value_name = "DURATION", value_parser = times::parse_duration)]
    timeout: Option<Duration>,
}

#[derive(clap::Args)]
pub struct CancelArgs {
    /// The ids of tracked jobs
    #[arg(required = true, value_name = "ID")]
    ids: Vec<String>,
}

#[derive(Default, Serialize)]
struct Tally<'a> {
    cancelled: Vec<&'a str>,
    /// Those that are running, and have been asked to stop.
    stopping: Vec<&'a str>,
    ended: Vec<&'a str>,
    unknown: Vec<&'a str>,
}

pub fn wait(admin: &Admin, out: &Output, WaitArgs { id, timeout }: WaitArgs) -> Result {
    let (client, id) = (admin.client(), id.trim());
    // `wait` would sit out an outage, and so a mistyped address too.
    client.status(id)?;
    let status = client.wait(id, timeout.unwrap_or(Duration::MAX))?;
    let (state, error) = (status.state(), status.error());
    let failure = match state {
        JobState::Succeeded => return out.json(&status.result::<Box<RawValue>>()?),
        _ if status.is_ended() => {
            Failure::new(Exit::Unsuccessful, format!("job {id} did not succeed: it is {state}"))
        }
        _ => {
            let waited = times::exact(timeout.unwrap_or_default());
            let message = format!("job {id} has not ended within {waited}: its state is {state}");
            Failure::new(Exit::TimedOut, message)
        }
    };
    Err(error.into_iter().flat_map(str::lines).fold(failure, Failure::detail))
}

pub fn cancel(admin: &Admin, out: &Output, CancelArgs { ids }: CancelArgs) -> Result {
    let (client, mut tally, mut faults) = (admin.client(), Tally::default(), Vec::new());
    for id in ids.iter().map(|id| id.trim()) {
        let is_tracked = client.status(id)?.is_some();
        let followers =
            admin.followers(&if is_tracked { admin.find_all(id)? } else { Vec::new() })?;
        let was_live = match client.cancel(id) {
            Err(error) if error.kind() == ErrorKind::UnknownJob => {
                tally.unknown.push(id);
                faults.push(error.to_string());
                continue;
            }
            answer => answer.map_err(Failure::of_write)?,
        };
        let (list, sentence) = match client.status(id)?.map(|status| status.state()) {
            None | Some(JobState::Cancelled) => (&mut tally.cancelled, format!("Cancelled {id}.")),
            Some(_) if was_live => (&mut tally.stopping, format!("Asked {id} to stop.")),
            Some(state) => {
                tally.ended.push(id);
                faults.push(format!("job {id} has already ended: its state is {state}"));
                continue;
            }
        };
        list.push(id);
        if followers.jobs > 0 {
            terminal::note(format!("The cancel reaches {followers} that waited for {id}."));
        }
        if !out.is_json {
            out.line(sentence)?;
        }
    }
    if out.is_json {
        out.json(&tally)?;
    }
    let mut faults = faults.into_iter();
    let Some(first) = faults.next() else { return Ok(()) };
    Err(faults.fold(Failure::new(Exit::NotFound, first), Failure::detail))
}
