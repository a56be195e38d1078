//! Each job class's metrics, on their pages and in a scrape.

use reverk::admin::Admin;
use reverk::{Config, Runner};
use serde_json::json;

use crate::site::Site;
use crate::support::{Node, wait_for_value, wait_until};

const ODD_NAME: &str = "<b>\"Odd\"";

/// `Plain` has run three times, and the class with the odd name has failed once.
fn site_with_runs() -> Site {
    let site = Site::start();
    let runner = Runner::new(Config::new(site.redis.url()))
        .register_untyped("Plain", |(): (), _| Ok(()))
        .register_untyped(ODD_NAME, |_: [u8; 1], _| Ok(()));
    let _node = runner.start().unwrap();
    for class in ["Plain", "Plain", "Plain", ODD_NAME] {
        let job = json!({ "class": class, "args": [], "enqueued_at": site.redis.now() - 1000.0 });
        site.redis.lpush("queue:default", job.to_string());
    }
    wait_for_value("attempts", 4, || site.redis.counter("stat:processed"));
    site
}

#[test]
fn classes_are_listed_sorted_and_searched_and_each_has_a_page() {
    Site::start().get("/classes").shows(200, "No job has run");
    let site = site_with_runs();
    let order = |sort| {
        let text = site.get(&format!("/classes?sort={sort}")).text();
        text.find("Plain30").unwrap() < text.find("Odd").unwrap()
    };
    assert_eq!(["runs", "failed"].map(order), [true, false]);
    let found = site.get("/classes?q=odd&last=7d");
    assert!(!found.shows(200, "Odd").lacks("Plain").body.contains(ODD_NAME));

    let page = site.follow(&site.get("/classes"), "Plain");
    page.shows(200, "Runs3Failed0").shows(200, "Runs per minute").shows(200, "Waits≤ 1h3");
    site.follow(&page, "7d").shows(200, "Runs per hour");
    site.get("/class?name=Other").shows(200, "No job of this class");
    site.get("/classes?last=1y").shows(400, "15m, 1h, 24h or 7d");
}

#[test]
fn a_scrape_has_each_classs_counters_and_histograms() {
    let site = site_with_runs();
    let scrape = site.get("/metrics").body;
    for line in [
        r#"reverk_class_runs_total{class="Plain"} 3"#,
        r#"reverk_class_failures_total{class="<b>\"Odd\""} 1"#,
        "# TYPE reverk_class_run_seconds histogram",
        r#"reverk_class_run_seconds_count{class="Plain"} 3"#,
        r#"reverk_class_wait_seconds_bucket{class="Plain",le="900"} 0"#,
        r#"reverk_class_wait_seconds_bucket{class="Plain",le="21600"} 3"#,
        r#"reverk_class_wait_seconds_bucket{class="Plain",le="+Inf"} 3"#,
    ] {
        assert!(scrape.lines().any(|found| found == line), "no {line} in {scrape}");
    }
}

#[test]
fn a_crash_counts_once_for_each_class_and_the_lost_run_is_no_wait() {
    let site = Site::start_with(|web| web.env("REVERK_SHARDS", "2"));
    let start = |id| {
        Node::worker(&site.redis.url())
            .env("REVERK_SHARDS", "2")
            .id(id)
            .threads(2)
            .heartbeat_ms(300)
    };
    let doomed = start("doomed").spawn();
    wait_until("the shards", || site.redis.exists("reverk:shards"));
    for label in ["one", "two"] {
        let job = json!({ "class": "Sleep", "args": [600_000, label], "enqueued_at": site.redis.now() - 60.0 });
        site.redis.lpush("reverk:shard:1:queue:default", job.to_string());
    }
    wait_until("both jobs to start", || doomed.count_lines("start") == 2);
    doomed.kill();
    let _reaper = start("reaper").queues("other").spawn();
    wait_until("the crash", || site.get("/classes").text().contains("Sleep001"));
    site.get("/class?name=Sleep").shows(200, "1 node died while holding a job of this class");
    site.get("/metrics").shows(200, "reverk_class_crashes_total{class=\"Sleep\"} 1");

    let config = Config::new(site.redis.url()).shards(2);
    let runner =
        Runner::new(config.clone()).register_untyped("Sleep", |_: (u32, String), _| Ok(()));
    let node = runner.start().unwrap();
    wait_for_value("attempts", 2, || site.redis.counter("reverk:shard:1:stat:processed"));
    drop(node);
    let totals = Admin::new(config).unwrap().class_totals().unwrap().remove(0);
    assert_eq!((totals.runs, totals.crashes, totals.wait_time.sum().as_secs()), (2, 1, 0));
}
