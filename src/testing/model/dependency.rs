//! Dependencies: a job waits until what it comes after has succeeded. A callback is a dependant of
//! its batch.

use super::State;
use super::record::{Condition, Key, Ruling, refusal};
use crate::error::Result;
use crate::job::{Callback, JobState};
use crate::text::cut;

pub(super) const ERROR_CHARS: usize = 300;

impl State {
    pub(super) fn add_dependencies(&mut self, key: Key) -> Result<()> {
        for id in self[key].extras.after.clone() {
            let unknown = || refusal(format!("no tracked job or batch has the id {id}"));
            self.add_dependency(key, *self.ids.get(&id).ok_or_else(unknown)?);
        }
        let (role, called) = (self[key].extras.callback, self[key].after.first().copied());
        match (role, called.and_then(|called| self[called].batch.as_mut())) {
            (Some(Callback::Complete), Some(batch)) => batch.on_complete = Some(key),
            (Some(Callback::Success), Some(batch)) => batch.on_success = Some(key),
            _ => {}
        }
        Ok(())
    }

    pub(super) fn add_dependency(&mut self, key: Key, earlier: Key) {
        self[key].after.push(earlier);
        self[key].unmet.push(earlier);
        self[earlier].dependants.push(key);
        self.unreviewed.push_back(earlier);
    }

    /// A job that has died no longer keeps what it came after, though a callback keeps its batch.
    pub(super) fn unlink_dependencies(&mut self, key: Key) {
        let kept = self[key].after.len().min(self[key].extras.callback.iter().count());
        for earlier in self[key].after.split_off(kept) {
            self[earlier].dependants.retain(|dependant| *dependant != key);
        }
    }

    /// A dependency that has been met stays met.
    pub(super) fn dependency_conditions(&mut self, key: Key) -> Vec<Condition> {
        let mut unmet = std::mem::take(&mut self[key].unmet);
        unmet.retain(|earlier| self.ruling_after(key, *earlier) != Ruling::Met);
        let condition = |earlier: &Key| match self.ruling_after(key, *earlier) {
            Ruling::Wait => (Ruling::Wait, String::new()),
            ruling => (ruling, self.reason_after(*earlier)),
        };
        let conditions = unmet.iter().map(condition).collect();
        self[key].unmet = unmet;
        conditions
    }

    fn ruling_after(&self, key: Key, earlier: Key) -> Ruling {
        let (job, dependency) = (&self[key], &self[earlier]);
        let role = job.extras.callback.filter(|_| job.after[0] == earlier);
        match (role, &dependency.batch) {
            _ if !dependency.is_ended() => Ruling::Wait,
            (Some(_), Some(batch)) if batch.is_abandoned => Ruling::Drop,
            (Some(Callback::Complete), Some(batch)) if !batch.pending.is_empty() => Ruling::Wait,
            (Some(Callback::Complete), _) => Ruling::Met,
            (None, _) if job.extras.even_if_failed => Ruling::Met,
            _ if dependency.state() == JobState::Succeeded => Ruling::Met,
            _ if dependency.may_return => Ruling::Keep,
            _ => Ruling::Drop,
        }
    }

    /// Down a chain, the first reason is passed on.
    fn reason_after(&self, earlier: Key) -> String {
        let status = &self[earlier].status;
        let cause = match (status.state, status.error()) {
            (JobState::Cancelled, Some(first)) if first.starts_with("it came after ") => {
                return first.to_owned();
            }
            (JobState::Cancelled, _) => "was cancelled",
            _ => "failed",
        };
        let error = status.error().map(|error| format!(": {}", cut(error, ERROR_CHARS)));
        format!("it came after {}, which {cause}{}", status.id, error.unwrap_or_default())
    }
}
