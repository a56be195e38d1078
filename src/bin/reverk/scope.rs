//! How the command line names the places where jobs wait.

use std::fmt;
use std::str::FromStr;

use reverk::JobState;
use reverk::admin::{Admin, Place, QueueInfo};

use crate::failure::{Exit, Failure, Result};

pub const PLACE_HELP: &str =
    "queue:NAME, enqueued (every queue), blocked, blocked:QUEUE, scheduled, retry or dead";

/// One place, or every queue, or the blocked jobs of every queue. A queue needs its prefix, as it may itself be called `dead`.
#[derive(Clone, PartialEq)]
pub enum Scope {
    Enqueued,
    Blocked,
    One(Place),
}

impl Scope {
    /// A mistyped queue is an error here, so that it cannot pass for an empty one.
    pub fn places(&self, admin: &Admin) -> Result<Vec<Place>> {
        match self {
            Self::Enqueued => {
                Ok(admin.queues()?.into_iter().map(|queue| Place::Queue(queue.name)).collect())
            }
            Self::Blocked => {
                Ok(admin.queues()?.into_iter().map(|queue| Place::Blocked(queue.name)).collect())
            }
            // A producer may fill a queue without registering it.
            Self::One(place @ (Place::Queue(name) | Place::Blocked(name)))
                if admin.list(place, 0, 0)?.total == 0 =>
            {
                let known = admin.queues()?;
                match known.iter().any(|queue| queue.name == *name) {
                    true => Ok(vec![place.clone()]),
                    false => Err(no_such_queue(name, &known)),
                }
            }
            Self::One(place) => Ok(vec![place.clone()]),
        }
    }

    /// The state of its jobs.
    pub fn state(&self) -> JobState {
        match self {
            Self::Enqueued => JobState::Enqueued,
            Self::Blocked => JobState::Blocked,
            Self::One(place) => place.state(),
        }
    }
}

impl FromStr for Scope {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if let Some(name) = text.strip_prefix("queue:").filter(|name| !name.is_empty()) {
            return Ok(Self::One(Place::queue(name)));
        }
        if let Some(name) = text.strip_prefix("blocked:").filter(|name| !name.is_empty()) {
            return Ok(Self::One(Place::blocked(name)));
        }
        match text.to_lowercase().as_str() {
            "enqueued" => Ok(Self::Enqueued),
            "blocked" => Ok(Self::Blocked),
            "scheduled" | "schedule" => Ok(Self::One(Place::Scheduled)),
            "retry" | "retries" => Ok(Self::One(Place::Retry)),
            "dead" => Ok(Self::One(Place::Dead)),
            _ => Err(format!("expected {PLACE_HELP}")),
        }
    }
}

/// Reads well after "in" and "from".
impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Enqueued => f.write_str("all queues"),
            Self::Blocked => f.write_str("the blocked jobs"),
            Self::One(Place::Scheduled) => f.write_str("the schedule"),
            Self::One(queue @ (Place::Queue(_) | Place::Blocked(_))) => queue.fmt(f),
            Self::One(set) => write!(f, "the {set} set"),
        }
    }
}

pub fn size_of(admin: &Admin, places: &[Place]) -> Result<u64> {
    places.iter().map(|place| Ok(admin.list(place, 0, 0)?.total)).sum()
}

pub fn no_such_queue(name: &str, known: &[QueueInfo]) -> Failure {
    const SHOWN: usize = 20;
    let failure = Failure::new(Exit::NotFound, format!("there is no queue named \"{name}\""));
    let names =
        Vec::from_iter(known.iter().take(SHOWN).map(|queue| queue.name.as_str())).join(", ");
    match known.len() {
        0 => failure.detail("There are no queues at all: check the server and the namespace."),
        1..=SHOWN => failure.detail(format!("The queues are: {names}")),
        _ => failure.detail("`reverk queues` lists them."),
    }
}
