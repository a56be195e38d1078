//! Storing new jobs.

use std::time::Duration;

use redis::cmd;
use serde::Serialize;
use serde_json::json;

use super::Link;
use super::link::{Effect, Request};
use super::script::{self, Arguments, LockArgument};
use crate::config::Dialect;
use crate::error::{Error, ErrorKind, Result};
use crate::job::{Encoded, When};
use crate::time::millis;

/// A cron tick that the jobs stand for: they are stored only by the first node to serve it.
#[derive(Serialize)]
pub(crate) struct Tick<'a> {
    pub name: &'a str,
    pub due: f64,
    pub ttl_ms: u64,
}

impl Link {
    /// Stores the jobs in one atomic step. For each, gives the id of the job that it duplicates,
    /// if any. Gives nothing for a tick that has been served.
    pub fn enqueue(
        &mut self,
        jobs: &[Encoded<'_>],
        tick: Option<&Tick<'_>>,
    ) -> Result<Vec<Option<String>>> {
        let Some(first) = jobs.first() else { return Ok(Vec::new()) };
        let is_plain = |job: &Encoded<'_>| {
            job.when == When::Now && job.lock.is_none() && job.queue == first.queue
        };
        let duplicates = if tick.is_none() && jobs.iter().all(is_plain) {
            self.push(first.queue, jobs)?;
            vec![None; jobs.len()]
        } else {
            self.enqueue_by_script(jobs, tick)?
        };
        self.await_replicas()?;
        Ok(duplicates)
    }

    fn push(&mut self, queue: &str, jobs: &[Encoded<'_>]) -> Result<()> {
        let mut register = cmd("SADD");
        register.arg(self.store.key("queues")).arg(queue);
        let key = self.store.queue_key(queue);
        let mut push = cmd("LPUSH");
        push.arg(&key);
        for job in jobs {
            push.arg(&job.payload);
        }
        let request = Request {
            lead: Some(&register),
            command: &push,
            effect: Effect::Writes,
            blocks_for: Duration::ZERO,
        };
        self.send(&request).map(drop).map_err(|error| match error.kind() {
            ErrorKind::Redis => error.context(key),
            _ => error,
        })
    }

    fn enqueue_by_script(
        &mut self,
        jobs: &[Encoded<'_>],
        tick: Option<&Tick<'_>>,
    ) -> Result<Vec<Option<String>>> {
        let mut arguments = Arguments::default();
        let mut described = Vec::with_capacity(jobs.len());
        for job in jobs {
            let (wait_ms, at) = match job.when {
                When::Now => (None, None),
                When::In(wait) => (Some(millis(wait).max(1)), None),
                When::At(at) => (None, Some(crate::time::to_epoch(crate::time::from_epoch(at)))),
            };
            let newest_wins = job.lock.as_ref().is_some_and(|lock| lock.newest_wins);
            described.push(json!({
                "queue": job.queue,
                "payload": arguments.attach(job.payload.as_bytes()),
                "wait_ms": wait_ms,
                "at": at,
                "lock": job.lock.as_ref().map(|lock| LockArgument::new(&job.id, lock)),
                "args": newest_wins.then(|| arguments.attach(job.args.as_bytes())),
            }));
        }
        let whole_seconds = self.store.config.dialect == Dialect::Verk;
        let request = json!({ "whole_seconds": whole_seconds, "tick": tick, "jobs": described });
        let holders: Vec<String> = self.run(&script::ENQUEUE, arguments.with_json(request))?;
        Ok(holders.into_iter().map(|id| Some(id).filter(|id| !id.is_empty())).collect())
    }

    /// WAIT speaks only of its own connection's writes, so it must not go out on a new one.
    fn await_replicas(&mut self) -> Result<()> {
        let (wanted, wait) = (self.store.config.wait_replicas, self.store.config.call_timeout());
        if wanted == 0 {
            return Ok(());
        }
        let packed = cmd("WAIT").arg(wanted).arg(millis(wait)).get_packed_command();
        let reply =
            self.connection.as_mut().map(|connection| connection.round_trip(&packed, 1, wait * 2));
        let shortfall = match reply {
            Some(Ok((_, redis::Value::Int(confirmed)))) if confirmed >= wanted.into() => {
                return Ok(());
            }
            Some(Ok((_, redis::Value::Int(confirmed)))) => {
                format!("{confirmed} of {wanted} replicas confirmed it within {wait:?}")
            }
            Some(Ok((_, redis::Value::ServerError(error)))) => {
                format!("WAIT was refused ({})", error.code())
            }
            _ => {
                self.connection = None;
                "the connection broke before the replicas confirmed it".to_owned()
            }
        };
        Err(Error::new(ErrorKind::NotReplicated, format!("stored on the primary, but {shortfall}")))
    }

    /// The epoch time up to which a cron entry's ticks have been served.
    #[cfg(feature = "cron")]
    pub fn cron_mark(&mut self, name: &str, ttl_ms: u64) -> Result<f64> {
        self.run(&script::CRON_MARK, json!({ "name": name, "ttl_ms": ttl_ms }))
    }
}
