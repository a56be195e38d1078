//! What operators read of groups, and do to them.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::json;

use crate::config::Rate;
use crate::error::Result;
use crate::store::transport::{Effect, Link, Named, Script, names};

static NAMES: Script = Script::new(Effect::Reads, "features/group/names");
static DESCRIBE: Script = Script::new(Effect::Reads, "features/group/describe");
static SEEK: Script = Script::new(Effect::Reads, "features/group/seek");
static CLEAR: Script = Script::new(Effect::Writes, "features/group/clear");
static SORT_STRAYS: Script = Script::new(Effect::Writes, "features/group/sort_strays");
static LIFT_HOLD: Script = Script::new(Effect::Writes, "features/group/lift_hold");

/// The most that one step looks at.
const STEP_GROUPS: usize = 250;
const STEP_JOBS: u64 = 1000;
const STEP_BYTES: usize = 512 << 10;

pub(crate) struct Listing {
    /// How many groups have jobs waiting.
    pub waiting: u64,
    pub limit: Option<u32>,
    pub rate: Option<Rate>,
    /// A step's worth of those, largest backlog first.
    pub names: Vec<String>,
    /// Those that are paused or held.
    pub stopped: Vec<String>,
    /// Those that only have jobs under way, a hold or settings.
    pub others: BTreeSet<String>,
}

pub(crate) struct GroupReading {
    pub size: u64,
    pub blocked: u64,
    pub busy: u64,
    pub limit: Option<u32>,
    pub rate: Option<Rate>,
    pub has_own_limit: bool,
    pub has_own_rate: bool,
    pub weight: u32,
    pub obstacle: Option<Obstacle>,
    /// Until a hold or the rate stops being the obstacle.
    pub wait: Option<Duration>,
    pub hold: Option<Duration>,
    /// Of its next job, in epoch seconds.
    pub enqueued_at: Option<f64>,
}

#[derive(Clone, Copy)]
pub(crate) enum Obstacle {
    Paused,
    Held,
    Full,
    Rate,
    QueuePaused,
    QueueFull,
    QueueRate,
}

pub(crate) fn list(link: &mut Link, queue: &str, skip: u64, with_others: bool) -> Result<Listing> {
    let count = 4 * STEP_GROUPS;
    let request =
        json!({ "queue": queue, "skip": skip, "count": count, "with_others": with_others });
    let mut reply: Named = link.run(&NAMES, request)?;
    Ok(Listing {
        waiting: reply.take("waiting")?,
        limit: reply.take::<Option<String>>("limit")?.and_then(|text| text.parse().ok()),
        rate: rate_in(&mut reply)?,
        names: reply.take("names")?,
        stopped: names(reply.take("stopped")?),
        others: BTreeSet::from_iter(names(reply.take("others")?)),
    })
}

pub(crate) fn describe(
    link: &mut Link,
    queue: &str,
    names: &[String],
) -> Result<Vec<GroupReading>> {
    let mut readings = Vec::with_capacity(names.len());
    while let rest @ [_, ..] = &names[readings.len()..] {
        let names = &rest[..rest.len().min(STEP_GROUPS)];
        let request = json!({ "queue": queue, "names": names, "bytes": STEP_BYTES });
        for row in link.run::<Vec<Named>>(&DESCRIBE, request)? {
            readings.push(read_group(row)?);
        }
    }
    Ok(readings)
}

fn read_group(mut row: Named) -> Result<GroupReading> {
    let obstacle = row.take::<Option<String>>("obstacle")?.map(|name| match &*name {
        "paused" => Obstacle::Paused,
        "held" => Obstacle::Held,
        "full" => Obstacle::Full,
        "queue paused" => Obstacle::QueuePaused,
        "queue full" => Obstacle::QueueFull,
        "queue rate" => Obstacle::QueueRate,
        _ => Obstacle::Rate,
    });
    Ok(GroupReading {
        size: row.take("size")?,
        blocked: row.take("blocked")?,
        busy: row.take("busy")?,
        limit: row.take("limit")?,
        rate: rate_in(&mut row)?,
        has_own_limit: row.take("has_own_limit")?,
        has_own_rate: row.take("has_own_rate")?,
        weight: row.take("weight")?,
        obstacle,
        wait: row.take::<Option<u64>>("wait_ms")?.map(Duration::from_millis),
        hold: row.take::<Option<u64>>("held_ms")?.map(Duration::from_millis),
        enqueued_at: row.take("enqueued_at")?,
    })
}

fn rate_in(reply: &mut Named) -> Result<Option<Rate>> {
    Ok(reply.take::<Option<String>>("rate")?.as_deref().and_then(Rate::from_stored))
}

/// Moves the grouped jobs among the first of a queue's plain list to their groups, as its next
/// fetch would, and says whether there were any.
pub(crate) fn sort_strays(link: &mut Link, queue: &str) -> Result<bool> {
    link.run(&SORT_STRAYS, json!({ "queue": queue }))
}

/// Deletes a chunk of up to `most` jobs of one group or of all, and says how many.
pub(crate) fn clear(link: &mut Link, queue: &str, group: Option<&str>, most: u64) -> Result<u64> {
    let jobs = STEP_JOBS.min(most);
    link.run(&CLEAR, json!({ "queue": queue, "group": group, "jobs": jobs, "bytes": STEP_BYTES }))
}

/// Says whether there was one.
pub(crate) fn lift_hold(link: &mut Link, queue: &str, group: &str) -> Result<bool> {
    link.run(&LIFT_HOLD, json!({ "queue": queue, "group": group }))
}

/// The serial of the group that has the job at this offset of the queue's listing, and the offset
/// of its first job, given that the plain list has so many.
pub(in crate::store) fn seek(
    link: &mut Link,
    queue: &str,
    ungrouped: u64,
    offset: u64,
) -> Result<(u64, u64)> {
    let (mut is_over, mut serial, mut base) = (false, 0_u64, ungrouped);
    while !is_over {
        let request =
            json!({ "queue": queue, "offset": offset, "serial": serial.to_string(), "base": base });
        (is_over, serial, base) = link.run(&SEEK, request)?;
    }
    Ok((serial, base))
}
