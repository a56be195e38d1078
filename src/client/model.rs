//! What a client asks of the test harness, in place of Redis.

use std::time::Duration;

use crate::config::Config;
use crate::error::Result;
use crate::job::{
    BatchMember, BatchPlan, BatchStatus, Encoded, Ended, Letter, Lock, NewJob, Sent, Status, Step,
};

/// Each method stands for the function of `store` that a client would call otherwise.
pub(crate) trait Model: Send + Sync {
    fn config(&self) -> &Config;
    fn now(&self) -> f64;

    fn encode<'a>(&self, jobs: &'a [NewJob]) -> Result<Vec<Encoded<'a>>>;
    /// For each job that is a duplicate, gives the id of the job that is there.
    fn enqueue(&self, jobs: &[Encoded<'_>]) -> Result<Vec<Option<String>>>;
    fn start_unique(&self, id: &str, lock: &Lock) -> Option<String>;

    fn status(&self, id: &str) -> Option<Status>;
    fn wait(&self, id: &str, timeout: Duration) -> Result<Option<Status>>;
    fn cancel(&self, id: &str, reason: &str) -> Option<bool>;
    fn is_cancelling(&self, id: &str) -> bool;

    fn send(&self, letter: &Letter<'_>) -> Sent;
    fn steps(&self, id: &str) -> Vec<Step>;

    fn open_batch(&self, plan: &BatchPlan) -> Result<()>;
    fn close_batch(&self, id: &str, is_abandoned: bool) -> Result<()>;
    fn batch_status(&self, id: &str) -> Option<BatchStatus>;
    fn batch_members(&self, id: &str, which: Ended, offset: usize) -> Option<Vec<BatchMember>>;
}
