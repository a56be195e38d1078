//! Every public field, variant and trait of the release's types. The compiler is the test.

#![allow(dead_code)]

use std::collections::BTreeMap;
use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::time::{Duration, SystemTime};

use reverk::admin::*;
use reverk::testing::*;
use reverk::web::*;
use reverk::*;

macro_rules! implement {
    ($bound:path: $($type:ty),+) => {{
        fn check<T: $bound>() {}
        $(check::<$type>();)+
    }};
}

trait Shared: Send + Sync + Unpin {}
impl<T: Send + Sync + Unpin> Shared for T {}

trait PlainData: Shared + UnwindSafe + RefUnwindSafe {}
impl<T: Shared + UnwindSafe + RefUnwindSafe> PlainData for T {}

fn traits() {
    implement!(Debug: Client, Enqueued, NextEnqueue<'_>, Config, Dialect, Rate, Error, ErrorKind);
    implement!(Debug: Cron, Backoff, JobError, JobOptions, JobRecord, NewJob, Outcome, Unique);
    implement!(Debug: Cancelled, Context<'_>, Event, Handle, Health, JobSummary, Next<'_>, Runner);
    implement!(Debug: Shutdown, Admin, Entry, Page, Place, CheckIn, CronInfo, NodeInfo, Orphan);
    implement!(Debug: RunningJob, Entries, Day, QueueInfo, Totals, ServerInfo, Harness, Pending);
    implement!(Debug: Dashboard);
    implement!(Clone: Client, Enqueued, Config, Dialect, Rate, Error, ErrorKind, Cron, Backoff);
    implement!(Clone: JobError, JobOptions, JobRecord, NewJob, Outcome, Unique, Cancelled, Event);
    implement!(Clone: Health, JobSummary, Shutdown, Admin, Entry, Page, Place, CheckIn, CronInfo);
    implement!(Clone: NodeInfo, Orphan, RunningJob, Day, QueueInfo, Totals, ServerInfo, Pending);
    implement!(Clone: Dashboard);
    implement!(Copy: Dialect, Rate, ErrorKind, Backoff, Cancelled);
    implement!(Default: Config, Dialect, JobOptions, JobSummary, Totals);
    implement!(PartialEq: Enqueued, Dialect, Rate, ErrorKind, Backoff, Outcome, Cancelled, Event);
    implement!(PartialEq: JobSummary, Place, Orphan, Day, Totals);
    implement!(Eq: Enqueued, Dialect, Rate, ErrorKind, Backoff, Cancelled, JobSummary, Place);
    implement!(Eq: Orphan, Day, Totals);
    implement!(Hash: ErrorKind, Place);
    implement!(Display: Error, Place, Rate, Cancelled);
    implement!(std::error::Error: Error, Cancelled);
    implement!(Iterator<Item = Result<Entry>>: Entries);
    implement!(From<std::io::Error>: JobError);
    implement!(Send: Runner);
    implement!(Shared: Client, Admin, Handle, Harness, Dashboard, Entries, Context<'_>);
    implement!(Shared: NextEnqueue<'_>);
    implement!(PlainData: Enqueued, Config, Dialect, Rate, Error, ErrorKind, Cron, Backoff);
    implement!(PlainData: JobError, JobOptions, JobRecord, NewJob, Outcome, Unique, Cancelled);
    implement!(PlainData: Event, Health, JobSummary, Shutdown, Entry, Page, Place, CheckIn);
    implement!(PlainData: CronInfo, NodeInfo, Orphan, RunningJob, Day, QueueInfo, Totals);
    implement!(PlainData: ServerInfo, Pending);
}

fn page(value: Page) {
    let _: Vec<Entry> = value.entries;
    let _: u64 = value.total;
}

fn node_info(value: NodeInfo) {
    let _: String = value.id;
    let _: bool = value.is_alive;
    let _: Option<String> = value.host;
    let _: Option<u32> = value.pid;
    let _: Option<String> = value.version;
    let _: Option<SystemTime> = value.started_at;
    let _: Option<usize> = value.threads;
    let _: Vec<String> = value.queues;
    let _: Vec<String> = value.paused_queues;
    let _: u64 = value.held;
    let _: Vec<RunningJob> = value.running;
}

fn running_job(value: RunningJob) {
    let _: String = value.id;
    let _: String = value.class;
    let _: String = value.queue;
    let _: String = value.args_preview;
    let _: u32 = value.attempt;
    let _: SystemTime = value.started_at;
    let _: Option<CheckIn> = value.check_in;
    let _: bool = value.is_stuck;
}

fn check_in(value: CheckIn) {
    let _: String = value.message;
    let _: SystemTime = value.at;
}

fn cron_info(value: CronInfo) {
    let _: String = value.name;
    let _: String = value.expression;
    let _: String = value.time_zone;
    let _: String = value.class;
    let _: String = value.queue;
    let _: String = value.args_preview;
    let _: Option<SystemTime> = value.last_tick;
    let _: Option<SystemTime> = value.next_tick;
    let _: usize = value.nodes;
}

fn orphan(value: Orphan) {
    let _: String = value.queue;
    let _: String = value.node;
    let _: u64 = value.jobs;
}

fn totals(value: Totals) {
    let _: u64 = value.enqueued;
    let _: u64 = value.busy;
    let _: u64 = value.scheduled;
    let _: u64 = value.retry;
    let _: u64 = value.dead;
    let _: u64 = value.processed;
    let _: u64 = value.failed;
    let _: u64 = value.recovered;
    let _: u64 = value.nodes;
}

fn queue_info(value: QueueInfo) {
    let _: String = value.name;
    let _: u64 = value.size;
    let _: Duration = value.latency;
    let _: u64 = value.busy;
    let _: bool = value.is_paused;
    let _: Option<u32> = value.limit;
    let _: Option<Rate> = value.rate_limit;
    let _: u64 = value.processed;
    let _: u64 = value.failed;
    let _: Option<String> = value.problem;
}

fn day(value: Day) {
    let _: String = value.date;
    let _: u64 = value.processed;
    let _: u64 = value.failed;
}

fn server_info(value: ServerInfo) {
    let _: Option<String> = value.name;
    let _: Option<String> = value.version;
    let _: Option<String> = value.eviction_policy;
    let _: Option<u64> = value.used_memory;
    let _: Option<u64> = value.max_memory;
    let _: Option<bool> = value.append_only;
    let _: Option<String> = value.append_fsync;
    let _: Option<bool> = value.snapshots;
    let _: Option<u64> = value.replicas;
}

fn job_record(value: JobRecord) {
    let _: String = value.id;
    let _: String = value.class;
    let _: Option<String> = value.wrapped_class;
    let _: String = value.queue;
    let _: String = value.args_json;
    let _: u32 = value.failures;
    let _: u32 = value.retry_limit;
    let _: Option<String> = value.error_message;
    let _: Option<String> = value.error_class;
    let _: Option<SystemTime> = value.created_at;
    let _: Option<SystemTime> = value.enqueued_at;
    let _: Option<SystemTime> = value.failed_at;
    let _: BTreeMap<String, String> = value.meta;
}

fn job_summary(value: JobSummary) {
    let _: String = value.id;
    let _: String = value.class;
    let _: String = value.queue;
    let _: u32 = value.attempt;
}

fn health(value: Health) {
    let _: Option<String> = value.problem;
    let _: Option<String> = value.last_warning;
    let _: usize = value.threads;
    let _: usize = value.running;
    let _: usize = value.stuck;
}

fn shutdown(value: Shutdown) {
    let _: Vec<RunningJob> = value.still_running;
    let _: bool = value.is_deregistered;
}

fn pending(value: Pending) {
    let _: JobRecord = value.job;
    let _: Duration = value.delay;
}

fn variants() {
    let _ = [Place::Queue(String::new()), Place::Scheduled, Place::Retry, Place::Dead];
    let _ = [Outcome::Done, Outcome::UnknownClass, Outcome::HandedBack];
}

#[test]
fn variants_keep_their_numbers() {
    use ErrorKind as Kind;
    let kinds = [
        Kind::Config,
        Kind::InvalidJob,
        Kind::Rejected,
        Kind::Unavailable,
        Kind::OutcomeUnknown,
        Kind::NotReplicated,
        Kind::Auth,
        Kind::OutOfMemory,
        Kind::Redis,
        Kind::Unsupported,
        Kind::NodeIdInUse,
        Kind::Runner,
    ];
    assert_eq!(kinds.map(|kind| kind as usize), std::array::from_fn(|index| index));
    assert_eq!([Dialect::Sidekiq as u8, Dialect::Verk as u8], [0, 1]);
    assert_eq!([Cancelled::Shutdown as u8, Cancelled::Timeout as u8], [0, 1]);
}

fn outcome(value: Outcome) {
    match value {
        Outcome::Retry { error, wait, .. } => has::<(String, Duration)>((error, wait)),
        Outcome::Snoozed { wait, .. } => has::<Duration>(wait),
        Outcome::Dead { error, .. } => has::<String>(error),
        Outcome::Discarded { error, .. } => has::<String>(error),
        _ => {}
    }
}

fn event(value: Event) {
    match value {
        Event::JobStarted { job, .. } => has::<JobSummary>(job),
        Event::JobFinished { job, took, .. } => has::<(JobSummary, Duration)>((job, took)),
        Event::JobFailed { job, error, retry_in, .. } => {
            has::<(JobSummary, String, Option<Duration>)>((job, error, retry_in))
        }
        Event::JobDead { job, error, .. } => has::<(JobSummary, String)>((job, error)),
        Event::JobPostponed { job, .. } => has::<JobSummary>(job),
        Event::JobStuck { job, .. } => has::<JobSummary>(job),
        Event::QueueRunning { queue, .. } => has::<String>(queue),
        Event::QueuePausing { queue, .. } => has::<String>(queue),
        Event::QueuePaused { queue, .. } => has::<String>(queue),
        Event::NodeReaped { node, jobs, .. } => has::<(String, usize)>((node, jobs)),
        Event::RedisLost { error, .. } => has::<String>(error),
        Event::RedisBack { after, .. } => has::<Duration>(after),
        Event::Missed { events, .. } => has::<u64>(events),
        _ => {}
    }
}

fn has<T>(_: T) {}
