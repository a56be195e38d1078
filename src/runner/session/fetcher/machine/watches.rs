//! Starting the waits in Redis for empty queues, and taking what they bring.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Fetcher;
use crate::error::{ErrorKind, Result};
use crate::job::CrashRecord;
use crate::runner::session::fetcher::host::Host;
use crate::runner::session::fetcher::queue::{CHECK_PERIOD, OpenWatch, QueueId, QueueState};
use crate::runner::session::fetcher::waits::Waits;
use crate::store::queue::messages::{Watch, Watched};

/// A job that a watcher took counts towards a limit from this long after, at the latest.
const RECORD_DELAY: Duration = Duration::from_millis(50);

impl Fetcher {
    pub(super) fn start_watches(&mut self, host: &mut impl Host, now: Instant) {
        let threads = self.queues.threads;
        if !self.queues.values().any(|queue| queue.may_watch(threads, now)) || !self.wants_news(now)
        {
            return;
        }
        let epoch = self.epochs.current().filter(|_| self.epochs.were_mirrors_exact);
        let (Some(epoch), Some(term)) = (epoch, host.term(now)) else { return };
        for (id, queue) in self.queues.iter_mut().filter(|(_, queue)| queue.may_watch(threads, now))
        {
            let (takes, length) = (queue.is_plain, queue.mirror.len());
            let (last_step, token) = (self.epochs.last_step(), fastrand::i32(..));
            queue.watch =
                Some(OpenWatch { takes, token, epoch: Arc::clone(epoch), term, last_step, length });
            let is_brief = takes && queue.mirror.has_huge_job();
            let queue = Arc::clone(&queue.name);
            host.watch(*id, Watch { queue, takes, token, is_brief, is_for_groups: false });
        }
    }

    pub(super) fn await_groups(&mut self, host: &mut impl Host, now: Instant) {
        let threads = self.queues.threads;
        let may_await = |queue: &QueueState| queue.may_await_groups(threads, now);
        if !self.queues.values().any(may_await) || !self.wants_news(now) {
            return;
        }
        for (id, queue) in self.queues.iter_mut().filter(|(_, queue)| may_await(queue)) {
            queue.groups.is_awaited = true;
            let queue = Arc::clone(&queue.name);
            host.watch(
                *id,
                Watch { queue, takes: false, token: 0, is_brief: false, is_for_groups: true },
            );
        }
    }

    /// A wait for a queue's groups has ended. If it has failed, the next exchange says why.
    pub fn groups_awaited(&mut self, id: QueueId, was_signalled: Result<bool>, now: Instant) {
        if let Some(queue) = self.queues.get_mut(&id) {
            queue.groups.note_end_of_wait(was_signalled.ok(), now);
        }
    }

    pub fn watched(
        &mut self,
        id: QueueId,
        result: Result<Watched>,
        host: &mut impl Host,
        now: Instant,
    ) {
        let (threads, has_capacity) = (self.queues.threads, self.fetch_capacity(now) > 0);
        let Some(queue) = self.queues.get_mut(&id) else { return };
        let Some(watch) = queue.watch.take() else { return };
        let seen = match result {
            Ok(seen) => seen,
            Err(error) => {
                queue.note_failed_watch(now);
                queue.waits = Waits::Unknown;
                self.may_have_strays |= watch.takes;
                // If Redis only refused, the next exchange says what is wrong.
                if error.is_lost_contact() {
                    host.report("waiting for jobs", &error);
                }
                if error.kind() == ErrorKind::OutcomeUnknown {
                    self.epochs.end(now);
                }
                return;
            }
        };

        let is_current =
            self.epochs.current() == Some(&watch.epoch) && self.epochs.were_mirrors_exact;
        let is_as_expected = seen.epoch.as_deref() == Some(&*watch.epoch)
            && seen.step >= watch.last_step
            && (!watch.takes || seen.length <= watch.length + usize::from(seen.taken.is_some()));
        if !(is_current && is_as_expected) {
            // A job that the watcher took is found by opening the next epoch.
            (queue.is_drained, queue.waits) = (false, Waits::Unknown);
            if is_current || seen.taken.is_some() {
                self.epochs.end(now);
            }
            return;
        }

        self.answered_at = now;
        if watch.takes {
            queue.waits.note_answered(watch.token);
        }
        queue.is_plain = seen.is_plain;
        queue.check_at = if seen.is_plain { now + CHECK_PERIOD } else { now };
        // Fetches go on during a wait that takes nothing, so only one of them can tell whether a
        // longer list has a job that a stray wait has put there.
        let may_hold_more = !watch.takes && seen.length > queue.mirror.len();
        queue.is_drained &= !seen.has_more && !may_hold_more;
        queue.is_taken_singly = false;
        if let Some(job) = seen.taken {
            // The node may have filled up, or the queue been paused or limited, during the wait.
            let is_wanted = seen.is_plain && has_capacity && queue.room(threads, now) > 0;
            queue.record_at.get_or_insert(now + RECORD_DELAY);
            let term = is_wanted.then_some(watch.term);
            self.accept(id, vec![(job, CrashRecord::default())], Vec::new(), true, term, host, now);
        } else if seen.was_woken {
            queue.is_drained = false;
            queue.note_race(now);
        }
        if seen.is_plain {
            self.start_watches(host, now);
        }
    }
}
