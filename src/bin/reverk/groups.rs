//! `groups`, and what `limit`, `pause`, `resume` and `clear` do to groups.

use clap::builder::NonEmptyStringValueParser as NonEmpty;
use reverk::Rate;
use reverk::admin::{Admin, Cursor, GroupInfo, GroupState, Groups, QueueState};
use serde_json::{Value, json};

use crate::failure::{Exit, Failure, Result};
use crate::limits::{Limit, limits_text, parse_concurrency, parse_rate};
use crate::overview::{rate_json, rate_text, state_name};
use crate::queue_names::{control_each, drop_prefix};
use crate::scope::no_such_queue;
use crate::terminal::Column::{Name, Number};
use crate::terminal::{self, Cell, Output, Table, Tone, count, grouped};
use crate::times;

#[derive(clap::Args)]
pub struct GroupsArgs {
    /// The queue's name
    queue: String,
    /// Only this group, whatever its backlog
    #[arg(long, value_name = "KEY", value_parser = NonEmpty::new())]
    group: Option<String>,
    /// Only groups with this text, in any case, in their key
    #[arg(long, value_parser = NonEmpty::new(), conflicts_with = "group")]
    text: Option<String>,
    /// The most groups to list
    #[arg(short = 'n', long, value_name = "N", default_value_t = 25)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    limit: u32,
}

#[derive(clap::Args)]
pub struct GroupLimitArgs {
    /// The most jobs that the whole fleet may run at once in each group, or `none`
    #[arg(long, value_name = "JOBS", value_parser = parse_concurrency)]
    group_concurrency: Option<Limit<u32>>,
    /// The most jobs that may start in a period in each group, or `none`
    #[arg(long, value_name = "JOBS/PERIOD", value_parser = parse_rate)]
    group_rate: Option<Limit<Rate>>,
    /// Makes those two this group's own; `none` then leaves it under the queue's
    #[arg(long, value_name = "KEY", value_parser = NonEmpty::new())]
    #[arg(conflicts_with_all = ["concurrency", "rate"])]
    pub group: Option<String>,
    /// The jobs that this group gets in each turn, where others get one
    #[arg(long, value_name = "JOBS", requires = "group")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=1000))]
    weight: Option<u32>,
}

impl GroupLimitArgs {
    pub fn has_changes(&self) -> bool {
        self.group_concurrency.is_some() || self.group_rate.is_some() || self.weight.is_some()
    }

    pub fn apply(&self, admin: &Admin, queue: &str) -> reverk::Result<()> {
        let group = self.group.as_deref();
        if let Some(Limit(rate)) = self.group_rate {
            admin.set_group_rate_limit(queue, group, rate)?;
        }
        if let Some(Limit(jobs)) = self.group_concurrency {
            admin.set_group_limit(queue, group, jobs)?;
        }
        group
            .zip(self.weight)
            .map_or(Ok(()), |(key, jobs)| admin.set_group_weight(queue, key, jobs))
    }
}

pub fn list(admin: &Admin, out: &Output, args: GroupsArgs) -> Result {
    let GroupsArgs { mut queue, group, text, limit } = args;
    drop_prefix(admin, &mut queue)?;
    let Some(found) = admin.queue(&queue)? else {
        return Err(no_such_queue(&queue, &admin.queues()?));
    };
    let (groups, total) = match (&group, &text) {
        (Some(key), _) => (vec![admin.group(&queue, key)?], 1),
        (_, text) => {
            let text = text.as_deref().unwrap_or_default();
            let page = admin.browse_groups(&queue, text, Cursor::default(), limit as usize)?;
            (page.entries, page.total)
        }
    };
    let Groups { waiting, limit, rate_limit, .. } = admin.groups(&queue, 0)?;
    if out.is_json {
        return out.json(&json!({
            "queue": queue,
            "total": waiting,
            "group_concurrency": limit,
            "group_rate": rate_limit.map(rate_json),
            "groups": Vec::from_iter(groups.iter().map(group_json)),
        }));
    }
    if groups.is_empty() {
        let such = if text.is_some() { "such " } else { "" };
        terminal::note(format!("No {such}group of {queue} has jobs or settings."));
        return Ok(());
    }
    out.table(&table(&groups))?;
    if total > groups.len() as u64 {
        let (shown, all) = (groups.len(), count(total, "group"));
        terminal::note(format!("These are the first {shown} of {all}. -n lists more."));
    }
    if matches!(found.state, QueueState::Paused | QueueState::Stopped | QueueState::Unserved) {
        terminal::warn(format!("the queue itself is {}", state_name(found.state)));
    }
    Ok(())
}

pub fn show_limits(admin: &Admin, out: &Output, queue: &str, key: &str) -> Result {
    let group = admin.group(queue, key)?;
    let (limits, turn) =
        (limits_text(group.limit, group.rate_limit), count(group.weight.into(), "job"));
    let mut json = group_json(&group);
    json["queue"] = queue.into();
    out.outcome(&json, format!("Group {key} of {queue}: {limits}, {turn} in each turn."))
}

pub fn pause(admin: &Admin, out: &Output, mut queues: Vec<String>, key: &str) -> Result {
    control_each(admin, &mut queues, |admin, queue| admin.pause_group(queue, key))?;
    let sentence = format!("Paused group {key} of {}. Running jobs go on.", queues.join(", "));
    out.outcome(&json!({ "paused": queues, "group": key }), sentence)
}

pub fn resume(
    admin: &Admin,
    out: &Output,
    mut queues: Vec<String>,
    key: &str,
    lifts_hold: bool,
) -> Result {
    control_each(admin, &mut queues, |admin, queue| {
        admin.resume_group(queue, key)?;
        if lifts_hold { admin.lift_group_hold(queue, key).map(drop) } else { Ok(()) }
    })?;
    for queue in &queues {
        if let Some(hold) = admin.group(queue, key).map_err(after_the_change)?.hold {
            let hold = times::rough(hold);
            terminal::warn(format!(
                "a handler holds it back in {queue} for {hold} more; --lift-hold ends that"
            ));
        }
    }
    let sentence = format!("Resumed group {key} of {}.", queues.join(", "));
    out.outcome(&json!({ "resumed": queues, "group": key }), sentence)
}

fn after_the_change(error: reverk::Error) -> Failure {
    Failure::new(Exit::Incomplete, error).detail("The group was resumed.")
}

fn table(groups: &[GroupInfo]) -> Table {
    let mut table = Table::new([
        Name("GROUP"),
        Name("STATE"),
        Number("FOR"),
        Number("SIZE"),
        Number("LATENCY"),
        Number("BUSY"),
        Number("LIMIT"),
        Number("RATE"),
        Number("WEIGHT"),
        Number("BLOCKED"),
    ]);
    for group in groups {
        let is_stopped = matches!(group.state, GroupState::Paused | GroupState::Held);
        table.row([
            (&group.key).into(),
            Cell::new(state(group), if is_stopped { Tone::Caution } else { Tone::Plain }),
            Cell::or_dash(group.wait.map(times::rough)),
            grouped(group.size).into(),
            times::rough(group.latency).into(),
            grouped(group.busy).into(),
            Cell::or_dash(group.limit.map(|limit| grouped(limit.into()))),
            Cell::or_dash(group.rate_limit.map(rate_text)),
            grouped(group.weight.into()).into(),
            grouped(group.blocked).into(),
        ]);
    }
    table
}

fn state(group: &GroupInfo) -> &'static str {
    match group.state {
        GroupState::Paused => "paused",
        GroupState::Held => "held",
        GroupState::Empty => "empty",
        GroupState::Full => "full",
        GroupState::RateLimited => "rate-limited",
        GroupState::QueuePaused => "queue-paused",
        GroupState::QueueFull => "queue-full",
        GroupState::QueueRateLimited => "queue-rate-limited",
        _ => "ready",
    }
}

fn group_json(group: &GroupInfo) -> Value {
    json!({
        "group": group.key,
        "state": state(group),
        "wait_seconds": group.wait.map(|wait| wait.as_secs_f64()),
        "size": group.size,
        "blocked": group.blocked,
        "latency_seconds": group.latency.as_secs_f64(),
        "busy": group.busy,
        "concurrency": group.limit,
        "has_own_concurrency": group.has_own_limit,
        "rate": group.rate_limit.map(rate_json),
        "has_own_rate": group.has_own_rate_limit,
        "weight": group.weight,
        "hold_seconds": group.hold.map(|hold| hold.as_secs_f64()),
    })
}
