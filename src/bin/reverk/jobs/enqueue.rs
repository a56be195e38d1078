//! `enqueue`.

use std::path::Path;
use std::time::{Duration, SystemTime};

use reverk::admin::Admin;
use reverk::{JobOptions, NewJob};
use serde_json::json;

use crate::failure::{Failure, Result};
use crate::terminal::{self, Output};
use crate::{times, transfer};

#[derive(clap::Args)]
pub struct EnqueueArgs {
    /// The job's class, as its handler is registered
    class: String,
    /// The arguments as a JSON array, or - to read them from standard input
    #[arg(default_value = "[]")]
    args: String,
    /// The queue
    #[arg(short, long, default_value = "default")]
    queue: String,
    /// Run it after this long, such as 90s, 5m or 1h30m
    #[arg(long = "in", value_name = "DURATION", value_parser = times::parse_duration)]
    delay: Option<Duration>,
    /// Run it at this time: 2031-05-17T09:00:00Z, '2031-05-17 09:00' (local) or epoch seconds
    #[arg(long, value_name = "TIME", value_parser = times::parse_time, conflicts_with = "delay")]
    at: Option<SystemTime>,
    /// How many times to try it again after a failure [default: 25]
    #[arg(long, value_name = "N")]
    retry: Option<u32>,
    /// Its group within the queue, such as a tenant
    #[arg(long, value_name = "KEY")]
    group: Option<String>,
    /// Give it a status, for `show`, `wait` and `cancel`
    #[arg(long)]
    track: bool,
    /// Track it under this id. If the id is known, nothing is stored
    #[arg(long)]
    id: Option<String>,
    /// Store it in the place of the job that has this id, unless that one is running
    #[arg(long, requires = "id")]
    replace: bool,
    /// Track it, and let `history` find it by this text, such as customer:42; may be repeated
    #[arg(long, value_name = "TEXT")]
    tag: Vec<String>,
    /// Run it only when the jobs enqueued before it with this key have ended
    #[arg(long, value_name = "KEY")]
    sequence: Option<String>,
    /// Run it only when this tracked job or batch has succeeded; may be repeated
    #[arg(long, value_name = "ID")]
    after: Vec<String>,
}

pub fn enqueue(admin: &Admin, out: &Output, args: EnqueueArgs) -> Result {
    let EnqueueArgs {
        class,
        args,
        queue,
        delay,
        at,
        retry,
        group,
        track,
        id,
        replace,
        tag,
        sequence,
        after,
    } = args;
    let args = if args == "-" { transfer::read_text(Path::new("-"))? } else { args };
    let mut job = NewJob::untyped_json(&class, &args)
        .map_err(|error| {
            Failure::from(error).detail("For example: reverk enqueue Greet '[\"Ada\", 36]'")
        })?
        .options(JobOptions::new().queue(&queue));
    if let Some(retries) = retry {
        job = job.options(JobOptions::new().retries(retries));
    }
    if let Some(key) = group {
        job = job.options(JobOptions::new().group(key));
    }
    if track {
        job = job.options(JobOptions::new().track());
    }
    if let Some(id) = id {
        job = job.id(id);
    }
    if replace {
        job = job.replace();
    }
    job = job.options(tag.iter().fold(JobOptions::new(), |options, tag| options.tag(tag.trim())));
    if let Some(key) = sequence {
        job = job.options(JobOptions::new().sequence(key));
    }
    job = after.iter().fold(job, |job, id| job.after(id.trim()));
    let client = admin.client();
    client.check(&job)?;

    let now = admin.now()?;
    let asked = at.or(delay.and_then(|delay| now.checked_add(delay)));
    let due = asked.filter(|due| *due > now);
    if let Some(due) = due {
        job = job.at(due);
    } else if let Some(at) = at {
        terminal::warn(format!("{} has passed, so the job is enqueued now", times::local(at)));
    }
    let receipt = client.push(job).map_err(Failure::of_write)?;

    if !out.is_json {
        terminal::note(match due {
            _ if receipt.is_duplicate() => {
                "A job with this id is known, so nothing was stored. --replace replaces it."
                    .to_owned()
            }
            _ if replace => {
                format!("Stored {class} under this id, in the place of any job that had it.")
            }
            _ if !after.is_empty() => {
                format!("Stored {class}, blocked until {} has succeeded.", after.join(" and "))
            }
            Some(due) => format!("Scheduled {class} for {} in queue {queue}.", times::local(due)),
            None => format!("Enqueued {class} in queue {queue}."),
        });
    }
    let mut json = json!({ "id": receipt.id(), "queue": queue, "due_at": due.map(times::epoch) });
    if receipt.is_duplicate() {
        json["is_duplicate"] = true.into();
    }
    out.outcome(&json, receipt.id())
}
