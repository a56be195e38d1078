//! An axum server that enqueues a job, awaits its result, and mounts the dashboard at `/jobs`.
//!
//! ```sh
//! cargo run --manifest-path examples/axum/Cargo.toml
//! id=$(curl -s localhost:3000/reports -d eu -H 'traceparent: 00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01')
//! curl localhost:3000/reports/$id
//! ```

#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::{Path, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, Request, Response, StatusCode};
use axum::routing::{any, get, post};
use opentelemetry::propagation::TextMapPropagator;
use opentelemetry::trace::{TraceContextExt, TracerProvider};
use opentelemetry_sdk::propagation::TraceContextPropagator;
use opentelemetry_sdk::trace::SdkTracerProvider;
use reverk::admin::Admin;
use reverk::web::Dashboard;
use reverk::{Client, Config, Context, ErrorKind, Job, JobOptions, JobResult, Runner};
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

const LONGEST_WAIT: Duration = Duration::from_secs(60);

#[derive(serde::Serialize, serde::Deserialize)]
struct Report {
    region: String,
}

impl Job for Report {
    const NAME: &'static str = "Report";

    fn options() -> JobOptions {
        JobOptions::new().track()
    }
}

/// Handlers stay synchronous, on the runner's own threads.
fn report(job: Report, context: &Context) -> JobResult {
    let trace = opentelemetry::Context::current().span().span_context().trace_id();
    Ok(context.set_result(&format!("the report for {}, made in trace {trace}", job.region))?)
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // Give the provider an exporter, such as `opentelemetry-otlp`'s, to see the spans.
    record_spans(&SdkTracerProvider::builder().build());
    let config = traced(Config::from_env()?);
    let _node = Runner::new(config.clone()).register(report).start()?;

    let app = app(Admin::new(config)?);
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:3000").await?;
        println!("the dashboard is at http://{}/jobs", listener.local_addr()?);
        Ok(axum::serve(listener, app).await?)
    })
}

fn record_spans(provider: &SdkTracerProvider) {
    let layer = tracing_opentelemetry::layer().with_tracer(provider.tracer("reports"));
    tracing_subscriber::registry().with(layer).init();
}

fn traced(config: Config) -> Config {
    config.trace_propagator(
        |headers| TraceContextPropagator::new().inject(headers),
        |headers| TraceContextPropagator::new().extract(headers).attach(),
    )
}

fn app(admin: Admin) -> Router {
    let client = admin.client();
    // Off loopback, give it a password or put it behind your own login.
    let dashboard =
        any(show_dashboard).with_state(Arc::new(Dashboard::new(admin).mount_at("/jobs")));
    Router::new()
        .route("/reports", post(enqueue))
        .route("/reports/{id}", get(await_result))
        .route("/jobs", dashboard.clone())
        .route("/jobs/", dashboard.clone())
        .route("/jobs/{*page}", dashboard)
        .with_state(client)
}

type Reply = Result<String, (StatusCode, String)>;

async fn enqueue(State(client): State<Client>, headers: HeaderMap, region: String) -> Reply {
    let span = request_span(&headers);
    let receipt = blocking(move || span.in_scope(|| client.enqueue(&Report { region }))).await;
    Ok(receipt.map_err(failure)?.id().to_owned())
}

/// However many requests wait here, none holds a thread.
async fn await_result(State(client): State<Client>, Path(id): Path<String>) -> Reply {
    let status = client.wait_async(&id, LONGEST_WAIT).await.map_err(failure)?;
    if !status.is_ended() {
        return Err((StatusCode::ACCEPTED, "the report is not ready".to_owned()));
    }
    status.result().map_err(failure)
}

async fn show_dashboard(
    State(dashboard): State<Arc<Dashboard>>,
    head: Parts,
    body: Bytes,
) -> Response<Body> {
    blocking(move || dashboard.handle(&Request::from_parts(head, body))).await.map(Body::from)
}

/// A span in the caller's trace, if the request names one.
fn request_span(headers: &HeaderMap) -> tracing::Span {
    let headers: HashMap<_, _> = (headers.iter())
        .filter_map(|(name, value)| Some((name.to_string(), value.to_str().ok()?.to_owned())))
        .collect();
    let _caller = TraceContextPropagator::new().extract(&headers).attach();
    tracing::info_span!("POST /reports", otel.kind = "server")
}

/// For calls that wait for an answer from Redis.
async fn blocking<T: Send + 'static>(call: impl FnOnce() -> T + Send + 'static) -> T {
    tokio::task::spawn_blocking(call).await.expect("the call does not panic")
}

fn failure(error: reverk::Error) -> (StatusCode, String) {
    let status = match error.kind() {
        ErrorKind::UnknownJob => StatusCode::NOT_FOUND,
        _ => StatusCode::INTERNAL_SERVER_ERROR,
    };
    (status, error.to_string())
}
