//! Jobs that take the place of others: a stored job with corrected arguments, or a new one of the same id.

use std::collections::BTreeSet;

use serde_json::value::RawValue;

use super::encode::{check_depth, check_size};
use super::fields::Fields;
use super::{Encoded, Extras, NewJob, Stored, Unique, unreadable};
use crate::config::Config;
use crate::error::{Error, Result};
use crate::text::Printable;

pub(crate) fn cannot_replace(id: &str, reason: &str) -> Error {
    Error::invalid_job(format!("job {} cannot be replaced: {}", Printable(id), Printable(reason)))
}

/// The stored job with other arguments, and without its checkpoint. For an ActiveJob they are its
/// own arguments, and not its wrapper's.
pub(crate) fn with_args(bytes: &[u8], args: &str, config: &Config) -> Result<String> {
    let unreadable = |reason: &str| {
        Error::invalid_job(format!("an unreadable job cannot be repaired: {}", Printable(reason)))
    };
    let mut job = Stored::parse(bytes).map_err(|reason| unreadable(&reason))?;
    if unreadable::unwrap(&job).is_some() {
        return Err(unreadable("it has no arguments to correct"));
    }
    let checked = NewJob::untyped_json(&*job.class, args)?;
    let args = rewrap(&job, &checked.args).unwrap_or_else(|| checked.args.clone());
    check_depth(&checked, &args)?;

    // A lock that is made from the arguments has to follow them.
    let Extras { group, after, even_if_failed, .. } = &*job.extras;
    let digest = |args: &str| {
        let lock = Unique::by_args().lock(&job.class, args);
        lock.within(group.as_deref(), after, *even_if_failed).digest
    };
    let is_by_args = job.extras.unique.as_ref().is_some_and(|it| it.digest == digest(&job.args));
    let new_digest = is_by_args.then(|| digest(&args));
    job.edit_extras(|extras| {
        extras.checkpoint = None;
        if let (Some(lock), Some(digest)) = (&mut extras.unique, new_digest) {
            lock.digest = digest;
        }
    });
    job.replace_args(args);
    let json = job.to_json();
    check_size(&checked, json.len(), config)?;
    Ok(json)
}

/// The arguments of an ActiveJob's wrapper, with these as the job's own.
fn rewrap(job: &Stored<'_>, own_args: &str) -> Option<String> {
    job.wrapped()?;
    let (inner,): (&RawValue,) = serde_json::from_str(&job.args).ok()?;
    let mut fields = Fields::parse(inner.get()).ok()?;
    fields.set_json("arguments", Some(own_args.to_owned()));
    Some(format!("[{}]", fields.to_json()))
}

impl Encoded<'_> {
    /// This job in the batch, the sequence and the workflow of the stored one. It may name the same
    /// ones or none, since others would leave the old ones waiting.
    pub fn in_place_of(&self, old: &[u8]) -> Result<Self> {
        let refuse = |reason: &str| cannot_replace(&self.id, reason);
        let old = Stored::parse(old).map_err(|reason| refuse(&reason))?;
        let new = Stored::parse(self.payload.as_bytes()).map_err(|reason| refuse(&reason))?;
        if let Some(what) = other_link(&new.extras, &old.extras) {
            return Err(refuse(&format!(
                "a job keeps {what}, and the new one names another; cancel or delete the old one first"
            )));
        }
        let inherits_after = new.extras.after.is_empty();
        let mut job = new.with_links_of(&old);
        job.edit_extras(|extras| {
            extras.track = true;
            if inherits_after {
                let (after, even_if_failed) = (&extras.after, extras.even_if_failed);
                extras.unique =
                    extras.unique.take().map(|it| it.within(None, after, even_if_failed));
            }
        });
        let (extras, lock) = (job.extras.for_effects(), job.extras.unique.clone());
        Ok(Self { payload: job.to_json(), extras, lock, ..self.clone() })
    }
}

fn other_link(new: &Extras, old: &Extras) -> Option<&'static str> {
    let differs = |new: &Option<String>, old: &Option<String>| new.is_some() && new != old;
    let [after, old_after] = [new, old].map(|it| BTreeSet::from_iter(it.dependencies()));
    [
        (differs(&new.batch, &old.batch) || new.callback.is_some(), "its batch"),
        (differs(&new.sequence, &old.sequence), "its sequence"),
        (!after.is_empty() && after != old_after, "what it comes after"),
    ]
    .into_iter()
    .find_map(|(is_other, what)| is_other.then_some(what))
}
