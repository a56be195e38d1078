//! Nodes coming, staying and going.

use std::collections::BTreeSet;
use std::time::Duration;

use redis::{Value, cmd};
use serde_json::json;

use super::poison::CRASHES_TTL_MS;
use super::transport::{Answer, Arguments, Effect, Link, Named, Script, names};
use crate::error::Result;
use crate::job::SUSPECT_AT;
use crate::report::QuietRequest;
use crate::time::millis;

static BEAT: Script = Script::new(Effect::Writes, "fleet/beat");
static LIFE_LEFT: Script = Script::new(Effect::Reads, "fleet/life_left");
static PUBLISH: Script = Script::new(Effect::Writes, "fleet/publish");
static REAP: Script = Script::new(Effect::Writes, "fleet/reap");
static RESIGN: Script = Script::new(Effect::Writes, "fleet/resign");
static SIDEKIQ_PRESENCE: Script = Script::new(Effect::Writes, "fleet/sidekiq_presence");
static SWEEP: Script = Script::new(Effect::Writes, "fleet/sweep");

const DEATHS_KEPT: usize = 100;
pub(super) const DEATHS_KEPT_SECONDS: u64 = 7 * 86_400;

pub(crate) struct Identity {
    pub node: String,
    /// Tells this process from another that has the same fixed node id.
    pub owner: String,
}

#[derive(PartialEq)]
pub(crate) enum Beat {
    Alive,
    /// The key was missing, so the node may have been reaped.
    Revived,
    /// Another live process has the id.
    Taken,
}

#[derive(Clone, Copy)]
pub(crate) enum Death<'a> {
    /// Its jobs have a crash counted against them. A witness is a node that must itself be alive.
    Crash {
        witness: Option<&'a str>,
    },
    Clean,
}

#[derive(PartialEq)]
pub(crate) enum Reaped {
    /// Nothing was done: the node is alive, or the witness is not.
    Alive,
    /// This many jobs went back, and there may be more.
    Some(usize),
    /// This call deregistered the node.
    Done,
    /// Another call has deregistered it, or a key of the wrong type is in the way.
    Nothing,
}

/// Work that two nodes do for the whole fleet.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum FleetDuty {
    Reaping,
    DueJobs,
    Cron,
}

impl FleetDuty {
    const NAMES: [(Self, &str); 3] =
        [(Self::Reaping, "reap"), (Self::DueJobs, "due"), (Self::Cron, "cron")];

    fn argument(wanted: &[Self]) -> serde_json::Value {
        Self::NAMES.iter().map(|(duty, name)| (*name, wanted.contains(duty))).collect()
    }
}

/// What a beat brings back, so that a node need not ask for it.
pub(crate) struct BeatReply {
    pub status: Beat,
    pub quiet: Option<QuietRequest>,
    /// Those of the duties that it offered to do which are now the node's.
    pub duties: Vec<FleetDuty>,
}

pub(crate) fn beat(
    link: &mut Link,
    identity: &Identity,
    is_first: bool,
    offered: &[FleetDuty],
) -> Result<BeatReply> {
    let request = json!({
        "node": identity.node,
        "owner": identity.owner,
        "is_first": is_first,
        "lifetime_ms": millis(link.config().lifetime()),
        "duties": FleetDuty::argument(offered),
    });
    let mut reply: Named = link.run(&BEAT, request)?;
    link.set_clock(reply.take("time")?);
    let status = reply.status([
        ("alive", Beat::Alive),
        ("revived", Beat::Revived),
        ("taken", Beat::Taken),
    ])?;
    let held: Option<Vec<String>> = reply.take("duties")?;
    let is_held =
        |name: &str| held.as_ref().is_none_or(|held| held.iter().any(|held| held == name));
    let duties =
        FleetDuty::NAMES.iter().filter(|(duty, name)| offered.contains(duty) && is_held(name));
    let quiet = reply.take::<Option<String>>("quiet")?.map(QuietRequest);
    Ok(BeatReply { status, quiet, duties: duties.map(|(duty, _)| *duty).collect() })
}

/// How long a node stays alive without another beat, if it is alive.
pub(crate) fn life_left(link: &mut Link, node: &str) -> Result<Option<Duration>> {
    Ok(match link.run::<i64>(&LIFE_LEFT, json!({ "node": node }))? {
        -2 => None,
        left => Some(u64::try_from(left).map_or(Duration::MAX, Duration::from_millis)),
    })
}

/// Whether the id was still ours to give up.
pub(crate) fn resign(link: &mut Link, identity: &Identity) -> Result<bool> {
    link.run(&RESIGN, json!({ "node": identity.node, "owner": identity.owner, "duties": FleetDuty::argument(&[]) }))
}

/// One page of the registered nodes. The pages start and end with the cursor "0".
pub(crate) fn registered(link: &mut Link, cursor: &str) -> Result<(String, Vec<String>)> {
    let key = link.key("verk_nodes");
    let page = link.read(cmd("SSCAN").arg((&key, cursor, "COUNT", 500)));
    let (cursor, nodes) = page.map_err(|error| error.context(key))?;
    Ok((cursor, names(nodes)))
}

/// reverk's own nodes, which Verk's reaper may have deregistered while they held jobs.
pub(crate) fn own_nodes(link: &mut Link) -> Result<BTreeSet<String>> {
    let key = link.key("reverk:nodes");
    let fields = link.read(cmd("HKEYS").arg(&key)).map_err(|error| error.context(key))?;
    let node_of = |field: &String| field.split(':').next().map(str::to_owned);
    Ok(names(fields).iter().filter_map(node_of).collect())
}

/// Those of these nodes whose keys are gone. Usually none is, which one command shows.
pub(crate) fn dead_among(link: &mut Link, nodes: Vec<String>) -> Result<Vec<String>> {
    let keys: Vec<_> = nodes.iter().map(|node| link.key(&format!("verk:node:{node}"))).collect();
    if keys.is_empty() || link.read::<usize>(cmd("EXISTS").arg(&keys))? == keys.len() {
        return Ok(Vec::new());
    }
    let each: Vec<_> = keys.iter().map(|key| cmd("EXISTS").arg(key).take()).collect();
    let replies = link.pipeline(&each, Effect::Reads, Duration::ZERO)?;
    let dead = nodes.into_iter().zip(replies).filter(|(_, exists)| *exists == Value::Int(0));
    Ok(dead.map(|(node, _)| node).collect())
}

pub(crate) fn sweep_slots(link: &mut Link, queues: &[String]) -> Result<()> {
    queues.chunks(500).try_for_each(|queues| link.run(&SWEEP, json!({ "queues": queues })))
}

pub(crate) fn reap_chunk(link: &mut Link, node: &str, death: Death<'_>) -> Result<Answer<Reaped>> {
    let (crashed, witness) = match death {
        Death::Crash { witness } => (true, witness),
        Death::Clean => (false, None),
    };
    let request = json!({
        "node": node,
        "witness": witness,
        "crashed": crashed,
        "suspect_at": SUSPECT_AT,
        "crashes_ttl_ms": CRASHES_TTL_MS,
        "deaths_kept": { "deaths": DEATHS_KEPT, "seconds": DEATHS_KEPT_SECONDS },
        "crash_metrics": super::metrics::crash_terms(),
    });
    let mut reply: Named = link.run(&REAP, request)?;
    let moved = reply.take::<Option<usize>>("moved")?.unwrap_or(0);
    let reaped = reply.status([
        ("alive", Reaped::Alive),
        ("more", Reaped::Some(moved)),
        ("reaped", Reaped::Done),
        ("gone", Reaped::Nothing),
        ("blocked", Reaped::Nothing),
    ])?;
    reply.answer(reaped)
}

/// Returns all that a dead node holds to the queues, and says how many jobs that was.
pub(crate) fn reap(link: &mut Link, node: &str, death: Death<'_>) -> Result<usize> {
    let mut jobs = 0;
    loop {
        match reap_chunk(link, node, death)? {
            Answer { value: Reaped::Some(moved), .. } => jobs += moved,
            Answer { complaint, .. } => return complaint.map_or(Ok(jobs), Err),
        }
    }
}

pub(crate) fn publish(link: &mut Link, node: &str, report: &str) -> Result<()> {
    let mut arguments = Arguments::default();
    arguments.attach(report.as_bytes());
    link.run(&PUBLISH, arguments.with_json(json!({ "node": node })))
}

/// Takes the request that `sidekiq_presence.lua` describes, and returns a signal's name.
pub(crate) fn sidekiq_presence(
    link: &mut Link,
    request: serde_json::Value,
) -> Result<Option<String>> {
    link.run(&SIDEKIQ_PRESENCE, request)
}
