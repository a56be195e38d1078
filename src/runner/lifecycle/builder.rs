//! Describing a runner before it starts.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use serde::de::DeserializeOwned;

use super::handle::Handle;
use super::plan::Plan;
use super::start;
use crate::client::{Backend, Enqueued, NextEnqueue};
use crate::config::{Config, DeadLimits, Rate, Settings, Variables};
use crate::error::Result;
use crate::job::{Chunks, ErrorChain, Job, JobResult, NewJob, WithCauses};
use crate::runner::common::Event;
use crate::runner::pool::{Context, Executor, Next};
use crate::time::bounded;

/// A builder for a node that runs jobs. Give it settings and handlers, and then call
/// [`start`](Self::start) or `run_until_signal`, which report any mistake in them.
#[must_use = "a runner does nothing until it is started"]
pub struct Runner {
    plan: Plan,
}

impl Runner {
    /// A runner with the default settings. The environment is not read.
    pub fn new(config: Config) -> Self {
        Self { plan: Plan { config, ..Plan::default() } }
    }

    /// A runner set up by `REDIS_URL` and the `REVERK_*` variables. Its methods win over them.
    pub fn from_env() -> Result<Self> {
        let variables = Variables::from_env();
        Ok(Self {
            plan: Plan {
                settings: variables.settings()?,
                config: variables.config()?,
                ..Plan::default()
            },
        })
    }

    /// Changes any part of the [`Config`], as in `.configure(|c| c.tls_ca_file("ca.pem"))`.
    pub fn configure(mut self, change: impl FnOnce(Config) -> Config) -> Self {
        self.plan.config = change(self.plan.config);
        self
    }

    /// See [`Config::namespace`].
    pub fn namespace(self, namespace: impl Into<String>) -> Self {
        self.configure(|config| config.namespace(namespace))
    }

    /// The number of worker threads, from 1 to 4096. The default is 10.
    pub fn threads(mut self, threads: usize) -> Self {
        self.plan.settings.threads = threads;
        self
    }

    /// The size of each worker thread's stack, from 256 KiB to 1 GiB. The default is Rust's, 2 MiB.
    /// A handler that overflows its stack aborts the process.
    pub fn stack_bytes(mut self, bytes: usize) -> Self {
        self.plan.settings.stack_bytes = Some(bytes);
        self
    }

    /// The queues to serve, with equal weights. The default is `default` alone.
    pub fn queues(self, queues: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.weighted_queues(queues.into_iter().map(|queue| (queue, 1)))
    }

    /// The queues to serve. While several have jobs, they are taken in proportion to the weights.
    pub fn weighted_queues(
        mut self,
        queues: impl IntoIterator<Item = (impl Into<String>, u32)>,
    ) -> Self {
        self.plan.settings.queues =
            queues.into_iter().map(|(queue, weight)| (queue.into(), weight)).collect();
        self
    }

    /// Takes from a queue only while those before it have nothing to give.
    pub fn strict_order(mut self, is_strict: bool) -> Self {
        self.plan.settings.strict_order = is_strict;
        self
    }

    /// The most threads that this queue may occupy on this node.
    pub fn queue_threads(mut self, queue: impl Into<String>, threads: usize) -> Self {
        self.plan.settings.queue_threads.insert(queue.into(), threads);
        self
    }

    /// The most jobs of this queue that the whole fleet may hold at once.
    ///
    /// The limit lives in Redis. If an operator [changes it](crate::admin::Admin::set_limit), that
    /// stands across restarts, until a node starts with a different number here. Removing this call
    /// does not lift the limit.
    pub fn limit(mut self, queue: impl Into<String>, jobs: u32) -> Self {
        self.plan.settings.limits.entry(queue.into()).or_default().concurrency = Some(jobs);
        self
    }

    /// The most jobs of this queue that the whole fleet may start in a period. It lives in Redis
    /// on the same terms as [`limit`](Self::limit).
    pub fn rate_limit(mut self, queue: impl Into<String>, rate: Rate) -> Self {
        self.plan.settings.limits.entry(queue.into()).or_default().rate = Some(rate);
        self
    }

    /// The most jobs that the whole fleet may run at once in each [group](crate::Job::group) of this
    /// queue. It lives in Redis on the same terms as [`limit`](Self::limit).
    pub fn group_limit(mut self, queue: impl Into<String>, jobs: u32) -> Self {
        self.plan.settings.limits.entry(queue.into()).or_default().group_concurrency = Some(jobs);
        self
    }

    /// The most jobs that the whole fleet may start in a period in each group of this queue.
    pub fn group_rate_limit(mut self, queue: impl Into<String>, rate: Rate) -> Self {
        self.plan.settings.limits.entry(queue.into()).or_default().group_rate = Some(rate);
        self
    }

    /// How often the node shows that it is alive, 5 seconds by default. It counts as dead after
    /// twice this long.
    pub fn heartbeat(mut self, heartbeat: Duration) -> Self {
        self.plan.config.heartbeat = heartbeat;
        self
    }

    /// Lets peers take this node for dead once it has had no connection to Redis for this long,
    /// from 100 ms, instead of waiting for its key to expire. A frozen node keeps its connections,
    /// so it is still taken for dead only after two heartbeats.
    ///
    /// It is off by default, because a live node that is cut off for as long has its jobs run twice.
    pub fn disconnect_grace(mut self, grace: Duration) -> Self {
        self.plan.settings.disconnect_grace = Some(grace);
        self
    }

    /// How long running jobs get to finish before shutdown cancels them. The default is 25 seconds.
    pub fn shutdown_timeout(mut self, timeout: Duration) -> Self {
        self.plan.settings.shutdown_timeout = bounded(timeout);
        self
    }

    /// A fixed id in place of a generated one. The node then recovers its predecessor's jobs as it
    /// starts, and does not start while a live node has the id.
    pub fn node_id(mut self, id: impl Into<String>) -> Self {
        self.plan.settings.node_id = Some(id.into());
        self
    }

    /// Also appears in Sidekiq's process list, and obeys its Quiet and Stop.
    pub fn sidekiq_presence(mut self, is_present: bool) -> Self {
        self.plan.settings.sidekiq_presence = is_present;
        self
    }

    /// How many dead jobs are kept, and for how long. These limits hold as given.
    ///
    /// The default is 10,000 jobs for 180 days, but also every job that died in the last week.
    pub fn keep_dead(mut self, jobs: u32, age: Duration) -> Self {
        self.plan.settings.dead =
            DeadLimits { jobs, age, spared: Duration::ZERO, is_trimmed: true };
        self
    }

    /// With `false`, this node never removes jobs from `dead`. That suits a set shared with Sidekiq
    /// or Verk, which trim it by their own limits.
    pub fn trim_dead(mut self, is_trimmed: bool) -> Self {
        self.plan.settings.dead.is_trimmed = is_trimmed;
        self
    }

    /// With `true`, this node moves a due job out of `schedule` or `retry` only if it serves the
    /// job's queue. The others are left to Sidekiq, which runs its client middleware on them, or to
    /// other nodes.
    pub fn schedule_own_queues(mut self, is_own_only: bool) -> Self {
        self.plan.settings.schedule_own_queues = is_own_only;
        self
    }

    /// How long a job of an unknown class waits for a node that knows it, before it goes to
    /// `dead`. The default is 24 hours.
    pub fn unknown_class_timeout(mut self, timeout: Duration) -> Self {
        self.plan.settings.unknown_class_timeout = timeout;
        self
    }

    /// Runs `handler` for every job of type `J`.
    pub fn register<J: Job + 'static>(
        mut self,
        handler: impl Fn(J, &Context<'_>) -> JobResult + Send + Sync + 'static,
    ) -> Self {
        self.plan.handlers.add_typed(handler);
        self
    }

    /// Like [`register`](Self::register), for a handler that takes shared state first, such as a
    /// method of your application's type.
    pub fn register_with<S: Send + Sync + 'static, J: Job + 'static>(
        self,
        state: &Arc<S>,
        handler: impl Fn(&S, J, &Context<'_>) -> JobResult + Send + Sync + 'static,
    ) -> Self {
        let state = Arc::clone(state);
        self.register(move |job, context| handler(&state, job, context))
    }

    /// Like [`register`](Self::register), for a handler that returns an error of its own, such as
    /// `anyhow::Result<()>` or a boxed error. An error retries the job, and keeps its causes.
    pub fn register_fallible<J: Job + 'static, E: ErrorChain<Kind>, Kind>(
        self,
        handler: impl Fn(J, &Context<'_>) -> Result<(), E> + Send + Sync + 'static,
    ) -> Self {
        self.register(move |job, context| handler(job, context).with_causes())
    }

    /// Like [`register_fallible`](Self::register_fallible), with shared state.
    pub fn register_fallible_with<
        S: Send + Sync + 'static,
        J: Job + 'static,
        E: ErrorChain<Kind>,
        Kind,
    >(
        self,
        state: &Arc<S>,
        handler: impl Fn(&S, J, &Context<'_>) -> Result<(), E> + Send + Sync + 'static,
    ) -> Self {
        self.register_with(state, move |state, job, context| {
            handler(state, job, context).with_causes()
        })
    }

    /// Runs `handler` for many jobs of type `J` at a time, which are of one queue and one group.
    ///
    /// It gets at least one job, and each job's context in the same order. It gives a result for each
    /// job, and each retries or dies alone. An error in place of the results is every job's error.
    pub fn register_chunks<J: Job + 'static>(
        mut self,
        chunks: Chunks,
        handler: impl Fn(Vec<J>, &[&Context<'_>]) -> JobResult<Vec<JobResult>> + Send + Sync + 'static,
    ) -> Self {
        self.plan.handlers.add_chunks(chunks, handler);
        self
    }

    /// Runs `handler` for every job of this class, or of the ActiveJob with this name.
    ///
    /// `A` is the whole argument array: a tuple such as `(u64, String)`, a `Vec`, `()` for no
    /// arguments, or `serde::de::IgnoredAny` for any.
    pub fn register_untyped<A: DeserializeOwned + 'static>(
        mut self,
        class: impl Into<String>,
        handler: impl Fn(A, &Context<'_>) -> JobResult + Send + Sync + 'static,
    ) -> Self {
        self.plan.handlers.add_untyped(class.into(), handler);
        self
    }

    /// Wraps every handler in `middleware`; the first one added is the outermost.
    ///
    /// ```
    /// # let runner = reverk::Runner::from_env()?;
    /// let runner = runner.middleware(|context, next| {
    ///     let started = std::time::Instant::now();
    ///     let result = next.run();
    ///     log::info!("{} took {:?}", context.class(), started.elapsed());
    ///     result
    /// });
    /// # Ok::<(), reverk::Error>(())
    /// ```
    pub fn middleware(
        mut self,
        middleware: impl Fn(&Context<'_>, Next<'_>) -> JobResult + Send + Sync + 'static,
    ) -> Self {
        self.plan.middleware.push(Box::new(middleware));
        self
    }

    /// Like [`Client::with_middleware`](crate::Client::with_middleware), for the jobs that this
    /// node's handlers and cron entries enqueue.
    pub fn enqueue_middleware(
        mut self,
        middleware: impl Fn(&mut [NewJob], NextEnqueue<'_>) -> Result<Vec<Enqueued>>
        + Send
        + Sync
        + 'static,
    ) -> Self {
        self.plan.enqueue_middleware.push(Arc::new(middleware));
        self
    }

    /// Gives every [`Event`] to `listener`, on a thread of its own. A listener that falls far
    /// behind misses events, and is told so; it never slows the jobs.
    pub fn on_event(mut self, listener: impl FnMut(Event) + Send + 'static) -> Self {
        self.plan.listeners.push(Box::new(listener));
        self
    }

    /// Adds a job on a timetable.
    #[cfg(feature = "cron")]
    pub fn cron(mut self, entry: crate::Cron) -> Self {
        self.plan.cron.push(entry);
        self
    }

    /// Connects, registers the node and starts its threads.
    pub fn start(self) -> Result<Handle> {
        start::start(self.plan, Arc::default())
    }

    /// Runs until SIGINT, SIGTERM or SIGHUP, then shuts down. A second signal cuts the wait for
    /// running jobs short. On Linux, a signal that the process inherited as ignored stays ignored.
    ///
    /// Jobs that ignore cancellation are handed back while they still run, so the process should
    /// exit when this returns. The signal handler stays installed.
    #[cfg(feature = "signals")]
    pub fn run_until_signal(self) -> Result<()> {
        let stop = Arc::default();
        super::termination::stop_on_signal(&stop)?;
        match start::start(self.plan, Arc::clone(&stop)) {
            Ok(handle) => handle.wait().map(drop),
            Err(error)
                if stop.requested.is_raised() && error.kind() == crate::ErrorKind::NodeIdInUse =>
            {
                Ok(())
            }
            Err(error) => Err(error),
        }
    }

    /// The part that runs jobs, for a harness that keeps them where `backend` says.
    pub(crate) fn into_executor(mut self, backend: Backend) -> Result<Executor> {
        self.plan.take_executor(backend, Arc::default())
    }

    #[cfg(feature = "cron")]
    pub(crate) fn timetables(&self) -> Result<Vec<crate::job::Timetable>> {
        let timetables = crate::job::Timetable::of_all(&self.plan.cron)?;
        timetables.iter().try_for_each(|timetable| timetable.check_steps(|| Ok(false)))?;
        Ok(timetables)
    }

    pub(crate) fn config(&self) -> &Config {
        &self.plan.config
    }

    pub(crate) fn settings(&self) -> &Settings {
        &self.plan.settings
    }
}

impl fmt::Debug for Runner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Runner")
            .field("config", &self.plan.config)
            .field("settings", &self.plan.settings)
            .finish_non_exhaustive()
    }
}
