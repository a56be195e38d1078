//! The `reverk` field of a job: all that we add to the format we share with Sidekiq and Verk.

use std::collections::BTreeMap;
use std::ops::{Deref, DerefMut};
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::Lock;
use super::backoff::Doubling;
use super::links::Callback;

/// What a job may name in `needs` and still run here.
pub(crate) const KNOWN_FEATURES: &[&str] = &[
    "unique",
    "checkpoint",
    "track",
    "sequence",
    "group",
    "batch",
    "after",
    "on_death",
    "lifecycle",
];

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
    /// Whether the job holds up its sequence while it is in `dead`. A job that was stored without
    /// this does not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub halt_sequence: Option<bool>,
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
    pub on_death: Option<Box<OnDeathJob>>,
    /// The job whose step has started this one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<String>,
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

    /// Whether Redis may keep something of the job under its id.
    pub fn goes_by_id(&self) -> bool {
        self.keeps_result() || self.sequence.is_some() || self.unique.is_some()
    }

    /// What the job comes after, apart from the batch whose callback it is.
    pub fn dependencies(&self) -> &[String] {
        self.after.get(usize::from(self.callback.is_some())..).unwrap_or_default()
    }

    /// Whether the job both waits for others and holds others up, from the moment of its enqueue.
    pub fn may_close_cycle(&self) -> bool {
        let links = [!self.after.is_empty(), self.batch.is_some(), self.sequence.is_some()];
        let is_waiting_callback = self.callback.is_some() && self.after.len() > 1;
        is_waiting_callback || links.into_iter().filter(|is_used| *is_used).count() > 1
    }

    /// The shard that keeps the job's features, or nothing if the job may be on any.
    pub fn home_shard(&self) -> Option<usize> {
        (self.goes_by_id() || self.group.is_some() || self.on_death.is_some()).then_some(0)
    }

    /// Names what a node must know in order to run the job.
    pub(super) fn name_needs(&mut self) {
        let is_linked = self.keeps_result() || self.sequence.is_some() || self.on_death.is_some();
        for (need, is_used) in [("lifecycle", is_linked), ("group", self.group.is_some())] {
            if is_used && !self.needs.iter().any(|named| named == need) {
                self.needs.push(need.to_owned());
            }
        }
    }

    /// Whether a success needs only an acknowledgement, which also frees a group's slot.
    pub(super) fn succeeds_plainly(&self) -> bool {
        !self.goes_by_id() && self.checkpoint.is_none()
    }

    /// The fields for the store to act on as the job moves, unless none calls for that.
    pub fn for_effects(&self) -> Option<Box<Self>> {
        let has_effects = self.home_shard().is_some() || self.checkpoint.is_some();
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

/// A job's extras, boxed. A plain job has none, and so stays small and cheap to move.
#[derive(Clone, Debug, Default)]
pub(crate) struct BoxedExtras(Option<Box<Extras>>);

impl BoxedExtras {
    pub fn into_inner(self) -> Extras {
        self.0.map(|extras| *extras).unwrap_or_default()
    }
}

impl From<Extras> for BoxedExtras {
    fn from(extras: Extras) -> Self {
        Self(Some(Box::new(extras)))
    }
}

impl Deref for BoxedExtras {
    type Target = Extras;

    #[inline]
    fn deref(&self) -> &Extras {
        static NONE: LazyLock<Extras> = LazyLock::new(Extras::default);
        self.0.as_deref().unwrap_or_else(|| &NONE)
    }
}

impl DerefMut for BoxedExtras {
    fn deref_mut(&mut self) -> &mut Extras {
        self.0.get_or_insert_default()
    }
}

/// A job that features act on, as scripts are told of it.
pub(crate) struct Features {
    pub id: String,
    pub class: String,
    pub extras: Box<Extras>,
}

/// A job to enqueue when another dies, with all that a script needs in order to place it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct OnDeathJob {
    pub id: String,
    pub class: String,
    pub queue: String,
    /// Its JSON.
    pub job: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extras: Option<Box<Extras>>,
}
