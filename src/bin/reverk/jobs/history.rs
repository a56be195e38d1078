//! `history`.

use reverk::JobState;
use reverk::admin::{Admin, JobInfo};
use serde::Serialize;

use super::status::StatusJson;
use super::view::{self, JobJson};
use crate::failure::Result;
use crate::terminal::Column::{Name, Number, Text};
use crate::terminal::{self, Cell, Output, Table, Tone};
use crate::times;

#[derive(clap::Args)]
pub struct HistoryArgs {
    /// The tag that the jobs were enqueued with, such as customer:42
    #[arg(long, value_name = "TEXT")]
    tag: String,
    /// The most jobs to list, up to 1000
    #[arg(short = 'n', long, value_name = "N", default_value_t = 100)]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=1000))]
    limit: u16,
}

#[derive(Serialize)]
struct History<'a> {
    jobs: Vec<Told<'a>>,
}

#[derive(Serialize)]
struct Told<'a> {
    #[serde(flatten)]
    job: JobJson<'a>,
    #[serde(flatten)]
    status: StatusJson<'a>,
}

pub fn history(admin: &Admin, out: &Output, HistoryArgs { tag, limit }: HistoryArgs) -> Result {
    let jobs = admin.tagged(&tag, limit.into())?;
    if out.is_json {
        let tell = |job| Told { job: JobJson::new(job), status: StatusJson::new(job) };
        return out.json(&History { jobs: jobs.iter().map(tell).collect() });
    }
    if jobs.is_empty() {
        terminal::note(format!(
            "No job has the tag \"{}\". A job that has ended is kept for a day, unless it names another retention.",
            tag.trim()
        ));
        return Ok(());
    }
    out.table(&table(&jobs, admin.now()?))?;
    if jobs.len() == usize::from(limit) && limit < 1000 {
        terminal::note(format!("These are the latest {limit}: raise --limit for more."));
    }
    Ok(())
}

fn table(jobs: &[JobInfo], now: std::time::SystemTime) -> Table {
    let mut table = Table::new([
        Name("ID"),
        Name("STATE"),
        Number("ENQUEUED"),
        Number("ATTEMPT"),
        Text("JOB"),
        Text("ERROR"),
    ]);
    for info in jobs {
        let status = info.status.as_ref();
        let args = info.job.as_ref().map_or("", |job| job.own_args_json());
        table.row([
            (&info.id).into(),
            match info.state {
                JobState::Dead | JobState::Discarded => Cell::new(info.state.as_str(), Tone::Bad),
                state => state.as_str().into(),
            },
            Cell::or_dash(status.and_then(|it| it.created_at()).map(|at| times::relative(at, now))),
            Cell::or_dash(status.filter(|it| it.attempt() > 0).map(|it| it.attempt().to_string())),
            format!("{} {args}", info.class().unwrap_or_default()).into(),
            Cell::or_dash(view::error(info)),
        ]);
    }
    table
}
