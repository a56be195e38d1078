//! The commands and the options that they share. Each command's own options are beside its code.

use clap::{Args, Parser, Subcommand};
use clap_complete::Shell;

use crate::{controls, doctor, jobs, quiet, transfer};

const EXAMPLES: &str = "\
Examples:
  reverk enqueue SendInvoice '[42]' --queue billing --in 5m
  reverk list dead --text timeout
  reverk retry dead --class SendInvoice
  reverk limit billing --concurrency 4 --rate 100/1m
  reverk export queue:billing scheduled > jobs.jsonl

It reads REDIS_URL and the REVERK_* variables, as a runner does.";

/// Inspect and operate reverk's job queues
#[derive(Parser)]
#[command(name = "reverk", version, after_help = EXAMPLES, max_term_width = 100)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub global: Global,
}

// The library reads the variables. Were clap to, it would show their values in the help.
#[derive(Args)]
#[command(next_help_heading = "Global options")]
pub struct Global {
    /// The server, in place of REDIS_URL
    #[arg(long, global = true, value_name = "URL")]
    pub redis_url: Option<String>,
    /// The key prefix, in place of REVERK_NAMESPACE; '' for none
    #[arg(long, global = true, value_name = "NAME")]
    pub namespace: Option<String>,
    /// Count, list or change the jobs of this shard alone
    #[arg(long, global = true, value_name = "N")]
    pub shard: Option<usize>,
    /// Print JSON, for scripts
    #[arg(long, global = true)]
    pub json: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// Count the jobs in each state
    Stats,
    /// Show each queue's size, latency and limits
    Queues,
    /// Show a queue's groups, those that are stopped and the largest first, and why each is waiting
    Groups(crate::groups::GroupsArgs),
    /// List the sequences that have jobs, or list or delete one's blocked jobs
    Sequences(crate::sequences::SequencesArgs),
    /// Show the nodes, the jobs that they are running, and recent deaths
    Nodes,
    /// Count the jobs on each shard, and show where it is
    Shards,
    /// Show each job class's runs, failures, run time and wait
    Metrics(crate::metrics::MetricsArgs),
    /// List cron entries, or put, pause, run and remove them
    Cron(crate::cron::CronArgs),
    /// Enqueue one job and print its id
    Enqueue(jobs::EnqueueArgs),
    /// List enqueued, blocked, scheduled, retrying or dead jobs
    List(jobs::ListArgs),
    /// Count dead or retrying jobs by class and cause of failure
    Summary(jobs::SummaryArgs),
    /// Show one job in full, wherever it is
    Show(jobs::ShowArgs),
    /// List the latest jobs that have a tag, ended ones included
    History(jobs::HistoryArgs),
    /// Wait for a tracked job to end, and print its result
    Wait(jobs::WaitArgs),
    /// Cancel tracked jobs, waiting or running
    Cancel(jobs::CancelArgs),
    /// Send a message to a tracked job
    Send(jobs::SendArgs),
    /// Put scheduled, retrying or dead jobs into their queues now, or repair one
    Retry(jobs::RetryArgs),
    /// Delete jobs, by id or by filter
    Delete(jobs::ChangeArgs),
    /// Delete every job in a place
    Clear(jobs::ClearArgs),
    /// Make, show, list, retry or cancel batches
    #[command(subcommand)]
    Batch(crate::batch::BatchCommand),
    /// Stop a job or a batch from waiting for jobs that are gone without a trace
    Release(crate::batch::ReleaseArgs),
    /// Stop all nodes from taking jobs from queues; running jobs go on
    Pause(controls::PauseArgs),
    /// Let nodes take jobs from paused queues again
    Resume(controls::ResumeArgs),
    /// Show, set or lift the fleet-wide limits of a queue or its groups
    Limit(controls::LimitArgs),
    /// Forget empty queues, with their pauses, limits and counters
    RemoveQueue(controls::RemoveArgs),
    /// Have nodes finish the jobs that they are running, and take no more
    Quiet(quiet::QuietArgs),
    /// Let quiet nodes take jobs again
    Unquiet(quiet::NodeNames),
    /// Write jobs as JSON Lines, leaving them where they are
    Export(transfer::ExportArgs),
    /// Check a file of jobs, then enqueue them all
    Import(transfer::ImportArgs),
    /// Give a namespace that has one shard several, to spread it over a Cluster
    Split(crate::split::SplitArgs),
    /// Check the server and the fleet for what could lose or strand jobs
    Doctor(doctor::DoctorArgs),
    /// Serve the dashboard
    #[cfg(feature = "web")]
    Web(crate::serve::ServeArgs),
    /// Serve the dashboard (not in this build: it needs the feature `web`)
    #[cfg(not(feature = "web"))]
    Web {
        #[arg(hide = true, allow_hyphen_values = true)]
        ignored: Vec<String>,
    },
    /// Print a completion script for a shell
    Completions {
        /// The shell that will read the script
        shell: Shell,
    },
}
