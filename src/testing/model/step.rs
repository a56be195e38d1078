//! Durable steps: a job that waits is blocked until a message is there, its time is up, or its child
//! has ended. Its steps, messages and links to its children stay until it has ended for good.

use std::time::Duration;

use super::State;
use super::record::{Condition, Journal, Key, Ruling, refusal};
use crate::error::Result;
use crate::job::{Awaiting, JobState, Letter, MAX_STEP_BYTES, MAX_STEPS, Sent, Step, StepState};
use crate::time;

impl State {
    pub fn steps(&self, id: &str) -> Vec<Step> {
        let journal = self.ids.get(id).and_then(|key| self[*key].journal.as_ref());
        journal.iter().flat_map(|journal| journal.steps.values().cloned()).collect()
    }

    pub fn open_steps(&mut self, key: Key) -> Vec<Step> {
        self.journal(key).steps.values().cloned().collect()
    }

    /// Gives the step that stands.
    pub fn record_step(&mut self, key: Key, step: &Step) -> Step {
        let has_ended = step.state != StepState::Pending;
        if has_ended {
            // A job that gets further is no poison, and is in no endless chain.
            (self[key].crashes, self[key].depth) = (0, 0);
        }
        let stored = self.journal(key).steps.entry(step.field()).or_insert_with(|| step.clone());
        if has_ended && stored.state == StepState::Pending {
            *stored = step.clone();
        }
        stored.clone()
    }

    pub fn receive(&mut self, key: Key, pending: &Step) -> Step {
        let (now, inbox) = (self.system_time(), &mut self.journal(key).inbox);
        let is_wanted = |(name, _): &(String, _)| pending.subject.split('\t').any(|it| it == name);
        let (state, (subject, value)) = match inbox.iter().position(is_wanted) {
            Some(oldest) => (StepState::Done, inbox.remove(oldest)),
            None if pending.until <= now => (StepState::TimedOut, Default::default()),
            None => return self.record_step(key, pending),
        };
        self.record_step(key, &Step { state, subject, value, until: now, ..pending.clone() })
    }

    pub fn send(&mut self, letter: &Letter<'_>) -> Sent {
        let is_job = |key: &Key| self[*key].batch.is_none() && self[*key].holder.is_none();
        let Some(key) = self.ids.get(letter.id).copied().filter(is_job) else {
            return Sent::UnknownJob;
        };
        let keyed = letter.key.map(|it| (letter.name.to_owned(), it.to_owned()));
        let known = self[key].journal.as_ref().zip(keyed.as_ref());
        if known.is_some_and(|(journal, keyed)| journal.message_keys.contains(keyed)) {
            return Sent::Repeated;
        }
        if self[key].is_ended() {
            return Sent::JobEnded;
        }
        let journal = self.journal(key);
        let bytes: usize = journal.inbox.iter().map(|(_, json)| json.len()).sum();
        if journal.messages_sent >= MAX_STEPS || bytes + letter.json.len() > MAX_STEP_BYTES {
            return Sent::InboxFull;
        }
        journal.inbox.push((letter.name.to_owned(), letter.json.to_owned()));
        journal.messages_sent += 1;
        journal.message_keys.extend(keyed);
        self.unreviewed.push_back(key);
        self.review_all();
        Sent::Stored
    }

    /// The job's handler has ended its attempt in order to wait.
    pub(super) fn begin_wait(&mut self, key: Key, awaiting: Option<Awaiting>) {
        if let Some(Awaiting::Message { timeout_at, .. }) = awaiting {
            self.timers.insert((time::seconds(timeout_at), key));
        }
        (self[key].status.state, self[key].awaiting) = (JobState::Blocked, awaiting);
        self.set_delay(key, Duration::ZERO);
        self.unreviewed.push_back(key);
    }

    pub(super) fn wait_condition(&mut self, key: Key) -> Condition {
        let record = &self[key];
        let mut inbox = record.journal.iter().flat_map(|journal| &journal.inbox);
        let is_met = match &record.awaiting {
            None => true,
            Some(Awaiting::Message { names, timeout_at }) => {
                time::seconds(*timeout_at) <= self.clock.lasting()
                    || inbox.any(|(name, _)| names.contains(name))
            }
            Some(Awaiting::Child { child }) => {
                self.ids.get(child).is_none_or(|child| self[*child].is_ended())
            }
        };
        if is_met {
            self[key].awaiting = None;
        }
        (if is_met { Ruling::Met } else { Ruling::Wait }, String::new())
    }

    /// Links a new job to the one whose step has started it, unless it would wait for that.
    pub(super) fn join_parent(&mut self, key: Key) -> Result<()> {
        let Some(id) = self[key].extras.parent.clone() else { return Ok(()) };
        let is_live = |key: &Key| !self[*key].is_ended();
        let parent = self.ids.get(&id).copied().filter(is_live);
        let parent = parent.ok_or_else(|| refusal(format!("its parent {id} has ended")))?;
        let line = std::iter::successors(Some(parent), |it| self[*it].started_by.filter(is_live));
        let extras = &self[key].extras;
        for ancestor in line.map(|ancestor| &self[ancestor]) {
            let (id, batch) = (&ancestor.status.id, ancestor.extras.batch.as_ref());
            if extras.after.iter().any(|it| it == id || Some(it) == batch)
                || extras.sequence.is_some() && extras.sequence == ancestor.extras.sequence
            {
                return Err(refusal(format!(
                    "it would make a cycle: a child cannot come after {id}, or be in its sequence"
                )));
            }
        }
        self[key].started_by = Some(parent);
        self.journal(parent).children.push(key);
        Ok(())
    }

    /// The job has ended for good. If it was cancelled, so are its children.
    pub(super) fn drop_steps(&mut self, key: Key) {
        for child in self[key].journal.take().into_iter().flat_map(|journal| journal.children) {
            self[child].started_by = None;
            self.unreviewed.push_back(child);
            if self[key].state() == JobState::Cancelled {
                self.call_off(child, "its parent was cancelled");
            }
        }
    }

    /// A replacement is another job. The children that were started go on.
    pub(super) fn restart_steps(&mut self, key: Key) {
        self[key].awaiting = None;
        if let Some(journal) = &mut self[key].journal {
            **journal =
                Journal { children: std::mem::take(&mut journal.children), ..Journal::default() };
        }
    }

    /// The job was not tracked until it came to a step.
    pub(super) fn begin_tracking(&mut self, key: Key) {
        self[key].extras.track = true;
        self.ids.insert(self[key].status.id.clone(), key);
    }

    /// A dead job's steps pin its record, and a parent pins its children's.
    pub(super) fn is_pinned_by_steps(&self, key: Key) -> bool {
        self[key].journal.is_some() || self[key].started_by.is_some()
    }

    fn journal(&mut self, key: Key) -> &mut Journal {
        self[key].journal.get_or_insert_default()
    }
}
