//! A place as one listing over its shards. A set's jobs are merged by time, and then by shard; a
//! queue's follow shard by shard. So one job's mark gives the position in every shard.

use std::cmp::Ordering;
use std::ops::Range;

use crate::admin::{Admin, Cursor, Entry, Filter, Page, Place};
use crate::error::Result;
use crate::store::admin::{self as store, Mark, STEP_JOBS, Scan, Sieve, Start, Stretch};

/// The matches in a stretch of a place: of one shard, or of all.
pub(in crate::admin) struct Slice {
    pub entries: Vec<Entry>,
    pub total: u64,
    /// The offsets that were looked at.
    pub range: Range<u64>,
    /// The jobs at the two ends of that range.
    pub edges: Option<(Edge, Edge)>,
    pub has_earlier: bool,
    pub has_later: bool,
    pub is_backward: bool,
}

/// Two jobs of one shard may be equal by this, and then keep the order in which they were read.
pub(in crate::admin) fn order_of(place: &Place, one: Rank, other: Rank) -> Ordering {
    let by_time = one.0.partial_cmp(&other.0).unwrap_or(Ordering::Equal);
    (if *place == Place::Dead { by_time.reverse() } else { by_time }).then(one.1.cmp(&other.1))
}

/// A job's score and its shard.
type Rank = (Option<f64>, usize);

/// A job's mark and its shard.
type Edge = (Mark, usize);

fn rank((mark, shard): Edge) -> Rank {
    (mark.score, shard)
}

impl Admin {
    pub(in crate::admin) fn page(
        &self,
        place: &Place,
        filter: &Filter,
        sieve: &Sieve,
        from: Cursor,
        limit: usize,
    ) -> Result<Page> {
        if self.shard_count() == 1 {
            return Ok(self.slice(from.1, place, filter, sieve, from.0, limit)?.into_page());
        }
        let (limit, is_backward) = (limit.min(STEP_JOBS), from.is_backward());
        let mut starts = Vec::from_iter(self.covered.iter().zip(self.starts(place, &from)?));
        if is_backward {
            starts.reverse();
        }
        let (mut slices, mut wanted, mut looked_at) = (Vec::new(), limit, 0);
        for (&shard, start) in starts {
            let is_passed = start.is_none();
            let (start, most) = match start {
                Some(start) => (start, wanted),
                None => (Start::Offset(if is_backward { 0 } else { u64::MAX }), 0),
            };
            let mut slice = self.slice(shard, place, filter, sieve, start, most)?;
            if is_backward && most > 0 && !slice.is_backward {
                // The job has left its queue, and with it those before it.
                return self.page(place, filter, sieve, Cursor::default(), limit);
            }
            slice.has_later &= !is_passed;
            slice.has_earlier &= !is_passed;
            slice.range = slice.range.start.min(slice.total)..slice.range.end.min(slice.total);
            // Of a queue's further shards only the sizes are needed, once the page has its end.
            if matches!(place, Place::Queue(_)) && most > 0 {
                looked_at += slice.range.end - slice.range.start;
                let is_over = slice.goes_on(is_backward) || looked_at >= STEP_JOBS as u64;
                wanted = if is_over { 0 } else { wanted - slice.entries.len() };
            }
            slices.push(slice);
        }

        let mut merged = merge(place, slices, is_backward, limit);
        // The shards were read past the page's edge, so its offsets are not yet known.
        if let Some((first, last)) = merged.edges {
            let start = self.offset_of(place, &Cursor(Start::At(first.0), first.1))?;
            let end = self.offset_of(place, &Cursor(Start::After(last.0), last.1))?;
            merged.range = start..end.max(start);
        }
        merged.has_earlier |= merged.range.start > 0;
        merged.has_later |= merged.range.end < merged.total;
        Ok(merged.into_page())
    }

    /// How many jobs the place has on each covered shard.
    pub(in crate::admin) fn sizes(&self, place: &Place) -> Result<Vec<u64>> {
        let scan = Scan { start: Start::Offset(0), end: None, limit: 0, sieve: &Sieve::default() };
        self.on_each(|link| Ok(store::stretch(link, place.listing(), scan)?.size))
    }

    /// The covered shards, each with how many of the place's first `jobs` it may have.
    pub(in crate::admin) fn shares(&self, place: &Place, jobs: u64) -> Result<Vec<(usize, u64)>> {
        let is_cut = self.covered.len() > 1 && self.sizes(place)?.iter().sum::<u64>() > jobs;
        let shares = if is_cut { self.seek(place, jobs)? } else { vec![jobs; self.covered.len()] };
        Ok(self.covered.iter().copied().zip(shares).collect())
    }

    /// Where each covered shard is read from; `None` if nothing of it lies that way.
    fn starts(&self, place: &Place, from: &Cursor) -> Result<Vec<Option<Start>>> {
        let offsets = match from.0 {
            Start::Offset(0) => vec![0; self.covered.len()],
            Start::Offset(offset) => self.seek(place, offset)?,
            Start::BackFromLast => return Ok(vec![Some(from.0); self.covered.len()]),
            _ => return Ok(self.covered.iter().map(|&on| start_on(place, from, on)).collect()),
        };
        Ok(offsets.into_iter().map(|offset| Some(Start::Offset(offset))).collect())
    }

    fn offset_of(&self, place: &Place, cursor: &Cursor) -> Result<u64> {
        self.covered.iter().map(|&shard| self.offset_on(shard, place, cursor)).sum()
    }

    /// How many of a shard's jobs are listed before a cursor that leads forward.
    fn offset_on(&self, shard: usize, place: &Place, cursor: &Cursor) -> Result<u64> {
        let start = start_on(place, cursor, shard).unwrap_or(Start::Offset(u64::MAX));
        let stretch = self.peek(shard, place, start, 0)?;
        Ok(stretch.range.start.min(stretch.size))
    }

    /// How many of the first `offset` jobs each shard has. A job from the middle of the widest
    /// range that is still in doubt narrows them all.
    fn seek(&self, place: &Place, offset: u64) -> Result<Vec<u64>> {
        let mut high = self.sizes(place)?;
        if matches!(place, Place::Queue(_)) {
            let mut left = offset;
            for size in &mut high {
                *size = left.min(*size);
                left -= *size;
            }
            return Ok(high);
        }
        let mut low = vec![0; high.len()];
        while low.iter().sum::<u64>() < offset {
            let widest = (0..low.len()).max_by_key(|&at| high[at] - low[at]).unwrap_or(0);
            if high.iter().sum::<u64>() <= offset {
                return Ok(high);
            }
            let (shard, middle) = (self.covered[widest], low[widest].midpoint(high[widest]));
            let Some((mark, _)) = self.peek(shard, place, Start::Offset(middle), 1)?.edges else {
                high[widest] = middle;
                continue;
            };
            let mut before = low.clone();
            before[widest] = middle;
            for at in (0..low.len()).filter(|&at| at != widest && low[at] < high[at]) {
                let found =
                    self.offset_on(self.covered[at], place, &Cursor(Start::At(mark), shard));
                before[at] = found?.clamp(low[at], high[at]);
            }
            if before.iter().sum::<u64>() < offset {
                before[widest] += 1;
                low = before;
            } else {
                high = before;
            }
        }
        Ok(low)
    }

    fn peek(&self, shard: usize, place: &Place, start: Start, limit: usize) -> Result<Stretch> {
        let scan = Scan { start, end: None, limit, sieve: &Sieve::default() };
        store::stretch(&mut *self.link(shard)?, place.listing(), scan)
    }
}

/// What a cursor that is tied to one shard's job means on another shard.
fn start_on(place: &Place, cursor: &Cursor, shard: usize) -> Option<Start> {
    let (&Cursor(start, own), is_backward) = (cursor, cursor.is_backward());
    if shard == own {
        return Some(start);
    }
    let takes_ties = (shard > own) != is_backward;
    let Some(score) = start.mark()?.score else {
        return takes_ties.then_some(if is_backward {
            Start::BackFromLast
        } else {
            Start::Offset(0)
        });
    };
    let is_rising = (*place == Place::Dead) == is_backward;
    let beyond = if is_rising { score.next_up() } else { score.next_down() };
    let score = if takes_ties { score } else { Some(beyond).filter(|beyond| *beyond != score)? };
    let mark = Mark { ahead: 0, behind: 0, digest: 0, score: Some(score), group: None };
    Some(if is_backward { Start::Before(mark) } else { Start::At(mark) })
}

/// The page ends where the first shard's reading did, so that the next misses nothing of it.
fn merge(place: &Place, slices: Vec<Slice>, is_backward: bool, limit: usize) -> Slice {
    let onward = |one: Rank, other: Rank| match is_backward {
        true => order_of(place, other, one),
        false => order_of(place, one, other),
    };
    let by_key = |one: &Edge, other: &Edge| onward(rank(*one), rank(*other));
    let turned = |(first, last)| if is_backward { (last, first) } else { (first, last) };
    let edges = |slice: &Slice| slice.edges.map(turned);
    let near = slices.iter().filter_map(edges).map(|(near, _)| near).min_by(by_key);
    let unfinished = slices.iter().filter(|slice| slice.goes_on(is_backward));
    let frontier = unfinished.filter_map(edges).map(|(_, far)| far).min_by(by_key);
    let mut far = frontier.or(slices.iter().filter_map(edges).map(|(_, far)| far).max_by(by_key));

    let sum = |figure: fn(&Slice) -> u64| slices.iter().map(figure).sum::<u64>();
    let (total, range) = (sum(|it| it.total), sum(|it| it.range.start)..sum(|it| it.range.end));
    let mut goes_on = slices.iter().any(|slice| slice.goes_on(is_backward));
    let mut entries = Vec::from_iter(slices.into_iter().flat_map(|slice| slice.entries));
    if is_backward {
        entries.reverse();
    }
    entries.sort_by(|one, other| onward(one.rank(), other.rank()));
    entries.retain(|entry| far.is_some_and(|far| onward(entry.rank(), rank(far)).is_le()));
    if entries.len() >= limit {
        goes_on |= entries.len() > limit;
        entries.truncate(limit);
        far = entries.last().map(|entry| (entry.mark(), entry.shard));
    }
    if is_backward {
        entries.reverse();
    }
    Slice {
        entries,
        total,
        range,
        edges: near.zip(far).map(turned),
        has_earlier: goes_on && is_backward,
        has_later: goes_on && !is_backward,
        is_backward,
    }
}

impl Slice {
    fn goes_on(&self, is_backward: bool) -> bool {
        if is_backward { self.has_earlier } else { self.has_later }
    }

    fn into_page(self) -> Page {
        let Self { entries, total, range, edges, has_earlier, has_later, .. } = self;
        let before = edges.filter(|_| has_earlier).map(|(first, _)| first);
        let after = edges.filter(|_| has_later).map(|(_, last)| last);
        Page {
            entries,
            total,
            range,
            before: before.map(|(mark, shard)| Cursor(Start::Before(mark), shard)),
            after: after.map(|(mark, shard)| Cursor(Start::After(mark), shard)),
        }
    }
}
