//! An application that is built both on release c80ce06 and on today's code.

use std::fmt::Write;
use std::time::Duration;

use reverk::admin::{Admin, Place};
use reverk::{Config, Context, JobError, JobResult, Result, Runner};

pub const DECADES: Duration = Duration::from_secs(20 * 365 * 86_400);

/// A runner whose jobs each have a label, which they report and leave as their result. While the
/// data `is_being_stored`, a label's last word can make its job fail, or hang until it is killed.
pub fn runner(
    config: Config,
    is_being_stored: bool,
    report: impl Fn(String) + Send + Sync + 'static,
) -> Runner {
    let handler = move |(label,): (String,), context: &Context| -> JobResult {
        let saved = context.resume::<String>()?;
        if label.contains("-saves-") && is_being_stored {
            context.checkpoint(&label)?;
        } else if label.contains("-saves-") && saved.as_ref() != Some(&label) {
            return Err(JobError::dead(format!("resumed from {saved:?}")));
        }
        context.set_progress(1, 2);
        match label.rsplit('-').next().filter(|_| is_being_stored) {
            Some("dies") => return Err(JobError::dead("it died")),
            Some("discards") => return Err(JobError::discard("it gave up")),
            Some("retries") => return Err(JobError::retry_in(DECADES, "not yet")),
            Some("hangs") => context.sleep(DECADES)?,
            _ => report(label.clone()),
        }
        Ok(context.set_result(&label.replace("job:", "result of "))?)
    };
    let runner = Runner::new(config).threads(8).heartbeat(Duration::from_millis(500));
    runner.keep_dead(10_000, 5 * DECADES).register_untyped("Do", handler)
}

macro_rules! show {
    ($out:ident, $what:literal, $value:expr => $($field:ident $(($($none:tt)?))?)+) => {
        writeln!(
            $out,
            concat!($what, $(" ", stringify!($field), "={:?}"),+),
            $($value.$field $(($($none)?))?),+
        )
        .unwrap()
    };
}

/// All that the release can see, but for what changes with the time.
pub fn describe(admin: &Admin, tracked_ids: &[String]) -> Result<String> {
    let (mut out, client) = (String::new(), admin.client());
    let totals = admin.totals()?;
    show!(out, "totals", totals => processed failed);
    let mut places = vec![Place::Scheduled, Place::Retry, Place::Dead];
    for queue in admin.queues()? {
        show!(out, "queue", queue => name is_paused limit rate_limit processed failed);
        for group in admin.groups(&queue.name, 100)?.groups {
            show!(out, "group", group => key size limit rate_limit weight);
        }
        places.push(Place::queue(queue.name));
    }
    for place in &places {
        for entry in admin.entries(place) {
            let job = entry?.job().cloned().expect("a readable job");
            write!(out, "{place:?} ").unwrap();
            show!(out, "job", job => id args_json failures error_message);
        }
    }
    for cron in admin.cron()? {
        show!(out, "cron", cron => name expression time_zone args_preview is_stored is_paused);
    }
    for class in admin.class_totals()? {
        show!(out, "metrics", class => class runs failures);
    }
    for (key, job) in super::jobs_in_sequences(admin)? {
        write!(out, "sequence {key} ").unwrap();
        show!(out, "job", job => id args_json);
    }
    let mut batches = super::all_batches(admin)?;
    batches.sort_by(|left, right| left.name.cmp(&right.name));
    for batch in batches {
        show!(out, "batch", batch => name state error pending succeeded failed cancelled);
        show!(out, "  links", batch => id batch on_complete on_success);
        for member in client.batch_results(&batch.id).chain(client.batch_failures(&batch.id)) {
            let member = member?;
            show!(out, "  member", member => id result_json error);
        }
    }
    for id in tracked_ids {
        let status = client.status(id)?.unwrap_or_else(|| panic!("{id} has no status"));
        let progress = status.progress().map(|progress| (progress.done, progress.total));
        write!(out, "{progress:?} ").unwrap();
        show!(out, "status", status => id() state() class() queue() result_json() error() sequence() created_at() ended_at());
    }
    Ok(out)
}
