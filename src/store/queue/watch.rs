//! Waits in Redis for an empty queue's next job.
//!
//! A script costs Redis several times what `BLMOVE` does, so a job that arrives alone is taken
//! with plain commands, sent in one write. Redis runs those behind the `BLMOVE` as it returns.

use std::time::Duration;

use redis::{Cmd, Value, cmd};

use super::common::{in_progress_key, queue_key, session_key};
use super::messages::{Watch, Watched};
use crate::error::Result;
use crate::store::transport::{Effect, Link, convert, refusal};

/// While any of these exists for a queue, only the exchange script may take its jobs. That script
/// has the same list, with `grouped`.
const CONTROLS: [&str; 4] = ["paused", "limit", "rate", "crashes"];

/// After an error of the kind `OutcomeUnknown`, a job may have been taken.
pub(crate) fn watch(link: &mut Link, node: &str, watch: &Watch, wait: Duration) -> Result<Watched> {
    let queue = &*watch.queue;
    let source = queue_key(link, queue);
    let list = in_progress_key(link, queue, node);
    let (destination, end) = if watch.takes { (&list, "LEFT") } else { (&source, "RIGHT") };
    let wait_for_job =
        cmd("BLMOVE").arg((&source, destination, "RIGHT", end, wait.as_secs_f64())).take();

    // The request may arrive after its node was reaped, or the node may be reaped while it waits.
    // Registering on both sides of the move leaves the job where any reaper finds it. The second
    // alone would not do: Redis drops what is behind the move if the sender has just hung up.
    // Verk's reaper may undo the first two, and does not know the third.
    let register = [
        cmd("SADD").arg((link.key("verk_nodes"), node)).take(),
        cmd("SADD").arg((link.key(&format!("verk:node:{node}:queues")), queue)).take(),
        cmd("HINCRBY")
            .arg((link.key("reverk:nodes"), format!("{node}:{queue}"), watch.token))
            .take(),
    ];
    let register = if watch.takes { &register[..] } else { &[] };

    // EXISTS counts a key as often as it is named, so one command answers two questions. What
    // may have jobs adds one, and what rules out a plain fetch adds three. Groups do both.
    let controls = CONTROLS.map(|control| link.key(&format!("reverk:{control}:{queue}")));
    let grouped = link.key(&format!("reverk:grouped:{queue}"));
    let look = [
        cmd("EXISTS").arg((&source, &[&controls; 3], &[&grouped; 4])).take(),
        cmd("HMGET").arg((session_key(link, node), "epoch", "step")).take(),
        cmd("LLEN").arg(&list).take(),
    ];

    let commands: Vec<Cmd> = [register, &[wait_for_job], register, &look].concat();
    let effect = if watch.takes { Effect::Writes } else { Effect::Reads };
    let mut replies = link.pipeline(&commands, effect, wait)?;
    let job = match replies.remove(register.len()) {
        Value::ServerError(error) => {
            return Err(refusal(format!("{error} (BLMOVE {source})").as_bytes()));
        }
        job => convert::<Option<Vec<u8>>>(job)?,
    };
    let has_failed = replies.iter().any(|reply| matches!(reply, Value::ServerError(_)));
    let look = Value::Array(replies.split_off(2 * register.len()));
    // With no epoch, the fetcher starts over, and its scripts say what is wrong.
    let (existing, (epoch, step), length): (u32, (Option<String>, Option<u64>), usize) =
        if has_failed { Default::default() } else { convert(look)? };
    Ok(Watched {
        was_woken: job.is_some(),
        taken: job.filter(|_| watch.takes),
        has_more: existing % 3 != 0,
        is_plain: existing < 3 && !has_failed,
        epoch,
        step: step.unwrap_or(0),
        length,
    })
}
