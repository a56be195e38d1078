//! From an id or a link to its job, wherever that is now.

use http::StatusCode;
use maud::{Markup, html};

use super::frame::{self, NODES, OVERVIEW, Section};
use super::paging::PAGE_ROWS;
use super::parts::{self, NAME_CHARS, PREVIEW_CHARS, blank, id_box};
use super::{icons, job, tracked};
use crate::admin::{Entry, JobInfo, Place};
use crate::web::Visit;
use crate::web::format::{clip, counted};
use crate::web::lookup::{self, Pointer};
use crate::web::reply::{self, Answer, Problem};

/// The lasting link, `/job?id=ID`.
pub(in crate::web) fn job_by_id(visit: &Visit<'_>) -> Answer {
    // Ids get pasted with the quotes that a log put round them.
    let id = visit.params.get("id").unwrap_or_default().trim().trim_matches(['"', '\'']);
    if id.is_empty() {
        let advice = html! { p { "It may be waiting, running or dead." } (id_box(visit, "")) };
        let content = html! { section.card { (blank(icons::LENS, "Find a job", advice)) } };
        return frame::plain_page(visit, OVERVIEW, "Find a job", content);
    }
    if visit.params.get("view") != Some("stored")
        && let Some(status) = visit.admin.client().status(id)?
        && let Some(job) = visit.admin.lookup(id)?.first()
    {
        return tracked::page(visit, job, &status, html! {});
    }
    // The page of a running job is read every few seconds, and must not search every queue.
    if let Some(node_id) = visit.params.get("on")
        && let Some(node) = visit.admin.nodes()?.iter().find(|node| node.id == node_id)
        && let Some(running) = node.running.iter().find(|job| job.id == id)
    {
        return frame::live_page(
            visit,
            NODES,
            &clip(&running.class, NAME_CHARS),
            job::running(visit, node, running)?,
        );
    }
    search(visit, id, None)
}

/// The link of a row in a list.
pub(in crate::web) fn listed_job(visit: &Visit<'_>, place: &Place) -> Answer {
    match listed(visit, place)? {
        (_, Some(entry)) => job::stored(visit, &entry, html! {}),
        (pointer, None) => {
            search(visit, visit.params.get("id").unwrap_or(&pointer.id), Some(place))
        }
    }
}

/// The job's bytes, whole and unchanged.
pub(in crate::web) fn raw_job(visit: &Visit<'_>, place: &Place) -> Answer {
    match listed(visit, place)? {
        (_, Some(entry)) => Ok(reply::text(StatusCode::OK, entry.raw())),
        (_, None) => listed_job(visit, place),
    }
}

fn listed(visit: &Visit<'_>, place: &Place) -> Result<(Pointer, Option<Entry>), Problem> {
    let pointer = Pointer::parse(visit.params.required("job")?)?;
    let entry = lookup::locate(visit.admin, place, std::slice::from_ref(&pointer))?.pop();
    Ok((pointer, entry))
}

fn search(visit: &Visit<'_>, id: &str, listed_in: Option<&Place>) -> Answer {
    let found = visit.admin.lookup(id)?;
    let section = listed_in.map_or(OVERVIEW, Section::of);
    let remark = html! {
        @if listed_in.is_some() {
            p.notice.warn role="status" {
                (icons::WARNING) span { "The job is no longer as it was listed. This is what has its id now." }
            }
        }
    };
    match &found[..] {
        [] => nowhere(visit, section, id, listed_in),
        [JobInfo { entry: Some(entry), state, .. }] if *state != crate::JobState::Blocked => {
            job::stored(visit, entry, remark)
        }
        [job @ JobInfo { status: Some(status), .. }] => tracked::page(visit, job, status, remark),
        [JobInfo { running: None, entry: None, .. }] => nowhere(visit, section, id, listed_in),
        [JobInfo { running: Some(run), .. }] => {
            Ok(reply::see_other(&visit.id_link(id).with("on", &run.node)))
        }
        _ => {
            let title = format!("{} have this id", counted(found.len() as u64, "job"));
            let content = html! {
                (remark)
                (parts::heading(&title, &clip(id, NAME_CHARS), html! {}))
                section.card {
                    table.jobs {
                        thead { tr { th { "Job" } th { "Where" } } }
                        tbody { @for job in found.iter().take(PAGE_ROWS) { (row(visit, job)) } }
                    }
                    @if found.len() > PAGE_ROWS { p.more { "These are the first " (PAGE_ROWS) "." } }
                }
            };
            frame::page(visit, section, &title, content)
        }
    }
}

fn row(visit: &Visit<'_>, found: &JobInfo) -> Markup {
    let args = found.job.as_ref().map_or("", |job| job.own_args_json());
    let (link, class, place) = match &found.entry {
        Some(entry) => {
            (visit.job_link(entry, "/job"), parts::class_of(entry), entry.place().to_string())
        }
        None => {
            let node = found.running.as_ref().map_or("", |run| &run.node);
            let class = clip(found.class().unwrap_or_default(), NAME_CHARS);
            (visit.id_link(&found.id).with("on", node), class, format!("running on {node}"))
        }
    };
    html! {
        tr {
            td.lead { a.name href=(link) { (class) } code.preview { (clip(args, PREVIEW_CHARS)) } }
            td { (clip(&place, NAME_CHARS)) }
        }
    }
}

fn nowhere(visit: &Visit<'_>, section: Section, id: &str, listed_in: Option<&Place>) -> Answer {
    let was_seen = listed_in.is_some() || visit.params.get("on").is_some();
    let title = if was_seen { "This job has gone" } else { "No job has this id" };
    let advice = html! {
        p {
            "A job that has succeeded or been deleted leaves no record. One that a node has only "
            "just taken shows within a few seconds."
        }
        @match listed_in {
            Some(place) => a.button href=(visit.place_link(place, "")) { "Back to the list" },
            None => (id_box(visit, &clip(id, 255))),
        }
    };
    let content = html! { section.card { (blank(icons::LENS, title, advice)) } };
    let mut reply = frame::page(visit, section, title, content)?;
    *reply.status_mut() = StatusCode::NOT_FOUND;
    Ok(reply)
}
