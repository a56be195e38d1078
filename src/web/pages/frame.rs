//! What surrounds every page: the document, the navigation, and word of the last change.

use http::StatusCode;
use maud::{DOCTYPE, Markup, html};

use super::icons::{self, Icon};
use super::parts::blank;
use crate::admin::{Place, Totals};
use crate::web::format::{clip, counted, number};
use crate::web::reply::{self, Answer, Problem, Reply};
use crate::web::{Visit, assets};

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Section {
    pub title: &'static str,
    pub path: &'static str,
    pub icon: Icon,
    /// The name of its count among the live samples.
    count: Option<&'static str>,
}

const fn section(
    title: &'static str,
    path: &'static str,
    icon: Icon,
    count: Option<&'static str>,
) -> Section {
    Section { title, path, icon, count }
}

pub(super) const OVERVIEW: Section = section("Overview", "/", icons::PULSE, None);
pub(super) const QUEUES: Section = section("Queues", "/queues", icons::STACK, Some("enqueued"));
pub(super) const NODES: Section = section("Nodes", "/nodes", icons::SERVER, Some("nodes"));
const SCHEDULED: Section = section("Scheduled", "/scheduled", icons::CLOCK, Some("scheduled"));
const RETRIES: Section = section("Retries", "/retries", icons::AGAIN, Some("retry"));
const DEAD: Section = section("Dead", "/dead", icons::CROSSED, Some("dead"));
pub(super) const CRON: Section = section("Cron", "/cron", icons::CALENDAR, None);

impl Section {
    pub fn of(place: &Place) -> Self {
        match place {
            Place::Queue(_) => QUEUES,
            Place::Scheduled => SCHEDULED,
            Place::Retry => RETRIES,
            Place::Dead => DEAD,
        }
    }
}

pub(super) fn page(visit: &Visit<'_>, section: Section, title: &str, content: Markup) -> Answer {
    Ok(page_with(visit, section, title, &visit.admin.totals()?, content))
}

pub(super) fn page_with(
    visit: &Visit<'_>,
    section: Section,
    title: &str,
    totals: &Totals,
    content: Markup,
) -> Reply {
    let content = html! { (notice(visit)) (content) };
    let sidebar = sidebar(visit, Some(section), Some(totals));
    reply::html(StatusCode::OK, document(visit, title, false, sidebar, content))
}

/// Asks nothing of Redis, which may be the problem.
pub(in crate::web) fn problem(visit: &Visit<'_>, problem: &Problem, is_get: bool) -> Reply {
    let is_down = problem.status == StatusCode::SERVICE_UNAVAILABLE;
    let content = html! {
        section.card.problem {
            (blank(icons::WARNING, problem.title, html! {
                @if is_down {
                    pre { (clip(&problem.detail, 1000)) }
                    @if is_get {
                        p { "This page tries again every five seconds." }
                    } @else {
                        p { "The change may not have been made. Check once Redis is back." }
                    }
                } @else {
                    p { (clip(&problem.detail, 1000)) }
                    a.button href=(visit.link("/")) { "Go to the overview" }
                }
            }))
        }
    };
    let sidebar = sidebar(visit, None, None);
    reply::html(problem.status, document(visit, problem.title, is_down && is_get, sidebar, content))
}

fn document(
    visit: &Visit<'_>,
    title: &str,
    reloads: bool,
    sidebar: Markup,
    content: Markup,
) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta name="color-scheme" content="light dark";
                @if reloads { meta http-equiv="refresh" content="5"; }
                title { (title) " · reverk" }
                link rel="icon" href=(assets::LOGO.link(visit));
                link rel="stylesheet" href=(assets::STYLE.link(visit));
                script type="module" src=(assets::SCRIPT.link(visit)) {}
            }
            body { (sidebar) main { (content) } }
        }
    }
}

fn sidebar(visit: &Visit<'_>, current: Option<Section>, totals: Option<&Totals>) -> Markup {
    let count = |pick: fn(&Totals) -> u64| totals.map(pick);
    let sections = [
        (OVERVIEW, None),
        (QUEUES, count(|totals| totals.enqueued)),
        (NODES, count(|totals| totals.nodes)),
        (SCHEDULED, count(|totals| totals.scheduled)),
        (RETRIES, count(|totals| totals.retry)),
        (DEAD, count(|totals| totals.dead)),
        (CRON, None),
    ];
    html! {
        aside {
            a.brand href=(visit.link("/")) {
                img src=(assets::LOGO.link(visit)) alt="" width="26" height="26";
                "reverk"
            }
            nav aria-label="Sections" {
                @for (section, count) in sections {
                    a href=(visit.link(section.path))
                        aria-current=[(current == Some(section)).then_some("page")] {
                        (section.icon)
                        (section.title)
                        @if let Some(count) = count {
                            span.count data-total=[section.count] { (number(count)) }
                        }
                    }
                }
            }
            footer {
                @if let Some(namespace) = visit.admin.namespace() {
                    span.badge title="Namespace" { (clip(namespace, 24)) }
                }
                @if !visit.can_change { span.badge.warn { "Read-only" } }
                span.version { "v" (env!("CARGO_PKG_VERSION")) }
            }
        }
    }
}

/// The URL picks from fixed sentences, so that a crafted link cannot put words on the page.
fn notice(visit: &Visit<'_>) -> Markup {
    let figure = |name| visit.params.get(name).and_then(|text| text.parse().ok()).unwrap_or(0);
    let (jobs, missed) = (counted(figure("count"), "job"), figure("missed"));
    let done = visit.params.get("done").unwrap_or_default();
    let sentence = match done {
        "enqueued" => format!("Enqueued {jobs}."),
        "deleted" => format!("Deleted {jobs}."),
        "paused" => "Paused the queue. Running jobs go on, and no new ones start.".to_owned(),
        "resumed" => "Resumed the queue.".to_owned(),
        "limited" => "Saved the limit.".to_owned(),
        "nothing" => "No job was selected.".to_owned(),
        _ => return html! {},
    };
    let is_amiss = missed > 0 || done == "nothing";
    html! {
        p.notice.warn[is_amiss] role="status" {
            (if is_amiss { icons::WARNING } else { icons::TICK })
            span {
                (sentence)
                @if missed > 0 {
                    " Skipped " (counted(missed, "job")) " that had moved on"
                    @if done == "enqueued" { " or cannot be read" }
                    "."
                }
            }
        }
    }
}
