//! `sequences`.

use reverk::JobState;
use reverk::admin::{Admin, Cursor, JobInfo, Page, SequenceInfo};
use serde::Serialize;
use serde_json::json;
use serde_json::value::RawValue;

use crate::failure::{Exit, Failure, Result};
use crate::terminal::{
    self, Cell, Column, Consent, Output, Table, Tone, count, grouped, printable_json,
};

#[derive(clap::Args)]
pub struct SequencesArgs {
    /// List the jobs of this sequence
    key: Option<String>,
    /// Only sequences with this text, in any case, in their key
    #[arg(long, conflicts_with = "key")]
    text: Option<String>,
    /// The most rows to show
    #[arg(short = 'n', long, value_name = "N", default_value_t = 50)]
    limit: usize,
    /// Delete the sequence's blocked jobs
    #[arg(long, requires = "key", conflicts_with = "limit")]
    clear: bool,
    #[command(flatten)]
    consent: Consent,
}

#[derive(Serialize)]
struct JobJson<'a> {
    id: &'a str,
    state: &'static str,
    class: Option<&'a str>,
    queue: Option<&'a str>,
    args: Option<&'a RawValue>,
    is_blocked: bool,
}

pub fn run(admin: &Admin, out: &Output, args: SequencesArgs) -> Result {
    let Some(key) = &args.key else {
        return list(admin, out, &args.text.unwrap_or_default(), args.limit);
    };
    let (counted_at, total) = (admin.now()?, admin.sequence(key, Cursor::default(), 0)?.total);
    if total == 0 {
        return Err(Failure::new(Exit::NotFound, format!("the sequence \"{key}\" has no jobs")));
    }
    if !args.clear {
        return list_jobs(admin, out, key, total, args.limit);
    }
    args.consent
        .ask(&format!("delete {} of the sequence {key}", count(total - 1, "blocked job")))?;
    let deleted = admin.clear_sequence(key, counted_at).map_err(Failure::of_write)?;
    out.outcome(&json!({ "deleted": deleted }), format!("Deleted {}.", count(deleted, "job")))
}

fn list(admin: &Admin, out: &Output, text: &str, limit: usize) -> Result {
    let Page { entries, total, .. } = admin.sequences(text, Cursor::default(), limit)?;
    if out.is_json {
        let row = |it: &SequenceInfo| json!({ "key": it.key, "first": it.first, "blocked": it.blocked, "halted": it.is_halted });
        let sequences = Vec::from_iter(entries.iter().map(row));
        return out.json(&json!({ "total": total, "sequences": sequences }));
    }
    if total == 0 {
        return out.line(if text.is_empty() {
            "No sequence has jobs."
        } else {
            "No sequence matches."
        });
    }
    let (name, number) = (Column::Name, Column::Number);
    let mut table =
        Table::new([name("SEQUENCE"), number("BLOCKED"), name("FIRST JOB"), name("STATE")]);
    for SequenceInfo { key, first, blocked, is_halted, .. } in &entries {
        let state = if *is_halted { Cell::new("halted", Tone::Bad) } else { "active".into() };
        table.row([key.into(), grouped(*blocked).into(), first.into(), state]);
    }
    print(out, &table, entries.len(), total)
}

fn list_jobs(admin: &Admin, out: &Output, key: &str, total: u64, limit: usize) -> Result {
    let (mut jobs, mut next) = (Vec::<JobInfo>::new(), Some(Cursor::default()));
    while let Some(from) = next.filter(|_| jobs.len() < limit) {
        let page = admin.sequence(key, from, limit - jobs.len())?;
        next = page.after;
        jobs.extend(page.entries);
    }
    if out.is_json {
        #[derive(Serialize)]
        struct Listing<'a> {
            total: u64,
            jobs: Vec<JobJson<'a>>,
        }
        let rows = jobs.iter().map(|info| JobJson {
            id: &info.id,
            state: info.state.as_str(),
            class: info.job.as_ref().map(|job| &*job.class).or(info.class()),
            queue: info.queue(),
            args: info.job.as_ref().and_then(|job| serde_json::from_str(&job.args_json).ok()),
            is_blocked: info.state == JobState::Blocked,
        });
        return out.json(&Listing { total, jobs: rows.collect() });
    }
    let names = ["ID", "TURN", "CLASS", "QUEUE", "STATE"].map(Column::Name);
    let mut table = Table::new([&names[..], &[Column::Text("ARGUMENTS")]].concat());
    for (offset, info) in jobs.iter().enumerate() {
        let turn = if offset == 0 { "now".to_owned() } else { format!("+{offset}") };
        table.row([
            (&info.id).into(),
            turn.into(),
            Cell::or_dash(info.class()),
            Cell::or_dash(info.queue()),
            Cell::new(
                info.state.as_str(),
                if info.halts_sequence { Tone::Bad } else { Tone::Plain },
            ),
            Cell::or_dash(
                info.job.as_ref().map(|job| printable_json(job.own_args_json()).into_owned()),
            ),
        ]);
    }
    print(out, &table, jobs.len(), total)
}

fn print(out: &Output, table: &Table, shown: usize, total: u64) -> Result {
    out.table(table)?;
    if (shown as u64) < total {
        terminal::note(format!("These are {shown} of {}; --limit shows more.", grouped(total)));
    }
    Ok(())
}
