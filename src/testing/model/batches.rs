//! Batches, as `store/batch` keeps them.

use std::time::{Duration, SystemTime};

use super::dependencies::ERROR_CHARS;
use super::graph::{Batch, Node, Phase};
use super::{State, Waiting};
use crate::error::{Error, Result};
use crate::job::{
    BatchMember, BatchPlan, BatchState, BatchStatus, Callback, Ended, Extras, JobState, Outcome,
    Report, Stored,
};
use crate::text::{Printable, cut};
use crate::time::millis;

const MAX_DEPTH: usize = 32;
const MEMBER_REASON: &str = "its batch was cancelled";

impl State {
    pub fn open_batch(&mut self, plan: &BatchPlan) -> Result<()> {
        let (id, now) = (&plan.id, self.clock.now());
        let node = Node {
            after: plan.after.clone(),
            awaits: plan.after.clone(),
            batch: plan.parent.clone(),
            callback: None,
            even_if_failed: plan.even_if_failed,
        };
        self.check_node(id, &node)?;
        let parent_of = |plan: &BatchPlan| self.graph.batches.get(plan.parent.as_ref()?);
        if std::iter::successors(parent_of(plan), |batch| parent_of(&batch.plan)).count()
            >= MAX_DEPTH
        {
            return Err(Error::invalid_job(format!("batches nest at most {MAX_DEPTH} deep")));
        }
        let is_blocked = !plan.after.is_empty() || parent_of(plan).is_some_and(|it| it.is_blocked);
        let is_unwanted = parent_of(plan).is_some_and(|parent| parent.is_cancelled);
        let status = BatchStatus {
            id: id.clone(),
            name: plan.name.clone(),
            state: BatchState::Open,
            error: None,
            total: 0,
            pending: 0,
            succeeded: 0,
            failed: 0,
            cancelled: 0,
            batch: plan.parent.clone(),
            on_complete: None,
            on_success: None,
            created_at: SystemTime::UNIX_EPOCH + now,
            ended_at: None,
        };
        let (pending, succeeded, failed) = Default::default();
        let batch = Batch {
            plan: plan.clone(),
            status,
            phase: Phase::Open,
            is_blocked,
            is_cancelled: false,
            pending,
            succeeded,
            failed,
            timer: Some(now + plan.patience),
        };
        self.graph.batches.insert(id.clone(), batch);
        self.statuses.begin(
            id,
            plan.name.as_deref().unwrap_or("batch"),
            "",
            &Extras::default(),
            now,
        );
        self.statuses.place(
            id,
            if is_blocked { JobState::Blocked } else { JobState::Running },
            now,
        );
        self.record_node(id, node);
        if is_unwanted {
            self.cancel(id, MEMBER_REASON);
        }
        self.act_on_ends();
        Ok(())
    }

    pub fn close_batch(&mut self, id: &str, is_abandoned: bool) -> Result<()> {
        let batch = self.graph.batches.get_mut(id).ok_or_else(|| no_batch(id))?;
        match batch.phase {
            Phase::Abandoned => {
                let message =
                    format!("batch {id} was abandoned, having been left open for too long");
                return Err(Error::invalid_job(message));
            }
            Phase::Closed => return Ok(()),
            Phase::Open => {
                batch.phase = if is_abandoned { Phase::Abandoned } else { Phase::Closed }
            }
        }
        batch.timer = None;
        self.complete(id);
        Ok(())
    }

    pub fn batch_status(&self, id: &str) -> Option<BatchStatus> {
        let batch = self.graph.batches.get(id)?;
        let state = match self.status(id)?.state {
            _ if batch.is_cancelled => BatchState::Cancelled,
            JobState::Succeeded => BatchState::Succeeded,
            JobState::Dead => BatchState::Failed,
            _ if batch.phase == Phase::Open => BatchState::Open,
            JobState::Blocked => BatchState::Blocked,
            _ => BatchState::Running,
        };
        let [pending, succeeded, failed] =
            [batch.pending.len(), batch.succeeded.len(), batch.failed.len()]
                .map(|count| count as u64);
        let total = pending + succeeded + failed + batch.status.cancelled;
        Some(BatchStatus { state, total, pending, succeeded, failed, ..batch.status.clone() })
    }

    pub fn batch_members(&self, id: &str, which: Ended, offset: usize) -> Option<Vec<BatchMember>> {
        let batch = self.status(id).and(self.graph.batches.get(id))?;
        let members = if which == Ended::Failed { &batch.failed } else { &batch.succeeded };
        Some(members.get(offset..).unwrap_or_default().to_vec())
    }

    /// Abandons and expires the batches whose time comes by `end` and before the next job's does.
    pub fn run_timers(&mut self, end: Duration) {
        loop {
            let heads = [&self.fresh, &self.postponed].map(|jobs| jobs.keys().next());
            let heads = heads.into_iter().flatten().chain(self.groups.next_turn());
            let end = heads.fold(end, |end, (due, _)| end.min(*due));
            let timers =
                self.graph.batches.iter().filter_map(|(id, it)| Some((it.timer?, id, it.phase)));
            let first = timers.filter(|(due, ..)| *due <= end).min_by_key(|(due, ..)| *due);
            let Some((due, id, phase)) = first.map(|(due, id, phase)| (due, id.clone(), phase))
            else {
                return;
            };
            self.clock.skip_to(due);
            if phase == Phase::Open {
                let _ = self.close_batch(&id, true);
            } else {
                self.graph.batches.remove(&id);
                self.graph.ended.push_back(id);
                self.act_on_ends();
            }
        }
    }

    pub(super) fn check_takes_members(&self, id: &str) -> Result<()> {
        let batch = self.status(id).and(self.graph.batches.get(id)).ok_or_else(|| no_batch(id))?;
        let refusal = match batch.phase {
            _ if batch.status.ended_at.is_none() => return Ok(()),
            Phase::Abandoned => format!("batch {id} was abandoned"),
            _ => format!("batch {id} is complete, and takes no more members"),
        };
        Err(Error::invalid_job(refusal))
    }

    pub(super) fn is_pending_member(&self, id: &str, extras: &Extras) -> bool {
        let batch = extras.batch.as_ref().and_then(|batch| self.graph.batches.get(batch));
        batch.is_some_and(|batch| batch.pending.contains_key(id))
    }

    pub(super) fn join_batch(&mut self, id: &str, node: &Node) {
        self.stored += 1;
        if let Some(batch) = node.batch.as_ref().and_then(|it| self.graph.batches.get_mut(it)) {
            batch.pending.insert(id.to_owned(), self.stored);
            batch.timer = batch.timer.map(|_| self.clock.now() + batch.plan.patience);
        }
        let called = node.after.first().and_then(|it| self.graph.batches.get_mut(it));
        match (called, node.callback) {
            (Some(batch), Some(Callback::Complete)) => {
                batch.status.on_complete = Some(id.to_owned())
            }
            (Some(batch), Some(Callback::Success)) => batch.status.on_success = Some(id.to_owned()),
            _ => {}
        }
    }

    pub(super) fn unblock_batch(&mut self, id: &str) {
        if self.graph.batch_of(id).is_some_and(|parent| parent.is_blocked || parent.is_cancelled) {
            return;
        }
        let Some(batch) = self.graph.batches.get_mut(id).filter(|it| it.is_blocked) else { return };
        batch.is_blocked = false;
        self.statuses.place(id, JobState::Running, Duration::ZERO);
        for member in batch.members() {
            self.unblock(&member);
        }
        self.complete(id);
    }

    /// Does nothing unless this is the id of a batch.
    pub(super) fn cancel_batch(&mut self, id: &str, reason: &str) {
        let Some(batch) = self.graph.batches.get_mut(id).filter(|it| !it.is_cancelled) else {
            return;
        };
        (batch.is_cancelled, batch.is_blocked) = (true, false);
        batch.status.error = Some(reason.to_owned());
        self.statuses.place(id, JobState::Running, Duration::ZERO);
        let members = batch.members();

        let is_member = |job: &Waiting| {
            Stored::parse(job.payload.as_bytes())
                .is_ok_and(|job| job.extras.batch.as_deref() == Some(id))
        };
        let mut waiting =
            Vec::from_iter(members.iter().filter_map(|it| Some(self.graph.held.remove(it)?.job)));
        for timeline in [&mut self.fresh, &mut self.postponed] {
            let slots = Vec::from_iter(
                timeline.iter().filter(|(_, job)| is_member(job)).map(|(slot, _)| *slot),
            );
            waiting.extend(slots.iter().filter_map(|slot| timeline.remove(slot)));
        }
        waiting.extend(self.groups.withdraw(is_member));
        waiting.iter().for_each(|job| self.drop_member(job));
        for member in members {
            self.cancel(&member, MEMBER_REASON);
        }
        self.complete(id);
    }

    /// Ends a member of a cancelled batch, which has been taken out of its place.
    pub(super) fn drop_member(&mut self, job: &Waiting) {
        let Ok(job) = Stored::parse(job.payload.as_bytes()) else { return };
        self.statuses.ask_to_stop(&job.id(), MEMBER_REASON);
        self.end(&job.id(), &job.extras, &Outcome::Cancelled, &Report::default());
    }

    pub(super) fn count_member(
        &mut self,
        batch_id: &str,
        id: &str,
        outcome: &Outcome,
        report: &Report,
    ) {
        let Some(batch) = self.graph.batches.get_mut(batch_id) else { return };
        if batch.pending.remove(id).is_none() {
            return;
        }
        let error = outcome.error().map(|error| cut(error, ERROR_CHARS).to_owned());
        let member = BatchMember { id: id.to_owned(), result_json: report.result.clone(), error };
        match outcome {
            Outcome::Done => batch.succeeded.push(member),
            Outcome::Cancelled => batch.status.cancelled += 1,
            _ => batch.failed.push(member),
        }
        self.complete(batch_id);
    }

    fn complete(&mut self, id: &str) {
        let now = self.clock.now();
        let Some(batch) = self.graph.batches.get_mut(id) else { return };
        let is_held = batch.phase == Phase::Open || batch.is_blocked || !batch.pending.is_empty();
        if is_held || batch.status.ended_at.is_some() {
            return;
        }
        let others = batch.failed.len() as u64 + batch.status.cancelled;
        let total = others + batch.succeeded.len() as u64;
        let outcome = match batch.phase {
            _ if batch.is_cancelled => Outcome::Cancelled,
            Phase::Abandoned => Outcome::Dead { error: "its producer abandoned it".to_owned() },
            _ if others == 0 => Outcome::Done,
            _ => Outcome::Dead { error: format!("{others} of {total} members did not succeed") },
        };
        batch.status.ended_at = Some(SystemTime::UNIX_EPOCH + now);
        batch.status.error = batch.status.error.take().or(outcome.error().map(str::to_owned));
        let (keep_ms, parent) = (Some(millis(batch.plan.retention)), batch.plan.parent.clone());
        let extras = Extras { keep_ms, batch: parent, ..Extras::default() };
        self.end(id, &extras, &outcome, &Report::default());
    }
}

fn no_batch(id: &str) -> Error {
    Error::invalid_job(format!("no batch has the id {}", Printable(id)))
}
