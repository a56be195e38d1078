//! What Prometheus reads.

use serde_json::json;

use crate::site::Site;
use crate::support::wait_for;

#[test]
fn metrics_give_each_count_under_its_name() {
    let site = Site::start();
    let redis = &site.redis;
    let waiting = json!({"class": "Noop", "args": [], "enqueued_at": redis.now() - 600.0});
    redis.lpush("queue:mail", waiting.to_string());
    for _ in 0..6 {
        redis.push_job("mail", "Noop", json!([]));
    }
    for (set, jobs) in [("schedule", 2), ("retry", 3), ("dead", 4)] {
        for number in 0..jobs {
            site.add_failed(set, number, "Noop");
        }
    }
    redis.run(&["MSET", "stat:processed", "90", "stat:failed", "80", "reverk:recovered", "70"]);
    redis.run(&["SET", "reverk:trimmed", "40"]);
    redis.run(&["MSET", "stat:processed:mail", "60", "stat:failed:mail", "50"]);
    redis.run(&["MSET", "reverk:paused:mail", "1", "verk:node:n", "alive"]);
    redis.run(&["SADD", "verk_nodes", "n"]);
    redis.run(&["SADD", "verk:node:n:queues", "mail"]);
    redis.run(&["LPUSH", "inprogress:mail:n", "a", "b", "c", "d", "e"]);

    // Beside the paused queue, a slower check finds that this Redis saves nothing.
    let reply = wait_for("every check", || {
        Some(site.get("/metrics")).filter(|it| it.body.contains("warning\"} 2"))
    });
    assert!(reply.header("content-type").unwrap().starts_with("text/plain; version=0.0.4"));
    let (latency, samples): (Vec<_>, Vec<_>) = (reply.body.lines())
        .filter(|line| !line.starts_with('#'))
        .partition(|line| line.starts_with("reverk_queue_latency_seconds{queue=\"mail\"} "));
    let latency: f64 = latency[0].rsplit(' ').next().unwrap().parse().unwrap();
    assert!((599.0..700.0).contains(&latency), "{latency}");
    assert_eq!(
        samples,
        [
            "reverk_blocked_jobs 0",
            "reverk_busy_jobs 5",
            "reverk_dead_jobs 4",
            "reverk_enqueued_jobs 7",
            "reverk_failed_total 80",
            "reverk_findings{severity=\"problem\"} 0",
            "reverk_findings{severity=\"warning\"} 2",
            "reverk_nodes 1",
            "reverk_processed_total 90",
            "reverk_queue_blocked_jobs{queue=\"mail\"} 0",
            "reverk_queue_busy_jobs{queue=\"mail\"} 5",
            "reverk_queue_failed_total{queue=\"mail\"} 50",
            "reverk_queue_paused{queue=\"mail\"} 1",
            "reverk_queue_processed_total{queue=\"mail\"} 60",
            "reverk_queue_size{queue=\"mail\"} 7",
            "reverk_recovered_total 70",
            "reverk_retry_jobs 3",
            "reverk_scheduled_jobs 2",
            "reverk_trimmed_total 40",
        ]
    );
    reply.shows(200, "# TYPE reverk_failed_total counter").shows(200, "# TYPE reverk_nodes gauge");
    site.get("/").shows(200, "40 dead jobs trimmed");
}

#[test]
fn a_queue_name_cannot_leave_its_label() {
    let site = Site::start();
    site.redis.run(&["SADD", "queues", "a\"} 9\nb\\", "plain", ""]);
    site.get("/metrics")
        .shows(200, r#"reverk_queue_size{queue="a\"} 9\nb\\"} 0"#)
        .shows(200, r#"reverk_queue_size{queue="plain"} 0"#);
}
