//! `import`.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use reverk::admin::{Admin, Imported};
use reverk::{ErrorKind, NewJob};
use serde::Serialize;
use serde_json::value::RawValue;

use super::records::{self, Record};
use super::text_file::{name_of, read_text};
use crate::failure::{Exit, Failure, Result};
use crate::terminal::{self, Output, count, grouped};

const FAULTS_SHOWN: usize = 10;

#[derive(clap::Args)]
pub struct ImportArgs {
    /// JSON Lines as `export` writes them, or a JSON array of jobs; - for standard input
    #[arg(default_value = "-")]
    file: PathBuf,
    /// Check the file, and enqueue nothing
    #[arg(long)]
    dry_run: bool,
    /// Leave out the first N lines, to finish an import that was cut short
    #[arg(long, value_name = "N", default_value_t = 0)]
    skip: usize,
}

/// Kept as text until it is sent, which takes a fraction of the memory of a `NewJob`.
struct Checked<'a> {
    line: usize,
    json: Cow<'a, str>,
    /// An export also has lines for batches, and for jobs that have ended.
    is_job: bool,
}

#[derive(Default, Serialize)]
struct Tally {
    total: usize,
    skipped: usize,
    imported: usize,
    duplicates: usize,
    /// Lines that were stored, and are no jobs.
    #[serde(skip)]
    records: usize,
    in_doubt: usize,
}

pub fn import(admin: &Admin, out: &Output, args: ImportArgs) -> Result {
    let (name, text) = (name_of(&args.file), read_text(&args.file)?);
    let jobs = check_all(admin, &name, records::split(&text))?;
    if jobs.is_empty() {
        terminal::warn(format!("{name} has no jobs"));
    }
    let all_jobs = count(jobs.iter().filter(|it| it.is_job).count() as u64, "job");
    let Some(wanted) = jobs.get(args.skip..) else {
        let message = format!("cannot skip {}: {name} has {all_jobs}", args.skip);
        return Err(Failure::new(Exit::BadInput, message));
    };
    let mut tally = Tally { total: jobs.len(), skipped: args.skip, ..Tally::default() };
    if args.dry_run {
        return out.outcome(
            &tally,
            format!("Checked {all_jobs} and found no fault. Nothing was imported."),
        );
    }
    if let Err(error) = send(admin, wanted, &mut tally) {
        if out.is_json {
            out.json(&tally)?;
        }
        return Err(cut_short(error, &jobs, &tally));
    }
    let mut sentence = format!("Imported {}.", count(tally.imported as u64, "job"));
    if tally.duplicates > 0 {
        let goes_by_id =
            |job: &Checked<'_>| !job.json.contains("\"unique\"") && job.json.contains("\"reverk\"");
        let noun = if wanted.iter().any(goes_by_id) { "job" } else { "unique job" };
        let unique = count(tally.duplicates as u64, noun);
        sentence += &format!(" Left out {unique} that Redis already had.");
    }
    out.outcome(&tally, sentence)
}

/// All the jobs of a file, unless any has a fault.
pub fn read_jobs(admin: &Admin, file: &Path) -> Result<Vec<NewJob>> {
    let text = read_text(file)?;
    let jobs = check_all(admin, &name_of(file), records::split(&text))?;
    Ok(jobs.iter().map(|job| NewJob::from_json(&job.json)).collect::<reverk::Result<_>>()?)
}

fn check_all<'a>(admin: &Admin, name: &str, records: Vec<Record<'a>>) -> Result<Vec<Checked<'a>>> {
    let bar = terminal::progress("Checking", records.len() as u64);
    let (mut jobs, mut faults) = (Vec::with_capacity(records.len()), Vec::new());
    let check = |json: Cow<'a, str>| {
        check_spelling(&json)?;
        let verdict = admin.check_import(&json);
        verdict.map(|is_job| (json, is_job)).map_err(|error| error.to_string())
    };
    let is_one_line =
        records.len() > 1 && records.iter().all(|record| record.line == records[0].line);
    for (number, Record { line, json }) in (1..).zip(records) {
        match json.and_then(check) {
            Ok((json, is_job)) => jobs.push(Checked { line, json, is_job }),
            Err(reason) if is_one_line => {
                faults.push(format!("line {line}, item {number}: {reason}"))
            }
            Err(reason) => faults.push(format!("line {line}: {reason}")),
        }
        bar.inc(1);
    }
    if faults.is_empty() {
        return Ok(jobs);
    }
    let message =
        format!("{name} has {}, so nothing was imported", count(faults.len() as u64, "fault"));
    let hidden = faults.len().saturating_sub(FAULTS_SHOWN);
    faults.truncate(FAULTS_SHOWN);
    faults.extend((hidden > 0).then(|| format!("and {} more", grouped(hidden as u64))));
    Err(faults.into_iter().fold(Failure::new(Exit::BadInput, message), Failure::detail))
}

/// The library passes over fields that it cannot use, so a slip in a file written by hand would
/// silently give the job the default queue, time or retry limit.
fn check_spelling(json: &str) -> Result<(), String> {
    let fields: BTreeMap<String, &RawValue> = serde_json::from_str(json).unwrap_or_default();
    for known in ["class", "args", "queue", "at", "retry", "jid"] {
        let misspelled = fields.keys().find(|name| name.trim().eq_ignore_ascii_case(known));
        if let Some(name) = misspelled.filter(|_| !fields.contains_key(known)) {
            return Err(format!("the field \"{name}\" should be spelled \"{known}\""));
        }
    }
    match fields.get("retry").is_some_and(|retry| retry.get().starts_with('"')) {
        true => Err("\"retry\" should be a number, true or false, without quotes".to_owned()),
        false => Ok(()),
    }
}

fn send(admin: &Admin, jobs: &[Checked<'_>], tally: &mut Tally) -> reverk::Result<()> {
    let bar = terminal::progress("Importing", jobs.len() as u64);
    let sent = admin.import(&Vec::from_iter(jobs.iter().map(|job| &*job.json)), |imported| {
        *match imported {
            Imported::Job => &mut tally.imported,
            Imported::Duplicate => &mut tally.duplicates,
            _ => &mut tally.records,
        } += 1;
        bar.inc(1);
    });
    sent.inspect_err(|error| tally.in_doubt = error.job_ids().len())
}

/// Says how far the import got, and how to finish it.
fn cut_short(error: reverk::Error, jobs: &[Checked<'_>], tally: &Tally) -> Failure {
    let done = tally.skipped + tally.imported + tally.duplicates + tally.records;
    if done == tally.skipped && tally.in_doubt == 0 {
        return Failure::from(error).detail("Nothing was imported.");
    }
    let (total, line) = (count(tally.total as u64, "job"), jobs[done].line);
    let failure = Failure::new(Exit::Incomplete, &error).detail(format!(
        "Imported the first {} of {total}, up to but not including line {line}.",
        grouped(done as u64)
    ));
    if tally.in_doubt == 0 {
        return failure.detail(format!("To finish, run the same command with --skip {done}."));
    }
    let after = done + tally.in_doubt;
    let doubt = match error.kind() {
        ErrorKind::NotReplicated => "reached the primary but not its replicas",
        _ => "may or may not have been stored",
    };
    failure
        .detail(format!(
            "The next {}, through line {}, {doubt}; `reverk show {}` looks for the first.",
            grouped(tally.in_doubt as u64),
            jobs[after - 1].line,
            error.job_ids()[0],
        ))
        .detail(format!(
            "To finish, add --skip {done} to send those again, or --skip {after} not to."
        ))
}
