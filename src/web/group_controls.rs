//! What the buttons of groups do. Each ends in a redirect, so reloading repeats nothing.

use super::Visit;
use super::controls::{jobs_in, rate_in};
use super::pages::refuse_group_limit;
use super::reply::{self, Answer};
use crate::admin::Admin;

pub(super) fn pause(visit: &Visit<'_>) -> Answer {
    change_one(visit, "group-paused", Admin::pause_group)
}

pub(super) fn resume(visit: &Visit<'_>) -> Answer {
    change_one(visit, "group-resumed", Admin::resume_group)
}

pub(super) fn lift_hold(visit: &Visit<'_>) -> Answer {
    change_one(visit, "hold-lifted", |admin, queue, key| {
        admin.lift_group_hold(queue, key).map(drop)
    })
}

pub(super) fn set_limit(visit: &Visit<'_>) -> Answer {
    visit.params.required("limit")?;
    match jobs_in(&visit.params, "limit") {
        Ok(limit) => {
            let done = if limit == Some(0) { "group-stopped" } else { "group-limited" };
            change(visit, done, |queue, key| visit.admin.set_group_limit(queue, key, limit))
        }
        Err(reason) => refuse_group_limit(visit, &reason),
    }
}

pub(super) fn set_rate(visit: &Visit<'_>) -> Answer {
    visit.params.required("jobs")?;
    match rate_in(&visit.params) {
        Ok(rate) => change(visit, "group-limited", |queue, key| {
            visit.admin.set_group_rate_limit(queue, key, rate)
        }),
        Err(reason) => refuse_group_limit(visit, &reason),
    }
}

pub(super) fn set_weight(visit: &Visit<'_>) -> Answer {
    let refusal = || visit.params.refuse("weight", "a whole number from 1 to 1,000").detail;
    match visit.params.required("weight")?.trim().parse() {
        Ok(weight @ 1..=1000) => change_one(visit, "group-weighted", |admin, queue, key| {
            admin.set_group_weight(queue, key, weight)
        }),
        _ => refuse_group_limit(visit, &refusal()),
    }
}

fn change_one(
    visit: &Visit<'_>,
    done: &str,
    act: impl FnOnce(&Admin, &str, &str) -> crate::Result<()>,
) -> Answer {
    let key = visit.params.required("group")?;
    change(visit, done, |queue, _| act(visit.admin, queue, key))
}

fn change(
    visit: &Visit<'_>,
    done: &str,
    act: impl FnOnce(&str, Option<&str>) -> crate::Result<()>,
) -> Answer {
    let (queue, key) = (visit.params.required("name")?, visit.params.get("group"));
    let back = match (visit.params.get("from"), key) {
        (Some("groups"), Some(key)) => visit
            .group_link(queue, None, "")
            .searching(visit.params.search())
            .at(visit.params.offset()?)
            .with("subject", key),
        _ => visit.group_link(queue, key, ""),
    };
    act(queue, key)?;
    Ok(reply::see_other(&back.with("done", done)))
}
