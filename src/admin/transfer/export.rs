//! Writing jobs as lines of JSON.

use std::collections::{BTreeMap, HashMap};

use super::linked::{Exported, Writer};
use crate::admin::{Admin, Filter, Place};
use crate::error::{Error, Result};
use crate::job::JobState;
use crate::store::admin::Links;
use crate::store::features::sequence;
use crate::store::stranded;

impl Admin {
    /// Gives `write` the matching jobs of these places, a line of JSON each, for [`import`](Self::import).
    /// It is not a snapshot: jobs that move meanwhile may be missed or repeated.
    ///
    /// With a place of [blocked](Place::Blocked) jobs among them, jobs keep their batches and dependencies,
    /// and other lines carry those batches and the results that later jobs may read. If `dead` is among them
    /// too, so are the jobs that are kept for dead ones. Otherwise each job stands alone.
    /// A job's durable steps and messages always go with it.
    pub fn export<E: From<Error>>(
        &self,
        places: &[Place],
        filter: &Filter,
        mut write: impl FnMut(&str) -> Result<(), E>,
    ) -> Result<Exported, E> {
        let (blocked, others): (Vec<_>, Vec<_>) =
            places.iter().partition(|place| matches!(place, Place::Blocked(_)));
        let is_linked = !blocked.is_empty() && self.covers_first_shard();
        let mut writer = Writer::new(self, filter, is_linked, &mut write);
        for place in others {
            for entry in self.entries(place).matching(filter.clone()) {
                writer.ready_job(&entry?)?;
            }
        }
        if is_linked {
            let mut records = stranded::survey(&mut self.store.pooled())?.records;
            let has_dead = places.contains(&Place::Dead);
            records.retain(|_, record| {
                let waits = record.state == JobState::Blocked || has_dead && record.is_kept();
                match &record.queue {
                    Some(queue) => waits && blocked.contains(&&Place::blocked(queue)),
                    None => {
                        filter.is_empty() && (waits || record.is_batch && !record.state.is_ended())
                    }
                }
            });
            writer.waiting(self.in_order(records)?)?;
        }
        writer.finish()
    }

    /// Oldest first, which puts nearly every job after those that it waits for; and those of a sequence
    /// in its order.
    fn in_order(&self, records: BTreeMap<String, Links>) -> Result<Vec<String>> {
        let mut records = Vec::from_iter(records.into_values());
        records.sort_by_key(|record| record.created_at);
        let mut slots = HashMap::<_, Vec<_>>::new();
        for (at, record) in records.iter().enumerate() {
            let key = record.sequence.as_ref().filter(|_| !record.is_kept() && !record.joins_late);
            key.into_iter().for_each(|key| slots.entry(key).or_default().push(at));
        }
        let mut ids = Vec::from_iter(records.iter().map(|record| record.id.clone()));
        for (key, slots) in slots.into_iter().filter(|(_, slots)| slots.len() > 1) {
            let line = sequence::all_ids(&mut self.store.pooled(), key)?;
            let turns = HashMap::<_, _>::from_iter(line.iter().zip(0..));
            let mut in_turn = Vec::from_iter(slots.iter().map(|&at| &records[at].id));
            in_turn.sort_by_key(|id| turns.get(id).copied().unwrap_or(0_u64));
            slots.iter().zip(in_turn).for_each(|(&at, id)| ids[at].clone_from(id));
        }
        Ok(ids)
    }
}
