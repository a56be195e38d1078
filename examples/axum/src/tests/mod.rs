//! The tests of this server, and those of reverk that need an async runtime or OpenTelemetry.

mod server;
mod traces;

use std::os::unix::net::UnixStream;
use std::process::{Child, Command, Stdio};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use opentelemetry_sdk::trace::{InMemorySpanExporter, SdkTracerProvider, SpanData};
use reverk::Config;
use tempfile::TempDir;

const DEADLINE: Duration = Duration::from_secs(40);

static EXPORTER: LazyLock<InMemorySpanExporter> = LazyLock::new(|| {
    let exporter = InMemorySpanExporter::default();
    let provider = SdkTracerProvider::builder().with_simple_exporter(exporter.clone()).build();
    crate::record_spans(&provider);
    exporter
});

/// A private Redis. Spans and threads belong to the whole process, so one test runs at a time.
struct Bench {
    redis: Child,
    config: Config,
    _dir: TempDir,
    _turn: MutexGuard<'static, ()>,
}

impl Bench {
    fn start() -> Self {
        static TURN: Mutex<()> = Mutex::new(());
        let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        EXPORTER.reset();
        let dir = tempfile::tempdir().unwrap();
        let socket = dir.path().join("redis.sock");
        let redis = Command::new(std::env::var("REDIS_SERVER").unwrap_or("redis-server".into()))
            .args(["--port", "0", "--save", "", "--unixsocket"])
            .arg(&socket)
            .stdout(Stdio::null())
            .spawn()
            .expect("redis-server is installed");
        let config = Config::new(format!("unix://{}", socket.display()));
        let bench = Self { redis, config, _dir: dir, _turn: turn };
        wait_until("Redis to start", || UnixStream::connect(&socket).is_ok());
        bench
    }

    fn traced(&self) -> Config {
        crate::traced(self.config.clone())
    }

    fn spans(&self) -> Vec<SpanData> {
        EXPORTER.get_finished_spans().unwrap()
    }
}

impl Drop for Bench {
    fn drop(&mut self) {
        let _ = self.redis.kill();
        let _ = self.redis.wait();
    }
}

#[track_caller]
fn wait_until(what: &str, condition: impl Fn() -> bool) {
    let deadline = Instant::now() + DEADLINE;
    while !condition() {
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}
