//! One cron entry: its page, and making, changing and removing one that is kept in Redis.

use http::StatusCode;
use maud::{Markup, html};

use super::form::Form;
use super::pieces::{OVERDUE, badges, buttons, entry_link, notice};
use crate::ErrorKind;
use crate::web::Visit;
use crate::web::cron_actions::no_such_entry;
use crate::web::format::{clip, clip_lines};
use crate::web::pages::frame::{self, CRON};
use crate::web::pages::json::unescaped;
use crate::web::pages::parts::{NAME_CHARS, alert, crumb, heading, moment, queue_tag};
use crate::web::pages::question::Question;
use crate::web::reply::{self, Answer};

pub(in crate::web) fn cron_entry(visit: &Visit<'_>) -> Answer {
    let name = visit.params.required("name")?;
    let entry = visit.admin.cron_entry(name)?.ok_or_else(|| no_such_entry(name))?;
    let now = visit.admin.now()?;
    let definition = if entry.is_stored { visit.admin.cron_definition(name)? } else { None };
    let job = definition.as_ref().and_then(|definition| definition.job());
    let args = job.map_or(&*entry.args_preview, |job| job.args_json());
    let content = html! {
        (notice(visit, |_| true))
        (crumb(&visit.link("/cron"), "Cron"))
        header.heading {
            div.titled { h1 { (clip(name, 255)) } (badges(&entry, now)) }
            @if visit.can_change {
                div.tools {
                    (buttons(visit, &entry, false, |link| link.with("from", "entry")))
                    @if entry.is_stored {
                        a.button.danger href=(entry_link(visit, "remove", name)) { "Remove" }
                    }
                }
            }
        }
        @if let Some(problem) = &entry.problem {
            (alert("bad", &format!("The last tick made no job: {problem}")))
        } @else if entry.is_stored && entry.is_overdue(now) {
            (alert("bad", OVERDUE))
        }
        @if let Some(warning) = &entry.warning { (alert("warn", &format!("{warning}."))) }
        section.tiles {
            div { span { "Last tick" } strong { (moment(entry.last_tick, now)) } }
            div { span { "Next tick" } strong { (moment(entry.next_tick, now)) } }
        }
        @if entry.is_stored && visit.can_change {
            (Form::of(&entry, args).render(visit))
        } @else {
            section.card {
                header { h2 { "Definition" } }
                dl {
                    dt { "Timetable" } dd { code { (clip(&entry.expression, 1000)) } }
                    dt { "Time zone" } dd { (clip(&entry.time_zone, NAME_CHARS)) }
                    dt { "Class" } dd { (clip(&entry.class, 255)) }
                    dt { "Arguments" } dd { code { (clip_lines(&unescaped(args, 2000), 2000)) } }
                    dt { "Queue" } dd { (queue_tag(visit, &entry.queue)) }
                }
            }
        }
    };
    frame::page(visit, CRON, &clip(name, NAME_CHARS), content)
}

pub(in crate::web) fn new_cron_entry(visit: &Visit<'_>) -> Answer {
    visit.check_can_change()?;
    form_page(visit, &Form::blank(), html! {})
}

/// A refusal shows the form again, as it was typed, with the reason.
pub(in crate::web) fn put_cron_entry(visit: &Visit<'_>) -> Answer {
    let mut form = Form::sent(&visit.params);
    if !form.is_new && visit.admin.cron_entry(form.name)?.is_none() {
        form.is_new = true;
        return refuse(
            visit,
            &form,
            "the entry was removed while this form was open. Save again to make it anew",
        );
    }
    match form.save(visit.admin) {
        Ok(entry) => Ok(reply::see_other(
            &entry_link(visit, "entry", &entry.name).with("done", "cron-saved"),
        )),
        Err(error)
            if matches!(
                error.kind(),
                ErrorKind::Config | ErrorKind::InvalidJob | ErrorKind::Rejected
            ) =>
        {
            refuse(visit, &form, &error.to_string())
        }
        Err(error) => Err(error.into()),
    }
}

fn refuse(visit: &Visit<'_>, form: &Form<'_>, reason: &str) -> Answer {
    let refusal = alert("bad", &format!("Not saved: {reason}."));
    reply::with_status(StatusCode::BAD_REQUEST, form_page(visit, form, refusal))
}

pub(in crate::web) fn confirm_remove_cron_entry(visit: &Visit<'_>) -> Answer {
    visit.check_can_change()?;
    let name = visit.params.required("name")?;
    visit.admin.cron_entry(name)?.ok_or_else(|| no_such_entry(name))?;
    Question {
        section: CRON,
        title: format!("Remove the cron entry “{}”?", clip(name, NAME_CHARS)),
        text: html! { p { "This cannot be undone. Jobs that it has enqueued stay where they are." } },
        verb: "Remove",
        action: entry_link(visit, "remove", name),
        fields: html! {},
        back: entry_link(visit, "entry", name),
    }
    .ask(visit)
}

fn form_page(visit: &Visit<'_>, form: &Form<'_>, refusal: Markup) -> Answer {
    let title = if form.is_new { "New cron entry".to_owned() } else { clip(form.name, NAME_CHARS) };
    let content = html! {
        (crumb(&visit.link("/cron"), "Cron"))
        (heading(&title, "Kept in Redis, and served by any node with the cron feature.", html! {}))
        (refusal)
        (form.render(visit))
    };
    frame::page(visit, CRON, &title, content)
}
