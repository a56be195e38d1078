//! The span of an enqueue, and the trace context that its jobs take along.

use std::cell::RefCell;
use std::collections::BTreeMap;

use tracing::field::Empty;

use crate::config::Config;
use crate::error::Result;
use crate::job::NewJob;

type Meta = BTreeMap<String, String>;

const PARENT: &str = "traceparent";
const W3C_HEADERS: [&str; 3] = [PARENT, "tracestate", "baggage"];

thread_local! {
    /// The trace context of the job that this thread is running.
    static INHERITED: RefCell<Meta> = const { RefCell::new(Meta::new()) };
}

/// While it lives, what this thread enqueues stays in a job's trace, even if this process records none.
pub(crate) struct Inheritance {
    outer: Meta,
}

impl Inheritance {
    pub fn of(meta: &Meta) -> Self {
        Self { outer: INHERITED.replace(w3c_headers(meta)) }
    }
}

impl Drop for Inheritance {
    fn drop(&mut self) {
        INHERITED.set(std::mem::take(&mut self.outer));
    }
}

/// Runs `store` in a span, once the jobs have that span's context.
pub(super) fn send<Receipt>(
    config: &Config,
    jobs: &mut [NewJob],
    id_of: fn(&Receipt) -> &str,
    store: impl FnOnce(&[NewJob]) -> Result<Vec<Receipt>>,
) -> Result<Vec<Receipt>> {
    let shared = |of: fn(&NewJob) -> &str| {
        jobs.first().map(of).filter(|first| jobs.iter().all(|job| of(job) == *first))
    };
    let span = tracing::info_span!(
        target: "reverk",
        "send",
        otel.name = shared(NewJob::queue).map(|queue| format!("send {queue}")),
        otel.kind = "producer",
        otel.status_code = Empty,
        messaging.system = "reverk",
        messaging.operation.name = "send",
        "messaging.operation.type" = "send",
        messaging.destination.name = shared(NewJob::queue),
        messaging.message.id = Empty,
        messaging.batch.message_count = (jobs.len() > 1).then_some(jobs.len() as i64),
        reverk.job.class = shared(NewJob::class),
        "error.type" = Empty,
    )
    .entered();

    let context = current_context(config);
    jobs.iter_mut().for_each(|job| carry(job, &context));
    let receipts = store(jobs);
    match receipts.as_deref() {
        Ok([receipt]) => _ = span.record("messaging.message.id", id_of(receipt)),
        Ok(_) => {}
        Err(error) => {
            span.record("otel.status_code", "error");
            span.record("error.type", tracing::field::debug(error.kind()));
        }
    }
    receipts
}

fn current_context(config: &Config) -> Meta {
    let mut headers = Default::default();
    if let Some(propagator) = &config.propagator {
        (propagator.inject)(&mut headers);
    }
    headers.retain(|_, value| !value.is_empty());
    match headers.is_empty() {
        // The thread may be ending.
        true => INHERITED.try_with(|it| it.borrow().clone()).unwrap_or_default(),
        false => headers.into_iter().collect(),
    }
}

/// A job that is in a trace already, as an imported one may be, stays in it.
fn carry(job: &mut NewJob, context: &Meta) {
    let (meta, on_death) = job.meta_and_on_death();
    let own = meta.contains_key(PARENT).then(|| w3c_headers(meta));
    if own.is_none() {
        for (name, value) in context {
            meta.entry(name.clone()).or_insert_with(|| value.clone());
        }
    }
    if let Some(next) = on_death {
        carry(next, own.as_ref().unwrap_or(context));
    }
}

fn w3c_headers(meta: &Meta) -> Meta {
    let headers = W3C_HEADERS.iter().filter_map(|name| meta.get_key_value(*name));
    headers.map(|(name, value)| (name.clone(), value.clone())).collect()
}
