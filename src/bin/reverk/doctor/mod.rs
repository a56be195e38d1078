//! `doctor`: what could lose or strand jobs, and what to do about it.

mod batches;
mod dead;
mod finding;
mod fleet;
mod server;
mod shards;
mod stranded;
mod verk;

use reverk::admin::{Admin, Orphan};
use serde_json::json;

use self::finding::{Finding, Status};
use crate::failure::{Exit, Failure, Result};
use crate::terminal::{self, Cell, Column, Consent, Output, Table, Tone, count};

#[derive(clap::Args)]
pub struct DoctorArgs {
    /// Put the jobs of in-progress lists that no registered node owns back into their queues
    #[arg(long)]
    restore_orphans: bool,
    /// The queue of the lists whose key could be read in more than one way; may be repeated
    #[arg(long, value_name = "QUEUE", requires = "restore_orphans")]
    queue: Vec<String>,
    /// Let statuses and sequences go on whose job an older worker has ended without telling them
    #[arg(long)]
    release_stranded: bool,
    #[command(flatten)]
    consent: Consent,
}

pub fn run(admin: &Admin, out: &Output, args: DoctorArgs) -> Result {
    let admin = &admin.reachable()?;
    let mut findings = match admin.shard_count() {
        1 => server::examine(admin)?,
        _ => shards::examine(admin)?,
    };
    let restored = if args.restore_orphans { restore(admin, &args)? } else { 0 };
    let orphans = admin.orphans()?;
    findings.extend(fleet::examine(admin, &orphans)?);
    let mut released = 0;
    // These need the nodes' reports, which are on shard 0.
    if !admin.is_missing(0) {
        if args.release_stranded {
            released = stranded::release(admin, &args.consent)?;
        }
        let found = admin.check_stranded()?;
        findings.extend(verk::examine(admin, &found)?);
        findings.extend(stranded::examine(&found));
        findings.extend(batches::examine(admin)?);
        findings.extend(dead::examine(admin)?);
    }

    let problems = findings.iter().filter(|finding| finding.status == Status::Problem).count();
    if out.is_json {
        let orphan =
            |list: &Orphan| json!({ "queue": list.queue, "node": list.node, "jobs": list.jobs });
        out.json(&json!({
            "healthy": problems == 0,
            "findings": findings,
            "orphans": Vec::from_iter(orphans.iter().map(orphan)),
            "restored": restored,
            "released": released,
        }))?;
    } else {
        if args.restore_orphans {
            out.line(format!("Put {} back.", count(restored, "job")))?;
        }
        if args.release_stranded {
            out.line(format!("Released what waited for {}.", count(released, "job")))?;
        }
        out.table(&table(&findings))?;
    }
    match problems {
        0 => Ok(()),
        _ => Err(Failure::new(
            Exit::Unhealthy,
            format!("found {}", count(problems as u64, "problem")),
        )),
    }
}

fn restore(admin: &Admin, DoctorArgs { queue, consent, .. }: &DoctorArgs) -> Result<u64> {
    // One that stays ambiguous is left, and the findings then ask which queue is meant.
    let settle = |orphan: Orphan| match orphan.is_ambiguous() {
        true => queue.iter().find_map(|queue| orphan.of_queue(queue)),
        false => Some(orphan),
    };
    let orphans = Vec::from_iter(admin.orphans()?.into_iter().filter_map(settle));
    if orphans.is_empty() {
        return Ok(0);
    }
    if !consent.is_given() {
        for orphan in &orphans {
            terminal::note(fleet::describe(orphan));
        }
        terminal::warn(
            "a running Verk node with a fixed id looks the same, and its jobs would run twice",
        );
    }
    let jobs = count(orphans.iter().map(|orphan| orphan.jobs).sum(), "job");
    consent.ask(&format!("put {jobs} back to be run"))?;
    orphans.iter().map(|orphan| admin.restore(orphan)).sum::<reverk::Result<u64>>().map_err(
        |error| {
            Failure::new(Exit::Incomplete, error).detail("No job is lost: run the command again.")
        },
    )
}

fn table(findings: &[Finding]) -> Table {
    let mut table = Table::new([Column::Name(""), Column::Name(""), Column::Prose("")]);
    for finding in findings {
        let status = match finding.status {
            Status::Ok => Cell::new("ok", Tone::Good),
            Status::Unknown => "unknown".into(),
            Status::Warning => Cell::new("warning", Tone::Caution),
            Status::Problem => Cell::new("problem", Tone::Bad),
        };
        table.row([status, finding.check.into(), (&finding.message).into()]);
        if let Some(advice) = finding.advice {
            table.row(["".into(), "".into(), advice.into()]);
        }
    }
    table
}
