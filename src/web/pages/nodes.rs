//! The nodes, and the jobs that they are running.

use std::time::SystemTime;

use http::StatusCode;
use maud::{Markup, html};

use super::frame::{self, NODES};
use super::json::unescaped;
use super::paging::{PAGE_ROWS, Window};
use super::parts::{self, NAME_CHARS, PREVIEW_CHARS, blank, heading, no_match, search_box};
use super::{deaths, suspects};
use crate::admin::{NodeInfo, RunningJob};
use crate::web::Visit;
use crate::web::format::{clip, counted, duration, number, relative};
use crate::web::link::Link;
use crate::web::params::contains;
use crate::web::reply::{self, Answer};

const NODES_PER_PAGE: usize = 10;
const JOBS_PER_NODE: usize = 10;
const QUEUES_PER_NODE: usize = 12;

pub(in crate::web) fn nodes(visit: &Visit<'_>) -> Answer {
    let (text, offset) = (visit.params.search(), visit.params.offset()?);
    let (mut nodes, now) = (visit.admin.nodes()?, visit.admin.now()?);
    nodes.retain(|node| is_about_node(node, text) || !running(node, text).is_empty());
    let (window, nodes) = Window::over(&nodes, offset, NODES_PER_PAGE);
    let mut deaths = visit.admin.recent_deaths()?;
    deaths.retain(|death| {
        [&death.node].into_iter().chain(&death.host).any(|name| contains(name, text))
    });
    let come_back = |link: Link| link.searching(text).at(window.offset);
    let list = visit.link("/nodes");
    let search = search_box(visit, &list, None, "Search nodes and running jobs");
    let content = html! {
        (heading("Nodes", "The processes that run jobs, and what each is doing.", search))
        @for node in nodes {
            @let jobs = running(node, text);
            section.card data-key=(node.id) {
                (summary(visit, node, now, come_back))
                (suspects::list(visit, node))
                (table(visit, &jobs[..jobs.len().min(JOBS_PER_NODE)], now))
                @if jobs.len() > JOBS_PER_NODE {
                    a.more href=(visit.link("/node").with("id", &node.id).searching(text)) {
                        "All " (counted(jobs.len() as u64, "running job")) " →"
                    }
                }
            }
        }
        @if nodes.is_empty() {
            section.card {
                @if text.is_empty() {
                    (blank(NODES.icon, "No node is running", html! {
                        p {
                            "Start a worker with this Redis and namespace, and it will show here. "
                            "Until then, jobs wait in their queues."
                        }
                    }))
                } @else {
                    (no_match(text, &list))
                }
            }
        }
        (window.pager(&list.searching(text)))
        (deaths::card(&deaths, now))
    };
    frame::live_page(visit, NODES, "Nodes", content)
}

pub(in crate::web) fn node(visit: &Visit<'_>) -> Answer {
    let (id, text) = (visit.params.required("id")?, visit.params.search());
    let node = visit.admin.nodes()?.into_iter().find(|node| node.id == id);
    let (mut deaths, now) = (visit.admin.recent_deaths()?, visit.admin.now()?);
    deaths.retain(|death| death.node == id);
    let title = if deaths.is_empty() { "Not found" } else { "It has died" };
    let deaths = deaths::card(&deaths, now);
    let Some(node) = node else { return absent(visit, id, title, deaths) };
    let jobs = running(&node, text);
    let (window, jobs) = Window::over(&jobs, visit.params.offset()?, PAGE_ROWS);
    let search = search_box(visit, &visit.link("/node"), Some(("id", id)), "Search running jobs");
    let content = html! {
        (parts::crumb(&visit.link("/nodes"), "Nodes"))
        (heading("Running jobs", "The longest-running come first.", search))
        section.card {
            (summary(visit, &node, now, |link| link.with("from", "node")))
            (suspects::list(visit, &node))
            (table(visit, jobs, now))
        }
        (window.pager(&visit.link("/node").with("id", id).searching(text)))
        (deaths)
    };
    frame::live_page(visit, NODES, &clip(id, NAME_CHARS), content)
}

/// It stays live, since a node with a fixed id may come back.
fn absent(visit: &Visit<'_>, id: &str, title: &str, deaths: Markup) -> Answer {
    let advice = html! { p { "This node is no longer registered." } };
    let content = html! {
        (parts::crumb(&visit.link("/nodes"), "Nodes"))
        header.heading { h1 { (clip(id, NAME_CHARS)) } }
        section.card { (blank(NODES.icon, title, advice)) }
        (deaths)
    };
    reply::with_status(
        StatusCode::NOT_FOUND,
        frame::live_page(visit, NODES, &clip(id, NAME_CHARS), content),
    )
}

fn is_about_node(node: &NodeInfo, text: &str) -> bool {
    let mut names = [&node.id].into_iter().chain(&node.host).chain(&node.queues);
    names.any(|name| contains(name, text))
}

/// The node's jobs that a search leaves, longest-running first.
fn running<'a>(node: &'a NodeInfo, text: &str) -> Vec<&'a RunningJob> {
    let text = if is_about_node(node, text) { "" } else { text };
    let is_match = |job: &&RunningJob| {
        [&job.id, &job.class, &unescaped(&job.args_preview, 200)]
            .into_iter()
            .any(|field| contains(field, text))
    };
    let mut jobs: Vec<_> = node.running.iter().filter(is_match).collect();
    jobs.sort_by_key(|job| job.started_at);
    jobs
}

fn summary(
    visit: &Visit<'_>,
    node: &NodeInfo,
    now: SystemTime,
    come_back: impl Fn(Link) -> Link,
) -> Markup {
    let facts = [
        node.host.as_ref().map(|host| clip(host, NAME_CHARS)),
        node.pid.map(|pid| format!("pid {pid}")),
        node.version.as_ref().map(|version| format!("v{}", clip(version, 20))),
        node.started_at
            .map(|at| format!("up {}", duration(now.duration_since(at).unwrap_or_default()))),
        Some(format!("holds {}", counted(node.held, "job"))),
    ];
    let (state, tone) = match (node.is_alive, node.is_quiet, node.asked_to_be_quiet) {
        (false, ..) => ("Dead", "bad"),
        (_, false, Some(true)) => ("Quieting", "warn"),
        (_, true, Some(false)) => ("Resuming", "warn"),
        (_, true, _) => ("Quiet", "warn"),
        (_, false, _) => ("Live", "good"),
    };
    let is_quiet = node.asked_to_be_quiet.unwrap_or(node.is_quiet);
    let (path, label) =
        if is_quiet { ("/node/unquiet", "Resume") } else { ("/node/quiet", "Quiet") };
    html! {
        header.node {
            div {
                h2 {
                    (clip(&node.id, NAME_CHARS))
                    span.badge.dot.(tone) { (state) }
                }
                p { (facts.into_iter().flatten().collect::<Vec<_>>().join(" · ")) }
                @if !node.is_alive {
                    p { "Its heartbeat has stopped. A live node will put its jobs back." }
                } @else if node.asked_to_be_quiet.is_some() {
                    p { "It will hear the request at its next heartbeat." }
                } @else if node.is_quiet {
                    p { "It finishes the jobs that it is running, and takes no more." }
                }
                div.badges {
                    @for queue in node.queues.iter().take(QUEUES_PER_NODE) {
                        (parts::queue_tag(visit, queue))
                        @if !node.is_quiet && node.paused_queues.contains(queue) {
                            span.badge.warn { "paused here" }
                        }
                    }
                    @if node.queues.len() > QUEUES_PER_NODE {
                        span.faint { "and " (node.queues.len() - QUEUES_PER_NODE) " more" }
                    }
                }
            }
            @if let Some(threads) = node.threads.filter(|_| node.is_alive) {
                label.load {
                    span {
                        b { (node.running.len()) }
                        " of " (counted(threads as u64, "thread")) " busy"
                    }
                    progress value=(node.running.len()) max=(threads) {}
                }
            }
            @if visit.can_change && node.is_alive && node.can_be_quiet {
                form method="post" action=(come_back(visit.link(path).with("id", &node.id))) {
                    button.small.primary[is_quiet] data-switch
                        aria-label={ (label) " " (clip(&node.id, NAME_CHARS)) } { (label) }
                }
            }
        }
    }
}

fn table(visit: &Visit<'_>, jobs: &[&RunningJob], now: SystemTime) -> Markup {
    html! {
        @if !jobs.is_empty() {
            table.jobs {
                thead { tr {
                    th { "Job" } th { "Progress" } th.queue { "Queue" }
                    th.number.attempts { "Attempt" } th.number.when { "Running for" }
                } }
                tbody { @for job in jobs { (row(visit, job, now)) } }
            }
        }
    }
}

fn row(visit: &Visit<'_>, job: &RunningJob, now: SystemTime) -> Markup {
    html! {
        tr data-key=(clip(&job.id, NAME_CHARS)) {
            td.lead {
                span.name {
                    @if job.is_stuck {
                        span.badge.bad title="It has run on past its timeout" tabindex="0" { "Stuck" } " "
                    }
                    a.name href=(visit.link("/job").with("id", clip(&job.id, 255))) {
                        (clip(&job.class, NAME_CHARS))
                    }
                }
                (parts::args_preview(&job.args_preview))
                code.preview { (clip(&job.id, NAME_CHARS)) }
            }
            @let is_silent = job.check_in.is_none() && job.progress.is_none();
            td.wide.vacant[is_silent] {
                @if let Some(progress) = &job.progress { (parts::progress_bar(progress)) }
                @if let Some(check_in) = &job.check_in {
                    span.message { (clip(&check_in.message, PREVIEW_CHARS)) }
                    span.preview { "checked in " (relative(check_in.at, now)) }
                } @else if is_silent { (parts::nothing()) }
            }
            td data-label="Queue" { (parts::queue_tag(visit, &job.queue)) }
            td.number data-label="Attempt" { (number(job.attempt.into())) }
            td.number data-label="Running for" {
                (duration(now.duration_since(job.started_at).unwrap_or_default()))
            }
        }
    }
}
