//! The changes that buttons make to jobs. Each is tied to the jobs that were shown or counted, so
//! sending it twice changes no others.

use super::Visit;
use super::budget::Budget;
use super::link::Link;
use super::pages::{self, Change};
use super::pointer::{Pointer, locate};
use super::reply::{self, Answer, Problem};
use super::view::View;
use crate::admin::{Place, Selection};

/// Several pages' worth. Each may cost a few steps in Redis.
const MAX_CHOSEN: usize = 100;

pub(super) fn retry(visit: &Visit<'_>, place: &Place) -> Answer {
    change_chosen(View::of(visit, place)?, Change::Retry)
}

pub(super) fn delete(visit: &Visit<'_>, place: &Place) -> Answer {
    change_chosen(View::of(visit, place)?, Change::Delete)
}

pub(super) fn retry_all(visit: &Visit<'_>, place: &Place) -> Answer {
    change_all(View::of(visit, place)?, Change::Retry)
}

pub(super) fn delete_all(visit: &Visit<'_>, place: &Place) -> Answer {
    change_all(View::of(visit, place)?, Change::Delete)
}

/// Does a request's worth of the work. If more is left, the answer is a page that asks for more.
fn change_all(view: View<'_>, change: Change) -> Answer {
    let (admin, filter) = (view.visit.admin, view.filter());
    let mut selection = match view.visit.params.get("selection") {
        Some(token) => Selection::resume(view.place, &filter, token)?,
        None => admin.select(view.place, &filter)?,
    };
    let mut budget = Budget::of_a_request();
    loop {
        match change {
            Change::Retry => admin.retry_step(&mut selection)?,
            Change::Delete => admin.delete_step(&mut selection)?,
        }
        if selection.is_finished() || !budget.spend() {
            break;
        }
    }
    let back = outcome(view.origin(), change, selection.changed(), selection.unreadable());
    match selection.is_finished() {
        true => Ok(reply::see_other(&back.counting("unmet", selection.remaining()))),
        false => {
            pages::progress(view, change, &selection, &back.with("left", selection.remaining()))
        }
    }
}

/// A row's own button names one `job`, and then the ticked boxes do not count.
fn change_chosen(view: View<'_>, change: Change) -> Answer {
    let Visit { admin, params, .. } = view.visit;
    let field = if params.get("job").is_some() { "job" } else { "ticked" };
    let chosen = params.all(field).map(Pointer::parse).collect::<Result<Vec<_>, _>>()?;
    if chosen.len() > MAX_CHOSEN {
        return Err(Problem::bad_request(format!("Choose at most {MAX_CHOSEN} jobs at a time.")));
    }
    if chosen.is_empty() {
        return Ok(reply::see_other(&view.link_here("").with("done", "nothing")));
    }
    let (entries, mut changed, mut unreadable) = (locate(admin, view.place, &chosen)?, 0, 0);
    // A form has this field unless its script has already asked.
    if change == Change::Delete && params.get("ask").is_some() && !entries.is_empty() {
        return pages::confirm_delete_chosen(view, &admin.describe(entries)?);
    }
    let following = match change {
        Change::Retry if *view.place == Place::Dead => {
            admin.followers(&admin.describe(entries.clone())?)?.jobs
        }
        _ => 0,
    };
    for entry in &entries {
        match change {
            Change::Retry if entry.job().is_none() => unreadable += 1,
            Change::Retry => changed += u64::from(admin.retry_now(entry)?),
            Change::Delete => changed += u64::from(admin.delete(entry)?),
        }
    }
    let mut back = outcome(view.origin_here(), change, changed, unreadable)
        .counting("missed", chosen.len() as u64 - changed - unreadable)
        .counting("following", following);
    if let ([_], [entry], 1) = (&chosen[..], &entries[..], changed) {
        back = pages::naming(back, entry);
    }
    Ok(reply::see_other(&back))
}

fn outcome(list: Link, change: Change, changed: u64, unreadable: u64) -> Link {
    let done = if change == Change::Retry { "enqueued" } else { "deleted" };
    list.with("done", done).with("count", changed).counting("unreadable", unreadable)
}
