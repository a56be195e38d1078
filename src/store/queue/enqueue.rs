//! Storing new jobs.

use redis::cmd;
use serde_json::json;

use crate::config::Dialect;
use crate::error::{Error, ErrorKind, Result};
use crate::job::{Encoded, When};
pub(crate) use crate::store::cron::Tick;
use crate::store::transport::{Arguments, Effect, Link, Named, Request, Script};
use crate::store::unique::LockArgument;
use crate::text::Printable;
use crate::time::millis;

static ENQUEUE: Script = Script::new(Effect::Writes, "queue/enqueue");

/// Stores the jobs in one atomic step. For each, gives the id of the job that it duplicates,
/// if any. Gives nothing for a tick that has been served.
pub(crate) fn enqueue(
    link: &mut Link,
    jobs: &[Encoded<'_>],
    tick: Option<&Tick<'_>>,
) -> Result<Vec<Option<String>>> {
    let Some(first) = jobs.first() else { return Ok(Vec::new()) };
    let is_plain = |job: &Encoded<'_>| {
        job.when == When::Now && job.extras.is_none() && job.queue == first.queue
    };
    if tick.is_some() || !jobs.iter().all(is_plain) {
        let duplicates = enqueue_by_script(link, jobs, tick)?;
        return link.await_replicas().map(|()| duplicates);
    }
    let queue = first.queue;
    match jobs {
        [job] => link.combiner().push(queue, &job.payload, |jobs| push(link, queue, jobs))?,
        _ => push(link, queue, &Vec::from_iter(jobs.iter().map(|job| &*job.payload)))?,
    }
    Ok(vec![None; jobs.len()])
}

fn push(link: &mut Link, queue: &str, jobs: &[&str]) -> Result<()> {
    let mut register = cmd("SADD");
    register.arg(link.key("queues")).arg(queue);
    let key = link.key(&format!("queue:{queue}"));
    let mut push = cmd("LPUSH");
    push.arg(&key).arg(jobs);
    let request = Request { lead: Some(&register), command: &push, effect: Effect::Writes };
    link.send(&request).map_err(|error| match error.kind() {
        ErrorKind::Redis => error.context(key),
        _ => error,
    })?;
    link.await_replicas()
}

fn enqueue_by_script(
    link: &mut Link,
    jobs: &[Encoded<'_>],
    tick: Option<&Tick<'_>>,
) -> Result<Vec<Option<String>>> {
    let mut arguments = Arguments::default();
    let mut described = Vec::with_capacity(jobs.len());
    for job in jobs {
        let (wait_ms, at) = match job.when {
            When::Now => (None, None),
            When::In(wait) => (Some(millis(wait).max(1)), None),
            When::At(at) => (None, Some(crate::time::to_epoch(crate::time::from_epoch(at)))),
        };
        let newest_wins = job.lock.as_ref().is_some_and(|lock| lock.newest_wins);
        described.push(json!({
            "queue": job.queue,
            "payload": arguments.attach(job.payload.as_bytes()),
            "id": job.extras.as_ref().map(|_| &job.id),
            "class": job.extras.as_ref().map(|_| job.class),
            "extras": job.extras,
            "has_chosen_id": job.has_chosen_id.then_some(true),
            "wait_ms": wait_ms,
            "at": at,
            "lock": job.lock.as_ref().map(|lock| LockArgument::new(&job.id, lock)),
            "former_digest": job.former_digest,
            "args": newest_wins.then(|| arguments.attach(job.args.as_bytes())),
        }));
    }
    let whole_seconds = link.config().dialect == Dialect::Verk;
    let request = json!({ "whole_seconds": whole_seconds, "tick": tick, "jobs": described });
    let mut reply: Named = link.run(&ENQUEUE, arguments.with_json(request))?;
    if let Some(reason) = reply.take::<Option<String>>("refusal")? {
        return Err(Error::invalid_job(Printable(&reason).to_string()));
    }
    let holders: Vec<String> = reply.take("holders")?;
    Ok(holders.into_iter().map(|id| Some(id).filter(|id| !id.is_empty())).collect())
}
