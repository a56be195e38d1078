//! The front page: what needs attention, totals, throughput, queues and the daily history.

use std::cmp::Reverse;
use std::time::{SystemTime, UNIX_EPOCH};

use maud::{Markup, html};
use serde_json::json;

use super::frame::{self, OVERVIEW};
use super::parts::heading;
use super::{attention, history, queues};
use crate::admin::{Overview, QueueState, Totals};
use crate::web::Visit;
use crate::web::format::{counted, number};
use crate::web::reply::Answer;

const QUEUES_SHOWN: usize = 6;

pub(in crate::web) fn overview(visit: &Visit<'_>) -> Answer {
    let history = history::card(visit)?;
    let mut overview = visit.admin.overview()?;
    overview.queues.retain(|queue| queue.state != QueueState::Unused);
    let attention = attention::card(visit, &visit.admin.findings()?);
    let Overview { read_at: now, totals, mut queues, .. } = overview;
    let queue_count = queues.len() as u64;
    queues.sort_by_key(|queue| {
        (queue.attention_order(), Reverse((queue.size + queue.busy, queue.processed)))
    });
    queues.truncate(QUEUES_SHOWN);
    // Not by size, or the rows would keep changing places.
    queues.sort_by_cached_key(|queue| (queue.attention_order(), queue.name.clone()));

    let mut summary =
        format!("{} and {}", counted(totals.nodes, "live node"), counted(queue_count, "queue"));
    if totals.recovered > 0 {
        summary += &format!(" · {} recovered from dead nodes", counted(totals.recovered, "job"));
    }
    if totals.trimmed > 0 {
        summary += &format!(" · {} trimmed", counted(totals.trimmed, "dead job"));
    }
    let content = html! {
        (heading("Overview", &summary, html! {}))
        (attention)
        (tiles(visit, &totals))
        (throughput(visit, &totals, now))
        section #queues.card {
            header {
                h2 { "Queues" }
                @if queue_count > 0 { a href=(visit.link("/queues")) { "All queues →" } }
            }
            (queues::table(visit, &queues, |link| link.with("from", "overview")))
        }
        (history)
    };
    Ok(frame::live_page_with(visit, OVERVIEW, "Overview", &totals, now, content))
}

fn tiles(visit: &Visit<'_>, totals: &Totals) -> Markup {
    let finished =
        [("Processed", "processed", totals.processed), ("Failed", "failed", totals.failed)];
    let present = [
        ("Enqueued", "enqueued", totals.enqueued, "/queues"),
        ("Busy", "busy", totals.busy, "/nodes"),
        ("Blocked", "blocked", totals.blocked, "/blocked"),
        ("Scheduled", "scheduled", totals.scheduled, "/scheduled"),
        ("Retrying", "retry", totals.retry, "/retries"),
        ("Dead", "dead", totals.dead, "/dead"),
    ];
    let figure = |label: &str, name: &str, value| {
        html! { span.key.(name) { (label) } strong data-total=(name) { (number(value)) } }
    };
    html! {
        section.tiles aria-label="Totals" {
            @for (label, name, value) in finished { div { (figure(label, name, value)) } }
            @for (label, name, value, path) in present {
                a href=(visit.link(path)) { (figure(label, name, value)) }
            }
        }
    }
}

/// `chart.js` draws into this.
fn throughput(visit: &Visit<'_>, totals: &Totals, now: SystemTime) -> Markup {
    let time = now.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs_f64();
    let mut sample =
        json!({ "time": time, "processed": totals.processed, "failed": totals.failed });
    if let missing @ [_, ..] = visit.admin.missing_shards() {
        sample["missing"] =
            missing.iter().map(|shard| format!("{} ", shard.shard)).collect::<String>().into();
    }
    html! {
        section.card #live data-keep data-storage=(visit.link("/live"))
            data-sample=(sample.to_string()) {
            header {
                h2 { "Throughput" }
                div.legend {
                    span.key.processed { "Processed " b #rate-processed { "–" } }
                    span.key.failed { "Failed " b #rate-failed { "–" } }
                }
            }
            div.chart {
                div.y-axis { span {} span {} span { "0" } }
                div.plot {
                    svg viewBox="0 0 1000 100" preserveAspectRatio="none" role="img"
                        aria-label="Jobs per second over the last two minutes" {
                        path.area.processed {} path.line.processed {}
                        path.area.failed {} path.line.failed {}
                    }
                    noscript { p { "The live chart needs JavaScript." } }
                }
                div.x-axis {
                    @for label in ["2m ago", "90s", "60s", "30s", "now"] { span { (label) } }
                }
            }
        }
    }
}
