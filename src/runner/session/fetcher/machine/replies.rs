//! Taking Redis's answers.

use std::sync::Arc;
use std::time::Instant;

use super::{Fetcher, Pending};
use crate::error::Result;
use crate::runner::common::MAX_RETRY_WAIT;
use crate::runner::pool::Ticket;
use crate::runner::session::fetcher::host::Host;
use crate::runner::session::fetcher::queue::{CHECK_PERIOD, OpenWatch, QueueId};
use crate::runner::session::fetcher::waits::Reading;
use crate::runner::session::lease::Term;
use crate::store::queue::messages::{Opened, QueueReply, Reply, Supply};

impl Fetcher {
    pub fn replied(&mut self, reply: Result<Reply>, host: &mut impl Host, now: Instant) {
        let Some(pending) = self.pending.take() else { return };
        self.queues.values_mut().for_each(|queue| queue.is_length_promised = false);
        match (pending, reply) {
            (Pending::Open { epoch, previous, queues, term }, Ok(Reply::Opened(opened))) => {
                self.opened(epoch, previous, &queues, opened, term, host, now);
            }
            (Pending::Open { previous, .. }, refusal) => {
                match refusal {
                    Ok(_) => host.beat_now(),
                    Err(error) => host.report("fetching", &error),
                }
                self.epochs.fail_opening(previous, now);
            }
            (Pending::Read(id), Ok(Reply::Read(jobs))) if !jobs.is_empty() => {
                self.compare(id, jobs, host)
            }
            (Pending::Exchange { takes, has_acks, term, sent }, Ok(Reply::Exchanged(replies))) => {
                if has_acks {
                    self.epochs.confirm_step();
                }
                self.prefetch.note_round_trip(now.saturating_duration_since(sent));
                for ((id, take), reply) in takes.into_iter().zip(replies) {
                    self.note_waits(id, &reply, sent, now);
                    self.exchanged(id, take, reply, term, host, now);
                }
                if self.epochs.current().is_some() {
                    self.epochs.reset_retry();
                }
            }
            (Pending::Settle { queue, is_due_soon }, Ok(Reply::Settled { refused, has_work })) => {
                self.epochs.confirm_step();
                let threads = self.queues.threads;
                if let Some(queue) = self.queues.get_mut(&queue) {
                    // The ends of a whole batch may well have released more.
                    queue.is_drained &= queue.watch.is_some() || !queue.has_batch(threads);
                    queue.mirror.confirm_sent(&refused);
                }
                if !refused.is_empty() {
                    self.retry_refused_at.get_or_insert(now + MAX_RETRY_WAIT);
                }
                if is_due_soon || has_work {
                    host.schedule_now();
                }
            }
            // One queue's broken key must not hold up the others.
            (Pending::Settle { queue, .. }, Err(error)) if !error.is_lost_contact() => {
                if let Some(queue) = self.queues.get_mut(&queue) {
                    host.report(&format!("queue {}", queue.name), &error);
                    queue.ack_at = now + MAX_RETRY_WAIT;
                    queue.mirror.unsend();
                }
                self.epochs.end(now);
            }
            (Pending::Suspects { starting }, Ok(Reply::Recorded { may_start })) => {
                self.start_suspect(starting, may_start, host, now);
            }
            (Pending::Poll(ids), Ok(Reply::Polled(found))) => {
                self.answered_at = now;
                for (id, _) in ids.iter().zip(found).filter(|(_, has_jobs)| *has_jobs) {
                    self.queues.entry(*id).and_modify(|queue| queue.is_drained = false);
                }
            }
            // Whether the request ran is for the next epoch to say.
            (_, Err(error)) => {
                host.report("fetching", &error);
                self.epochs.end(now);
            }
            (_, Ok(_)) => {
                self.queues.values_mut().for_each(|queue| queue.mirror.unsend());
                self.epochs.were_mirrors_exact = false;
                self.epochs.end(now);
            }
        }
    }

    /// Makes the mirrors agree with the lists. Where the counts show that only this node's own
    /// requests have changed a list, it is not read.
    #[allow(clippy::too_many_arguments)]
    fn opened(
        &mut self,
        epoch: Arc<str>,
        previous: Option<Arc<str>>,
        ids: &[QueueId],
        opened: Opened,
        term: Option<Term>,
        host: &mut impl Host,
        now: Instant,
    ) {
        let aftermath = self.epochs.open(Arc::clone(&epoch), previous.as_deref(), &opened);
        for (id, (length, taken)) in ids.iter().zip(opened.lists) {
            let Some(queue) = self.queues.get_mut(id) else { continue };
            if aftermath.has_last_step_run {
                queue.mirror.confirm_sent(&[])
            } else {
                queue.mirror.unsend()
            }
            let unreceived = taken.checked_sub(queue.taken).map(|jobs| jobs as usize);
            let unreceived = unreceived
                .filter(|jobs| aftermath.is_unbroken && queue.mirror.len() + jobs == length);
            (0..unreceived.unwrap_or(0)).for_each(|_| queue.mirror.add_unreceived(0));
            queue.mirror.begin_reading(unreceived.is_none().then_some(length));
            // If the list has no job to spare, a wait that began in the last epoch has taken nothing
            // so far, and can count for this one.
            if let (Some(watch), Some(term), Some(0)) = (&mut queue.watch, term, unreceived)
                && previous.as_ref() == Some(&watch.epoch)
            {
                let epoch = Arc::clone(&epoch);
                *watch = OpenWatch { epoch, term, last_step: opened.step, length, ..*watch };
            }
            queue.note_new_epoch(now);
        }
        ids.iter().for_each(|id| self.take_part_of_list(*id, Vec::new(), host));
        self.note_if_mirrors_are_exact();
        for name in opened.former_queues {
            if !self.queues.values().any(|queue| *queue.name == name) {
                self.queues.add(&name, now);
                self.epochs.end_at_once(now);
            }
        }
    }

    fn compare(&mut self, id: QueueId, jobs: Vec<Vec<u8>>, host: &mut impl Host) {
        self.take_part_of_list(id, jobs, host);
        self.note_if_mirrors_are_exact();
    }

    fn take_part_of_list(&mut self, id: QueueId, jobs: Vec<Vec<u8>>, host: &mut impl Host) {
        let lost = self.queues.get_mut(&id).and_then(|queue| queue.mirror.read(jobs));
        if let Some(lost @ 1..) = lost {
            let message = format!(
                "{lost} jobs were taken from this node while it held them, and may run twice"
            );
            host.warn("reaped", message);
        }
    }

    fn note_if_mirrors_are_exact(&mut self) {
        self.epochs.were_mirrors_exact =
            self.queues.values().all(|queue| queue.mirror.jobs_read().is_none());
    }

    fn note_waits(&mut self, id: QueueId, reply: &QueueReply, sent: Instant, now: Instant) {
        let (Some(queue), Some(sum)) = (self.queues.get_mut(&id), reply.waits) else { return };
        let from_groups = reply.groups.as_ref().map_or(0, |groups| groups.of_jobs.len());
        let reading = Reading {
            sum,
            sent,
            had_jobs: reply.jobs.len() > from_groups,
            may_have_strays: self.may_have_strays,
            next_serial: queue.mirror.next_serial(),
        };
        queue.waits.note_reading(reading, now);
    }

    fn exchanged(
        &mut self,
        id: QueueId,
        take: usize,
        reply: QueueReply,
        term: Option<Term>,
        host: &mut impl Host,
        now: Instant,
    ) {
        let idle_check_period = self.queues.idle_check_period();
        let Some(queue) = self.queues.get_mut(&id) else { return };
        if reply.is_acknowledged {
            queue.mirror.confirm_sent(&[]);
        } else {
            queue.mirror.unsend();
            queue.ack_at = now + MAX_RETRY_WAIT;
            if queue.mirror.len() > 0 {
                // The script may have failed halfway.
                self.epochs.were_mirrors_exact = false;
                self.epochs.end(now);
            }
        }
        let Some(supply) = reply.supply else { return self.answered_at = now };
        if matches!(supply, Supply::More) {
            // The byte budget ran out before this queue's turn, which it keeps.
            queue.progress -=
                take.saturating_sub(reply.jobs.len()) as f64 / f64::from(queue.weight);
        }
        let was_paused = queue.is_paused();
        queue.note_supply(&supply, !reply.jobs.is_empty(), now);
        queue.check_at = now + if queue.is_drained { idle_check_period } else { CHECK_PERIOD };
        queue.is_plain = reply.is_plain;
        queue.groups.note_reply(reply.groups.as_ref(), queue.is_drained, now);
        queue.taken += reply.jobs.len() as u64;
        match &supply {
            Supply::Broken(error) => host.report(&format!("queue {}", queue.name), error),
            Supply::Lapsed => host.beat_now(),
            _ => self.answered_at = now,
        }
        if matches!(supply, Supply::Paused) && !was_paused {
            self.recall(host, now);
        }
        let groups = reply.groups.unwrap_or_default().of_jobs;
        self.accept(id, reply.jobs, groups, false, term, host, now);
    }

    fn start_suspect(
        &mut self,
        ticket: Option<Ticket>,
        may_start: bool,
        host: &mut impl Host,
        now: Instant,
    ) {
        // It may have been handed back meanwhile.
        if ticket.is_none() || ticket != self.suspects.next_ticket() {
            return;
        }
        if !may_start {
            let waiting = self.suspects.release(0);
            self.hand_back(waiting, now);
        } else if let Some((job, term)) = self.suspects.start_next(now) {
            self.prefetch.note_offer(1, now);
            host.offer(vec![job], term);
        }
    }
}
