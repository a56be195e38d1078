//! Writes new jobs as JSON, within the stated limits.

use std::collections::HashSet;
use std::time::Duration;

use super::extras::{Extras, OnDeathJob};
use super::fields::{Fields, MAX_DEPTH, is_deeper_than, json};
use super::ids::{ID_BYTES, new_id, random_bytes, random_id};
use super::links::checked_dependencies;
use super::unique::Debounce;
use super::{DEFAULT_RETRIES, Lock, NewJob, Stored, When, tags};
use crate::config::{Config, Dialect, names};
use crate::error::{Error, ErrorKind, Result};
use crate::time::millis;

/// A job ready to be stored.
#[derive(Clone, Default)]
pub(crate) struct Encoded<'a> {
    pub id: String,
    pub payload: String,
    pub queue: &'a str,
    pub args: &'a str,
    pub when: When,
    /// If it is debounced, how long after the first enqueue duplicates may still put it off to.
    pub longest_wait: Option<Duration>,
    pub class: &'a str,
    pub lock: Option<Lock>,
    /// What features have to act on, if anything.
    pub extras: Option<Box<Extras>>,
    /// Whether the caller chose the id.
    pub has_chosen_id: bool,
    /// Whether it takes the place of a job that has that id.
    pub is_replacing: bool,
    /// The tags that it is found by.
    pub tags: Vec<String>,
    /// Whether it was written elsewhere, as by an export.
    pub is_imported: bool,
    /// Whether a later job of the same call comes after it.
    pub is_awaited: bool,
    /// Another digest under which the first release may hold the same lock.
    pub former_digest: Option<String>,
}

impl Encoded<'_> {
    /// Whether Redis may already have a job with this id. One that was made for this job is new.
    pub fn may_be_known(&self) -> bool {
        self.has_chosen_id || self.is_imported
    }
}

/// Encodes every job or none, so that one bad job cannot leave a bulk enqueue half done.
pub(crate) fn encode_all<'a>(
    jobs: &'a [NewJob],
    config: &Config,
    now: f64,
) -> Result<Vec<Encoded<'a>>> {
    let entropy = random_bytes(jobs.len() * ID_BYTES);
    let stamp = match config.dialect {
        Dialect::Sidekiq => json(&now),
        Dialect::Verk => json(&(now as u64)),
    };
    let encode = |(index, (job, entropy)): (usize, (&'a NewJob, &[u8]))| {
        encode(job, new_id(entropy, config.dialect), config, now, &stamp).map_err(|error| {
            let error = error.with_kind(ErrorKind::InvalidJob);
            if jobs.len() > 1 {
                error.context(format!("job {} of {}", index + 1, jobs.len()))
            } else {
                error
            }
        })
    };
    let encoded = jobs.iter().zip(entropy.chunks(ID_BYTES)).enumerate().map(encode);
    let mut encoded: Vec<_> = encoded.collect::<Result<_>>()?;
    let awaited: HashSet<&String> = jobs.iter().flat_map(|job| &job.after).collect();
    if !awaited.is_empty() {
        encoded.iter_mut().for_each(|job| job.is_awaited = awaited.contains(&job.id));
    }
    Ok(encoded)
}

fn encode<'a>(
    job: &'a NewJob,
    id: String,
    config: &Config,
    now: f64,
    stamp: &str,
) -> Result<Encoded<'a>> {
    names::check_queue(job.queue())?;
    check_size(job, job.args.len(), config)?;
    check_depth(job, &job.args)?;
    if cfg!(debug_assertions) {
        job.check_reads_back()?;
    }
    if let Some(id) = &job.id {
        names::check("job id", id)?;
    } else if job.is_replacing {
        return Err(Error::invalid_job("a job needs an id in order to replace another"));
    }
    tags::check(&job.options.tags)?;
    let links = links_of(job, config, now, stamp)?;
    let (id, payload, extras, tags) = match &job.original {
        None => {
            let id = job.id.clone().unwrap_or(id);
            let mut extras = Extras::default();
            add_options(&mut extras, job, links, now);
            let payload = fresh(job, &id, &extras, config.dialect, stamp);
            (id, payload, extras, job.options.tags.clone())
        }
        Some(original) => adopted(job, original, id, links, config.dialect, now)?,
    };
    check_size(job, payload.len(), config)?;
    check_key("sequence", extras.sequence.as_deref())?;
    check_key("group", extras.group.as_deref())?;
    Ok(Encoded {
        id,
        payload,
        queue: job.queue(),
        args: &job.args,
        when: debounce_of(job).map_or(job.when, |it| no_sooner(job.when, it.quiet, now)),
        longest_wait: debounce_of(job).map(|it| it.longest),
        class: &job.class,
        extras: extras.for_effects(),
        has_chosen_id: job.id.is_some(),
        is_replacing: job.is_replacing,
        tags,
        is_imported: job.original.is_some(),
        is_awaited: false,
        former_digest: (job.options.unique.as_ref())
            .filter(|_| extras.group.is_none() && extras.after.is_empty())
            .and_then(|unique| unique.former_digest(&job.class, &job.args)),
        lock: extras.unique,
    })
}

fn debounce_of(job: &NewJob) -> Option<Debounce> {
    job.options.unique.as_ref()?.debounce
}

fn no_sooner(when: When, wait: Duration, now: f64) -> When {
    match when {
        When::In(delay) if delay >= wait => when,
        When::At(at) if at >= now + wait.as_secs_f64() => when,
        _ if wait.is_zero() => When::Now,
        _ => When::In(wait),
    }
}

fn fresh(job: &NewJob, id: &str, extras: &Extras, dialect: Dialect, stamp: &str) -> String {
    let retries = json(&job.options.retries.unwrap_or(DEFAULT_RETRIES));
    // A job without a type here may have one where it runs, which then says how often it retries.
    let is_open = job.options.retries.is_none() && job.read_back.is_none();
    let mut text = String::with_capacity(job.args.len() + 256);
    text.extend([
        "{\"class\":",
        &json(&job.class),
        ",\"queue\":",
        &json(job.queue()),
        ",\"args\":",
    ]);
    let escaped = job.id.as_ref().map(json);
    let id = escaped.as_ref().map_or(id, |quoted| &quoted[1..quoted.len() - 1]);
    match dialect {
        Dialect::Sidekiq => text.extend([&job.args, ",\"jid\":\"", id, "\""]),
        Dialect::Verk => text.extend([&json(&job.args), ",\"jid\":\"", id, "\",\"retry_count\":0"]),
    }
    match dialect {
        _ if is_open => text.push_str(",\"retry\":true"),
        Dialect::Sidekiq => text.extend([",\"retry\":", &retries]),
        Dialect::Verk => {}
    }
    text.extend([
        ",\"max_retry_count\":",
        &retries,
        ",\"created_at\":",
        stamp,
        ",\"enqueued_at\":",
        stamp,
    ]);
    if let Some(skip) = job.options.skip_dead {
        text.extend([",\"dead\":", &json(&!skip)]);
    }
    if !job.options.tags.is_empty() {
        text.extend([",\"tags\":", &json(&job.options.tags)]);
    }
    if let Some(extras) = extras.to_json() {
        text.extend([",\"reverk\":", &extras]);
    }
    text.push('}');
    text
}

/// A job written elsewhere, with what it lacks filled in and our options laid over it.
fn adopted(
    job: &NewJob,
    original: &str,
    new_id: String,
    links: Links,
    dialect: Dialect,
    now: f64,
) -> Result<(String, String, Extras, Vec<String>)> {
    let mut stored = Stored::parse(original.as_bytes()).map_err(Error::invalid_job)?;
    if dialect == Dialect::Verk {
        stored.convert_to_verk();
    } else if stored.fields.is_null("args") {
        stored.fields.set("args", [(); 0]);
    }
    let is_verk = stored.form() == Dialect::Verk;
    let lacks = |fields: &Fields, name| fields.get(name).is_none();
    if let Some(id) = &job.id {
        stored.fields.set("jid", id);
    } else if stored.id().is_empty() {
        stored.fields.set("jid", new_id);
    }
    stored.fields.set("queue", job.queue());
    if let Some(retries) = job.options.retries {
        stored.set_retry_limit(retries);
    } else if !is_verk && lacks(&stored.fields, "retry") {
        stored.fields.set("retry", true);
    }
    if let Some(skip) = job.options.skip_dead {
        stored.fields.set("dead", !skip);
    }
    if lacks(&stored.fields, "created_at") {
        stored.stamp("created_at", now);
    }
    stored.edit_extras(|extras| add_options(extras, job, links, now));
    let (id, extras) = (stored.id().into_owned(), stored.extras.clone());
    if !extras.needs.is_empty() && stored.fields.string("jid").is_none() {
        // Lua would round a long number, and features find their job by its id.
        stored.fields.set("jid", &id);
    }
    stored.add_tags(&job.options.tags);
    let tags = stored.indexed_tags();
    Ok((id, stored.into_promoted(now), extras.into_inner(), tags))
}

/// What a job comes after, and what follows its death.
type Links = (Vec<String>, Option<Box<OnDeathJob>>);

fn links_of(job: &NewJob, config: &Config, now: f64, stamp: &str) -> Result<Links> {
    job.batch.iter().try_for_each(|id| names::check("batch id", id))?;
    let after = if job.after.is_empty() { Vec::new() } else { checked_dependencies(&job.after)? };
    let Some(on_death) = &job.on_death else { return Ok((after, None)) };
    let is_linked = on_death.batch.is_some() || !on_death.after.is_empty();
    if is_linked || on_death.when != When::Now || on_death.options.expires_in.is_some() {
        let message = "an on_death job may have no delay, expiry, batch or dependency";
        return Err(Error::invalid_job(message));
    }
    if on_death.is_replacing {
        return Err(Error::invalid_job("a job to enqueue on death cannot replace another"));
    }
    let id = random_id(config.dialect);
    let Encoded { id, payload, queue, class, extras, .. } =
        encode(on_death, id, config, now, stamp)
            .map_err(|error| error.context("the on_death job"))?;
    let (class, queue) = (class.to_owned(), queue.to_owned());
    Ok((after, Some(Box::new(OnDeathJob { id, class, queue, job: payload, extras }))))
}

fn add_options(extras: &mut Extras, job: &NewJob, (after, on_death): Links, now: f64) {
    let options = &job.options;
    let due = match job.when {
        When::Now => now,
        When::In(delay) => now + delay.as_secs_f64(),
        When::At(at) => at.max(now),
    };
    // A debounced job must not expire because it was put off.
    let due = debounce_of(job).map_or(due, |it| due.max(now + it.longest.as_secs_f64()));
    extras.timeout_ms = options.timeout.map(millis).or(extras.timeout_ms);
    extras.expires_at =
        options.expires_in.map(|wait| due + wait.as_secs_f64()).or(extras.expires_at);
    extras.backoff = options.backoff.map(|backoff| backoff.0).or(extras.backoff);
    extras.track |= options.track;
    extras.keep_ms = options.keep_for.map(millis).or(extras.keep_ms);
    extras.sequence = options.sequence.clone().or(extras.sequence.take());
    let halts = options.halt_sequence.or(extras.halt_sequence).unwrap_or(true);
    extras.halt_sequence = extras.sequence.is_some().then_some(halts);
    extras.group = options.group.clone().or(extras.group.take());
    (extras.batch, extras.after) = (job.batch.clone(), after);
    (extras.callback, extras.even_if_failed) = (job.callback, job.even_if_failed);
    extras.parent.clone_from(&job.parent);
    if let Some(unique) = &options.unique {
        let lock = unique.lock(&job.class, &job.args);
        extras.unique =
            Some(lock.within(extras.group.as_deref(), &extras.after, job.even_if_failed));
    }
    extras.on_death = on_death.or(extras.on_death.take());
    extras.meta.clone_from(&job.meta);
    extras.name_needs();
}

/// A key is often a user's own text, so only its length is limited.
fn check_key(what: &str, key: Option<&str>) -> Result<()> {
    match key.map(str::len) {
        None | Some(1..=names::MAX_NAME_BYTES) => Ok(()),
        Some(bytes) => Err(Error::invalid_job(format!(
            "the key of a {what} has {bytes} bytes: expected 1 to {}",
            names::MAX_NAME_BYTES
        ))),
    }
}

pub(super) fn check_depth(job: &NewJob, args: &str) -> Result<()> {
    if !is_deeper_than(args, MAX_DEPTH - 1) {
        return Ok(());
    }
    Err(Error::invalid_job(format!("{} is nested more than {MAX_DEPTH} levels deep", job.class)))
}

pub(super) fn check_size(job: &NewJob, bytes: usize, config: &Config) -> Result<()> {
    if bytes <= config.max_job_bytes {
        return Ok(());
    }
    Err(Error::invalid_job(format!(
        "{} is too large at {bytes} bytes: the limit is {} (REVERK_MAX_JOB_BYTES); store the data \
         elsewhere and pass a reference to it",
        job.class, config.max_job_bytes
    )))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::JobOptions;

    proptest! {
        #![proptest_config(crate::seeded(512))]

        #[test]
        fn what_is_written_is_what_is_read(
            class in "[A-Zé\"\\\\:]{1,20}",
            queue in "[a-z\"\\\\{}]{1,20}",
            text: String,
            number in "-?[1-9][0-9]{0,30}(\\.0)?",
            retries: u32,
            dialect in proptest::sample::select(&[Dialect::Sidekiq, Dialect::Verk][..]),
        ) {
            let args = format!("[{},{number},[],{{}}]", json(&text));
            let options = JobOptions::new().queue(&queue).retries(retries);
            let mut job = NewJob::untyped_json(&class, &args).unwrap().options(options);
            job.set_meta("trace", &text);
            let jobs = [job];
            let encoded = encode_all(&jobs, &Config::default().dialect(dialect), 1e9).unwrap().remove(0);

            let read = Stored::parse(encoded.payload.as_bytes()).unwrap();
            prop_assert_eq!((&*read.class, &*read.args), (&*class, &*args));
            prop_assert_eq!((read.id(), read.home_queue().unwrap()), (encoded.id.into(), queue.into()));
            prop_assert_eq!((read.form(), read.retry_limit(), read.attempt()), (dialect, Some(retries), 1));
            prop_assert_eq!(&read.extras.meta["trace"], &text);
            prop_assert_eq!(read.to_json(), encoded.payload.clone());
        }
    }
}
