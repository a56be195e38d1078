//! What surrounds every page: the document, the navigation, and word of the last change.

use std::time::SystemTime;

use http::StatusCode;
use maud::{DOCTYPE, Markup, html};

use super::icons::{self, Icon};
use super::parts::{NAME_CHARS, blank, id_box};
use crate::admin::{Place, Totals};
use crate::web::format::{clip, number, utc};
use crate::web::reply::{self, Answer, Problem, Reply};
use crate::web::{Visit, assets};

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Section {
    pub title: &'static str,
    pub path: &'static str,
    pub icon: Icon,
    /// Names the element that holds its count.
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
const BLOCKED: Section = section("Blocked", "/blocked", icons::HOURGLASS, Some("blocked"));
const SCHEDULED: Section = section("Scheduled", "/scheduled", icons::CLOCK, Some("scheduled"));
const RETRIES: Section = section("Retries", "/retries", icons::AGAIN, Some("retry"));
const DEAD: Section = section("Dead", "/dead", icons::CROSSED, Some("dead"));
pub(super) const BATCHES: Section = section("Batches", "/batches", icons::BOXES, None);
pub(super) const SEQUENCES: Section = section("Sequences", "/sequences", icons::CHAIN, None);
pub(super) const HISTORY: Section = section("History", "/history", icons::LABEL, None);
pub(super) const CLASSES: Section = section("Classes", "/classes", icons::BARS, None);
pub(super) const CRON: Section = section("Cron", "/cron", icons::CALENDAR, None);
pub(super) const SHARDS: Section = section("Shards", "/shards", icons::GRID, None);

impl Section {
    pub fn of(place: &Place) -> Self {
        match place {
            Place::Queue(_) => QUEUES,
            Place::Blocked(_) => BLOCKED,
            Place::Scheduled => SCHEDULED,
            Place::Retry => RETRIES,
            Place::Dead => DEAD,
        }
    }
}

pub(super) fn place_title(place: &Place) -> String {
    match place {
        Place::Queue(name) => clip(name, NAME_CHARS),
        set => Section::of(set).title.to_owned(),
    }
}

/// How a page keeps from misleading someone who leaves it open. `live.js` does the work.
#[derive(Clone, Copy)]
enum Upkeep {
    /// It is read again and again, and patched in place.
    Live(SystemTime),
    /// It stays as it was read, but for its parts marked `data-live`, and says how old it is.
    Snapshot(SystemTime),
    /// It reports a failure, and is read again until that has passed.
    Retry,
    /// It shows nothing that could go out of date.
    None,
}

/// A page that holds still, as a list of jobs to choose from must.
pub(super) fn page(visit: &Visit<'_>, section: Section, title: &str, content: Markup) -> Answer {
    let (totals, upkeep) = (visit.admin.totals()?, Upkeep::Snapshot(visit.admin.now()?));
    let body =
        body(visit, Some((section, &totals)), upkeep, html! { (missing_shards(visit)) (content) });
    Ok(reply::html(StatusCode::OK, document(visit, title, upkeep, body)))
}

/// A page with nothing on it that could go out of date unseen.
pub(super) fn plain_page(
    visit: &Visit<'_>,
    section: Section,
    title: &str,
    content: Markup,
) -> Answer {
    let body = body(visit, Some((section, &visit.admin.totals()?)), Upkeep::None, content);
    Ok(reply::html(StatusCode::OK, document(visit, title, Upkeep::None, body)))
}

/// A page that keeps itself current. A row with a button needs an `id` or a `data-key`.
pub(super) fn live_page(
    visit: &Visit<'_>,
    section: Section,
    title: &str,
    content: Markup,
) -> Answer {
    let (totals, now) = (visit.admin.totals()?, visit.admin.now()?);
    Ok(live_page_with(visit, section, title, &totals, now, content))
}

/// A live page, but for a search, which reads too much to be made again and again.
pub(super) fn searchable_page(
    visit: &Visit<'_>,
    section: Section,
    title: &str,
    content: Markup,
) -> Answer {
    (if visit.params.search().is_empty() { live_page } else { page })(
        visit, section, title, content,
    )
}

pub(super) fn live_page_with(
    visit: &Visit<'_>,
    section: Section,
    title: &str,
    totals: &Totals,
    read_at: SystemTime,
    content: Markup,
) -> Reply {
    let upkeep = Upkeep::Live(read_at);
    let content = html! { div #page.region data-live { (missing_shards(visit)) (content) } };
    let body = body(visit, Some((section, totals)), upkeep, content);
    reply::html(StatusCode::OK, document(visit, title, upkeep, body))
}

/// The live parts of a page that otherwise holds still: the sidebar's counts, and `parts`.
pub(super) fn live_parts(visit: &Visit<'_>, parts: Markup) -> Answer {
    let sidebar = sidebar(visit, None, Some(&visit.admin.totals()?));
    Ok(reply::html(StatusCode::OK, html! { (sidebar) (parts) }))
}

pub(in crate::web) fn counts(visit: &Visit<'_>) -> Answer {
    live_parts(visit, html! {})
}

/// Asks nothing of Redis, which may be the problem.
pub(in crate::web) fn problem(visit: &Visit<'_>, problem: &Problem, is_get: bool) -> Reply {
    let may_pass = problem.status.is_server_error();
    let content = html! {
        section.card.problem {
            (blank(icons::WARNING, problem.title, html! {
                @if may_pass { pre { (clip(&problem.detail, 1000)) } }
                @else { p { (clip(&problem.detail, 1000)) } }
                @if may_pass && is_get {
                    p { "This page tries again every few seconds." }
                } @else {
                    @if may_pass {
                        p { "The change may not have been made. Check once Redis is back." }
                    }
                    a.button href=(visit.link("/")) { "Go to the overview" }
                }
            }))
        }
    };
    let upkeep = if may_pass && is_get { Upkeep::Retry } else { Upkeep::None };
    let body = body(visit, None, upkeep, content);
    reply::html(problem.status, document(visit, problem.title, upkeep, body))
}

/// It belongs to the reading below it, and so stays for as long as that does.
fn missing_shards(visit: &Visit<'_>) -> Markup {
    let missing = visit.admin.missing_shards();
    let numbers = Vec::from_iter(missing.iter().map(|it| it.shard.to_string())).join(", ");
    html! {
        @if let Some(first) = missing.first() {
            p #missing.notice.bad {
                (icons::WARNING)
                span {
                    @if missing.len() == 1 { "Shard " (numbers) " is" } @else { "Shards " (numbers) " are" }
                    " missing, so this page covers " (shards_read(visit)) " shards"
                    @if first.shard == 0 { ", and has no word from the nodes of what they run" }
                    ". " a href=(visit.link(SHARDS.path)) { "See why" }
                }
            }
        }
    }
}

fn shards_read(visit: &Visit<'_>) -> String {
    let (all, missing) = (visit.admin.shard_count(), visit.admin.missing_shards().len());
    if missing == 0 { all.to_string() } else { format!("{} of {all}", all - missing) }
}

fn document(visit: &Visit<'_>, title: &str, upkeep: Upkeep, body: Markup) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta name="color-scheme" content="light dark";
                // Without an address, a browser whose own has a fragment would only scroll.
                @if matches!(upkeep, Upkeep::Retry) {
                    noscript { meta http-equiv="refresh" content={ "5; url=" (visit.address) }; }
                }
                title { (title) " · reverk" }
                link rel="icon" href=(assets::LOGO.link(visit));
                link rel="stylesheet" href=(assets::STYLE.link(visit));
                script src=(assets::FORMS.link(visit)) {}
                script type="module" src=(assets::SCRIPT.link(visit)) {}
            }
            (body)
        }
    }
}

fn body(
    visit: &Visit<'_>,
    about: Option<(Section, &Totals)>,
    upkeep: Upkeep,
    content: Markup,
) -> Markup {
    let (section, totals) = about.unzip();
    let (mode, source, read_at) = match upkeep {
        Upkeep::Live(at) => ("live", Some(visit.address.clone()), Some(at)),
        Upkeep::Snapshot(at) => ("snapshot", Some(visit.link("/counts")), Some(at)),
        Upkeep::Retry => ("retry", Some(visit.address.clone()), None),
        Upkeep::None => ("none", None, None),
    };
    html! {
        body data-upkeep=(mode) data-source=[source] {
            (sidebar(visit, section, totals))
            main tabindex="-1" { @if about.is_some() { (super::jobs_notice::notice(visit)) (super::controls_notice::notice(visit)) } (content) }
            @if let Some(at) = read_at {
                noscript { p.age { "Read at " (utc(at)) } }
                p #age.age hidden { span {} }
            }
        }
    }
}

fn sidebar(visit: &Visit<'_>, current: Option<Section>, totals: Option<&Totals>) -> Markup {
    let count = |pick: fn(&Totals) -> u64| totals.map(pick);
    let sections = [
        (OVERVIEW, None),
        (QUEUES, count(|totals| totals.enqueued)),
        (NODES, count(|totals| totals.nodes)),
        (BLOCKED, count(|totals| totals.blocked)),
        (SCHEDULED, count(|totals| totals.scheduled)),
        (RETRIES, count(|totals| totals.retry)),
        (DEAD, count(|totals| totals.dead)),
        (BATCHES, None),
        (SEQUENCES, None),
        (HISTORY, None),
        (CLASSES, None),
        (CRON, None),
    ];
    html! {
        aside {
            a.brand href=(visit.link("/")) {
                img src=(assets::LOGO.link(visit)) alt="" width="26" height="26";
                "reverk"
            }
            (id_box(visit, ""))
            nav aria-label="Sections" {
                @for (section, count) in sections {
                    a href=(visit.link(section.path))
                        aria-current=[(current == Some(section)).then_some("page")] {
                        (section.icon)
                        (section.title)
                        @if let Some(count) = count {
                            span.count id=[section.count.map(|name| format!("count-{name}"))]
                                data-live { (number(count)) }
                        }
                    }
                }
                @if visit.admin.shard_count() > 1 {
                    a href=(visit.link(SHARDS.path))
                        aria-current=[(current == Some(SHARDS)).then_some("page")] {
                        (SHARDS.icon)
                        (SHARDS.title)
                        @if totals.is_some() { span.count #count-shards data-live { (shards_read(visit)) } }
                    }
                }
            }
            footer {
                span.badge.dot #live-state aria-live="polite" hidden {}
                @if let Some(namespace) = visit.admin.namespace() {
                    span.badge title="Namespace" { (clip(namespace, 24)) }
                }
                @if !visit.can_change { span.badge.warn { "Read-only" } }
                span.version { "v" (env!("CARGO_PKG_VERSION")) }
            }
        }
    }
}
