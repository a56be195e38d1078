//! Finding jobs within a budget, so that no page takes long however many jobs there are.

use std::fmt;
use std::time::{Duration, Instant};

use super::format::clip;
use super::reply::Problem;
use crate::Result;
use crate::admin::{Admin, Entry, Page, Place};

const BUDGET_TIME: Duration = Duration::from_millis(300);
const BUDGET_STEPS: u32 = 100;
/// How far to either side of its old offset a job is looked for first.
const DRIFT: u64 = 500;
const DIGEST_CHARS: usize = 40;

/// What one request may spend on going through a place.
pub(super) struct Budget {
    deadline: Option<Instant>,
    steps: u32,
}

impl Budget {
    pub fn of_a_request() -> Self {
        Self { deadline: Some(Instant::now() + BUDGET_TIME), steps: BUDGET_STEPS }
    }

    pub fn unlimited() -> Self {
        Self { deadline: None, steps: u32::MAX }
    }

    /// Pays for a step, and says whether there is enough for another.
    fn spend(&mut self) -> bool {
        self.steps = self.steps.saturating_sub(1);
        self.steps > 0 && self.deadline.is_none_or(|deadline| Instant::now() < deadline)
    }
}

/// Up to `limit` entries that contain `text`, from `offset` on. With fewer than that and a
/// [`Page::next`], the budget ran out.
pub(super) fn gather(
    admin: &Admin,
    place: &Place,
    text: &str,
    offset: u64,
    limit: usize,
) -> Result<Page> {
    let mut budget = Budget::of_a_request();
    let mut page = step(admin, place, text, offset, limit)?;
    while let Some(next) = page.next
        && page.entries.len() < limit
        && budget.spend()
    {
        let more = step(admin, place, text, next, limit - page.entries.len())?;
        page.entries.extend(more.entries);
        (page.total, page.next) = (more.total, more.next);
    }
    Ok(page)
}

fn step(admin: &Admin, place: &Place, text: &str, offset: u64, limit: usize) -> Result<Page> {
    match text {
        "" => admin.list(place, offset, limit),
        text => admin.search(place, text, offset, limit),
    }
}

/// How links and forms name a job: `ID.OFFSET`. The offset is only a hint, since jobs move.
pub(super) struct Pointer {
    key: String,
    offset: u64,
}

pub(super) enum Located {
    Found(Box<Entry>),
    Gone,
    /// Not where it was, and the budget ran out before the end of the place.
    Unknown,
}

impl Pointer {
    pub fn to(entry: &Entry) -> Self {
        Self { key: key(entry), offset: entry.offset() }
    }

    pub fn parse(text: &str) -> Result<Self, Problem> {
        let (key, offset) = text.split_once('.').unwrap_or((text, "0"));
        match offset.parse::<u32>() {
            Ok(offset) if is_plain(key) => Ok(Self { key: key.to_owned(), offset: offset.into() }),
            _ => Err(Problem::bad_request(format!(
                "job \"{}\" is not accepted: expected a job's id.",
                clip(text, 80)
            ))),
        }
    }

    pub fn locate(&self, admin: &Admin, place: &Place, budget: &mut Budget) -> Result<Located> {
        // A digest is not in the job's text, so Redis cannot look for it.
        let text = if self.key.len() == DIGEST_CHARS { "" } else { &self.key };
        let pick = |page: Page| page.entries.into_iter().find(|entry| key(entry) == self.key);
        let nearby = [(self.offset, 1), (self.offset.saturating_sub(DRIFT), 2 * DRIFT as usize)];
        for (offset, limit) in nearby {
            let text = if limit == 1 { "" } else { text };
            if let Some(entry) = pick(step(admin, place, text, offset, limit)?) {
                return Ok(Located::Found(entry.into()));
            }
        }
        let mut offset = 0;
        loop {
            let page = step(admin, place, text, offset, 2 * DRIFT as usize)?;
            let next = page.next;
            match (pick(page), next) {
                (Some(entry), _) => return Ok(Located::Found(entry.into())),
                (None, None) => return Ok(Located::Gone),
                (None, Some(next)) if budget.spend() => offset = next,
                (None, Some(_)) => return Ok(Located::Unknown),
            }
        }
    }
}

impl fmt::Display for Pointer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.key, self.offset)
    }
}

/// The entry's id, or a digest of it where another producer chose one unfit for a link.
fn key(entry: &Entry) -> String {
    let id = entry.id();
    if is_plain(&id) { id } else { sha1_smol::Sha1::from(id).digest().to_string() }
}

fn is_plain(id: &str) -> bool {
    (1..=64).contains(&id.len())
        && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-' || byte == b'_')
}
