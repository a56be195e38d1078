//! Positions in a place that stay true while jobs come and go.

use std::fmt;
use std::str::FromStr;

use crate::error::{Error, Result};
use crate::store::admin::{InGroup, Mark, Start};

/// Names one listed job, even among others with its id, for [`Admin::get`](super::Admin::get).
///
/// As text it is short and fit for a URL. It is for the next few minutes' use, not for keeping.
#[derive(Clone, Debug, PartialEq)]
pub struct EntryKey(pub(super) Mark, pub(super) usize);

/// Where a listing starts. One from a [`Page`](super::Page) of a place is tied
/// to a job rather than to an offset, so nothing is skipped when the jobs ahead of it leave.
///
/// As text it is short and fit for a URL. The default is the start of the place.
#[derive(Clone, Debug, PartialEq)]
pub struct Cursor(pub(super) Start, pub(super) usize);

impl Cursor {
    /// The job that has this many listed before it.
    pub fn at(offset: u64) -> Self {
        Self(Start::Offset(offset), 0)
    }

    /// Leads to the last entries, whichever they are by then.
    pub fn end() -> Self {
        Self(Start::BackFromLast, 0)
    }

    /// Whether it leads towards the start of the place, as a [`before`](super::Page::before) does.
    pub fn is_backward(&self) -> bool {
        matches!(self.0, Start::Before(_) | Start::BackFromLast)
    }
}

impl Default for Cursor {
    fn default() -> Self {
        Self::at(0)
    }
}

impl fmt::Display for EntryKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Mark { ahead, behind, digest, score, group } = self.0;
        if self.1 > 0 {
            write!(f, "s{}~", self.1)?;
        }
        if let Some(InGroup { serial, base }) = group {
            write!(f, "{serial:x}_{base}_")?;
        }
        write!(f, "{ahead}.{behind}.{digest:x}")?;
        score.map_or(Ok(()), |score| write!(f, ".{:x}", score.to_bits()))
    }
}

impl FromStr for EntryKey {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (shard, text) = match text.strip_prefix('s').and_then(|text| text.split_once('~')) {
            Some((shard, rest)) => (shard.parse().map_err(|_| not_a_position())?, rest),
            None => (0, text),
        };
        let (group, text) =
            text.rsplit_once('_').map_or((None, text), |(group, rest)| (Some(group), rest));
        let mut parts = text.splitn(4, '.');
        let mut parse = || {
            let group = match group {
                Some(group) => {
                    let (serial, base) = group.split_once('_')?;
                    let base = base.parse::<u32>().ok()?.into();
                    Some(InGroup { serial: u64::from_str_radix(serial, 16).ok()?, base })
                }
                None => None,
            };
            let mut count = || parts.next()?.parse::<u32>().ok().map(u64::from);
            let (ahead, behind) = (count()?, count()?);
            let digest = u64::from_str_radix(parts.next()?, 16).ok()?;
            let score = parts.next().map(|bits| u64::from_str_radix(bits, 16).map(f64::from_bits));
            let score = score.transpose().ok()?;
            (!score.is_some_and(f64::is_nan)).then_some(Mark {
                ahead,
                behind,
                digest,
                score,
                group,
            })
        };
        parse().map(|mark| Self(mark, shard)).ok_or_else(not_a_position)
    }
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Start::Offset(offset) => offset.fmt(f),
            Start::Last | Start::BackFromLast => f.write_str("end"),
            Start::At(mark) => write!(f, "at-{}", EntryKey(mark, self.1)),
            Start::After(mark) => write!(f, "after-{}", EntryKey(mark, self.1)),
            Start::Before(mark) => write!(f, "before-{}", EntryKey(mark, self.1)),
        }
    }
}

impl FromStr for Cursor {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let tied = |start: fn(Mark) -> Start, key: &str| {
            key.parse().map(|EntryKey(mark, shard)| Self(start(mark), shard))
        };
        match text.split_once('-') {
            None if text == "end" => Ok(Self::end()),
            None => text.parse().map(Self::at).map_err(|_| not_a_position()),
            Some(("at", key)) => tied(Start::At, key),
            Some(("after", key)) => tied(Start::After, key),
            Some(("before", key)) => tied(Start::Before, key),
            Some(_) => Err(not_a_position()),
        }
    }
}

fn not_a_position() -> Error {
    Error::config("this is not a position that a listing gave")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cursors_survive_as_text_and_other_text_is_read_or_refused() {
        let mut random = fastrand::Rng::with_seed(13);
        for _ in 0..2000 {
            let scores = [None, Some(f64::INFINITY), Some(-0.5), Some(random.f64() * 2e9)];
            let mark = Mark {
                ahead: random.u32(..).into(),
                behind: random.u32(..).into(),
                digest: random.u64(..),
                score: scores[random.usize(..4)],
                group: random
                    .bool()
                    .then(|| InGroup { serial: random.u64(..), base: random.u32(..).into() }),
            };
            let starts =
                [Start::At(mark), Start::After(mark), Start::Before(mark), Start::BackFromLast];
            let start = starts[random.usize(..4)];
            let cursor = Cursor(start, start.mark().map_or(0, |_| random.usize(..3)));
            let mut text = cursor.to_string();
            assert_eq!(text.parse::<Cursor>().unwrap(), cursor);

            text.insert(
                random.usize(..=text.len()),
                ['.', '-', 'é', 'f', '9', '_', '~', 's'][random.usize(..8)],
            );
            if let Ok(other) = text.parse::<Cursor>() {
                assert_eq!(other.to_string().parse::<Cursor>().unwrap(), other);
            }
        }
        assert!("after-1.2.3.7ff8000000000000".parse::<Cursor>().is_err(), "the score is NaN");
    }
}
