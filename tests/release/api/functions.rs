//! Every public function of the release that the changelog does not remove, with its signature.
//! The compiler is the test.

#![allow(dead_code, clippy::type_complexity, clippy::extra_unused_lifetimes)]

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use http::{Request, Response};
use reverk::admin::*;
use reverk::testing::*;
use reverk::web::*;
use reverk::*;

#[derive(serde::Serialize, serde::Deserialize)]
struct Ping;

impl Job for Ping {
    const NAME: &'static str = "Ping";
}

const _: (u32, Duration) = {
    let rate = Rate::new(1, Duration::ZERO);
    (rate.jobs(), rate.period())
};

fn client<'a>() {
    let _: fn(Config) -> Result<Client> = Client::new;
    let _: fn() -> Result<Client> = Client::from_env;
    let _: fn(Client, fn(&mut [NewJob], NextEnqueue<'_>) -> Result<Vec<Enqueued>>) -> Client =
        Client::with_middleware;
    let _: fn(&Client, &Ping) -> Result<Enqueued> = Client::enqueue;
    let _: fn(&Client, Duration, &Ping) -> Result<Enqueued> = Client::enqueue_in;
    let _: fn(&Client, SystemTime, &Ping) -> Result<Enqueued> = Client::enqueue_at;
    let _: fn(&Client, &Ping, JobOptions) -> Result<Enqueued> = Client::enqueue_with;
    let _: fn(&Client, &'a [Ping]) -> Result<Vec<Enqueued>> = Client::enqueue_all;
    let _: fn(&Client, NewJob) -> Result<Enqueued> = Client::push;
    let _: fn(&Client, Vec<NewJob>) -> Result<Vec<Enqueued>> = Client::push_all;
    let _: fn(&Client, &NewJob) -> Result<()> = Client::check;
}

fn enqueued() {
    let _: fn(&Enqueued) -> &str = Enqueued::id;
    let _: fn(&Enqueued) -> bool = Enqueued::is_duplicate;
}

fn next_enqueue<'a>() {
    let _: fn(NextEnqueue<'a>, &mut [NewJob]) -> Result<Vec<Enqueued>> = NextEnqueue::run;
}

fn config<'a>() {
    let _: fn(&'a str) -> Config = Config::new;
    let _: fn() -> Result<Config> = Config::from_env;
    let _: fn(Config, &'a str) -> Config = Config::redis_url;
    let _: fn(Config, &'a str) -> Config = Config::namespace;
    let _: fn(Config, Dialect) -> Config = Config::dialect;
    let _: fn(Config, Vec<&'a str>) -> Config = Config::sentinels;
    let _: fn(Config, &'a str) -> Config = Config::tls_ca_file;
    let _: fn(Config, &'a str, &'a str) -> Config = Config::tls_identity;
    let _: fn(Config, usize) -> Config = Config::max_job_bytes;
    let _: fn(Config, u32) -> Config = Config::wait_replicas;
    let _: fn(Config, Duration) -> Config = Config::timeout;
}

fn rate() {
    let _: fn(u32, Duration) -> Rate = Rate::new;
    let _: fn(&Rate) -> u32 = Rate::jobs;
    let _: fn(&Rate) -> Duration = Rate::period;
}

fn error() {
    let _: fn(u8) -> Error = Error::rejected;
    let _: fn(&Error) -> ErrorKind = Error::kind;
    let _: fn(&Error) -> &[String] = Error::job_ids;
    let _: fn(&Error) -> usize = Error::stored;
}

fn cron<'a>() {
    let _: fn(&'a str, &Ping) -> Cron = Cron::new;
    let _: fn(&'a str, NewJob) -> Cron = Cron::untyped;
    let _: fn(Cron, &'a str) -> Cron = Cron::time_zone;
    let _: fn(Cron, &'a str) -> Cron = Cron::name;
    let _: fn(Cron, JobOptions) -> Cron = Cron::options;
}

fn backoff() {
    let _: fn(Duration) -> Backoff = Backoff::fixed;
    let _: fn(Duration, Duration) -> Backoff = Backoff::exponential;
}

fn job_error() {
    let _: fn(u8) -> JobError = JobError::retry;
    let _: fn(Duration, u8) -> JobError = JobError::retry_in;
    let _: fn(Duration) -> JobError = JobError::snooze;
    let _: fn(u8) -> JobError = JobError::dead;
    let _: fn(u8) -> JobError = JobError::discard;
    let _: fn(&JobError) -> &str = JobError::message;
}

fn job_options<'a>() {
    let _: fn() -> JobOptions = JobOptions::new;
    let _: fn(JobOptions, &'a str) -> JobOptions = JobOptions::queue;
    let _: fn(JobOptions, u32) -> JobOptions = JobOptions::retries;
    let _: fn(JobOptions, Backoff) -> JobOptions = JobOptions::backoff;
    let _: fn(JobOptions, bool) -> JobOptions = JobOptions::skip_dead;
    let _: fn(JobOptions, Duration) -> JobOptions = JobOptions::timeout;
    let _: fn(JobOptions, Duration) -> JobOptions = JobOptions::expires_in;
    let _: fn(JobOptions, Unique) -> JobOptions = JobOptions::unique;
}

fn job_record() {
    let _: fn(&JobRecord) -> bool = JobRecord::is::<Ping>;
    let _: fn(&JobRecord) -> Result<Ping> = JobRecord::decode;
}

fn new_job<'a>() {
    let _: fn(&Ping) -> Result<NewJob> = NewJob::of;
    let _: fn(&'a str, &[u8]) -> Result<NewJob> = NewJob::untyped;
    let _: fn(&'a str, &str) -> Result<NewJob> = NewJob::untyped_json;
    let _: fn(&str) -> Result<NewJob> = NewJob::from_json;
    let _: fn(NewJob, JobOptions) -> NewJob = NewJob::options;
    let _: fn(NewJob, Duration) -> NewJob = NewJob::delay;
    let _: fn(NewJob, SystemTime) -> NewJob = NewJob::at;
    let _: fn(NewJob, &'a str, &'a str) -> NewJob = NewJob::with_meta;
    let _: fn(&mut NewJob, JobOptions) = NewJob::set_options;
    let _: fn(&mut NewJob, &'a str, &'a str) = NewJob::set_meta;
    let _: for<'s> fn(&'s NewJob, &str) -> Option<&'s str> = NewJob::meta;
    let _: fn(&NewJob) -> &str = NewJob::class;
    let _: fn(&NewJob) -> &str = NewJob::args_json;
    let _: fn(&NewJob) -> &str = NewJob::queue;
}

fn unique<'a>() {
    let _: fn() -> Unique = Unique::by_args;
    let _: fn(&'a str) -> Unique = Unique::by_key;
    let _: fn(Unique) -> Unique = Unique::until_finished;
    let _: fn(Unique) -> Unique = Unique::newest_wins;
    let _: fn(Unique, Duration) -> Unique = Unique::lapses_after;
}

fn context<'a>() {
    let _: for<'s> fn(&'s Context<'a>) -> &'s str = Context::id;
    let _: for<'s> fn(&'s Context<'a>) -> &'s str = Context::class;
    let _: for<'s> fn(&'s Context<'a>) -> &'s str = Context::queue;
    let _: fn(&Context<'a>) -> u32 = Context::attempt;
    let _: for<'s> fn(&'s Context<'a>) -> &'s str = Context::args_json;
    let _: for<'s> fn(&'s Context<'a>, &str) -> Option<&'s str> = Context::meta;
    let _: for<'s> fn(&'s Context<'a>) -> &'s Client = Context::client;
    let _: fn(&Context<'a>) -> bool = Context::is_cancelled;
    let _: fn(&Context<'a>) -> Result<(), Cancelled> = Context::check_cancelled;
    let _: fn(&Context<'a>, Duration) -> Result<(), Cancelled> = Context::sleep;
    let _: fn(&Context<'a>, u8) = Context::check_in;
}

fn handle() {
    let _: fn(&Handle) -> &str = Handle::node_id;
    let _: fn(&Handle) -> &Client = Handle::client;
    let _: fn(&Handle) -> Health = Handle::health;
    let _: fn(&Handle) -> Vec<RunningJob> = Handle::running;
    let _: fn(&Handle, &str, u32) -> Result<()> = Handle::add_queue;
    let _: fn(&Handle, &str) -> Result<()> = Handle::remove_queue;
    let _: fn(&Handle, &str) -> Result<()> = Handle::pause;
    let _: fn(&Handle, &str) -> Result<()> = Handle::resume;
    let _: fn(&Handle, usize) -> Result<()> = Handle::set_threads;
    let _: fn(&Handle, &str, Option<usize>) -> Result<()> = Handle::set_queue_threads;
    let _: fn(&Handle) -> Result<Shutdown> = Handle::shutdown;
    let _: fn(&Handle) -> Result<Shutdown> = Handle::wait;
    let _: fn(&Handle) -> Result<Shutdown> = Handle::wait_for_signal;
}

fn health() {
    let _: fn(&Health) -> bool = Health::is_healthy;
}

fn next<'a>() {
    let _: fn(Next<'a>) -> JobResult = Next::run;
}

fn runner<'a>() {
    let _: fn(Config) -> Runner = Runner::new;
    let _: fn() -> Result<Runner> = Runner::from_env;
    let _: fn(Runner, fn(Config) -> Config) -> Runner = Runner::configure;
    let _: fn(Runner, &'a str) -> Runner = Runner::namespace;
    let _: fn(Runner, usize) -> Runner = Runner::threads;
    let _: fn(Runner, Vec<&'a str>) -> Runner = Runner::queues;
    let _: fn(Runner, Vec<(&'a str, u32)>) -> Runner = Runner::weighted_queues;
    let _: fn(Runner, bool) -> Runner = Runner::strict_order;
    let _: fn(Runner, &'a str, usize) -> Runner = Runner::queue_threads;
    let _: fn(Runner, &'a str, u32) -> Runner = Runner::limit;
    let _: fn(Runner, &'a str, Rate) -> Runner = Runner::rate_limit;
    let _: fn(Runner, Duration) -> Runner = Runner::heartbeat;
    let _: fn(Runner, Duration) -> Runner = Runner::shutdown_timeout;
    let _: fn(Runner, &'a str) -> Runner = Runner::node_id;
    let _: fn(Runner, bool) -> Runner = Runner::sidekiq_presence;
    let _: fn(Runner, u32, Duration) -> Runner = Runner::keep_dead;
    let _: fn(Runner, Duration) -> Runner = Runner::unknown_class_timeout;
    let _: fn(Runner, fn(Ping, &Context<'_>) -> JobResult) -> Runner = Runner::register;
    let _: fn(Runner, &Arc<Ping>, fn(&Ping, Ping, &Context<'_>) -> JobResult) -> Runner =
        Runner::register_with;
    let _: fn(Runner, &'a str, fn(Ping, &Context<'_>) -> JobResult) -> Runner =
        Runner::register_untyped;
    let _: fn(Runner, fn(&Context<'_>, Next<'_>) -> JobResult) -> Runner = Runner::middleware;
    let _: fn(Runner, fn(&mut [NewJob], NextEnqueue<'_>) -> Result<Vec<Enqueued>>) -> Runner =
        Runner::enqueue_middleware;
    let _: fn(Runner, fn(Event)) -> Runner = Runner::on_event;
    let _: fn(Runner, Cron) -> Runner = Runner::cron;
    let _: fn(Runner) -> Result<Handle> = Runner::start;
    let _: fn(Runner) -> Result<()> = Runner::run_until_signal;
}

fn admin() {
    let _: fn(&Admin) -> Result<Vec<NodeInfo>> = Admin::nodes;
    let _: fn(&Admin) -> Result<Vec<CronInfo>> = Admin::cron;
    let _: fn(&Admin) -> Result<Vec<Orphan>> = Admin::orphans;
    let _: fn(&Admin, &Orphan) -> Result<u64> = Admin::restore;
    let _: fn(&Admin, &Place, u64, usize) -> Result<Page> = Admin::list;
    let _: fn(&Admin, &Place) -> Entries = Admin::entries;
    let _: fn(&Admin, &str) -> Result<Option<Entry>> = Admin::find;
    let _: fn(&Admin, &Entry) -> Result<bool> = Admin::delete;
    let _: fn(&Admin, &Entry) -> Result<bool> = Admin::retry_now;
    let _: fn(&Admin, &Place, fn(&Entry) -> bool) -> Result<u64> = Admin::delete_where;
    let _: fn(&Admin, &Place, fn(&Entry) -> bool) -> Result<u64> = Admin::retry_where;
    let _: fn(&Admin, &Place) -> Result<u64> = Admin::retry_all;
    let _: fn(&Admin, &Place) -> Result<u64> = Admin::clear;
    let _: fn(Config) -> Result<Admin> = Admin::new;
    let _: fn() -> Result<Admin> = Admin::from_env;
    let _: fn(&Admin) -> Client = Admin::client;
    let _: fn(&Admin) -> Option<&str> = Admin::namespace;
    let _: fn(&Admin) -> Result<Totals> = Admin::totals;
    let _: fn(&Admin, u32) -> Result<Vec<Day>> = Admin::history;
    let _: fn(&Admin) -> Result<Vec<QueueInfo>> = Admin::queues;
    let _: fn(&Admin, &str) -> Result<()> = Admin::pause;
    let _: fn(&Admin, &str) -> Result<()> = Admin::resume;
    let _: fn(&Admin, &str, Option<u32>) -> Result<()> = Admin::set_limit;
    let _: fn(&Admin, &str, Option<Rate>) -> Result<()> = Admin::set_rate_limit;
    let _: fn(&Admin) -> Result<ServerInfo> = Admin::server;
    let _: fn(&Admin) -> Result<SystemTime> = Admin::now;
}

fn entry() {
    let _: fn(&Entry) -> &Place = Entry::place;
    let _: fn(&Entry) -> u64 = Entry::offset;
    let _: fn(&Entry) -> Option<SystemTime> = Entry::at;
    let _: fn(&Entry) -> Option<&JobRecord> = Entry::job;
    let _: fn(&Entry) -> Option<&str> = Entry::unreadable_reason;
    let _: fn(&Entry) -> String = Entry::id;
    let _: fn(&Entry) -> &[u8] = Entry::raw;
    let _: fn(&Entry) -> Option<Vec<u8>> = Entry::original_bytes;
    let _: fn(&Entry) -> String = Entry::to_json;
}

fn place<'a>() {
    let _: fn(&'a str) -> Place = Place::queue;
}

fn entries<'a>() {}

fn harness() {
    let _: fn(Runner) -> Result<Harness> = Harness::new;
    let _: fn(&Harness) -> &Client = Harness::client;
    let _: fn(&Harness, &Ping) -> Result<Outcome> = Harness::run;
    let _: fn(&Harness, NewJob, u32) -> Result<Outcome> = Harness::run_attempt;
    let _: fn(&Harness) -> Result<Vec<(JobRecord, Outcome)>> = Harness::drain;
    let _: fn(&Harness) -> Result<Vec<Ping>> = Harness::enqueued;
    let _: fn(&Harness) -> Result<Vec<Pending>> = Harness::pending;
    let _: fn(&Harness) = Harness::clear;
    let _: fn(&Harness) -> Option<String> = Harness::last_check_in;
    let _: fn(&Harness) = Harness::force_shutdown;
}

fn dashboard<'a>() {
    let _: fn(Admin) -> Dashboard = Dashboard::new;
    let _: fn(Dashboard, &'a str) -> Dashboard = Dashboard::mount_at;
    let _: fn(Dashboard, bool) -> Dashboard = Dashboard::read_only;
    let _: fn(Dashboard, &'a str) -> Dashboard = Dashboard::password;
    let _: fn(Dashboard, &'a str) -> Dashboard = Dashboard::allow_host;
    let _: fn(&Dashboard, &Request<Vec<u8>>) -> Response<Vec<u8>> = Dashboard::handle;
}
