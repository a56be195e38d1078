//! Each job class's metrics, as Prometheus takes them.

use std::time::Duration;

use prometheus::proto::{self, Bucket, Counter, LabelPair, Metric, MetricFamily, MetricType};

use crate::admin::{ClassMetrics, Histogram};

pub(super) fn families(classes: &[ClassMetrics]) -> Vec<MetricFamily> {
    let family = |name: &str, help: &str, kind, value: fn(&ClassMetrics) -> Metric| {
        let mut family = MetricFamily::default();
        family.set_name(format!("reverk_class_{name}"));
        family.set_help(help.to_owned());
        family.set_field_type(kind);
        family
            .set_metric(classes.iter().map(|class| labelled(value(class), &class.class)).collect());
        family
    };
    // The encoder refuses a family that is empty.
    if classes.is_empty() {
        return Vec::new();
    }
    use MetricType::{COUNTER, HISTOGRAM};
    vec![
        family("runs_total", "Runs, failed ones included.", COUNTER, |class| counter(class.runs)),
        family("failures_total", "Runs that failed.", COUNTER, |class| counter(class.failures)),
        family("crashes_total", "Nodes that died holding such a job.", COUNTER, |class| {
            counter(class.crashes)
        }),
        family("run_seconds", "How long runs took.", HISTOGRAM, |class| histogram(&class.run_time)),
        family("wait_seconds", "How long jobs waited in their queue.", HISTOGRAM, |class| {
            histogram(&class.wait_time)
        }),
    ]
}

fn labelled(mut metric: Metric, class: &str) -> Metric {
    let mut label = LabelPair::default();
    label.set_name("class".to_owned());
    label.set_value(class.to_owned());
    metric.set_label(vec![label]);
    metric
}

fn counter(value: u64) -> Metric {
    let (mut metric, mut counter) = (Metric::default(), Counter::default());
    counter.set_value(value as f64);
    metric.set_counter(counter);
    metric
}

fn histogram(ours: &Histogram) -> Metric {
    let mut seen = 0_u64;
    // The encoder adds the bucket that has no bound.
    let buckets =
        ours.buckets().filter(|(bound, _)| *bound < Duration::MAX).map(|(bound, count)| {
            seen = seen.saturating_add(count);
            let mut bucket = Bucket::default();
            bucket.set_upper_bound(bound.as_secs_f64());
            bucket.set_cumulative_count(seen);
            bucket
        });
    let (mut metric, mut histogram) = (Metric::default(), proto::Histogram::default());
    histogram.set_bucket(buckets.collect());
    histogram.set_sample_count(ours.count());
    histogram.set_sample_sum(ours.sum().as_secs_f64());
    metric.set_histogram(histogram);
    metric
}
