//! One attempt's use of its job's checkpoint.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use sha1_smol::Sha1;

use super::attempt_store::AttemptStore;
use super::slot::FetchedJob;
use crate::error::{Error, Result};
use crate::job::{Stored, random_hex};

pub(super) const MAX_CHECKPOINT_BYTES: usize = 1 << 20;

pub(super) struct Checkpoint<'a> {
    store: &'a dyn AttemptStore,
    job: &'a FetchedJob,
    /// See `checkpoints.lua`.
    name: OnceLock<String>,
    /// Whether the name is this job's alone. If not, it has to be claimed first.
    owns_name: AtomicBool,
    is_used: AtomicBool,
    /// Set if a duplicate can replace the job's arguments. Its checkpoint is then stored after
    /// `@`, the digest of the arguments that it is for, and a space.
    args: Option<ArgsDigests>,
}

struct ArgsDigests {
    stored: String,
    running: String,
}

impl<'a> Checkpoint<'a> {
    #[inline]
    pub fn new(store: &'a dyn AttemptStore, job: &'a FetchedJob, stored: &Stored<'_>) -> Self {
        let name = stored.extras.checkpoint.clone();
        let is_replaceable = stored.extras.unique.as_ref().is_some_and(|lock| lock.newest_wins);
        let args = is_replaceable.then(|| digest(&*stored.args));
        Self {
            store,
            job,
            owns_name: AtomicBool::new(name.is_some() || !stored.id().is_empty()),
            name: name.map_or_else(OnceLock::new, OnceLock::from),
            is_used: AtomicBool::new(false),
            args: args.map(|stored| ArgsDigests { running: stored.clone(), stored }),
        }
    }

    /// The job runs with these arguments, and must not resume from the work of others.
    #[inline]
    pub fn set_args(&mut self, args: &str) {
        if let Some(digests) = &mut self.args {
            digests.running = digest(args);
        }
    }

    pub fn name(&self) -> &str {
        self.name.get_or_init(|| match self.owns_name.load(Ordering::Relaxed) {
            true => digest(&*self.job.payload),
            false => format!("{}:{}", digest(&*self.job.payload), random_hex(8)),
        })
    }

    pub fn load(&self) -> Result<Option<String>> {
        self.claim(false)?;
        let saved = self.store.load_checkpoint(self.name());
        self.is_used.fetch_or(!matches!(saved, Ok(None)), Ordering::Relaxed);
        Ok(saved?.and_then(|saved| {
            let (saved_for, json) = split_checkpoint(&saved);
            let fits = |args: &ArgsDigests| saved_for.unwrap_or(&args.stored) == args.running;
            self.args.as_ref().is_none_or(fits).then(|| json.to_owned())
        }))
    }

    pub fn save(&self, json: &str) -> Result<()> {
        if json.len() > MAX_CHECKPOINT_BYTES {
            return Err(Error::invalid_job(format!(
                "the checkpoint is too large at {} bytes: the limit is {MAX_CHECKPOINT_BYTES}; store \
                 the data elsewhere and save a reference to it",
                json.len()
            )));
        }
        self.claim(false)?;
        self.is_used.store(true, Ordering::Relaxed);
        let with_args = self.args.as_ref().map(|args| format!("@{} {json}", args.running));
        self.store.save_checkpoint(self.job, self.name(), with_args.as_deref().unwrap_or(json))
    }

    /// Whether the job may have a checkpoint, for its ending to keep or to remove. One that came
    /// through a crash may, though this attempt never asked. Before it is stored again, that is
    /// looked up, so that other jobs stay as they are.
    #[inline]
    pub fn may_exist(&self, is_stored_again: bool) -> bool {
        if self.job.crashes.count > 0 && !self.is_used.load(Ordering::Relaxed) {
            // A look-up that fails counts as a use.
            match self.owns_name.load(Ordering::Relaxed) {
                false => drop(self.claim(true)),
                true if is_stored_again => drop(self.load()),
                true => return true,
            }
        }
        self.is_used.load(Ordering::Relaxed)
    }

    fn claim(&self, only_if_any: bool) -> Result<()> {
        if !self.owns_name.load(Ordering::Relaxed) {
            let has_claim = self.store.claim_checkpoint(self.job, self.name(), only_if_any);
            self.is_used.fetch_or(!matches!(has_claim, Ok(false)), Ordering::Relaxed);
            self.owns_name.store(has_claim?, Ordering::Relaxed);
        }
        Ok(())
    }
}

/// A stored checkpoint's digest of arguments, if it has one, and its JSON.
pub(crate) fn split_checkpoint(saved: &str) -> (Option<&str>, &str) {
    let parts = saved.strip_prefix('@').and_then(|rest| rest.split_once(' '));
    parts.map_or((None, saved), |(args, json)| (Some(args), json))
}

fn digest(bytes: impl AsRef<[u8]>) -> String {
    Sha1::from(bytes).digest().to_string()
}
