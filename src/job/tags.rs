//! Tags, by which the history of a tracked job is found. They are stored in Sidekiq's `tags`.

use serde_json::Value;

use super::Stored;
use crate::config::names::{self, MAX_NAME_BYTES};
use crate::error::{Error, Result};

/// `lifecycle/parse.lua` has the same number.
const MOST_TAGS: usize = 16;

pub(super) fn check(tags: &[String]) -> Result<()> {
    if tags.len() > MOST_TAGS {
        let count = tags.len();
        return Err(Error::invalid_job(format!(
            "a job has {count} tags: the limit is {MOST_TAGS}"
        )));
    }
    tags.iter().try_for_each(|tag| names::check("tag", tag))
}

impl Stored<'_> {
    /// The tags that the job is found by. Sidekiq's producers tag jobs too, and those stay plain
    /// unless they are tracked.
    pub fn indexed_tags(&self) -> Vec<String> {
        let all = if self.is_tracked() { self.tag_values() } else { Vec::new() };
        let texts = all.iter().take(MOST_TAGS).filter_map(Value::as_str);
        texts.filter(|tag| (1..=MAX_NAME_BYTES).contains(&tag.len())).map(str::to_owned).collect()
    }

    /// They go before those that it has, so that they are among the indexed ones.
    pub(super) fn add_tags(&mut self, tags: &[String]) {
        if tags.is_empty() {
            return;
        }
        let mut all = Vec::from_iter(tags.iter().cloned().map(Value::String));
        let others = Vec::from_iter(self.tag_values().into_iter().filter(|tag| !all.contains(tag)));
        all.extend(others);
        self.fields.set("tags", all);
    }

    fn tag_values(&self) -> Vec<Value> {
        let parsed = self.fields.get("tags").and_then(|tags| serde_json::from_str(tags).ok());
        parsed.unwrap_or_default()
    }
}
