//! Where each of a namespace's shards keeps its keys, and the record of how many there are.
//!
//! Shard 0's record decides. Every other shard has a copy, so that a process can start while
//! shard 0 is away. A namespace that is in use and has no record has one shard.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crc::{CRC_16_XMODEM, Crc};
use redis::cmd;

use super::connection::{Connection, Failure};
use super::script::Effect;
use super::topology::Topology;
use crate::config::{Config, check_shards, names};
use crate::error::{Error, Result};
use crate::text::Printable;

pub(in crate::store) const RECORD: &str = "reverk:shards";
/// A namespace that has had a job or a node has one of these.
const SIGNS_OF_USE: [&str; 5] = ["queues", "schedule", "retry", "dead", "verk_nodes"];

const SLOTS: usize = 16_384;
static SLOT_HASH: Crc<u16> = Crc::<u16>::new(&CRC_16_XMODEM);

pub(super) struct Shards {
    all: Vec<Shard>,
    /// Some shard's record has agreed with our count.
    is_confirmed: AtomicBool,
    /// No proxy can part a shard's keys: they share a hash tag, or a probe has found none.
    pub keys_stay_together: AtomicBool,
}

pub(super) struct Shard {
    pub prefix: String,
    pub topology: Topology,
    is_checked: AtomicBool,
}

impl Shards {
    pub fn new(config: &Config) -> Result<Self> {
        check_shards(config.shards)?;
        let first = match &config.namespace {
            Some(name) => names::check("namespace", name).map(|()| format!("{name}:"))?,
            None => String::new(),
        };
        let topology = Topology::new(config, &anchor(&first))?;
        let shard = |index| {
            let prefix = prefix(&first, index, config.shards);
            let topology = topology.for_anchor(&anchor(&prefix));
            Shard { prefix, topology, is_checked: AtomicBool::new(false) }
        };
        Ok(Self {
            all: (0..config.shards).map(shard).collect(),
            is_confirmed: false.into(),
            keys_stay_together: split_at_tag(&first).is_some().into(),
        })
    }

    pub fn get(&self, index: usize) -> &Shard {
        &self.all[index]
    }

    pub fn skip_checks(&self) {
        self.all.iter().for_each(|shard| shard.is_checked.store(true, Ordering::Relaxed));
    }

    /// Comes before a request to the shard. The first write to a new namespace records its count.
    ///
    /// A count that has once agreed is not checked again, so that processes which are running when
    /// their namespace is split carry on with shard 0.
    pub fn check_count(
        &self,
        index: usize,
        connection: &mut Connection,
        effect: Effect,
        timeout: Duration,
    ) -> Result<(), Failure> {
        let shard = &self.all[index];
        if shard.is_checked.load(Ordering::Relaxed) {
            return Ok(());
        }
        if !self.agrees(shard, connection)? && self.all.len() > 1 {
            if !self.is_confirmed.load(Ordering::Relaxed) {
                let mut first = self.all[0].topology.connect(timeout)?;
                self.consult_first(&mut first, effect, timeout)?;
            }
            if effect == Effect::Reads {
                return Ok(());
            }
            self.record(shard, connection)?;
        }
        shard.is_checked.store(true, Ordering::Relaxed);
        Ok(())
    }

    fn consult_first(
        &self,
        connection: &mut Connection,
        effect: Effect,
        timeout: Duration,
    ) -> Result<(), Failure> {
        let first = &self.all[0];
        // Read before the record, which whoever began to use the namespace wrote first.
        let signs = SIGNS_OF_USE.map(|name| cmd("EXISTS").arg(first.key(name)).take());
        let is_in_use = connection.ask_each::<bool>(&signs)?.contains(&true);
        if self.agrees(first, connection)? {
            return Ok(());
        }
        // Shard 0 may have lost its record, by coming back empty under running nodes.
        let has_copy = |shard: &Shard| {
            let connected = shard.topology.connect(timeout);
            matches!(connected.and_then(|mut other| self.agrees(shard, &mut other)), Ok(true))
        };
        if is_in_use && !self.all[1..].iter().any(has_copy) {
            let count = self.all.len();
            return Err(Error::config(format!(
                "the namespace has 1 shard, and REVERK_SHARDS is {count}: set it to 1, or run `reverk split {count}` first"
            ))
            .into());
        }
        if effect == Effect::Writes { self.record(first, connection) } else { Ok(()) }
    }

    /// False if the shard has no record.
    fn agrees(&self, shard: &Shard, connection: &mut Connection) -> Result<bool, Failure> {
        let recorded: Option<Vec<u8>> = connection.ask(cmd("GET").arg(shard.key(RECORD)))?;
        let Some(recorded) = recorded else { return Ok(false) };
        compare_counts(&recorded, self.all.len())?;
        self.is_confirmed.store(true, Ordering::Relaxed);
        Ok(true)
    }

    fn record(&self, shard: &Shard, connection: &mut Connection) -> Result<(), Failure> {
        connection.ask::<()>(cmd("SET").arg((shard.key(RECORD), self.all.len(), "NX")))?;
        self.agrees(shard, connection).map(drop)
    }
}

impl Shard {
    fn key(&self, name: &str) -> String {
        [&self.prefix, name].concat()
    }
}

pub(in crate::store) fn compare_counts(recorded: &[u8], ours: usize) -> Result<()> {
    let recorded = String::from_utf8_lossy(recorded);
    if recorded == ours.to_string() {
        return Ok(());
    }
    let recorded = Printable(&recorded);
    Err(Error::config(format!(
        "the namespace has {recorded} shards, and REVERK_SHARDS is {ours}: set it to {recorded}"
    )))
}

pub(super) fn anchor(prefix: &str) -> String {
    format!("{prefix}reverk:anchor")
}

/// A hash tag grows by the shard's number, the count, and the first salt that puts the shard's
/// slot at its even distance from shard 0's. Stored data depends on this, so it can never change.
fn prefix(first: &str, index: usize, count: usize) -> String {
    if index == 0 {
        return first.to_owned();
    }
    let Some((head, tag, tail)) = split_at_tag(first) else {
        return format!("{first}reverk:shard:{index}:");
    };
    let slot = |hash: u16| usize::from(hash) % SLOTS;
    let wanted = (slot(SLOT_HASH.checksum(tag.as_bytes())) + index * SLOTS / count) % SLOTS;
    let tag = format!("{tag}/{index}of{count}/");
    let mut unsalted = SLOT_HASH.digest();
    unsalted.update(tag.as_bytes());
    let letters =
        |salt: u32| [15, 10, 5, 0].map(|shift| SALT_LETTERS[(salt >> shift) as usize % 32]);
    let fits = |salt: &[u8; 4]| {
        let mut hash = unsalted.clone();
        hash.update(salt);
        slot(hash.finalize()) == wanted
    };
    let salt = (0..1 << 20).map(letters).find(fits).unwrap_or(letters(0));
    format!("{head}{{{tag}{}}}{tail}", String::from_utf8_lossy(&salt))
}

/// What comes before a prefix's hash tag, the tag, and what comes after.
fn split_at_tag(prefix: &str) -> Option<(&str, &str, &str)> {
    let (head, rest) = prefix.split_once('{')?;
    let (tag, tail) = rest.split_once('}')?;
    (!tag.is_empty()).then_some((head, tag, tail))
}

/// Four of these reach every slot.
const SALT_LETTERS: &[u8; 32] = b"abcdefghijklmnopqrstuvwxyz234567";

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    fn slot(prefix: &str) -> usize {
        let tag = prefix.split_once('{').unwrap().1.split_once('}').unwrap().0;
        usize::from(SLOT_HASH.checksum(tag.as_bytes())) % SLOTS
    }

    #[test]
    fn shards_lie_at_even_distances_over_the_slots() {
        for (first, count) in [("{app}:", 12), ("eu:{é}x{y}:", 64), ("{a}:", 2)] {
            for index in 0..count {
                let distance = (slot(&prefix(first, index, count)) + SLOTS - slot(first)) % SLOTS;
                assert_eq!(distance, index * SLOTS / count, "{first} {index}");
            }
        }
    }

    /// The hash is linear, so what holds after one tag holds after any.
    #[test]
    fn the_salts_reach_every_slot() {
        let pairs = || SALT_LETTERS.iter().flat_map(|a| SALT_LETTERS.map(|b| [*a, b]));
        let mut slots = HashSet::new();
        for [a, b] in pairs() {
            slots.extend(
                pairs().map(|[c, d]| usize::from(SLOT_HASH.checksum(&[a, b, c, d])) % SLOTS),
            );
            if slots.len() == SLOTS {
                break;
            }
        }
        assert_eq!(slots.len(), SLOTS);
    }

    #[test]
    fn prefixes_stay_as_they_were_stored() {
        assert_eq!(prefix("{app}:", 0, 12), "{app}:");
        assert_eq!(prefix("{app}:", 1, 12), "{app/1of12/aalc}:");
        assert_eq!(prefix("app:", 3, 4), "app:reverk:shard:3:");
        assert_eq!(prefix("{}:", 3, 4), "{}:reverk:shard:3:");
        assert_eq!(prefix("", 1, 2), "reverk:shard:1:");
    }
}
