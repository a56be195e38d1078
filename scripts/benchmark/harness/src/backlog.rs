//! Enqueueing a backlog of each kind of job.

use std::time::Duration;

use reverk::admin::Admin;
use reverk::{Client, Config, JobOptions, NewJob, Rate, Unique};

use crate::Result;
use crate::jobs::Count;
use crate::producer::PER_CALL;

/// Jobs are dealt out to `keys` sequences or groups.
pub fn fill(kind: &str, jobs: usize, keys: usize) -> Result {
    let client = Client::from_env()?;
    let job = |number| {
        let (has_result, failures) = (kind == "tracked", u32::from(kind == "retry"));
        Ok(NewJob::of(&Count(number, has_result, failures))?.options(options(kind, number % keys)?))
    };
    if kind == "batch" {
        let members = (1..jobs).map(job).collect::<Result<Vec<_>>>()?;
        client.batch().on_success(job(0)?).push_all(members)?;
        return Ok(());
    }
    limit_groups(kind)?;
    for first in (0..jobs).step_by(PER_CALL) {
        let numbers = first..jobs.min(first + PER_CALL);
        client.push_all(numbers.map(job).collect::<Result<Vec<_>>>()?)?;
    }
    Ok(())
}

pub fn options(kind: &str, key: usize) -> Result<JobOptions> {
    let options = JobOptions::new();
    Ok(match kind {
        "plain" | "delayed" | "batch" | "retry" => options,
        "tracked" => options.track(),
        "unique" => options.unique(Unique::by_args().until_finished()),
        "sequence" => options.sequence(format!("s{key}")),
        "group" | "group-rate" => options.group(format!("g{key}")),
        "group-sequence" => options.sequence(format!("s{key}")).group(format!("g{}", key / 2)),
        _ => return Err(format!("no kind of job is called {kind}").into()),
    })
}

/// Each group runs one job at a time, which is the only limit that GroupMQ has. The rate is never
/// reached, so that its cost is measured and not its waits.
fn limit_groups(kind: &str) -> Result {
    if kind.starts_with("group") {
        let admin = Admin::new(Config::from_env()?)?;
        admin.set_group_limit("default", None, Some(1))?;
        let rate = (kind == "group-rate").then(|| Rate::new(1000, Duration::from_secs(1)));
        admin.set_group_rate_limit("default", None, rate)?;
    }
    Ok(())
}

/// Enqueues `jobs` of one class, whose argument has so many bytes, for now or for a moment later.
pub fn fill_sized(class: &str, jobs: usize, bytes: usize, is_delayed: bool) -> Result {
    let mut job = NewJob::untyped(class, &["x".repeat(bytes)])?;
    if is_delayed {
        job = job.delay(Duration::from_millis(100));
    }
    Client::from_env()?.push_all(std::iter::repeat_n(job, jobs))?;
    Ok(())
}
