//! What the list of classes and a class's own page both show.

use std::time::Duration;

use maud::{Markup, html};

use crate::admin::ClassMetrics;
use crate::web::Visit;
use crate::web::format::{duration, number};
use crate::web::link::Link;
use crate::web::reply::Problem;

/// How far back a page looks.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Span {
    pub key: &'static str,
    pub words: &'static str,
    pub length: Duration,
}

const SPANS: [Span; 4] = [
    Span { key: "15m", words: "the last 15 minutes", length: Duration::from_secs(900) },
    Span { key: "1h", words: "the last hour", length: Duration::from_secs(3600) },
    Span { key: "24h", words: "the last 24 hours", length: Duration::from_secs(86_400) },
    Span { key: "7d", words: "the last 7 days", length: Duration::from_secs(7 * 86_400) },
];

impl Span {
    pub fn of(visit: &Visit<'_>) -> Result<Self, Problem> {
        let key = visit.params.get("last").unwrap_or("1h");
        let span = SPANS.into_iter().find(|span| span.key == key);
        span.ok_or_else(|| visit.params.refuse("last", "15m, 1h, 24h or 7d"))
    }

    pub fn chooser(self, page: &Link) -> Markup {
        html! {
            nav.segments aria-label="Time shown" {
                @for span in SPANS {
                    a href=(page.clone().with("last", span.key))
                        aria-current=[(span == self).then_some("true")] { (span.key) }
                }
            }
        }
    }
}

/// A figure's word in URLs, its label, what it is sorted by, and its text.
pub(super) struct Figure {
    pub key: &'static str,
    pub label: &'static str,
    pub rank: fn(&ClassMetrics) -> u128,
    pub text: fn(&ClassMetrics) -> String,
}

#[rustfmt::skip]
pub(super) const FIGURES: [Figure; 8] = [
    Figure { key: "runs", label: "Runs", rank: |m| m.runs.into(), text: |m| number(m.runs) },
    Figure { key: "failed", label: "Failed", rank: |m| m.failures.into(), text: |m| number(m.failures) },
    Figure { key: "crashes", label: "Crashes", rank: |m| m.crashes.into(), text: |m| number(m.crashes) },
    Figure { key: "total", label: "Total time", rank: |m| m.run_time.sum().as_nanos(), text: |m| length(m.run_time.sum()) },
    Figure { key: "run", label: "Mean run", rank: |m| rank(m.run_time.mean()), text: |m| or_dash(m.run_time.mean(), length) },
    Figure { key: "run95", label: "95% of runs", rank: |m| rank(m.run_time.quantile(0.95)), text: |m| or_dash(m.run_time.quantile(0.95), at_most) },
    Figure { key: "wait", label: "Mean wait", rank: |m| rank(m.wait_time.mean()), text: |m| or_dash(m.wait_time.mean(), length) },
    Figure { key: "wait95", label: "95% of waits", rank: |m| rank(m.wait_time.quantile(0.95)), text: |m| or_dash(m.wait_time.quantile(0.95), at_most) },
];

fn rank(length: Option<Duration>) -> u128 {
    length.unwrap_or_default().as_nanos()
}

fn or_dash(value: Option<Duration>, text: fn(Duration) -> String) -> String {
    value.map_or("–".to_owned(), text)
}

/// Finer than `duration`, since many jobs take less than a millisecond.
pub(super) fn length(length: Duration) -> String {
    match length.as_micros() {
        ..10_000 => format!("{}ms", (length.as_micros() as f64 / 10.0).round() / 100.0),
        1_000_000..60_000_000 => format!("{}s", (length.as_millis() / 100) as f64 / 10.0),
        _ => duration(length),
    }
}

/// A bucket's upper bound.
pub(super) fn at_most(bound: Duration) -> String {
    if bound == Duration::MAX { "> 6h".to_owned() } else { format!("≤ {}", length(bound)) }
}
