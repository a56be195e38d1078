//! `pause`, `resume`, `limit` and `remove-queue`.

use clap::builder::NonEmptyStringValueParser;
use reverk::Rate;
use reverk::admin::Admin;
use serde_json::json;

use crate::failure::{Exit, Failure, Result};
use crate::groups::{self, GroupLimitArgs};
use crate::limits::{Limit, limits_text, parse_concurrency, parse_rate};
use crate::overview::rate_json;
use crate::queue_names::{change_each, control_each, drop_prefix};
use crate::scope::no_such_queue;
use crate::terminal::{Consent, Output, count};

#[derive(clap::Args)]
struct QueueNames {
    /// The queues' names
    #[arg(required = true, value_name = "QUEUE")]
    queues: Vec<String>,
}

#[derive(clap::Args)]
pub struct PauseArgs {
    #[command(flatten)]
    names: QueueNames,
    /// Only this group of each queue
    #[arg(long, value_name = "KEY", value_parser = NonEmptyStringValueParser::new())]
    group: Option<String>,
}

#[derive(clap::Args)]
pub struct ResumeArgs {
    #[command(flatten)]
    paused: PauseArgs,
    /// Also end the hold that a handler has put on the group
    #[arg(long, requires = "group")]
    lift_hold: bool,
}

#[derive(clap::Args)]
pub struct LimitArgs {
    /// The queue's name
    queue: String,
    /// The most jobs that the whole fleet may hold at once, or `none`
    #[arg(long, value_name = "JOBS", value_parser = parse_concurrency)]
    concurrency: Option<Limit<u32>>,
    /// The most jobs that may start in a period, such as 10/s or 500/15m, or `none`
    #[arg(long, value_name = "JOBS/PERIOD", value_parser = parse_rate)]
    rate: Option<Limit<Rate>>,
    #[command(flatten)]
    of_groups: GroupLimitArgs,
}

#[derive(clap::Args)]
pub struct RemoveArgs {
    #[command(flatten)]
    names: QueueNames,
    #[command(flatten)]
    consent: Consent,
}

pub fn pause(admin: &Admin, out: &Output, PauseArgs { names, group }: PauseArgs) -> Result {
    let mut queues = names.queues;
    if let Some(key) = group {
        return groups::pause(admin, out, queues, &key);
    }
    control_each(admin, &mut queues, Admin::pause)?;
    let sentence = format!("Paused {}. Running jobs go on.", queues.join(", "));
    out.outcome(&json!({ "paused": queues }), sentence)
}

pub fn resume(admin: &Admin, out: &Output, ResumeArgs { paused, lift_hold }: ResumeArgs) -> Result {
    let mut queues = paused.names.queues;
    if let Some(key) = paused.group {
        return groups::resume(admin, out, queues, &key, lift_hold);
    }
    control_each(admin, &mut queues, Admin::resume)?;
    out.outcome(&json!({ "resumed": queues }), format!("Resumed {}.", queues.join(", ")))
}

pub fn limit(admin: &Admin, out: &Output, args: LimitArgs) -> Result {
    let LimitArgs { mut queue, concurrency, rate, of_groups } = args;
    let has_changes = concurrency.is_some() || rate.is_some() || of_groups.has_changes();
    if has_changes {
        control_each(admin, std::slice::from_mut(&mut queue), |admin, queue| {
            of_groups.apply(admin, queue)?;
            rate.map_or(Ok(()), |Limit(rate)| admin.set_rate_limit(queue, rate))?;
            concurrency.map_or(Ok(()), |Limit(jobs)| admin.set_limit(queue, jobs))
        })?;
    }
    drop_prefix(admin, &mut queue)?;
    let (concurrency, rate) = match admin.queue(&queue)? {
        Some(found) => (found.limit, found.rate_limit),
        None if !has_changes => return Err(no_such_queue(&queue, &admin.queues()?)),
        None => (concurrency.and_then(|limit| limit.0), rate.and_then(|limit| limit.0)),
    };
    if let Some(key) = &of_groups.group {
        return groups::show_limits(admin, out, &queue, key);
    }
    let mut json =
        json!({ "queue": queue, "concurrency": concurrency, "rate": rate.map(rate_json) });
    let mut text = format!("{queue}: {}.", limits_text(concurrency, rate));
    let each = admin.groups(&queue, 0)?;
    if of_groups.has_changes() || each.limit.is_some() || each.rate_limit.is_some() {
        json["group_concurrency"] = each.limit.into();
        json["group_rate"] = each.rate_limit.map(rate_json).into();
        text += &format!(" In each group: {}.", limits_text(each.limit, each.rate_limit));
    }
    out.outcome(&json, text)
}

pub fn remove(admin: &Admin, out: &Output, RemoveArgs { names, consent }: RemoveArgs) -> Result {
    let mut queues = names.queues;
    for queue in &mut queues {
        drop_prefix(admin, queue)?;
        match admin.queue(queue)? {
            None => return Err(no_such_queue(queue, &admin.queues()?)),
            Some(found) if found.size > 0 => {
                let message = format!("{queue} has {} waiting", count(found.size, "job"));
                return Err(Failure::new(Exit::BadInput, message)
                    .detail(format!("Let them run, or delete them: reverk clear queue:{queue}")));
            }
            Some(_) => {}
        }
    }
    let names = queues.join(", ");
    consent.ask(&format!("remove {names}, with any pause, limits and counters"))?;
    change_each(&queues, |queue| admin.remove_queue(queue).map(drop))?;
    out.outcome(&json!({ "removed": queues }), format!("Removed {names}."))
}
