//! `retry`, `delete` and `clear`.

use std::collections::HashSet;

use reverk::admin::{Admin, Entry, Place};
use serde_json::json;

use super::filter::Filter;
use super::scope::{PLACE_HELP, Scope, size_of};
use super::show::{find_running, not_waiting};
use crate::failure::{Exit, Failure, Result};
use crate::terminal::{self, Consent, Output, count};

#[derive(clap::Args)]
pub struct ChangeArgs {
    #[arg(required = true, value_name = "ID|PLACE")]
    #[arg(help = format!("Job ids, or one place: {PLACE_HELP}"))]
    targets: Vec<String>,
    #[command(flatten)]
    filter: Filter,
    #[command(flatten)]
    consent: Consent,
}

#[derive(clap::Args)]
pub struct ClearArgs {
    #[arg(help = PLACE_HELP)]
    place: Scope,
    #[command(flatten)]
    consent: Consent,
}

#[derive(Clone, Copy, PartialEq)]
enum Change {
    Retry,
    Delete,
}

pub fn retry(admin: &Admin, out: &Output, args: ChangeArgs) -> Result {
    let retried = Change::Retry.apply(admin, args)?;
    out.outcome(&json!({ "retried": retried }), format!("Enqueued {}.", count(retried, "job")))
}

pub fn delete(admin: &Admin, out: &Output, args: ChangeArgs) -> Result {
    report_deleted(out, Change::Delete.apply(admin, args)?)
}

pub fn clear(admin: &Admin, out: &Output, ClearArgs { place, consent }: ClearArgs) -> Result {
    report_deleted(out, delete_all(admin, &place, &consent)?)
}

fn report_deleted(out: &Output, deleted: u64) -> Result {
    out.outcome(&json!({ "deleted": deleted }), format!("Deleted {}.", count(deleted, "job")))
}

impl Change {
    /// Returns the number of jobs changed.
    fn apply(self, admin: &Admin, args: ChangeArgs) -> Result<u64> {
        let ChangeArgs { targets, filter, consent } = args;
        let refuse = |message: &str| Err(Failure::new(Exit::BadInput, message));
        match targets.iter().find_map(|target| target.parse::<Scope>().ok()) {
            None if filter.is_empty() => self.apply_to_ids(admin, &targets),
            None => refuse(&format!("a filter needs a place, not ids: expected {PLACE_HELP}")),
            Some(_) if targets.len() > 1 => refuse("give either one place, or job ids"),
            Some(scope) if self == Self::Retry && scope.is_queued() => {
                refuse("these jobs are already enqueued: retry takes scheduled, retry or dead")
            }
            Some(scope) if self == Self::Delete && filter.is_empty() => {
                delete_all(admin, &scope, &consent)
            }
            Some(scope) => self.apply_to_matches(admin, &scope, &filter, &consent),
        }
    }

    /// Finds every job first, so that a mistyped id changes nothing.
    fn apply_to_ids(self, admin: &Admin, ids: &[String]) -> Result<u64> {
        let mut seen = HashSet::new();
        let distinct = ids.iter().map(|id| id.trim()).filter(|id| seen.insert(*id));
        let entries = distinct.map(|id| self.find(admin, id)).collect::<Result<Vec<_>>>()?;
        let mut changed = 0;
        for entry in &entries {
            let was_there = match self {
                Self::Retry => admin.retry_now(entry),
                Self::Delete => admin.delete(entry),
            };
            match was_there {
                Ok(true) => changed += 1,
                Ok(false) => terminal::warn(format!("job {} has just moved on", entry.id())),
                Err(error) if changed == 0 => return Err(Failure::of_write(error)),
                Err(error) => return Err(stopped_midway(error)),
            }
        }
        Ok(changed)
    }

    fn find(self, admin: &Admin, id: &str) -> Result<Entry> {
        let Some(entry) = admin.find(id)? else {
            let node = find_running(admin, id)?.map(|(node, _)| node);
            let failure = not_waiting(id, node).detail("Nothing was changed.");
            return Err(match id.bytes().all(|byte| byte.is_ascii_hexdigit()) {
                true => failure,
                false => failure.detail(format!("A place is written {PLACE_HELP}.")),
            });
        };
        let obstacle = match (entry.place(), entry.unreadable_reason()) {
            _ if self == Self::Delete => return Ok(entry),
            (place @ Place::Queue(_), _) => format!("it is already in {place}"),
            (_, Some(reason)) => reason.to_owned(),
            _ => return Ok(entry),
        };
        Err(Failure::new(Exit::BadInput, format!("job {id} cannot be retried: {obstacle}")))
    }

    fn apply_to_matches(
        self,
        admin: &Admin,
        scope: &Scope,
        filter: &Filter,
        consent: &Consent,
    ) -> Result<u64> {
        let places = scope.places(admin)?;
        let size = size_of(admin, &places)?;
        let agreed = match consent.is_given() {
            true => None,
            false => Some(self.agree_on(admin, scope, &places, filter, consent)?),
        };
        let bar =
            terminal::progress(if self == Self::Retry { "Retrying" } else { "Deleting" }, size);
        let chooses = |entry: &Entry| {
            bar.inc(1);
            filter.matches(entry) && agreed.as_ref().is_none_or(|ids| ids.contains(&entry.id()))
        };
        let change = |place| match self {
            Self::Retry => admin.retry_where(place, chooses),
            Self::Delete => admin.delete_where(place, chooses),
        };
        places.iter().map(change).sum::<reverk::Result<u64>>().map_err(stopped_midway)
    }

    /// Asks, and returns the ids that were counted: the answer does not cover later arrivals.
    fn agree_on(
        self,
        admin: &Admin,
        scope: &Scope,
        places: &[Place],
        filter: &Filter,
        consent: &Consent,
    ) -> Result<HashSet<String>> {
        let mut ids = Vec::new();
        let bar = terminal::progress("Counting", size_of(admin, places)?);
        for entry in bar.wrap_iter(places.iter().flat_map(|place| admin.entries(place))) {
            let entry = entry?;
            if filter.matches(&entry) && (self == Self::Delete || entry.job().is_some()) {
                ids.push(entry.id());
            }
        }
        bar.finish_and_clear();
        if !ids.is_empty() {
            let jobs = count(ids.len() as u64, filter.noun());
            consent.ask(&match self {
                Self::Retry => format!("enqueue {jobs} from {scope}"),
                Self::Delete => format!("delete {jobs} from {scope}"),
            })?;
        }
        Ok(ids.into_iter().collect())
    }
}

fn delete_all(admin: &Admin, scope: &Scope, consent: &Consent) -> Result<u64> {
    let places = scope.places(admin)?;
    match size_of(admin, &places)? {
        0 => return Ok(0),
        size => {
            consent.ask(&format!("delete everything in {scope}, now {}", count(size, "job")))?
        }
    }
    places
        .iter()
        .map(|place| admin.clear(place))
        .sum::<reverk::Result<u64>>()
        .map_err(stopped_midway)
}

fn stopped_midway(error: reverk::Error) -> Failure {
    Failure::new(Exit::Incomplete, error)
        .detail("Some of the jobs may have been dealt with; the others are where they were.")
}
