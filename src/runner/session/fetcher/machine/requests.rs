//! Deciding on the next request.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::{Fetcher, POLL_PERIOD, Pending};
use crate::runner::session::fetcher::host::Host;
use crate::runner::session::fetcher::queue::{QueueId, QueueState};
use crate::runner::session::lease::Term;
use crate::store::queue::messages::{Exchange, QueueRequest, Request, Settle, SuspectUpdate};

/// The most that one exchange takes or looks at, so that no script holds Redis for long.
const BATCH_JOBS: usize = 512;
const BATCH_BYTES: usize = 1 << 20;
const BATCH_CHECKS: usize = 64;
/// A job that is put off for less may fall due before the scheduler next looks.
const DUE_SOON: Duration = Duration::from_secs(1);

impl Fetcher {
    pub fn next_request(&mut self, host: &mut impl Host, now: Instant) -> Option<Request> {
        let is_stale = self.prefetch.recall_at(host.waiting()).is_some_and(|at| at <= now);
        if std::mem::take(&mut self.must_recall) {
            self.recall(host, now);
        } else if is_stale {
            self.recall_prefetched(host, now);
        }
        if self.retry_refused_at.take_if(|at| *at <= now).is_some() {
            self.queues.values_mut().for_each(|queue| queue.mirror.retry_refused());
        }
        self.start_watches(host, now);
        self.await_groups(host, now);
        self.tidy_queues(host);
        let (pending, request) = match self.epochs.current().cloned() {
            None => self.open(host, now)?,
            // A suspect starts only once every earlier end is in Redis, so that no finished job is
            // blamed with it, and before the exchange gives its thread to a new job.
            Some(epoch) => (self.read(&epoch))
                .or_else(|| self.settle(&epoch, now))
                .or_else(|| self.update_suspects(&epoch, now))
                .or_else(|| self.poll(now))
                .or_else(|| self.exchange(&epoch, host.term(now), now))?,
        };
        self.pending = Some(pending);
        Some(request)
    }

    fn open(&mut self, host: &mut impl Host, now: Instant) -> Option<(Pending, Request)> {
        self.epochs.reopen_at().filter(|at| *at <= now)?;
        // Jobs that are waiting to start may have been reaped.
        self.recall(host, now);
        let (epoch, previous) = self.epochs.begin_opening();
        let (ids, queues) =
            self.queues.iter().map(|(id, queue)| (*id, Arc::clone(&queue.name))).unzip();
        let request = Request::Open { epoch: Arc::clone(&epoch), queues };
        Some((Pending::Open { epoch, previous, queues: ids, term: host.term(now) }, request))
    }

    fn read(&mut self, epoch: &Arc<str>) -> Option<(Pending, Request)> {
        if self.epochs.were_mirrors_exact {
            return None;
        }
        let unread = |(id, queue): (&QueueId, &QueueState)| {
            Some((*id, Arc::clone(&queue.name), queue.mirror.jobs_read()?))
        };
        let (id, queue, skip) = self.queues.iter().find_map(unread)?;
        Some((
            Pending::Read(id),
            Request::Read { fence: self.epochs.fence(epoch, false), queue, skip },
        ))
    }

    fn settle(&mut self, epoch: &Arc<str>, now: Instant) -> Option<(Pending, Request)> {
        let mut open = self.queues.iter_mut().filter(|(_, queue)| queue.may_settle(now));
        let (id, moves, expected) = open.find_map(|(id, queue)| {
            let moves = Some(queue.mirror.send_moves()).filter(|moves| !moves.is_empty())?;
            Some((*id, moves, queue.send_expected_list()))
        })?;
        let is_due_soon =
            moves.iter().any(|planned| planned.ending.wait.is_some_and(|wait| wait < DUE_SOON));
        let settle = Settle { fence: self.epochs.fence(epoch, true), expected, moves };
        Some((Pending::Settle { queue: id, is_due_soon }, Request::Settle(settle)))
    }

    fn update_suspects(&mut self, epoch: &Arc<str>, now: Instant) -> Option<(Pending, Request)> {
        let mut starts = self.suspects.next_start().is_some_and(|at| at <= now);
        let busy_elsewhere = self.queues.share.map_or(0, |share| share.busy_elsewhere);
        if starts && self.load().busy() + busy_elsewhere >= self.queues.threads {
            // Every thread is busy, so a peer may be quicker.
            let waiting = self.suspects.release(0);
            self.hand_back(waiting, now);
            starts = false;
            if let Some(settle) = self.settle(epoch, now) {
                return Some(settle);
            }
        }
        if !starts && self.suspects.next_record().is_none_or(|at| at > now) {
            return None;
        }
        let records = self.suspects.records(starts, now);
        let starting = records.last().filter(|_| starts).map(|(queue, ..)| Arc::clone(queue));
        let update = SuspectUpdate { fence: self.epochs.fence(epoch, false), records, starting };
        let starting = self.suspects.next_ticket().filter(|_| starts);
        Some((Pending::Suspects { starting }, Request::Suspects(update)))
    }

    fn poll(&mut self, now: Instant) -> Option<(Pending, Request)> {
        if now < self.poll_at || !self.wants_news(now) {
            return None;
        }
        let polled =
            self.queues.iter().filter(|(_, queue)| queue.needs_polling(self.queues.threads, now));
        let (ids, names): (Vec<_>, _) =
            polled.map(|(id, queue)| (*id, Arc::clone(&queue.name))).unzip();
        ids.first()?;
        self.poll_at = now + POLL_PERIOD;
        Some((Pending::Poll(ids), Request::Poll(names)))
    }

    fn exchange(
        &mut self,
        epoch: &Arc<str>,
        term: Option<Term>,
        now: Instant,
    ) -> Option<(Pending, Request)> {
        let threads = self.queues.threads;
        let jobs = term.map_or(0, |_| self.fetch_capacity(now).min(BATCH_JOBS));
        let jobs = jobs.min(self.queues.quota());
        let may_ack_lazily = self.lazy_acks.may_wait(now) && !self.is_draining;
        let has_ack = |queue: &QueueState| now >= queue.ack_at && queue.mirror.has_successes();
        let is_due = |queue: &QueueState| {
            (jobs > 0 && queue.has_backlog(threads, now))
                || (has_ack(queue) && !(may_ack_lazily && self.can_ack_later(queue)))
                || queue.is_check_due(now)
                || queue.is_record_due(now)
        };
        if !self.queues.values().any(is_due) {
            return None;
        }

        self.queues.values_mut().for_each(|queue| queue.is_drained &= !queue.groups.is_due(now));
        let shares = self.queues.shares(jobs, now);
        let (mut plan, mut checks) = (Vec::new(), 0);
        for (id, queue) in self.queues.iter() {
            let is_checked = queue.is_check_due(now) && checks < BATCH_CHECKS;
            let is_named = is_checked || has_ack(queue) || queue.is_record_due(now);
            if is_named && !shares.iter().any(|(shared, _)| shared == id) {
                checks += usize::from(is_checked);
                plan.push((*id, is_checked.then_some(0)));
            }
        }
        plan.extend(shares.into_iter().map(|(id, share)| (id, Some(share))));

        let (mut takes, mut queues) = (Vec::new(), Vec::new());
        for (id, take) in plan {
            let Some(queue) = self.queues.get_mut(&id) else { continue };
            let ack = (now >= queue.ack_at).then(|| queue.mirror.send_successes()).flatten();
            let take_limited = (threads + queue.chunks.total()).saturating_sub(queue.outstanding);
            queues.push(QueueRequest {
                expected: queue.send_expected_list(),
                take,
                take_limited,
                ack,
            });
            takes.push((id, take.unwrap_or(0)));
        }
        let has_acks = queues.iter().any(|queue| queue.ack.is_some());
        if has_acks {
            self.lazy_acks.note_sent(now);
        }
        let fence = self.epochs.fence(epoch, has_acks);
        let exchange = Exchange { fence, jobs, bytes: BATCH_BYTES, queues, lent: None };
        Some((Pending::Exchange { takes, has_acks, term, sent: now }, Request::Exchange(exchange)))
    }

    fn tidy_queues(&mut self, host: &mut impl Host) {
        let is_known = self.epochs.current().is_some() && self.epochs.were_mirrors_exact;
        self.queues.retain(|id, queue| {
            while let Some(event) = queue.change_of_phase() {
                host.emit(event);
            }
            let is_spent =
                queue.mirror.len() == 0 && queue.outstanding == 0 && queue.watch.is_none();
            let is_gone = is_known && queue.is_leaving && is_spent;
            if is_gone {
                host.stop_watcher(*id);
            }
            !is_gone
        });
    }
}
