//! The facts beside a job's page.

use std::time::SystemTime;

use maud::{Markup, html};

use crate::Status;
use crate::admin::{JobInfo, Place};
use crate::web::Visit;
use crate::web::format::{clip, number, relative, utc};
use crate::web::pages::parts::{self, NAME_CHARS};

/// Of tags, and of metadata.
const MOST_SHOWN: usize = 20;

pub(super) fn details(visit: &Visit<'_>, info: &JobInfo, now: SystemTime) -> Markup {
    let (job, status, running) = (info.job.as_ref(), info.status.as_ref(), info.running.as_ref());
    let time = |label: &str, at: Option<SystemTime>| {
        html! { @if let Some(at) = at { dt { (label) } dd { (relative(at, now)) small { (utc(at)) } } } }
    };
    let sequence =
        job.and_then(|job| job.sequence.as_deref()).or(status.and_then(Status::sequence));
    let node = running.map(|run| &*run.node).or(status.and_then(Status::node));
    html! {
        dl {
            dt { "Id" }
            dd {
                code { (clip(&info.id, NAME_CHARS)) }
                @if info.id.len() <= 255 { small { a href=(visit.id_link(&info.id)) { "Lasting link" } } }
            }
            @if let Some(queue) = info.queue().or(running.map(|run| &*run.queue)) {
                dt { "Queue" } dd { (parts::queue_tag(visit, queue)) }
            }
            @if let Some(batch) = &info.batch {
                dt { "Batch" } dd { a href=(visit.batch_link(batch)) { code { (clip(batch, NAME_CHARS)) } } }
            }
            @if let Some(key) = sequence { dt { "Sequence" } dd { (parts::sequence_link(visit, key)) } }
            @if let Some(node) = node { dt { "Node" } dd { (parts::node_link(visit, node)) } }
            @if let Some(run) = running { dt { "Attempt" } dd { (run.attempt) } }
            @if let Some(job) = job {
                @if let Some(key) = &job.group {
                    dt { "Group" }
                    dd { a.tag href=(visit.group_link(&job.queue, Some(key), "")) { (clip(key, NAME_CHARS)) } }
                }
                @if !job.tags.is_empty() {
                    dt { "Tags" }
                    dd.badges { @for tag in job.tags.iter().take(MOST_SHOWN) { (parts::tag(visit, job, tag, NAME_CHARS)) } }
                }
                @if job.wrapped_class.is_some() { dt { "Wrapper" } dd { (clip(&job.class, NAME_CHARS)) } }
                dt { "Failures" } dd { (number(job.failures.into())) }
                dt { "Retry limit" } dd { (number(job.retry_limit.into())) }
            }
            (time("Created", job.and_then(|job| job.created_at).or(status.and_then(Status::created_at))))
            (time("Enqueued", job.and_then(|job| job.enqueued_at)))
            (time("Last failed", job.and_then(|job| job.failed_at)))
            (time("Started", running.map(|run| run.started_at)))
            @if let Some(entry) = &info.entry {
                @match entry.place() {
                    Place::Queue(_) => { dt { "Position" } dd { (number(entry.offset() + 1)) } },
                    place => (time(parts::time_label(place), entry.at())),
                }
                @if visit.admin.shard_count() > 1 { dt { "Shard" } dd { (entry.shard()) } }
            } @else {
                (time("Ended", status.and_then(Status::ended_at)))
            }
            @for (key, value) in job.into_iter().flat_map(|job| &job.meta).take(MOST_SHOWN) {
                dt { code { (clip(key, NAME_CHARS)) } } dd { code { (clip(value, 200)) } }
            }
        }
    }
}
