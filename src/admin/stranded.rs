//! Finding what waits for a job that is no longer there, and letting it go on.

use std::collections::{BTreeMap, BTreeSet};

use super::{Admin, Place, SequenceInfo};
use crate::error::Result;
use crate::job::Stored;
use crate::store::admin::read_nodes;
use crate::store::stranded::{self, Versions};

/// What [`Admin::check_stranded`] found of tracked jobs and sequences.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct StrandedCheck {
    /// The queues that such jobs use.
    pub queues: BTreeSet<String>,
    /// The jobs that have ended unnoticed.
    pub stranded: Vec<Stranded>,
    /// The sequences that stand still, as asked, because their first job is in `dead`.
    pub halted: Vec<SequenceInfo>,
}

/// A job that has ended without its status or its sequence being told. That is what a worker or a
/// tool leaves behind that predates these features, or that is Sidekiq's or Verk's.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Stranded {
    /// The job's id.
    pub id: String,
    /// The queue that it was in.
    pub queue: String,
    /// The sequence that is waiting for it, if one is.
    pub sequence: Option<SequenceInfo>,
    /// Whether it is in `dead`. If not, it is nowhere.
    pub is_dead: bool,
    seen: Versions,
    halts: bool,
}

impl Admin {
    /// Checks that every job for which a status or a sequence waits is still there. It goes through
    /// the whole database, and if there are such jobs, through every place.
    pub fn check_stranded(&self) -> Result<StrandedCheck> {
        // All such jobs are on shard 0, whichever shards this admin takes in.
        let home = self.shard(0)?;
        let (queues, mut missing) = home.awaited_jobs()?;
        // A job that moves back while it is looked for is met in the second round. One that has
        // moved on again by then has another version.
        for _ in 0..2 {
            home.strike_found(&mut missing)?;
        }
        if !missing.is_empty() {
            let (_, still) = home.awaited_jobs()?;
            missing.retain(|id, job| still.get(id).is_some_and(|now| now.seen == job.seen));
        }
        let is_halt = |job: &Stranded| job.is_dead && job.halts && job.seen.status.is_none();
        let (halted, stranded): (Vec<_>, _) = missing.into_values().partition(is_halt);
        let halted = halted.into_iter().filter_map(|job| job.sequence).collect();
        Ok(StrandedCheck { queues, stranded, halted })
    }

    /// Does what should have followed the job's end, and says whether that was still to do. Unless
    /// the job is in `dead`, it is taken to have succeeded, with no result.
    pub fn release_stranded(&self, job: &Stranded) -> Result<bool> {
        stranded::release(&mut self.store.pooled(), &job.id, job.is_dead, &job.seen)
    }

    /// The queues in use, and by id, each job that should be stored somewhere.
    fn awaited_jobs(&self) -> Result<(BTreeSet<String>, BTreeMap<String, Stranded>)> {
        let statuses = stranded::statuses(&mut self.store.pooled())?;
        let (mut queues, mut jobs) = (statuses.queues, BTreeMap::new());
        let bare = |id: &str, queue: &str| {
            let (sequence, is_dead, seen, halts) = Default::default();
            Stranded { id: id.to_owned(), queue: queue.to_owned(), sequence, is_dead, seen, halts }
        };
        for (id, (version, queue)) in statuses.placed {
            let job = bare(&id, &queue);
            jobs.entry(id).or_insert(job).seen.status = Some(version);
        }
        for row in self.all_sequences()?.into_iter().filter(|row| !row.is_first_blocked) {
            let Some((id, queue)) = &row.first else { continue };
            queues.insert(queue.clone());
            let job = jobs.entry(id.clone()).or_insert_with(|| bare(id, queue));
            (job.sequence, job.halts) = (Some((&row).into()), row.is_halted());
            job.seen.sequence = Some((row.key, row.version));
        }
        Ok((queues, jobs))
    }

    /// Looks through the places in the order in which jobs move.
    fn strike_found(&self, missing: &mut BTreeMap<String, Stranded>) -> Result<()> {
        if missing.is_empty() {
            return Ok(());
        }
        let ids_in = |place: Place| {
            let entries = self.entries(&place).containing("\"reverk\"");
            entries.map(|entry| entry.map(|entry| entry.id()))
        };
        let queues = BTreeSet::from_iter(missing.values().map(|job| job.queue.clone()));
        // A retry may go to another queue, so those that nothing names are read too.
        let others =
            self.queues()?.into_iter().filter(|queue| queue.size > 0).map(|queue| queue.name);
        let queues = BTreeSet::from_iter(others.chain(queues)).into_iter().map(Place::Queue);
        for id in [Place::Scheduled, Place::Retry].into_iter().chain(queues).flat_map(ids_in) {
            missing.remove(&id?);
        }
        let mut lists = Vec::new();
        for node in read_nodes(&mut self.store.pooled(), false)? {
            lists.extend(node.held.into_keys().map(|queue| (queue, node.id.clone())));
        }
        lists.extend(self.orphans()?.into_iter().map(|orphan| (orphan.queue, orphan.node)));
        for (queue, node) in lists {
            for raw in stranded::held_jobs(&mut self.store.pooled(), &queue, &node)? {
                if let Ok(job) = Stored::parse(&raw) {
                    missing.remove(&*job.id());
                }
            }
        }
        for id in ids_in(Place::Dead) {
            missing.entry(id?).and_modify(|job| job.is_dead = true);
        }
        Ok(())
    }
}
