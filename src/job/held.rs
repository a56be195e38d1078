//! Decides where a job goes after an attempt, and writes what it takes along.

use std::time::Duration;

use super::ids::random_id;
use super::{Ending, Fate, JobError, Outcome, Stored, TypePolicy, Verdict};
use crate::config::{Dialect, names};
use crate::text::cut;
use crate::time;

/// A job that a node holds. Each way in which its attempt can end is a method.
pub(crate) struct HeldJob<'a> {
    pub job: Stored<'a>,
    pub queue: &'a str,
    pub dialect: Dialect,
}

impl HeldJob<'_> {
    pub fn succeed(&self) -> Ending {
        if self.job.extras.succeeds_plainly() {
            return Ending::DONE;
        }
        self.ending(Outcome::Done, None, None)
    }

    /// From here on the job carries its checkpoint's name, since its bytes may change.
    pub fn name_checkpoint(&mut self, name: &str) {
        self.job.edit_extras(|extras| extras.checkpoint = Some(name.to_owned()));
    }

    pub fn hand_back(&self) -> Ending {
        let payload = self.job.extras.checkpoint.is_some().then(|| self.job.to_json());
        self.ending(Outcome::HandedBack, payload, None)
    }

    /// For a job that has come to a step. From here on it is tracked, and too far along to expire.
    pub fn hand_back_with_steps(mut self) -> Ending {
        let is_newly_tracked = !self.job.is_tracked();
        let id = Some(self.job.id()).filter(|id| names::check("job id", id).is_ok());
        if is_newly_tracked {
            self.job.fields.set("jid", id.map_or_else(|| random_id(self.job.form()), String::from));
        }
        self.job.edit_extras(|extras| {
            (extras.track, extras.expires_at) = (true, None);
            extras.name_needs();
        });
        let ending = self.ending(Outcome::HandedBack, Some(self.job.to_json()), None);
        Ending { is_newly_tracked, ..ending }
    }

    pub fn cancel(&self) -> Ending {
        self.ending(Outcome::Cancelled, None, None)
    }

    pub fn fail(mut self, error: JobError, policy: &TypePolicy, now: f64) -> Ending {
        let error = error.with_hold_bounded(&self.job.extras, now);
        self.job.edit_extras(|extras| {
            extras.unknown_since = None;
            // A job that only holds its group back has yet to start its work, so it can still expire.
            extras.expires_at = extras.expires_at.filter(|_| error.holds_group);
            extras.holding_since = error.holds_group.then(|| extras.holding_since.unwrap_or(now));
        });
        if let Verdict::Snooze(wait) = error.verdict {
            let ending = self.postpone(Outcome::Snoozed { wait }, wait);
            return Ending { holds_group: error.holds_group, ..ending };
        }
        let fate = policy.fate(&self.job, error.verdict, now);
        let wait = (fate == Fate::Retry).then(|| match error.verdict {
            Verdict::RetryIn(wait) => wait,
            _ => policy.wait(&self.job),
        });
        if let Some(retries) = policy.options.retries
            && self.job.leaves_retries_open()
        {
            // From here on operators, Sidekiq and Verk see the limit that is in force.
            self.job.set_retry_limit(retries);
        }
        let payload = (fate != Fate::Discard).then(|| self.record_failure(&error, now));
        let error = error.message;
        let outcome = match wait {
            Some(wait) => Outcome::Retry { error, wait },
            None if fate == Fate::Dead => Outcome::Dead { error },
            None => Outcome::Discarded { error },
        };
        self.ending(outcome, payload, wait)
    }

    /// How long the job has waited for a node that can run it.
    pub fn unknown_for(&self, now: f64) -> Duration {
        time::seconds(now - self.job.extras.unknown_since.unwrap_or(now))
    }

    /// Leaves the job to a node that knows its class and its features, until `patience` runs out.
    pub fn set_aside(mut self, patience: Duration, now: f64) -> Ending {
        let since = self.job.extras.unknown_since.unwrap_or(now);
        let waited = self.unknown_for(now);
        if waited >= patience {
            let (class, lack) = match self.job.extras.unknown_need() {
                Some(need) => {
                    ("UnknownFeature", format!("unknown feature: no node knew {}", cut(need, 255)))
                }
                None => (
                    "UnknownClass",
                    format!(
                        "unknown class: no node had a handler for {}",
                        cut(&self.job.class, 255)
                    ),
                ),
            };
            return self.refuse(class, format!("{lack} within {patience:?}"), now);
        }
        self.job.edit_extras(|extras| extras.unknown_since = Some(since));
        // Soon at first, for a deploy that is under way; seldom later, for one that never comes.
        let wait = (waited * 2)
            .min(patience - waited)
            .clamp(Duration::from_secs(1), Duration::from_secs(300));
        self.postpone(Outcome::UnknownClass, wait.mul_f64(1.0 + fastrand::f64() / 4.0))
    }

    /// Sends a job that cannot run to `dead`.
    pub fn refuse(self, class: &'static str, reason: String, now: f64) -> Ending {
        self.fail(JobError::new(Verdict::Unrunnable, class, reason), &TypePolicy::untyped(), now)
    }

    /// Sends the job to `schedule`, spending no attempt.
    fn postpone(mut self, outcome: Outcome, wait: Duration) -> Ending {
        self.job.fields.set("queue", self.queue);
        self.ending(outcome, Some(self.job.to_json()), Some(wait))
    }

    fn record_failure(&mut self, error: &JobError, now: f64) -> String {
        let job = &mut self.job;
        let (failures, form) = (job.failures(), job.form());
        let retry_queue = job.fields.string("retry_queue").filter(|queue| !queue.is_empty());
        job.fields.set("queue", retry_queue.as_deref().unwrap_or(self.queue));
        job.fields.set("error_message", &error.message);
        // It would pass for the backtrace of this failure.
        if job.fields.get("error_backtrace").is_some() {
            job.fields.set_json("error_backtrace", None);
        }
        job.set_failures(job.attempt());
        if form == Dialect::Sidekiq {
            job.fields.set("error_class", error.class);
            // Sidekiq drops a job that fails without this field.
            if job.fields.get("retry").is_none() {
                job.fields.set("retry", true);
            }
        }
        if job.fields.get("failed_at").is_none() {
            job.stamp("failed_at", now);
        }
        if failures > 0 {
            job.stamp("retried_at", now);
        }
        job.to_json()
    }

    fn ending(&self, outcome: Outcome, payload: Option<String>, wait: Option<Duration>) -> Ending {
        let extras = self.job.extras.for_effects();
        Ending {
            whole_seconds: payload.is_some()
                && (self.dialect == Dialect::Verk || self.job.form() == Dialect::Verk),
            id: extras.as_ref().map(|_| self.job.id().into_owned()).unwrap_or_default(),
            class: extras.as_ref().map(|_| self.job.class.to_string()).unwrap_or_default(),
            is_fresh: extras.is_some() && self.job.is_fresh(),
            payload,
            wait,
            extras,
            ..Ending::plain(outcome)
        }
    }
}
