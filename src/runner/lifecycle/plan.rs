//! All that a runner has been told before it starts.

use std::sync::Arc;

use crate::client::{Backend, Client, EnqueueMiddleware};
use crate::config::{Config, Settings};
use crate::error::Result;
use crate::runner::common::{Events, Listener};
use crate::runner::pool::{Executor, Handlers, Middleware, SharedContext};

#[derive(Default)]
pub(super) struct Plan {
    pub config: Config,
    pub settings: Settings,
    pub handlers: Handlers,
    pub middleware: Vec<Middleware>,
    pub enqueue_middleware: Vec<EnqueueMiddleware>,
    pub listeners: Vec<Listener>,
    #[cfg(feature = "cron")]
    pub cron: Vec<crate::Cron>,
}

impl Plan {
    /// Checks everything that needs no Redis, and gives up the parts that run jobs.
    pub fn take_executor(&mut self, backend: Backend, events: Arc<Events>) -> Result<Executor> {
        self.settings.check(&self.config)?;
        self.handlers.check()?;
        let client = Client::with_backend(backend, std::mem::take(&mut self.enqueue_middleware));
        #[cfg(feature = "cron")]
        for timetable in crate::job::Timetable::of_all(&self.cron)? {
            client.check(&timetable.job)?;
        }
        Ok(Executor {
            shared: SharedContext::new(client),
            events,
            handlers: std::mem::take(&mut self.handlers),
            middleware: std::mem::take(&mut self.middleware),
            unknown_class_timeout: self.settings.unknown_class_timeout,
        })
    }
}
