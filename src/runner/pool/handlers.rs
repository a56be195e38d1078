//! The handlers of a runner, by class name.

use std::collections::HashMap;
use std::sync::Arc;

use memchr::memmem::Finder;
use serde::de::DeserializeOwned;

use super::context::Context;
use crate::config::names;
use crate::error::{Error, Result};
use crate::job::{Chunks, Job, JobError, JobResult, Stored, TypePolicy, Verdict, args};

type Call = dyn Fn(&Context<'_>) -> JobResult + Send + Sync;
/// Calls a handler with many jobs, and writes down the error of each that has one of its own.
pub(super) type ChunkCall =
    dyn Fn(&[&Context<'_>], &mut [Option<JobError>]) -> JobResult + Send + Sync;

pub(super) struct Handler {
    pub run: Box<Call>,
    pub chunk_call: Option<Arc<ChunkCall>>,
    pub policy: TypePolicy,
    /// Its place in [`Handlers::classes`].
    pub class: usize,
}

/// A name under which jobs are taken in chunks.
struct ChunkedClass {
    name: Finder<'static>,
    class: usize,
    limits: Chunks,
}

#[derive(Default)]
pub(in crate::runner) struct Handlers {
    by_class: HashMap<String, Arc<Handler>>,
    /// One for each handler, so without aliases.
    pub classes: Vec<String>,
    chunked: Vec<ChunkedClass>,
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
        self.add_type::<J>(run, None);
    }

    pub fn add_chunks<J: Job + 'static>(
        &mut self,
        limits: Chunks,
        handler: impl Fn(Vec<J>, &[&Context<'_>]) -> JobResult<Vec<JobResult>> + Send + Sync + 'static,
    ) {
        if let Err(error) = limits.check(J::NAME) {
            self.mistake.get_or_insert(error);
        }
        for name in [J::NAME].iter().chain(J::ALIASES) {
            let name = Finder::new(name.as_bytes());
            self.chunked.push(ChunkedClass { name, class: self.classes.len(), limits });
        }
        let call: Arc<ChunkCall> =
            Arc::new(move |contexts, errors| call_chunk(&handler, contexts, errors));
        let call_one = Arc::clone(&call);
        let run = Box::new(move |context: &Context<'_>| {
            let mut errors = [None];
            call_one(&[context], &mut errors)?;
            errors[0].take().map_or(Ok(()), Err)
        });
        self.add_type::<J>(run, Some(call));
    }

    fn add_type<J: Job>(&mut self, run: Box<Call>, chunk_call: Option<Arc<ChunkCall>>) {
        let (policy, class) = (TypePolicy::of::<J>(), self.classes.len());
        let handler = Arc::new(Handler { run, chunk_call, policy, class });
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
        let policy = TypePolicy::untyped();
        let handler = Handler { run, chunk_call: None, policy, class: self.classes.len() };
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

    /// The number and the limits of the job's handler, if that takes chunks. The executor will parse
    /// the job, so this avoids doing so where it can.
    pub(super) fn chunks_of(&self, job: &[u8]) -> Option<(usize, Chunks)> {
        let named = self.chunked.iter().find(|it| it.name.find(job).is_some())?;
        let first_field = job.strip_prefix(br#"{"class":""#);
        let after_name = first_field.and_then(|rest| rest.strip_prefix(named.name.needle()));
        if after_name.is_some_and(|rest| rest.starts_with(b"\"")) {
            return Some((named.class, named.limits));
        }
        let job = Stored::parse(job).ok()?;
        let wrapped = job.wrapped().and_then(|(class, _)| self.get(&class));
        let handler = wrapped.or_else(|| self.get(&job.class))?;
        let found = self.chunked.iter().find(|it| it.class == handler.class);
        found.map(|it| (it.class, it.limits))
    }
}

/// Jobs whose arguments do not fit are left out of the call.
fn call_chunk<J: Job>(
    handler: impl Fn(Vec<J>, &[&Context<'_>]) -> JobResult<Vec<JobResult>>,
    contexts: &[&Context<'_>],
    errors: &mut [Option<JobError>],
) -> JobResult {
    let (mut jobs, mut fitting) = (Vec::with_capacity(contexts.len()), Vec::new());
    for (context, error) in contexts.iter().zip(&mut *errors) {
        match fitted(args::decode(context.args), context) {
            Ok(job) => {
                jobs.push(job);
                fitting.push(*context);
            }
            Err(unfit) => *error = Some(unfit),
        }
    }
    let results = if jobs.is_empty() { Vec::new() } else { handler(jobs, &fitting)? };
    if results.len() != fitting.len() {
        let (class, results, jobs) = (J::NAME, results.len(), fitting.len());
        let reason = format!(
            "the handler of {class} gave {results} results for {jobs} jobs: it must give one for each"
        );
        return Err(JobError::new(Verdict::Retry, "WrongResultCount", reason));
    }
    let unjudged = errors.iter_mut().filter(|error| error.is_none());
    unjudged.zip(results).for_each(|(error, result)| *error = result.err());
    Ok(())
}

/// Arguments that do not fit now never will, so retrying them is pointless.
fn fitted<T>(decoded: serde_json::Result<T>, context: &Context<'_>) -> JobResult<T> {
    decoded.map_err(|error| {
        let reason = format!("the arguments do not fit the handler of {}: {error}", context.class);
        JobError::new(Verdict::Unrunnable, "BadArguments", reason)
    })
}
