//! Finding jobs by their tags. `index.lua` has the layout.

use serde_json::json;

use crate::error::Result;
use crate::store::transport::{Effect, Link, Script};

static READ: Script = Script::new(Effect::Reads, "features/history/read");

/// The ids of the latest jobs that have this tag, newest first.
pub(crate) fn ids(link: &mut Link, tag: &str, most: usize) -> Result<Vec<String>> {
    link.run(&READ, json!({ "tag": tag, "most": most }))
}
