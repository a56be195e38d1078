//! Enqueueing through reverk's client.

use std::thread;
use std::time::Instant;

use reverk::{Client, JobOptions, NewJob};

use crate::Result;
use crate::jobs::Noop;

pub const PER_CALL: usize = 1000;

pub fn one_by_one(options: &JobOptions, threads: usize, jobs: usize) -> Result {
    let client = Client::from_env()?;
    let job = Noop::default();
    let started = Instant::now();
    let enqueue = |_| client.push(NewJob::of(&job)?.options(options.clone())).map(drop);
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
