//! The handlers of a runner, by class name.

use std::collections::HashMap;
use std::sync::Arc;

use serde::de::DeserializeOwned;

use super::context::Context;
use crate::config::names;
use crate::error::{Error, Result};
use crate::job::{Job, JobError, JobResult, TypePolicy, Verdict, args};

pub(super) struct Handler {
    pub run: Box<dyn Fn(&Context<'_>) -> JobResult + Send + Sync>,
    pub policy: TypePolicy,
    /// Its place in [`Handlers::classes`].
    pub class: usize,
}

#[derive(Default)]
pub(in crate::runner) struct Handlers {
    by_class: HashMap<String, Arc<Handler>>,
    /// One for each handler, so without aliases.
    pub classes: Vec<String>,
    /// Builder methods cannot fail, so the first mistake waits here for the start.
    mistake: Option<Error>,
}

impl Handlers {
    pub fn add_typed<J: Job + 'static>(
        &mut self,
        handler: impl Fn(J, &Context<'_>) -> JobResult + Send + Sync + 'static,
    ) {
        let run = Box::new(move |context: &Context<'_>| {
            handler(fitted(args::decode(context.args), context)?, context)
        });
        let handler =
            Arc::new(Handler { run, policy: TypePolicy::of::<J>(), class: self.classes.len() });
        self.classes.push(J::NAME.to_owned());
        for class in [J::NAME].iter().chain(J::ALIASES) {
            self.add((*class).to_owned(), Arc::clone(&handler));
        }
    }

    pub fn add_untyped<A: DeserializeOwned + 'static>(
        &mut self,
        class: String,
        handler: impl Fn(A, &Context<'_>) -> JobResult + Send + Sync + 'static,
    ) {
        let run = Box::new(move |context: &Context<'_>| {
            handler(fitted(args::decode_array(context.args), context)?, context)
        });
        let handler = Handler { run, policy: TypePolicy::untyped(), class: self.classes.len() };
        self.classes.push(class.clone());
        self.add(class, Arc::new(handler));
    }

    fn add(&mut self, class: String, handler: Arc<Handler>) {
        if let Err(error) = names::check_class(&class) {
            self.mistake.get_or_insert(error);
        } else if self.by_class.insert(class.clone(), handler).is_some() {
            let message = format!(
                "two handlers are registered for the class \"{class}\": keep one, or rename a job"
            );
            self.mistake.get_or_insert(Error::config(message));
        }
    }

    /// Every class and alias, in order.
    pub fn names(&self) -> Vec<String> {
        let mut names = Vec::from_iter(self.by_class.keys().cloned());
        names.sort();
        names
    }

    pub fn check(&self) -> Result<()> {
        self.mistake.clone().map_or(Ok(()), Err)
    }

    /// Verk writes a module's name with or without Elixir's prefix.
    pub(super) fn get(&self, class: &str) -> Option<&Handler> {
        let found =
            self.by_class.get(class).or_else(|| self.by_class.get(class.strip_prefix("Elixir.")?));
        found.map(|handler| &**handler)
    }
}

/// Arguments that do not fit now never will, so retrying them is pointless.
fn fitted<T>(decoded: serde_json::Result<T>, context: &Context<'_>) -> JobResult<T> {
    decoded.map_err(|error| {
        let reason = format!("the arguments do not fit the handler of {}: {error}", context.class);
        JobError::new(Verdict::Unrunnable, "BadArguments", reason)
    })
}
