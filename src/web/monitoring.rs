//! What programs ask for: metrics, a health check, and the totals as JSON.

use std::time::UNIX_EPOCH;

use http::StatusCode;
use prometheus::{Counter, Gauge, Opts, Registry, TextEncoder};
use serde_json::json;

use super::reply::{self, Answer, Problem};
use super::{Visit, class_metrics, pages};
use crate::admin::{
    Admin, ClassMetrics, Finding, MissingShard, Overview, QueueInfo, QueueState, Severity,
    ShardInfo,
};

/// Anyone may ask, so the answer does not say where Redis is.
pub(super) fn health(visit: &Visit<'_>) -> Answer {
    let ping = |admin: Admin| admin.ping().map(|()| admin.missing_shards().len());
    Ok(match visit.admin.reachable().and_then(ping) {
        Ok(0) => reply::text(StatusCode::OK, "ok\n"),
        // A dashboard that was taken out of service for this could not say what is wrong.
        Ok(_) => reply::text(StatusCode::OK, "degraded\n"),
        Err(_) => reply::text(StatusCode::SERVICE_UNAVAILABLE, "Redis is unavailable\n"),
    })
}

pub(super) fn live(visit: &Visit<'_>) -> Answer {
    let Overview { read_at, totals, mut queues, .. } = visit.admin.overview()?;
    let now = read_at.duration_since(UNIX_EPOCH).unwrap_or_default();
    queues.retain(|queue| visit.params.all("queue").any(|name| name == queue.name));
    let row = |queue: &QueueInfo| json!([queue.name, pages::figures(queue).map(|(_, text)| text)]);
    let mut sample = json!({
        "time": now.as_secs_f64(),
        "processed": totals.processed,
        "failed": totals.failed,
        "enqueued": totals.enqueued,
        "busy": totals.busy,
        "blocked": totals.blocked,
        "scheduled": totals.scheduled,
        "retry": totals.retry,
        "dead": totals.dead,
        "nodes": totals.nodes,
        "queues": queues.iter().map(row).collect::<Vec<_>>(),
    });
    if visit.admin.shard_count() > 1 {
        sample["missing_shards"] = visit.admin.missing_shards().iter().map(|it| it.shard).collect();
    }
    Ok(reply::content(StatusCode::OK, "application/json", sample.to_string()))
}

pub(super) fn metrics(visit: &Visit<'_>) -> Answer {
    let (admin, overview) = (visit.admin, visit.admin.overview()?);
    let classes = if admin.is_missing(0) { Vec::new() } else { admin.class_totals()? };
    let text = encode(admin, &overview, &classes, &admin.findings()?).map_err(|error| {
        Problem::new(StatusCode::INTERNAL_SERVER_ERROR, "No metrics", error.to_string())
    })?;
    Ok(reply::content(StatusCode::OK, "text/plain; version=0.0.4; charset=utf-8", text))
}

fn encode(
    admin: &Admin,
    Overview { totals, queues, shards, .. }: &Overview,
    classes: &[ClassMetrics],
    findings: &[Finding],
) -> prometheus::Result<String> {
    let registry = Registry::new();
    // A sum that lacks a shard would pass for a reset, and its return for a burst of jobs.
    let record_sum = |options: Opts, value| match admin.missing_shards() {
        [_, ..] if options.name.ends_with("_total") => Ok(()),
        _ => record(&registry, options, value),
    };
    for (name, help, value) in [
        ("processed_total", "Attempts finished, failed ones included.", totals.processed),
        ("failed_total", "Attempts that failed.", totals.failed),
        ("recovered_total", "Jobs taken back from dead nodes.", totals.recovered),
        ("trimmed_total", "Dead jobs deleted to keep within the limits.", totals.trimmed),
        ("enqueued_jobs", "Jobs waiting in queues.", totals.enqueued),
        ("blocked_jobs", "Jobs that wait for other jobs.", totals.blocked),
        ("busy_jobs", "Jobs that nodes hold.", totals.busy),
        ("scheduled_jobs", "Jobs that are not yet due.", totals.scheduled),
        ("retry_jobs", "Failed jobs waiting for their next attempt.", totals.retry),
        ("dead_jobs", "Jobs that have failed for good.", totals.dead),
        ("nodes", "Live nodes.", totals.nodes),
    ] {
        record_sum(Opts::new(name, help), value as f64)?;
    }
    for queue in queues.iter().filter(|queue| queue.state != QueueState::Unused) {
        for (name, help, value) in [
            ("size", "Jobs waiting.", queue.size as f64),
            ("blocked_jobs", "Jobs that wait for other jobs.", queue.blocked as f64),
            ("latency_seconds", "How long the next job has waited.", queue.latency.as_secs_f64()),
            ("busy_jobs", "Jobs that nodes hold.", queue.busy as f64),
            ("paused", "1 while the queue is paused.", u8::from(queue.is_paused).into()),
            ("processed_total", "Attempts finished, failed ones included.", queue.processed as f64),
            ("failed_total", "Attempts that failed.", queue.failed as f64),
        ] {
            let options = Opts::new(name, help).subsystem("queue");
            record_sum(options.const_label("queue", &queue.name), value)?;
        }
    }
    for severity in [Severity::Warning, Severity::Problem] {
        let options = Opts::new("findings", "What `reverk doctor` would find.");
        let found = findings.iter().filter(|finding| finding.severity == severity).count();
        record(&registry, options.const_label("severity", severity.as_str()), found as f64)?;
    }
    if admin.shard_count() > 1 {
        record_shards(&registry, shards, admin.missing_shards())?;
    }
    TextEncoder::new()
        .encode_to_string(&[registry.gather(), class_metrics::families(classes)].concat())
}

fn record_shards(
    registry: &Registry,
    shards: &[ShardInfo],
    missing: &[MissingShard],
) -> prometheus::Result<()> {
    let record = |shard: usize, name, help, value: u64| {
        let options = Opts::new(name, help).subsystem("shard");
        record(registry, options.const_label("shard", shard.to_string()), value as f64)
    };
    let up = "1 if the shard answered, and so is in the other figures.";
    missing.iter().try_for_each(|shard| record(shard.shard, "up", up, 0))?;
    for ShardInfo { shard: number, totals, .. } in shards {
        for (name, help, value) in [
            ("up", up, 1),
            ("processed_total", "Attempts finished, failed ones included.", totals.processed),
            ("failed_total", "Attempts that failed.", totals.failed),
            ("enqueued_jobs", "Jobs waiting in queues.", totals.enqueued),
            ("busy_jobs", "Jobs that nodes hold.", totals.busy),
            ("scheduled_jobs", "Jobs that are not yet due.", totals.scheduled),
            ("retry_jobs", "Failed jobs waiting for their next attempt.", totals.retry),
            ("dead_jobs", "Jobs that have failed for good.", totals.dead),
        ] {
            record(*number, name, help, value)?;
        }
    }
    Ok(())
}

/// By Prometheus's convention, a name that ends in `_total` is a counter.
fn record(registry: &Registry, options: Opts, value: f64) -> prometheus::Result<()> {
    let options = options.namespace("reverk");
    if options.name.ends_with("_total") {
        let counter = Counter::with_opts(options)?;
        counter.inc_by(value);
        registry.register(Box::new(counter))
    } else {
        let gauge = Gauge::with_opts(options)?;
        gauge.set(value);
        registry.register(Box::new(gauge))
    }
}
