//! Batches: a batch is a job without bytes, which runs for as long as it has pending members.

use super::State;
use super::dependency::ERROR_CHARS;
use super::record::{Batch, Condition, Key, Ruling, refusal};
use crate::error::Result;
use crate::job::{BatchMember, BatchPlan, BatchState, BatchStatus, Ended, Extras, JobState};
use crate::text::cut;
use crate::time::millis;

const MAX_DEPTH: usize = 32;

impl State {
    pub fn open_batch(&mut self, plan: &BatchPlan) -> Result<()> {
        let BatchPlan { id, name, parent, after, even_if_failed, retention, patience } =
            plan.clone();
        let (track, keep_ms, batch) = (true, Some(millis(retention)), parent);
        let extras = Extras { track, keep_ms, batch, after, even_if_failed, ..Extras::default() };
        self.all_or_none(|state| {
            let key = state.add(&id, name.as_deref().unwrap_or("batch"), "", extras);
            state[key].batch = Some(Box::new(Batch { name, patience, ..Batch::default() }));
            state.link(key)?;
            state.keep_open(key);
            match state.and_batches_around(key).count() {
                ..=MAX_DEPTH => Ok(()),
                _ => Err(refusal(format!("batches nest at most {MAX_DEPTH} deep"))),
            }
        })?;
        self.review_all();
        Ok(())
    }

    pub fn close_batch(&mut self, id: &str, is_abandoned: bool) -> Result<()> {
        let (key, batch) = self.batch(id)?;
        if batch.is_abandoned {
            return Err(refusal(format!(
                "batch {id} was abandoned, having been left open for too long"
            )));
        }
        self.close(key, is_abandoned);
        self.review_all();
        Ok(())
    }

    pub(super) fn close(&mut self, key: Key, is_abandoned: bool) {
        let Some(batch) = &mut self[key].batch else { return };
        if batch.open_until.take().is_some() {
            batch.is_abandoned = is_abandoned;
            batch.is_lost |= is_abandoned;
            self.announce(key);
        }
    }

    /// A new member shows that its batch's producer is still at work.
    pub(super) fn keep_batch_open(&mut self, member: Key) {
        let is_open = |it: &Key| self[*it].batch.as_ref().is_some_and(|it| it.open_until.is_some());
        if let Some(parent) = self[member].parent.filter(is_open) {
            self.keep_open(parent);
        }
    }

    fn keep_open(&mut self, key: Key) {
        let Some(batch) = &mut self.records[key].batch else { return };
        self.timers.insert((*batch.open_until.insert(self.clock.now() + batch.patience), key));
    }

    /// An ended batch takes no member, unless it was cancelled while its producer was adding them.
    pub(super) fn join_batch(&mut self, key: Key) -> Result<()> {
        let Some(id) = &self[key].extras.batch else { return Ok(()) };
        let (parent, batch) = self.batch(id)?;
        match batch.open_until {
            Some(_) => {}
            None if !self[parent].is_ended() => {}
            None if batch.is_abandoned => return Err(refusal(format!("batch {id} was abandoned"))),
            None => {
                return Err(refusal(format!("batch {id} is complete, and takes no more members")));
            }
        }
        self[key].parent = Some(parent);
        let batch = self[parent].batch.get_or_insert_default();
        batch.members.insert(key);
        batch.pending.insert(key);
        Ok(())
    }

    /// A member that is made again under the id of one that failed takes that one's place.
    pub(super) fn supersede_failed_member(&mut self, key: Key) {
        let is_live = |parent: &Key| !self[*parent].is_unwanted() && !self[*parent].is_kept();
        let Some(parent) = self[key].parent.filter(is_live) else { return };
        let id = self[key].status.id.clone();
        let batch = self[parent].batch.get_or_insert_default();
        let Some(failed) = batch.failed.iter().position(|member| member.id == id) else { return };
        batch.failed.remove(failed);
        let members = batch.members.clone();
        let has_failed = |old: &Key| {
            let has_ended_badly =
                matches!(self[*old].counted_as, Some(JobState::Dead | JobState::Discarded));
            has_ended_badly && self[*old].status.id == id
        };
        if let Some(old) = members.into_iter().find(has_failed) {
            self[old].parent = None;
            self[parent].batch.get_or_insert_default().members.remove(&old);
        }
    }

    pub(super) fn member_condition(&self, key: Key) -> Condition {
        let ruling = match self[key].parent {
            Some(parent) if self.is_called_off(parent) => Ruling::Drop,
            Some(parent) if self[parent].is_kept() => Ruling::Keep,
            Some(parent) if self[parent].state() == JobState::Blocked => Ruling::Wait,
            _ => Ruling::Met,
        };
        (ruling, "its batch was cancelled".to_owned())
    }

    /// A batch cannot find an untracked member in its queue. The node that takes it drops it.
    pub(super) fn is_within_reach(&self, key: Key) -> bool {
        self[key].extras.track || self.state_of(key) != JobState::Enqueued
    }

    /// Whether this record, or a batch around it, has been cancelled for good.
    pub(super) fn is_called_off(&self, key: Key) -> bool {
        self.and_batches_around(key).any(|key| self[key].is_unwanted())
    }

    pub(super) fn and_batches_around(&self, key: Key) -> impl Iterator<Item = Key> {
        std::iter::successors(Some(key), |key| self[*key].parent)
            .take_while(|key| !self[*key].is_expired)
    }

    pub(super) fn callbacks_of(&self, key: Key) -> impl Iterator<Item = Key> {
        self[key].batch.iter().flat_map(|batch| [batch.on_complete, batch.on_success]).flatten()
    }

    /// Ends a batch that has nothing left to wait for, and reopens one whose member has returned.
    pub(super) fn review_batch(&mut self, key: Key) {
        let record = &self[key];
        let Some(batch) = &record.batch else { return };
        let others = batch.failed.len() as u64 + batch.cancelled;
        let total = others + batch.succeeded.len() as u64;
        match record.state() {
            JobState::Dead | JobState::Succeeded if !batch.pending.is_empty() => {
                let record = &mut self[key];
                (record.status.state, record.may_return) = (JobState::Running, false);
                (record.status.error, record.status.ended_at) = (None, None);
                self.announce(key);
            }
            JobState::Dead if batch.is_lost && record.may_return => self.forget(key),
            JobState::Running if batch.pending.is_empty() => {
                let (state, error) = match &record.cancel {
                    Some(reason) => (JobState::Cancelled, Some(reason.clone())),
                    None if batch.open_until.is_some() => return,
                    None if batch.is_abandoned => {
                        (JobState::Dead, Some("its producer abandoned it".to_owned()))
                    }
                    None if others == 0 => (JobState::Succeeded, None),
                    None => (
                        JobState::Dead,
                        Some(format!("{others} of {total} members did not succeed")),
                    ),
                };
                self.end(key, state, error, state == JobState::Dead && !batch.is_lost);
            }
            _ => {}
        }
    }

    /// The record whose end counts for this member, unless it is pending. An inner batch is pending
    /// until its callbacks have ended, and has not succeeded unless they have.
    fn deciding_end(&self, key: Key) -> Option<Key> {
        let mut parts = [key].into_iter().chain(self.callbacks_of(key));
        parts.all(|part| self[part].is_ended()).then_some(())?;
        let has_succeeded = |key: &Key| self[*key].state() == JobState::Succeeded;
        let failures =
            self.callbacks_of(key).filter(|it| has_succeeded(&key) && !has_succeeded(it));
        Some(failures.min_by_key(|it| self[*it].may_return).unwrap_or(key))
    }

    /// Brings the counts of this member's batch up to date.
    pub(super) fn count_member(&mut self, key: Key) {
        let Some(parent) = self[key].parent.filter(|it| !self[*it].is_expired) else { return };
        // In a cancelled batch, a member stays as it was first counted.
        let is_cancelled = self[parent].is_unwanted() || self[parent].is_kept();
        if self[key].counted_as.is_some() && is_cancelled || self[key].is_written_off {
            return;
        }
        let end = self.deciding_end(key).map(|end| &self[end]);
        let state = end.map(|end| end.state());
        let is_loss = end.is_some_and(|end| end.state() != JobState::Succeeded && !end.may_return);
        let member = end.map(|end| BatchMember {
            id: self[key].status.id.clone(),
            result_json: self[key].status.result.clone(),
            error: end.status.error().map(|error| cut(error, ERROR_CHARS).to_owned()),
        });
        self[key].is_written_off = is_loss && state == Some(JobState::Cancelled);
        let (before, id) =
            (std::mem::replace(&mut self[key].counted_as, state), self[key].status.id.clone());
        let batch = self[parent].batch.get_or_insert_default();
        batch.is_lost |= is_loss;
        if before != state {
            match before {
                None => drop(batch.pending.remove(&key)),
                Some(JobState::Succeeded) => batch.succeeded.retain(|it| it.id != id),
                Some(JobState::Cancelled) => batch.cancelled -= 1,
                Some(_) => batch.failed.retain(|it| it.id != id),
            }
            match state {
                None => drop(batch.pending.insert(key)),
                Some(JobState::Succeeded) => batch.succeeded.extend(member),
                Some(JobState::Cancelled) => batch.cancelled += 1,
                Some(_) => batch.failed.extend(member),
            }
            if batch.pending.is_empty() {
                self.unreviewed
                    .extend(self.records[parent].batch.as_ref().and_then(|it| it.on_complete));
            }
        }
        if before != state || is_loss {
            self.unreviewed.push_back(parent);
        }
    }

    /// An inner batch that can be mended has to outlast its outer one.
    pub(super) fn is_needed_by_outer_batch(&self, key: Key) -> bool {
        let has_outer = self[key].parent.is_some_and(|outer| !self[outer].is_expired);
        let is_mendable = self.deciding_end(key).is_some_and(|end| self[end].may_return);
        self[key].batch.is_some() && has_outer && is_mendable
    }

    pub fn batch_status(&self, id: &str) -> Option<BatchStatus> {
        let (key, batch) = self.batch(id).ok()?;
        let (record, id_of) = (&self[key], |key: Key| self[key].status.id.clone());
        let state = match record.state() {
            JobState::Cancelled => BatchState::Cancelled,
            _ if record.cancel.is_some() => BatchState::Cancelled,
            JobState::Succeeded => BatchState::Succeeded,
            JobState::Dead => BatchState::Failed,
            _ if batch.open_until.is_some() => BatchState::Open,
            JobState::Blocked => BatchState::Blocked,
            _ => BatchState::Running,
        };
        Some(BatchStatus {
            id: id.to_owned(),
            name: batch.name.clone(),
            state,
            error: record.status.error.clone().or(record.cancel.clone()),
            total: batch.members.len() as u64,
            pending: batch.pending.len() as u64,
            succeeded: batch.succeeded.len() as u64,
            failed: batch.failed.len() as u64,
            cancelled: batch.cancelled,
            batch: record.extras.batch.clone(),
            on_complete: batch.on_complete.map(id_of),
            on_success: batch.on_success.map(id_of),
            created_at: record.status.created_at?,
            ended_at: record.status.ended_at,
        })
    }

    pub fn batch_members(&self, id: &str, which: Ended, offset: usize) -> Option<Vec<BatchMember>> {
        let (_, batch) = self.batch(id).ok()?;
        let members = if which == Ended::Failed { &batch.failed } else { &batch.succeeded };
        Some(members.get(offset..).unwrap_or_default().to_vec())
    }

    fn batch(&self, id: &str) -> Result<(Key, &Batch)> {
        let found = self.ids.get(id).and_then(|key| Some((*key, self[*key].batch.as_deref()?)));
        found.ok_or_else(|| refusal(format!("no batch has the id {id}")))
    }
}
