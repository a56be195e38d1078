//! `stats` and `queues`.

use reverk::Rate;
use reverk::admin::{Admin, QueueInfo, QueueState};
use serde_json::{Map, Value, json};

use crate::failure::Result;
use crate::terminal::Column::{Name, Number};
use crate::terminal::{self, Cell, Output, Table, Tone, grouped};
use crate::times;

pub fn stats(admin: &Admin, out: &Output) -> Result {
    let totals = admin.totals()?;
    let counts = [
        ("enqueued", totals.enqueued),
        ("blocked", totals.blocked),
        ("busy", totals.busy),
        ("scheduled", totals.scheduled),
        ("retry", totals.retry),
        ("dead", totals.dead),
        ("processed", totals.processed),
        ("failed", totals.failed),
        ("recovered", totals.recovered),
        ("trimmed", totals.trimmed),
        ("nodes", totals.nodes),
    ];
    if out.is_json {
        return out.json(&Map::from_iter(counts.map(|(name, count)| (name.into(), count.into()))));
    }
    let mut table = Table::new([Name(""), Number("")]);
    for (name, count) in counts {
        table.row([name.into(), grouped(count).into()]);
    }
    out.table(&table)
}

pub fn queues(admin: &Admin, out: &Output) -> Result {
    let mut queues = admin.queues()?;
    if out.is_json {
        return out.json(&json!({ "queues": Vec::from_iter(queues.iter().map(queue_json)) }));
    }
    if queues.is_empty() {
        terminal::note("There are no queues yet. One appears with its first job.");
        return Ok(());
    }
    let mut table = Table::new([
        Name("QUEUE"),
        Name("STATE"),
        Number("SIZE"),
        Number("LATENCY"),
        Number("BUSY"),
        Number("LIMIT"),
        Number("RATE"),
        Number("PROCESSED"),
        Number("FAILED"),
        Number("BLOCKED"),
    ]);
    queues.sort_by_key(QueueInfo::attention_order);
    for queue in &queues {
        let state = match queue.state {
            QueueState::Broken => Cell::new("broken", Tone::Bad),
            QueueState::Unserved if queue.size > 0 => Cell::new("unserved", Tone::Bad),
            state if queue.needs_attention() => Cell::new(state_name(state), Tone::Caution),
            state => state_name(state).into(),
        };
        table.row([
            (&queue.name).into(),
            state,
            grouped(queue.size).into(),
            times::rough(queue.latency).into(),
            grouped(queue.busy).into(),
            Cell::or_dash(queue.limit.map(|limit| grouped(limit.into()))),
            Cell::or_dash(queue.rate_limit.map(rate_text)),
            grouped(queue.processed).into(),
            grouped(queue.failed).into(),
            grouped(queue.blocked).into(),
        ]);
    }
    out.table(&table)?;
    for queue in &queues {
        if let Some(problem) = &queue.problem {
            terminal::warn(format!("queue {}: {problem}", queue.name));
        }
    }
    Ok(())
}

pub fn state_name(state: QueueState) -> &'static str {
    match state {
        QueueState::Broken => "broken",
        QueueState::Unused => "unused",
        QueueState::Paused => "paused",
        QueueState::Stopped => "stopped",
        QueueState::Unserved => "unserved",
        QueueState::Behind => "behind",
        _ => "active",
    }
}

fn queue_json(queue: &QueueInfo) -> Value {
    json!({
        "name": queue.name,
        "state": state_name(queue.state),
        "size": queue.size,
        "blocked": queue.blocked,
        "latency_seconds": queue.latency.as_secs_f64(),
        "busy": queue.busy,
        "paused": queue.is_paused,
        "concurrency": queue.limit,
        "rate": queue.rate_limit.map(rate_json),
        "processed": queue.processed,
        "failed": queue.failed,
        "problem": queue.problem,
    })
}

pub fn rate_json(rate: Rate) -> Value {
    json!({ "jobs": rate.jobs(), "period_seconds": rate.period().as_secs_f64() })
}

/// The form that `limit --rate` takes.
pub fn rate_text(rate: Rate) -> String {
    format!("{}/{}", rate.jobs(), times::exact(rate.period()))
}
