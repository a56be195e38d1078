//! The `reverk` field of a job: all that we add to the format we share with Sidekiq and Verk.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Lock;
use super::backoff::Doubling;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Extras {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout_ms: Option<u64>,
    /// Epoch seconds by which the first attempt must start.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub backoff: Option<Doubling>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unique: Option<Lock>,
    /// When a node first met this job without knowing its class.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unknown_since: Option<f64>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub meta: BTreeMap<String, String>,
    /// What a later release added survives a pass through this one. Only this level keeps unknown
    /// fields, so new ones belong here, not inside `unique` or `backoff`.
    #[serde(flatten)]
    pub later: BTreeMap<String, serde_json::Value>,
}

impl Extras {
    /// The field's JSON, or nothing when there is nothing to say.
    pub fn to_json(&self) -> Option<String> {
        (*self != Self::default()).then(|| super::fields::json(self))
    }
}
