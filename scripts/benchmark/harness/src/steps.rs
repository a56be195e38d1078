//! Durable steps, with a node and its callers in one process.

use std::thread;
use std::time::{Duration, Instant};

use reverk::{Client, Context, Handle, JobOptions, JobResult, JobState, NewJob, Runner};

use crate::Result;
use crate::jobs::epoch_micros;

const HOUR: Duration = Duration::from_secs(3600);

fn start(threads: usize) -> Result<Handle> {
    let stages = |(count,): (u32,), context: &Context| {
        (0..count).try_for_each(|_| context.step("stage", || Ok(())))
    };
    let listen = |(): (), context: &Context| -> JobResult {
        let sent: u64 = context.receive("go", HOUR)?.ok_or("no message came")?;
        println!("waited {}", epoch_micros().saturating_sub(sent));
        Ok(())
    };
    let runner = Runner::from_env()?
        .threads(threads)
        .register_untyped("Stages", stages)
        .register_untyped("Listen", listen)
        .register_untyped("Nap", |(): (), context| context.suspend("nap", HOUR));
    Ok(runner.start()?)
}

fn tracked(job: NewJob) -> NewJob {
    job.options(JobOptions::new().track())
}

/// Each caller enqueues a run as its last one ends.
pub fn in_turns(callers: usize, steps: u32, seconds: f64) -> Result {
    let (node, client) = (start(callers)?, Client::from_env()?);
    let started = Instant::now();
    let call = || -> reverk::Result<u32> {
        let mut done = 0;
        while started.elapsed().as_secs_f64() < seconds {
            let run = client.push(tracked(NewJob::untyped("Stages", &[steps])?))?;
            client.wait(run.id(), HOUR)?.result::<()>()?;
            done += steps;
        }
        Ok(done)
    };
    let done: reverk::Result<u32> = thread::scope(|scope| {
        let threads = Vec::from_iter((0..callers).map(|_| scope.spawn(call)));
        threads.into_iter().map(|thread| thread.join().expect("no caller panics")).sum()
    });
    println!("steps_per_s {}", f64::from(done?) / started.elapsed().as_secs_f64());
    node.shutdown()?;
    Ok(())
}

/// Sends a message to each of so many waiting jobs, a moment apart.
pub fn wake(jobs: usize) -> Result {
    let (node, client) = (start(10)?, Client::from_env()?);
    let receipts = client.push_all(vec![tracked(NewJob::untyped("Listen", &())?); jobs])?;
    for job in &receipts {
        await_state(&client, job.id(), JobState::Blocked)?;
    }
    for job in &receipts {
        client.send(job.id(), "go", &epoch_micros())?;
        thread::sleep(Duration::from_millis(10));
    }
    node.shutdown()?;
    Ok(())
}

/// Leaves so many jobs asleep.
pub fn put_to_sleep(jobs: usize) -> Result {
    let (node, client) = (start(100)?, Client::from_env()?);
    for job in client.push_all(vec![tracked(NewJob::untyped("Nap", &())?); jobs])? {
        await_state(&client, job.id(), JobState::Scheduled)?;
    }
    node.shutdown()?;
    Ok(())
}

fn await_state(client: &Client, id: &str, state: JobState) -> Result {
    while client.status(id)?.ok_or("a job has no status")?.state() != state {
        thread::sleep(Duration::from_millis(10));
    }
    Ok(())
}
