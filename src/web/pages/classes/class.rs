//! One job class, with its history and its histograms.

use maud::html;

use super::charts;
use super::figures::{FIGURES, Span};
use crate::web::Visit;
use crate::web::format::{clip, counted};
use crate::web::pages::frame::{self, CLASSES};
use crate::web::pages::parts::{NAME_CHARS, alert, blank, crumb};
use crate::web::reply::Answer;

pub(in crate::web) fn class(visit: &Visit<'_>) -> Answer {
    let (name, span) = (visit.params.required("name")?, Span::of(visit)?);
    let whole =
        visit.admin.class_metrics(span.length)?.into_iter().find(|class| class.class == name);
    let periods = visit.admin.class_history(name, span.length)?;
    let content = html! {
        (crumb(&visit.link("/classes").with("last", span.key), "Classes"))
        header.heading {
            div.titled { h1 { (clip(name, 255)) } }
            (span.chooser(&visit.link("/class").with("name", name)))
        }
        @if let Some(whole) = &whole {
            section.tiles {
                @for figure in &FIGURES {
                    div { span { (figure.label) } strong { ((figure.text)(whole)) } }
                }
            }
            @if whole.crashes > 0 {
                (alert("warn", &format!("{} died while holding a job of this class.", counted(whole.crashes, "node"))))
            }
        }
        @if let Some(whole) = whole.as_ref().filter(|whole| whole.runs > 0) {
            (charts::runs(&periods))
            div.halves {
                (charts::mean("Mean run time", &periods, |metrics| &metrics.run_time))
                (charts::mean("Mean wait", &periods, |metrics| &metrics.wait_time))
                (charts::histogram("Run times", &whole.run_time))
                (charts::histogram("Waits", &whole.wait_time))
            }
        } @else {
            section.card {
                (blank(CLASSES.icon, "No runs", html! {
                    p { "No job of this class has run to its end in " (span.words) "." }
                }))
            }
        }
    };
    frame::live_page(visit, CLASSES, &clip(name, NAME_CHARS), content)
}
