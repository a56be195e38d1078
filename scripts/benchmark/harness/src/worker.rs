//! A reverk node whose jobs take measurements. `contenders.py` describes what it reads and prints.

use std::env;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use reverk::{Chunks, Context, JobError, Runner};

use crate::Result;
use crate::jobs::{Chunked, Count, Noop, Stamp, epoch_micros};

pub fn run() -> Result {
    let (expected, ran): (u64, _) = (env::var("BENCH_JOBS")?.parse()?, AtomicU64::new(0));
    let (calls, chunked) = (AtomicU64::new(0), AtomicU64::new(0));
    Runner::from_env()?
        .register(|_: Noop, _: &Context| Ok(()))
        .register_chunks(Chunks::of(500), move |jobs: Vec<Chunked>, _| {
            let size = jobs.len() as u64;
            calls.fetch_add(1, Ordering::SeqCst);
            if chunked.fetch_add(size, Ordering::SeqCst) + size == expected {
                println!("calls {}", calls.load(Ordering::SeqCst));
            }
            Ok(vec![Ok(()); jobs.len()])
        })
        .register(|Stamp(sent): Stamp, _: &Context| {
            println!("waited {}", epoch_micros().saturating_sub(sent));
            Ok(())
        })
        .register(move |Count(_, has_result, failures): Count, context: &Context| {
            if context.attempt() <= failures {
                return Err(JobError::retry_in(Duration::from_millis(1), "on purpose"));
            }
            if has_result {
                context.set_result(&1)?;
            }
            if ran.fetch_add(1, Ordering::Relaxed) + 1 == expected {
                println!("ran {expected}");
            }
            Ok(())
        })
        .register_untyped("Hang", |(): (), context| {
            println!("hanging 1");
            Ok(context.sleep(Duration::MAX)?)
        })
        .run_until_signal()?;
    Ok(())
}
