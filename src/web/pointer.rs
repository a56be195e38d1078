//! The jobs that links and forms name.

use std::fmt;

use super::format::clip;
use super::reply::Problem;
use crate::Result;
use crate::admin::{Admin, Entry, EntryKey, Filter, Place};

/// How links and forms name a job: its id, and after a dot the key that tells it from its twins.
pub(super) struct Pointer {
    /// `_` in place of an id that is unfit for a link.
    pub id: String,
    key: Option<EntryKey>,
}

impl Pointer {
    pub fn to(entry: &Entry) -> Self {
        let id = Some(entry.id()).filter(|id| is_plain(id)).unwrap_or_else(|| "_".to_owned());
        Self { id, key: Some(entry.key()) }
    }

    pub fn parse(text: &str) -> Result<Self, Problem> {
        let (id, key) =
            text.split_once('.').map_or((text, None), |(id, key)| (id, key.parse().ok()));
        if !is_plain(id) || key.is_none() && text.contains('.') {
            let text = clip(text, 80);
            let detail = format!("job \"{text}\" is not accepted: expected a job's id.");
            return Err(Problem::bad_request(detail));
        }
        Ok(Self { id: id.to_owned(), key })
    }
}

impl fmt::Display for Pointer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.id)?;
        self.key.as_ref().map_or(Ok(()), |key| write!(f, ".{key}"))
    }
}

/// Those of the jobs that are still in the place.
pub(super) fn locate(
    admin: &Admin,
    place: &Place,
    pointers: &[Pointer],
) -> Result<Vec<Entry>, Problem> {
    let keys: Vec<_> = pointers.iter().filter_map(|pointer| pointer.key.clone()).collect();
    let mut entries: Vec<_> = admin.get(place, &keys)?.into_iter().flatten().collect();
    for Pointer { id, .. } in pointers.iter().filter(|pointer| pointer.key.is_none()) {
        let found =
            admin.entries(place).matching(Filter::new().id(id)).collect::<Result<Vec<_>>>()?;
        if found.len() > 1 {
            let detail = format!("Several jobs here have the id {id}. Choose one from the list.");
            return Err(Problem::bad_request(detail));
        }
        entries.extend(found);
    }
    Ok(entries)
}

pub(super) fn is_plain(id: &str) -> bool {
    (1..=64).contains(&id.len())
        && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-' || byte == b'_')
}
