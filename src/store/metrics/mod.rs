//! Each job class's counters, fleet-wide, and their history.

use serde_json::json;

use super::transport::{Effect, Link, Script};
use crate::config::names::MAX_NAME_BYTES;
use crate::error::Result;
use crate::metrics::{CRASHES, Counts, NO_COUNTS};

static ADD: Script = Script::new(Effect::Writes, "metrics/add");
static READ: Script = Script::new(Effect::Reads, "metrics/read");

/// Further classes are counted together, under [`OTHER_CLASSES`].
const MAX_CLASSES: usize = 500;
const OTHER_CLASSES: &str = "(other)";
/// The most classes to [`add`] at once.
pub(crate) const STEP_CLASSES: usize = 100;

/// Adds to the classes' counts, unless this sender has already sent this serial number.
pub(crate) fn add(
    link: &mut Link,
    sender: &str,
    serial: u64,
    classes: &[(String, Counts)],
) -> Result<()> {
    let classes: Vec<_> = classes.iter().map(|(class, counts)| (class, &counts[..])).collect();
    let request = json!({
        "sender": sender,
        "serial": serial,
        "most": MAX_CLASSES,
        "other": OTHER_CLASSES,
        "classes": classes,
    });
    link.run(&ADD, request)
}

/// What `crashes.lua` needs in order to count a crash.
pub(super) fn crash_terms() -> serde_json::Value {
    let mut counts = NO_COUNTS;
    counts[CRASHES] = 1;
    json!({ "most": MAX_CLASSES, "other": OTHER_CLASSES, "longest": MAX_NAME_BYTES, "counts": counts[..] })
}

/// How far back to read, and in which of the two steps that history has.
#[derive(Clone, Copy)]
pub(crate) struct Window {
    pub seconds: u64,
    pub step: u64,
}

impl Window {
    /// `None` if history does not go back that far.
    pub fn of(seconds: u64) -> Option<Self> {
        let step = if seconds <= 3600 { 60 } else { 3600 };
        (seconds <= 7 * 86_400).then_some(Self { seconds, step })
    }
}

pub(crate) struct Class {
    pub name: String,
    pub totals: Counts,
    /// The start of each step that had a run, and the totals until then.
    pub history: Vec<(u64, Counts)>,
}

/// Redis's epoch second, and one class or all, each with the first `most` steps of the window.
pub(crate) fn read(
    link: &mut Link,
    class: Option<&str>,
    Window { seconds, step }: Window,
    most: usize,
) -> Result<(u64, Vec<Class>)> {
    let request = json!({ "class": class, "seconds": seconds, "step": step, "most": most });
    let (now, classes): (u64, Vec<_>) = link.run(&READ, request)?;
    let class = |(name, totals, history): (String, String, Vec<String>)| Class {
        name,
        totals: parse(&totals).1,
        history: history.iter().map(|line| parse(line)).collect(),
    };
    Ok((now, classes.into_iter().map(class).collect()))
}

/// Numbers that are missing at the end are zero.
fn parse(line: &str) -> (u64, Counts) {
    let mut numbers = line.split(' ').map(|number| number.parse().unwrap_or(u64::MAX));
    let second = numbers.next().unwrap_or(0);
    (second, std::array::from_fn(|_| numbers.next().unwrap_or(0)))
}
