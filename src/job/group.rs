//! Telling a job's group from its bytes.

use std::sync::LazyLock;

use memchr::memmem::Finder;

use super::Stored;

/// The group of a job that any program may have written. Most jobs have none, and are not parsed.
pub(crate) fn group_of(job: &[u8]) -> Option<String> {
    static FIELDS: LazyLock<[Finder<'static>; 2]> =
        LazyLock::new(|| [Finder::new(r#""group""#), Finder::new(r#""reverk""#)]);
    if !FIELDS.iter().all(|field| field.find(job).is_some()) {
        return None;
    }
    Stored::parse(job).ok()?.extras.into_inner().group.filter(|group| !group.is_empty())
}
