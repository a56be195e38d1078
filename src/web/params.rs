//! The fields of a request's query and form.

use std::str::FromStr;

use url::form_urlencoded;

use super::format::clip;
use super::reply::Problem;
use crate::admin::Cursor;

pub(super) struct Params(Vec<(String, String)>);

impl Params {
    pub fn parse(query: &str, form: &[u8]) -> Self {
        let fields = form_urlencoded::parse(query.as_bytes()).chain(form_urlencoded::parse(form));
        Self(fields.map(|(name, value)| (name.into_owned(), value.into_owned())).collect())
    }

    pub fn all(&self, name: &str) -> impl Iterator<Item = &str> {
        self.0.iter().filter(move |(field, _)| field == name).map(|(_, value)| value.as_str())
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.all(name).next()
    }

    pub fn required(&self, name: &str) -> Result<&str, Problem> {
        self.get(name)
            .ok_or_else(|| Problem::bad_request(format!("The field \"{name}\" is missing.")))
    }

    /// `None` if the field is missing or blank.
    pub fn number<T: FromStr>(&self, name: &str, expected: &str) -> Result<Option<T>, Problem> {
        let text = self.get(name).map(str::trim).filter(|text| !text.is_empty());
        text.map(|text| text.parse().map_err(|_| self.refuse(name, expected))).transpose()
    }

    pub fn refuse(&self, name: &str, expected: &str) -> Problem {
        let value = clip(self.get(name).unwrap_or_default(), 60);
        Problem::bad_request(format!("{name} \"{value}\" is not accepted: expected {expected}."))
    }

    pub fn offset(&self) -> Result<u64, Problem> {
        Ok(self.number::<u32>("offset", "a whole number from 0 up")?.map_or(0, u64::from))
    }

    pub fn cursor(&self) -> Result<Cursor, Problem> {
        match self.number("at", "a position from a link")? {
            Some(cursor) => Ok(cursor),
            None => self.offset().map(Cursor::at),
        }
    }

    /// The text searched for; empty when there is no search.
    pub fn search(&self) -> &str {
        self.get("q").unwrap_or_default().trim()
    }
}

/// Whether `text` holds `wanted`, in either case of ASCII letters.
pub(super) fn contains(text: impl AsRef<[u8]>, wanted: &str) -> bool {
    let wanted = wanted.as_bytes();
    wanted.is_empty()
        || text.as_ref().windows(wanted.len()).any(|window| window.eq_ignore_ascii_case(wanted))
}
