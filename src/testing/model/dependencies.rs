//! Dependencies, as `store/dependency` keeps them.

use std::time::Duration;

use super::graph::{Node, Phase};
use super::{Placing, State};
use crate::error::{Error, Result};
use crate::job::{Callback, Encoded, Extras, JobState, Outcome, Report, Status, When};
use crate::text::{Printable, cut};

pub(super) const ERROR_CHARS: usize = 300;

impl State {
    /// Refuses the whole step if any job names what it may not.
    pub fn check_links(&mut self, jobs: &[Encoded<'_>]) -> Result<()> {
        let mut added = Vec::new();
        let verdict = jobs.iter().try_for_each(|job| {
            let Some(extras) = &job.extras else { return Ok(()) };
            if job.has_chosen_id && self.status(&job.id).is_some() {
                return Ok(());
            }
            self.check_node(&job.id, &node_of(extras))?;
            if extras.track && !self.graph.nodes.contains_key(&job.id) {
                self.graph.nodes.insert(job.id.clone(), node_of(extras));
                added.push(&job.id);
            }
            Ok(())
        });
        for id in added {
            self.graph.nodes.remove(id);
        }
        verdict
    }

    pub(super) fn check_node(&self, id: &str, node: &Node) -> Result<()> {
        node.batch.iter().try_for_each(|batch| self.check_takes_members(batch))?;
        for earlier in &node.after {
            let refusal = match &node.batch {
                _ if earlier == id => format!("it would make a cycle: {id} comes after itself"),
                _ if !self.graph.nodes.contains_key(earlier) && self.status(earlier).is_none() => {
                    format!("no tracked job or batch has the id {earlier}")
                }
                Some(batch) if self.graph.waits_for(earlier, batch) => {
                    format!("it would make a cycle: {earlier} cannot end before batch {batch}")
                }
                _ => continue,
            };
            return Err(Error::invalid_job(Printable(&refusal).to_string()));
        }
        Ok(())
    }

    pub(super) fn record_links(&mut self, id: &str, extras: &Extras) {
        if extras.batch.is_some() || !extras.after.is_empty() {
            self.record_node(id, node_of(extras));
        }
    }

    pub(super) fn record_node(&mut self, id: &str, node: Node) {
        for earlier in &node.after {
            self.graph.dependants.entry(earlier.clone()).or_default().push(id.to_owned());
            if self.status(earlier).is_none_or(|status| status.is_ended()) {
                self.graph.ended.push_back(earlier.clone());
            }
        }
        self.join_batch(id, &node);
        self.graph.nodes.insert(id.to_owned(), node);
    }

    /// Keeps a job that may not run yet, or else gives it back.
    pub(super) fn hold_back(&mut self, job: Placing) -> Option<Placing> {
        let batch = self.graph.batch_of(&job.id);
        if batch.is_some_and(|batch| batch.is_cancelled) {
            self.drop_member(&job.job);
        } else if batch.is_some_and(|batch| batch.is_blocked) || self.graph.is_waiting(&job.id) {
            self.graph.held.insert(job.id.clone(), job);
        } else {
            return Some(job);
        }
        None
    }

    /// What a job's end means for its batch, its dependants and the job that follows its death.
    pub(super) fn end_links(
        &mut self,
        id: &str,
        extras: &Extras,
        outcome: &Outcome,
        report: &Report,
    ) {
        self.graph.ended.push_back(id.to_owned());
        if let Some(batch) = &extras.batch {
            self.count_member(batch, id, outcome, report);
        }
        let has_died = matches!(outcome, Outcome::Dead { .. } | Outcome::Discarded { .. });
        if let Some(follower) = extras.on_death.as_ref().filter(|_| has_died) {
            self.enqueue(&Encoded {
                is_awaited: false,
                is_imported: false,
                id: follower.id.clone(),
                payload: follower.job.clone(),
                queue: &follower.queue,
                args: "",
                when: When::Now,
                class: &follower.class,
                lock: None,
                extras: follower.extras.clone(),
                has_chosen_id: true,
                former_digest: None,
            });
        }
        self.act_on_ends();
    }

    pub(super) fn act_on_ends(&mut self) {
        if std::mem::replace(&mut self.graph.is_acting, true) {
            return;
        }
        while let Some(id) = self.graph.ended.pop_front() {
            for earlier in self.graph.nodes.remove(&id).map(|node| node.after).unwrap_or_default() {
                if let Some(dependants) = self.graph.dependants.get_mut(&earlier) {
                    dependants.retain(|dependant| *dependant != id);
                }
                self.update_retention(&earlier);
            }
            let status = self.status(&id);
            for dependant in self.graph.dependants.get(&id).cloned().unwrap_or_default() {
                self.tell(&dependant, &id, status.as_ref());
            }
            self.update_retention(&id);
        }
        self.graph.is_acting = false;
    }

    fn tell(&mut self, dependant: &str, id: &str, status: Option<&Status>) {
        let batch = self.graph.batches.get(id);
        let Some(node) = self.graph.nodes.get_mut(dependant) else { return };
        let Some(place) = node.awaits.iter().position(|awaited| awaited == id) else { return };
        let may_run = match node.callback.filter(|_| node.after[0] == id) {
            _ if status.is_some_and(|status| status.state == JobState::Succeeded) => true,
            Some(Callback::Complete) => batch.is_none_or(|batch| batch.phase != Phase::Abandoned),
            Some(Callback::Success) if batch.is_some_and(|batch| batch.may_be_mended()) => return,
            Some(Callback::Success) => false,
            None => node.even_if_failed,
        };
        if may_run {
            node.awaits.remove(place);
            self.unblock(dependant);
        } else if node.callback.is_some() && status.is_none() {
            self.cancel(dependant, "its batch did not succeed");
        } else {
            self.cancel(dependant, &reason_after(id, status));
        }
    }

    pub(super) fn unblock(&mut self, id: &str) {
        if self.graph.is_waiting(id) {
            return;
        }
        self.unblock_batch(id);
        let Some(job) = self.graph.held.remove(id) else { return };
        let ready = match self.status(id).and_then(|status| status.sequence) {
            Some(key) if self.sequences.first(&key) != Some(id) => {
                self.sequences.join(&key, id, job)
            }
            _ => Some(job),
        };
        if let Some(job) = ready {
            self.place(job);
        }
    }

    /// An ended status is kept while a dependant may read it. A callback that waits for a failed
    /// batch to be mended does not count.
    fn update_retention(&mut self, id: &str) {
        let now = self.clock.now();
        if !self.status(id).is_some_and(|status| status.is_ended()) {
            return;
        }
        let is_parked = |dependant: &String| {
            let node = self.graph.nodes.get(dependant);
            node.is_some_and(|node| {
                node.callback.is_some() && node.awaits.iter().any(|it| it == id)
            })
        };
        let is_needed = self.graph.dependants.get(id).is_some_and(|all| !all.iter().all(is_parked));
        let Some(until) = self.statuses.expiry(id) else { return };
        if is_needed {
            self.graph.kept.entry(id.to_owned()).or_insert(until.saturating_sub(now));
            *until = Duration::MAX;
        } else if let Some(left) = self.graph.kept.remove(id) {
            *until = now + left;
        }
        if let Some(batch) = self.graph.batches.get_mut(id) {
            batch.timer = (!is_needed).then_some(*until);
        }
    }
}

fn node_of(extras: &Extras) -> Node {
    Node {
        after: extras.after.clone(),
        awaits: extras.after.clone(),
        batch: extras.batch.clone(),
        callback: extras.callback,
        even_if_failed: extras.even_if_failed,
    }
}

fn reason_after(id: &str, status: Option<&Status>) -> String {
    let error = status.and_then(Status::error);
    let cause = match (status.map(Status::state), error) {
        (Some(JobState::Cancelled), Some(first)) if first.starts_with("it came after ") => {
            return first.to_owned();
        }
        (Some(JobState::Cancelled), _) => "was cancelled",
        (Some(_), _) => "failed",
        (None, _) => "has no status",
    };
    let error = error.map(|error| format!(": {}", cut(error, ERROR_CHARS)));
    format!("it came after {id}, which {cause}{}", error.unwrap_or_default())
}
