//! Storing the lines of an export.

use std::collections::{HashMap, HashSet};

use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::admin::{Admin, Entry, Place};
use crate::config::names;
use crate::error::{Error, ErrorKind, Result};
use crate::job::{NewJob, Step, Stored, checked_dependencies, encode_all};
use crate::store::admin as store;
use crate::store::lifecycle::Revival;
use crate::store::transfer::{self, LINE_MEMBERS, Line};
use crate::text::Printable;

/// Jobs sent between two calls of `done`.
const STEP: usize = 500;

/// What [`Admin::import`] made of a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Imported {
    /// A job, which was stored.
    Job,
    /// A job that Redis already had.
    Duplicate,
    /// No job, but something that jobs need, such as their batch.
    Record,
}

impl Admin {
    /// Checks a line for [`import`](Self::import), as [`Client::check`](crate::Client::check) does a job,
    /// and says whether it is a job.
    pub fn check_import(&self, line: &str) -> Result<bool> {
        match record(line)? {
            Some(_) => Ok(false),
            None => self.client().check(&NewJob::from_json(line)?).map(|()| true),
        }
    }

    /// Stores lines from [`export`](Self::export), or jobs as [`NewJob::from_json`] reads them, in order. It
    /// calls `done` for each, and stops at the first error, whose [`Error::job_ids`] names the jobs in doubt.
    ///
    /// A job that has the id of a dead one replaces it, in its batch, its workflow and its sequence.
    pub fn import(&self, lines: &[&str], mut done: impl FnMut(Imported)) -> Result<()> {
        let (mut dead, mut jobs) = (self.dead_twins(lines)?, Vec::new());
        for line in lines {
            let record = record(line)?;
            let twin =
                if dead.is_empty() { None } else { id_of(line).and_then(|id| dead.remove(&id)) };
            if record.is_some() || twin.is_some() || jobs.len() == STEP {
                self.push_imported(std::mem::take(&mut jobs), &mut done)?;
            }
            if let Some(record) = record {
                transfer::restore(&mut self.store.pooled(), &record)?;
                done(Imported::Record);
                continue;
            }
            let job = NewJob::from_json(line)?;
            match twin {
                Some(twin) if self.replace_dead(&twin, &job)? => done(Imported::Job),
                _ => jobs.push(job),
            }
        }
        self.push_imported(jobs, &mut done)
    }

    fn push_imported(&self, jobs: Vec<NewJob>, done: &mut impl FnMut(Imported)) -> Result<()> {
        let receipts = (self.client().push_all(jobs))
            .inspect_err(|error| (0..error.stored()).for_each(|_| done(Imported::Job)))?;
        for receipt in receipts {
            done(if receipt.is_duplicate() { Imported::Duplicate } else { Imported::Job });
        }
        Ok(())
    }

    /// The dead jobs that have the ids of these lines. Where an id has a record, the enqueue sees to it.
    fn dead_twins(&self, lines: &[&str]) -> Result<HashMap<String, Entry>> {
        let (ids, mut twins) =
            (HashSet::<_>::from_iter(lines.iter().filter_map(|it| id_of(it))), HashMap::new());
        if ids.is_empty() {
            return Ok(twins);
        }
        let admin = self.reachable()?;
        for entry in admin.entries(&Place::Dead) {
            let entry = entry?;
            if entry.job().is_some_and(|job| ids.contains(&job.id)) {
                twins.entry(entry.id()).or_insert(entry);
            }
        }
        let ids = Vec::from_iter(twins.keys().filter(|_| !admin.is_missing(0)).cloned());
        for record in store::records(&mut self.store.pooled(), &ids, false)?.into_iter().flatten() {
            twins.remove(&record.links.id);
        }
        Ok(twins)
    }

    /// Says whether the job was still dead.
    fn replace_dead(&self, dead: &Entry, copy: &NewJob) -> Result<bool> {
        let link = &mut self.link(dead.shard)?;
        let encoded = encode_all(std::slice::from_ref(copy), link.config(), link.now())?.remove(0);
        let revival = Stored::parse(encoded.payload.as_bytes())
            .and_then(|copy| {
                Revival::new(copy.with_links_of(&Stored::parse(dead.raw())?), link.now())
            })
            .map_err(Error::invalid_job)?;
        let moved = store::retry(link, dead.place.location(), &[(dead.raw(), &revival)]);
        Ok(moved.map_err(|error| match error.kind() {
            ErrorKind::OutcomeUnknown => error.with_job_ids(vec![encoded.id]),
            _ => error,
        })? > 0)
    }
}

fn id_of(line: &str) -> Option<String> {
    Some(Stored::parse(line.as_bytes()).ok()?.id().into_owned()).filter(|id| !id.is_empty())
}

/// Nothing for a line that is meant for a job.
fn record(line: &str) -> Result<Option<Line>> {
    #[derive(Deserialize)]
    struct Fields {
        record: Option<IgnoredAny>,
        class: Option<IgnoredAny>,
    }
    if !line.contains("\"record\"")
        || !matches!(serde_json::from_str(line), Ok(Fields { record: Some(_), class: None }))
    {
        return Ok(None);
    }
    let record = serde_json::from_str(line).map_err(|error| {
        Error::invalid_job(format!("not a line of an export: {}", Printable(&error.to_string())))
    })?;
    check(&record).map_err(|error| error.with_kind(ErrorKind::InvalidJob))?;
    Ok(Some(record))
}

fn check(record: &Line) -> Result<()> {
    match record {
        Line::Batch { id, batch, after, .. } | Line::StandIn { id, batch, after, .. } => {
            checked_dependencies(after)?;
            // A stand-in's id is made of two others.
            let id = Some(id).filter(|_| matches!(record, Line::Batch { .. }));
            id.into_iter().chain(batch).try_for_each(|id| names::check("batch id", id))
        }
        Line::Members { members, .. } if members.len() > LINE_MEMBERS => {
            Err(Error::invalid_job(format!("a line has at most {LINE_MEMBERS} members")))
        }
        Line::Steps { id, steps, .. } => {
            let mut steps = steps.iter().filter(|(field, _)| !field.is_empty());
            steps.try_for_each(|(field, entry)| Step::parse(field, entry).map(drop))?;
            names::check("id", id)
        }
        Line::Ended { id, .. } | Line::Members { id, .. } | Line::Close { id, .. } => {
            names::check("id", id)
        }
    }
}
