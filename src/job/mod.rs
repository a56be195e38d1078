//! Jobs as plain data, and the policy that decides their fate. Nothing here does I/O.

pub(crate) mod args;
mod backoff;
mod backtrace;
mod batch;
mod cause;
mod chunks;
mod compact;
mod companion;
#[cfg(feature = "cron")]
pub(crate) mod cron;
mod encode;
mod ending;
mod error;
mod exact;
mod extras;
mod fields;
mod group;
mod held;
mod ids;
mod links;
mod new_job;
mod options;
pub(crate) mod poison;
mod portable;
mod record;
mod repair;
mod status;
mod step;
mod stored;
mod tags;
mod type_policy;
mod unique;
pub(crate) mod unreadable;
mod workflow;

use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

pub use backoff::Backoff;
pub use batch::{BatchMember, BatchState, BatchStatus};
pub(crate) use batch::{BatchPlan, Ended};
pub use cause::{ErrorChain, WithCauses};
pub use chunks::Chunks;
pub(crate) use chunks::MAX_CHUNK_JOBS;
pub(crate) use companion::Companion;
#[cfg(feature = "cron")]
pub use cron::Cron;
#[cfg(feature = "cron")]
pub(crate) use cron::Timetable;
pub(crate) use encode::{Encoded, encode_all};
pub(crate) use ending::Ending;
pub use ending::{Fate, Outcome};
pub(crate) use error::Verdict;
pub use error::{JobError, JobResult};
pub(crate) use exact::exact_json;
pub(crate) use extras::{Extras, Features, KNOWN_FEATURES};
pub(crate) use group::group_of;
pub(crate) use held::HeldJob;
pub(crate) use ids::random_hex;
pub use links::Callback;
pub(crate) use links::checked_dependencies;
pub(crate) use new_job::When;
pub use new_job::{IntoJob, NewJob};
pub use options::JobOptions;
pub(crate) use poison::{CrashRecord, LastCrash, POISON_AT, SUSPECT_AT};
pub use record::JobRecord;
pub(crate) use repair::{cannot_replace, with_args};
pub use status::{Attempt, JobState, Progress, Status};
pub(crate) use status::{
    DEFAULT_RETENTION, INTERRUPTED, MAX_RESULT_BYTES, MIN_RETENTION, MOST_ATTEMPTS, Report,
    unknown_job,
};
pub(crate) use step::{Awaiting, Letter, MAX_STEP_BYTES, MAX_STEPS, Sent, step_json};
pub use step::{Step, StepKind, StepState};
pub(crate) use stored::{Stored, epoch_seconds};
pub(crate) use type_policy::TypePolicy;
pub(crate) use unique::Lock;
pub use unique::Unique;
pub use workflow::{Workflow, WorkflowStep};

pub(crate) const DEFAULT_QUEUE: &str = "default";
pub(crate) const DEFAULT_RETRIES: u32 = 25;

/// The data of one kind of job. Its handler is registered separately, on the
/// [`Runner`](crate::Runner), so a program that only enqueues links no worker code.
///
/// The stored arguments follow the type's shape: a struct with named fields is `[{…}]`, a tuple
/// struct is positional, a unit struct is `[]`, and anything else is the one element of the array.
///
/// ```
/// use reverk::{Job, JobOptions};
///
/// #[derive(serde::Serialize, serde::Deserialize)]
/// struct SendInvoice { order: u64 }
///
/// impl Job for SendInvoice {
///     const NAME: &'static str = "SendInvoice";
///
///     fn options() -> JobOptions {
///         JobOptions::new().queue("mail").retries(5)
///     }
/// }
/// ```
pub trait Job: Serialize + DeserializeOwned {
    /// The job's `class` in Redis. Jobs outlive deploys, so it should not change.
    const NAME: &'static str;

    /// Former names, for jobs that were stored before a rename.
    const ALIASES: &'static [&'static str] = &[];

    /// The options of every job of this type. Those given at enqueue win over them.
    fn options() -> JobOptions {
        JobOptions::new()
    }

    /// What makes this job unique, when that depends on its value, as a key usually does. It wins
    /// over [`options`](Self::options).
    fn unique(&self) -> Option<Unique> {
        None
    }

    /// The key of this job's [sequence](JobOptions::sequence). It wins over
    /// [`options`](Self::options).
    fn sequence(&self) -> Option<String> {
        None
    }

    /// The key of this job's [group](JobOptions::group). It wins over [`options`](Self::options).
    fn group(&self) -> Option<String> {
        None
    }

    /// The wait after the given failed attempt (1 for the first), for curves that [`Backoff`]
    /// cannot express. It is asked only when the job's options name no backoff.
    fn backoff(attempt: u32) -> Option<Duration> {
        let _ = attempt;
        None
    }
}
