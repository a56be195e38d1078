//! `list`.

use std::time::SystemTime;

use reverk::JobState;
use reverk::admin::{Admin, JobInfo};
use serde::Serialize;

use super::view::JobJson;
use crate::failure::Result;
use crate::filter::FilterArgs;
use crate::scope::{PLACE_HELP, Scope, size_of};
use crate::terminal::Column::{Name, Number, Text};
use crate::terminal::{self, Cell, Output, Table, Tone, count, grouped};
use crate::times;

#[derive(clap::Args)]
pub struct ListArgs {
    #[arg(help = PLACE_HELP)]
    place: Scope,
    #[command(flatten)]
    filter: FilterArgs,
    /// The most jobs to list
    #[arg(short = 'n', long, value_name = "N", default_value_t = 25)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    limit: u32,
    /// Leave out the first N matching jobs
    #[arg(long, value_name = "N", default_value_t = 0)]
    offset: u64,
}

#[derive(Serialize)]
struct Listing<'a> {
    jobs: Vec<JobJson<'a>>,
    total: u64,
    next_offset: Option<u64>,
}

pub fn list(admin: &Admin, out: &Output, args: ListArgs) -> Result {
    let ListArgs { place: scope, filter, limit, offset } = args;
    let places = scope.places(admin)?;
    let total = size_of(admin, &places)?;
    let (mut entries, mut next_offset) = (Vec::new(), None);
    let matching =
        places.iter().flat_map(|place| admin.entries(place).matching(filter.to_filter()));
    for (position, entry) in (0..).zip(matching) {
        let entry = entry?;
        if entries.len() == limit as usize {
            next_offset = Some(position);
            break;
        }
        if position >= offset {
            entries.push(entry);
        }
    }
    let entries = admin.describe(entries)?;
    if out.is_json {
        let jobs = entries.iter().map(JobJson::new).collect();
        return out.json(&Listing { jobs, total, next_offset });
    }
    if entries.is_empty() {
        terminal::note(match (total, offset) {
            (0, _) => format!("There are no jobs in {scope}."),
            (_, 0) => format!("No match among the {} in {scope}.", count(total, "job")),
            _ => format!("There are no more than {} in {scope}.", count(offset, filter.noun())),
        });
        return Ok(());
    }
    out.table(&table(&scope, &entries, admin.now()?))?;
    if let Some(next) = next_offset {
        let (shown, total) = (count(limit.into(), filter.noun()), grouped(total));
        terminal::note(format!(
            "Listed {shown} of {total} in {scope}. For more, add --offset {next}."
        ));
    }
    Ok(())
}

fn table(scope: &Scope, jobs: &[JobInfo], now: SystemTime) -> Table {
    let when = match scope.state() {
        JobState::Dead => "DIED",
        JobState::Enqueued => "ENQUEUED",
        JobState::Blocked => "BLOCKED",
        _ => "DUE",
    };
    let entries = || jobs.iter().filter_map(|job| Some((job, job.entry.as_ref()?)));
    let has_errors = entries().any(|(_, entry)| entry.error().is_some());
    let is_blocked = scope.state() == JobState::Blocked;
    let mut columns = vec![Name("ID"), Text("QUEUE"), Number(when), Text("JOB")];
    columns.extend(is_blocked.then_some(Text("WAITS FOR")));
    columns.extend(has_errors.then_some(Text("ERROR")));
    let mut table = Table::new(columns);
    for (job, entry) in entries() {
        let at = entry.at().or(entry.job().and_then(|job| job.enqueued_at));
        let mut row = vec![
            entry.id().into(),
            Cell::or_dash(entry.queue()),
            Cell::or_dash(at.map(|at| times::relative(at, now))),
            match entry.job() {
                Some(job) => {
                    let tags: String = job.tags.iter().map(|tag| format!(" #{tag}")).collect();
                    format!("{}{tags} {}", job.own_class(), job.own_args_json()).into()
                }
                None => Cell::new("(unreadable)", Tone::Bad),
            },
        ];
        let messages = job.awaited_messages.iter().map(|name| format!("the message {name}"));
        let waits = Vec::from_iter(job.waits_for.iter().cloned().chain(messages));
        row.extend(is_blocked.then(|| waits.join(", ").into()));
        row.extend(has_errors.then(|| Cell::or_dash(entry.error())));
        table.row(row);
    }
    table
}
