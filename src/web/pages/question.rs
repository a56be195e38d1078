//! The question before a change that cannot be undone. It is a page with a form, so it needs no script.

use maud::{Markup, html};

use super::frame::{self, Section};
use super::icons;
use super::parts::blank;
use crate::admin::Followers;
use crate::web::Visit;
use crate::web::link::Link;
use crate::web::reply::Answer;

pub(super) struct Question {
    pub section: Section,
    pub title: String,
    pub text: Markup,
    /// The text of the button that says yes.
    pub verb: &'static str,
    pub action: Link,
    /// Hidden ones.
    pub fields: Markup,
    pub back: Link,
}

impl Question {
    pub fn ask(self, visit: &Visit<'_>) -> Answer {
        visit.check_can_change()?;
        let is_safe = matches!(self.verb, "Retry" | "Enqueue");
        let choices = html! {
            (self.text)
            form.tools method="post" action=(self.action) {
                (self.fields)
                a.button href=(self.back) { "Go back" }
                button.primary.danger[!is_safe] { (self.verb) }
            }
        };
        let icon = if is_safe { icons::AGAIN } else { icons::WARNING };
        let content =
            html! { section.card.problem[!is_safe] { (blank(icon, &self.title, choices)) } };
        frame::page(visit, self.section, &self.title, content)
    }
}

/// What a cancel or a deletion does to other jobs.
pub(super) fn dependants(followers: Followers) -> Markup {
    html! {
        @if followers.jobs > 0 {
            p { b { "This also affects " (followers) " further on." } " Any that depend on a success will never run." }
        }
    }
}

/// What a retry does for other jobs.
pub(super) fn following(followers: Followers) -> Markup {
    html! { @if followers.jobs > 0 { p { "A success here lets " (followers) " follow." } } }
}
