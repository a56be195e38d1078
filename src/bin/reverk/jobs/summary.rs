//! `summary`.

use reverk::admin::{Admin, Place, SummaryLine};
use serde_json::json;

use crate::failure::{Exit, Failure, Result};
use crate::filter::FilterArgs;
use crate::scope::Scope;
use crate::terminal::Column::{Name, Number, Rest};
use crate::terminal::{self, Cell, Output, Table, count, grouped};
use crate::times;

#[derive(clap::Args)]
pub struct SummaryArgs {
    /// dead or retry
    #[arg(default_value = "dead")]
    place: Scope,
    #[command(flatten)]
    filter: FilterArgs,
}

pub fn summary(
    admin: &Admin,
    out: &Output,
    SummaryArgs { place: scope, filter }: SummaryArgs,
) -> Result {
    let Scope::One(place @ (Place::Dead | Place::Retry)) = &scope else {
        return Err(Failure::new(
            Exit::BadInput,
            "a summary is of failed jobs: expected dead or retry",
        ));
    };
    let spinner = terminal::spinner("Counting");
    let summary = admin.summarize(place, &filter.to_filter(), u64::MAX)?;
    drop(spinner);
    if out.is_json {
        let line = |line: &SummaryLine| {
            let (first_at, last_at) =
                (line.first_at.map(times::epoch), line.last_at.map(times::epoch));
            json!({
                "class": line.class, "cause": line.cause, "jobs": line.jobs,
                "first_at": first_at, "last_at": last_at,
            })
        };
        let lines = Vec::from_iter(summary.lines.iter().map(line));
        return out.json(&json!({ "lines": lines, "others": summary.others }));
    }
    if summary.lines.is_empty() && summary.others == 0 {
        terminal::note(format!("There are no {}s in {scope}.", filter.noun()));
        return Ok(());
    }
    let (is_dead, now) = (*place == Place::Dead, admin.now()?);
    let when = if is_dead { "LAST DIED" } else { "NEXT DUE" };
    // A cause is never cut short, so that it can be copied into --cause.
    let mut table = Table::new([Number("JOBS"), Number(when), Name("CLASS"), Rest("CAUSE")]);
    for line in &summary.lines {
        let at = if is_dead { line.last_at } else { line.first_at };
        table.row([
            grouped(line.jobs).into(),
            Cell::or_dash(at.map(|at| times::relative(at, now))),
            Cell::or_dash(line.class.as_deref()),
            line.cause.as_str().into(),
        ]);
    }
    out.table(&table)?;
    if summary.others > 0 {
        terminal::note(format!("{} failed in other ways.", count(summary.others, "more job")));
    }
    terminal::note("To list, retry or delete the jobs of a line, give its --class and --cause.");
    Ok(())
}
