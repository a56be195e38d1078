//! Reading a namespace's counts, nodes and queues into plain data, thousands to a round trip.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use super::controls;
use super::discovery::Discovery;
use super::nodes::{NodeReading, read_nodes};
use crate::error::{Error, Result};
use crate::store::transport::{Answer, Effect, Link, Script, names};

static COUNTS: Script = Script::new(Effect::Reads, "admin/counts");
static QUEUES: Script = Script::new(Effect::Reads, "admin/queues");

/// One step holds Redis up for some tens of milliseconds at most.
const STEP_QUEUES: usize = 2500;
/// Of the queues' next jobs, which are read for their times.
const STEP_BYTES: usize = 2 << 20;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Detail {
    /// Of a queue only its sizes, and of a node no report.
    Sizes,
    Everything,
}

#[derive(Default)]
pub(crate) struct Census {
    /// Epoch seconds by Redis's clock.
    pub now: f64,
    pub counts: Counts,
    /// By id.
    pub nodes: Vec<NodeReading>,
    /// By name: every name that there is any trace of.
    pub queues: Vec<QueueReading>,
}

#[derive(Default)]
pub(crate) struct Counts {
    pub processed: u64,
    pub failed: u64,
    pub recovered: u64,
    pub trimmed: u64,
    pub scheduled: u64,
    pub retry: u64,
    pub dead: u64,
}

/// Which set has a queue's name.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Listing {
    Registered,
    /// It was paused or limited when there was no such queue.
    Unused,
    None,
}

pub(crate) struct QueueReading {
    pub name: String,
    pub listing: Listing,
    pub size: u64,
    pub blocked: u64,
    pub next_enqueued_at: Option<f64>,
    pub is_paused: bool,
    pub limit: Option<String>,
    pub rate: Option<String>,
    pub processed: u64,
    pub failed: u64,
    pub problem: Option<Error>,
}

pub(crate) fn census(link: &mut Link, discovery: &Discovery, detail: Detail) -> Result<Census> {
    let (mut census, mut listings) = begin(link, None, detail)?;
    let of_nodes: BTreeSet<_> = census.nodes.iter().flat_map(NodeReading::queues).collect();
    // Producers that leave their queues unregistered know only shard 0.
    let discovered = if link.shard() == 0 { discovery.advance(link)? } else { Vec::new() };
    for name in discovered.into_iter().chain(of_nodes) {
        listings.entry(name).or_insert(Listing::None);
    }
    census.queues = read_queues(link, listings, detail)?;
    Ok(census)
}

/// A census that leaves out every other queue.
pub(crate) fn census_of(link: &mut Link, queue: &str) -> Result<Census> {
    let (mut census, mut listings) = begin(link, Some(queue), Detail::Everything)?;
    listings.entry(queue.to_owned()).or_insert(Listing::None);
    census.queues = read_queues(link, listings, Detail::Everything)?;
    Ok(census)
}

/// A census with no queue read yet, and the names that are listed.
fn begin(
    link: &mut Link,
    only: Option<&str>,
    detail: Detail,
) -> Result<(Census, BTreeMap<String, Listing>)> {
    let request = json!({ "queue": only, "unused_seconds": controls::UNUSED_SECONDS });
    let (mut now, mut counts, mut registered, mut unused, has_lapsed): (f64, _, _, _, bool) =
        link.run(&COUNTS, request.clone())?;
    // A user who may only read, or a server that takes no writes, leaves them for the next.
    if has_lapsed && controls::lapse_unused(link).is_ok() {
        (now, counts, registered, unused, _) = link.run::<(_, _, _, _, bool)>(&COUNTS, request)?;
    }
    let (processed, failed, recovered, trimmed, scheduled, retry, dead) = counts;
    let counts = Counts { processed, failed, recovered, trimmed, scheduled, retry, dead };
    let unused = names(unused).into_iter().map(|name| (name, Listing::Unused));
    let registered = names(registered).into_iter().map(|name| (name, Listing::Registered));
    let nodes = read_nodes(link, detail == Detail::Everything)?;
    Ok((Census { now, counts, nodes, queues: Vec::new() }, unused.chain(registered).collect()))
}

fn read_queues(
    link: &mut Link,
    listings: BTreeMap<String, Listing>,
    detail: Detail,
) -> Result<Vec<QueueReading>> {
    type Row = (u64, Option<f64>, bool, Option<String>, Option<String>, u64, u64, u64, Vec<u8>);

    let listings = Vec::from_iter(listings);
    let mut readings = Vec::with_capacity(listings.len());
    while readings.len() < listings.len() {
        let rest = &listings[readings.len()..];
        let queues = Vec::from_iter(rest.iter().take(STEP_QUEUES).map(|(name, _)| name));
        let request = json!({
            "queues": queues,
            "sizes_only": detail == Detail::Sizes,
            "bytes": STEP_BYTES,
        });
        let rows: Vec<Row> = link.run(&QUEUES, request)?;
        for ((name, listing), row) in rest.iter().zip(rows) {
            let (
                size,
                next_enqueued_at,
                is_paused,
                limit,
                rate,
                processed,
                failed,
                blocked,
                problem,
            ) = row;
            readings.push(QueueReading {
                name: name.clone(),
                listing: *listing,
                size,
                blocked,
                next_enqueued_at,
                is_paused,
                limit,
                rate,
                processed,
                failed,
                problem: Answer::new((), &problem).complaint,
            });
        }
    }
    Ok(readings)
}
