//! Following a tracked job by its id.

use std::time::{Duration, Instant};

use super::waiting::block_on;
use super::{Backend, Client};
use crate::error::Result;
use crate::job::{Status, unknown_job};
use crate::store::features::status;
use crate::store::lifecycle;
use crate::time::bounded;

const CANCEL_REASON: &str = "cancelled on request";

impl Client {
    /// The status of a [tracked](crate::JobOptions::track) job, in one short request however many
    /// jobs there are. There is none for any other job, nor once the status has expired.
    pub fn status(&self, id: &str) -> Result<Option<Status>> {
        match &self.backend {
            Backend::Redis(store) => status::read(&mut store.pooled(), id),
            Backend::Memory(memory) => Ok(memory.status(id)),
        }
    }

    /// Waits until a tracked job has ended or `timeout` has passed, and gives its status then.
    /// A job without a status is [`ErrorKind::UnknownJob`](crate::ErrorKind::UnknownJob).
    ///
    /// All the waits of a client and its clones share two threads and two connections. In the
    /// [test harness](crate::testing) the call runs jobs itself, and moves the harness's clock.
    pub fn wait(&self, id: &str, timeout: Duration) -> Result<Status> {
        block_on(self.wait_async(id, timeout))
    }

    /// Like [`wait`](Self::wait), but returns a future that holds no thread and works in any async
    /// runtime.
    ///
    /// The timeout counts from this call. Dropping the future ends the wait, and the job goes on.
    /// In the harness, the first poll runs the jobs.
    pub fn wait_async(
        &self,
        id: &str,
        timeout: Duration,
    ) -> impl Future<Output = Result<Status>> + Send + use<> {
        let (backend, waiters) = (self.backend.clone(), self.waiters.clone());
        let (id, deadline) = (id.to_owned(), Instant::now() + bounded(timeout));
        async move {
            match backend {
                Backend::Redis(store) => waiters.wait(&store, &id, deadline).await,
                Backend::Memory(memory) => {
                    memory.wait(&id, timeout)?.ok_or_else(|| unknown_job(&id))
                }
            }
        }
    }

    /// Cancels a tracked job, and gives false if it had already ended. A job without a status is
    /// [`ErrorKind::UnknownJob`](crate::ErrorKind::UnknownJob).
    ///
    /// A job that is waiting ends now, and never starts. One that is running is told within a
    /// second, by [`Context::check_cancelled`](crate::Context::check_cancelled), and ends when its
    /// handler returns: as succeeded if it returns `Ok`, and as cancelled otherwise.
    pub fn cancel(&self, id: &str) -> Result<bool> {
        let was_live = match &self.backend {
            Backend::Redis(store) => lifecycle::cancel(&mut store.pooled(), id, CANCEL_REASON)?,
            Backend::Memory(memory) => memory.cancel(id, CANCEL_REASON),
        };
        was_live.ok_or_else(|| unknown_job(id))
    }

    /// See [`lifecycle::read_cancels`].
    pub(crate) fn read_cancels(&self, id: Option<&str>) -> Result<Vec<String>> {
        match &self.backend {
            Backend::Redis(store) => lifecycle::read_cancels(&mut store.for_start(), id),
            // No job waits there once it is cancelled.
            Backend::Memory(_) => Ok(Vec::new()),
        }
    }

    /// In the harness no thread watches for a running job's cancel, so its context asks.
    pub(crate) fn is_cancelled_in_memory(&self, id: &str) -> bool {
        matches!(&self.backend, Backend::Memory(memory) if memory.is_cancelling(id))
    }
}
