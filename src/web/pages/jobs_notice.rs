//! Word of a change to jobs.

use maud::{Markup, html};

use super::icons;
use super::parts::quoted;
use crate::admin::Entry;
use crate::web::Visit;
use crate::web::format::{clip, counted};
use crate::web::link::Link;
use crate::web::pointer::{Pointer, is_plain};

/// Has the notice name the one job that was changed.
pub(in crate::web) fn naming(link: Link, entry: &Entry) -> Link {
    let class = entry.job().map_or("", |job| job.own_class());
    link.with("was", clip(class, 80)).with("was_id", Pointer::to(entry).id)
}

/// The URL picks from fixed sentences and gives single words, so a crafted link can say nothing else.
pub(super) fn notice(visit: &Visit<'_>) -> Markup {
    let params = &visit.params;
    let figure = |name| params.get(name).and_then(|text| text.parse().ok()).unwrap_or(0);
    let named = |noun| match quoted(params.get("id"), |_| false) {
        Some(id) => format!("the {noun} {id}"),
        None => format!("the {noun}"),
    };
    let done = params.get("done").unwrap_or_default();
    let sentence = match done {
        "enqueued" => format!("Enqueued {}.", counted(figure("count"), "job")),
        "deleted" => format!("Deleted {}.", counted(figure("count"), "job")),
        "repaired" => format!("Enqueued {} with new arguments.", counted(figure("count"), "job")),
        "job-cancelled" => format!("Cancelled {}.", named("job")),
        "batch-cancelled" => format!("Cancelled {}.", named("batch")),
        "job-ended" => "It had already ended.".to_owned(),
        "nothing" => "No job was selected.".to_owned(),
        _ => return html! {},
    };
    let remarks = [
        ("missed", "Skipped", "that had left this list."),
        ("unreadable", "Skipped", "that cannot be read."),
        ("unmet", "Did not come to", "of those counted; any that remain are listed here."),
        ("left", "Stopped with", "to go."),
    ];
    let remarks = remarks.iter().filter(|(name, ..)| figure(name) > 0);
    let remarks: String = remarks
        .map(|(name, lead, rest)| format!(" {lead} {} {rest}", counted(figure(name), "job")))
        .collect();
    let class = params.get("was").filter(|class| !class.contains(char::is_whitespace));
    let id = params.get("was_id").filter(|id| is_plain(id) && *id != "_");
    let is_amiss = !remarks.is_empty() || matches!(done, "nothing" | "job-ended");
    html! {
        p.notice.warn[is_amiss] role="status" {
            (if is_amiss { icons::WARNING } else { icons::TICK })
            span {
                (sentence) (remarks)
                @if let Some(class) = class { " " code { (clip(class, 80)) } }
                @if let Some(id) = id {
                    " " @if done != "deleted" { a href=(visit.id_link(id)) { code { (id) } } }
                    @else { code { (id) } }
                }
                @if figure("following") > 0 { " A success lets " (counted(figure("following"), "job")) " follow." }
            }
        }
    }
}
