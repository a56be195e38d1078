//! Durable steps, as a handler calls them.

use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::context::Context;
use super::journal::Reached;
use crate::config::names;
use crate::job::{
    Awaiting, IntoJob, JobError, JobResult, JobState, Step, StepKind, StepState, Verdict,
    random_hex, step_json, unknown_job,
};
use crate::text::Printable;
use crate::time::{bounded, to_epoch};

const MAX_NAMES: usize = 16;

/// A job that [`Context::start_child`] has started.
#[derive(Clone, Debug)]
pub struct Child(Step);

/// What [`Context::receive_any`] has received.
#[derive(Clone, Debug)]
pub struct Message(Step);

/// A handler runs from the top on every attempt, and steps that have ended give what was recorded.
/// They are matched by name, and each use of a name is a step of its own.
///
/// To wait is to end the attempt with an error, so pass each error on with `?`. A handler that
/// does not still waits, and runs no further step.
impl Context<'_> {
    /// Runs `work` and records its result, unless an earlier attempt has done so. The result may
    /// take up to 1 MiB as JSON.
    ///
    /// An error is not recorded, so a retry runs `work` again. So does a crash that falls between
    /// `work` and its record: see [`step_at_most_once`](Self::step_at_most_once).
    pub fn step<T: Serialize + DeserializeOwned>(
        &self,
        name: &str,
        work: impl FnOnce() -> JobResult<T>,
    ) -> JobResult<T> {
        match self.reach(StepKind::Run, name)? {
            Reached::Recorded(step) => self.outcome_of(step),
            Reached::New(step) => {
                let value = self.journal.inside(work)?;
                self.outcome_of(self.record_result(step, &value)?)
            }
        }
    }

    /// As [`step`](Self::step), but `work` never runs a second time, even if an operator retries
    /// the job.
    ///
    /// If it fails, that is recorded too. After a crash or a panic in `work`, the error
    /// [`is_outcome_unknown`](JobError::is_outcome_unknown). Passing on either error sends the job
    /// to `dead`, since a retry would only meet it again.
    pub fn step_at_most_once<T: Serialize + DeserializeOwned>(
        &self,
        name: &str,
        work: impl FnOnce() -> JobResult<T>,
    ) -> JobResult<T> {
        let step = match self.reach(StepKind::Run, name)? {
            Reached::Recorded(step) => return self.outcome_of(step),
            Reached::New(step) => step,
        };
        // The token tells this run's claim from another's, though a reply be lost.
        let claim = Step { value: random_hex(8), ..step };
        let standing = self.journal.record(&claim)?;
        if (standing.state, &standing.value) != (claim.state, &claim.value) {
            return self.outcome_of(standing);
        }
        self.outcome_of(match self.journal.inside(work) {
            Ok(value) => self.record_result(claim, &value)?,
            Err(error) => {
                self.journal.record(&self.ended(claim, StepState::Failed, error.message()))?
            }
        })
    }

    /// Sleeps without holding a thread or spending an attempt. The time counts from when the
    /// handler first came here.
    pub fn suspend(&self, name: &str, duration: Duration) -> JobResult {
        let step = match self.reach(StepKind::Sleep, name)? {
            Reached::Recorded(step) => step,
            Reached::New(step) => {
                self.journal.record(&Step { until: step.until + bounded(duration), ..step })?
            }
        };
        match step.until.duration_since(self.now()) {
            Ok(left) if !left.is_zero() => Err(self.journal.stop(JobError::snooze(left), None)),
            _ => Ok(()),
        }
    }

    /// Takes the oldest message of this name that was [sent](crate::Client::send) to the job, or
    /// waits for one without holding a thread. Gives `None` if none has come within `timeout`.
    pub fn receive<T: DeserializeOwned>(
        &self,
        name: &str,
        timeout: Duration,
    ) -> JobResult<Option<T>> {
        let message = self.receive_any(name, &[name], timeout)?;
        message.map(|message| self.value_of(&message.0)).transpose()
    }

    /// As [`receive`](Self::receive), for the oldest message that has any of up to 16 `names`.
    pub fn receive_any(
        &self,
        step: &str,
        names: &[&str],
        timeout: Duration,
    ) -> JobResult<Option<Message>> {
        if !(1..=MAX_NAMES).contains(&names.len()) {
            let (step, count) = (Printable(step), names.len());
            let reason = format!("\"{step}\" waits for {count} names: expected 1 to {MAX_NAMES}");
            return Err(self.journal.refuse(reason));
        }
        let checked = names.iter().try_for_each(|name| names::check("message name", name));
        checked.map_err(|error| self.journal.refuse(error))?;
        let mut step = match self.reach(StepKind::Message, step)? {
            Reached::Recorded(step) => step,
            Reached::New(step) => Step { until: step.until + bounded(timeout), ..step },
        };
        if step.state == StepState::Pending {
            step = self.journal.record(&Step { subject: names.join("\t"), ..step })?;
        }
        if step.state != StepState::Pending {
            return Ok((step.state == StepState::Done).then_some(Message(step)));
        }
        let names = names.iter().map(|name| name.to_string()).collect();
        let awaiting = Awaiting::Message { names, timeout_at: to_epoch(step.until) };
        let left = step.until.duration_since(self.now()).unwrap_or_default();
        Err(self.journal.stop(JobError::snooze(left), Some(awaiting)))
    }

    /// Starts a child job and waits for its result: see [`start_child`](Self::start_child) and
    /// [`join`](Self::join).
    pub fn child<T: DeserializeOwned>(&self, name: &str, job: impl IntoJob) -> JobResult<T> {
        self.join(&self.start_child(name, job)?)
    }

    /// Enqueues a job exactly once, however often the handler runs. Cancelling this job cancels
    /// the child too.
    ///
    /// The child is tracked, has an id that reverk chooses, and is not [unique](crate::Unique).
    pub fn start_child(&self, name: &str, job: impl IntoJob) -> JobResult<Child> {
        let step = match self.reach(StepKind::Child, name)? {
            Reached::Recorded(step) => return Ok(Child(step)),
            Reached::New(step) => step,
        };
        let pushed =
            job.into_job().and_then(|it| self.client().push(it.into_child(self.job, &step)));
        let subject = pushed.map_err(|error| self.journal.fail(&step, error))?.id().to_owned();
        self.journal.record(&Step { subject, ..step }).map(Child)
    }

    /// Waits for a child without holding a thread, and gives its [result](Self::set_result).
    ///
    /// If the child has died or was cancelled, the error
    /// [`is_child_failure`](JobError::is_child_failure). Passing it on sends this job to `dead`,
    /// from where a retry looks at the child again. Going on to another step makes it final.
    pub fn join<T: DeserializeOwned>(&self, child: &Child) -> JobResult<T> {
        let step = self.journal.current(&child.0)?;
        if step.state != StepState::Pending {
            return self.outcome_of(step);
        }
        self.go_on()?;
        let status = self.client().status(child.id());
        let status = status.and_then(|status| status.ok_or_else(|| unknown_job(child.id())));
        let status = status.map_err(|error| self.journal.fail(&step, error))?;
        if !status.is_ended() {
            let awaiting = Awaiting::Child { child: step.subject };
            return Err(self.journal.stop(JobError::snooze(Duration::MAX), Some(awaiting)));
        }
        if status.state() == JobState::Succeeded {
            let done = self.ended(step, StepState::Done, status.result_json().unwrap_or("null"));
            return self.outcome_of(self.journal.record(&done)?);
        }
        let (id, state, error) = (child.id(), status.state(), status.error().unwrap_or_default());
        let failed = self.ended(step, StepState::Failed, &format!("job {id} is {state}: {error}"));
        self.journal.defer(failed.clone());
        self.outcome_of(failed)
    }

    fn reach(&self, kind: StepKind, name: &str) -> JobResult<Reached> {
        let reached = self.journal.reach((self.job, self.client()), kind, name)?;
        if matches!(reached, Reached::New(_)) {
            self.go_on()?;
        }
        Ok(reached)
    }

    /// Comes before anything that is not a replay.
    fn go_on(&self) -> JobResult {
        self.check_cancelled().map_err(|reason| self.journal.stop(reason.into(), None))?;
        self.journal.record_deferred()
    }

    fn ended(&self, step: Step, state: StepState, value: &str) -> Step {
        Step { state, value: value.to_owned(), until: self.now(), ..step }
    }

    fn record_result(&self, step: Step, value: &impl Serialize) -> JobResult<Step> {
        let json = step_json(|| "its result".to_owned(), value);
        let json = json.map_err(|error| self.journal.fail(&step, error))?;
        self.journal.record(&self.ended(step, StepState::Done, &json))
    }

    /// The first attempt reads its result back as well, so that it sees what a replay will.
    fn outcome_of<T: DeserializeOwned>(&self, mut step: Step) -> JobResult<T> {
        if step.state == StepState::Pending {
            step = self.journal.record(&self.ended(step, StepState::Unknown, ""))?;
        }
        let (class, fault) = match (step.state, step.kind) {
            (StepState::Done, _) => return self.value_of(&step),
            (StepState::Unknown, _) => (
                OUTCOME_UNKNOWN,
                "began, and its attempt ended before it did: its outcome is unknown".to_owned(),
            ),
            (_, StepKind::Child) => (CHILD_FAILED, format!("failed: {}", step.value)),
            _ => ("StepFailed", format!("failed: {}", step.value)),
        };
        Err(JobError::new(Verdict::Dead, class, format_args!("{} {fault}", step.title())))
    }

    fn value_of<T: DeserializeOwned>(&self, step: &Step) -> JobResult<T> {
        decode(step).map_err(|reason| self.journal.refuse(reason))
    }
}

const OUTCOME_UNKNOWN: &str = "OutcomeUnknown";
const CHILD_FAILED: &str = "ChildFailed";

impl JobError {
    /// Whether an [at-most-once step](Context::step_at_most_once) may or may not have had its effect.
    pub fn is_outcome_unknown(&self) -> bool {
        self.class() == OUTCOME_UNKNOWN
    }

    /// Whether a [child](Context::join) has ended without success.
    pub fn is_child_failure(&self) -> bool {
        self.class() == CHILD_FAILED
    }
}

impl Child {
    /// The child job's id.
    pub fn id(&self) -> &str {
        &self.0.subject
    }
}

impl Message {
    /// The name under which it was sent.
    #[expect(clippy::misnamed_getters, reason = "the step's own name is that of the wait")]
    pub fn name(&self) -> &str {
        &self.0.subject
    }

    /// Its value. Passing on the error for one that does not fit `T` sends the job to `dead`.
    pub fn value<T: DeserializeOwned>(&self) -> JobResult<T> {
        decode(&self.0).map_err(JobError::dead)
    }
}

fn decode<T: DeserializeOwned>(step: &Step) -> Result<T, String> {
    serde_json::from_str(&step.value).map_err(|error| {
        let (title, error) = (step.title(), error.to_string());
        format!("the value of {title} does not fit its type: {}", Printable(&error))
    })
}
