//! Baselines on a plain Redis connection, with no job runner.

use std::time::{Duration, Instant};
use std::{env, process, thread};

use redis::Connection;
use serde::Deserialize;

use crate::Result;
use crate::jobs::{Stamp, epoch_micros};

const QUEUE: &str = "queue:default";

fn connect() -> Result<Connection> {
    Ok(redis::Client::open(env::var("REDIS_URL")?)?.get_connection()?)
}

fn payload(class: &str, argument: &str) -> String {
    let (jid, now) = (fastrand::u128(..) >> 32, epoch_micros() as f64 / 1e6);
    format!(
        r#"{{"class":"{class}","queue":"default","args":[{argument}],"jid":"{jid:024x}","retry":25,"max_retry_count":25,"created_at":{now:.6},"enqueued_at":{now:.6}}}"#
    )
}

/// Pushes one ready-made payload over and over, a round trip each.
pub fn push_loop(jobs: usize) -> Result {
    let mut connection = connect()?;
    let mut push = redis::cmd("LPUSH");
    push.arg(QUEUE).arg(payload("Noop", r#""""#));
    let started = Instant::now();
    for _ in 0..jobs {
        push.exec(&mut connection)?;
    }
    println!("seconds {}", started.elapsed().as_secs_f64());
    Ok(())
}

/// Sends [`Stamp`] jobs at uneven gaps, so that they cannot fall in step with a consumer's timer.
pub fn trickle(jobs: usize, mean_gap_us: u64) -> Result {
    let mut connection = connect()?;
    let mut due = Instant::now();
    for _ in 0..jobs {
        due += Duration::from_micros(mean_gap_us / 2 + fastrand::u64(..=mean_gap_us));
        thread::sleep(due.saturating_duration_since(Instant::now()));
        let job = payload("Stamp", &epoch_micros().to_string());
        redis::cmd("LPUSH").arg(QUEUE).arg(job).exec(&mut connection)?;
    }
    Ok(())
}

/// The plainest consumer of [`Stamp`] jobs that loses none: BLMOVE, the job, and then LREM.
pub fn move_loop() -> Result {
    #[derive(Deserialize)]
    struct Envelope {
        args: (Stamp,),
    }

    let mut connection = connect()?;
    let held = format!("inprogress:default:{}", process::id());
    let mut take = redis::cmd("BLMOVE");
    take.arg((QUEUE, &held, "RIGHT", "LEFT", 0));
    loop {
        let job: String = take.query(&mut connection)?;
        let (Stamp(sent),) = serde_json::from_str::<Envelope>(&job)?.args;
        println!("waited {}", epoch_micros().saturating_sub(sent));
        redis::cmd("LREM").arg((&held, -1, job)).exec(&mut connection)?;
    }
}
