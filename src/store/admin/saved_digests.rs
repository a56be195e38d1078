//! The digests of a selection's jobs, kept in Redis between the requests of a dashboard.
//!
//! They are packed into the fields of a hash, a few dozen to each, since a set would take several
//! times the memory.

use std::collections::HashMap;
use std::num::NonZeroU64;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::error::Result;
use crate::store::transport::{Arguments, Effect, Link, Script};

static SAVE: Script = Script::new(Effect::Writes, "admin/save_digests");
static READ: Script = Script::new(Effect::Writes, "admin/read_digests");

const DIGESTS_PER_FIELD: u64 = 64;
const STEP_FIELDS: usize = 500;
const KEPT_SECONDS: u32 = 3600;

/// For each shard, and for blocked jobs apart, the digests that an admin saved last. With these it can
/// finish a change although a full Redis has evicted them, which is when operators most need to delete jobs.
pub(crate) type LastSaved = Mutex<HashMap<(usize, bool), (SavedDigests, Arc<[u64]>)>>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct SavedDigests {
    /// Follows from the digests, so that asking the same question again stores nothing more.
    id: u64,
    fields: NonZeroU64,
}

impl SavedDigests {
    pub fn of(digests: &[u64]) -> Self {
        let id = digests.iter().copied().fold(0, u64::wrapping_add);
        Self {
            id,
            fields: NonZeroU64::MIN.saturating_add(digests.len() as u64 / DIGESTS_PER_FIELD),
        }
    }

    pub fn save(&self, link: &mut Link, digests: &[u64]) -> Result<()> {
        let mut fields = vec![Vec::new(); self.fields.get() as usize];
        for digest in digests {
            fields[(*digest % self.fields) as usize].extend(digest.to_be_bytes());
        }
        for (step, fields) in fields.chunks(STEP_FIELDS).enumerate() {
            let mut arguments = Arguments::default();
            for field in fields {
                arguments.attach(field);
            }
            let (id, first) = (self.id.to_string(), step * STEP_FIELDS);
            let request = json!({ "id": id, "first": first, "seconds": KEPT_SECONDS });
            link.run::<()>(&SAVE, arguments.with(&request))?;
        }
        Ok(())
    }

    /// For each digest, whether it was saved. `None` if the hash has expired or was evicted.
    pub fn contains(&self, link: &mut Link, digests: &[u64]) -> Result<Option<Vec<bool>>> {
        let fields = Vec::from_iter(digests.iter().map(|digest| *digest % self.fields));
        let request =
            json!({ "id": self.id.to_string(), "fields": fields, "seconds": KEPT_SECONDS });
        let packed: Vec<Option<Vec<u8>>> = link.run(&READ, request)?;
        let has = |(digest, packed): (&u64, Option<Vec<u8>>)| {
            Some(packed?.chunks(size_of::<u64>()).any(|saved| saved == digest.to_be_bytes()))
        };
        Ok(digests.iter().zip(packed).map(has).collect())
    }
}
