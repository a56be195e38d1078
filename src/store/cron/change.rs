//! Changing cron entries, and finding those that are due.

use redis::cmd;
use serde_json::{Value, json};
use sha1_smol::Sha1;

use super::Tick;
use crate::error::{Error, Result};
use crate::job::Timetable;
use crate::job::cron::template;
use crate::store::transport::{Arguments, Effect, Link, Script};

static DECLARE: Script = Script::new(Effect::Writes, "cron/declare");
static PAUSE: Script = Script::new(Effect::Writes, "cron/pause");
static POSTPONE: Script = Script::new(Effect::Writes, "cron/postpone");
static PUT: Script = Script::new(Effect::Writes, "cron/put");
static REMOVE: Script = Script::new(Effect::Writes, "cron/remove");

const MAX_STORED_ENTRIES: u32 = 100_000;

/// Records an entry that a node has in code, and gives its mark. `since` is the time from which its
/// timetable holds, if that is new.
pub(crate) fn declare(link: &mut Link, timetable: &Timetable, since: Option<f64>) -> Result<f64> {
    write(link, &DECLARE, timetable, json!({ "since": since }))
}

/// As [`Timetable::check_steps`], going by what Redis has under the entry's name.
pub(crate) fn check_steps(link: &mut Link, timetable: &Timetable) -> Result<()> {
    timetable.check_steps(|| {
        let state = super::read(link, &timetable.name, false)?;
        let expression = &timetable.schedule.expression;
        Ok(state.summary().map_or(state.mark.is_some(), |known| known.expression == *expression))
    })
}

/// Adds or replaces a stored entry, whose first tick is `next`.
pub(crate) fn put(link: &mut Link, timetable: &Timetable, next: f64) -> Result<()> {
    match write(link, &PUT, timetable, json!({ "next": next, "most": MAX_STORED_ENTRIES }))? {
        true => Ok(()),
        false => Err(Error::config(format!(
            "there are {MAX_STORED_ENTRIES} stored cron entries, which is the limit: remove some"
        ))),
    }
}

fn write<T: redis::FromRedisValue>(
    link: &mut Link,
    script: &Script,
    timetable: &Timetable,
    mut request: Value,
) -> Result<T> {
    let job = template::write(&timetable.job, link.config(), link.now())?;
    let summary = json!(timetable.summary()).to_string();
    let mut arguments = Arguments::default();
    request["name"] = json!(timetable.name);
    request["revision"] = json!(Sha1::from([&*summary, &job].concat()).digest().to_string());
    request["summary"] = json!(summary);
    request["job"] = json!(arguments.attach(job.as_bytes()));
    link.run(script, arguments.with_json(request))
}

/// Pauses an entry, or with `next`, resumes it from that tick. False if it has another revision.
pub(crate) fn pause(
    link: &mut Link,
    name: &str,
    revision: &str,
    next: Option<f64>,
) -> Result<bool> {
    link.run(&PAUSE, json!({ "name": name, "revision": revision, "next": next }))
}

pub(crate) fn remove(link: &mut Link, name: &str) -> Result<bool> {
    link.run(&REMOVE, json!({ "name": name }))
}

/// Moves a stored entry on to `tick.next` without a job, unless the tick has been dealt with.
pub(crate) fn postpone(link: &mut Link, tick: &Tick<'_>, problem: Option<&str>) -> Result<()> {
    link.run(&POSTPONE, json!({ "tick": tick, "problem": problem }))
}

/// The soonest tick of any stored entry. This is all that an idle fleet asks.
pub(crate) fn soonest(link: &mut Link) -> Result<Option<f64>> {
    let mut range = cmd("ZRANGE");
    range.arg(link.key("reverk:cron-due")).arg(&["0", "0", "WITHSCORES"]);
    Ok(link.read::<Vec<(Vec<u8>, f64)>>(&range)?.pop().map(|(_, due)| due))
}

/// The stored entries that are due by `now`, the longest overdue first.
pub(crate) fn due_names(link: &mut Link, now: f64, most: usize) -> Result<Vec<String>> {
    let mut range = cmd("ZRANGEBYSCORE");
    range.arg(link.key("reverk:cron-due")).arg("-inf").arg(now).arg(&["LIMIT", "0"]).arg(most);
    link.read(&range)
}
