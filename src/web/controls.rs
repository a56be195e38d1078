//! What the buttons of queues and nodes do. Each ends in a redirect, so reloading repeats nothing.

use super::Visit;
use super::link::Link;
use super::pages;
use super::params::Params;
use super::reply::{self, Answer};
use crate::Rate;
use crate::admin::Admin;

pub(super) fn pause(visit: &Visit<'_>) -> Answer {
    change_queue(visit, "paused", |queue| visit.admin.pause(queue))
}

pub(super) fn resume(visit: &Visit<'_>) -> Answer {
    change_queue(visit, "resumed", |queue| visit.admin.resume(queue))
}

pub(super) fn set_limit(visit: &Visit<'_>) -> Answer {
    visit.params.required("limit")?;
    match jobs_in(&visit.params, "limit") {
        Ok(limit) => {
            let done = if limit == Some(0) { "stopped" } else { "limited" };
            change_queue(visit, done, |queue| visit.admin.set_limit(queue, limit))
        }
        Err(reason) => pages::refuse_limit(visit, &reason),
    }
}

pub(super) fn set_rate(visit: &Visit<'_>) -> Answer {
    visit.params.required("jobs")?;
    match rate_in(&visit.params) {
        Ok(rate) => change_queue(visit, "limited", |queue| visit.admin.set_rate_limit(queue, rate)),
        Err(reason) => pages::refuse_limit(visit, &reason),
    }
}

pub(super) fn remove_queue(visit: &Visit<'_>) -> Answer {
    let queue = visit.params.required("name")?;
    let done = if visit.admin.remove_queue(queue)? { "removed" } else { "absent" };
    Ok(reply::see_other(&visit.link("/queues").with("subject", queue).with("done", done)))
}

pub(super) fn quiet(visit: &Visit<'_>) -> Answer {
    ask_node(visit, "quieted", Admin::quiet)
}

pub(super) fn unquiet(visit: &Visit<'_>) -> Answer {
    ask_node(visit, "unquieted", Admin::unquiet)
}

fn ask_node(visit: &Visit<'_>, done: &str, ask: fn(&Admin, &str) -> crate::Result<bool>) -> Answer {
    let id = visit.params.required("id")?;
    let back = match visit.params.get("from") {
        Some("node") => visit.link("/node").with("id", id),
        _ => same_view(visit, "/nodes")?.with("subject", id),
    };
    let done = if ask(visit.admin, id)? { done } else { "departed" };
    Ok(reply::see_other(&back.with("done", done)))
}

/// `None` for no limit.
pub(super) fn jobs_in(params: &Params, field: &str) -> Result<Option<u32>, String> {
    if params.get(field).is_some_and(|text| text.trim().eq_ignore_ascii_case("none")) {
        return Ok(None);
    }
    let expected = "a whole number of jobs, or nothing for no limit";
    params.number(field, expected).map_err(|refusal| refusal.detail)
}

pub(super) fn rate_in(params: &Params) -> Result<Option<Rate>, String> {
    let Some(jobs) = jobs_in(params, "jobs")? else { return Ok(None) };
    // The form sends `period`. A script may send `seconds`, which needs no unit.
    let field = if params.get("seconds").is_some() { "seconds" } else { "period" };
    let period = params.get(field).unwrap_or_default().trim();
    let unit = if field == "seconds" && period.parse::<f64>().is_ok() { "s" } else { "" };
    let expected = "a length of time with its unit, such as 1s, 15m or 1h30m";
    let period = (format!("1/{period}{unit}").parse::<Rate>())
        .map_err(|_| params.refuse(field, expected).detail)?
        .period();
    let rate = Rate::new(jobs, period);
    rate.check().map(|()| Some(rate)).map_err(|error| error.to_string())
}

fn change_queue(
    visit: &Visit<'_>,
    done: &str,
    change: impl FnOnce(&str) -> crate::Result<()>,
) -> Answer {
    let queue = visit.params.required("name")?;
    let back = match visit.params.get("from") {
        Some("overview") => visit.link("/").with("subject", queue),
        Some("queues") => same_view(visit, "/queues")?.with("subject", queue),
        _ => visit.queue_link(queue),
    };
    change(queue)?;
    Ok(reply::see_other(&back.with("done", done)))
}

fn same_view(visit: &Visit<'_>, list: &str) -> Result<Link, reply::Problem> {
    Ok(visit.link(list).searching(visit.params.search()).at(visit.params.offset()?))
}
