//! A queue's fleet-wide settings, and its removal.

use serde_json::{Value, json};

use crate::config::Rate;
use crate::error::Result;
use crate::store::transport::{Effect, Link, Script};

static CONFIGURED: Script = Script::new(Effect::Reads, "admin/configured");
static LAPSE_UNUSED: Script = Script::new(Effect::Writes, "admin/lapse_unused");
static REMOVE_QUEUE: Script = Script::new(Effect::Writes, "admin/remove_queue");
static SET_CONTROL: Script = Script::new(Effect::Writes, "admin/set_control");

/// How long the settings of a queue that does not exist wait for it.
pub(super) const UNUSED_SECONDS: u64 = 30 * 86_400;

/// A fleet-wide setting of one queue.
#[derive(Clone, Copy)]
pub(crate) enum Control {
    Paused(bool),
    Limit(Option<u32>),
    Rate(Option<Rate>),
}

pub(crate) fn set_control(link: &mut Link, queue: &str, control: Control) -> Result<()> {
    let (control, value) = match control {
        Control::Paused(paused) => ("paused", paused.then(|| "1".to_owned())),
        Control::Limit(limit) => ("limit", limit.map(|most| most.to_string())),
        Control::Rate(rate) => ("rate", rate.map(Rate::to_stored)),
    };
    run_set_control(link, queue, None, control, value.into())
}

/// A setting of one group. The limits may also be those of each group of a queue.
pub(crate) enum GroupControl {
    Paused(bool),
    Limit(Option<u32>),
    Rate(Option<Rate>),
    Weight(u32),
}

pub(crate) fn set_group_control(
    link: &mut Link,
    queue: &str,
    group: Option<&str>,
    control: GroupControl,
) -> Result<()> {
    let (control, value) = match control {
        GroupControl::Paused(paused) => ("paused", paused.then_some(true).into()),
        GroupControl::Limit(limit) => ("limit", limit.into()),
        GroupControl::Rate(rate) => ("rate", rate.map(Rate::to_stored).into()),
        GroupControl::Weight(weight) => ("weight", (weight != 1).then_some(weight).into()),
    };
    let scope = if group.is_some() { "" } else { "group-" };
    run_set_control(link, queue, group, &format!("{scope}{control}"), value)
}

fn run_set_control(
    link: &mut Link,
    queue: &str,
    group: Option<&str>,
    control: &str,
    value: Value,
) -> Result<()> {
    let request = json!({
        "queue": queue,
        "group": group,
        "control": control,
        "value": value,
        "unused_seconds": UNUSED_SECONDS,
    });
    link.run(&SET_CONTROL, request)
}

pub(crate) fn queues_with_group_settings(
    link: &mut Link,
    queues: &[String],
) -> Result<Vec<String>> {
    let step = |queues| link.run::<Vec<String>>(&CONFIGURED, json!({ "queues": queues }));
    Ok(queues.chunks(2500).map(step).collect::<Result<Vec<_>>>()?.concat())
}

/// False if it has jobs, and then nothing has changed.
pub(crate) fn remove_queue(link: &mut Link, queue: &str) -> Result<bool> {
    link.run(&REMOVE_QUEUE, json!({ "queue": queue }))
}

pub(super) fn lapse_unused(link: &mut Link) -> Result<()> {
    link.run(&LAPSE_UNUSED, json!({ "unused_seconds": UNUSED_SECONDS }))
}
