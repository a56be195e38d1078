//! Waits until the replicas have what a call has stored, or has found to be stored already.

use redis::{Value, cmd};

use super::link::{Link, pack};
use crate::error::{Error, ErrorKind, Result};
use crate::time::millis;

/// A write that reaches the replicas and leaves nothing behind. The first `DEL` lets it run on a
/// full server.
const EMPTY_WRITE: &str =
    "redis.call('DEL', KEYS[1]) redis.call('SET', KEYS[1], '') return redis.call('DEL', KEYS[1])";

impl Link {
    /// On Redis 8 and Valkey, WAIT covers only what came before its own connection's last write.
    /// A repeated call may have written nothing, so a write goes first. Neither may use a new
    /// connection, which could reach a promoted replica that lacks the data.
    pub fn await_replicas(&mut self) -> Result<()> {
        let (wanted, wait) = (self.config().wait_replicas, self.config().call_timeout());
        if wanted == 0 {
            return Ok(());
        }
        let write = (!self.has_surely_written)
            .then(|| cmd("EVAL").arg((EMPTY_WRITE, 1, &self.namespace.anchor)).take());
        let (packed, count) = pack(write.iter().chain([&*cmd("WAIT").arg((wanted, millis(wait)))]));
        let replies = self.connection.as_mut().and_then(|connection| {
            connection.write(&packed).and_then(|()| connection.read_replies(count, wait * 2)).ok()
        });
        let shortfall = match replies.as_deref() {
            Some([Value::ServerError(error), ..] | [_, Value::ServerError(error)]) => {
                format!("WAIT was refused ({})", error.code())
            }
            Some([.., Value::Int(confirmed)]) if *confirmed >= wanted.into() => return Ok(()),
            Some([.., Value::Int(confirmed)]) => {
                format!("{confirmed} of {wanted} replicas confirmed it within {wait:?}")
            }
            _ => {
                self.connection = None;
                "the connection broke before the replicas confirmed it".to_owned()
            }
        };
        Err(Error::new(ErrorKind::NotReplicated, format!("stored on the primary, but {shortfall}")))
    }
}
