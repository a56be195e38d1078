//! The least that Redis must do to pass jobs through an in-progress list. Only the server's CPU
//! time is counted, so the speed of this client does not matter.

use crate::Result;
use crate::bare::{QUEUE, connect};

const HELD: &str = "inprogress:default:ceiling";
const BATCH: usize = 256;

/// One RPOPLPUSH and one LREM a job, pipelined.
pub fn per_job() -> Result {
    let mut connection = connect()?;
    let mut held: Vec<Vec<u8>> = Vec::new();
    let mut moved = 0;
    loop {
        let mut pipeline = redis::pipe();
        for job in &held {
            // From the right, where the oldest is, so that LREM never searches.
            pipeline.cmd("LREM").arg(HELD).arg(-1).arg(job).ignore();
        }
        for _ in 0..BATCH {
            pipeline.cmd("RPOPLPUSH").arg(QUEUE).arg(HELD);
        }
        moved += held.len();
        let taken: Vec<Option<Vec<u8>>> = pipeline.query(&mut connection)?;
        held = taken.into_iter().flatten().collect();
        if held.is_empty() {
            println!("moved {moved}");
            return Ok(());
        }
    }
}

/// One RPOP with a count, one LPUSH and one LTRIM a batch.
pub fn batched() -> Result {
    let mut connection = connect()?;
    let mut pop = redis::cmd("RPOP");
    pop.arg(QUEUE).arg(BATCH);
    let mut taken: Option<Vec<Vec<u8>>> = pop.query(&mut connection)?;
    let mut moved = 0;
    while let Some(batch) = taken {
        let mut pipeline = redis::pipe();
        pipeline.cmd("LPUSH").arg(HELD).arg(&batch).ignore();
        let last_kept = -1 - batch.len() as i64;
        pipeline.cmd("LTRIM").arg(HELD).arg(0).arg(last_kept).ignore();
        (taken,) = pipeline.add_command(pop.clone()).query(&mut connection)?;
        moved += batch.len();
    }
    println!("moved {moved}");
    Ok(())
}
