//! Settings: what they are, what is accepted, and how the environment spells them.

mod address;
mod env;
mod login;
pub(crate) mod names;
#[cfg(feature = "tracing")]
mod propagator;
mod rate;
mod settings;
mod url_options;

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

pub(crate) use address::{Address, Endpoint};
pub(crate) use env::Variables;
pub use login::Credentials;
pub(crate) use login::{CredentialSource, Login};
#[cfg(feature = "tracing")]
pub(crate) use propagator::Propagator;
pub use rate::Rate;
pub(crate) use settings::{
    DeadLimits, QueueLimits, Settings, check_shards, check_threads, check_weight,
};

use crate::error::Result;
use crate::time::bounded;

pub(crate) const DEFAULT_HEARTBEAT: Duration = Duration::from_secs(5);

/// Where Redis is and how jobs are written there: what a [`Client`](crate::Client), a
/// [`Runner`](crate::Runner) and an [`Admin`](crate::admin::Admin) have in common.
///
/// Values are checked when the configuration is used.
#[derive(Clone)]
#[must_use]
pub struct Config {
    pub(crate) url: String,
    pub(crate) namespace: Option<String>,
    pub(crate) shards: usize,
    pub(crate) dialect: Dialect,
    pub(crate) sentinels: Vec<String>,
    pub(crate) tls: TlsFiles,
    pub(crate) tls_insecure: bool,
    pub(crate) credentials: Option<CredentialSource>,
    pub(crate) max_job_bytes: usize,
    pub(crate) wait_replicas: u32,
    pub(crate) allow_eviction: bool,
    pub(crate) heartbeat: Duration,
    /// The wrapper keeps `Config` usable across `catch_unwind`.
    #[cfg(feature = "tracing")]
    pub(crate) propagator: Option<std::sync::Arc<std::panic::AssertUnwindSafe<Propagator>>>,
    timeout: Option<Duration>,
}

/// The form in which new jobs are written. Both forms are always read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Dialect {
    /// Arguments as a JSON array, times in fractional seconds.
    #[default]
    Sidekiq,
    /// Arguments as an array inside a string, times in whole seconds.
    Verk,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct TlsFiles {
    pub ca: Option<PathBuf>,
    pub cert: Option<PathBuf>,
    pub key: Option<PathBuf>,
}

impl Config {
    /// The defaults, with this server. The environment is not read.
    pub fn new(redis_url: impl Into<String>) -> Self {
        Self {
            url: redis_url.into(),
            namespace: None,
            shards: 1,
            dialect: Dialect::default(),
            sentinels: Vec::new(),
            tls: TlsFiles::default(),
            tls_insecure: false,
            credentials: None,
            max_job_bytes: 8 << 20,
            wait_replicas: 0,
            allow_eviction: false,
            heartbeat: DEFAULT_HEARTBEAT,
            #[cfg(feature = "tracing")]
            propagator: None,
            timeout: None,
        }
    }

    /// The server: `redis://[user:password@]host[:port][/db]`, `rediss://…` or `unix:///path`.
    pub fn redis_url(mut self, url: impl Into<String>) -> Self {
        self.url = url.into();
        self
    }

    /// Puts `namespace:` before every key. An empty one means none.
    pub fn namespace(mut self, namespace: impl Into<String>) -> Self {
        self.namespace = Some(namespace.into()).filter(|name| !name.is_empty());
        self
    }

    /// Spreads the namespace over this many slots of a Redis Cluster, from 1 to 64. The count is
    /// recorded in Redis, and a process with another is refused. The default is 1.
    pub fn shards(mut self, shards: usize) -> Self {
        self.shards = shards;
        self
    }

    /// Joins jobs to the traces in which they are enqueued, through your OpenTelemetry propagator.
    ///
    /// `inject` writes the current trace context as headers, such as `traceparent`, which become
    /// each job's [metadata](crate::NewJob::set_meta). `extract` reads them as the job starts, makes
    /// that context the current one, and returns the guard that keeps it so. `docs/using/tracing.md` has
    /// the two lines that OpenTelemetry needs.
    #[cfg(feature = "tracing")]
    pub fn trace_propagator<Guard: 'static>(
        mut self,
        inject: impl Fn(&mut std::collections::HashMap<String, String>) + Send + Sync + 'static,
        extract: impl Fn(&std::collections::HashMap<String, String>) -> Guard + Send + Sync + 'static,
    ) -> Self {
        let propagator = std::panic::AssertUnwindSafe(Propagator::new(inject, extract));
        self.propagator = Some(propagator.into());
        self
    }

    /// The form in which new jobs are written.
    pub fn dialect(mut self, dialect: Dialect) -> Self {
        self.dialect = dialect;
        self
    }

    /// Finds the primary through these Sentinels, each `host:port` or a URL. The host of the
    /// Redis URL is then the name under which they know the primary.
    pub fn sentinels(mut self, sentinels: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.sentinels = sentinels.into_iter().map(Into::into).collect();
        self
    }

    /// Trusts the certificates in this PEM file, in place of the system's.
    pub fn tls_ca_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.tls.ca = Some(path.into());
        self
    }

    /// Shows the server this certificate chain and key, both PEM files.
    pub fn tls_identity(mut self, cert: impl Into<PathBuf>, key: impl Into<PathBuf>) -> Self {
        self.tls.cert = Some(cert.into());
        self.tls.key = Some(key.into());
        self
    }

    /// Accepts any certificate, as `#insecure` after the URL does, and logs a warning. Traffic is
    /// still encrypted, but whoever can intercept it can pose as Redis and learn the password.
    pub fn tls_insecure(mut self, insecure: bool) -> Self {
        self.tls_insecure = insecure;
        self
    }

    /// Asks `source` for the login of each new connection, in place of the URL's: for tokens that
    /// expire. Sentinels keep the logins of their own URLs.
    ///
    /// It is called on the thread that connects, which may be the heartbeat's, so it should
    /// answer from a cache. Its error becomes [`Unavailable`](crate::ErrorKind::Unavailable).
    ///
    /// ```
    /// use reverk::{Config, Credentials};
    ///
    /// let config = Config::new("rediss://cache.example.com").credentials(|| {
    ///     let token = std::fs::read_to_string("/run/secrets/redis-token")?;
    ///     Ok(Credentials::new(token.trim()).user("worker"))
    /// });
    /// ```
    pub fn credentials(
        mut self,
        source: impl Fn() -> Result<Credentials, Box<dyn std::error::Error + Send + Sync>>
        + Send
        + Sync
        + 'static,
    ) -> Self {
        self.credentials = Some(CredentialSource::new(Box::new(source)));
        self
    }

    /// The largest job that enqueue accepts, as JSON. The default is 8 MiB.
    pub fn max_job_bytes(mut self, bytes: usize) -> Self {
        self.max_job_bytes = bytes;
        self
    }

    /// Makes enqueue wait until this many replicas have the job, and fail with
    /// [`ErrorKind::NotReplicated`](crate::ErrorKind::NotReplicated) if the timeout comes first.
    pub fn wait_replicas(mut self, replicas: u32) -> Self {
        self.wait_replicas = replicas;
        self
    }

    /// Lets a runner start although Redis has `maxmemory` and an `allkeys-*` policy, with which it
    /// deletes whole queues when it is full. By default that start is refused.
    pub fn allow_eviction(mut self, allow: bool) -> Self {
        self.allow_eviction = allow;
        self
    }

    /// How long enqueue and admin calls wait to connect, and for each answer. The default is one
    /// heartbeat, kept between 1 and 30 seconds.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = Some(bounded(timeout).max(Duration::from_millis(1)));
        self
    }

    pub(crate) fn call_timeout(&self) -> Duration {
        self.timeout.unwrap_or_else(|| sensible_timeout(self.heartbeat))
    }

    /// Half a heartbeat, so that a beat can time out and be repeated before the key expires.
    pub(crate) fn role_timeout(&self) -> Duration {
        sensible_timeout(self.heartbeat / 2)
    }

    /// How long a node's key lasts without a beat.
    pub(crate) fn lifetime(&self) -> Duration {
        self.heartbeat * 2
    }
}

fn sensible_timeout(timeout: Duration) -> Duration {
    timeout.clamp(Duration::from_secs(1), Duration::from_secs(30))
}

impl Default for Config {
    /// The defaults, with the server at `redis://127.0.0.1:6379`.
    fn default() -> Self {
        Self::new("redis://127.0.0.1:6379")
    }
}

impl fmt::Debug for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sentinel =
            |text: &String| address::masked(Address::of_sentinel(text, &Login::default()));
        let sentinels: Vec<_> = self.sentinels.iter().map(sentinel).collect();
        f.debug_struct("Config")
            .field("redis_url", &address::masked(Address::of_server(&self.url)))
            .field("namespace", &self.namespace)
            .field("shards", &self.shards)
            .field("dialect", &self.dialect)
            .field("sentinels", &sentinels)
            .finish_non_exhaustive()
    }
}
