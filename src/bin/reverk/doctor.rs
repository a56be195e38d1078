//! `doctor`: what could lose or strand jobs, and what to do about it.

use reverk::admin::{Admin, Finding, Orphan, Severity, Stranded, StrandedCheck};
use serde_json::json;

use crate::failure::{Exit, Failure, Result};
use crate::terminal::{self, Cell, Column, Consent, Output, Table, Tone, count};

const NAMED: usize = 10;

#[derive(clap::Args)]
pub struct DoctorArgs {
    /// Put the jobs of in-progress lists that no registered node owns back into their queues
    #[arg(long)]
    restore_orphans: bool,
    /// The queue of the lists whose key could be read in more than one way; may be repeated
    #[arg(long, value_name = "QUEUE", requires = "restore_orphans")]
    queue: Vec<String>,
    /// End, as failed, the jobs that another program has removed, so that nothing waits for them any more
    #[arg(long)]
    release_stranded: bool,
    /// End them as succeeded instead: all of them, or those with these ids
    #[arg(long, value_name = "ID", num_args = 0.., requires = "release_stranded")]
    as_succeeded: Option<Vec<String>>,
    #[command(flatten)]
    consent: Consent,
}

pub fn run(admin: &Admin, out: &Output, args: DoctorArgs) -> Result {
    let admin = &admin.reachable()?;
    let restored = if args.restore_orphans { restore(admin, &args)? } else { 0 };
    let released = if args.release_stranded { release(admin, &args)? } else { 0 };
    let findings = admin.examine()?;

    let problems = findings.iter().filter(|finding| finding.severity == Severity::Problem).count();
    if out.is_json {
        let orphan =
            |list: &Orphan| json!({ "queue": list.queue, "node": list.node, "jobs": list.jobs });
        let finding = |Finding { check, severity, message, remedy, .. }: &Finding| json!({ "check": check, "status": severity.as_str(), "message": message, "advice": remedy });
        out.json(&json!({
            "healthy": problems == 0,
            "findings": Vec::from_iter(findings.iter().map(finding)),
            "orphans": Vec::from_iter(admin.orphans()?.iter().map(orphan)),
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
            terminal::note(orphan.to_string());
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

fn release(admin: &Admin, DoctorArgs { as_succeeded, consent, .. }: &DoctorArgs) -> Result<u64> {
    let StrandedCheck { stranded, hidden_queues, .. } = admin.check_stranded()?;
    let is_gone = |id: &String| stranded.iter().any(|job| job.id == *id && !job.is_dead);
    if let Some(id) = as_succeeded.iter().flatten().find(|id| !is_gone(id)) {
        let message = format!("{id} is not a job that has gone without a trace");
        return Err(Failure::new(Exit::NotFound, message).detail("Nothing was changed."));
    }
    let has_succeeded = |job: &Stranded| {
        !job.is_dead
            && as_succeeded.as_ref().is_some_and(|ids| ids.is_empty() || ids.contains(&job.id))
    };
    if !stranded.is_empty() {
        if !consent.is_given() {
            stranded.iter().take(NAMED).for_each(|job| terminal::note(job.to_string()));
            terminal::warn("a job that one of Sidekiq's workers is running now looks the same");
        }
        let succeeded = stranded.iter().filter(|job| has_succeeded(job)).count() as u64;
        let failed = count(stranded.len() as u64 - succeeded, "job");
        consent.ask(&format!("end {failed} as failed and {succeeded} as succeeded"))?;
    }
    for queue in hidden_queues {
        admin.register_queue(&queue).map_err(Failure::of_write)?;
        terminal::note(format!("The queue {queue} is listed again."));
    }
    let ends = stranded.iter().map(|job| match has_succeeded(job) {
        true => admin.release_stranded(&job.clone().succeeded()),
        false => admin.release_stranded(job),
    });
    ends.map(|end| end.map(u64::from)).sum::<reverk::Result<u64>>().map_err(Failure::of_write)
}

fn table(findings: &[Finding]) -> Table {
    let mut table = Table::new([Column::Name(""), Column::Name(""), Column::Prose("")]);
    for finding in findings {
        let tone = match finding.severity {
            Severity::Ok => Tone::Good,
            Severity::Warning => Tone::Caution,
            Severity::Problem => Tone::Bad,
            _ => Tone::Plain,
        };
        let status = Cell::new(finding.severity.as_str(), tone);
        table.row([status, finding.check.into(), (&finding.message).into()]);
        if let Some(remedy) = finding.remedy {
            table.row(["".into(), "".into(), remedy.into()]);
        }
    }
    table
}
