//! Keys that go after a time, but that a full Redis must not evict before it.

use serde_json::json;

use super::transport::{Effect, Link, Script};
use crate::error::Result;

static DELETE_DUE: Script = Script::new(Effect::Writes, "expiry/delete_due");

/// Says whether more may be due.
pub(crate) fn delete_due(link: &mut Link) -> Result<bool> {
    link.run(&DELETE_DUE, json!({}))
}
