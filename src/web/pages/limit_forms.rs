//! The forms for the limits of a queue, of each of its groups, or of one group.

use http::StatusCode;
use maud::{Markup, html};

use super::frame::{self, QUEUES};
use super::queues::period;
use crate::Rate;
use crate::web::Visit;
use crate::web::format::clip;
use crate::web::link::Link;
use crate::web::reply::{self, Answer};

pub(super) struct LimitForms<'a> {
    pub visit: &'a Visit<'a>,
    /// Where a form goes, given `/limit`, `/rate` or `/weight`.
    pub action: &'a dyn Fn(&str) -> Link,
    /// Begins each form's hint.
    pub reach: &'static str,
    /// What an empty field stands for, in a sentence and in the field.
    pub if_empty: (&'static str, &'static str),
    pub limit: Option<u32>,
    pub rate: Option<Rate>,
    pub weight: Option<u32>,
}

impl LimitForms<'_> {
    /// The fields take text: in a field for numbers, a browser drops whatever else is typed.
    pub fn render(&self, refusal: Option<&str>) -> Markup {
        let Self { visit, action, reach, if_empty: (meaning, placeholder), limit, rate, weight } =
            *self;
        let typed = |field| refusal.and(visit.params.get(field));
        let input = |field: &'static str, stored: Option<String>| {
            let is_count = field != "period";
            html! {
                input name=(field) value=[typed(field).map(|text| clip(text, 60)).or(stored)]
                    inputmode=[is_count.then_some("numeric")] placeholder=[is_count.then_some(placeholder)]
                    autocomplete="off" autofocus[is_count && typed(field).is_some()];
            }
        };
        let remark = |field| {
            html! {
                @if let Some(refusal) = refusal.filter(|_| typed(field).is_some()) {
                    p.refusal role="alert" { (refusal) }
                }
            }
        };
        html! {
            section.card.limits {
                form #limit method="post" action=(action("/limit")) {
                    h2 { "Concurrency limit" }
                    p { (reach) ". Leave it empty for " (meaning) "." }
                    div {
                        label { (input("limit", limit.map(|jobs| jobs.to_string()))) "jobs at once" }
                        button { "Save" }
                    }
                    (remark("limit"))
                }
                form #rate method="post" action=(action("/rate")) {
                    h2 { "Rate limit" }
                    p { (reach) ", in a period such as 1s or 15m." }
                    div {
                        label { (input("jobs", rate.map(|rate| rate.jobs().to_string()))) "jobs" }
                        label {
                            "per"
                            (input("period", Some(rate.map_or("1s".into(), |rate| period(rate.period())))))
                        }
                        button { "Save" }
                    }
                    (remark("jobs"))
                }
                @if let Some(weight) = weight {
                    form #weight method="post" action=(action("/weight")) {
                        h2 { "Weight" }
                        p { "Other groups get one job in a turn." }
                        div {
                            label { (input("weight", Some(weight.to_string()))) "jobs in a turn" }
                            button { "Save" }
                        }
                        (remark("weight"))
                    }
                }
            }
        }
    }
}

/// The forms again, with what was typed, and why it was not saved.
pub(super) fn refused(visit: &Visit<'_>, crumb: Markup, forms: Markup) -> Answer {
    let content = html! { (crumb) header.heading { h1 { "The limit was not saved" } } (forms) };
    reply::with_status(StatusCode::BAD_REQUEST, frame::page(visit, QUEUES, "Not saved", content))
}
