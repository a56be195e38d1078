//! Queues and sets, and positions in them.

use serde_json::{Value, json};

/// The most that one step looks at.
pub(crate) const STEP_JOBS: usize = 1000;
pub(super) const STEP_BYTES: usize = 512 << 10;

/// A queue or a set, as `places.lua` takes it.
#[derive(Clone, Copy)]
pub(crate) enum Location<'a> {
    Queue(&'a str),
    /// From the lowest score.
    Set(&'static str),
    /// From the highest score.
    NewestOf(&'static str),
    /// A queue's blocked jobs.
    Blocked {
        queue: &'a str,
        newest_first: bool,
    },
}

impl Location<'_> {
    pub(super) fn with(self, mut request: Value) -> Value {
        match self {
            Self::Queue(queue) => request["queue"] = queue.into(),
            Self::Set(set) => request["set"] = set.into(),
            Self::NewestOf(set) => {
                (request["set"], request["newest_first"]) = (set.into(), true.into())
            }
            Self::Blocked { queue, newest_first } => {
                (request["set"], request["blocked_in"]) = ("blocked".into(), queue.into());
                request["newest_first"] = newest_first.into();
            }
        }
        request
    }

    /// The same for one list of a queue.
    pub(super) fn with_group(self, group: Option<InGroup>, mut request: Value) -> Value {
        // As text, since Lua would round it.
        request["group"] = group.map(|group| group.serial.to_string()).into();
        self.with(request)
    }
}

/// Which of a queue's groups a job is in.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct InGroup {
    /// Groups are listed in this order. One that has been empty gets a new serial.
    pub serial: u64,
    /// How many of the queue's jobs were listed before the group, as far as was known.
    pub base: u64,
}

impl InGroup {
    pub fn is_same(one: Option<Self>, other: Option<Self>) -> bool {
        one.map(|group| group.serial) == other.map(|group| group.serial)
    }
}

/// What finds a job again after others have come and gone: see `marks.lua`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Mark {
    pub ahead: u64,
    pub behind: u64,
    pub digest: u64,
    pub score: Option<f64>,
    /// The counts are of this group's jobs alone.
    pub group: Option<InGroup>,
}

impl Mark {
    pub(super) fn moved_to(self, offset: u64, size: u64) -> Self {
        Self { ahead: offset, behind: size.saturating_sub(offset + 1), ..self }
    }

    pub(super) fn to_json(self) -> Value {
        json!({
            "ahead": self.ahead,
            "behind": self.behind,
            "digest": format!("{:016x}", self.digest),
            // As text, since Lua would round it.
            "score": self.score.map(|score| format!("{score:e}")),
        })
    }
}

/// As `digest.lua` works it out.
pub(crate) fn digest_of(job: &[u8]) -> u64 {
    let digest = sha1_smol::Sha1::from(job).digest().bytes();
    digest[..8].iter().fold(0, |number, &byte| number << 8 | u64::from(byte))
}
