//! `batch` and `release`.

use std::path::PathBuf;

use reverk::admin::{Admin, Cursor, Page};
use reverk::{BatchState, BatchStatus, ErrorKind, NewJob};
use serde_json::{Value, json};

use crate::failure::{Exit, Failure, Result};
use crate::terminal::Column::{Name, Number, Text};
use crate::terminal::{self, Cell, Consent, Output, Table, Tone, count, grouped};
use crate::times::{self, epoch};
use crate::transfer;

const FAILURES_SHOWN: usize = 20;

#[derive(clap::Subcommand)]
pub enum BatchCommand {
    /// Check a file of jobs, enqueue them as one batch, and print its id
    Create(CreateArgs),
    /// Show a batch's counts and its first failed members
    Show {
        /// The batch's id
        id: String,
    },
    /// List batches: those with failed members first, and then those under way
    List {
        /// Only batches with this text, in any case, in their name or id
        #[arg(long)]
        text: Option<String>,
        /// The most to list
        #[arg(long, value_name = "N", default_value_t = 100)]
        limit: usize,
    },
    /// Retry a batch's dead members, and those of the batches inside it
    Retry {
        /// The batch's id
        id: String,
    },
    /// Cancel a batch: members that wait never start, and those that run are told to stop
    Cancel {
        /// The batch's id
        id: String,
    },
}

#[derive(clap::Args)]
pub struct CreateArgs {
    /// Jobs as `import` reads them; - for standard input
    #[arg(default_value = "-")]
    file: PathBuf,
    /// A job to enqueue when every member has ended, such as '{"class":"Summary","args":[7]}'
    #[arg(long, value_name = "JOB")]
    on_complete: Option<String>,
    /// A job to enqueue when every member has succeeded
    #[arg(long, value_name = "JOB")]
    on_success: Option<String>,
    /// Start the members once this tracked job or batch has succeeded; may be repeated
    #[arg(long, value_name = "ID")]
    after: Vec<String>,
    /// What to call it in lists
    #[arg(long)]
    name: Option<String>,
}

#[derive(clap::Args)]
pub struct ReleaseArgs {
    /// A blocked job or batch, which then starts; or a batch whose pending members are to count as cancelled
    id: String,
    #[command(flatten)]
    consent: Consent,
}

pub fn release(admin: &Admin, out: &Output, ReleaseArgs { id, consent }: ReleaseArgs) -> Result {
    let id = id.trim();
    let idle = || {
        Failure::new(
            Exit::NotFound,
            format!("{id} is no tracked job or batch, or waits for nothing"),
        )
    };
    let step = admin
        .workflow(id)?
        .and_then(|workflow| workflow.steps.into_iter().next())
        .ok_or_else(idle)?;
    let pending = admin.client().batch_status(id)?.map_or(0, |batch| batch.pending);
    consent.ask(&match step.waits_for.len() {
        0 if pending == 0 => return Err(idle()),
        0 => format!("count {} of batch {id} as cancelled", count(pending, "pending member")),
        _ => format!("start {id} without waiting for {}", step.waits_for.join(", ")),
    })?;
    if !admin.release_blocked(id).map_err(Failure::of_write)? {
        return Err(idle());
    }
    out.outcome(&json!({ "id": id, "released": true }), format!("Released {id}."))
}

pub fn run(admin: &Admin, out: &Output, command: BatchCommand) -> Result {
    match command {
        BatchCommand::Create(args) => create(admin, out, args),
        BatchCommand::Show { id } => show(admin, out, id.trim()),
        BatchCommand::List { text, limit } => list(admin, out, &text.unwrap_or_default(), limit),
        BatchCommand::Retry { id } => retry(admin, out, id.trim()),
        BatchCommand::Cancel { id } => cancel(admin, out, id.trim()),
    }
}

fn create(admin: &Admin, out: &Output, args: CreateArgs) -> Result {
    let client = admin.client();
    let mut batch = client.batch();
    if let Some(json) = &args.on_complete {
        batch = batch.on_complete(callback("--on-complete", json)?);
    }
    if let Some(json) = &args.on_success {
        batch = batch.on_success(callback("--on-success", json)?);
    }
    if let Some(name) = args.name {
        batch = batch.name(name);
    }
    batch = args.after.iter().fold(batch, |batch, id| batch.after(id.trim()));

    let jobs = transfer::read_jobs(admin, &args.file)?;
    let given = jobs.len() as u64;
    let receipt = batch.push_all(jobs).map_err(|error| match error.kind() {
        ErrorKind::OutcomeUnknown | ErrorKind::NotReplicated => Failure::of_write(error),
        _ if error.stored() > 0 => Failure::new(Exit::Incomplete, error),
        _ => error.into(),
    })?;
    // The batch is there, so the id is printed even if Redis has gone away since.
    let Ok(Some(batch)) = client.batch_status(receipt.id()) else {
        return out.outcome(&json!({ "id": receipt.id() }), receipt.id());
    };
    if !out.is_json {
        terminal::note(format!("Made a batch of {}.", count(batch.total, "job")));
    }
    if batch.total < given {
        let left_out = count(given - batch.total, "duplicate");
        terminal::warn(format!("left out {left_out} of jobs that Redis already had"));
    }
    out.outcome(&batch_json(&batch), receipt.id())
}

fn callback(flag: &str, json: &str) -> Result<NewJob> {
    NewJob::from_json(json).map_err(|error| {
        Failure::new(Exit::BadInput, format!("{flag}: {error}"))
            .detail(format!("For example: {flag} '{{\"class\":\"Summary\",\"args\":[7]}}'"))
    })
}

pub fn show(admin: &Admin, out: &Output, id: &str) -> Result {
    let (batch, client) = (find(admin, id)?, admin.client());
    let failures: Vec<_> =
        client.batch_failures(id).take(FAILURES_SHOWN).collect::<reverk::Result<_>>()?;
    let waits_for = admin.find_all(id)?.pop().map(|batch| batch.waits_for).unwrap_or_default();
    if out.is_json {
        let mut json = batch_json(&batch);
        let failures =
            failures.iter().map(|member| json!({ "id": member.id, "error": member.error }));
        json["failures"] = failures.collect();
        json["waits_for"] = waits_for.into();
        return out.json(&json);
    }
    let facts = [
        ("id", Some(batch.id)),
        ("name", batch.name),
        ("state", Some(batch.state.to_string())),
        ("reason", batch.error),
        ("waits for", (!waits_for.is_empty()).then(|| waits_for.join(", "))),
        ("member of", batch.batch),
        ("on complete", batch.on_complete),
        ("on success", batch.on_success),
        ("total", Some(grouped(batch.total))),
        ("pending", Some(grouped(batch.pending))),
        ("succeeded", Some(grouped(batch.succeeded))),
        ("failed", Some(grouped(batch.failed))),
        ("cancelled", Some(grouped(batch.cancelled))),
        ("created", Some(times::local(batch.created_at))),
        ("ended", batch.ended_at.map(times::local)),
    ];
    for (label, value) in facts {
        value.map_or(Ok(()), |value| out.line(format!("{label:<13}{value}")))?;
    }
    if failures.is_empty() {
        return Ok(());
    }
    let mut table = Table::new([Name("FAILED MEMBER"), Text("ERROR")]);
    for member in &failures {
        table.row([(&member.id).into(), Cell::or_dash(member.error.clone())]);
    }
    out.line("")?;
    out.table(&table)?;
    if batch.failed > failures.len() as u64 {
        terminal::note(format!(
            "These are the first {} of {}.",
            failures.len(),
            grouped(batch.failed)
        ));
    }
    Ok(())
}

fn list(admin: &Admin, out: &Output, text: &str, limit: usize) -> Result {
    let Page { entries: batches, total, .. } = admin.batches(text, Cursor::default(), limit)?;
    if out.is_json {
        let batches = Vec::from_iter(batches.iter().map(batch_json));
        return out.json(&json!({ "batches": batches, "total": total }));
    }
    if total == 0 {
        terminal::note(match text {
            "" => "There is no batch. Make one with `reverk batch create`.",
            _ => "No batch matches.",
        });
        return Ok(());
    }
    let now = admin.now()?;
    let mut table = Table::new([
        Name("ID"),
        Name("STATE"),
        Number("TOTAL"),
        Number("PENDING"),
        Number("SUCCEEDED"),
        Number("FAILED"),
        Number("CANCELLED"),
        Number("CREATED"),
        Text("NAME"),
    ]);
    for batch in &batches {
        table.row([
            (&batch.id).into(),
            match batch.state {
                BatchState::Failed => Cell::new("failed", Tone::Bad),
                BatchState::Cancelled => Cell::new("cancelled", Tone::Caution),
                state => state.as_str().into(),
            },
            grouped(batch.total).into(),
            grouped(batch.pending).into(),
            grouped(batch.succeeded).into(),
            grouped(batch.failed).into(),
            grouped(batch.cancelled).into(),
            times::relative(batch.created_at, now).into(),
            Cell::or_dash(batch.name.clone()),
        ]);
    }
    out.table(&table)?;
    if total > batches.len() as u64 {
        terminal::note(format!(
            "These are {} of {}: raise --limit for more.",
            batches.len(),
            grouped(total)
        ));
    }
    Ok(())
}

fn retry(admin: &Admin, out: &Output, id: &str) -> Result {
    let retried = admin.retry_batch(id).map_err(Failure::of_write)?;
    let sentence = match retried {
        0 => format!("Batch {id} has no member in dead."),
        _ => format!("Retried {} of batch {id}.", count(retried, "member")),
    };
    out.outcome(&json!({ "id": id, "retried": retried }), sentence)
}

fn cancel(admin: &Admin, out: &Output, id: &str) -> Result {
    let was_complete = find(admin, id)?.ended_at.is_some();
    let followers = admin.followers(&admin.find_all(id)?)?;
    admin.client().cancel(id).map_err(Failure::of_write)?;
    if followers.jobs > 0 && !was_complete {
        terminal::note(format!("The cancel reaches {followers} that waited for it."));
    }
    let batch = find(admin, id)?;
    let sentence = match batch.pending {
        _ if was_complete => format!("Batch {id} was already complete: {}.", batch.state),
        0 => format!("Cancelled batch {id}."),
        pending => format!(
            "Cancelled batch {id}. It is complete when nodes have stopped or dropped {}.",
            count(pending, "member")
        ),
    };
    out.outcome(&batch_json(&batch), sentence)
}

fn find(admin: &Admin, id: &str) -> Result<BatchStatus> {
    let missing = || Failure::new(Exit::NotFound, format!("no batch has the id {id}"));
    admin.client().batch_status(id)?.ok_or_else(missing)
}

fn batch_json(batch: &BatchStatus) -> Value {
    json!({
        "id": batch.id,
        "name": batch.name,
        "state": batch.state.as_str(),
        "error": batch.error,
        "total": batch.total,
        "pending": batch.pending,
        "succeeded": batch.succeeded,
        "failed": batch.failed,
        "cancelled": batch.cancelled,
        "batch": batch.batch,
        "on_complete": batch.on_complete,
        "on_success": batch.on_success,
        "created_at": epoch(batch.created_at),
        "ended_at": batch.ended_at.map(epoch),
    })
}
