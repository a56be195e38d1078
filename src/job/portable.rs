//! The serialized form of a [`NewJob`]. Users keep it in their databases, so names may be added to
//! it and never changed. A name that is not known is refused, so that no option is silently lost.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::backoff::Doubling;
use super::links::Callback;
use super::unique::Debounce;
use super::{Backoff, JobOptions, NewJob, Unique, When};
use crate::error::Result;
use crate::time::{bounded, millis};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Portable {
    class: String,
    /// As text, so that no format changes a number in it.
    args: String,
    #[serde(default, skip_serializing_if = "is_default")]
    id: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    replace: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    delay_ms: Option<u64>,
    #[serde(default, skip_serializing_if = "is_default")]
    at: Option<f64>,
    #[serde(default, skip_serializing_if = "is_default")]
    meta: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "is_default")]
    original: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    options: Options,
    #[serde(default, skip_serializing_if = "is_default")]
    batch: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    after: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    even_if_failed: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    callback: Option<Callback>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    on_death: Option<Box<NewJob>>,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Options {
    #[serde(skip_serializing_if = "is_default")]
    queue: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    retries: Option<u32>,
    #[serde(skip_serializing_if = "is_default")]
    backoff: Option<Doubling>,
    #[serde(skip_serializing_if = "is_default")]
    skip_dead: Option<bool>,
    #[serde(skip_serializing_if = "is_default")]
    timeout_ms: Option<u64>,
    #[serde(skip_serializing_if = "is_default")]
    expires_in_ms: Option<u64>,
    #[serde(skip_serializing_if = "is_default")]
    unique: Option<Uniqueness>,
    #[serde(skip_serializing_if = "is_default")]
    track: bool,
    #[serde(skip_serializing_if = "is_default")]
    keep_ms: Option<u64>,
    #[serde(skip_serializing_if = "is_default")]
    sequence: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    halt_sequence: Option<bool>,
    #[serde(skip_serializing_if = "is_default")]
    group: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    tags: Vec<String>,
}

#[derive(PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Uniqueness {
    key: Option<String>,
    until_finished: bool,
    newest_wins: bool,
    lapses_after_ms: u64,
    /// The quiet time, and the longest wait.
    #[serde(default, skip_serializing_if = "is_default")]
    debounce_ms: Option<(u64, u64)>,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

fn duration(ms: u64) -> Duration {
    bounded(Duration::from_millis(ms))
}

impl Serialize for NewJob {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        // No `..` here or below, so that a field which is added cannot be forgotten.
        let Self {
            class,
            args,
            options,
            when,
            id,
            is_replacing,
            meta,
            original,
            batch,
            after,
            even_if_failed,
            callback,
            on_death,
            parent: _,
            read_back: _,
        } = self.clone();
        let (delay_ms, at) = match when {
            When::Now => (None, None),
            When::In(delay) => (Some(millis(delay)), None),
            When::At(at) => (None, Some(at)),
        };
        let options = options.into();
        Portable {
            class,
            args,
            id,
            replace: is_replacing,
            delay_ms,
            at,
            meta,
            original,
            options,
            batch,
            after,
            even_if_failed,
            callback,
            on_death,
        }
        .serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for NewJob {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Portable {
            class,
            args,
            id,
            replace,
            delay_ms,
            at,
            meta,
            original,
            options,
            batch,
            after,
            even_if_failed,
            callback,
            on_death,
        } = Portable::deserialize(deserializer)?;
        let when = match (delay_ms, at) {
            (None, None) => When::Now,
            (Some(ms), None) => When::In(duration(ms)),
            (None, Some(at)) if at.is_finite() => When::At(at),
            _ => return Err(de::Error::custom("expected delay_ms, or a time in at, but not both")),
        };
        let bare = Self::untyped_json(class, &args).map_err(de::Error::custom)?;
        let job = Self {
            when,
            is_replacing: replace,
            meta,
            original,
            options: options.into(),
            batch,
            after,
            even_if_failed,
            callback,
            on_death,
            ..bare
        };
        Ok(id.into_iter().fold(job, Self::id))
    }
}

impl From<JobOptions> for Options {
    fn from(options: JobOptions) -> Self {
        let JobOptions {
            queue,
            retries,
            backoff,
            skip_dead,
            timeout,
            expires_in,
            unique,
            track,
            keep_for,
            sequence,
            halt_sequence,
            group,
            tags,
        } = options;
        let unique =
            unique.map(|Unique { key, until_finished, newest_wins, lapses_after, debounce }| {
                let debounce_ms = debounce.map(|it| (millis(it.quiet), millis(it.longest)));
                Uniqueness {
                    key,
                    until_finished,
                    newest_wins,
                    lapses_after_ms: millis(lapses_after),
                    debounce_ms,
                }
            });
        Self {
            queue,
            retries,
            skip_dead,
            unique,
            track,
            sequence,
            halt_sequence,
            group,
            tags,
            backoff: backoff.map(|backoff| backoff.0),
            timeout_ms: timeout.map(millis),
            expires_in_ms: expires_in.map(millis),
            keep_ms: keep_for.map(millis),
        }
    }
}

impl From<Options> for JobOptions {
    fn from(options: Options) -> Self {
        let unique =
            |Uniqueness { key, until_finished, newest_wins, lapses_after_ms, debounce_ms }| {
                Unique {
                    key,
                    until_finished,
                    newest_wins,
                    lapses_after: duration(lapses_after_ms),
                    debounce: debounce_ms.map(|(quiet, longest)| Debounce {
                        quiet: duration(quiet),
                        longest: duration(longest),
                    }),
                }
            };
        Self {
            queue: options.queue,
            retries: options.retries,
            backoff: options.backoff.map(Backoff),
            skip_dead: options.skip_dead,
            timeout: options.timeout_ms.map(duration),
            expires_in: options.expires_in_ms.map(duration),
            unique: options.unique.map(unique),
            track: options.track,
            keep_for: options.keep_ms.map(duration),
            sequence: options.sequence,
            halt_sequence: options.halt_sequence,
            group: options.group,
            tags: options.tags,
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::config::Config;
    use crate::job::encode_all;

    fn stored(job: NewJob) -> (String, When) {
        let jobs = [job];
        let encoded = encode_all(&jobs, &Config::default(), 1e9).unwrap().remove(0);
        (encoded.payload, encoded.when)
    }

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn a_job_that_has_been_serialized_is_stored_as_it_would_have_been(
            text in "\\PC{1,20}",
            ms in 1..u64::from(u32::MAX),
            chosen: [bool; 15],
        ) {
            let time = Duration::from_millis(ms);
            let unique = Unique::by_key(&text).until_finished().newest_wins().lapses_after(time);
            let unique = if ms % 2 == 0 { unique.debounce(time, time * 2) } else { unique };
            let with = JobOptions::new;
            let options = [
                with().queue("other"), with().retries(3), with().skip_dead(true), with().timeout(time),
                with().backoff(Backoff::exponential(time, time * 2)), with().expires_in(time),
                with().unique(unique), with().track_for(time), with().sequence(&text),
                with().halt_sequence(true), with().group(&text).tag("customer:42"),
            ];
            let job = match chosen[11] {
                true => NewJob::from_json(r#"{"class":"A","args":[1.0],"tags":["t"]}"#),
                false => NewJob::untyped_json("A", "[1.0,123456789012345678901234567890]"),
            };
            let mut job = job.unwrap().id("the-id").with_meta("trace", &text);
            for (options, _) in options.into_iter().zip(chosen).filter(|(_, chosen)| *chosen) {
                job.set_options(options);
            }
            if chosen[14] {
                let follower = NewJob::untyped_json("B", "[]").unwrap().id("follower");
                job = job.in_batch("batch").after("first").even_if_failed().on_death(follower);
            }
            let job = match (chosen[12], chosen[13]) {
                (true, true) => job.delay(time),
                (true, false) => job.at(std::time::UNIX_EPOCH + time),
                _ => job,
            };
            let copy = serde_json::from_str(&serde_json::to_string(&job).unwrap()).unwrap();
            prop_assert_eq!(stored(copy), stored(job));
        }
    }

    #[test]
    fn what_is_no_job_is_refused_with_the_reason() {
        for (json, reason) in [
            (r#"{"class":"A","args":"[]","options":{"color":1}}"#, "unknown field `color`"),
            (r#"{"class":"A","args":"{}"}"#, "expected a JSON array"),
            (r#"{"class":"","args":"[]"}"#, "class name"),
            (r#"{"class":"A","args":"[]","at":1,"delay_ms":1}"#, "not both"),
        ] {
            let error = serde_json::from_str::<NewJob>(json).unwrap_err().to_string();
            assert!(error.contains(reason), "{error}");
        }
    }
}
