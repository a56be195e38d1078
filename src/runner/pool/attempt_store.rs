//! What an attempt stores beside its job. A run that has lost the job must not undo its successor's.

use super::journal::StepStore;
use super::slot::FetchedJob;
use crate::error::Result;

pub(crate) trait AttemptStore: StepStore + Sync {
    fn load_checkpoint(&self, name: &str) -> Result<Option<String>>;
    fn save_checkpoint(&self, job: &FetchedJob, name: &str, text: &str) -> Result<()>;

    /// Keeps jobs that have no id and the same bytes from sharing a checkpoint, and says whether
    /// the job now has a claim. A store that gives every job an id is never asked.
    fn claim_checkpoint(&self, _job: &FetchedJob, _name: &str, only_if_any: bool) -> Result<bool> {
        Ok(!only_if_any)
    }
}
