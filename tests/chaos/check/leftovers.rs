//! Once the last node has stopped, no list, slot or node key is left in Redis.

use crate::evidence::Evidence;
use crate::kinds;
use crate::verdict::Verdict;

/// What may stay, so that a new kind of key is a leftover until someone decides otherwise.
const MAY_REMAIN: &[&str] = &[
    "queues",
    "dead",
    "stat:",
    "reverk:deaths",
    "reverk:format",
    "reverk:sequences",
    "reverk:work",
    "reverk:expiries",
    "reverk:metrics",
    "reverk:recovered",
    "reverk:shards",
    "reverk:reaper",
];

pub fn check(evidence: &Evidence, verdict: &mut Verdict) {
    for key in &evidence.keys {
        let of_kinds = kinds::ALL.iter().flat_map(|kind| kind.leaves_keys());
        if !MAY_REMAIN.iter().chain(of_kinds).any(|prefix| key.starts_with(prefix)) {
            verdict.flag("a key was left over", key.clone());
        }
    }
}
