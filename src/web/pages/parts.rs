//! Pieces that several pages use.

use std::time::SystemTime;

use maud::{Markup, html};

use super::icons::{self, Icon};
use super::json::unescaped;
use crate::admin::{GroupInfo, GroupState, Place};
use crate::web::Visit;
use crate::web::format::{clip, number, relative, utc};
use crate::web::link::Link;
use crate::{JobRecord, Progress};

pub(super) const NAME_CHARS: usize = 80;
pub(super) const PREVIEW_CHARS: usize = 140;

/// Longer arguments would not fit in a form once they are percent-encoded.
pub(super) const MAX_ARGS_BYTES: usize = 20_000;

pub(super) fn heading(title: &str, subtitle: &str, tools: Markup) -> Markup {
    html! {
        header.heading {
            div { h1 { (title) } p { (subtitle) } }
            div.tools { (tools) }
        }
    }
}

pub(super) fn crumb(link: &Link, label: &str) -> Markup {
    html! { a.crumb href=(link) { "← " (label) } }
}

/// What stands where there is nothing to list.
pub(super) fn blank(icon: Icon, title: &str, advice: Markup) -> Markup {
    html! { div.blank { span.emblem { (icon) } h2 { (title) } (advice) } }
}

pub(super) fn no_match(text: &str, everything: &Link) -> Markup {
    let advice = html! {
        p { "Nothing here contains “" (clip(text, NAME_CHARS)) "”." }
        a.button href=(everything) { "Clear the search" }
    };
    blank(icons::LENS, "No match", advice)
}

/// A browser drops the query of a GET form's action, so `subject` carries what it named.
pub(super) fn search_box(
    visit: &Visit<'_>,
    action: &Link,
    subject: Option<(&str, &str)>,
    hint: &str,
) -> Markup {
    html! {
        form.search action=(action) role="search" {
            @if let Some((name, value)) = subject { input type="hidden" name=(name) value=(value); }
            (icons::LENS)
            input type="search" name="q" value=(visit.params.search()) placeholder=(hint)
                aria-label=(hint) maxlength="200";
        }
    }
}

pub(super) fn id_box(visit: &Visit<'_>, id: &str) -> Markup {
    html! {
        form.search.by-id action=(visit.link("/find")) role="search" {
            (icons::LENS)
            input type="search" name="id" value=(id) placeholder="Job id or tag"
                aria-label="Find a job by its id or a tag" required;
        }
    }
}

pub(super) fn moment(at: Option<SystemTime>, now: SystemTime) -> Markup {
    html! {
        @match at {
            Some(at) => span.moment title=(utc(at)) tabindex="0" { (relative(at, now)) },
            None => (nothing()),
        }
    }
}

pub(super) fn nothing() -> Markup {
    html! { span.faint { "–" } }
}

pub(super) fn queue_tag(visit: &Visit<'_>, name: &str) -> Markup {
    html! {
        // No node of ours serves a longer name, and a link would have to hold all of it.
        @if (1..=255).contains(&name.len()) {
            a.tag href=(visit.queue_link(name)) title=(clip(name, 255)) { (clip(name, NAME_CHARS)) }
        } @else {
            span.tag { (clip(name, NAME_CHARS)) }
        }
    }
}

pub(super) fn sequence_link(visit: &Visit<'_>, key: &str) -> Markup {
    html! {
        @if key.len() <= 255 { a.tag href=(visit.sequence_link(key)) { (clip(key, NAME_CHARS)) } }
        @else { span.tag { (clip(key, NAME_CHARS)) } }
    }
}

pub(super) fn id_link(visit: &Visit<'_>, id: &str) -> Markup {
    html! { a href=(visit.id_link(id)) { code { (clip(id, NAME_CHARS)) } } }
}

pub(super) fn node_link(visit: &Visit<'_>, id: &str) -> Markup {
    html! { a href=(visit.link("/node").with("id", id)) { (clip(id, NAME_CHARS)) } }
}

/// Only a tracked job's tags have a history. Sidekiq's jobs have tags too.
pub(super) fn tag(visit: &Visit<'_>, job: &JobRecord, tag: &str, most_chars: usize) -> Markup {
    html! {
        @if job.is_tracked && tag.len() <= 255 { a.tag href=(visit.tag_link(tag)) { (clip(tag, most_chars)) } }
        @else { span.tag { (clip(tag, most_chars)) } }
    }
}

/// The word for putting a job of this place into its queue now.
pub(super) fn retry_verb(place: &Place) -> Option<&'static str> {
    match place {
        Place::Queue(_) | Place::Blocked(_) => None,
        Place::Scheduled => Some("Enqueue"),
        Place::Retry | Place::Dead => Some("Retry"),
    }
}

/// What the time of a job in this place stands for.
pub(super) fn time_label(place: &Place) -> &'static str {
    match place {
        Place::Queue(_) => "Enqueued",
        Place::Blocked(_) => "Blocked",
        Place::Scheduled => "Due",
        Place::Retry => "Next try",
        Place::Dead => "Died",
    }
}

pub(super) fn alert(tone: &str, text: &str) -> Markup {
    html! { p class={ "notice " (tone) } role="alert" { (icons::WARNING) span { (clip(text, 700)) } } }
}

/// A name from the URL, for a notice. It must be one word, or known to Redis, so that a crafted
/// link cannot put sentences on the page.
pub(super) fn quoted(name: Option<&str>, is_known: impl Fn(&str) -> bool) -> Option<String> {
    let name = name.filter(|name| !name.contains(char::is_whitespace) || is_known(name))?;
    Some(format!("“{}”", clip(name, NAME_CHARS)))
}

/// The start of a job's arguments, on one line.
pub(super) fn args_preview(json: &str) -> Markup {
    html! { code.preview { (clip(&unescaped(json, PREVIEW_CHARS), PREVIEW_CHARS)) } }
}

pub(super) fn progress_bar(progress: &Progress) -> Markup {
    html! {
        @if progress.total > 0 { progress value=(progress.done) max=(progress.total) aria-label="Progress" {} }
        span.preview {
            (number(progress.done))
            @if progress.total > 0 { " of " (number(progress.total)) } @else { " done" }
        }
    }
}

/// Every key names a group, but most have neither jobs nor settings.
pub(super) fn group_exists(group: &GroupInfo) -> bool {
    let has_settings = group.has_own_limit || group.has_own_rate_limit || group.weight > 1;
    group.state != GroupState::Empty || group.busy + group.blocked > 0 || has_settings
}
