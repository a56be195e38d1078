//! The lines of an export that are not jobs, but that its jobs need in order to finish elsewhere.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::transport::{Effect, Link, Named, Script};
use crate::error::{Error, Result};
use crate::text::Printable;

static READ: Script = Script::new(Effect::Reads, "transfer/read");
static RESTORE: Script = Script::new(Effect::Writes, "transfer/restore");

/// The most members that one line has.
pub(crate) const LINE_MEMBERS: usize = 500;

/// No line has a `class`, so an older release refuses them.
#[derive(Serialize, Deserialize)]
#[serde(tag = "record", rename_all = "snake_case", deny_unknown_fields)]
pub(crate) enum Line {
    /// Makes a batch, open for its members.
    Batch {
        id: String,
        name: Option<String>,
        batch: Option<String>,
        after: Vec<String>,
        even_if_failed: bool,
        keep_ms: Option<u64>,
        patience_ms: u64,
    },
    /// What a duplicate left in its place. It comes after the job that does its work.
    StandIn { id: String, batch: Option<String>, after: Vec<String>, counts_as: Option<String> },
    /// A job that has ended, and whose status later jobs may read.
    Ended {
        id: String,
        class_name: String,
        queue: Option<String>,
        state: End,
        result: Option<String>,
        error: Option<String>,
    },
    /// Comes before a job, with some of its steps and messages as Redis holds them.
    Steps { id: String, steps: BTreeMap<String, String>, inbox: BTreeMap<String, String> },
    /// Members of a batch that have ended, after `first` others.
    Members { id: String, first: u64, members: Vec<Member> },
    /// Comes after all of a batch's members. `cancelled` includes those that the export left out, and
    /// `reason` is why the batch was cancelled.
    Close { id: String, phase: Phase, cancelled: u64, reason: Option<String> },
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum End {
    Succeeded,
    Discarded,
    Cancelled,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Phase {
    Open,
    Closed,
    Abandoned,
}

/// It has failed if it has an error.
#[derive(Serialize, Deserialize)]
pub(crate) struct Member {
    pub id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

/// The terms of a record, as far as an export needs them.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Terms {
    pub name: Option<String>,
    pub even_if_failed: bool,
    pub keep_ms: Option<f64>,
    pub patience_ms: f64,
    pub counts_as: Option<String>,
}

pub(crate) struct Details {
    pub terms: Terms,
    pub phase: Phase,
    /// What it still has a link to.
    pub after: Vec<String>,
    /// Those of them that hold it back.
    pub unmet: Vec<String>,
}

pub(crate) fn details(link: &mut Link, ids: &[String]) -> Result<Vec<Details>> {
    let mut found = Vec::with_capacity(ids.len());
    while let rest @ [_, ..] = &ids[found.len()..] {
        let request = json!({ "ids": rest[..rest.len().min(250)] });
        for mut row in link.run::<Vec<Named>>(&READ, request)? {
            let phase = match row.take::<Option<String>>("phase")?.as_deref() {
                Some("open") => Phase::Open,
                Some("abandoned") => Phase::Abandoned,
                _ => Phase::Closed,
            };
            let terms = serde_json::from_str(&row.take::<String>("terms")?).unwrap_or_default();
            found.push(Details {
                terms,
                phase,
                after: row.take("after")?,
                unmet: row.take("unmet")?,
            });
        }
    }
    Ok(found)
}

pub(crate) fn restore(link: &mut Link, line: &Line) -> Result<()> {
    match link.run::<Named>(&RESTORE, json!(line))?.take::<Option<String>>("refusal")? {
        Some(reason) => Err(Error::invalid_job(Printable(&reason).to_string())),
        None => link.await_replicas(),
    }
}
