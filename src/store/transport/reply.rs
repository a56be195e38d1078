//! Reading what a script returns.

use std::collections::HashMap;

use redis::{FromRedisValue, ParsingError, Value};

use super::connection::convert;
use crate::error::{Error, ErrorKind, Result};
use crate::text::Printable;

/// The fields of a reply that Lua made with `named`.
pub(crate) struct Named(HashMap<String, Value>);

impl FromRedisValue for Named {
    fn from_redis_value(value: Value) -> Result<Self, ParsingError> {
        HashMap::from_redis_value(value).map(Self)
    }
}

impl Named {
    /// A field that Lua left out reads as nil: `None`, or an empty list.
    pub fn take<T: FromRedisValue>(&mut self, field: &str) -> Result<T> {
        convert(self.0.remove(field).unwrap_or(Value::Nil)).map_err(|error| error.context(field))
    }

    /// What the `status` field stands for. A status that is not listed is an error.
    pub fn status<T>(
        &mut self,
        meanings: impl IntoIterator<Item = (&'static str, T)>,
    ) -> Result<T> {
        let status: String = self.take("status")?;
        let meaning = meanings.into_iter().find(|(name, _)| *name == status);
        meaning.map(|(_, meaning)| meaning).ok_or_else(|| {
            let message = format!("unexpected answer from Redis: status {}", Printable(&status));
            Error::new(ErrorKind::Redis, message)
        })
    }

    /// `value`, with the reply's `complaint` and `notice`.
    pub fn answer<T>(mut self, value: T) -> Result<Answer<T>> {
        let answer = Answer::new(value, &self.take::<Vec<u8>>("complaint")?);
        Ok(Answer { notice: self.take("notice")?, ..answer })
    }
}

/// A script's result, with an error that it met on the way and that did not stop it.
pub(crate) struct Answer<T> {
    pub value: T,
    pub complaint: Option<Error>,
    /// Something that the script did as it should, but that belongs in the log.
    pub notice: Option<String>,
}

impl<T> Answer<T> {
    pub fn new(value: T, complaint: &[u8]) -> Self {
        Self { value, complaint: (!complaint.is_empty()).then(|| refusal(complaint)), notice: None }
    }
}

pub(crate) fn refusal(text: &[u8]) -> Error {
    let text = String::from_utf8_lossy(text);
    Error::new(ErrorKind::Redis, format!("Redis refused: {}", Printable(&text)))
}

/// Sorted. A name that is not UTF-8 cannot be one of ours, nor be passed back to a script.
pub(crate) fn names(found: Vec<Vec<u8>>) -> Vec<String> {
    let mut names: Vec<_> =
        found.into_iter().filter_map(|name| String::from_utf8(name).ok()).collect();
    names.sort();
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unknown_status_is_an_error() {
        let text = |text: &str| Value::BulkString(text.into());
        let mut reply: Named = convert(Value::Array(vec![text("status"), text("new")])).unwrap();
        let error = reply.status([("alive", 1), ("dead", 2)]).unwrap_err();
        assert!(error.to_string().ends_with("status new"), "{error}");
    }
}
