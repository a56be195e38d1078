//! The list of queues, and how one's state is put.

use std::time::Duration;

use maud::{Markup, html};

use super::frame::{self, QUEUES};
use super::paging::{PAGE_ROWS, Window};
use super::parts::{NAME_CHARS, blank, heading, no_match, search_box};
use crate::admin::{Overview, Place, QueueInfo, QueueState};
use crate::web::Visit;
use crate::web::format::{clip, counted, duration, number};
use crate::web::link::Link;
use crate::web::params::contains;
use crate::web::reply::Answer;

pub(in crate::web) fn queues(visit: &Visit<'_>) -> Answer {
    let (text, offset) = (visit.params.search(), visit.params.offset()?);
    let Overview { read_at, totals, mut queues, .. } = visit.admin.overview()?;
    queues.retain(|queue| contains(&queue.name, text));
    queues.sort_by_key(QueueInfo::attention_order);
    let (window, queues) = Window::over(&queues, offset, PAGE_ROWS);
    let list = visit.link("/queues");
    let search = search_box(visit, &list, None, "Search by name");
    let come_back = |link: Link| link.with("from", "queues").searching(text).at(window.offset);
    let content = html! {
        (heading("Queues", "Jobs that wait for a free thread. What needs attention comes first.", search))
        section.card {
            @if queues.is_empty() && !text.is_empty() {
                (no_match(text, &list))
            } @else {
                (table(visit, queues, come_back))
            }
        }
        (window.pager(&list.searching(text)))
    };
    Ok(frame::live_page_with(visit, QUEUES, "Queues", &totals, read_at, content))
}

/// `come_back` adds to a button's URL what it takes to return to this page.
pub(super) fn table(
    visit: &Visit<'_>,
    queues: &[QueueInfo],
    come_back: impl Fn(Link) -> Link,
) -> Markup {
    if queues.is_empty() {
        let advice = html! {
            p { "A queue appears with its first job. To try one:" }
            pre { "reverk enqueue Greet '[\"Ada\"]'" }
        };
        return blank(QUEUES.icon, "No queues yet", advice);
    }
    html! {
        table.queues {
            thead { tr {
                th { "Queue" } th { "State" }
                @for label in ["Waiting", "Latency", "Busy", "Blocked", "Processed", "Failed"] {
                    th.number { (label) }
                }
                @if visit.can_change { th aria-label="Actions" {} }
            } }
            tbody {
                @for queue in queues {
                    tr.unused[queue.state == QueueState::Unused] data-queue=(queue.name) data-key=(queue.name) {
                        td.lead {
                            a.name href=(visit.queue_link(&queue.name)) {
                                (clip(&queue.name, NAME_CHARS))
                            }
                        }
                        td.state {
                            div.badges { (badges(queue)) }
                            @if let Some(problem) = &queue.problem { p.why { (clip(problem, 300)) } }
                        }
                        @for (label, value) in figures(queue) {
                            td.number data-label=(label) { (value) }
                        }
                        @if visit.can_change {
                            td.actions { (switch(visit, queue, true, &come_back)) }
                        }
                    }
                }
            }
        }
    }
}

pub(in crate::web) fn figures(queue: &QueueInfo) -> [(&'static str, String); 6] {
    [
        ("Waiting", number(queue.size)),
        ("Latency", if queue.size == 0 { "–".to_owned() } else { duration(queue.latency) }),
        ("Busy", number(queue.busy)),
        ("Blocked", number(queue.blocked)),
        ("Processed", number(queue.processed)),
        ("Failed", number(queue.failed)),
    ]
}

pub(super) fn badges(queue: &QueueInfo) -> Markup {
    let (word, tone) = match queue.state {
        QueueState::Broken => ("Broken", "bad"),
        QueueState::Unused => ("Never used", ""),
        QueueState::Paused => ("Paused", "warn"),
        QueueState::Stopped => ("Stopped", "warn"),
        QueueState::Unserved => ("No node", if queue.size > 0 { "bad" } else { "" }),
        QueueState::Behind => ("Behind", "warn"),
        QueueState::Active => ("Active", "good"),
    };
    html! {
        span.badge.dot.(tone) { (word) }
        @if queue.is_paused && queue.state != QueueState::Paused { span.badge { "Paused" } }
        @if let Some(limit) = queue.limit { span.badge { (number(limit.into())) " at once" } }
        @if let Some(rate) = queue.rate_limit {
            span.badge { (number(rate.jobs().into())) " per " (period(rate.period())) }
        }
    }
}

/// The state as the rest of a sentence about the queue, unless all is well.
pub(super) fn reason(queue: &QueueInfo) -> Option<String> {
    let waiting = match queue.size {
        0 => "no job waiting".to_owned(),
        size => {
            format!("{} waiting, the next for {}", counted(size, "job"), duration(queue.latency))
        }
    };
    Some(match queue.state {
        QueueState::Broken => format!("is broken. {}", clip(queue.problem.as_deref()?, 300)),
        QueueState::Unused => "has never had a job or a node: is it spelled right? Unless one \
                               comes, its settings go 30 days after the last was made."
            .to_owned(),
        QueueState::Paused => format!("is paused, with {waiting}."),
        QueueState::Stopped => format!("has a limit of 0, with {waiting}."),
        QueueState::Unserved => format!("has {waiting}, and no live node takes from it."),
        QueueState::Behind => format!("has {waiting}."),
        QueueState::Active => return None,
    })
}

/// In the largest unit that loses nothing, so that a form can send it back.
pub(super) fn period(length: Duration) -> String {
    let units = [(86_400_000, "d"), (3_600_000, "h"), (60_000, "m")];
    match units.into_iter().find(|(millis, _)| length.as_millis().is_multiple_of(*millis)) {
        Some((millis, unit)) => format!("{}{unit}", length.as_millis() / millis),
        None => format!("{}s", length.as_secs_f64()),
    }
}

pub(super) fn switch(
    visit: &Visit<'_>,
    queue: &QueueInfo,
    is_small: bool,
    come_back: impl Fn(Link) -> Link,
) -> Markup {
    let (path, label) = if queue.is_paused { ("/resume", "Resume") } else { ("/pause", "Pause") };
    html! {
        form method="post" action=(come_back(visit.place_link(&Place::queue(&queue.name), path))) {
            button.small[is_small].primary[queue.is_paused] data-switch
                aria-label={ (label) " " (clip(&queue.name, NAME_CHARS)) } { (label) }
        }
    }
}
