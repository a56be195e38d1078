//! Storing new jobs that need more than an LPUSH.

use redis::Value;
use serde_json::json;

use super::schedule::Due;
use crate::config::Dialect;
use crate::error::{Error, Result};
use crate::job::{Encoded, Stored};
use crate::store::cron::Tick;
use crate::store::lifecycle::{Cell, JobTable, Revival, retry};
use crate::store::transport::{Effect, Link, Named, Script, convert, without_nulls};
use crate::text::Printable;
use crate::time::millis;

static ENQUEUE: Script = Script::new(Effect::Writes, "queue/enqueue");

pub(super) fn enqueue_by_script(
    link: &mut Link,
    jobs: &[Encoded<'_>],
    tick: Option<&Tick<'_>>,
) -> Result<Vec<Option<String>>> {
    let mut table = JobTable::default();
    jobs.iter().for_each(|job| describe(job, &mut table));
    let whole_seconds = link.config().dialect == Dialect::Verk;
    let request = without_nulls(json!({ "whole_seconds": whole_seconds, "tick": tick }));
    let mut reply: Named = link.run(&ENQUEUE, table.into_arguments(request))?;
    if let Some(reason) = reply.take::<Option<String>>("refusal")? {
        return Err(Error::invalid_job(Printable(&reason).to_string()));
    }
    if reply.take("is_served")? {
        return Ok(Vec::new());
    }
    let mut holders = vec![None; jobs.len()];
    for duplicate in reply.take::<Vec<Value>>("duplicates")? {
        let (number, holder, dead): (usize, String, Option<Vec<u8>>) = convert(duplicate)?;
        let is_stored =
            dead.map(|dead| replace_dead(link, &dead, &jobs[number - 1])).transpose()?;
        holders[number - 1] = (is_stored != Some(true)).then_some(holder);
    }
    Ok(holders)
}

pub(super) fn describe<'a>(job: &'a Encoded<'_>, table: &mut JobTable<'a>) {
    table.add(Some(job.queue), job.extras.as_deref().map(|extras| (&*job.id, job.class, extras)));
    table.attach("bytes", job.payload.as_bytes());
    match Due::of(job.when) {
        None => {}
        Some(Due::WaitMs(wait)) => table.set("wait_ms", Some(Cell::Count(wait))),
        Some(Due::At(at)) => table.set("at", Some(Cell::Time(at))),
    }
    let Some(extras) = &job.extras else { return };
    let after = extras.dependencies();
    table.set("after", (!after.is_empty()).then_some(Cell::Texts(after)));
    table.set("tags", (!job.tags.is_empty()).then_some(Cell::Texts(&job.tags)));
    table.flag("is_replacing", job.is_replacing);
    table.set("parent", extras.parent.as_deref().map(Cell::Text));
    table.flag("may_close_cycle", extras.may_close_cycle());

    let may_be_known = job.may_be_known();
    table.flag("may_have_record", may_be_known);
    table.flag("is_imported", job.is_imported && !job.has_chosen_id);
    if may_be_known || job.lock.is_some() {
        table.flag("is_awaited", job.is_awaited);
        table.flag("is_followed", job.is_awaited || extras.batch.is_some());
    }
    table.set("longest_wait_ms", job.longest_wait.map(|wait| Cell::Count(millis(wait))));
    table.set("former_digest", job.former_digest.as_deref().map(Cell::Text));
    if job.lock.as_ref().is_some_and(|lock| lock.newest_wins) {
        table.attach("args", job.args.as_bytes());
    }
}

/// Retries a dead job with the bytes of its imported copy, and says whether it was still dead.
fn replace_dead(link: &mut Link, dead: &[u8], copy: &Encoded<'_>) -> Result<bool> {
    let revive = |copy: Stored<'_>| {
        let dead = Stored::parse(dead)?;
        match copy.with_links_of(&dead) {
            copy if copy.args == dead.args => Revival::new(copy, link.now()),
            edited => Revival::repaired(edited, link.now()),
        }
    };
    let revival =
        Stored::parse(copy.payload.as_bytes()).and_then(revive).map_err(Error::invalid_job)?;
    Ok(retry(link, "dead", &[(dead, &revival)])? > 0)
}
