//! Going through a place for no longer than one request may take.

use std::time::{Duration, Instant};

use crate::Result;
use crate::admin::{Admin, Cursor, Filter, Page, Place};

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
