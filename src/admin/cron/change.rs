//! Changing cron entries while the fleet runs.

use std::time::Duration;

use super::list::CronInfo;
use crate::admin::Admin;
use crate::client::Enqueued;
use crate::error::{Error, Result};
use crate::job::Cron;
use crate::job::cron::{next_tick, template};
use crate::store::cron::{self, State, change};

impl Admin {
    /// Keeps an entry in Redis, in place of any stored entry of its name. Nodes that were built
    /// with the `cron` feature serve it within a second, with no entry in their code.
    ///
    /// A paused entry stays paused. A name that live nodes have in code is refused.
    pub fn put_cron(&self, entry: Cron) -> Result<CronInfo> {
        let timetable = entry.into_timetable()?;
        self.client().check(&timetable.job)?;
        change::check_steps(&mut self.store.pooled(), &timetable)?;
        let name = &timetable.name;
        let state = cron::read(&mut self.store.pooled(), name, false)?;
        if state.mark.is_some() && self.cron_entry(name)?.is_some_and(|entry| !entry.is_stored) {
            return Err(in_code(name, "change it there, or choose another name"));
        }
        let next = next_tick(&timetable.summary(), state.read_at)?;
        change::put(&mut self.store.pooled(), &timetable, next)?;
        let due = state.due.filter(|due| *due <= state.read_at).or(Some(next));
        let state = State { due, is_stored: true, problem: None, ..state };
        Ok(CronInfo::new(timetable.summary(), state))
    }

    /// Removes a stored entry, and says whether there was one. Jobs that it has enqueued stay.
    pub fn remove_cron(&self, name: &str) -> Result<bool> {
        if change::remove(&mut self.store.pooled(), name)? {
            return Ok(true);
        }
        match self.cron_entry(name)? {
            Some(entry) if !entry.is_stored => Err(in_code(name, "remove it there, or pause it")),
            _ => Ok(false),
        }
    }

    /// Passes over an entry's ticks until it is resumed, through restarts too. Says whether there
    /// is such an entry.
    pub fn pause_cron(&self, name: &str) -> Result<bool> {
        self.switch_cron(name, |_| Ok(None))
    }

    /// Lets a paused entry tick again, from now on. Says whether there is such an entry.
    pub fn resume_cron(&self, name: &str) -> Result<bool> {
        self.switch_cron(name, |state| {
            next_tick(&state.summary().unwrap_or_default(), state.read_at).map(Some)
        })
    }

    /// Enqueues an entry's job at once, even if it is paused, and leaves its ticks as they are.
    /// `None` if there is no such entry. No node's enqueue middleware sees the job.
    pub fn run_cron(&self, name: &str) -> Result<Option<Enqueued>> {
        let Some(state) = self.cron_state(name, true)? else { return Ok(None) };
        self.client().push(template::read(&state.job)?.delay(Duration::ZERO)).map(Some)
    }

    /// An entry with its whole job and every option, to be changed and [put](Self::put_cron) back.
    pub fn cron_definition(&self, name: &str) -> Result<Option<Cron>> {
        let Some(state) = self.cron_state(name, true)? else { return Ok(None) };
        let job = template::read(&state.job)?;
        Ok(Some(Cron::restored(state.summary().unwrap_or_default(), job).name(name)))
    }

    fn switch_cron(&self, name: &str, next: fn(&State) -> Result<Option<f64>>) -> Result<bool> {
        // Goes round again only if the entry was replaced meanwhile.
        while let Some(state) = self.cron_state(name, false)? {
            let revision = state.revision.as_deref().unwrap_or_default();
            if change::pause(&mut self.store.pooled(), name, revision, next(&state)?)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The state of an entry that is stored, or that a live node has in code.
    fn cron_state(&self, name: &str, with_job: bool) -> Result<Option<State>> {
        let state = cron::read(&mut self.store.pooled(), name, with_job)?;
        if !state.is_stored && self.cron_entry(name)?.is_none() {
            return Ok(None);
        }
        match state.revision {
            Some(_) => Ok(Some(state)),
            None => Err(in_code(name, "Redis has no record of it until its next tick")),
        }
    }
}

fn in_code(name: &str, advice: &str) -> Error {
    Error::config(format!("the cron entry \"{name}\" is in the code of running nodes: {advice}"))
}
