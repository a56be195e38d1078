//! Jobs on a timetable.

mod field;
mod pattern;
mod schedule;
pub(crate) mod template;
pub(crate) mod ticks;

use std::collections::HashSet;

use sha1_smol::Sha1;

pub(crate) use schedule::Schedule;
use schedule::split_zone;

use super::unique::hash_sorted;
use super::{Job, JobOptions, NewJob};
use crate::config::names;
use crate::error::{Error, Result};
use crate::report::{CronSummary, args_preview};
use crate::text::{Printable, cut};

/// A job to enqueue on a timetable, once a tick however many nodes run. Give it to
/// [`Runner::cron`](crate::Runner::cron), or keep it in Redis with
/// [`Admin::put_cron`](crate::admin::Admin::put_cron).
///
/// The expression has five fields (minute, hour, day, month, weekday), or six with seconds first,
/// and may end in a time zone. It may also be an interval, such as `@every 90m`. After downtime,
/// one job is enqueued for all the missed ticks.
#[derive(Clone, Debug)]
#[must_use]
pub struct Cron {
    expression: String,
    time_zone: Option<String>,
    /// The zone if neither `time_zone` nor the expression names one.
    default_zone: String,
    name: Option<String>,
    job: Result<NewJob>,
}

impl Cron {
    /// Enqueues `job` at every tick of `expression`, in UTC unless that names a zone.
    pub fn new<J: Job>(expression: impl Into<String>, job: &J) -> Self {
        Self::with(expression.into(), NewJob::of(job))
    }

    /// Like [`new`](Self::new), for a job that has no Rust type.
    pub fn untyped(expression: impl Into<String>, job: NewJob) -> Self {
        Self::with(expression.into(), Ok(job))
    }

    fn with(expression: String, job: Result<NewJob>) -> Self {
        Self { expression, time_zone: None, default_zone: "UTC".to_owned(), name: None, job }
    }

    pub(crate) fn restored(summary: CronSummary, job: NewJob) -> Self {
        Self { default_zone: summary.time_zone, ..Self::untyped(summary.expression, job) }
    }

    /// Puts the entry on another timetable. It keeps its zone, unless the expression names one.
    pub fn expression(mut self, expression: impl Into<String>) -> Self {
        self.expression = expression.into();
        self
    }

    /// The job that each tick enqueues, unless its arguments could not be written.
    pub fn job(&self) -> Option<&NewJob> {
        self.job.as_ref().ok()
    }

    /// Reads the expression in this IANA zone, such as `Europe/Paris`. A job at a fixed time fires
    /// once on the days when that time comes twice or not at all.
    pub fn time_zone(mut self, time_zone: impl Into<String>) -> Self {
        self.time_zone = Some(time_zone.into());
        self
    }

    /// Nodes share an entry when its name is the same. The default is made from the class, the
    /// arguments, the queue and the timetable, so name an entry before you change any of those.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.name = Some(name.into());
        self
    }

    /// Options for the jobs that this entry enqueues.
    pub fn options(mut self, options: JobOptions) -> Self {
        self.job = self.job.map(|job| job.options(options));
        self
    }

    pub(crate) fn into_timetable(self) -> Result<Timetable> {
        let job = self.job?;
        let default_zone = split_zone(&self.expression).1.is_none().then_some(self.default_zone);
        let time_zone = self.time_zone.or(default_zone);
        let schedule =
            Schedule::parse(&self.expression, time_zone.as_deref()).map_err(|refusal| {
                let (value, reason) = (Printable(&refusal.value), Printable(&refusal.reason));
                let (part, class) = (refusal.part, job.class());
                Error::config(format!(
                    "the cron {part} \"{value}\" of {class} is not accepted: {reason}"
                ))
            })?;
        let name = self.name.unwrap_or_else(|| derived_name(&job, &schedule));
        names::check("cron name", &name)?;
        Ok(Timetable { name, schedule, job })
    }
}

/// Nodes of every release must arrive at the same name, or each would make its own job.
fn derived_name(job: &NewJob, schedule: &Schedule) -> String {
    let parts = [job.class(), job.queue(), &schedule.expression, &schedule.time_zone];
    let mut hash = Sha1::from(parts.join("\0"));
    hash_sorted(job.args_json(), &mut hash);
    format!("{}-{}", cut(job.class(), 60), &hash.digest().to_string()[..10])
}

/// The first tick after an epoch time, for an entry that was read from Redis.
pub(crate) fn next_tick(entry: &CronSummary, after: f64) -> Result<f64> {
    let unreadable = |reason: &str| {
        let (expression, zone) = (Printable(&entry.expression), Printable(&entry.time_zone));
        Error::config(format!(
            "\"{expression}\" in {zone} cannot be followed: {}",
            Printable(reason)
        ))
    };
    Schedule::parse(&entry.expression, Some(&entry.time_zone))
        .map_err(|refusal| unreadable(&refusal.reason))?
        .next_after(after)
        .ok_or_else(|| unreadable("it has no further tick"))
}

/// A cron entry that has been checked.
pub(crate) struct Timetable {
    pub name: String,
    pub schedule: Schedule,
    pub job: NewJob,
}

impl Timetable {
    pub fn of_all(entries: &[Cron]) -> Result<Vec<Self>> {
        let timetables =
            entries.iter().cloned().map(Cron::into_timetable).collect::<Result<Vec<_>>>()?;
        let mut names = HashSet::new();
        match timetables.iter().find(|timetable| !names.insert(&timetable.name)) {
            Some(twin) => Err(Error::config(format!(
                "two cron entries are named \"{}\": remove or rename one",
                twin.name
            ))),
            None => Ok(timetables),
        }
    }

    /// Refuses a step that is never taken, such as `*/90` minutes. An entry that already runs on
    /// this expression may keep it, and `is_running` is asked only then.
    pub fn check_steps(&self, is_running: impl FnOnce() -> Result<bool>) -> Result<()> {
        match &self.schedule.pattern.overlong_step {
            Some(reason) if !is_running()? => Err(Error::config(format!(
                "the cron expression \"{}\" of {} is not accepted: {}. An interval is written as in \
                 \"@every 90m\"",
                Printable(&self.schedule.expression),
                self.job.class(),
                Printable(reason)
            ))),
            _ => Ok(()),
        }
    }

    pub fn summary(&self) -> CronSummary {
        CronSummary {
            expression: self.schedule.expression.clone(),
            time_zone: self.schedule.time_zone.clone(),
            class: self.job.class().to_owned(),
            queue: self.job.queue().to_owned(),
            args: args_preview(self.job.args_json()),
            warning: self.schedule.pattern.warning.clone(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entry(expression: &str) -> Cron {
        Cron::untyped(expression, NewJob::untyped("Tick", &()).unwrap())
    }

    #[test]
    fn a_bad_entry_is_refused_by_name() {
        let refusal = |cron: Cron| cron.into_timetable().err().unwrap().to_string();
        assert!(refusal(entry("61 * * * *")).contains("\"61 * * * *\" of Tick"));
        assert!(refusal(entry("* * * *")).contains("five fields"));
        assert!(refusal(entry("0 0 30 2 *")).contains("never comes"));
        assert!(refusal(entry("* * * * *").time_zone("Mars/Base")).contains("Mars/Base"));
    }

    #[test]
    fn only_a_step_that_is_never_taken_is_refused() {
        let check = |text| entry(text).into_timetable().unwrap().check_steps(|| Ok(false));
        for never in ["*/61 * * * *", "*/45 */25 * * *", "0 0 */45 * *", "1,5/90 * * * * *"] {
            assert!(check(never).is_err(), "{never}");
        }
        for taken in ["*/60 */24 * * *", "*/45 * * * *", "0 0 1-7 * */7"] {
            assert!(check(taken).is_ok(), "{taken}");
        }
    }

    #[test]
    fn derived_names_are_those_of_the_first_release() {
        let name = |cron: Cron| cron.into_timetable().unwrap().name;
        let job = NewJob::untyped_json("Tick", r#"[{"b":[2,1],"a":"\u00e9"},1.0]"#).unwrap();
        assert_eq!(name(entry("0  3 * * * ")), "Tick-bc39e1f0bc");
        assert_eq!(
            name(Cron::untyped("0 3 * * *", job).time_zone("Asia/Tokyo")),
            "Tick-2c9c3f1b25"
        );
    }
}
