use axum::Router;
use axum::body::{Body, to_bytes};
use axum::http::request::Builder;
use axum::http::{Request, StatusCode};
use reverk::Runner;
use reverk::admin::Admin;
use tower::ServiceExt;

use super::Bench;
use crate::{app, report};

fn block_on<T>(future: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(future)
}

async fn send(app: Router, request: Builder, body: &'static str) -> (StatusCode, String) {
    let request = request.header("host", "localhost").body(Body::from(body)).unwrap();
    let (head, body) = app.oneshot(request).await.unwrap().into_parts();
    let body = to_bytes(body, usize::MAX).await.unwrap();
    (head.status, String::from_utf8(body.into()).unwrap())
}

fn get(app: &Router, path: &str) -> impl Future<Output = (StatusCode, String)> + use<> {
    send(app.clone(), Request::get(path), "")
}

#[test]
fn a_request_gets_its_result_from_a_job_in_its_own_trace() {
    const TRACE: &str = "4bf92f3577b34da6a3ce929d0e0e4736";
    let bench = Bench::start();
    let _node = Runner::new(bench.traced()).register(report).start().unwrap();
    let app = app(Admin::new(bench.traced()).unwrap());
    block_on(async {
        let parent = format!("00-{TRACE}-00f067aa0ba902b7-01");
        let request = Request::post("/reports").header("traceparent", parent);
        let (_, id) = send(app.clone(), request, "eu").await;
        let expected = format!("the report for eu, made in trace {TRACE}");
        assert_eq!(get(&app, &format!("/reports/{id}")).await, (StatusCode::OK, expected));
        assert_eq!(get(&app, "/reports/unknown").await.0, StatusCode::NOT_FOUND);
        assert!(get(&app, "/jobs/").await.1.contains("/jobs/queues"));
        assert!(get(&app, &format!("/jobs/job?id={id}")).await.1.contains(TRACE));
    });
}

#[cfg(target_os = "linux")]
#[test]
fn five_thousand_open_waits_use_no_more_threads_than_one() {
    use std::task::Poll;

    let bench = Bench::start();
    let admin = Admin::new(bench.config.clone()).unwrap();
    let jobs = Vec::from_iter((0..5000).map(|n| crate::Report { region: n.to_string() }));
    let receipts = admin.client().enqueue_all(&jobs).unwrap();
    let app = app(admin);
    let threads = || std::fs::read_dir("/proc/self/task").unwrap().count();

    block_on(async {
        let (mut waits, mut counts) = (Vec::new(), Vec::new());
        for receipt in &receipts {
            let mut wait = Box::pin(get(&app, &format!("/reports/{}", receipt.id())));
            let poll = std::future::poll_fn(|context| Poll::Ready(wait.as_mut().poll(context)));
            assert!(poll.await.is_pending());
            waits.push(tokio::spawn(wait));
            counts.push(threads());
        }
        // Statuses are read in order, so by this answer every wait has been to Redis.
        assert_eq!(get(&app, "/reports/unknown").await.0, StatusCode::NOT_FOUND);
        println!("{} threads with one wait, and {} with all", counts[0], threads());
        assert!(counts.iter().chain([&threads()]).all(|count| *count <= counts[0]), "{counts:?}");

        let _node = Runner::new(bench.config.clone()).register(report).start().unwrap();
        for (n, wait) in waits.into_iter().enumerate() {
            assert!(wait.await.unwrap().1.starts_with(&format!("the report for {n},")));
        }
    });
}
