//! Choosing jobs by class, queue and text.

use clap::builder::NonEmptyStringValueParser as NonEmpty;
use reverk::JobRecord;
use reverk::admin::{Entry, Place};
use serde_json::Value;

// An empty value is refused: from an unset shell variable, it would choose every job.
#[derive(clap::Args)]
pub struct Filter {
    /// Only jobs of exactly this class
    #[arg(long, value_parser = NonEmpty::new())]
    class: Option<String>,
    /// Only jobs that belong to this queue
    #[arg(short, long, value_parser = NonEmpty::new())]
    queue: Option<String>,
    /// Only jobs with this text, in any case, in their id, class, arguments, error or metadata
    #[arg(long, value_parser = NonEmpty::new())]
    text: Option<String>,
}

impl Filter {
    pub fn is_empty(&self) -> bool {
        self.class.is_none() && self.queue.is_none() && self.text.is_none()
    }

    pub fn matches(&self, entry: &Entry) -> bool {
        let has_class = |class: &String| {
            entry
                .job()
                .is_some_and(|job| job.class == *class || job.wrapped_class.as_ref() == Some(class))
        };
        self.class.as_ref().is_none_or(has_class)
            && self.queue.as_deref().is_none_or(|queue| queue_of(entry) == Some(queue))
            && self.text.as_ref().is_none_or(|text| mentions(entry, &text.to_lowercase()))
    }

    /// What to count: `3 jobs` or `3 matching jobs`.
    pub fn noun(&self) -> &'static str {
        if self.is_empty() { "job" } else { "matching job" }
    }
}

pub fn queue_of(entry: &Entry) -> Option<&str> {
    match entry.place() {
        Place::Queue(name) => Some(name),
        _ => entry.job().map(|job| job.queue.as_str()),
    }
}

/// Looks at values, not at the stored JSON, where `error` or `retry` would match a field's name.
fn mentions(entry: &Entry, needle: &str) -> bool {
    let has = |text: &str| text.to_lowercase().contains(needle);
    let Some(JobRecord { id, class, args_json, error_class, error_message, meta, .. }) =
        entry.job()
    else {
        return has(&String::from_utf8_lossy(entry.raw()));
    };
    let mut texts = [id, class, args_json]
        .into_iter()
        .chain(error_class)
        .chain(error_message)
        .chain(meta.values());
    texts.any(|text| has(text))
        || args_json.contains('\\')
            && serde_json::from_str(args_json).is_ok_and(|args| any_string(&args, &has))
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
