//! Unique jobs: what counts as the same job, and the lock that stands for it.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use sha1_smol::Sha1;

use crate::time::{bounded, millis};

/// Keeps a second job from being enqueued while the same one is there.
///
/// The lock is taken at enqueue and, unless [`until_finished`](Self::until_finished) is set, freed
/// as the job starts. Deleting the job frees it too.
#[derive(Clone, Debug)]
#[must_use]
pub struct Unique {
    pub(super) key: Option<String>,
    pub(super) until_finished: bool,
    pub(super) newest_wins: bool,
    pub(super) lapses_after: Duration,
    pub(super) debounce: Option<Debounce>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Debounce {
    pub quiet: Duration,
    pub longest: Duration,
}

impl Unique {
    /// Jobs of one class are the same when their arguments are, whatever the order of a map or of a
    /// `HashSet`, and however their strings are escaped.
    pub fn by_args() -> Self {
        Self {
            key: None,
            until_finished: false,
            newest_wins: false,
            lapses_after: Duration::from_secs(7 * 86_400),
            debounce: None,
        }
    }

    /// Jobs of one class are the same when they have this key.
    pub fn by_key(key: impl Into<String>) -> Self {
        Self { key: Some(key.into()), ..Self::by_args() }
    }

    /// Holds the lock while the job runs and retries, until it is done, dead or discarded.
    pub fn until_finished(mut self) -> Self {
        self.until_finished = true;
        self
    }

    /// A duplicate gives its arguments to the job that is there. A running attempt keeps the
    /// arguments that it began with. So with `until_finished`, arguments that arrive during a
    /// successful run are never used.
    pub fn newest_wins(mut self) -> Self {
        self.newest_wins = true;
        self
    }

    /// Runs the job once no duplicate has come for `quiet`, with the newest arguments, and at the
    /// latest `longest` after the first enqueue.
    ///
    /// A duplicate that comes during the run becomes a job of its own, so
    /// [`until_finished`](Self::until_finished) has no effect.
    pub fn debounce(mut self, quiet: Duration, longest: Duration) -> Self {
        self.debounce =
            Some(Debounce { quiet: bounded(quiet.min(longest)), longest: bounded(longest) });
        self
    }

    /// Frees the lock this long after the job fell due, in case something other than reverk
    /// removed the job. The default is seven days.
    pub fn lapses_after(mut self, wait: Duration) -> Self {
        self.lapses_after = wait;
        self
    }

    pub(super) fn lock(&self, class: &str, args: &str) -> Lock {
        let longest = self.debounce.map_or(Duration::ZERO, |debounce| debounce.longest);
        Lock {
            digest: self.digest(class, args, Escapes::Plain),
            ttl_ms: millis(self.lapses_after.saturating_add(longest)).max(1),
            until_finished: self.until_finished && self.debounce.is_none(),
            newest_wins: self.newest_wins || self.debounce.is_some(),
        }
    }

    /// The digest that the first release gave these arguments, where it differs from today's.
    pub(super) fn former_digest(&self, class: &str, args: &str) -> Option<String> {
        let may_differ = self.key.is_none() && (args.contains("\\u") || args.contains("\\/"));
        may_differ.then(|| self.digest(class, args, Escapes::AsWritten))
    }

    fn digest(&self, class: &str, args: &str, escapes: Escapes) -> String {
        let mut hash = Sha1::from(class);
        match &self.key {
            Some(key) => {
                hash.update(b"\0key\0");
                hash.update(key.as_bytes());
            }
            None => {
                hash.update(b"\0args\0");
                hash_value(args, escapes, &mut hash);
            }
        }
        hash.digest().to_string()
    }
}

/// What a unique job carries in its JSON, so that any node can free its lock.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Lock {
    pub digest: String,
    pub ttl_ms: u64,
    #[serde(default)]
    pub until_finished: bool,
    #[serde(default)]
    pub newest_wins: bool,
}

impl Lock {
    /// A job is a duplicate only of one that will do its work: in the same group, and after the same jobs.
    pub(super) fn within(
        self,
        group: Option<&str>,
        after: &[String],
        even_if_failed: bool,
    ) -> Self {
        if group.is_none() && after.is_empty() {
            return self;
        }
        let scope = (&self.digest, group, BTreeSet::from_iter(after), even_if_failed);
        Self { digest: Sha1::from(super::fields::json(&scope)).digest().to_string(), ..self }
    }
}

/// How the escapes in strings are hashed.
#[derive(Clone, Copy, PartialEq)]
enum Escapes {
    /// As `serde_json` would write the string.
    Plain,
    AsWritten,
}

/// The hash of the first release, which the names of cron entries still rest on.
#[cfg(feature = "cron")]
pub(super) fn hash_sorted(json: &str, hash: &mut Sha1) {
    hash_value(json, Escapes::AsWritten, hash);
}

/// Hashes JSON with its keys sorted and its numbers as written. The caller has bounded the depth.
fn hash_value(json: &str, escapes: Escapes, hash: &mut Sha1) {
    if let Ok(items) = serde_json::from_str::<Vec<&RawValue>>(json) {
        hash.update(b"[");
        items.iter().for_each(|item| hash_value(item.get(), escapes, hash));
        hash.update(b"]");
    } else if let Ok(members) = serde_json::from_str::<BTreeMap<String, &RawValue>>(json) {
        hash.update(b"{");
        for (name, value) in members {
            hash.update(super::fields::json(&name).as_bytes());
            hash_value(value.get(), escapes, hash);
        }
        hash.update(b"}");
    } else {
        let is_escaped = escapes == Escapes::Plain && json.contains('\\');
        match is_escaped.then(|| serde_json::from_str::<String>(json)) {
            Some(Ok(text)) => hash.update(super::fields::json(&text).as_bytes()),
            _ => hash.update(json.as_bytes()),
        }
        hash.update(b",");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn digest(class: &str, args: &str) -> String {
        Unique::by_args().lock(class, args).digest
    }

    #[test]
    fn key_order_and_spacing_do_not_matter() {
        assert_eq!(digest("A", r#"[{"a":1,"b":[2]}]"#), digest("A", r#"[ {"b":[ 2], "a":1} ]"#));
    }

    #[test]
    fn class_values_and_grouping_do() {
        assert_ne!(digest("A", "[1]"), digest("B", "[1]"));
        assert_ne!(digest("A", "[1,23]"), digest("A", "[12,3]"));
        assert_ne!(digest("A", "[[1],2]"), digest("A", "[[1,2]]"));
        assert_ne!(
            digest("A", "[100000000000000000000001]"),
            digest("A", "[100000000000000000000002]")
        );
    }
}
