//! Word of what a queue's or a node's button did.

use maud::{Markup, html};

use super::icons;
use super::parts::{group_exists, quoted};
use crate::web::Visit;

/// The URL picks from fixed sentences, so that a crafted link cannot put words on the page.
pub(super) fn notice(visit: &Visit<'_>) -> Markup {
    let Visit { admin, params, .. } = visit;
    let named = |noun: &str, own_field, is_known: &dyn Fn(&str) -> bool| {
        let name = quoted(params.get("subject").or(params.get(own_field)), is_known);
        name.map_or_else(|| format!("the {noun}"), |name| format!("the {noun} {name}"))
    };
    let node = || {
        named("node", "id", &|id| {
            admin.nodes().is_ok_and(|all| all.iter().any(|node| node.id == id))
        })
    };
    let queue = || named("queue", "name", &|name| matches!(admin.queue(name), Ok(Some(_))));
    let group = || match params.get("subject").or(params.get("group")) {
        Some(_) => named("group", "group", &|key| {
            admin
                .group(params.get("name").unwrap_or_default(), key)
                .is_ok_and(|it| group_exists(&it))
        }),
        None => "each group".to_owned(),
    };
    let done = visit.params.get("done").unwrap_or_default();
    let sentence = match done {
        "paused" => format!("Paused {}. Running jobs go on, and no new ones start.", queue()),
        "resumed" => format!("Resumed {}.", queue()),
        "limited" => format!("Saved the limit of {}.", queue()),
        "stopped" => format!("Saved a limit of 0, so no job of {} will start.", queue()),
        "group-paused" => format!("Paused {}. Running jobs go on, and no new ones start.", group()),
        "group-resumed" => format!("Resumed {}.", group()),
        "group-limited" => format!("Saved the limit of {}.", group()),
        "group-stopped" => format!("Saved a limit of 0, so no job of {} will start.", group()),
        "group-weighted" => format!("Saved the weight of {}.", group()),
        "hold-lifted" => format!("Lifted the hold on {}.", group()),
        "removed" => format!("Removed {}.", queue()),
        "absent" => "There was no such queue.".to_owned(),
        "quieted" => format!("Asked {} to finish its jobs and take no more.", node()),
        "unquieted" => format!("Asked {} to take jobs again.", node()),
        "departed" => "That node is no longer alive.".to_owned(),
        _ => return html! {},
    };
    let is_amiss = matches!(done, "stopped" | "group-stopped" | "absent" | "departed");
    html! {
        p.notice.warn[is_amiss] role="status" {
            (if is_amiss { icons::WARNING } else { icons::TICK }) span { (sentence) }
        }
    }
}
