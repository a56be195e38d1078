//! Enqueueing through reverk's client.

use std::thread;
use std::time::{Duration, Instant};

use reverk::{Client, NewJob};

use crate::jobs::Noop;
use crate::{Result, backlog};

pub const PER_CALL: usize = 1000;

pub fn one_by_one(kind: &str, threads: usize, jobs: usize) -> Result {
    let client = Client::from_env()?;
    let job = Noop::default();
    let delay = if kind == "delayed" { Duration::from_secs(3600) } else { Duration::ZERO };
    let options = backlog::options(kind, 0)?;
    let started = Instant::now();
    let enqueue =
        |_| client.push(NewJob::of(&job)?.options(options.clone()).delay(delay)).map(drop);
    let produce = |first| (first..jobs).step_by(threads).try_for_each(enqueue);
    thread::scope(|scope| {
        let producers =
            Vec::from_iter((0..threads).map(|first| scope.spawn(move || produce(first))));
        producers.into_iter().try_for_each(|producer| producer.join().expect("it does not panic"))
    })?;
    println!("seconds {}", started.elapsed().as_secs_f64());
    Ok(())
}

pub fn in_bulk(jobs: usize) -> Result {
    let client = Client::from_env()?;
    let batch = vec![Noop::default(); PER_CALL];
    let started = Instant::now();
    for _ in 0..jobs / PER_CALL {
        client.enqueue_all(&batch)?;
    }
    println!("seconds {}", started.elapsed().as_secs_f64());
    Ok(())
}
