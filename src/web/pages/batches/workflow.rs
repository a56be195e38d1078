//! What a job or a batch waits for, and what waits for it.

use maud::{Markup, html};

use super::picture::{picture, state_of, step_link};
use super::pieces::badge;
use crate::admin::{Followers, JobInfo, Workflow, WorkflowStep};
use crate::web::Visit;
use crate::web::format::{clip, counted};
use crate::web::pages::frame::{self, BATCHES};
use crate::web::pages::parts::{self, NAME_CHARS, heading};
use crate::web::reply::{Answer, Problem};

const LISTED: usize = 10;

pub(in crate::web) fn workflow(visit: &Visit<'_>) -> Answer {
    let id = visit.params.required("id")?.trim();
    let workflow = visit.admin.workflow(id)?.ok_or_else(|| {
        Problem::not_found(format!("No tracked job or batch has the id “{}”.", clip(id, 255)))
    })?;
    let about =
        format!("What is linked to {}. Each waits for those on its left.", clip(id, NAME_CHARS));
    let content = html! { (heading("Workflow", &about, html! {})) (drawing(visit, &workflow)) };
    frame::live_page(visit, BATCHES, "Workflow", content)
}

/// The cards for the page of a job or a batch. They are empty for one that stands alone.
pub(in crate::web::pages) struct Relations<'a> {
    own: &'a JobInfo,
    workflow: Option<Workflow>,
    followers: Followers,
}

impl<'a> Relations<'a> {
    pub fn of(visit: &Visit<'_>, own: &'a JobInfo) -> Result<Self, Problem> {
        let workflow = if own.status.is_some() { visit.admin.workflow(&own.id)? } else { None };
        Ok(Self { own, workflow, followers: visit.admin.followers(std::slice::from_ref(own))? })
    }

    pub fn waits_for(&self, visit: &Visit<'_>) -> Markup {
        let turn =
            self.own.status.as_ref().and_then(|status| status.sequence().zip(status.behind()));
        let others =
            self.own.waits_for.iter().filter(|id| turn.is_none_or(|(_, first)| first != *id));
        html! {
            @if !self.own.waits_for.is_empty() {
                section #waits-for.card {
                    header { h2 { "Waits for" } }
                    @if let Some((key, first)) = turn {
                        p.statement {
                            "Its turn in the sequence " (parts::sequence_link(visit, key))
                            ". It is now the turn of " (parts::id_link(visit, first)) "."
                        }
                    }
                    (self.list(visit, &Vec::from_iter(others)))
                }
            }
        }
    }

    pub fn followers(&self, visit: &Visit<'_>) -> Markup {
        let next = self.steps().iter().filter(|step| step.after.contains(&self.own.id));
        html! {
            @if self.followers.jobs > 0 {
                section #followers.card {
                    header { h2 { "What waits for it" } span.faint { (self.followers) " in all" } }
                    (self.list(visit, &Vec::from_iter(next.map(|step| &step.id))))
                }
            }
        }
    }

    pub fn picture(&self, visit: &Visit<'_>) -> Markup {
        html! { @if let Some(workflow) = self.workflow.as_ref().filter(|it| it.steps.len() > 1) { (drawing(visit, workflow)) } }
    }

    fn steps(&self) -> &[WorkflowStep] {
        self.workflow.as_ref().map_or(&[], |workflow| &workflow.steps)
    }

    fn list(&self, visit: &Visit<'_>, ids: &[&String]) -> Markup {
        html! {
            ul.timeline {
                @for id in ids.iter().take(LISTED) {
                    li {
                        @match self.steps().iter().find(|step| step.id == **id) {
                            Some(step) => {
                                a href=(step_link(visit, step)) { b { (clip(&step.title, NAME_CHARS)) } }
                                (badge(state_of(step))) span { code { (clip(id, NAME_CHARS)) } }
                            }
                            None => (parts::id_link(visit, id)),
                        }
                    }
                }
                @if ids.len() > LISTED { li { "And more." } }
            }
        }
    }
}

fn drawing(visit: &Visit<'_>, workflow: &Workflow) -> Markup {
    html! {
        section #workflow.card {
            div.workflow { (picture(visit, &workflow.steps)) }
            @if workflow.is_partial {
                p.more { "These are the nearest " (counted(workflow.steps.len() as u64, "step")) ". Open one to see further." }
            }
        }
    }
}
