//! Sending messages to a job, and reading its steps.

use serde::Serialize;

use super::{Backend, Client};
use crate::config::names;
use crate::error::{Error, ErrorKind, Result};
use crate::job::{
    Letter, MAX_STEP_BYTES, MAX_STEPS, Sent, Step, StepKind, StepState, step_json, unknown_job,
};
use crate::store::features::step;
use crate::text::Printable;
use crate::time::from_epoch;

impl Client {
    /// Sends a message of up to 1 MiB as JSON to a [tracked](crate::JobOptions::track) job, and wakes
    /// the job if it waits for that name. A message that comes early is kept until the handler
    /// [receives](crate::Context::receive) it.
    ///
    /// A job without a status is [`ErrorKind::UnknownJob`], and one that has ended is
    /// [`ErrorKind::JobEnded`]. To be able to repeat a message, use [`send_once`](Self::send_once).
    pub fn send(&self, id: &str, name: &str, value: &(impl Serialize + ?Sized)) -> Result<()> {
        self.post(id, name, value, None).map(drop)
    }

    /// As [`send`](Self::send), but gives false and does nothing if the job has already been sent a
    /// message with this name and `key`. So the call is safe to repeat after
    /// [`ErrorKind::OutcomeUnknown`], or when a webhook comes twice.
    pub fn send_once(
        &self,
        id: &str,
        name: &str,
        value: &(impl Serialize + ?Sized),
        key: &str,
    ) -> Result<bool> {
        names::check("message key", key)?;
        self.post(id, name, value, Some(key))
    }

    /// The steps that a job has recorded, in order. They go when the job has ended, unless it is in
    /// `dead`.
    pub fn steps(&self, id: &str) -> Result<Vec<Step>> {
        let mut steps = match &self.backend {
            Backend::Redis(store) => step::read(&mut store.pooled(), id)?.unwrap_or_default(),
            Backend::Memory(memory) => memory.steps(id),
        };
        steps.sort_by_key(|step| (step.position, step.started_at));
        let now = from_epoch(self.now());
        for step in steps.iter_mut().filter(|step| step.state == StepState::Pending) {
            // The end of a sleep needs no record, and the token of a claim is no result.
            step.value.clear();
            if step.kind == StepKind::Sleep && step.until <= now {
                step.state = StepState::Done;
            }
        }
        Ok(steps)
    }

    fn post(
        &self,
        id: &str,
        name: &str,
        value: &(impl Serialize + ?Sized),
        key: Option<&str>,
    ) -> Result<bool> {
        names::check("message name", name)?;
        let json = step_json(|| format!("the message \"{}\"", Printable(name)), value)?;
        let letter = Letter { id, name, key, json: &json };
        let sent = match &self.backend {
            Backend::Redis(store) => step::send(&mut store.pooled(), &letter)?,
            Backend::Memory(memory) => memory.send(&letter),
        };
        match sent {
            Sent::Stored => Ok(true),
            Sent::Repeated => Ok(false),
            Sent::UnknownJob => Err(unknown_job(id)),
            Sent::JobEnded => {
                let message = format!("job {} has ended, and takes no messages", Printable(id));
                Err(Error::new(ErrorKind::JobEnded, message))
            }
            Sent::InboxFull => Err(Error::invalid_job(format!(
                "job {} takes no more messages: the limits are {MAX_STEPS} in all, and \
                 {MAX_STEP_BYTES} bytes that it has yet to receive",
                Printable(id)
            ))),
        }
    }
}
