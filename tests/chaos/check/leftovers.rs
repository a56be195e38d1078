//! Once the last node has stopped, no list, slot or node key is left in Redis.

use super::Verdict;
use crate::evidence::Evidence;

/// What may stay, so that a new kind of key is a leftover until someone decides otherwise.
const MAY_REMAIN: [&str; 7] = [
    "queues",
    "dead",
    "stat:",
    "reverk:recovered",
    "reverk:limit:",
    "reverk:declared:",
    "reverk:reaper",
];

pub fn check(evidence: &Evidence, verdict: &mut Verdict) {
    for key in &evidence.keys {
        if !MAY_REMAIN.iter().any(|prefix| key.starts_with(prefix)) {
            verdict.flag("a key was left over", key.clone());
        }
    }
}
