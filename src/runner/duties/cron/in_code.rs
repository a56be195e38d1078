//! Serves the entries that a node has in code. Between their ticks it asks Redis nothing.

use std::time::Duration;

use super::enqueue::{Complain, enqueue, is_refusal, rest_until};
use crate::client::Client;
use crate::error::Result;
use crate::job::Timetable;
use crate::job::cron::Schedule;
use crate::report::{CronReport, CronSummary};
use crate::store::Store;
use crate::store::cron::{self, State, Tick, change};

pub(super) struct EntriesInCode(Vec<Entry>);

struct Entry {
    timetable: Timetable,
    /// Whether Redis has been told of the entry.
    is_declared: bool,
    next_tick: Option<f64>,
}

impl EntriesInCode {
    pub fn new(timetables: Vec<Timetable>) -> Self {
        let entry = |timetable: Timetable| {
            if let Some(warning) = &timetable.schedule.pattern.warning {
                log::warn!("cron entry {}: {warning}", timetable.name);
            }
            Entry { timetable, is_declared: false, next_tick: None }
        };
        Self(timetables.into_iter().map(entry).collect())
    }

    /// Serves what is due, and says how long to rest.
    pub fn tick(&mut self, client: &Client, store: &Store, complain: Complain) -> Result<Duration> {
        let mut rest = Duration::MAX;
        for entry in &mut self.0 {
            let next_tick = match entry.serve(client, store) {
                Ok(()) => entry.next_tick,
                Err(error) if error.is_lost_contact() => return Err(error),
                Err(error) => {
                    complain(&entry.timetable.name, &error);
                    None
                }
            };
            rest = rest.min(rest_until(next_tick, store.now()));
        }
        Ok(rest)
    }

    pub fn reports(&self) -> Vec<CronReport> {
        self.0.iter().map(Entry::report).collect()
    }
}

impl Entry {
    fn serve(&mut self, client: &Client, store: &Store) -> Result<()> {
        if !self.is_declared {
            self.declare(client, store)?;
        }
        let Some(due) = self.next_tick.filter(|due| *due <= store.now()) else { return Ok(()) };
        let state = cron::read(&mut store.pooled(), &self.timetable.name, false)?;
        if state.read_at < due {
            // Our reading of Redis's clock was ahead.
            return store.pooled().read_clock().map(drop);
        }
        if state.revision.is_none() || state.is_stored {
            self.declare(client, store)?;
            self.next_tick = Some(due);
        }
        let result = match state.mark.filter(|mark| *mark >= due) {
            Some(mark) => {
                self.next_tick = self.next_after(mark);
                return Ok(());
            }
            None if state.is_paused => Ok(false),
            None => self.enqueue(client, due),
        };
        if result.as_ref().err().is_none_or(is_refusal) {
            self.next_tick = self.next_after(state.read_at);
        }
        result.map(drop)
    }

    fn declare(&mut self, client: &Client, store: &Store) -> Result<()> {
        let name = &self.timetable.name;
        let state = cron::read(&mut store.pooled(), name, false)?;
        let since = if state.is_stored {
            log::warn!("cron entry {name} is in this node's code, so the stored one is replaced");
            // A tick that the stored entry still owed is this one's, if it is on its timetable.
            Some(state.due.map_or(state.read_at, |due| state.read_at.min(due - 1.0)))
        } else if let Some(former) = self.former_schedule(&state) {
            // What was missed is judged by the timetable that was in force at the time.
            let missed = state.mark.and_then(|mark| former.next_after(mark));
            if let Some(due) = missed.filter(|due| *due <= state.read_at) {
                self.enqueue(client, due)
                    .or_else(|e| if is_refusal(&e) { Ok(false) } else { Err(e) })?;
            }
            Some(state.read_at)
        } else {
            None
        };
        let mark = change::declare(&mut store.pooled(), &self.timetable, since)?;
        self.is_declared = true;
        self.next_tick = self.next_after(mark);
        Ok(())
    }

    /// The schedule that Redis has for this entry, if it is another than ours.
    fn former_schedule(&self, state: &State) -> Option<Schedule> {
        let (former, own) = (state.summary()?, &self.timetable.schedule);
        let is_other = former.expression != own.expression || former.time_zone != own.time_zone;
        is_other.then(|| Schedule::parse(&former.expression, Some(&former.time_zone)).ok())?
    }

    fn enqueue(&self, client: &Client, due: f64) -> Result<bool> {
        let tick = Tick { name: &self.timetable.name, due, revision: None, next: None };
        enqueue(client, &tick, self.timetable.job.clone())
    }

    fn next_after(&self, epoch: f64) -> Option<f64> {
        self.timetable.schedule.next_after(epoch)
    }

    fn report(&self) -> CronReport {
        let CronSummary { expression, time_zone, class, queue, args, .. } =
            self.timetable.summary();
        let (name, next_tick) = (self.timetable.name.clone(), self.next_tick);
        CronReport { name, expression, time_zone, class, queue, args, next_tick }
    }
}
