//! The chain from the outermost middleware to the handler.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::context::Context;
use crate::job::{JobError, JobResult};

pub(in crate::runner) type Middleware =
    Box<dyn Fn(&Context<'_>, Next<'_>) -> JobResult + Send + Sync>;

/// The rest of a job's run, as middleware sees it.
pub struct Next<'a> {
    pub(super) context: &'a Context<'a>,
    pub(super) middleware: &'a [Middleware],
    pub(super) handler: &'a (dyn Fn(&Context<'_>) -> JobResult + Sync),
}

impl Next<'_> {
    /// Runs the next middleware, or after the last one, the handler. A panic in either comes back
    /// as an error.
    pub fn run(self) -> JobResult {
        let rest = || match self.middleware.split_first() {
            Some((first, middleware)) => first(self.context, Self { middleware, ..self }),
            None => (self.handler)(self.context),
        };
        catch_unwind(AssertUnwindSafe(rest)).unwrap_or_else(|panic| {
            let error = JobError::from_panic(&*panic);
            drop_safely(panic);
            Err(error)
        })
    }
}

/// Even dropping what a handler threw or returned may panic.
pub(super) fn drop_safely<T>(value: T) {
    if let Err(panic) = catch_unwind(AssertUnwindSafe(|| drop(value))) {
        std::mem::forget(panic);
    }
}

impl fmt::Debug for Next<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Next").finish_non_exhaustive()
    }
}
