//! Carries out what the fetcher decides, apart from its requests.

use std::time::{Duration, Instant};

use super::dispatch::dispatch;
use super::fetcher::{Fetcher, Host, QueueId};
use super::lease::Term;
use super::state::{Fetching, Session, WatcherHandle, Watchers};
use crate::error::Error;
use crate::runner::common::Event;
use crate::runner::pool::{Delivery, FetchedJob, Ticket};
use crate::store::queue::messages::Watch;

pub(super) struct SessionHost<'a> {
    session: &'a Session,
    pub watchers: &'a mut Watchers,
    pub version: &'a mut u64,
    /// Whether the user of the fetcher will itself wake a worker for a batch of quick jobs.
    pub wakes_later: bool,
    has_recalled: bool,
}

/// Lets `work` use the fetcher, and gives it the time.
pub(super) fn with_fetcher<T>(
    session: &Session,
    work: impl FnOnce(&mut Fetcher, &mut SessionHost<'_>, Instant) -> T,
) -> T {
    let siblings = session.runner.siblings.as_ref().map(|all| (all, all.dispatch.lock()));
    let mut fetching = session.fetching.lock();
    let Fetching { fetcher, watchers, version } = &mut *fetching;
    let mut host =
        SessionHost { session, watchers, version, wakes_later: false, has_recalled: false };
    fetcher.note_chunks(session.chunk_places());
    let now = Instant::now();
    let result = work(fetcher, &mut host, now);
    *session.answered_at.lock() = fetcher.answered_at(now);
    if let Some((siblings, mut state)) = siblings {
        if host.has_recalled {
            state.turns.note_recall();
        }
        drop(fetching);
        dispatch(siblings, &mut state);
    }
    result
}

impl Host for SessionHost<'_> {
    fn term(&self, now: Instant) -> Option<Term> {
        self.session.lease.term(now)
    }

    fn offer(&mut self, jobs: Vec<FetchedJob>, term: Term) {
        let shard = self.session.store.shard();
        let deliver = |job| Delivery { job, shard, term: term.0, version: *self.version };
        let channel = &self.session.runner.channel;
        channel.offer(jobs.into_iter().map(deliver));
        self.wakes_later &= channel.has_quick_batch();
        if !self.wakes_later {
            channel.wake_one();
        }
    }

    fn waiting(&self) -> usize {
        self.session.runner.channel.waiting_from(self.session.store.shard())
    }

    fn recall(&mut self) -> Vec<Ticket> {
        let recalled = self.session.runner.channel.recall(self.session.store.shard());
        self.has_recalled |= !recalled.is_empty();
        recalled.into_iter().map(|delivery| delivery.job.ticket).collect()
    }

    fn recall_gathered(&mut self) -> Vec<Ticket> {
        let recalled = self.session.runner.channel.gathering.recall(self.session.store.shard());
        recalled.into_iter().map(|delivery| delivery.job.ticket).collect()
    }

    fn watch(&mut self, queue: QueueId, watch: Watch) {
        let watcher =
            self.watchers.running.entry((queue, watch.is_for_groups)).or_insert_with(|| {
                let mut link = self.session.unwatched_link();
                let (interrupter, (watches, granted)) =
                    (link.interrupter(), crossbeam_channel::unbounded());
                self.watchers.wanted.push((queue, link, granted));
                WatcherHandle { watches, interrupter }
            });
        // If the thread has gone, it has also stopped the node.
        let _ = watcher.watches.send(watch);
    }

    fn stop_watcher(&mut self, queue: QueueId) {
        self.watchers.running.retain(|(watched, _), _| *watched != queue);
    }

    fn beat_now(&mut self) {
        self.session.heartbeat.nudge();
    }

    fn schedule_now(&mut self) {
        *self.session.due_soon_until.lock() = Instant::now() + Duration::from_secs(2);
        self.session.scheduler.nudge();
    }

    fn emit(&mut self, event: Event) {
        let Session { runner, store, .. } = self.session;
        if runner
            .siblings
            .as_ref()
            .is_none_or(|all| all.phases.lock().is_news(store.shard(), &event))
        {
            runner.events.emit(|| event);
        }
    }

    fn report(&mut self, duty: &str, error: &Error) {
        self.session.warnings.report(duty, error);
    }

    fn warn(&mut self, topic: &str, message: String) {
        self.session.warnings.warn(topic, || message);
    }
}
