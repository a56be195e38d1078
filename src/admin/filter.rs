//! Choosing jobs by what they hold.

use serde_json::Value;

use super::Entry;
use crate::store::admin::Sieve;

/// Conditions that a job must all meet. With none, it matches every job.
///
/// ```
/// let filter = reverk::admin::Filter::new().class("SendInvoice").error("timed out");
/// assert!(!filter.is_empty());
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Filter {
    id: Option<String>,
    class: Option<String>,
    queue: Option<String>,
    group: Option<String>,
    cause: Option<String>,
    /// In lower case, as is `text`.
    error: Option<String>,
    text: Option<String>,
}

impl Filter {
    /// A filter that matches every job.
    pub fn new() -> Self {
        Self::default()
    }

    /// Only jobs with exactly this [id](Entry::id).
    pub fn id(self, id: impl Into<String>) -> Self {
        Self { id: Some(id.into()), ..self }
    }

    /// Only jobs of exactly this class, or that wrap an ActiveJob of this class.
    pub fn class(self, class: impl Into<String>) -> Self {
        Self { class: Some(class.into()), ..self }
    }

    /// Only jobs that belong to this queue.
    pub fn queue(self, queue: impl Into<String>) -> Self {
        Self { queue: Some(queue.into()), ..self }
    }

    /// Only jobs of exactly this [group](crate::Job::group).
    pub fn group(self, group: impl Into<String>) -> Self {
        Self { group: Some(group.into()), ..self }
    }

    /// Only jobs with this text, in any case, in their error's class or message.
    pub fn error(self, text: impl AsRef<str>) -> Self {
        Self { error: Some(text.as_ref().to_lowercase()), ..self }
    }

    /// Only jobs with exactly this [cause](Entry::cause).
    pub fn cause(self, cause: impl Into<String>) -> Self {
        Self { cause: Some(cause.into()), ..self }
    }

    /// Only jobs with this text, in any case, in their id, class, arguments, error, tags or
    /// metadata. The names of a job's fields do not count, and JSON's escapes are seen through.
    pub fn text(self, text: impl AsRef<str>) -> Self {
        Self { text: Some(text.as_ref().to_lowercase()), ..self }
    }

    /// Whether it has no conditions.
    pub fn is_empty(&self) -> bool {
        *self == Self::new()
    }

    /// Whether the entry meets every condition.
    pub fn matches(&self, entry: &Entry) -> bool {
        let has_class = |class: &String| {
            let job = entry.job();
            job.is_some_and(|job| job.class == *class || job.wrapped_class.as_ref() == Some(class))
        };
        self.id.as_ref().is_none_or(|id| entry.id() == *id)
            && self.class.as_ref().is_none_or(has_class)
            && self.queue.as_deref().is_none_or(|queue| entry.queue() == Some(queue))
            && (self.group.is_none() || entry.job().is_some_and(|job| job.group == self.group))
            && self.error.as_ref().is_none_or(|text| error_mentions(entry, text))
            && self.cause.as_ref().is_none_or(|cause| entry.cause() == *cause)
            && self.text.as_ref().is_none_or(|text| mentions(entry, text))
    }

    /// Lets Redis pass over most of the jobs that cannot match.
    pub(super) fn sieve(&self) -> Sieve {
        let texts = [&self.id, &self.class, &self.group, &self.text].into_iter().flatten();
        // A job without an id goes by the digest of its bytes.
        let digest = self.id.as_ref().filter(|id| id.len() == 40).and_then(|id| id.get(..16));
        Sieve::clue(texts.filter_map(|text| longest_word(text)).max_by_key(|word| word.len()))
            .or_digests(digest.and_then(|hex| u64::from_str_radix(hex, 16).ok()))
    }
}

/// The longest run of ASCII letters and digits, which JSON writers leave unescaped.
fn longest_word(text: &str) -> Option<&str> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric());
    words.filter(|word| !word.is_empty()).max_by_key(|word| word.len())
}

fn error_mentions(entry: &Entry, wanted: &str) -> bool {
    let class = entry.job().and_then(|job| job.error_class.as_deref());
    let parts: Vec<_> = class.into_iter().chain(entry.error()).collect();
    parts.join(": ").to_lowercase().contains(wanted)
}

fn mentions(entry: &Entry, wanted: &str) -> bool {
    let has = |text: &str| text.to_lowercase().contains(wanted);
    let Some(job) = entry.job() else {
        return has(&String::from_utf8_lossy(entry.raw()));
    };
    let (errors, args) = (job.error_class.iter().chain(&job.error_message), job.own_args_json());
    [&job.id, job.own_class(), args].into_iter().any(has)
        || errors.chain(&job.tags).chain(job.meta.values()).any(|text| has(text))
        || args.contains('\\')
            && serde_json::from_str(args).is_ok_and(|args| any_string(&args, &has))
}

/// Finds text that JSON has escaped, such as `é` written as `\u00e9`.
fn any_string(value: &Value, has: &impl Fn(&str) -> bool) -> bool {
    match value {
        Value::String(text) => has(text),
        Value::Array(items) => items.iter().any(|item| any_string(item, has)),
        Value::Object(fields) => {
            fields.iter().any(|(name, item)| has(name) || any_string(item, has))
        }
        _ => false,
    }
}
