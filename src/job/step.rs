//! What is recorded of a job's durable steps.

use std::fmt;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::Serialize;

use super::ids::{ID_BYTES, new_id};
use super::{MAX_RESULT_BYTES, NewJob, Stored, exact_json};
use crate::error::{Error, ErrorKind, Result};
use crate::text::Printable;

/// The most steps that one job may have, and the most messages that it may be sent.
pub(crate) const MAX_STEPS: usize = 10_000;
/// The most bytes in one job's steps, and again in the messages that it has yet to receive.
pub(crate) const MAX_STEP_BYTES: usize = 8 << 20;

/// One of a job's durable steps, as [`Client::steps`](crate::Client::steps) lists them.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Step {
    /// The name that the handler gave it.
    pub name: String,
    /// Which use of that name it is, from 1.
    pub number: u32,
    /// What the handler asked for.
    pub kind: StepKind,
    /// How it has gone.
    pub state: StepState,
    /// When the handler came to it.
    pub started_at: SystemTime,
    /// When it ended. For a pending sleep or wait for a message, when it will at the latest.
    pub until: SystemTime,
    /// A child's id, a message's name, or the names that a pending wait accepts, with tabs between.
    pub subject: String,
    /// The JSON of its result or its message, or the text of its failure.
    pub value: String,
    /// How many steps the job had before it.
    pub(crate) position: usize,
}

/// The kinds of [`Step`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum StepKind {
    /// [`Context::step`](crate::Context::step), or its at-most-once form.
    Run,
    /// [`Context::suspend`](crate::Context::suspend).
    Sleep,
    /// [`Context::receive`](crate::Context::receive).
    Message,
    /// [`Context::start_child`](crate::Context::start_child).
    Child,
}

/// How a [`Step`] has gone. Only `Pending` can change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum StepState {
    /// It has begun, and not ended.
    Pending,
    /// It has its result.
    Done,
    /// No message came in time.
    TimedOut,
    /// An at-most-once step gave an error, or a child did not succeed.
    Failed,
    /// An at-most-once step began, and its attempt ended before the outcome was recorded.
    Unknown,
}

/// What a blocked job's handler waits for.
#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
pub(crate) enum Awaiting {
    /// `timeout_at` is in epoch seconds.
    Message {
        names: Vec<String>,
        timeout_at: f64,
    },
    Child {
        child: String,
    },
}

/// A message on its way to a job.
#[derive(Serialize)]
pub(crate) struct Letter<'a> {
    pub id: &'a str,
    pub name: &'a str,
    /// A second message with this name and key is dropped.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<&'a str>,
    #[serde(skip)]
    pub json: &'a str,
}

/// What became of a [`Letter`].
pub(crate) enum Sent {
    Stored,
    Repeated,
    UnknownJob,
    JobEnded,
    InboxFull,
}

impl StepKind {
    const ALL: [Self; 4] = [Self::Run, Self::Sleep, Self::Message, Self::Child];

    /// Its name in lower case, as the command line prints it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Run => "step",
            Self::Sleep => "sleep",
            Self::Message => "message",
            Self::Child => "child",
        }
    }
}

impl StepState {
    const ALL: [Self; 5] = [Self::Pending, Self::Done, Self::TimedOut, Self::Failed, Self::Unknown];

    /// Its name in lower case, as the command line prints it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::Done => "done",
            Self::TimedOut => "timed_out",
            Self::Failed => "failed",
            Self::Unknown => "unknown",
        }
    }
}

impl Step {
    pub(crate) fn new(kind: StepKind, name: &str, number: u32) -> Self {
        Self {
            name: name.to_owned(),
            number,
            kind,
            state: StepState::Pending,
            started_at: UNIX_EPOCH,
            until: UNIX_EPOCH,
            subject: String::new(),
            value: String::new(),
            position: 0,
        }
    }

    /// What a replay finds the step by.
    pub(crate) fn field(&self) -> String {
        format!("{} {} {}", self.kind.as_str(), self.number, self.name)
    }

    /// The rest of the step, as it is stored under its field. `receive.lua` writes the same.
    pub(crate) fn entry(&self) -> String {
        let micros =
            |time: SystemTime| time.duration_since(UNIX_EPOCH).unwrap_or_default().as_micros();
        let Self { state, position, subject, value, .. } = self;
        let (state, started_at, until) =
            (state.as_str(), micros(self.started_at), micros(self.until));
        format!("{state} {position} {started_at} {until} {subject}\n{value}")
    }

    pub(crate) fn parse(field: &str, entry: &str) -> Result<Self> {
        let time =
            |micros: &str| UNIX_EPOCH.checked_add(Duration::from_micros(micros.parse().ok()?));
        let read = || {
            let (head, value) = entry.split_once('\n')?;
            let (mut field, mut head) = (field.splitn(3, ' '), head.splitn(5, ' '));
            let (kind, state) = (field.next()?, head.next()?);
            Some(Self {
                kind: StepKind::ALL.into_iter().find(|it| it.as_str() == kind)?,
                number: field.next()?.parse().ok()?,
                name: field.next()?.to_owned(),
                state: StepState::ALL.into_iter().find(|it| it.as_str() == state)?,
                position: head.next()?.parse().ok()?,
                started_at: time(head.next()?)?,
                until: time(head.next()?)?,
                subject: head.next()?.to_owned(),
                value: value.to_owned(),
            })
        };
        read().ok_or_else(|| {
            Error::new(ErrorKind::Redis, format!("the record of {} is damaged", Printable(field)))
        })
    }

    /// What it counts for against [`MAX_STEP_BYTES`].
    pub(crate) fn size(&self) -> usize {
        self.name.len() + self.subject.len() + self.value.len()
    }

    /// How errors name it.
    pub(crate) fn title(&self) -> String {
        let title = format!("{} \"{}\"", self.kind.as_str(), Printable(&self.name));
        if self.number > 1 { format!("{title} (use {})", self.number) } else { title }
    }
}

/// Says how the step stands, as in `step "charge" is done`, without its times and its value.
impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let subject = self.subject.replace('\t', " or ");
        write!(f, "{} ", self.title())?;
        match (self.state, self.kind) {
            (StepState::Pending, StepKind::Message) => write!(f, "waits for {subject}"),
            (StepState::Pending, StepKind::Child) => write!(f, "has started job {subject}"),
            (StepState::Pending, _) => f.write_str("has begun"),
            (StepState::Done, StepKind::Message) => write!(f, "has received {subject}"),
            (StepState::Done, _) => f.write_str("is done"),
            (StepState::TimedOut, _) => f.write_str("has timed out"),
            (StepState::Failed, _) => f.write_str("has failed"),
            (StepState::Unknown, _) => f.write_str("has an unknown outcome"),
        }
    }
}

/// The JSON of a step's result or of a message, within the limit. `what` names it in an error.
pub(crate) fn step_json(
    what: impl Fn() -> String,
    value: &(impl Serialize + ?Sized),
) -> Result<String> {
    let fault = match exact_json(value) {
        Ok(json) if json.len() <= MAX_RESULT_BYTES => return Ok(json),
        Ok(json) => format!(
            "is too large at {} bytes: the limit is {MAX_RESULT_BYTES}; store the data elsewhere \
             and give a reference to it",
            json.len()
        ),
        Err(error) => format!("cannot be saved: {}", Printable(&error.to_string())),
    };
    Err(Error::invalid_job(format!("{} {fault}", what())))
}

impl NewJob {
    /// The job as the child of this step. Its id is the same on every replay, and differs for a
    /// later parent with the same id. It must not give way to a duplicate, which is no child.
    pub(crate) fn into_child(mut self, parent: &Stored<'_>, step: &Step) -> Self {
        let created_at = parent.fields.get("created_at").unwrap_or_default();
        let seed = format!("{}\n{created_at}\n{}", parent.id(), step.field());
        let digest = sha1_smol::Sha1::from(seed).digest().bytes();
        (self.parent, self.options.unique) = (Some(parent.id().into_owned()), None);
        self.id(new_id(&digest[..ID_BYTES], parent.form()))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::select;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn a_step_reads_back(
            (kind, state) in (select(&StepKind::ALL[..]), select(&StepState::ALL[..])),
            (name, subject, value) in ("[a-zé 0-9]{1,9}", "[a-z \t]{0,9}", "[a-z \n\"]{0,9}"),
            (number, position, micros) in any::<(u32, usize, u64)>(),
        ) {
            let until = UNIX_EPOCH + Duration::from_micros(micros >> 10);
            let step = Step { state, subject, value, position, until, ..Step::new(kind, &name, number) };
            prop_assert_eq!(Step::parse(&step.field(), &step.entry()).unwrap(), step);
        }

        #[test]
        fn other_text_is_an_error(entry in "(done|[0-9]{1,22}| |\n){0,7}") {
            prop_assert!(Step::parse("step 1 a", &entry).is_err());
        }
    }
}
