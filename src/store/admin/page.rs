//! Reading jobs, a bounded stretch at a time.

use std::ops::Range;

use serde_json::{Map, Value, json};

use super::place::{InGroup, Location, Mark, STEP_BYTES, STEP_JOBS};
use crate::error::Result;
use crate::store::transport::{Effect, Link, Named, Script, convert};

static HOLDERS: Script = Script::new(Effect::Reads, "admin/holders");
static PAGE: Script = Script::new(Effect::Reads, "admin/page");

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Start {
    Offset(u64),
    Last,
    At(Mark),
    After(Mark),
    /// And from there towards the front.
    Before(Mark),
    BackFromLast,
}

impl Start {
    pub fn mark(self) -> Option<Mark> {
        match self {
            Self::At(mark) | Self::After(mark) | Self::Before(mark) => Some(mark),
            _ => None,
        }
    }
}

/// Keeps Redis from sending jobs that are not wanted. The default lets all through.
#[derive(Clone, Debug, Default)]
pub(crate) struct Sieve(Option<Value>);

impl Sieve {
    /// At least the jobs that have this word in one of their values.
    pub fn clue(word: Option<&str>) -> Self {
        Self(word.map(|word| json!({ "clue": word.to_ascii_lowercase() })))
    }

    pub fn nothing() -> Self {
        Self(Some(json!({})))
    }

    /// Also lets through the jobs with these digests.
    pub fn or_digests(mut self, digests: impl IntoIterator<Item = u64>) -> Self {
        let digests =
            Map::from_iter(digests.into_iter().map(|d| (format!("{d:016x}"), true.into())));
        if let Some(sieve) = self.0.as_mut().filter(|_| !digests.is_empty()) {
            sieve["digests"] = digests.into();
        }
        self
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Scan<'a> {
    pub start: Start,
    /// The last job to read. In a set, every job with its score is read too.
    pub end: Option<Mark>,
    pub limit: usize,
    pub sieve: &'a Sieve,
}

pub(crate) struct Found {
    /// The counts are of this group's jobs alone.
    pub group: Option<InGroup>,
    pub offset: u64,
    pub behind: u64,
    pub raw: Vec<u8>,
    pub score: Option<f64>,
}

pub(crate) struct Stretch {
    pub size: u64,
    /// Epoch seconds.
    pub now: f64,
    /// The offsets that were looked at.
    pub range: Range<u64>,
    /// The jobs at the two ends of that range.
    pub edges: Option<(Mark, Mark)>,
    /// The job after them, unless the scan has come to its end.
    pub following: Option<Mark>,
    /// The scan's end, where it lies now.
    pub end: Option<Mark>,
    pub is_backward: bool,
    /// In the order in which they were met.
    pub jobs: Vec<Found>,
    /// Whether the place has jobs before the range, and after it.
    pub has_earlier: bool,
    pub has_later: bool,
    pub(super) beside: Beside,
}

/// Of the list that was read last, and the other lists of its queue.
pub(super) struct Beside {
    pub own_size: u64,
    /// Of the jobs that were looked at.
    pub bytes: usize,
    /// The plain list has no group.
    pub previous: Option<Option<InGroup>>,
    pub next: Option<InGroup>,
    pub last: Option<InGroup>,
}

/// Reads a set, or one list of a queue. Takes as many steps as it needs to catch up with the
/// marked jobs.
pub(super) fn stretch_of_one(
    link: &mut Link,
    at: Location<'_>,
    mut group: Option<InGroup>,
    mut scan: Scan<'_>,
) -> Result<Stretch> {
    loop {
        let mut reply = run(link, at, group, &scan)?;
        let size = reply.take("size")?;
        if let Start::At(mark) | Start::After(mark) | Start::Before(mark) = &mut scan.start
            && let Some(offset) = reply.take("mark_offset")?
        {
            *mark = mark.moved_to(offset, size);
        }
        if let Some(offset) = reply.take("last_offset")? {
            scan.end = scan.end.map(|end| end.moved_to(offset, size));
        }
        let Some(now) = reply.take("now")? else { continue };

        let total = reply.take::<Option<u64>>("total")?.unwrap_or(size);
        let mut part = |name| reply.take::<Option<(u64, u64)>>(name);
        let (previous, next, last) = (part("previous")?, part("next")?, part("last")?);
        if let Some(group) = &mut group {
            group.base = match (previous, next) {
                (None, _) => 0,
                (Some((0, ungrouped)), _) => ungrouped,
                (_, None) => total.saturating_sub(size),
                _ => group.base.min(total.saturating_sub(size)),
            };
        }
        let base = group.map_or(0, |group| group.base);
        let ending_at = |end: u64, (serial, size)| {
            (serial > 0).then(|| InGroup { serial, base: end.saturating_sub(size) })
        };
        let beside = Beside {
            own_size: size,
            bytes: reply.take("bytes")?,
            previous: previous.map(|previous| ending_at(base, previous)),
            next: next.map(|(serial, _)| InGroup { serial, base: base + size }),
            last: last.and_then(|last| ending_at(total, last)),
        };

        let (edges, start) = (marks(&mut reply, "edges", size, group)?, reply.take("start")?);
        let is_backward = reply.take("is_backward")?;
        let edges = match edges[..] {
            [last, first] if is_backward => Some((first, last)),
            [first, last] => Some((first, last)),
            _ => None,
        };
        let range = edges.map_or(start..start, |(first, last)| first.ahead..last.ahead + 1);
        return Ok(Stretch {
            size: total,
            now,
            has_earlier: range.start > 0 || previous.is_some(),
            has_later: range.end < size || next.is_some(),
            beside,
            range: base + range.start..base + range.end,
            edges,
            following: marks(&mut reply, "following", size, group)?.pop(),
            end: scan.end,
            is_backward,
            jobs: described(&mut reply, "jobs", size, group)?,
        });
    }
}

/// The marked job, if one step finds it.
pub(crate) fn nearby(link: &mut Link, at: Location<'_>, mark: Mark) -> Result<Option<Found>> {
    let scan = Scan { start: Start::At(mark), end: None, limit: 1, sieve: &Sieve::default() };
    let mut reply = run(link, at, mark.group, &scan)?;
    let is_found = reply.take::<String>("mark_status")? == "found";
    let size = reply.take("size")?;
    Ok(described(&mut reply, "jobs", size, mark.group)?.pop().filter(|_| is_found))
}

/// Leaves out short queues that have no job that the sieve lets through.
pub(crate) fn queues_that_may_hold(
    link: &mut Link,
    mut queues: &[String],
    sieve: &Sieve,
) -> Result<Vec<String>> {
    let mut holders = Vec::new();
    while !queues.is_empty() {
        let some = &queues[..queues.len().min(STEP_JOBS)];
        let request =
            json!({ "queues": some, "sieve": sieve.0, "jobs": STEP_JOBS, "bytes": STEP_BYTES });
        let verdicts: Vec<bool> = link.run(&HOLDERS, request)?;
        let judged = queues.iter().zip(&verdicts);
        holders.extend(judged.filter(|(_, may_hold)| **may_hold).map(|(name, _)| name.clone()));
        queues = &queues[verdicts.len()..];
    }
    Ok(holders)
}

fn run(
    link: &mut Link,
    at: Location<'_>,
    group: Option<InGroup>,
    scan: &Scan<'_>,
) -> Result<Named> {
    let (start, offset, mark) = match scan.start {
        Start::Offset(offset) => ("offset", Some(offset.min(1 << 40)), None),
        Start::Last => ("last", None, None),
        Start::BackFromLast => ("back", None, None),
        Start::At(mark) => ("at", None, Some(mark)),
        Start::After(mark) => ("after", None, Some(mark)),
        Start::Before(mark) => ("before", None, Some(mark)),
    };
    let request = json!({
        "start": start,
        "offset": offset,
        "mark": mark.map(Mark::to_json),
        "last": scan.end.filter(|end| InGroup::is_same(end.group, group)).map(Mark::to_json),
        "sieve": scan.sieve.0,
        "limit": scan.limit.min(STEP_JOBS),
        "jobs": STEP_JOBS,
        "bytes": STEP_BYTES,
    });
    link.run(&PAGE, at.with_group(group, request))
}

fn described(
    reply: &mut Named,
    field: &str,
    size: u64,
    group: Option<InGroup>,
) -> Result<Vec<Found>> {
    let jobs: Vec<redis::Value> = reply.take(field)?;
    let describe = |job| {
        let (offset, raw, score): (u64, _, _) = convert(job)?;
        Ok(Found { group, offset, behind: size.saturating_sub(offset + 1), raw, score })
    };
    jobs.into_iter().map(describe).collect()
}

/// These come as jobs do, with a digest in place of the bytes.
fn marks(reply: &mut Named, field: &str, size: u64, group: Option<InGroup>) -> Result<Vec<Mark>> {
    let mark = |Found { group, offset, behind, raw, score }| {
        let digest = u64::from_str_radix(&String::from_utf8_lossy(&raw), 16).unwrap_or(0);
        Mark { ahead: offset, behind, digest, score, group }
    };
    Ok(described(reply, field, size, group)?.into_iter().map(mark).collect())
}
