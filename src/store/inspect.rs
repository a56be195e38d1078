//! Reading what Redis holds, in bounded steps.

use std::collections::BTreeMap;

use redis::cmd;
use serde_json::json;

use super::{Answer, Link, script};
use crate::error::Result;

/// The most that one step looks at.
pub(super) const STEP_JOBS: usize = 1000;
pub(super) const STEP_BYTES: usize = 512 << 10;

/// A queue or a set, as `lua/lib/places.lua` takes it.
#[derive(Clone, Copy)]
pub(crate) enum Location<'a> {
    Queue(&'a str),
    /// From the lowest score.
    Set(&'static str),
    /// From the highest score.
    NewestOf(&'static str),
}

impl Location<'_> {
    pub(super) fn with(self, mut request: serde_json::Value) -> serde_json::Value {
        match self {
            Self::Queue(queue) => request["queue"] = queue.into(),
            Self::Set(set) => request["set"] = set.into(),
            Self::NewestOf(set) => {
                (request["set"], request["newest_first"]) = (set.into(), true.into())
            }
        }
        request
    }
}

pub(crate) struct Overview {
    pub processed: u64,
    pub failed: u64,
    pub recovered: u64,
    pub scheduled: u64,
    pub retry: u64,
    pub dead: u64,
    pub queues: Vec<String>,
    pub nodes: Vec<String>,
}

pub(crate) struct QueueState {
    pub size: u64,
    pub next_enqueued_at: Option<f64>,
    pub is_paused: bool,
    pub limit: Option<String>,
    pub rate: Option<String>,
    pub processed: u64,
    pub failed: u64,
}

pub(crate) struct NodeState {
    pub is_alive: bool,
    pub report: Option<Vec<u8>>,
    pub held: BTreeMap<String, u64>,
}

pub(crate) struct Stretch {
    pub size: u64,
    pub examined: u64,
    /// Each job's offset, bytes and score.
    pub jobs: Vec<(u64, Vec<u8>, Option<f64>)>,
}

/// Sorted. A name that is not UTF-8 cannot be one of ours, nor be passed back to a script.
pub(super) fn names(found: Vec<Vec<u8>>) -> Vec<String> {
    let mut names: Vec<_> =
        found.into_iter().filter_map(|name| String::from_utf8(name).ok()).collect();
    names.sort();
    names
}

impl Link {
    pub fn overview(&mut self) -> Result<Overview> {
        let (processed, failed, recovered, scheduled, retry, dead, queues, nodes) =
            self.run(&script::OVERVIEW, json!({}))?;
        Ok(Overview {
            processed,
            failed,
            recovered,
            scheduled,
            retry,
            dead,
            queues: names(queues),
            nodes: names(nodes),
        })
    }

    pub fn queue_state(&mut self, queue: &str) -> Result<Answer<QueueState>> {
        let (size, next_enqueued_at, is_paused, limit, rate, processed, failed, complaint): (
            _,
            _,
            _,
            _,
            _,
            _,
            _,
            Vec<u8>,
        ) = self.run(&script::QUEUE_STATE, json!({ "queue": queue }))?;
        Ok(Answer::new(
            QueueState { size, next_enqueued_at, is_paused, limit, rate, processed, failed },
            &complaint,
        ))
    }

    pub fn node_state(&mut self, node: &str, with_report: bool) -> Result<NodeState> {
        let (is_alive, report, queues, held): (bool, _, Vec<Vec<u8>>, Vec<u64>) =
            self.run(&script::NODE_STATE, json!({ "node": node, "with_report": with_report }))?;
        let queues = queues.iter().map(|queue| String::from_utf8_lossy(queue).into_owned());
        Ok(NodeState { is_alive, report, held: queues.zip(held).collect() })
    }

    /// Up to `limit` jobs from `offset` on; with `text`, only those that contain it.
    pub fn stretch(
        &mut self,
        location: Location<'_>,
        offset: u64,
        limit: usize,
        text: Option<&str>,
    ) -> Result<Stretch> {
        let request = location.with(json!({
            "offset": offset.min(1 << 40),
            "examine": if text.is_some() { STEP_JOBS } else { limit.min(STEP_JOBS) },
            "bytes": STEP_BYTES,
            "limit": limit.min(STEP_JOBS),
            "text": text.map(str::to_ascii_lowercase),
        }));
        let (size, examined, jobs, offsets, scores): (u64, u64, Vec<Vec<u8>>, Vec<u64>, Vec<f64>) =
            self.run(&script::PAGE, request)?;
        let jobs = jobs.into_iter().zip(offsets).enumerate();
        let jobs = jobs.map(|(at, (job, offset))| (offset, job, scores.get(at).copied())).collect();
        Ok(Stretch { size, examined, jobs })
    }

    /// The values of string keys, named without the namespace.
    fn values(&mut self, names: impl IntoIterator<Item = String>) -> Result<Vec<Option<String>>> {
        let keys: Vec<_> = names.into_iter().map(|name| self.store.key(&name)).collect();
        if keys.is_empty() { Ok(Vec::new()) } else { self.read(cmd("MGET").arg(keys)) }
    }

    /// Processed and failed counts for each `YYYY-MM-DD`.
    pub fn daily_counts(&mut self, days: &[String]) -> Result<Vec<(u64, u64)>> {
        let names = days
            .iter()
            .flat_map(|day| [format!("stat:processed:{day}"), format!("stat:failed:{day}")]);
        let count = |value: &Option<String>| {
            value.as_deref().and_then(|text| text.parse().ok()).unwrap_or(0)
        };
        Ok(self
            .values(names)?
            .chunks_exact(2)
            .map(|pair| (count(&pair[0]), count(&pair[1])))
            .collect())
    }

    pub fn newest_args(&mut self, id: &str) -> Result<Option<String>> {
        Ok(self.values([format!("reverk:args:{id}")])?.pop().flatten())
    }

    /// In-progress lists that no registered node owns: queue, node and length.
    pub fn orphans(&mut self) -> Result<Vec<(String, String, u64)>> {
        let (mut cursor, mut orphans) = ("0".to_owned(), Vec::new());
        loop {
            let (next, found): (String, Vec<redis::Value>) =
                self.run(&script::ORPHANS, json!({ "cursor": cursor }))?;
            orphans
                .extend(found.into_iter().filter_map(|list| super::connection::convert(list).ok()));
            if next == "0" {
                // A scan may meet a key twice.
                orphans.sort();
                orphans.dedup_by(|a: &mut (String, String, u64), b| (&a.0, &a.1) == (&b.0, &b.1));
                return Ok(orphans);
            }
            cursor = next;
        }
    }

    /// The fields of INFO, which hosted servers allow even where they deny CONFIG.
    pub fn info(&mut self) -> Result<BTreeMap<String, String>> {
        let text: Vec<u8> = self.read(&cmd("INFO"))?;
        let text = String::from_utf8_lossy(&text);
        let fields = text.lines().filter_map(|line| line.split_once(':'));
        Ok(fields.map(|(name, value)| (name.to_owned(), value.to_owned())).collect())
    }

    /// A server setting, or `None` where CONFIG is denied.
    pub fn setting(&mut self, name: &str) -> Option<String> {
        self.read::<Vec<String>>(cmd("CONFIG").arg("GET").arg(name)).ok()?.into_iter().nth(1)
    }
}
