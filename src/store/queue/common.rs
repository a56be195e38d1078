//! What the requests about a node's in-progress lists have in common.

use serde::Serialize;

use crate::store::transport::Link;
use crate::time;

/// A request with what `session.lua` needs.
#[derive(Serialize)]
pub(super) struct SessionRequest<'a, T> {
    node: &'a str,
    /// The UTC date, for the daily counters.
    day: String,
    #[serde(flatten)]
    body: T,
}

impl<'a, T> SessionRequest<'a, T> {
    pub fn new(link: &Link, node: &'a str, body: T) -> Self {
        Self { node, day: time::date(link.now()), body }
    }
}

pub(super) fn queue_key(link: &Link, queue: &str) -> String {
    link.key(&format!("queue:{queue}"))
}

pub(in crate::store) fn in_progress_key(link: &Link, queue: &str, node: &str) -> String {
    link.key(&format!("inprogress:{queue}:{node}"))
}

pub(super) fn session_key(link: &Link, node: &str) -> String {
    link.key(&format!("reverk:session:{node}"))
}
