//! Reading a queue as one listing: its plain list, then its groups in the order in which they came
//! to have jobs. Each list has a front and a back of its own, so marks count within one.

use super::page::{Scan, Start, Stretch, stretch_of_one};
use super::place::{InGroup, Location, Mark, STEP_BYTES, STEP_JOBS};
use crate::error::Result;
use crate::store::features::group::operate::seek;
use crate::store::transport::Link;

/// Reads a bounded stretch of a place.
pub(crate) fn stretch(link: &mut Link, at: Location<'_>, scan: Scan<'_>) -> Result<Stretch> {
    let mut part = stretch_of_one(link, at, scan.start.mark().and_then(|mark| mark.group), scan)?;
    let Location::Queue(queue) = at else { return Ok(part) };
    if scan.limit == 0 {
        return Ok(part);
    }
    match (scan.start, part.beside.last) {
        (Start::Last, Some(last)) => return stretch_of_one(link, at, Some(last), scan),
        (Start::BackFromLast, Some(last)) => part = stretch_of_one(link, at, Some(last), scan)?,
        (Start::Offset(offset), Some(_)) if offset > 0 && offset >= part.beside.own_size => {
            let (serial, base) = seek(link, queue, part.beside.own_size, offset)?;
            let scan = Scan { start: Start::Offset(offset - base), ..scan };
            part = stretch_of_one(link, at, Some(InGroup { serial, base }), scan)?;
        }
        _ => {}
    }

    let end = scan.end.map(|end| end.group.map_or(0, |group| group.serial));
    let (mut looked_at, mut bytes) = (part.range.end - part.range.start, part.beside.bytes);
    loop {
        let is_full =
            part.jobs.len() >= scan.limit || looked_at >= STEP_JOBS as u64 || bytes >= STEP_BYTES;
        let next = part.beside.next.filter(|next| end.is_none_or(|end| next.serial <= end));
        let (group, start) = match (part.is_backward, part.beside.previous, next) {
            (true, Some(previous), _) if !is_full => (previous, Start::BackFromLast),
            (false, _, Some(next)) if part.following.is_none() && is_full => {
                // No job has this mark, so a scan from it begins at the group's front.
                let (behind, group) = (u32::MAX.into(), Some(next));
                part.following = Some(Mark { ahead: 0, behind, digest: 0, score: None, group });
                return Ok(part);
            }
            (false, _, Some(next)) if part.following.is_none() => (Some(next), Start::Offset(0)),
            _ => return Ok(part),
        };
        let scan = Scan { start, end: part.end, limit: scan.limit - part.jobs.len(), ..scan };
        let more = stretch_of_one(link, at, group, scan)?;
        looked_at += (more.range.end - more.range.start).max(1);
        bytes += more.beside.bytes;
        part = join(part, more);
    }
}

/// `more` was read after `first`, in the same direction.
fn join(mut first: Stretch, mut more: Stretch) -> Stretch {
    first.jobs.append(&mut more.jobs);
    let (early, late) = if more.is_backward { (&more, &first) } else { (&first, &more) };
    let (range, edges) = match (early.edges, late.edges) {
        (Some((start, _)), Some((_, end))) => {
            (early.range.start..late.range.end.max(early.range.start), Some((start, end)))
        }
        (Some(_), None) => (early.range.clone(), early.edges),
        (None, _) => (late.range.clone(), late.edges),
    };
    let (has_earlier, has_later) = (early.has_earlier, late.has_later);
    Stretch { range, edges, has_earlier, has_later, jobs: first.jobs, ..more }
}
