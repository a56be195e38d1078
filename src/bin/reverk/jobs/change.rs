//! `retry`, `delete` and `clear`.

use std::collections::HashSet;

use reverk::JobState;
use reverk::admin::{Admin, Entry, Filter, Followers, JobInfo, Place};

use super::bulk::{self, Change};
use super::by_id;
use crate::failure::{Exit, Failure, Result};
use crate::filter::FilterArgs;
use crate::scope::{PLACE_HELP, Scope};
use crate::terminal::{self, Consent, Output, count};

#[derive(clap::Args)]
pub struct ChangeArgs {
    #[arg(required = true, value_name = "ID|PLACE")]
    #[arg(help = format!("Job ids, or one place: {PLACE_HELP}"))]
    targets: Vec<String>,
    #[command(flatten)]
    filter: FilterArgs,
    #[command(flatten)]
    consent: Consent,
}

#[derive(clap::Args)]
pub struct ClearArgs {
    #[arg(help = PLACE_HELP)]
    place: Scope,
    /// Only the jobs of this group
    #[arg(long, value_name = "KEY", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    group: Option<String>,
    #[command(flatten)]
    consent: Consent,
}

impl ChangeArgs {
    /// The id, if the arguments name one job and nothing else.
    pub(super) fn only_id(&self) -> Option<&str> {
        let [id] = &self.targets[..] else { return None };
        (self.filter.is_empty() && id.parse::<Scope>().is_err()).then(|| id.trim())
    }
}

pub fn delete(admin: &Admin, out: &Output, args: ChangeArgs) -> Result {
    apply(admin, out, Change::Delete, args)
}

pub fn clear(
    admin: &Admin,
    out: &Output,
    ClearArgs { place, group, consent }: ClearArgs,
) -> Result {
    let (Scope::One(Place::Queue(queue)), Some(key)) = (&place, &group) else {
        return bulk::run(
            admin,
            out,
            Change::Delete,
            &place,
            &FilterArgs::of_group(group),
            &consent,
        );
    };
    // A group has a list of its own, so the rest of the queue need not be read.
    place.places(admin)?;
    let size = admin.group(queue, key).map(|group| group.size + group.blocked)?;
    if size == 0 {
        return Change::Delete.report(out, 0, Followers::default());
    }
    consent
        .ask(&format!("delete everything in group {key} of {place}, now {}", count(size, "job")))?;
    Change::Delete.report(
        out,
        admin.clear_group(queue, key).map_err(bulk::stopped_midway)?,
        Followers::default(),
    )
}

pub(super) fn apply(admin: &Admin, out: &Output, change: Change, args: ChangeArgs) -> Result {
    let ChangeArgs { targets, filter, consent } = args;
    let refuse = |message: &str| Err(Failure::new(Exit::BadInput, message));
    match targets.iter().find_map(|target| target.parse::<Scope>().ok()) {
        None if filter.is_empty() => apply_to_ids(admin, out, change, &targets),
        None => refuse(&format!("a filter needs a place, not ids: expected {PLACE_HELP}")),
        Some(_) if targets.len() > 1 => refuse("give either one place, or job ids"),
        Some(scope) if change == Change::Retry && scope.state() == JobState::Enqueued => {
            refuse("these jobs are already enqueued: retry takes scheduled, retry or dead")
        }
        Some(scope) if change == Change::Retry && scope.state() == JobState::Blocked => {
            refuse("these jobs wait for others: `reverk release ID` starts one without those")
        }
        Some(scope) => bulk::run(admin, out, change, &scope, &filter, &consent),
    }
}

/// Finds every job first, so that a mistyped id changes nothing.
fn apply_to_ids(admin: &Admin, out: &Output, change: Change, ids: &[String]) -> Result {
    let mut seen = HashSet::new();
    let distinct = ids.iter().map(|id| id.trim()).filter(|id| seen.insert(*id));
    let entries = distinct.map(|id| find(admin, change, id)).collect::<Result<Vec<_>>>()?;
    let dead = entries.iter().filter(|entry| *entry.place() == Place::Dead).cloned();
    let followers = admin.followers(&Vec::from_iter(dead.map(JobInfo::from)))?;
    let mut changed = 0;
    for entry in &entries {
        let was_there = match change {
            Change::Retry => admin.retry_now(entry),
            Change::Delete => admin.delete(entry),
        };
        match was_there {
            Ok(true) => changed += 1,
            Ok(false) => terminal::warn(format!("job {} has just moved on", entry.id())),
            Err(error) if changed == 0 => return Err(Failure::of_write(error)),
            Err(error) => return Err(bulk::stopped_midway(error)),
        }
    }
    change.report(out, changed, followers)
}

pub(super) fn find(admin: &Admin, change: Change, id: &str) -> Result<Entry> {
    let found = by_id::find(id, |id| {
        // A job to retry is in a set, so a long queue is searched only to explain a failure.
        let sets = [Place::Scheduled, Place::Retry, Place::Dead]
            .into_iter()
            .filter(|_| change == Change::Retry);
        let in_sets = sets.flat_map(|set| admin.entries(&set).matching(Filter::new().id(id)));
        let mut found =
            in_sets.map(|entry| entry.map(JobInfo::from)).collect::<reverk::Result<Vec<_>>>()?;
        if found.is_empty() {
            found = admin.find_all(id)?;
        }
        // A lookup does not search a long queue for a tracked job.
        let is_deep = found.iter().any(|job| job.entry.is_none() && job.status.is_some());
        let deep = if is_deep { admin.find(id)? } else { None };
        Ok(deep.map_or(found, |entry| vec![entry.into()]))
    })?;
    let entry = by_id::the_stored_one(id, &found).map_err(|failure| {
        let failure = failure.detail("Nothing was changed.");
        match found.is_empty() && !id.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            true => failure.detail(format!("A place is written {PLACE_HELP}.")),
            false => failure,
        }
    })?;
    let obstacle = match (entry.place(), entry.unreadable_reason()) {
        _ if change == Change::Delete => return Ok(entry.clone()),
        (place @ Place::Queue(_), _) => format!("it is already in {place}"),
        (Place::Blocked(_), _) => "it waits for other jobs".to_owned(),
        (_, Some(reason)) => reason.to_owned(),
        _ => return Ok(entry.clone()),
    };
    Err(Failure::new(Exit::BadInput, format!("job {id} cannot be retried: {obstacle}")))
}
