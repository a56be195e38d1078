//! Reading the records of jobs and batches, and how they are tied to each other.

use serde_json::json;

use super::page::Found;
use super::place::{InGroup, STEP_BYTES};
use crate::error::Result;
use crate::job::{JobState, Status};
use crate::store::features::status;
use crate::store::transport::{Effect, Link, Named, Script};

static RECORDS: Script = Script::new(Effect::Reads, "admin/records");
static FOLLOWERS: Script = Script::new(Effect::Reads, "admin/followers");

const STEP_RECORDS: usize = 250;
/// The most jobs whose followers one call counts.
pub(crate) const MOST_FOLLOWED: usize = 1000;
const MOST_FOLLOWERS: usize = 5000;

/// A job or a batch, and how it is tied to others.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Links {
    pub id: String,
    /// As it was last written, so a job whose node has died is still running.
    pub state: JobState,
    /// Changes with the state.
    pub version: String,
    /// Epoch microseconds. No two of one script are the same.
    pub created_at: u64,
    /// A batch has none. Nor has a job that has a record only because a stand-in waits for it.
    pub queue: Option<String>,
    pub batch: Option<String>,
    pub callback_of: Option<String>,
    pub sequence: Option<String>,
    /// For a stand-in, the job that does its work.
    pub stands_for: Option<String>,
    /// What must end before a blocked one starts, apart from those ahead of it in its sequence.
    pub waits_to_end: Vec<String>,
    /// Its batch, if that has yet to start.
    pub waits_to_start: Vec<String>,
    /// The names of the messages that its handler waits for.
    pub messages: Vec<String>,
    /// Its score in the set that its state names, if it is there.
    pub score: Option<f64>,
    /// When a blocked job is due, in epoch seconds.
    pub due: Option<f64>,
    pub is_batch: bool,
    pub is_tracked: bool,
    pub may_return: bool,
    /// Whether the record is pinned.
    pub is_awaited: bool,
    pub halts: bool,
    /// Whether it has been cancelled, and is still in its place.
    pub is_marked: bool,
    /// Whether it has yet to join its sequence.
    pub joins_late: bool,
}

impl Links {
    pub(in crate::store) fn read(row: &mut Named) -> Result<Self> {
        Ok(Self {
            id: row.take("id")?,
            state: JobState::from_name(&row.take::<String>("state")?)?,
            version: row.take("version")?,
            created_at: row.take("created_at")?,
            queue: row.take("queue")?,
            batch: row.take("batch")?,
            callback_of: row.take("callback_of")?,
            sequence: row.take("sequence")?,
            stands_for: row.take("stands_for")?,
            waits_to_end: row.take("waits_to_end")?,
            waits_to_start: row.take("waits_to_start")?,
            messages: row.take("messages")?,
            score: row.take("score")?,
            due: row.take("due")?,
            is_batch: row.take("is_batch")?,
            is_tracked: row.take("is_tracked")?,
            may_return: row.take("may_return")?,
            is_awaited: row.take("is_awaited")?,
            halts: row.take("halts")?,
            is_marked: row.take("is_marked")?,
            joins_late: row.take("joins_late")?,
        })
    }

    pub fn is_kept(&self) -> bool {
        self.state == JobState::Cancelled && self.may_return
    }
}

pub(crate) struct Record {
    pub links: Links,
    pub status: Status,
    /// If it was asked for, unless it has ended for good or lies in a long list.
    pub job: Option<Vec<u8>>,
    /// Where that lies in the place that its state names.
    pub found: Option<Found>,
}

/// The record of each id, if it has one.
pub(crate) fn records(
    link: &mut Link,
    ids: &[String],
    with_jobs: bool,
) -> Result<Vec<Option<Record>>> {
    let mut found = Vec::with_capacity(ids.len());
    while let rest @ [_, ..] = &ids[found.len()..] {
        let ids = &rest[..rest.len().min(STEP_RECORDS)];
        let request = json!({ "ids": ids, "with_jobs": with_jobs, "bytes": STEP_BYTES });
        for row in link.run::<Vec<Option<Named>>>(&RECORDS, request)? {
            found.push(row.map(record).transpose()?);
        }
    }
    Ok(found)
}

fn record(mut row: Named) -> Result<Record> {
    let links = Links::read(&mut row)?;
    let status = status::from_fields(&links.id, &mut row.take("status")?)?;
    let job: Option<Vec<u8>> = row.take("job")?;
    let group = row.take::<Option<f64>>("group")?.map(|it| InGroup { serial: it as u64, base: 0 });
    let position = row.take::<Option<u64>>("offset")?.zip(row.take::<Option<u64>>("size")?);
    let found = position.zip(job.clone()).map(|((offset, size), raw)| Found {
        group,
        offset,
        behind: size.saturating_sub(offset + 1),
        raw,
        score: links.score,
    });
    Ok(Record { links, status, job, found })
}

/// How many blocked and kept jobs wait for these jobs and batches, and whether there may be more.
pub(crate) fn followers(link: &mut Link, ids: &[String]) -> Result<(u64, bool)> {
    let some = &ids[..ids.len().min(MOST_FOLLOWED)];
    let (jobs, is_partial): (_, bool) =
        link.run(&FOLLOWERS, json!({ "ids": some, "most": MOST_FOLLOWERS }))?;
    Ok((jobs, is_partial || some.len() < ids.len()))
}
