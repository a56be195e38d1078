//! From an id or a link to its job, wherever that is now.

use http::StatusCode;
use maud::{Markup, html};

use super::page::page;
use crate::admin::{Entry, JobInfo, Place};
use crate::web::Visit;
use crate::web::format::{clip, counted};
use crate::web::pages::frame::{self, OVERVIEW, Section};
use crate::web::pages::paging::PAGE_ROWS;
use crate::web::pages::parts::{NAME_CHARS, alert, blank, heading, id_box};
use crate::web::pages::{icons, job_info};
use crate::web::pointer::{Pointer, locate};
use crate::web::reply::{self, Answer, Problem};

/// The search box, which takes a tag or an id.
pub(in crate::web) fn find(visit: &Visit<'_>) -> Answer {
    let text = typed_id(visit);
    // Text that could be no tag is refused, and may still be an id.
    let is_tag = visit.admin.tagged(text, 1).is_ok_and(|jobs| !jobs.is_empty());
    Ok(reply::see_other(&if is_tag { visit.tag_link(text) } else { visit.id_link(text) }))
}

/// The lasting link, `/job?id=ID`.
pub(in crate::web) fn job_by_id(visit: &Visit<'_>) -> Answer {
    let id = typed_id(visit);
    if id.is_empty() {
        let advice = html! { p { "It may be waiting, running or dead." } (id_box(visit, "")) };
        let content = html! { section.card { (blank(icons::LENS, "Find a job", advice)) } };
        return frame::plain_page(visit, OVERVIEW, "Find a job", content);
    }
    show(visit, id, None)
}

/// The link of a row in a list.
pub(in crate::web) fn listed_job(visit: &Visit<'_>, place: &Place) -> Answer {
    match listed(visit, place)? {
        (_, Some(entry)) => page(visit, &visit.admin.describe(vec![entry])?[0], html! {}),
        (pointer, None) => show(visit, visit.params.get("id").unwrap_or(&pointer.id), Some(place)),
    }
}

/// The job's bytes, whole and unchanged.
pub(in crate::web) fn raw_job(visit: &Visit<'_>, place: &Place) -> Answer {
    match listed(visit, place)? {
        (_, Some(entry)) => Ok(reply::text(StatusCode::OK, entry.raw())),
        (_, None) => listed_job(visit, place),
    }
}

pub(super) fn listed(
    visit: &Visit<'_>,
    place: &Place,
) -> Result<(Pointer, Option<Entry>), Problem> {
    let pointer = Pointer::parse(visit.params.required("job")?)?;
    let entry = locate(visit.admin, place, std::slice::from_ref(&pointer))?.pop();
    Ok((pointer, entry))
}

/// Ids get pasted with the quotes that a log put round them.
fn typed_id<'a>(visit: &'a Visit<'_>) -> &'a str {
    visit.params.get("id").unwrap_or_default().trim().trim_matches(['"', '\''])
}

fn show(visit: &Visit<'_>, id: &str, listed_in: Option<&Place>) -> Answer {
    let section = listed_in.map_or(OVERVIEW, Section::of);
    let remark = html! {
        @if listed_in.is_some() {
            (alert("warn", "The job is no longer as it was listed. This is what has its id now."))
        }
    };
    match &visit.admin.find_all(id)?[..] {
        [] => nowhere(visit, section, id, listed_in),
        [batch] if batch.is_batch => Ok(reply::see_other(&visit.batch_link(id))),
        [job] => page(visit, job, remark),
        twins => several(visit, section, twins, remark),
    }
}

fn several(visit: &Visit<'_>, section: Section, twins: &[JobInfo], remark: Markup) -> Answer {
    let title = format!("{} have this id", counted(twins.len() as u64, "job"));
    let content = html! {
        (remark)
        (heading(&title, &clip(&twins[0].id, NAME_CHARS), html! {}))
        section.card {
            (job_info::table(visit, &twins[..twins.len().min(PAGE_ROWS)])?)
            @if twins.len() > PAGE_ROWS { p.more { "These are the first " (PAGE_ROWS) "." } }
        }
    };
    frame::page(visit, section, &title, content)
}

fn nowhere(visit: &Visit<'_>, section: Section, id: &str, listed_in: Option<&Place>) -> Answer {
    let title = if listed_in.is_some() { "This job has gone" } else { "No job has this id" };
    let advice = html! {
        p {
            "Unless it is tracked or tagged, a job leaves no record once it has succeeded or been "
            "deleted. One that a node has only just taken shows within a few seconds."
        }
        @match listed_in {
            Some(place) => a.button href=(visit.place_link(place, "")) { "Back to the list" },
            None => (id_box(visit, &clip(id, 255))),
        }
    };
    let content = html! { section.card { (blank(icons::LENS, title, advice)) } };
    reply::with_status(StatusCode::NOT_FOUND, frame::page(visit, section, title, content))
}
