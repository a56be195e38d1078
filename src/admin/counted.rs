//! Which jobs a selection counted, so that a change can tell them from newcomers.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Admin;
use super::walk::Walk;
use crate::error::{Error, Result};
use crate::store::admin::SavedDigests;

#[derive(Clone, Debug)]
pub(super) enum Counted {
    /// The digests are in order.
    Here(Admin, Arc<[u64]>),
    Resumed(CountedToken),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged)]
pub(super) enum CountedToken {
    Listed(Vec<u64>),
    Saved(SavedDigests),
}

impl Counted {
    pub fn to_token(&self, walk: &Walk, is_few: bool) -> CountedToken {
        let (admin, digests) = match self {
            Self::Resumed(token) => return token.clone(),
            Self::Here(_, digests) if is_few || digests.is_empty() => {
                return CountedToken::Listed(digests.to_vec());
            }
            Self::Here(admin, digests) => (admin, digests),
        };
        let saved = SavedDigests::of(digests);
        admin.last_saved.lock().insert(slot(walk), (saved.clone(), Arc::clone(digests)));
        if let Err(error) =
            admin.link(walk.shard).and_then(|mut link| saved.save(&mut link, digests))
        {
            log::warn!("cannot note the counted jobs in Redis for other processes: {error}");
        }
        CountedToken::Saved(saved)
    }

    /// For each of these digests, whether its job was counted.
    pub fn contains(&self, admin: &Admin, walk: &Walk, digests: &[u64]) -> Result<Vec<bool>> {
        let among = |counted: &[u64]| {
            Ok(digests.iter().map(|digest| counted.binary_search(digest).is_ok()).collect())
        };
        let saved = match self {
            Self::Here(_, counted) => return among(counted),
            Self::Resumed(CountedToken::Listed(counted)) => return among(counted),
            Self::Resumed(CountedToken::Saved(saved)) => saved,
        };
        if let Some((_, counted)) =
            admin.last_saved.lock().get(&slot(walk)).filter(|it| it.0 == *saved)
        {
            return among(counted);
        }
        saved.contains(&mut *admin.link(walk.shard)?, digests)?.ok_or_else(|| {
            Error::config("Redis no longer knows which jobs were counted, so count them again")
        })
    }
}

fn slot(walk: &Walk) -> (usize, bool) {
    (walk.shard, walk.is_of_blocked())
}
