//! `nodes`.

use std::time::SystemTime;

use reverk::admin::{Admin, NodeDeath, NodeInfo, RunningJob, Suspect};
use serde_json::{Value, json};

use crate::failure::Result;
use crate::terminal::Column::{Name, Number, Text};
use crate::terminal::{self, Cell, Output, Table, Tone, count, grouped};
use crate::times::{self, epoch};

const DEATHS_SHOWN: usize = 10;

pub fn nodes(admin: &Admin, out: &Output) -> Result {
    let (nodes, deaths) = (admin.nodes()?, admin.recent_deaths()?);
    if out.is_json {
        return out.json(&json!({
            "nodes": Vec::from_iter(nodes.iter().map(node_json)),
            "deaths": Vec::from_iter(deaths.iter().map(death_json)),
        }));
    }
    let now = admin.now()?;
    if nodes.is_empty() {
        terminal::note("No node is running.");
    } else {
        out.table(&node_table(&nodes, now))?;
    }
    for node in nodes.iter().filter(|node| !node.running.is_empty()) {
        out.line("")?;
        out.line(format!("{} is running {}:", node.id, count(node.running.len() as u64, "job")))?;
        out.table(&running_table(&node.running, now))?;
    }
    if !deaths.is_empty() {
        out.line("")?;
        out.line("Recent deaths:")?;
        out.table(&death_table(&deaths[..deaths.len().min(DEATHS_SHOWN)], now))?;
    }
    Ok(())
}

fn death_table(deaths: &[NodeDeath], now: SystemTime) -> Table {
    let mut table = Table::new([Name("NODE"), Text("HOST"), Number("FOUND"), Number("RECOVERED")]);
    for death in deaths {
        table.row([
            (&death.node).into(),
            Cell::or_dash(death.host.clone()),
            times::relative(death.at, now).into(),
            grouped(death.recovered).into(),
        ]);
    }
    table
}

fn suspect_json(job: &Suspect) -> Value {
    json!({
        "id": job.id,
        "class": job.class,
        "queue": job.queue,
        "running": job.is_running,
        "implicated_in": job.implicated_in,
        "crashes_left": job.crashes_left,
    })
}

fn death_json(death: &NodeDeath) -> Value {
    let NodeDeath { node, host, at, recovered, .. } = death;
    json!({ "node": node, "host": host, "at": epoch(*at), "recovered": recovered })
}

fn node_table(nodes: &[NodeInfo], now: SystemTime) -> Table {
    let mut table = Table::new([
        Name("NODE"),
        Name("STATE"),
        Number("UP"),
        Number("THREADS"),
        Number("BUSY"),
        Text("QUEUES"),
    ]);
    for node in nodes {
        let queue = |name: &String| match !node.is_quiet && node.paused_queues.contains(name) {
            true => format!("{name} (paused)"),
            false => name.clone(),
        };
        let started_at = node.started_at.filter(|_| node.is_alive);
        table.row([
            (&node.id).into(),
            match (node.is_alive, node.is_quiet, node.asked_to_be_quiet) {
                (false, ..) => Cell::new("dead", Tone::Bad),
                (_, false, Some(true)) => Cell::new("quieting", Tone::Caution),
                (_, true, Some(false)) => Cell::new("resuming", Tone::Caution),
                (_, true, _) => Cell::new("quiet", Tone::Caution),
                (_, false, _) => Cell::new("alive", Tone::Good),
            },
            Cell::or_dash(started_at.map(|at| times::since(at, now))),
            Cell::or_dash(node.threads.map(|threads| threads.to_string())),
            grouped(node.held).into(),
            Vec::from_iter(node.queues.iter().map(queue)).join(", ").into(),
        ]);
    }
    table
}

fn running_table(jobs: &[RunningJob], now: SystemTime) -> Table {
    let mut table =
        Table::new([Name("ID"), Text("QUEUE"), Number("FOR"), Text("JOB"), Text("CHECK-IN")]);
    for job in jobs {
        let elapsed = times::since(job.started_at, now);
        table.row([
            (&job.id).into(),
            (&job.queue).into(),
            match job.is_stuck {
                true => Cell::new(format!("stuck {elapsed}"), Tone::Bad),
                false => elapsed.into(),
            },
            format!("{} {}", job.class, job.args_preview).into(),
            Cell::or_dash(check_in_text(job, now)),
        ]);
    }
    table
}

pub fn check_in_text(job: &RunningJob, now: SystemTime) -> Option<String> {
    let check_in = job.check_in.as_ref()?;
    Some(format!("{} ({} ago)", check_in.message, times::since(check_in.at, now)))
}

fn node_json(node: &NodeInfo) -> Value {
    json!({
        "id": node.id,
        "alive": node.is_alive,
        "host": node.host,
        "pid": node.pid,
        "version": node.version,
        "started_at": node.started_at.map(epoch),
        "threads": node.threads,
        "queues": node.queues,
        "paused_queues": node.paused_queues,
        "quiet": node.is_quiet,
        "asked_to_be_quiet": node.asked_to_be_quiet,
        "busy": node.held,
        "suspects": Vec::from_iter(node.suspects.iter().map(suspect_json)),
        "running": Vec::from_iter(node.running.iter().map(running_json)),
    })
}

pub fn running_json(job: &RunningJob) -> Value {
    let check_in = job.check_in.as_ref();
    json!({
        "id": job.id,
        "state": "running",
        "node": job.node,
        "class": job.class,
        "queue": job.queue,
        "args_preview": job.args_preview,
        "attempt": job.attempt,
        "started_at": epoch(job.started_at),
        "stuck": job.is_stuck,
        "progress": job.progress.as_ref().map(|it| json!({ "done": it.done, "total": it.total })),
        "check_in": check_in.map(|last| json!({ "message": last.message, "at": epoch(last.at) })),
    })
}
