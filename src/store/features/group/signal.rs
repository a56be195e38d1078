//! Waits in Redis until one of a queue's groups may go.

use std::time::Duration;

use redis::{Value, cmd};

use crate::error::Result;
use crate::store::transport::{Effect, Link, refusal};

/// A list that has an element while a group may go and no node has been woken for it.
pub(in crate::store) fn signal_key(link: &Link, queue: &str) -> String {
    link.key(&format!("reverk:group-signal:{queue}"))
}

/// Says whether the signal came. It wakes only this node, which must then fetch from the queue,
/// even if it has no room: that passes the signal on.
pub(crate) fn await_signal(link: &mut Link, queue: &str, wait: Duration) -> Result<bool> {
    // `BLMOVE` is the one blocking command that a node's user is sure to have.
    let (signal, taken) = (signal_key(link, queue), link.key("reverk:group-signal-taken"));
    let commands = [
        cmd("BLMOVE").arg((&signal, &taken, "RIGHT", "LEFT", wait.as_secs_f64())).take(),
        cmd("DEL").arg(&taken).take(),
    ];
    match link.pipeline(&commands, Effect::Reads, wait)?.swap_remove(0) {
        Value::ServerError(error) => Err(refusal(format!("{error} (BLMOVE {signal})").as_bytes())),
        reply => Ok(reply != Value::Nil),
    }
}
