//! Jobs that have been held through crashes. A node runs them one at a time, so that the next
//! crash can be blamed on one of them and spare the others.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use super::{Fetcher, Ticket};
use crate::error::Result;
use crate::job::Finish;
use crate::runner::handoff::Delivery;

/// Past either of these, a suspect goes to the back of its queue. There it blocks no other job and
/// holds no slot, and a peer can give it its turn.
const MAX_WAIT: Duration = Duration::from_secs(1);
const MAX_WAITING: usize = 256;

#[derive(Default)]
pub(super) struct Suspects {
    waiting: VecDeque<(Delivery, Instant)>,
    /// The suspect that is running, and since when.
    on_trial: Option<(Ticket, Instant)>,
}

impl Suspects {
    pub fn admit(&mut self, delivery: Delivery, now: Instant) {
        // Behind a trial that has already proved long, waiting is no use.
        let since = self.on_trial.map_or(now, |(_, since)| since);
        self.waiting.push_back((delivery, since + MAX_WAIT));
    }

    pub fn waiting(&self) -> usize {
        self.waiting.len()
    }

    pub fn next_overdue(&self) -> Option<Instant> {
        self.waiting.front().map(|(_, overdue_at)| *overdue_at)
    }

    pub fn note_finish(&mut self, ticket: Ticket) {
        self.on_trial.take_if(|(on_trial, _)| *on_trial == ticket);
    }

    fn take_excess(&mut self, now: Instant) -> Option<Delivery> {
        let excess = if self.waiting.len() > MAX_WAITING {
            self.waiting.pop_back()
        } else if self.next_overdue()? <= now {
            self.waiting.pop_front()
        } else {
            None
        };
        excess.map(|(delivery, _)| delivery)
    }
}

impl Fetcher {
    /// Starts the next suspect once the last is over. Its crash is counted beforehand, since a job
    /// that kills the process leaves no time to do so afterwards. Every earlier finish has been
    /// sent by now, so no other suspect can be blamed along with it.
    pub(super) fn try_suspect(&mut self, now: Instant) -> Result<bool> {
        let Some((suspect, _)) = self.suspects.waiting.front() else { return Ok(false) };
        if self.suspects.on_trial.is_some() || self.free_places(now) == 0 {
            return Ok(false);
        }
        let parcel = &suspect.parcel;
        self.link.accuse(&parcel.queue, &parcel.payload, parcel.crashes + 1)?;
        if let Some((suspect, _)) = self.suspects.waiting.pop_front() {
            self.suspects.on_trial = Some((suspect.ticket, now));
            self.node.handoff.offer(suspect);
            self.node.handoff.ring();
            self.prefetch.note_offer(1, now);
        }
        Ok(true)
    }

    pub(super) fn pass_on_suspects(&mut self, now: Instant) {
        while let Some(Delivery { ticket, .. }) = self.suspects.take_excess(now) {
            self.finish(ticket, Some(Box::new(Finish::SEND_TO_BACK)), now);
            if let Some(lane) = self.lanes.get_mut(&ticket.lane) {
                lane.rest(now);
            }
        }
    }

    pub(super) fn release_suspects(&mut self) {
        let suspects = self.suspects.waiting.drain(..).map(|(delivery, _)| delivery).collect();
        self.hand_back(suspects);
    }
}
