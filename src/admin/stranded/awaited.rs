//! Which jobs should be stored somewhere, and which of those are not.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::Stranded;
use crate::admin::Admin;
use crate::error::Result;
use crate::job::{Ended, JobState, Stored};
use crate::store::Link;
use crate::store::admin::{Links, read_nodes};
use crate::store::features::{batch, sequence};
use crate::store::stranded::{self, Survey, Swept};

/// A job that moves back while it is looked for is met in a later round.
const ROUNDS: usize = 3;
/// The members of a larger batch are read only while it stands still.
const MOST_MEMBERS: u64 = 20_000;

/// By id.
type Awaited = BTreeMap<String, Stranded>;

impl Admin {
    pub(super) fn find_stranded(&self, survey: &Survey) -> Result<Vec<Stranded>> {
        let link = &mut self.store.pooled();
        let mut missing = awaited(link, survey)?;
        let is_under_way = |it: &&Links| it.is_batch && it.state == JobState::Running;
        let batches = survey.records.values().filter(is_under_way).map(|it| it.id.clone());
        let batches = batch::describe(link, &Vec::from_iter(batches))?;
        if missing.is_empty() && batches.is_empty() {
            return Ok(Vec::new());
        }

        // Most members have no record, so they are counted, and named only where some are missing.
        let mut members = self.strike_found(&mut missing, survey)?;
        for record in survey.records.values().filter(|record| !record.state.is_ended()) {
            let Some(batch) = record.batch.clone() else { continue };
            let id = record.stands_for.as_ref().filter(|_| record.id.contains('@'));
            members.entry(batch).or_default().insert(id.unwrap_or(&record.id).clone());
        }
        let was_pending = HashMap::<_, _>::from_iter(batches.iter().map(|it| (&it.id, it.pending)));
        for batch in batch::describe(link, &Vec::from_iter(was_pending.keys().copied().cloned()))? {
            let found = members.remove(&batch.id).unwrap_or_default();
            let is_readable =
                batch.pending <= MOST_MEMBERS || batch.pending == was_pending[&batch.id];
            if is_readable && batch.pending > found.len() as u64 {
                let pending = stranded::pending_members(link, &batch.id)?.into_iter();
                for id in
                    pending.filter(|id| !found.contains(id) && !survey.records.contains_key(id))
                {
                    job(&mut missing, &id).waiters.batch = Some(batch.id.clone());
                }
            }
        }

        for _ in 1..ROUNDS {
            if !missing.is_empty() {
                self.strike_found(&mut missing, survey)?;
            }
        }
        let mut found = Vec::new();
        for job in missing.into_values() {
            found.extend(job.waiters.still_wait(link, &job.id)?.then_some(job));
        }
        Ok(found)
    }

    /// Looks through the places in the order in which jobs move. Gives the members that it met alive,
    /// by batch.
    fn strike_found(
        &self,
        missing: &mut Awaited,
        survey: &Survey,
    ) -> Result<HashMap<String, HashSet<String>>> {
        let (link, mut members) = (&mut self.store.pooled(), HashMap::<_, HashSet<_>>::new());
        let mut meet = |raw: Vec<u8>| {
            let Ok(job) = Stored::parse(&raw) else { return };
            let id = job.id().into_owned();
            missing.remove(&id);
            job.extras.into_inner().batch.map(|batch| members.entry(batch).or_default().insert(id));
        };
        let listed = self.queues()?.into_iter().map(|queue| queue.name);
        let named = survey.records.values().filter_map(|record| record.queue.clone());
        let queues = BTreeSet::from_iter(listed.chain(named).chain(survey.hidden.clone()));
        let sets = [Swept::Set("schedule"), Swept::Set("retry")];
        for place in sets.into_iter().chain(queues.iter().map(|queue| Swept::Queue(queue))) {
            stranded::sweep(link, place, &mut meet)?;
        }
        let mut lists = Vec::from_iter(self.orphans()?.into_iter().map(|it| (it.queue, it.node)));
        for node in read_nodes(link, false)? {
            let queues = node.held.into_iter().filter(|(_, jobs)| *jobs > 0);
            lists.extend(queues.map(|(queue, _)| (queue, node.id.clone())));
        }
        for (queue, node) in &lists {
            stranded::sweep(link, Swept::Held { queue, node }, &mut meet)?;
        }
        if missing.is_empty() {
            return Ok(members);
        }
        stranded::sweep(link, Swept::Set("dead"), |raw| {
            let Ok(id) = Stored::parse(&raw).map(|job| job.id().into_owned()) else { return };
            match missing.get_mut(&id) {
                Some(job) if job.had_died => drop(missing.remove(&id)),
                Some(job) => (job.is_dead, job.waiters.dead) = (true, Some(raw)),
                None => {}
            }
        })?;
        Ok(members)
    }
}

fn job<'a>(jobs: &'a mut Awaited, id: &str) -> &'a mut Stranded {
    jobs.entry(id.to_owned())
        .or_insert_with(|| Stranded { id: id.to_owned(), ..Default::default() })
}

/// All but the pending members of batches.
fn awaited(link: &mut Link, survey: &Survey) -> Result<Awaited> {
    let mut jobs = Awaited::new();
    let can_succeed_after_retry =
        |id: &String| survey.records.get(id).is_some_and(|batch| batch.is_awaited);
    for record in survey.records.values().filter(|record| !record.is_batch) {
        let is_awaited = match record.state {
            // It is where its record says.
            _ if record.score.is_some() => false,
            JobState::Blocked => false,
            JobState::Dead => record.is_awaited || record.batch.iter().any(can_succeed_after_retry),
            state => record.is_marked || !state.is_ended(),
        };
        if is_awaited {
            let job = job(&mut jobs, &record.id);
            (job.queue, job.had_died) = (record.queue.clone(), record.state == JobState::Dead);
            job.waiters.version = Some(record.version.clone());
            job.waiters.batch.clone_from(&record.batch);
        }
    }

    // Where a job has a record, that has decided.
    let goes_by =
        |jobs: &Awaited, id: &str| jobs.contains_key(id) || !survey.records.contains_key(id);
    let mut offset = 0;
    while let keys @ [_, ..] = &sequence::keys(link, offset, usize::MAX)?.1[..] {
        offset += keys.len() as u64;
        for row in sequence::describe(link, keys)? {
            if goes_by(&jobs, &row.first) {
                job(&mut jobs, &row.first).waiters.sequence = Some((row.key, row.version));
            }
        }
    }
    for (digest, holder) in &survey.locks {
        if goes_by(&jobs, holder) {
            job(&mut jobs, holder).waiters.lock = Some(digest.clone());
        }
    }
    let has_failed = |it: &&Links| it.is_batch && it.state == JobState::Dead && it.is_awaited;
    for batch in survey.records.values().filter(has_failed) {
        let mut offset = 0;
        while let Some(failed @ [_, ..]) =
            batch::members(link, &batch.id, Ended::Failed, (offset, None))?.as_deref()
        {
            offset += failed.len();
            for member in failed.iter().filter(|member| !survey.records.contains_key(&member.id)) {
                let job = job(&mut jobs, &member.id);
                (job.had_died, job.waiters.batch) = (true, Some(batch.id.clone()));
            }
        }
    }
    Ok(jobs)
}
