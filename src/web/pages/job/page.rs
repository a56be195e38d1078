//! The layout of a job's page, and its buttons.

use maud::{Markup, html};

use super::attempts::attempts;
use super::cancel::can_cancel;
use super::cards;
use super::details::details;
use super::steps::steps;
use crate::admin::JobInfo;
use crate::web::Visit;
use crate::web::link::Link;
use crate::web::pages::batches::Relations;
use crate::web::pages::frame::{self, OVERVIEW, Section, place_title};
use crate::web::pages::job_info::{badge, buttons, title};
use crate::web::pages::parts::{alert, crumb};
use crate::web::reply::Answer;

pub(super) fn page(visit: &Visit<'_>, job: &JobInfo, remark: Markup) -> Answer {
    let (title, now) = (title(job), visit.admin.now()?);
    let place = job.entry.as_ref().map(|entry| entry.place());
    let relations = Relations::of(visit, job)?;
    let recorded = job.status.as_ref().map(|_| visit.admin.client().steps(&job.id)).transpose()?;
    // A job without a status may be gone by the time that its page is drawn again.
    let come_back =
        |link: Link| if job.status.is_some() { link.with("to_job", &job.id) } else { link };
    let content = html! {
        (remark)
        @if let Some(place) = place { (crumb(&visit.place_link(place, ""), &place_title(place))) }
        header.heading {
            div.titled { h1 { (title) } (badge(job)) }
            @if visit.can_change {
                div.tools {
                    @if can_cancel(job) {
                        a.button.danger href=(visit.link("/job/cancel").with("id", &job.id)) { "Cancel job" }
                    }
                    (buttons(visit, job, come_back))
                }
            }
        }
        @if job.halts_sequence {
            (alert("bad", "Its sequence has halted, and goes on when this job succeeds or is skipped."))
        }
        @if job.is_kept { (alert("warn", "This job is kept. It will run after all if what failed is retried.")) }
        div.columns {
            div {
                (relations.waits_for(visit))
                (cards::progress(job, now))
                (cards::outcome(job))
                (steps(visit, &recorded.unwrap_or_default(), now))
                (cards::arguments(visit, job))
                (attempts(visit, job, now))
                (relations.followers(visit))
            }
            section.card { header { h2 { "Details" } } (details(visit, job, now)) }
        }
        (relations.picture(visit))
    };
    // Finding a job that has no status takes a search, which is not for every few seconds.
    let frame = if job.status.is_some() { frame::live_page } else { frame::page };
    frame(visit, place.map_or(OVERVIEW, Section::of), &title, content)
}
