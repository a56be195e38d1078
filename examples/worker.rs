//! A worker that is configured by the environment, and runs until SIGINT or SIGTERM.
//!
//! ```sh
//! REVERK_THREADS=4 cargo run --example worker
//! redis-cli lpush queue:default '{"class":"Sleep","args":[500,"nap"]}'
//! ```

use std::io::Write;
use std::process::ExitCode;
use std::time::Duration;

use reverk::{Chunks, Context, Job, JobError, JobResult, Runner};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

/// A tuple struct takes its arguments by position: `[500, "nap"]`.
#[derive(Serialize, Deserialize)]
struct Sleep(u64, String);

impl Job for Sleep {
    const NAME: &'static str = "Sleep";
}

/// `[count, ms, "label"]`: a long job that carries on from its checkpoint.
#[derive(Serialize, Deserialize)]
struct Steps(u64, u64, String);

impl Job for Steps {
    const NAME: &'static str = "Steps";
}

/// `[failures, "label"]`: fails that many attempts, and then succeeds.
#[derive(Serialize, Deserialize)]
struct Flaky(u32, String);

impl Job for Flaky {
    const NAME: &'static str = "Flaky";
}

/// `[failures, "label"]`: as `Flaky`, but many jobs share one call of the handler.
#[derive(Serialize, Deserialize)]
struct Chunk(u32, String);

impl Job for Chunk {
    const NAME: &'static str = "Chunk";
}

/// `[sleep_ms, timeout_ms, "label"]`: sleeps and waits for the message `go`, holding no thread.
#[derive(Serialize, Deserialize)]
struct Saga(u64, u64, String);

impl Job for Saga {
    const NAME: &'static str = "Saga";
}

fn main() -> ExitCode {
    env_logger::init_from_env(env_logger::Env::default().default_filter_or("info"));
    match run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run() -> reverk::Result<()> {
    Runner::from_env()?
        .register(sleep)
        .register(steps)
        .register(saga)
        .register_untyped("Stages", stages)
        .register_untyped("Noop", |_: IgnoredAny, _| Ok(()))
        .register_untyped("Echo", echo)
        .register(flaky)
        .register_chunks(Chunks::of(100).max_wait(Duration::from_millis(100)), chunk)
        .register_untyped("Fail", |args: Vec<Value>, _| Err(JobError::retry(message(&args))))
        .register_untyped("Panic", |args: Vec<Value>, _| panic!("{}", one_line(message(&args))))
        .register_untyped("Abort", |_: IgnoredAny, _| std::process::abort())
        .run_until_signal()
}

fn echo(_: IgnoredAny, context: &Context) -> JobResult {
    say("echo", context.args_json())?;
    Ok(context.set_result(serde_json::from_str::<&RawValue>(context.args_json())?)?)
}

fn flaky(Flaky(failures, label): Flaky, context: &Context) -> JobResult {
    say("start", &label)?;
    if context.attempt() <= failures {
        let reason = format!("attempt {} fails on purpose", context.attempt());
        return Err(JobError::retry_in(Duration::from_millis(100), reason));
    }
    say("done", &label)
}

fn chunk(jobs: Vec<Chunk>, contexts: &[&Context]) -> JobResult<Vec<JobResult>> {
    say("chunk", &jobs.len().to_string())?;
    let jobs = jobs.into_iter().map(|Chunk(failures, label)| Flaky(failures, label));
    Ok(jobs.zip(contexts).map(|(job, context)| flaky(job, context)).collect())
}

fn sleep(Sleep(millis, label): Sleep, context: &Context) -> JobResult {
    say("start", &label)?;
    // Unlike `thread::sleep`, this ends early when shutdown cancels the job.
    context.sleep(Duration::from_millis(millis))?;
    say("done", &label)
}

fn steps(Steps(count, millis, label): Steps, context: &Context) -> JobResult {
    let done: u64 = context.resume()?.unwrap_or(0);
    for step in done + 1..=count {
        if context.is_shutting_down() {
            return Err(JobError::hand_back());
        }
        say("step", &format!("{label} {step}"))?;
        context.sleep(Duration::from_millis(millis))?;
        context.checkpoint(&step)?;
        context.set_progress(step, count);
    }
    say("done", &label)
}

fn saga(Saga(sleep_ms, timeout_ms, label): Saga, context: &Context) -> JobResult {
    context.step("first", || say("first", &label))?;
    context.suspend("sleep", Duration::from_millis(sleep_ms))?;
    let go: Option<Box<RawValue>> = context.receive("go", Duration::from_millis(timeout_ms))?;
    let json = go.as_deref().map_or("null", RawValue::get);
    context.step("last", || say("last", &format!("{label} {json}")))
}

/// `[count]`: that many empty steps.
fn stages((count,): (u64,), context: &Context) -> JobResult {
    (0..count).try_for_each(|_| context.step("stage", || Ok(())))
}

fn message(args: &[Value]) -> &str {
    args.first().and_then(Value::as_str).unwrap_or("no message")
}

fn say(word: &str, text: &str) -> JobResult {
    Ok(writeln!(std::io::stdout(), "{word} {}", one_line(text))?)
}

/// A job's text must not be able to steer the terminal.
fn one_line(text: &str) -> String {
    text.replace(char::is_control, " ")
}
