//! The form for a cron entry that is kept in Redis.

use maud::{Markup, html};

use crate::admin::{Admin, CronInfo};
use crate::web::Visit;
use crate::web::format::{bytes, clip};
use crate::web::pages::parts::MAX_ARGS_BYTES;
use crate::web::params::Params;
use crate::{Cron, Error, JobOptions, NewJob, Result};

pub(super) struct Form<'a> {
    pub is_new: bool,
    pub name: &'a str,
    expression: &'a str,
    time_zone: &'a str,
    class: &'a str,
    /// Absent when they are too long to edit here.
    args: Option<&'a str>,
    queue: &'a str,
}

impl<'a> Form<'a> {
    pub fn blank() -> Self {
        let (name, expression, time_zone, class, queue) = Default::default();
        Self { is_new: true, name, expression, time_zone, class, args: Some(""), queue }
    }

    pub fn of(entry: &'a CronInfo, args: &'a str) -> Self {
        let CronInfo { name, expression, time_zone, class, queue, .. } = entry;
        let args = Some(args).filter(|args| args.len() <= MAX_ARGS_BYTES);
        Self { is_new: false, name, expression, time_zone, class, args, queue }
    }

    pub fn sent(params: &'a Params) -> Self {
        let field = |name| params.get(name).unwrap_or_default().trim();
        Self {
            is_new: params.get("new").is_some(),
            name: field("name"),
            expression: field("expression"),
            time_zone: field("time_zone"),
            class: field("class"),
            args: params.get("args").map(str::trim),
            queue: field("queue"),
        }
    }

    pub fn save(&self, admin: &Admin) -> Result<CronInfo> {
        let there = admin.cron_definition(self.name)?;
        if self.is_new && there.is_some() {
            let name = clip(self.name, 255);
            return Err(Error::rejected(format!("there is an entry named “{name}” already")));
        }
        let former = there.as_ref().and_then(Cron::job);
        let args = self.args.or(former.map(NewJob::args_json)).filter(|args| !args.is_empty());
        let typed = NewJob::untyped_json(self.class, args.unwrap_or("[]"))?;
        // Browsers rewrite line ends, which JSON has only between its values.
        let is_same = |former: &&NewJob| {
            former.class() == typed.class()
                && former.args_json().lines().eq(typed.args_json().lines())
        };
        let job = former.filter(is_same).cloned().unwrap_or(typed);
        let queue = if self.queue.is_empty() { "default" } else { self.queue };
        let entry = Cron::untyped(self.expression, job).name(self.name);
        let entry = entry.options(JobOptions::new().queue(queue));
        admin.put_cron(match self.time_zone {
            "" => entry,
            zone => entry.time_zone(zone),
        })
    }

    pub fn render(&self, visit: &Visit<'_>) -> Markup {
        let input = |name: &str, value: &str, example: &str, is_required: bool| {
            html! {
                input name=(name) value=(value) placeholder=(example) required[is_required]
                    autocomplete="off" autocapitalize="off" spellcheck="false";
            }
        };
        html! {
            form.card.fields method="post" action=(visit.link("/cron/put")) {
                @if self.is_new {
                    input type="hidden" name="new";
                    label.whole { "Name" (input("name", self.name, "nightly-tidy", true)) }
                } @else {
                    input type="hidden" name="name" value=(self.name);
                }
                label {
                    "Timetable" (input("expression", self.expression, "30 6 * * MON-FRI", true))
                    small { "Minute, hour, day, month and weekday. Seconds may come first." }
                }
                label {
                    "Time zone" (input("time_zone", self.time_zone, "UTC", false))
                    small { "An IANA name, such as Europe/Paris." }
                }
                label { "Class" (input("class", self.class, "Tidy", true)) }
                label { "Queue" (input("queue", self.queue, "default", false)) }
                label.whole {
                    "Arguments"
                    @if let Some(args) = self.args {
                        textarea name="args" rows="3" placeholder="[]" spellcheck="false" { (args) }
                    }
                    small {
                        @if self.args.is_some() { "A JSON array." } @else {
                            "Over " (bytes(MAX_ARGS_BYTES)) ", so they are kept as they are."
                        }
                        @if !self.is_new {
                            " With another class or other arguments, the job loses any options \
                              that were set elsewhere, such as its retries."
                        }
                    }
                }
                div.whole { button.primary { "Save" } }
            }
        }
    }
}
