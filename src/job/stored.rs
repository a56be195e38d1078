//! Reads a job as Redis holds it, whoever wrote it.

use std::borrow::Cow;

use serde_json::value::RawValue;

use super::extras::{BoxedExtras, Extras, Features};
use super::fields::{Fields, MAX_DEPTH, is_deeper_than, json};
use super::ids::random_id;
use crate::config::{Dialect, names};
use crate::text::cut;

/// A time above this is in milliseconds, as Sidekiq writes them from version 8.
const MILLISECONDS_FROM: f64 = 1e11;

/// A readable job. Only `class` and `args` are required; other fields are read when asked for,
/// and count as absent when they make no sense.
#[derive(Clone)]
pub(crate) struct Stored<'a> {
    pub(super) fields: Fields<'a>,
    pub class: Cow<'a, str>,
    /// Always a JSON array.
    pub args: Cow<'a, str>,
    pub extras: BoxedExtras,
}

impl<'a> Stored<'a> {
    /// The error is the reason that the bytes are not a job.
    pub fn parse(bytes: &'a [u8]) -> Result<Self, String> {
        let text = str::from_utf8(bytes).map_err(|error| format!("it is not UTF-8 ({error})"))?;
        let fields = Fields::parse(text).map_err(|error| match text.trim().is_empty() {
            true => "it is empty".to_owned(),
            false => format!("it is not a JSON object ({})", cut(&error.to_string(), 200)),
        })?;
        let class = fields.string("class").filter(|class| !class.is_empty());
        let class = class.ok_or("\"class\" is missing, or is not a string")?;
        let args = read_args(&fields)?;
        if is_deeper_than(&args, MAX_DEPTH - 1) {
            return Err(format!("it is nested more than {MAX_DEPTH} levels deep"));
        }
        let extras = match fields.get("reverk") {
            None => BoxedExtras::default(),
            Some(extras) => serde_json::from_str::<Extras>(extras)
                .map_err(|error| {
                    format!("\"reverk\" is malformed ({})", cut(&error.to_string(), 200))
                })?
                .into(),
        };
        if let Some(key) = extras.group.as_deref().filter(|key| !key.is_empty()) {
            names::check_group(key).map_err(|error| error.to_string())?;
        }
        Ok(Self { fields, class, args, extras })
    }

    /// Empty for a job that has none.
    pub fn id(&self) -> Cow<'a, str> {
        let digits = || {
            self.fields.entry("jid").filter(|id| id.bytes().all(|b| b.is_ascii_digit())).cloned()
        };
        self.fields.string("jid").or_else(digits).unwrap_or_default()
    }

    /// A status is found by its id, so a job without one has none.
    pub fn is_tracked(&self) -> bool {
        self.extras.track && !self.id().is_empty()
    }

    pub fn features(&self) -> Option<Features> {
        let extras = self.extras.for_effects()?;
        Some(Features { id: self.id().into_owned(), class: self.class.to_string(), extras })
    }

    /// Whether the job has come straight from its enqueue, and never been in a sorted set.
    pub fn is_fresh(&self) -> bool {
        // Verk's times are too coarse to tell.
        self.form() == Dialect::Sidekiq
            && self.fields.get("enqueued_at") == self.fields.get("created_at")
            && self.fields.get("failed_at").is_none()
    }

    /// The queue that the job returns to from a set.
    pub fn home_queue(&self) -> Result<Cow<'a, str>, String> {
        if self.fields.get("queue").is_none() {
            return Ok(super::DEFAULT_QUEUE.into());
        }
        let queue = self.fields.string("queue").filter(|queue| !queue.is_empty());
        queue.ok_or_else(|| "\"queue\" is not a queue's name".to_owned())
    }

    /// Whose conventions the job follows. It keeps them when it fails.
    pub fn form(&self) -> Dialect {
        let has = |name| self.fields.get(name).is_some();
        match self.has_quoted_args() || (has("max_retry_count") && !has("retry")) {
            true => Dialect::Verk,
            false => Dialect::Sidekiq,
        }
    }

    fn has_quoted_args(&self) -> bool {
        self.fields.get("args").is_some_and(|args| args.starts_with('"'))
    }

    /// Attempts that have failed so far. After the first, Verk counts 1 and Sidekiq 0.
    pub fn failures(&self) -> u32 {
        match (self.fields.number("retry_count"), self.form()) {
            (None, _) => 0,
            (Some(count), Dialect::Verk) => count as u32,
            (Some(count), Dialect::Sidekiq) => (count + 1.0) as u32,
        }
    }

    /// The inverse of `failures`, for one or more.
    pub(super) fn set_failures(&mut self, failures: u32) {
        self.fields.set("retry_count", failures - u32::from(self.form() == Dialect::Sidekiq));
    }

    pub fn attempt(&self) -> u32 {
        self.failures().saturating_add(1)
    }

    /// Nothing when the job leaves the number to its type.
    pub fn retry_limit(&self) -> Option<u32> {
        let limit = self.fields.number("retry").or_else(|| self.fields.number("max_retry_count"));
        limit.filter(|_| !self.leaves_retries_open()).map(|limit| limit as u32)
    }

    /// Whether the enqueue named no number, so that `max_retry_count` is there for Verk alone.
    pub(super) fn leaves_retries_open(&self) -> bool {
        self.flag("retry") == Some(true)
            && self.fields.number("max_retry_count") == Some(super::DEFAULT_RETRIES.into())
    }

    pub(super) fn set_retry_limit(&mut self, retries: u32) {
        let is_verk = self.form() == Dialect::Verk;
        self.fields.set("max_retry_count", retries);
        self.fields.set_json("retry", (!is_verk).then(|| json(&retries)));
    }

    /// Rewrites the job as Verk would have stored it, with the same meaning.
    pub(super) fn convert_to_verk(&mut self) {
        let (failures, limit) = (self.failures(), self.retry_limit());
        if !self.has_quoted_args() {
            self.fields.set("args", &*self.args);
        }
        self.fields.set("retry_count", failures);
        match (self.flag("retry"), limit) {
            (Some(false), _) => self.fields.set("max_retry_count", 0),
            (_, Some(retries)) => self.set_retry_limit(retries),
            (_, None) => {
                self.fields.set("retry", true);
                self.fields.set("max_retry_count", super::DEFAULT_RETRIES);
            }
        }
        for name in ["created_at", "failed_at", "retried_at"] {
            if let Some(time) = self.time(name) {
                self.fields.set(name, time as u64);
            }
        }
    }

    pub fn flag(&self, name: &str) -> Option<bool> {
        self.fields.get(name)?.parse().ok()
    }

    /// A time field in epoch seconds.
    pub fn time(&self, name: &str) -> Option<f64> {
        self.fields.number(name).map(epoch_seconds)
    }

    /// The class and arguments of the ActiveJob that this job wraps, if it wraps one.
    pub fn wrapped(&self) -> Option<(Cow<'a, str>, &str)> {
        #[derive(serde::Deserialize)]
        struct ActiveJob<'a> {
            #[serde(borrow)]
            arguments: &'a RawValue,
        }
        let class = self.fields.string("wrapped")?;
        let (job,): (ActiveJob,) = serde_json::from_str(&self.args).ok()?;
        Some((class, job.arguments.get())).filter(|(_, args)| args.starts_with('['))
    }

    /// Gives the job other arguments, in the form that it already uses.
    pub fn replace_args(&mut self, args: String) {
        let field = if self.has_quoted_args() { json(&args) } else { args.clone() };
        self.fields.set_json("args", Some(field));
        self.args = args.into();
    }

    /// Sets a time field in the unit that the job's other times have.
    pub(super) fn stamp(&mut self, name: &'a str, now: f64) {
        let created =
            self.fields.number("created_at").or_else(|| self.fields.number("enqueued_at"));
        match self.form() {
            Dialect::Verk => self.fields.set(name, now as u64),
            _ if created.is_some_and(|time| time > MILLISECONDS_FROM) => {
                self.fields.set(name, (now * 1000.0) as u64);
            }
            _ => self.fields.set(name, now),
        }
    }

    /// Changes the `reverk` field, leaving it untouched when the edit changes nothing.
    pub(super) fn edit_extras(&mut self, edit: impl FnOnce(&mut Extras)) {
        let before = Extras::clone(&self.extras);
        edit(&mut self.extras);
        if *self.extras != before {
            self.fields.set_json("reverk", self.extras.to_json());
        }
    }

    /// The job as it enters its queue from a set. A queue's latency is read from the new time.
    pub fn into_promoted(mut self, now: f64) -> String {
        self.stamp("enqueued_at", now);
        self.to_json()
    }

    /// The job as an operator sends it back to its queue, past deadlines forgotten.
    pub fn into_revived(mut self, now: f64) -> String {
        self.edit_extras(|extras| {
            (extras.expires_at, extras.unknown_since, extras.holding_since) = (None, None, None);
        });
        self.into_promoted(now)
    }

    /// The job in the place of another, among that one's batch, dependencies and sequence.
    pub fn with_links_of(mut self, other: &Stored<'_>) -> Self {
        let links = Extras::clone(&other.extras);
        self.edit_extras(|extras| {
            (extras.batch, extras.after, extras.callback) =
                (links.batch, links.after, links.callback);
            (extras.sequence, extras.halt_sequence) = (links.sequence, links.halt_sequence);
            (extras.track, extras.even_if_failed) = (links.track, links.even_if_failed);
        });
        self
    }

    /// Drops its batch, and what it comes after, unless `keeps` is true of the id.
    pub fn keep_links(&mut self, keeps: impl Fn(&str) -> bool) {
        self.edit_extras(|extras| {
            extras.batch.take_if(|id| !keeps(id));
            extras.callback.take_if(|_| !extras.after.first().is_some_and(|id| keeps(id)));
            extras.after.retain(|id| keeps(id));
        });
    }

    /// The job under a new id, in no batch and after nothing.
    pub fn into_unlinked_copy(mut self) -> Self {
        let id = random_id(self.form());
        self.fields.set("jid", id);
        self.edit_extras(|extras| {
            (extras.batch, extras.after, extras.callback) = Default::default()
        });
        self
    }

    /// The job as it would be after enough failures to make this the given attempt.
    pub fn into_attempt(mut self, attempt: u32) -> String {
        if attempt > 1 {
            self.set_failures(attempt - 1);
        }
        self.to_json()
    }

    /// The job with what its place in Redis said of it: its queue, or its due time.
    pub fn into_exported(mut self, queue: Option<&str>, due: Option<f64>) -> String {
        if let Some(queue) = queue {
            self.fields.set("queue", queue);
        }
        self.fields.set_json("at", due.map(|due| json(&due)));
        self.to_json()
    }

    pub fn to_json(&self) -> String {
        self.fields.to_json()
    }
}

/// A time from a job, in either unit, as seconds.
pub(crate) fn epoch_seconds(time: f64) -> f64 {
    if time > MILLISECONDS_FROM { time / 1000.0 } else { time }
}

fn read_args<'a>(fields: &Fields<'a>) -> Result<Cow<'a, str>, &'static str> {
    let args = match fields.string("args") {
        Some(quoted) => match serde_json::from_str::<&RawValue>(&quoted) {
            Ok(inner) => inner.get().to_owned().into(),
            Err(_) => return Err("\"args\" is a string that holds no JSON array"),
        },
        // Go writes a slice that was never filled as null.
        None if fields.is_null("args") => "[]".into(),
        None => fields.entry("args").ok_or("\"args\" is missing")?.clone(),
    };
    match args.strip_prefix('{') {
        // Lua's JSON, which Verk passes jobs through, cannot tell [] from {}.
        Some(rest) if rest.trim() == "}" => Ok("[]".into()),
        _ if args.starts_with('[') => Ok(args),
        _ => Err("\"args\" is not an array"),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn reason(bytes: &[u8]) -> String {
        Stored::parse(bytes).err().expect("should be unreadable")
    }

    #[test]
    fn says_why_bytes_are_no_job() {
        assert!(reason(b"").contains("empty"));
        assert!(reason(b"\xff").contains("UTF-8"));
        assert!(reason(b"[1]").contains("not a JSON object"));
        assert!(reason(br#"{"class":5,"args":[]}"#).contains("\"class\""));
        assert!(reason(br#"{"class":"A"}"#).contains("\"args\" is missing"));
        assert!(reason(br#"{"class":"A","args":{"a":1}}"#).contains("not an array"));
        assert!(reason(br#"{"class":"A","args":"[1"}"#).contains("holds no JSON array"));
    }

    #[test]
    fn depth_is_limited_and_brackets_in_strings_do_not_count() {
        let nested =
            |n: usize| format!(r#"{{"class":"A","args":{}{}}}"#, "[".repeat(n), "]".repeat(n));
        assert!(Stored::parse(nested(99).as_bytes()).is_ok());
        assert!(reason(nested(100).as_bytes()).contains("nested"));
        assert!(reason(nested(100_000).as_bytes()).contains("nested"));
        let quoted = format!(r#"{{"class":"A","args":["\"{}"]}}"#, "[".repeat(500));
        assert!(Stored::parse(quoted.as_bytes()).is_ok());
    }

    #[test]
    fn each_form_counts_failures_its_own_way() {
        let failures = |text: &str| Stored::parse(text.as_bytes()).unwrap().failures();
        assert_eq!(failures(r#"{"class":"A","args":[]}"#), 0);
        assert_eq!(failures(r#"{"class":"A","args":[],"retry_count":-1}"#), 0);
        assert_eq!(failures(r#"{"class":"A","args":[],"retry_count":0}"#), 1);
        assert_eq!(failures(r#"{"class":"A","args":"[]","retry_count":0}"#), 0);
        assert_eq!(failures(r#"{"class":"A","args":[],"max_retry_count":3,"retry_count":1}"#), 1);
    }

    fn almost_a_job() -> impl Strategy<Value = Vec<u8>> {
        let name = "class|args|jid|queue|retry|retry_count|created_at|wrapped|reverk|\\\\u0061";
        let value = r#"null|true|-?[0-9]{1,30}|1e999|\[\]|\{\}|"A"|"\[1\]"|"\\ud800"|\[\{"arguments":\[\]\}\]"#;
        let field = (name, value).prop_map(|(name, value)| format!(r#","{name}":{value}"#));
        proptest::collection::vec(field, 0..6).prop_map(|fields| {
            format!(r#"{{"class":"A","args":[1.0]{}}}"#, fields.concat()).into_bytes()
        })
    }

    proptest! {
        #![proptest_config(crate::seeded(4000))]

        #[test]
        fn any_bytes_are_a_job_that_survives_a_move_or_have_a_reason(
            bytes in prop_oneof![any::<Vec<u8>>(), almost_a_job()],
        ) {
            match Stored::parse(&bytes) {
                Err(reason) => prop_assert!(!reason.is_empty()),
                Ok(job) => {
                    let promoted = job.clone().into_promoted(1.5);
                    let again = Stored::parse(promoted.as_bytes()).unwrap();
                    prop_assert_eq!((again.id(), again.attempt()), (job.id(), job.attempt()));
                    prop_assert_eq!(again.wrapped(), job.wrapped());
                    prop_assert_eq!((again.class, again.args), (job.class, job.args));
                }
            }
        }
    }
}
