//! What waits for a job that another program has removed, and where such jobs should be.

use std::collections::{BTreeMap, BTreeSet};

use redis::{Value, cmd};
use serde::Serialize;
use serde_json::json;

use super::admin::Links;
use super::queue::in_progress_key;
use super::transport::{Arguments, Effect, Link, Named, Request, Script, convert, names};
use crate::error::Result;

static SURVEY: Script = Script::new(Effect::Reads, "stranded/survey");
static SWEEP: Script = Script::new(Effect::Reads, "stranded/sweep");
static ASK: Script = Script::new(Effect::Reads, "stranded/release");
static RELEASE: Script = Script::new(Effect::Writes, "stranded/release");

const STEP: usize = 1000;
const STEP_BYTES: usize = 512 << 10;

#[derive(Default)]
pub(crate) struct Survey {
    /// By id, all that has not ended for good.
    pub records: BTreeMap<String, Links>,
    /// By digest, the holder of each unique lock.
    pub locks: BTreeMap<String, String>,
    /// The queues that have grouped or blocked jobs, and are not listed.
    pub hidden: BTreeSet<String>,
}

/// Goes through the whole database.
pub(crate) fn survey(link: &mut Link) -> Result<Survey> {
    let (mut cursor, mut found) = ("0".to_owned(), Survey::default());
    loop {
        let mut reply: Named = link.run(&SURVEY, json!({ "cursor": cursor, "keys": STEP }))?;
        for mut row in reply.take::<Vec<Named>>("records")? {
            let links = Links::read(&mut row)?;
            found.records.insert(links.id.clone(), links);
        }
        let locks = reply.take::<Vec<Value>>("locks")?.into_iter();
        found.locks.extend(locks.filter_map(|lock| convert::<(String, String)>(lock).ok()));
        found.hidden.extend(names(reply.take("hidden")?));
        cursor = reply.take("cursor")?;
        if cursor == "0" {
            return Ok(found);
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Swept<'a> {
    Set(&'static str),
    /// With its groups.
    Queue(&'a str),
    Held {
        queue: &'a str,
        node: &'a str,
    },
}

/// Gives `meet` every job with features that stays in the place meanwhile, some perhaps twice.
pub(crate) fn sweep(
    link: &mut Link,
    place: Swept<'_>,
    mut meet: impl FnMut(Vec<u8>),
) -> Result<()> {
    let (set, queue, node) = match place {
        Swept::Set(set) => (Some(set), None, None),
        Swept::Queue(queue) => (None, Some(queue), None),
        Swept::Held { queue, node } => (None, Some(queue), Some(node)),
    };
    let mut position = Some(("0".to_owned(), 0_u64));
    while let Some((serial, offset)) = position {
        let request = json!({
            "set": set, "queue": queue, "node": node,
            "serial": serial, "offset": offset, "jobs": STEP, "bytes": STEP_BYTES,
        });
        let mut reply: Named = link.run(&SWEEP, request)?;
        reply.take::<Vec<Vec<u8>>>("jobs")?.into_iter().for_each(&mut meet);
        position = reply.take::<Option<_>>("serial")?.zip(reply.take("offset")?);
    }
    Ok(())
}

/// A node's whole in-progress list at once.
pub(crate) fn held_jobs(link: &mut Link, queue: &str, node: &str) -> Result<Vec<Vec<u8>>> {
    link.read(cmd("LRANGE").arg((in_progress_key(link, queue, node), 0, -1)))
}

/// All of them in one reply, so ask only once some are known to be missing.
pub(crate) fn pending_members(link: &mut Link, batch: &str) -> Result<Vec<String>> {
    link.read(cmd("HKEYS").arg(link.key(&format!("reverk:batch-pending:{batch}")))).map(names)
}

pub(crate) fn register_queue(link: &mut Link, queue: &str) -> Result<bool> {
    let command = cmd("SADD").arg(link.key("queues")).arg(queue).take();
    convert(link.send(&Request { lead: None, command: &command, effect: Effect::Writes })?)
}

/// What waits for a job, as it was seen. All of it has to be unchanged for the job to be released.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub(crate) struct Waiters {
    /// Of its record.
    pub version: Option<String>,
    /// The key and the version of the sequence in which it has the turn.
    pub sequence: Option<(String, String)>,
    pub batch: Option<String>,
    /// A digest.
    pub lock: Option<String>,
    pub has_succeeded: bool,
    /// Its bytes, if it is in `dead`.
    #[serde(skip)]
    pub dead: Option<Vec<u8>>,
}

impl Waiters {
    pub fn still_wait(&self, link: &mut Link, id: &str) -> Result<bool> {
        link.run(&ASK, self.arguments(id, true))
    }

    /// Says whether they still waited.
    pub fn release(&self, link: &mut Link, id: &str) -> Result<bool> {
        link.run(&RELEASE, self.arguments(id, false))
    }

    fn arguments(&self, id: &str, only_ask: bool) -> Arguments<'_> {
        let mut request = json!(self);
        (request["id"], request["only_ask"]) = (id.into(), only_ask.into());
        Arguments { blobs: Vec::from_iter(self.dead.as_deref()), ..Arguments::default() }
            .with_json(request)
    }
}
