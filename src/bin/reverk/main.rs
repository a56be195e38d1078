//! The `reverk` command: inspects and operates a fleet through the library's public API.

mod args;
mod batch;
mod controls;
mod cron;
mod doctor;
mod failure;
mod filter;
mod fleet;
mod groups;
mod jobs;
mod limits;
mod metrics;
mod overview;
mod queue_names;
mod quiet;
mod scope;
mod sequences;
#[cfg(feature = "web")]
mod serve;
mod shards;
mod split;
mod terminal;
mod times;
mod transfer;

use std::io::Write;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use reverk::Config;
use reverk::admin::Admin;

use args::{Cli, Command, Global};
use failure::{Exit, Failure, Result};
use shards::{Coverage, Reach};
use terminal::Output;

fn main() -> ExitCode {
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) if error.use_stderr() => return terminal::report_usage(&error),
        Err(help) => help.exit(),
    };
    start_logging();
    match run(cli) {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => terminal::report(failure),
    }
}

fn run(Cli { global, command }: Cli) -> Result {
    let coverage = Coverage::new(reach(&command), global.shard)?;
    coverage.account_for(dispatch(&global, command, &coverage))
}

fn reach(command: &Command) -> Reach {
    match command {
        Command::Stats | Command::Queues | Command::Nodes | Command::Shards => Reach::Any,
        Command::List(_) | Command::Summary(_) | Command::Show(_) => Reach::Any,
        Command::Retry(_) | Command::Delete(_) | Command::Clear(_) => Reach::Any,
        Command::Export(_) | Command::Doctor(_) => Reach::Chosen,
        Command::Pause(_) | Command::Resume(_) | Command::Limit(_) => Reach::Answering,
        Command::Quiet(_) | Command::Unquiet(_) => Reach::Answering,
        _ => Reach::Whole,
    }
}

fn dispatch(global: &Global, command: Command, coverage: &Coverage) -> Result {
    let out = &Output::new(global.json);
    let admin = || -> Result<Admin> {
        let mut config = Config::from_env()?;
        if let Some(url) = &global.redis_url {
            config = config.redis_url(url);
        }
        if let Some(namespace) = &global.namespace {
            config = config.namespace(namespace.trim());
        }
        coverage.narrow(Admin::new(config)?)
    };
    match command {
        Command::Stats => overview::stats(&admin()?, out),
        Command::Queues => overview::queues(&admin()?, out),
        Command::Groups(args) => groups::list(&admin()?, out, args),
        Command::Sequences(args) => sequences::run(&admin()?, out, args),
        Command::Nodes => fleet::nodes(&admin()?, out),
        Command::Shards => shards::list(&admin()?, out),
        Command::Metrics(args) => metrics::run(&admin()?, out, args),
        Command::Cron(args) => cron::run(&admin()?, out, args),
        Command::Enqueue(args) => jobs::enqueue(&admin()?, out, args),
        Command::List(args) => jobs::list(&admin()?, out, args),
        Command::Summary(args) => jobs::summary(&admin()?, out, args),
        Command::Show(args) => jobs::show(&admin()?, out, args),
        Command::History(args) => jobs::history(&admin()?, out, args),
        Command::Wait(args) => jobs::wait(&admin()?, out, args),
        Command::Cancel(args) => jobs::cancel(&admin()?, out, args),
        Command::Send(args) => jobs::send(&admin()?, out, args),
        Command::Retry(args) => jobs::retry(&admin()?, out, args),
        Command::Delete(args) => jobs::delete(&admin()?, out, args),
        Command::Clear(args) => jobs::clear(&admin()?, out, args),
        Command::Batch(command) => batch::run(&admin()?, out, command),
        Command::Release(args) => batch::release(&admin()?, out, args),
        Command::Pause(args) => controls::pause(&admin()?, out, args),
        Command::Resume(args) => controls::resume(&admin()?, out, args),
        Command::Limit(args) => controls::limit(&admin()?, out, args),
        Command::RemoveQueue(args) => controls::remove(&admin()?, out, args),
        Command::Quiet(args) => quiet::quiet(&admin()?, out, args),
        Command::Unquiet(args) => quiet::unquiet(&admin()?, out, args),
        Command::Export(args) => transfer::export(&admin()?, out, args),
        Command::Import(args) => transfer::import(&admin()?, out, args),
        Command::Split(args) => split::run(&admin()?, out, args),
        Command::Doctor(args) => doctor::run(&admin()?, out, args),
        #[cfg(feature = "web")]
        Command::Web(args) => serve::run(admin()?, args).map_err(|error| {
            Failure::new(if error.is_usage() { Exit::BadInput } else { Exit::Failed }, error)
        }),
        #[cfg(not(feature = "web"))]
        Command::Web { .. } => Err(Failure::new(
            Exit::BadInput,
            "this reverk was built without the dashboard: install it with `--features cli,web`",
        )),
        Command::Completions { shell } => {
            // clap_complete panics when it cannot write, as into a closed pipe.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "reverk", &mut script);
            out.write(&String::from_utf8_lossy(&script))
        }
    }
}

fn start_logging() {
    env_logger::Builder::from_env(env_logger::Env::default().default_filter_or("warn"))
        .format(|log, record| {
            let level = match record.level() {
                log::Level::Warn => "warning".to_owned(),
                level => level.as_str().to_lowercase(),
            };
            writeln!(log, "{level}: {}", terminal::printable(&record.args().to_string()))
        })
        .init();
}
