//! A session, as the workers see it.

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use sha1_smol::Sha1;

use super::dispatch::send_end;
use super::host::with_fetcher;
use super::lease::Term;
use super::state::{End, Message, Session};
use crate::error::{Error, ErrorKind, Result};
use crate::job::Ending;
use crate::runner::common::RetryWait;
use crate::runner::pool::{AttemptStore, Delivery, FetchedJob, Source, Ticket};
use crate::store::features::checkpoint;

impl Source for Session {
    fn may_start(&self, delivery: &Delivery, now: Instant) -> bool {
        self.lease.covers(Term(delivery.term), now)
            && self.runner.assignment.version() == delivery.version
            // The job may need its shard in order to start, and would keep a thread from the others.
            && !(self.runner.siblings.is_some() && self.warnings.is_redis_lost())
    }

    fn ended(&self, ticket: Ticket, ending: Ending, took: Option<Duration>) {
        let ending = (!ending.is_plain_success()).then(|| Arc::new(ending));
        let end = End { ticket, ending, took };
        match &self.runner.siblings {
            Some(siblings) => send_end(siblings, self.store.shard(), end),
            None => self.tell_fetcher(Message::Ended(end)),
        }
    }

    fn gathered(&self) {
        self.tell_fetcher(Message::Wake);
    }

    fn report(&self, duty: &str, error: &Error) {
        self.warnings.report(duty, error);
    }

    fn warn(&self, topic: &str, message: &dyn Fn() -> String) {
        self.warnings.warn(topic, message);
    }
}

impl AttemptStore for Session {
    fn load_checkpoint(&self, name: &str) -> Result<Option<String>> {
        self.persist(|| checkpoint::load(&mut self.store.pooled(), name))
    }

    fn save_checkpoint(&self, job: &FetchedJob, name: &str, text: &str) -> Result<()> {
        let digest =
            (job.crashes.count > 0).then(|| Sha1::from(&*job.payload).digest().to_string());
        let crashed = digest.as_deref().map(|digest| (&*job.queue, digest));
        let is_cleared = self.while_held(job, "the checkpoint is not saved", |epoch| {
            let session = (&*self.runner.identity.node, epoch);
            checkpoint::save(&mut self.store.pooled(), session, name, text, crashed)
        })?;
        if is_cleared {
            with_fetcher(self, |fetcher, _, now| fetcher.clear_suspicion(job.ticket, now));
        }
        Ok(())
    }

    fn claim_checkpoint(&self, job: &FetchedJob, name: &str, only_if_any: bool) -> Result<bool> {
        self.while_held(job, "the checkpoint cannot be used", |epoch| {
            let session = (&*self.runner.identity.node, epoch);
            checkpoint::claim(&mut self.store.pooled(), session, &job.queue, name, only_if_any)
        })
    }
}

impl Session {
    /// Makes a write that Redis refuses, by giving nothing, once the epoch has ended.
    pub(super) fn while_held<T>(
        &self,
        job: &FetchedJob,
        refusal: &str,
        write: impl Fn(&str) -> Result<Option<T>>,
    ) -> Result<T> {
        let in_doubt = || {
            let message = "the node cannot confirm that it still holds the job";
            Error::new(ErrorKind::Unavailable, message)
        };
        self.persist(|| {
            let held = self.fetching.lock().fetcher.holds(job.ticket);
            let (epoch, is_held) = held.ok_or_else(in_doubt)?;
            if !is_held {
                let cause = "this node was taken for dead, and the job has passed to another run";
                return Err(Error::new(ErrorKind::Superseded, format!("{refusal}: {cause}")));
            }
            let written = write(&epoch);
            match &written {
                Ok(Some(_)) => {}
                Err(error) if error.kind() != ErrorKind::OutcomeUnknown => {}
                // A new epoch shows whether the job is still ours. It also voids a request that is
                // still on its way, which could otherwise undo a later one.
                _ => {
                    with_fetcher(self, |fetcher, _, now| fetcher.end_epoch_if(&epoch, now));
                    self.tell_fetcher(Message::Wake);
                }
            }
            written?.ok_or_else(in_doubt)
        })
    }

    /// Keeps trying for as long as the node would outlive an outage, so that a short one costs a
    /// long job no attempt.
    fn persist<T>(&self, attempt: impl Fn() -> Result<T>) -> Result<T> {
        let config = self.store.config();
        let deadline = Instant::now() + config.lifetime().max(2 * config.call_timeout());
        let mut retry = RetryWait::new(config.heartbeat);
        loop {
            match attempt() {
                Err(error) if error.is_lost_contact() && Instant::now() < deadline => {
                    thread::sleep(retry.next())
                }
                result => return result,
            }
        }
    }
}
