//! The head of the list of blocked jobs, which are listed a queue at a time.

use std::cmp::Reverse;

use maud::{Markup, html};

use super::parts::{NAME_CHARS, heading};
use crate::admin::{Place, QueueInfo};
use crate::web::Visit;
use crate::web::format::{clip, number};
use crate::web::reply::Problem;

/// The rest are reached from their queues' pages.
const QUEUES_SHOWN: usize = 20;

/// The queue that the request names, or else the one with the most blocked jobs.
pub(in crate::web) fn blocked_place(visit: &Visit<'_>) -> Result<Place, Problem> {
    Ok(match visit.params.get("name") {
        Some(name) => Place::blocked(name),
        None => Place::blocked(queues(visit)?.first().map_or("default", |queue| &queue.name)),
    })
}

pub(super) fn head(visit: &Visit<'_>, name: &str) -> Result<Markup, Problem> {
    let queues = queues(visit)?;
    let shown =
        queues.iter().enumerate().filter(|(at, queue)| *at < QUEUES_SHOWN || queue.name == name);
    Ok(html! {
        (heading("Blocked", "Jobs that wait for other jobs, a batch or their turn, oldest first.", html! {}))
        @if !queues.is_empty() {
            nav.segments.wrapping aria-label="Queues with blocked jobs" {
                @for (_, queue) in shown {
                    a href=(visit.place_link(&Place::blocked(&queue.name), ""))
                        aria-current=[(queue.name == name).then_some("page")] {
                        (clip(&queue.name, NAME_CHARS)) " " span.faint { (number(queue.blocked)) }
                    }
                }
            }
        }
    })
}

fn queues(visit: &Visit<'_>) -> Result<Vec<QueueInfo>, Problem> {
    let mut queues = visit.admin.queues()?;
    queues.retain(|queue| queue.blocked > 0);
    queues.sort_by_key(|queue| Reverse(queue.blocked));
    Ok(queues)
}
