//! A rusty-sidekiq worker for the benchmark. `contenders.py` describes what it reads and prints.

#![forbid(unsafe_code)]

use std::env;
use std::error::Error;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{SystemTime, UNIX_EPOCH};

use async_trait::async_trait;
use sidekiq::{Processor, ProcessorConfig, RedisConnectionManager, Worker};

struct Noop {
    expected: u64,
    ran: AtomicU64,
}

#[async_trait]
impl Worker<String> for Noop {
    async fn perform(&self, _padding: String) -> sidekiq::Result<()> {
        if self.ran.fetch_add(1, Ordering::Relaxed) + 1 == self.expected {
            println!("ran {}", self.expected);
        }
        Ok(())
    }
}

struct Stamp;

#[async_trait]
impl Worker<u64> for Stamp {
    async fn perform(&self, sent_us: u64) -> sidekiq::Result<()> {
        let now = SystemTime::now().duration_since(UNIX_EPOCH);
        let now_us = now.expect("the clock is past 1970").as_micros() as u64;
        println!("waited {}", now_us.saturating_sub(sent_us));
        Ok(())
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let workers: u32 = env::var("BENCH_THREADS")?.parse()?;
    // A connection for every worker and for the background tasks, and no PING at each checkout.
    let pool = bb8::Pool::builder()
        .max_size(workers + 5)
        .min_idle(workers + 5)
        .test_on_check_out(false)
        .build(RedisConnectionManager::new(env::var("REDIS_URL")?)?)
        .await?;
    let mut processor = Processor::new(pool, vec!["default".to_owned()])
        .with_config(ProcessorConfig::default().num_workers(workers as usize));
    processor.register(Noop { expected: env::var("BENCH_JOBS")?.parse()?, ran: AtomicU64::new(0) });
    processor.register(Stamp);
    processor.run().await;
    Ok(())
}
