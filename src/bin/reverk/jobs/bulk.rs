//! Changes to many jobs: counted, agreed on, shown as they go, and stopped by Ctrl-C.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use reverk::JobState;
use reverk::admin::{Admin, Followers, Selection};
use serde_json::json;

use crate::failure::{Exit, Failure, Result};
use crate::filter::FilterArgs;
use crate::scope::Scope;
use crate::terminal::{self, Consent, Output, count, grouped};

#[derive(Clone, Copy, PartialEq)]
pub enum Change {
    Retry,
    Delete,
}

impl Change {
    pub fn report(self, out: &Output, changed: u64, followers: Followers) -> Result {
        let (field, verb) = match self {
            Self::Retry => ("retried", "Enqueued"),
            Self::Delete => ("deleted", "Deleted"),
        };
        let (mut json, mut sentence) =
            (json!({ field: changed }), format!("{verb} {}.", count(changed, "job")));
        if changed > 0 && followers.jobs > 0 {
            json["followers"] = followers.jobs.into();
            sentence += &format!(" Of those that waited, {followers} {}.", self.fate());
        }
        out.outcome(&json, sentence)
    }

    /// Of the jobs that wait for dead ones.
    fn fate(self) -> &'static str {
        if self == Self::Retry { "will follow" } else { "will stay cancelled" }
    }
}

pub fn run(
    admin: &Admin,
    out: &Output,
    change: Change,
    scope: &Scope,
    filter: &FilterArgs,
    consent: &Consent,
) -> Result {
    let mut selections = select(admin, scope, filter)?;
    let counted = selections.iter().map(Selection::counted).sum();
    let followers = selections.first().map(Selection::followers).unwrap_or_default();
    if counted > 0 {
        let jobs = count(counted, filter.noun());
        let mut action = match change {
            Change::Retry => format!("enqueue {jobs} from {scope}"),
            Change::Delete if filter.is_empty() => {
                format!("delete everything in {scope}, now {jobs}")
            }
            Change::Delete => format!("delete {jobs} from {scope}"),
        };
        let blocked = selections.iter().map(Selection::blocked).sum();
        if blocked > 0 && scope.state() != JobState::Blocked {
            action += &format!(" ({} blocked)", grouped(blocked));
        }
        if followers.jobs > 0 {
            action += &format!(" ({followers} that waited {})", change.fate());
        }
        consent.ask(&action)?;
    }

    let is_stopped = stop_on_signal()?;
    let label = if change == Change::Retry { "Retrying" } else { "Deleting" };
    let bar = terminal::progress(label, counted);
    // A sequence may span queues, so the blocked jobs of all go before any job that they wait for.
    for only_blocked in [true, false] {
        for selection in &mut selections {
            let is_over =
                |it: &Selection| it.is_finished() || only_blocked && it.changed() >= it.blocked();
            while !is_over(selection) && !is_stopped.load(Ordering::Relaxed) {
                let before = selection.remaining();
                let step =
                    if change == Change::Retry { Admin::retry_step } else { Admin::delete_step };
                step(admin, selection).map_err(stopped_midway)?;
                bar.inc(before - selection.remaining());
            }
        }
    }
    bar.finish_and_clear();

    let total = |figure: fn(&Selection) -> u64| selections.iter().map(figure).sum::<u64>();
    change.report(out, total(Selection::changed), followers)?;
    let (unreadable, remaining) = (total(Selection::unreadable), total(Selection::remaining));
    if unreadable > 0 {
        terminal::warn(format!("left {} that cannot be read", count(unreadable, "job")));
    }
    if !selections.iter().all(Selection::is_finished) {
        let message = format!("stopped with {} to go", count(remaining, "job"));
        return Err(Failure::new(Exit::Incomplete, message).detail("They are where they were."));
    }
    if remaining > 0 {
        terminal::warn(format!("did not come to {} of those counted", count(remaining, "job")));
    }
    Ok(())
}

pub fn stopped_midway(error: reverk::Error) -> Failure {
    Failure::new(Exit::Incomplete, error)
        .detail("Some of the jobs may have been dealt with; the others are where they were.")
}

fn select(admin: &Admin, scope: &Scope, filter: &FilterArgs) -> Result<Vec<Selection>> {
    let (places, filter) = (scope.places(admin)?, filter.to_filter());
    let _spinner = terminal::spinner("Counting");
    places.iter().map(|place| Ok(admin.select(place, &filter)?)).collect()
}

/// The first signal sets the flag, and a second ends the process at once.
fn stop_on_signal() -> Result<Arc<AtomicBool>> {
    let failure = |error: &dyn std::fmt::Display| {
        Failure::new(Exit::Failed, format!("cannot handle signals: {error}"))
    };
    let flag = Arc::new(AtomicBool::new(false));
    let is_stopped = Arc::clone(&flag);
    ctrlc::set_handler(move || {
        if is_stopped.swap(true, Ordering::Relaxed) {
            // What a shell reports for a program that Ctrl-C ended.
            std::process::exit(130);
        }
    })
    .map_err(|error| failure(&error))?;
    #[cfg(unix)]
    {
        use signal_hook::consts::SIGTERM;
        signal_hook::flag::register_conditional_default(SIGTERM, Arc::clone(&flag))
            .and_then(|_| signal_hook::flag::register(SIGTERM, Arc::clone(&flag)))
            .map_err(|error| failure(&error))?;
    }
    Ok(flag)
}
