//! A JSON object whose values stay as they were written, so that editing one leaves the rest
//! byte for byte.

use std::borrow::Cow;
use std::fmt;

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;

use super::compact;

/// Ruby's JSON parser stops at this depth too.
pub(super) const MAX_DEPTH: usize = 100;

/// Names, without their quotes but still escaped, and values.
#[derive(Clone, Default)]
pub(crate) struct Fields<'a>(Vec<(&'a str, Cow<'a, str>)>);

impl<'a> Fields<'a> {
    pub fn parse(text: &'a str) -> serde_json::Result<Self> {
        match compact::split(text) {
            Some(fields) => Ok(Self(fields)),
            None => serde_json::from_str(text),
        }
    }

    /// The value's JSON. Null means absent, and of two fields with one name the last counts.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.entry(name).map(|value| &**value)
    }

    /// As `get`, for a value that is to outlive this borrow.
    pub fn entry(&self, name: &str) -> Option<&Cow<'a, str>> {
        let (_, value) = self.0.iter().rev().find(|(found, _)| *found == name)?;
        (value != "null").then_some(value)
    }

    pub fn is_null(&self, name: &str) -> bool {
        self.get(name).is_none() && self.0.iter().any(|(found, _)| *found == name)
    }

    pub fn number(&self, name: &str) -> Option<f64> {
        self.get(name)?.parse().ok()
    }

    pub fn string(&self, name: &str) -> Option<Cow<'a, str>> {
        match self.entry(name)? {
            Cow::Borrowed(value) => unquote(value),
            Cow::Owned(value) => unquote(value).map(|text| text.into_owned().into()),
        }
    }

    pub fn set(&mut self, name: &'a str, value: impl Serialize) {
        self.set_json(name, Some(json(&value)));
    }

    /// Sets the field to this JSON text, or removes it.
    pub fn set_json(&mut self, name: &'a str, value: Option<String>) {
        let existing = self.0.iter().rposition(|(found, _)| *found == name);
        match (existing, value) {
            (Some(at), Some(value)) => self.0[at].1 = value.into(),
            (None, Some(value)) => self.0.push((name, value.into())),
            (_, None) => self.0.retain(|(found, _)| *found != name),
        }
    }

    pub fn to_json(&self) -> String {
        let size: usize = self.0.iter().map(|(name, value)| name.len() + value.len() + 4).sum();
        let mut text = String::with_capacity(size + 2);
        text.push('{');
        for (at, (name, value)) in self.0.iter().enumerate() {
            text.extend([if at == 0 { "\"" } else { ",\"" }, name, "\":", value]);
        }
        text.push('}');
        text
    }
}

impl<'de> Deserialize<'de> for Fields<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::with_capacity(12)))
    }
}

impl<'de> Visitor<'de> for Fields<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON object")
    }

    fn visit_map<M: MapAccess<'de>>(mut self, mut map: M) -> Result<Self, M::Error> {
        while let Some((name, value)) = map.next_entry::<&RawValue, &RawValue>()? {
            let quoted = name.get();
            self.0.push((&quoted[1..quoted.len() - 1], value.get().into()));
        }
        Ok(self)
    }
}

/// JSON for strings, numbers and our own structs, none of which can fail to serialize.
pub(super) fn json(value: &(impl Serialize + ?Sized)) -> String {
    serde_json::to_string(value).unwrap_or_else(|_| "null".to_owned())
}

fn unquote(value: &str) -> Option<Cow<'_, str>> {
    let inner = value.strip_prefix('"')?.strip_suffix('"')?;
    match memchr::memchr(b'\\', inner.as_bytes()).is_some() {
        false => Some(inner.into()),
        true => serde_json::from_str::<String>(value).ok().map(Cow::Owned),
    }
}

/// Whether valid JSON nests more than `max` levels deep.
pub(super) fn is_deeper_than(json: &str, max: usize) -> bool {
    // Nearly every job is cleared by its length or by a count, both far cheaper than the walk.
    if json.len() <= 2 * max || count_openers(json.as_bytes()) <= max {
        return false;
    }
    let (mut depth, mut in_string, mut escaped) = (0_usize, false, false);
    for byte in json.bytes() {
        match (in_string, byte) {
            _ if escaped => escaped = false,
            (true, b'\\') => escaped = true,
            (_, b'"') => in_string = !in_string,
            (false, b'[' | b'{') if depth == max => return true,
            (false, b'[' | b'{') => depth += 1,
            (false, b']' | b'}') => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    false
}

/// Sums in bytes, a short run at a time, which the compiler turns into vector instructions.
fn count_openers(bytes: &[u8]) -> usize {
    let in_run =
        |run: &[u8]| run.iter().fold(0_u8, |sum, byte| sum + u8::from(matches!(byte, b'[' | b'{')));
    bytes.chunks(192).map(|run| usize::from(in_run(run))).sum()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_job_as_producers_write_it_takes_the_quick_way() {
        let job =
            r#"{"class":"Aé","args":["a\n",{"b": -1}],"retry":true,"n":0,"created_at":17.50}"#;
        assert_eq!(compact::split(job), Some(serde_json::from_str::<Fields>(job).unwrap().0));
    }

    proptest! {
        #![proptest_config(crate::seeded(4000))]

        #[test]
        fn what_the_quick_way_accepts_serde_json_reads_alike(
            fields in proptest::collection::vec(
                r#""[a-cé]{0,9}":(0|[1-9][0-9]{0,17}(\.[0-9]{1,9})?|"[ !#aé]{0,17}"|\[1\]|\{\}|true|null)"#,
                1..4,
            ),
            at: proptest::sample::Index,
            cut in 0..2_usize,
            noise in r#"[-"\\{}\[\],/:.0e \n\x01\x1fté°]{0,2}"#,
        ) {
            let mut chars: Vec<_> = format!("{{{}}}", fields.join(",")).chars().collect();
            let at = at.index(chars.len());
            chars.splice(at..at + cut, noise.chars());
            let text = String::from_iter(chars);
            if let Some(quick) = compact::split(&text) {
                prop_assert_eq!(Some(quick), serde_json::from_str::<Fields>(&text).ok().map(|fields| fields.0));
            }
        }
    }
}
