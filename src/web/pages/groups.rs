//! A queue's groups, and one group: why its jobs wait, and its limits.

use http::StatusCode;
use maud::{Markup, html};

use super::frame::{self, QUEUES};
use super::icons;
use super::limit_forms::{LimitForms, refused};
use super::paging::{self, PAGE_ROWS};
use super::parts::{NAME_CHARS, blank, crumb, group_exists, heading, no_match, search_box};
use super::queues::{period, reason};
use crate::admin::{GroupInfo, GroupState, Groups, Place, QueueState};
use crate::web::Visit;
use crate::web::format::{clip, counted, duration, number};
use crate::web::link::Link;
use crate::web::reply::{self, Answer, Problem};

pub(in crate::web) fn groups(visit: &Visit<'_>) -> Answer {
    let (queue, text) = (visit.params.required("name")?, visit.params.search());
    let page = paging::read(visit, |from| visit.admin.browse_groups(queue, text, from, PAGE_ROWS))?;
    let (all, list) = (visit.admin.groups(queue, 0)?, visit.group_link(queue, None, ""));
    let subtitle = format!(
        "{} with jobs waiting. Those that are paused or held come first.",
        counted(all.waiting, "group")
    );
    let search =
        search_box(visit, &visit.link("/queue/groups"), Some(("name", queue)), "Search by key");
    let title = format!("Groups of {}", clip(queue, NAME_CHARS));
    let content = html! {
        (crumb(&visit.queue_link(queue), &clip(queue, NAME_CHARS)))
        (heading(&title, &subtitle, search))
        (queue_obstacle(visit, queue)?)
        @if visit.can_change { (limits_of_each(visit, queue, &all, None)) }
        section.card {
            @if page.entries.is_empty() && !text.is_empty() { (no_match(text, &list)) }
            @else { (table(visit, queue, &page.entries, page.range.start)) }
        }
        (paging::pager(&list.searching(text), &page))
    };
    frame::searchable_page(visit, QUEUES, &title, content)
}

pub(in crate::web) fn group(visit: &Visit<'_>) -> Answer {
    let (queue, key) = (visit.params.required("name")?, visit.params.required("group")?);
    let group = visit.admin.group(queue, key)?;
    if !group_exists(&group) {
        return absent(visit, queue, key);
    }
    let jobs = |rest| visit.place_link(&Place::queue(queue), rest).with("group", key);
    let content = html! {
        (crumb(&visit.group_link(queue, None, ""), &format!("Groups of {}", clip(queue, NAME_CHARS))))
        header.heading {
            div {
                div.titled { h1 { (clip(key, 255)) } div.badges { (badges(&group)) } }
                p { (why(&group)) }
            }
            div.tools {
                @if group.size > 0 { a.button href=(jobs("")) { "Its jobs" } }
                @if group.blocked > 0 {
                    a.button href=(visit.place_link(&Place::blocked(queue), "").with("group", key)) { "Its blocked jobs" }
                }
                @if visit.can_change {
                    @if group.hold.is_some() {
                        form #lift method="post" action=(visit.group_link(queue, Some(key), "/lift")) {
                            button { "Lift the hold" }
                        }
                    }
                    (switch(visit, queue, &group, None))
                    @if group.size + group.blocked > 0 { a.button.danger href=(jobs("/delete-all")) { "Delete its jobs" } }
                }
            }
        }
        (queue_obstacle(visit, queue)?)
        section.tiles {
            @for (label, value) in figures(&group) { div { span { (label) } strong { (value) } } }
        }
        @if visit.can_change { (own_limits(visit, queue, &group, None)) }
    };
    frame::live_page(visit, QUEUES, &clip(key, NAME_CHARS), content)
}

/// It stays live, since the group's next job brings it back.
fn absent(visit: &Visit<'_>, queue: &str, key: &str) -> Answer {
    let advice = html! {
        p { "In this queue, no waiting, running or blocked job and no setting has the key “" (clip(key, 255)) "”." }
        a.button href=(visit.group_link(queue, None, "").searching(key.trim())) { "Search for similar keys" }
    };
    let content = html! { section.card { (blank(icons::LENS, "There is no such group", advice)) } };
    reply::with_status(
        StatusCode::NOT_FOUND,
        frame::live_page(visit, QUEUES, "No such group", content),
    )
}

pub(in crate::web) fn refuse_group_limit(visit: &Visit<'_>, reason: &str) -> Answer {
    let (queue, key) = (visit.params.required("name")?, visit.params.get("group"));
    let forms = match key {
        Some(key) => own_limits(visit, queue, &visit.admin.group(queue, key)?, Some(reason)),
        None => limits_of_each(visit, queue, &visit.admin.groups(queue, 0)?, Some(reason)),
    };
    let back = crumb(&visit.group_link(queue, key, ""), &clip(key.unwrap_or("Groups"), NAME_CHARS));
    refused(visit, back, forms)
}

/// What stops every group alike.
fn queue_obstacle(visit: &Visit<'_>, queue: &str) -> Result<Markup, Problem> {
    let queue = visit.admin.queue(queue)?.filter(|queue| queue.needs_attention());
    let reason = queue.filter(|queue| queue.state != QueueState::Behind).as_ref().and_then(reason);
    Ok(html! {
        @if let Some(reason) = reason { p.notice.warn { (icons::WARNING) span { "The queue " (reason) } } }
    })
}

fn table(visit: &Visit<'_>, queue: &str, groups: &[GroupInfo], offset: u64) -> Markup {
    if groups.is_empty() {
        let advice = html! {
            p { "A group, such as a tenant, appears with its first job. To try one:" }
            pre { "reverk enqueue Greet '[\"Ada\"]' --group acme" }
        };
        return blank(QUEUES.icon, "No group has jobs or settings", advice);
    }
    html! {
        table.queues {
            thead { tr {
                th { "Group" } th { "State" }
                @for label in ["Waiting", "Latency", "Busy", "Blocked"] { th.number { (label) } }
                @if visit.can_change { th aria-label="Actions" {} }
            } }
            tbody {
                @for group in groups {
                    @let link = visit.group_link(queue, Some(&group.key), "");
                    tr data-key=(link) {
                        td.lead { a.name href=(link) { (clip(&group.key, NAME_CHARS)) } }
                        td.state { div.badges { (badges(group)) } }
                        @for (label, value) in figures(group) {
                            td.number data-label=(label) { (value) }
                        }
                        @if visit.can_change { td.actions { (switch(visit, queue, group, Some(offset))) } }
                    }
                }
            }
        }
    }
}

fn figures(group: &GroupInfo) -> [(&'static str, String); 4] {
    [
        ("Waiting", number(group.size)),
        ("Latency", if group.size == 0 { "–".to_owned() } else { duration(group.latency) }),
        ("Busy", number(group.busy)),
        ("Blocked", number(group.blocked)),
    ]
}

fn badges(group: &GroupInfo) -> Markup {
    let (word, tone) = match group.state {
        GroupState::Paused => ("Paused", "warn"),
        GroupState::Held => ("Held back", "warn"),
        GroupState::Empty => ("Empty", ""),
        GroupState::Full => ("At its limit", ""),
        GroupState::RateLimited => ("At its rate", ""),
        GroupState::QueuePaused => ("Queue paused", "warn"),
        GroupState::QueueFull => ("Queue at its limit", ""),
        GroupState::QueueRateLimited => ("Queue at its rate", ""),
        GroupState::Ready => ("Ready", "good"),
    };
    let hold = group.hold.filter(|_| group.state == GroupState::Held);
    html! {
        span.badge.dot.(tone) { (word) @if let Some(hold) = hold { " for " (duration(hold)) } }
        @if let Some(limit) = group.limit { span.badge { (number(limit.into())) " at once" } }
        @if let Some(rate) = group.rate_limit {
            span.badge { (number(rate.jobs().into())) " per " (period(rate.period())) }
        }
        @if group.weight > 1 { span.badge { (number(group.weight.into())) " in a turn" } }
    }
}

fn why(group: &GroupInfo) -> String {
    let wait = duration(group.wait.unwrap_or_default());
    let reason = match group.state {
        GroupState::Paused => "An operator has paused this group.",
        GroupState::Held => "A handler has held this group back, as after a 429.",
        GroupState::Empty => "This group has no job waiting.",
        GroupState::Full => "This group has as many jobs under way as it may.",
        GroupState::RateLimited => {
            return format!("Its rate limit lets the next job start in {wait}.");
        }
        GroupState::QueuePaused => "Its queue is paused.",
        GroupState::QueueFull => {
            "Its queue has as many jobs under way as the queue's own limit allows."
        }
        GroupState::QueueRateLimited => {
            "Its queue has started as many jobs as the queue's own rate limit allows."
        }
        GroupState::Ready => "This group waits only for its turn and a free thread.",
    };
    reason.to_owned()
}

/// With an offset, it is in a row of the list, and leads back there.
fn switch(visit: &Visit<'_>, queue: &str, group: &GroupInfo, offset: Option<u64>) -> Markup {
    let is_paused = group.state == GroupState::Paused;
    let (path, label) = if is_paused { ("/resume", "Resume") } else { ("/pause", "Pause") };
    let come_back = |link: Link, offset| {
        link.with("from", "groups").searching(visit.params.search()).at(offset)
    };
    let action =
        offset.into_iter().fold(visit.group_link(queue, Some(&group.key), path), come_back);
    html! {
        form method="post" action=(action) {
            button.small[offset.is_some()].primary[is_paused] data-switch
                aria-label={ (label) " " (clip(&group.key, NAME_CHARS)) } { (label) }
        }
    }
}

fn limits_of_each(visit: &Visit<'_>, queue: &str, all: &Groups, refusal: Option<&str>) -> Markup {
    let forms = LimitForms {
        visit,
        action: &|path| visit.group_link(queue, None, path),
        reach: "For each group",
        if_empty: ("no limit", "Any"),
        limit: all.limit,
        rate: all.rate_limit,
        weight: None,
    };
    forms.render(refusal)
}

fn own_limits(visit: &Visit<'_>, queue: &str, group: &GroupInfo, refusal: Option<&str>) -> Markup {
    let forms = LimitForms {
        visit,
        action: &|path| visit.group_link(queue, Some(&group.key), path),
        reach: "Its own",
        if_empty: ("that of each group", "Shared"),
        limit: group.limit.filter(|_| group.has_own_limit),
        rate: group.rate_limit.filter(|_| group.has_own_rate_limit),
        weight: Some(group.weight),
    };
    forms.render(refusal)
}
