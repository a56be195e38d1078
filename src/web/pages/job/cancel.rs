//! Cancelling a tracked job.

use maud::html;

use crate::ErrorKind;
use crate::admin::JobInfo;
use crate::web::Visit;
use crate::web::format::clip;
use crate::web::pages::frame::OVERVIEW;
use crate::web::pages::job_info::title;
use crate::web::pages::parts::NAME_CHARS;
use crate::web::pages::question::{self, Question};
use crate::web::reply::{self, Answer, Problem};

pub(super) fn can_cancel(job: &JobInfo) -> bool {
    job.job.as_ref().is_none_or(|job| job.is_tracked)
        && job.status.as_ref().is_some_and(|status| !status.is_ended() && !status.is_cancelling())
}

pub(in crate::web) fn confirm_cancel_job(visit: &Visit<'_>) -> Answer {
    let id = visit.params.required("id")?;
    let found = visit.admin.find_all(id)?;
    let Some(job) = found.iter().find(|job| can_cancel(job)) else {
        return Ok(reply::see_other(&visit.id_link(id)));
    };
    Question {
        section: OVERVIEW,
        title: format!("Cancel {} {}?", title(job), clip(id, NAME_CHARS)),
        text: html! {
            p { "If it waits, it will never start. If it runs, it is told to stop." }
            (question::dependants(visit.admin.followers(&found)?))
        },
        verb: "Cancel job",
        action: visit.link("/job/cancel").with("id", id),
        fields: html! {},
        back: visit.id_link(id),
    }
    .ask(visit)
}

pub(in crate::web) fn cancel_job(visit: &Visit<'_>) -> Answer {
    let id = visit.params.required("id")?;
    let done = match visit.admin.client().cancel(id) {
        Err(error) if error.kind() == ErrorKind::UnknownJob => {
            return Err(Problem::not_found(
                "The job has no status: it is not tracked, or it ended long ago.",
            ));
        }
        answer => {
            if answer? {
                "job-cancelled"
            } else {
                "job-ended"
            }
        }
    };
    Ok(reply::see_other(&visit.id_link(id).with("done", done)))
}
