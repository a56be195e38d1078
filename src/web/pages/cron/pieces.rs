//! What the list of cron entries and an entry's own page both show.

use std::time::SystemTime;

use maud::{Markup, html};

use crate::admin::CronInfo;
use crate::web::Visit;
use crate::web::format::counted;
use crate::web::link::Link;
use crate::web::pages::icons;
use crate::web::pages::parts::quoted;

pub(super) fn entry_link(visit: &Visit<'_>, path: &str, name: &str) -> Link {
    visit.link(&format!("/cron/{path}")).with("name", name)
}

pub(super) fn badges(entry: &CronInfo, now: SystemTime) -> Markup {
    html! {
        div.badges {
            @if entry.is_paused {
                span.badge.dot.warn { "Paused" }
            } @else if entry.problem.is_some() {
                span.badge.dot.bad { "Failing" }
            } @else if entry.is_overdue(now) {
                span.badge.dot.bad { "Overdue" }
            }
            span.badge {
                @if entry.is_stored { "In Redis" } @else {
                    "In code, " (counted(entry.nodes as u64, "node"))
                }
            }
        }
    }
}

/// `come_back` adds to a button's URL what it takes to return to this page.
pub(super) fn buttons(
    visit: &Visit<'_>,
    entry: &CronInfo,
    is_small: bool,
    come_back: impl Fn(Link) -> Link,
) -> Markup {
    let action = |path| come_back(entry_link(visit, path, &entry.name));
    let (path, label) = if entry.is_paused { ("resume", "Resume") } else { ("pause", "Pause") };
    html! {
        form method="post" action=(action("run")) { button.small[is_small] { "Run now" } }
        form method="post" action=(action(path)) {
            button.small[is_small].primary[entry.is_paused] data-switch { (label) }
        }
    }
}

/// Word of the last change.
pub(super) fn notice(visit: &Visit<'_>, is_known: impl Fn(&str) -> bool) -> Markup {
    let entry = quoted(visit.params.get("name"), is_known).unwrap_or("the entry".to_owned());
    let sentence = match visit.params.get("done").unwrap_or_default() {
        "cron-saved" => format!("Saved {entry}."),
        "cron-paused" => format!("Paused {entry}. Its ticks are passed over until it is resumed."),
        "cron-resumed" => format!("Resumed {entry}."),
        "cron-run" => format!("Enqueued the job of {entry}."),
        "cron-duplicate" => format!("The job of {entry} is unique, and is there already."),
        "cron-removed" => format!("Removed {entry}."),
        _ => return html! {},
    };
    html! { p.notice role="status" { (icons::TICK) span { (sentence) } } }
}

pub(super) const OVERDUE: &str = "A tick is overdue. Stored entries are served by running nodes \
                                  that were built with the cron feature.";
