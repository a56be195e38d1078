//! ChasquiMQ's producer and worker. `contenders.py` describes what they read and print.

use std::env;
use std::sync::atomic::{AtomicUsize, Ordering};

use chasquimq::{Bytes, Consumer, ConsumerConfig, Producer, ProducerConfig};
use tokio_util::sync::CancellationToken;

type Result = std::result::Result<(), Box<dyn std::error::Error>>;

const PER_CALL: usize = 1000;

// On two cores this runtime is faster than the one with several threads.
#[tokio::main(flavor = "current_thread")]
async fn main() -> Result {
    let url = env::var("REDIS_URL")?;
    let args = Vec::from_iter(env::args().skip(1));
    match Vec::from_iter(args.iter().map(String::as_str))[..] {
        ["fill", jobs] => fill(&url, jobs.parse()?).await,
        ["work"] => work(url, false).await,
        ["work-with-results"] => work(url, true).await,
        _ => Err("expected fill JOBS, work or work-with-results".into()),
    }
}

async fn fill(url: &str, jobs: usize) -> Result {
    let producer = Producer::<String>::connect(url, ProducerConfig::default()).await?;
    for first in (0..jobs).step_by(PER_CALL) {
        producer.add_bulk(vec![String::new(); PER_CALL.min(jobs - first)]).await?;
    }
    Ok(())
}

async fn work(url: String, store_results: bool) -> Result {
    static RAN: AtomicUsize = AtomicUsize::new(0);
    let expected: usize = env::var("BENCH_JOBS")?.parse()?;
    let config =
        ConsumerConfig { batch: 512, events_enabled: false, store_results, ..Default::default() };
    let perform = move |_| async move {
        if RAN.fetch_add(1, Ordering::Relaxed) + 1 == expected {
            println!("ran {expected}");
        }
        // An empty result is not stored.
        Ok(Bytes::from_static(if store_results { b"1" } else { b"" }))
    };
    Ok(Consumer::<String>::new(url, config).run(perform, CancellationToken::new()).await?)
}
