//! A private Redis with a client, an admin, and runners that know three simple jobs.

use std::fmt::Debug;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use reverk::admin::{Admin, Entry, Place};
use reverk::{
    Client, Config, Context, Enqueued, JobError, JobOptions, JobRecord, JobResult, NewJob, Runner,
    Unique,
};

use crate::support::{RedisServer, stays, wait_for_value, wait_until};

pub const HOUR: Duration = Duration::from_secs(3600);
/// How long to watch for something that must not happen.
pub const A_WHILE: Duration = ms(200);

pub const fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

/// A job that succeeds at once.
pub fn note(label: impl ToString) -> NewJob {
    labelled("Note", label)
}

/// A job that runs until its label is released, or until it is cancelled.
pub fn hold(label: impl ToString) -> NewJob {
    labelled("Hold", label)
}

/// A job that fails, with its label as the error.
pub fn fail(label: impl ToString) -> NewJob {
    labelled("Fail", label)
}

pub fn labelled(class: &str, label: impl ToString) -> NewJob {
    NewJob::untyped(class, &[label.to_string()]).unwrap()
}

pub fn options() -> JobOptions {
    JobOptions::new()
}

pub fn on(queue: &str, job: NewJob) -> NewJob {
    job.options(options().queue(queue))
}

pub fn unique(job: NewJob, unique: Unique) -> NewJob {
    job.options(options().unique(unique))
}

pub struct Fleet {
    pub redis: RedisServer,
    pub client: Client,
    pub admin: Admin,
    /// The labels of the jobs that have started, in order.
    pub started: Log<String>,
    released: Log<String>,
}

impl Fleet {
    pub fn start() -> Self {
        let redis = RedisServer::start();
        let admin = Admin::new(Config::new(redis.url())).unwrap();
        Self { client: admin.client(), admin, redis, started: Log::new(), released: Log::new() }
    }

    pub fn config(&self) -> Config {
        Config::new(self.redis.url())
    }

    /// A runner of two threads that knows [`note`], [`hold`] and [`fail`].
    pub fn runner(&self) -> Runner {
        let (started, released) = (self.started.clone(), self.released.clone());
        let handler = move |(label,): (String,), context: &Context| -> JobResult {
            started.push(label.clone());
            let is_released = || released.any(|prefix| label.starts_with(prefix));
            while context.class() == "Hold" && !is_released() {
                context.sleep(ms(5))?;
            }
            if context.class() == "Fail" { Err(JobError::retry(label)) } else { Ok(()) }
        };
        Runner::new(self.config())
            .threads(2)
            .shutdown_timeout(Duration::ZERO)
            .register_untyped("Note", handler.clone())
            .register_untyped("Hold", handler.clone())
            .register_untyped("Fail", handler)
    }

    /// Lets every [`hold`] whose label starts with `prefix` finish, now and later.
    pub fn release(&self, prefix: &str) {
        self.released.push(prefix.to_owned());
    }

    #[track_caller]
    pub fn push(&self, job: NewJob) -> Enqueued {
        self.client.push(job).unwrap()
    }

    #[track_caller]
    pub fn push_many(&self, count: usize, job: impl FnMut(usize) -> NewJob) {
        self.client.push_all((0..count).map(job)).unwrap();
    }

    #[track_caller]
    pub fn wait_for_start(&self, label: &str) {
        wait_until(&format!("{label} to start"), || self.started.any(|seen| seen == label));
    }

    /// Waits until this many jobs have started, and sees that no more do.
    #[track_caller]
    pub fn settle_at(&self, starts: usize) {
        self.started.wait_for_len(starts);
        stays(A_WHILE, &format!("{starts} jobs have started"), || self.started.len() == starts);
    }

    #[track_caller]
    pub fn wait_for_processed(&self, attempts: u64) {
        wait_for_value("attempts finished", attempts, || self.redis.counter("stat:processed"));
    }

    #[track_caller]
    pub fn entries(&self, place: &Place) -> Vec<Entry> {
        self.admin.entries(place).collect::<Result<_, _>>().unwrap()
    }

    /// Waits until the place has exactly this many jobs, and returns them.
    #[track_caller]
    pub fn wait_for_jobs(&self, place: &Place, count: usize) -> Vec<JobRecord> {
        let mut entries = Vec::new();
        wait_for_value(&format!("jobs in {place}"), count, || {
            entries = self.entries(place);
            entries.len()
        });
        entries.iter().map(|entry| entry.job().expect("a readable job").clone()).collect()
    }

    /// The seconds until each member of a sorted set is due, soonest first.
    pub fn waits(&self, set: &str) -> Vec<f64> {
        let members: Vec<(String, f64)> =
            self.redis.query(&["ZRANGE", set, "0", "-1", "WITHSCORES"]);
        let now = self.redis.now();
        members.iter().map(|(_, due)| due - now).collect()
    }

    /// Leaves jobs in Redis as a node does that died while it held them.
    pub fn leave_dead_node(&self, node: &str, queue: &str, jobs: &[&str]) {
        for job in jobs {
            self.redis.lpush(&format!("inprogress:{queue}:{node}"), job);
        }
        self.redis.run(&["SADD", &format!("verk:node:{node}:queues"), queue]);
        self.redis.run(&["SADD", "verk_nodes", node]);
    }

    /// How many times Redis has run a command, in scripts or out of them.
    pub fn calls(&self, command: &str) -> u64 {
        let Some(stats) = self.redis.info(&format!("cmdstat_{command}")) else { return 0 };
        stats.split(['=', ',']).nth(1).unwrap().parse().unwrap()
    }

    /// A node that spun would make thousands of requests a second.
    #[track_caller]
    pub fn assert_no_spinning(&self, what: &str, condition: impl FnMut() -> bool) {
        let requests = || self.calls("evalsha") + self.calls("blmove");
        let (since, before) = (Instant::now(), requests());
        stays(ms(400), what, condition);
        let per_second = (requests() - before) as f64 / since.elapsed().as_secs_f64();
        assert!(per_second < 150.0, "{per_second:.0} requests a second while {what}");
    }
}

/// What handlers and listeners have seen, shared with the test.
#[derive(Clone)]
pub struct Log<T>(Arc<Mutex<Vec<T>>>);

impl<T: Clone + Debug + Send + 'static> Log<T> {
    pub fn new() -> Self {
        Self(Arc::default())
    }

    pub fn push(&self, item: T) {
        self.0.lock().push(item);
    }

    /// A closure that adds to this log.
    pub fn writer(&self) -> impl Fn(T) + Clone + Send + Sync + 'static {
        let log = self.clone();
        move |item| log.push(item)
    }

    pub fn all(&self) -> Vec<T> {
        self.0.lock().clone()
    }

    pub fn len(&self) -> usize {
        self.0.lock().len()
    }

    pub fn count(&self, matches: impl Fn(&T) -> bool) -> usize {
        self.0.lock().iter().filter(|item| matches(item)).count()
    }

    pub fn any(&self, matches: impl Fn(&T) -> bool) -> bool {
        self.count(matches) > 0
    }

    /// Waits for at least this many items, and returns all that there are.
    #[track_caller]
    pub fn wait_for_len(&self, len: usize) -> Vec<T> {
        wait_for_value("items in the log", len, || self.len().min(len));
        self.all()
    }
}

pub fn sorted<T: Ord>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut items: Vec<_> = items.into_iter().collect();
    items.sort();
    items
}

/// Checks a wait read from Redis, which may have run down a little since it was set.
#[track_caller]
pub fn assert_about(wait: f64, expected: Duration) {
    let expected = expected.as_secs_f64();
    assert!((expected - 60.0..=expected).contains(&wait), "{wait} s is not about {expected} s");
}

#[track_caller]
pub fn assert_contains(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "{part:?} is not in {text:?}");
}

#[track_caller]
pub fn error_of(job: &JobRecord) -> &str {
    job.error_message.as_deref().expect("the job has failed")
}
