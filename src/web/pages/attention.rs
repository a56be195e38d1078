//! The findings, at the top of the overview.

use maud::{Markup, html};

use super::parts::NAME_CHARS;
use crate::admin::{Finding, Place, Severity, Subject};
use crate::web::Visit;
use crate::web::format::{clip, counted};
use crate::web::link::Link;

/// The others are folded away.
const SHOWN: usize = 5;
/// There may be one for each of thousands of queues.
const MOST: usize = 100;

pub(super) fn card(visit: &Visit<'_>, findings: &[Finding]) -> Markup {
    let (first, rest) = findings.split_at(findings.len().min(SHOWN));
    html! {
        @if !first.is_empty() {
            section #attention.card {
                header { h2 { "Needs attention" } }
                ul { @for finding in first { (line(visit, finding)) } }
                @if !rest.is_empty() {
                    details {
                        summary.more { (counted(rest.len() as u64, "more finding")) }
                        ul { @for finding in rest.iter().take(MOST - SHOWN) { (line(visit, finding)) } }
                        @if findings.len() > MOST { p.more { code { "reverk doctor" } " lists them all." } }
                    }
                }
            }
        }
    }
}

fn line(visit: &Visit<'_>, finding: &Finding) -> Markup {
    let (noun, name, link) = subject(visit, finding);
    let title = format!("{noun} {}", clip(name, NAME_CHARS));
    // The link may be the start of the sentence.
    let rest = finding
        .message
        .strip_prefix(name)
        .filter(|rest| rest.starts_with([' ', ':']) && link.is_some());
    html! {
        li.(if finding.severity == Severity::Problem { "bad" } else { "warn" }) data-key=(title) {
            @match link { Some(link) => a href=(link) { (title.trim_end()) }, None => b { (title) } }
            @if rest.is_none() { ": " }
            (clip(rest.unwrap_or(&finding.message), 700))
            @if let Some(remedy) = finding.remedy {
                p.remedy {
                    @for (index, piece) in remedy.split('`').enumerate() {
                        @if index % 2 == 1 { code { (piece) } } @else { (piece) }
                    }
                }
            }
        }
    }
}

/// What kind of thing a finding is about, its name, and its page.
fn subject<'a>(visit: &Visit<'_>, finding: &'a Finding) -> (&'static str, &'a str, Option<Link>) {
    let (noun, name, link): (_, &str, _) = match &finding.subject {
        Subject::Server => return ("Redis", finding.check, None),
        Subject::Shards => ("Shards", "", visit.link("/shards")),
        Subject::Nodes => ("Nodes", "", visit.link("/nodes")),
        Subject::Node(id) => ("Node", id, visit.link("/node").with("id", id)),
        Subject::Queue(name) => ("Queue", name, visit.queue_link(name)),
        Subject::Group { queue, key } => ("Group", key, visit.group_link(queue, Some(key), "")),
        Subject::Job(id) => ("Job", id, visit.id_link(id)),
        Subject::Sequence(key) => ("Sequence", key, visit.sequence_link(key)),
        Subject::Cron(name) => ("Cron entry", name, visit.link("/cron/entry").with("name", name)),
        Subject::Dead => ("Dead jobs", "", visit.place_link(&Place::Dead, "")),
    };
    (noun, name, Some(link))
}
