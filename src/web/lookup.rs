//! Finding a page of jobs within a budget, and the jobs that links and forms name.

use std::fmt;
use std::time::{Duration, Instant};

use super::format::clip;
use super::reply::Problem;
use crate::Result;
use crate::admin::{Admin, Cursor, Entry, EntryKey, Filter, Page, Place};

const BUDGET_TIME: Duration = Duration::from_millis(300);
const BUDGET_STEPS: u32 = 100;

/// What one request may spend on going through a place.
pub(super) struct Budget {
    deadline: Instant,
    steps: u32,
}

impl Budget {
    pub fn of_a_request() -> Self {
        Self { deadline: Instant::now() + BUDGET_TIME, steps: BUDGET_STEPS }
    }

    /// Pays for a step, and says whether there is enough for another.
    pub fn spend(&mut self) -> bool {
        self.steps = self.steps.saturating_sub(1);
        self.steps > 0 && Instant::now() < self.deadline
    }
}

/// Up to `limit` matches from a cursor on. With fewer, and more of the place to go, the budget ran out.
pub(super) fn gather(
    admin: &Admin,
    place: &Place,
    filter: &Filter,
    from: Cursor,
    limit: usize,
) -> Result<Page> {
    let mut budget = Budget::of_a_request();
    let mut page = admin.browse(place, filter, from.clone(), limit)?;
    while let Some(onward) =
        if from.is_backward() { page.before.clone() } else { page.after.clone() }
        && page.entries.len() < limit
        && budget.spend()
    {
        let more = admin.browse(place, filter, onward, limit - page.entries.len())?;
        page = match from.is_backward() {
            true => join(more, page),
            false => join(page, more),
        };
    }
    Ok(page)
}

fn join(mut first: Page, second: Page) -> Page {
    first.entries.extend(second.entries);
    // The place may have drained between the two.
    first.range = first.range.start.min(second.range.start)..second.range.end;
    (first.total, first.after) = (second.total, second.after);
    first
}

/// How links and forms name a job: its id, and after a dot the key that tells it from its twins.
pub(super) struct Pointer {
    /// `_` in place of an id that is unfit for a link.
    pub id: String,
    key: Option<EntryKey>,
}

impl Pointer {
    pub fn to(entry: &Entry) -> Self {
        let id = Some(entry.id()).filter(|id| is_plain(id)).unwrap_or_else(|| "_".to_owned());
        Self { id, key: Some(entry.key()) }
    }

    pub fn parse(text: &str) -> Result<Self, Problem> {
        let (id, key) =
            text.split_once('.').map_or((text, None), |(id, key)| (id, key.parse().ok()));
        if !is_plain(id) || key.is_none() && text.contains('.') {
            let text = clip(text, 80);
            let detail = format!("job \"{text}\" is not accepted: expected a job's id.");
            return Err(Problem::bad_request(detail));
        }
        Ok(Self { id: id.to_owned(), key })
    }
}

impl fmt::Display for Pointer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.id)?;
        self.key.as_ref().map_or(Ok(()), |key| write!(f, ".{key}"))
    }
}

/// Those of the jobs that are still in the place.
pub(super) fn locate(
    admin: &Admin,
    place: &Place,
    pointers: &[Pointer],
) -> Result<Vec<Entry>, Problem> {
    let keys: Vec<_> = pointers.iter().filter_map(|pointer| pointer.key.clone()).collect();
    let mut entries: Vec<_> = admin.get(place, &keys)?.into_iter().flatten().collect();
    for Pointer { id, .. } in pointers.iter().filter(|pointer| pointer.key.is_none()) {
        let found =
            admin.entries(place).matching(Filter::new().id(id)).collect::<Result<Vec<_>>>()?;
        if found.len() > 1 {
            let detail = format!("Several jobs here have the id {id}. Choose one from the list.");
            return Err(Problem::bad_request(detail));
        }
        entries.extend(found);
    }
    Ok(entries)
}

pub(super) fn is_plain(id: &str) -> bool {
    (1..=64).contains(&id.len())
        && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-' || byte == b'_')
}
