//! The `reverk` field of a job: all that we add to the format we share with Sidekiq and Verk.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Lock;
use super::backoff::Doubling;
use super::links::Callback;

/// What a job may name in `needs` and still run here.
pub(crate) const KNOWN_FEATURES: &[&str] =
    &["unique", "checkpoint", "track", "sequence", "group", "batch", "after", "on_death"];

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
    /// The name under which the job's checkpoint is kept.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checkpoint: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub track: bool,
    /// How long the status stays after the job has ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub keep_ms: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sequence: Option<String>,
    /// Whether the job holds up its sequence while it is in `dead`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub halt_sequence: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub group: Option<String>,
    /// The batch that the job is a member of.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub batch: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub after: Vec<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub even_if_failed: bool,
    /// Set if the job is a callback of the first that it comes after.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub callback: Option<Callback>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub on_death: Option<Box<Follower>>,
    /// Features without which a node must not run the job.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub needs: Vec<String>,
    /// When a node first met this job without being able to run it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unknown_since: Option<f64>,
    /// When the job's handler began to answer with nothing but holds of its group.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub holding_since: Option<f64>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub meta: BTreeMap<String, String>,
    /// What a later release added survives a pass through this one. Only this level keeps unknown
    /// fields, so new ones belong here, not inside `unique` or `backoff`.
    #[serde(flatten)]
    pub later: BTreeMap<String, serde_json::Value>,
}

impl Extras {
    /// The first feature that the job needs and this version lacks.
    pub fn unknown_need(&self) -> Option<&str> {
        self.needs.iter().map(String::as_str).find(|need| !KNOWN_FEATURES.contains(need))
    }

    /// Whether anyone can read the job's result and its error.
    pub fn keeps_result(&self) -> bool {
        self.track || self.batch.is_some()
    }

    /// The features in use that a node must know in order to run the job.
    fn features(&self) -> impl Iterator<Item = &'static str> + use<> {
        let features = [
            ("track", self.track),
            ("sequence", self.sequence.is_some()),
            ("group", self.group.is_some()),
            ("batch", self.batch.is_some()),
            ("after", !self.after.is_empty()),
            ("on_death", self.on_death.is_some()),
        ];
        features.into_iter().filter_map(|(name, is_used)| is_used.then_some(name))
    }

    /// Whether the job has state that only shard 0 keeps.
    pub fn needs_first_shard(&self) -> bool {
        self.unique.is_some() || self.features().next().is_some()
    }

    pub(super) fn name_needs(&mut self) {
        for feature in self.features() {
            if !self.needs.iter().any(|need| need == feature) {
                self.needs.push(feature.to_owned());
            }
        }
    }

    /// Whether a success needs only an acknowledgement, which also frees a group's slot.
    pub(super) fn succeeds_plainly(&self) -> bool {
        self.unique.is_none()
            && self.checkpoint.is_none()
            && self.features().all(|name| name == "group")
    }

    /// The key of the job's sequence, if that is all that its end acts on.
    pub fn sequence_alone(&self) -> Option<&str> {
        let is_alone = self.unique.is_none()
            && self.checkpoint.is_none()
            && self.features().all(|name| name == "sequence");
        self.sequence.as_deref().filter(|_| is_alone)
    }

    /// The job's batch, if no other feature has to hear of its success.
    pub fn batch_alone(&self) -> Option<&str> {
        let is_alone =
            self.unique.is_none() && self.checkpoint.is_none() && self.features().count() == 1;
        self.batch.as_deref().filter(|_| is_alone)
    }

    /// The fields for the store to act on as the job moves, unless none calls for that.
    pub fn for_effects(&self) -> Option<Box<Self>> {
        let has_effects =
            self.unique.is_some() || self.checkpoint.is_some() || self.features().next().is_some();
        has_effects.then(|| {
            let (meta, later, needs) = Default::default();
            Box::new(Self { meta, later, needs, ..self.clone() })
        })
    }

    /// The field's JSON, or nothing when there is nothing to say.
    pub fn to_json(&self) -> Option<String> {
        (*self != Self::default()).then(|| super::fields::json(self))
    }
}

/// A job that features act on, as scripts are told of it.
#[derive(Serialize)]
pub(crate) struct Features {
    pub id: String,
    pub extras: Box<Extras>,
}

/// A job to enqueue when another dies, with all that a script needs in order to place it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Follower {
    pub id: String,
    pub class: String,
    pub queue: String,
    /// Its JSON.
    pub job: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extras: Option<Box<Extras>>,
}
