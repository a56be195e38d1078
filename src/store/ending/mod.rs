//! All that follows a job's end. A feature adds its hooks by a line in `FEATURES`.

use serde::Serialize;

use super::shared::{self, LISTS, SETS};
use super::transport::Library;
use super::{batch, checkpoint, group, poison, sequence, status, unique};
use crate::config::DeadLimits;
use crate::time;

static FEATURES: &[&Library] = &[
    &unique::ON_END,
    &poison::ON_END,
    &checkpoint::ON_END,
    &status::STATUS,
    &sequence::HOOKS,
    &batch::hooks::BATCHES,
    &group::libraries::ON_PLACE,
];

static REGISTRIES: Library =
    Library::of(&[&shared::WORK, &shared::ON_ENQUEUE, &shared::ON_PLACE, &shared::ON_END]);
static HOOKS: Library = Library::of(FEATURES);
static HOOKS_ON_DEMAND: Library =
    Library::new("return { batches = batches }\n", FEATURES).on_demand("load_hooks");

/// Gives a script `end_job` and `place_job`, with every feature's hooks and functions.
pub(super) static END_JOB: Library = Library::of(&[&REGISTRIES, &HOOKS]);
/// The same for a script that plain jobs go through, which must call `load_hooks` for any other
/// job. It comes last among the script's libraries.
pub(super) static END_PLAIN_JOB: Library = Library::of(&[&REGISTRIES, &HOOKS_ON_DEMAND]);
/// As `END_PLAIN_JOB`, with `bury` and `trim_dead` too.
pub(super) static DEAD: Library =
    Library::new(include_str!("dead.lua"), &[&LISTS, &SETS, &END_PLAIN_JOB]);

/// What `dead` keeps, as `trim_dead` takes it.
#[derive(Serialize)]
pub(super) struct DeadArgument {
    jobs: u32,
    seconds: u64,
    spared_seconds: u64,
    is_trimmed: bool,
}

impl From<DeadLimits> for DeadArgument {
    fn from(dead: DeadLimits) -> Self {
        Self {
            jobs: dead.jobs,
            seconds: time::bounded(dead.age).as_secs(),
            spared_seconds: dead.spared.as_secs(),
            is_trimmed: dead.is_trimmed,
        }
    }
}
