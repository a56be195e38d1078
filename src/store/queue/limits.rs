//! The limits that a program sets in code.

use std::collections::BTreeMap;

use serde_json::json;

use crate::config::QueueLimits;
use crate::error::Result;
use crate::store::transport::{Answer, Effect, Link, Script};

static DECLARE_LIMITS: Script = Script::new(Effect::Writes, "queue/declare_limits");

pub(crate) fn declare(
    link: &mut Link,
    limits: &BTreeMap<String, QueueLimits>,
    is_start: bool,
) -> Result<Answer<()>> {
    if limits.is_empty() {
        return Ok(Answer::new((), b""));
    }
    let limits = limits.iter().flat_map(|(queue, limits)| {
        let set = [
            limits.concurrency.map(|most| ("limit", most.to_string())),
            limits.rate.map(|rate| ("rate", rate.to_stored())),
            limits.group_concurrency.map(|most| ("group-limit", most.to_string())),
            limits.group_rate.map(|rate| ("group-rate", rate.to_stored())),
        ];
        set.into_iter()
            .flatten()
            .map(move |(kind, value)| json!({ "queue": queue, "kind": kind, "value": value }))
    });
    let request = json!({ "is_start": is_start, "limits": limits.collect::<Vec<_>>() });
    Ok(Answer::new((), &link.run::<Vec<u8>>(&DECLARE_LIMITS, request)?))
}
