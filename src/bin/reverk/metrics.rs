//! `metrics`.

use std::cmp::Reverse;
use std::time::Duration;

use reverk::admin::{Admin, ClassMetrics, ClassPeriod, Histogram};
use serde_json::{Value, json};

use crate::failure::{Exit, Failure, Result};
use crate::terminal::Column::{self, Name, Number, Text};
use crate::terminal::{self, Cell, Output, Table, Tone, grouped};
use crate::times;

#[derive(clap::Args)]
pub struct MetricsArgs {
    /// Show this class's history: by the minute, or beyond an hour, by the hour
    class: Option<String>,
    /// How far back to look, up to 7d
    #[arg(long, value_name = "DURATION", default_value = "1h", value_parser = times::parse_duration)]
    last: Duration,
}

pub fn run(admin: &Admin, out: &Output, MetricsArgs { class, last }: MetricsArgs) -> Result {
    match class {
        Some(class) => history(admin, out, class.trim(), last),
        None => classes(admin, out, last),
    }
}

fn classes(admin: &Admin, out: &Output, last: Duration) -> Result {
    let mut classes = admin.class_metrics(last)?;
    if out.is_json {
        return out.json(&json!({ "classes": Vec::from_iter(classes.iter().map(metrics_json)) }));
    }
    if classes.is_empty() {
        terminal::note(format!("No job has run in the last {}.", times::exact(last)));
        return Ok(());
    }
    classes.sort_by_key(|class| Reverse(class.run_time.sum()));
    out.table(&table(Text("CLASS"), classes.iter().map(|class| (class.class.clone(), class))))
}

fn history(admin: &Admin, out: &Output, class: &str, last: Duration) -> Result {
    let periods = admin.class_history(class, last)?;
    let busy: Vec<_> =
        periods.iter().filter(|period| period.metrics.runs + period.metrics.crashes > 0).collect();
    if busy.is_empty() {
        let message =
            format!("no job of the class \"{class}\" has run in the last {}", times::exact(last));
        return Err(
            Failure::new(Exit::NotFound, message).detail("`reverk metrics` lists the classes.")
        );
    }
    if out.is_json {
        return out.json(&json!({ "history": Vec::from_iter(periods.iter().map(period_json)) }));
    }
    let rows = busy.into_iter().map(|period| (times::local(period.start), &period.metrics));
    out.table(&table(Name("FROM"), rows))
}

fn table<'a>(first: Column, rows: impl Iterator<Item = (String, &'a ClassMetrics)>) -> Table {
    let figures =
        ["RUNS", "FAILED", "CRASHES", "TOTAL TIME", "MEAN RUN", "95% RUN", "MEAN WAIT", "95% WAIT"];
    let mut table = Table::new(Vec::from_iter([first].into_iter().chain(figures.map(Number))));
    let bad = |count| Cell::new(grouped(count), if count > 0 { Tone::Bad } else { Tone::Plain });
    for (label, ClassMetrics { runs, failures, crashes, run_time, wait_time, .. }) in rows {
        table.row([
            label.into(),
            grouped(*runs).into(),
            bad(*failures),
            bad(*crashes),
            length(run_time.sum()).into(),
            Cell::or_dash(run_time.mean().map(length)),
            Cell::or_dash(run_time.quantile(0.95).map(at_most)),
            Cell::or_dash(wait_time.mean().map(length)),
            Cell::or_dash(wait_time.quantile(0.95).map(at_most)),
        ]);
    }
    table
}

fn length(length: Duration) -> String {
    match length.as_micros() {
        ..10_000 => format!("{}ms", (length.as_micros() as f64 / 10.0).round() / 100.0),
        1_000_000..60_000_000 => format!("{}s", (length.as_millis() / 100) as f64 / 10.0),
        _ => times::rough(length),
    }
}

fn at_most(bound: Duration) -> String {
    if bound == Duration::MAX { "over 6h".to_owned() } else { format!("<={}", length(bound)) }
}

fn period_json(period: &ClassPeriod) -> Value {
    let mut json = metrics_json(&period.metrics);
    json["started_at"] = json!(times::epoch(period.start));
    json["seconds"] = json!(period.length.as_secs());
    json
}

fn metrics_json(metrics: &ClassMetrics) -> Value {
    json!({
        "class": metrics.class,
        "runs": metrics.runs,
        "failures": metrics.failures,
        "crashes": metrics.crashes,
        "run_time": histogram_json(&metrics.run_time),
        "wait_time": histogram_json(&metrics.wait_time),
    })
}

fn histogram_json(histogram: &Histogram) -> Value {
    let bucket = |(bound, count): (Duration, u64)| json!({ "up_to_seconds": (bound < Duration::MAX).then_some(bound.as_secs_f64()), "count": count });
    json!({
        "count": histogram.count(),
        "sum_seconds": histogram.sum().as_secs_f64(),
        "buckets": Vec::from_iter(histogram.buckets().filter(|(_, count)| *count > 0).map(bucket)),
    })
}
