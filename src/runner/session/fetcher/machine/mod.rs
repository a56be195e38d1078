//! The fetcher's state machine. One request is on its way at a time: `next_request` gives it, and
//! `replied` takes its answer. Workers and watchers report in between.

mod replies;
mod requests;
mod watches;

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::epochs::Epochs;
use super::host::Host;
use super::lazy_acks::LazyAcks;
use super::load::Load;
use super::prefetch::Prefetch;
use super::queue::{QueueId, QueueState};
use super::queues::Queues;
use super::suspects::Suspects;
use crate::job::{CrashRecord, Ending, group_of};
use crate::runner::common::Assignment;
use crate::runner::pool::{ChunkPlaces, FetchedJob, Ticket};
use crate::runner::session::lease::Term;

/// How often the queues that have no watcher are asked for jobs.
pub(in crate::runner::session) const POLL_PERIOD: Duration = Duration::from_millis(50);
const LAZY_ACK_BYTES: usize = 32 << 10;

pub(in crate::runner::session) struct Fetcher {
    pub(super) queues: Queues,
    epochs: Epochs,
    prefetch: Prefetch,
    pub(super) suspects: Suspects,
    pending: Option<Pending>,
    max_job_bytes: usize,
    is_draining: bool,
    /// A wait has gone unanswered, or an earlier process had this node's id.
    pub may_have_strays: bool,
    /// A job has held its group back, and others of that group may have been prefetched.
    must_recall: bool,
    lazy_acks: LazyAcks,
    poll_at: Instant,
    retry_refused_at: Option<Instant>,
    /// When Redis last answered for a queue that works.
    answered_at: Instant,
}

/// What has to be remembered of the request that is on its way.
enum Pending {
    Open { epoch: Arc<str>, previous: Option<Arc<str>>, queues: Vec<QueueId>, term: Option<Term> },
    Read(QueueId),
    Exchange { takes: Vec<(QueueId, usize)>, has_acks: bool, term: Option<Term>, sent: Instant },
    Settle { queue: QueueId, is_due_soon: bool },
    Suspects { starting: Option<Ticket> },
    Poll(Vec<QueueId>),
}

// What the rest of the node tells the fetcher, and asks of it.
impl Fetcher {
    pub fn new(is_strict: bool, heartbeat: Duration, max_job_bytes: usize, now: Instant) -> Self {
        Self {
            queues: Queues::new(is_strict),
            epochs: Epochs::new(heartbeat, now),
            prefetch: Prefetch::default(),
            suspects: Suspects::default(),
            pending: None,
            max_job_bytes,
            is_draining: false,
            may_have_strays: false,
            must_recall: false,
            lazy_acks: LazyAcks::default(),
            poll_at: now,
            retry_refused_at: None,
            answered_at: now,
        }
    }

    pub fn assign(&mut self, assignment: &Assignment, host: &mut impl Host, now: Instant) {
        if self.queues.assign(assignment, now) {
            // The new queue's mirror is empty; its list may not be.
            self.epochs.end_at_once(now);
        }
        // What was prefetched under the old assignment may not be allowed under the new.
        self.recall(host, now);
    }

    /// No `ending` is a plain success; no `took` means that the job never started.
    pub fn job_ended(
        &mut self,
        ticket: Ticket,
        ending: Option<Arc<Ending>>,
        took: Option<Duration>,
        now: Instant,
    ) {
        if let Some(took) = took {
            self.prefetch.note_finish(took, now);
        }
        if ending.is_none() {
            self.lazy_acks.note_success(now);
        }
        self.suspects.forget(ticket, now);
        self.must_recall |= ending.as_ref().is_some_and(|ending| ending.holds_group);
        if let Some(queue) = self.queues.get_mut(&ticket.queue) {
            queue.note_job_back(now);
            queue.mirror.end(ticket.serial, ending);
        }
    }

    /// Nothing means that the node has never had a chunk.
    pub fn note_chunks(&mut self, chunks: Option<Vec<(QueueId, ChunkPlaces)>>) {
        let Some(chunks) = chunks else { return };
        self.queues.values_mut().for_each(|queue| queue.chunks = ChunkPlaces::default());
        for (id, places) in chunks {
            self.queues.entry(id).and_modify(|queue| queue.chunks.add(places));
        }
    }

    /// The lists may have changed behind the node's back, or a request may still be on its way.
    pub fn end_epoch(&mut self, now: Instant) {
        self.epochs.end_at_once(now);
    }

    pub fn end_epoch_if(&mut self, epoch: &Arc<str>, now: Instant) {
        if self.epochs.current() == Some(epoch) {
            self.epochs.end(now);
        }
    }

    /// Takes nothing more from here on.
    pub fn drain(&mut self, host: &mut impl Host, now: Instant) {
        self.is_draining = true;
        self.recall(host, now);
    }

    /// Hands back even the jobs that are running.
    pub fn abandon(&mut self) {
        self.queues.values_mut().for_each(|queue| queue.mirror.hand_back_all_open());
    }

    pub fn is_drained(&self) -> bool {
        self.is_draining && self.queues.total(|queue| queue.mirror.len()) == 0
    }

    /// The epoch, and whether the job is this node's in it; or `None` while that is in doubt.
    pub fn holds(&self, ticket: Ticket) -> Option<(Arc<str>, bool)> {
        let epoch = self.epochs.current().filter(|_| self.epochs.were_mirrors_exact)?;
        let queue = self.queues.get(&ticket.queue);
        Some((Arc::clone(epoch), queue.is_some_and(|queue| queue.mirror.holds(ticket.serial))))
    }

    pub fn clear_suspicion(&mut self, ticket: Ticket, now: Instant) {
        self.suspects.forget(ticket, now);
    }

    /// Each suspect that the node holds, and whether it has started.
    pub fn suspects(&self) -> Vec<(FetchedJob, bool)> {
        self.suspects.all().map(|(job, is_running)| (job.clone(), is_running)).collect()
    }

    pub fn answered_at(&self, now: Instant) -> Instant {
        if self.queues.is_empty() { now } else { self.answered_at }
    }

    /// Whether the workers have enough waiting that a larger batch is worth a millisecond's delay.
    pub fn can_linger(&self, host: &impl Host) -> bool {
        self.prefetch.can_linger(host.waiting(), self.queues.threads)
    }

    /// When `next_request` may have something to do although nothing has happened.
    pub fn wake_at(&mut self, host: &impl Host, now: Instant) -> Instant {
        let threads = self.queues.threads;
        let is_polling = self.queues.values().any(|queue| queue.needs_polling(threads, now));
        let poll_at = Some(self.poll_at).filter(|at| is_polling && *at > now);
        poll_at.into_iter().fold(self.wake_at_but_for_polls(host, now), Instant::min)
    }

    pub fn wake_at_but_for_polls(&mut self, host: &impl Host, now: Instant) -> Instant {
        let has_successes = self.queues.values().any(|queue| queue.mirror.has_successes());
        let own = [
            self.epochs.reopen_at(),
            self.retry_refused_at,
            self.prefetch.recall_at(host.waiting()),
            self.suspects.next_start(),
            self.suspects.next_record(),
            self.lazy_acks.due_at().filter(|_| has_successes),
        ];
        let own = own.into_iter().flatten().filter(|at| *at > now);
        let queues = self.queues.values().filter_map(|queue| queue.next_change(now));
        own.chain(queues).fold(now + Duration::from_secs(1), Instant::min)
    }

    /// How many jobs the node would take now.
    fn fetch_capacity(&self, now: Instant) -> usize {
        match self.queues.share {
            Some(share) if self.is_ready_to_take() => share.capacity,
            Some(_) => 0,
            None => self.capacity_under(&self.load(), &self.prefetch, now),
        }
    }

    /// A node with no room and nothing else to fetch leaves new jobs to its peers.
    fn wants_news(&self, now: Instant) -> bool {
        !self.is_draining && (self.fetch_capacity(now) > 0 || self.queues.has_backlog(now))
    }

    /// Hands back every job that has not started.
    fn recall(&mut self, host: &mut impl Host, now: Instant) {
        self.recall_prefetched(host, now);
        self.hand_back(host.recall_gathered(), now);
    }

    /// Jobs in open chunks are meant to wait, and stay.
    fn recall_prefetched(&mut self, host: &mut impl Host, now: Instant) {
        let mut tickets = host.recall();
        tickets.extend(self.suspects.release(0));
        self.hand_back(tickets, now);
        self.prefetch.forget();
    }

    fn hand_back(&mut self, tickets: Vec<Ticket>, now: Instant) {
        for ticket in tickets {
            self.job_ended(ticket, Some(Arc::new(Ending::HAND_BACK)), None, now);
            if let Some(queue) = self.queues.get_mut(&ticket.queue) {
                queue.is_drained = false;
            }
        }
    }

    /// Mirrors jobs that have been taken, and passes them on. Without a term they go straight back.
    /// So does a grouped job that was not taken from its group, where it has to wait its turn.
    #[allow(clippy::too_many_arguments)]
    fn accept(
        &mut self,
        id: QueueId,
        jobs: Vec<(Vec<u8>, CrashRecord)>,
        groups: Vec<Arc<str>>,
        is_by_watcher: bool,
        term: Option<Term>,
        host: &mut impl Host,
        now: Instant,
    ) {
        if let Some((job, _)) = jobs.last() {
            self.queues.note_job_size(id, job.len(), now);
        }
        let Some(queue) = self.queues.get_mut(&id) else { return };
        // Another shard may have filled the queue's threads meanwhile.
        let room = queue.room_under_cap();
        queue.outstanding += jobs.len();
        let (mut offered, mut unwanted) = (Vec::with_capacity(jobs.len()), Vec::new());
        let mut groups = groups.into_iter();
        for (payload, crashes) in jobs {
            let payload = Arc::new(payload);
            let serial = queue.mirror.add(Arc::clone(&payload), crashes, is_by_watcher);
            let ticket = Ticket { queue: id, serial };
            if let Some(group) = groups.next() {
                queue.mirror.set_last_group(group);
            } else if let Some(group) = group_of(&payload) {
                queue.mirror.set_last_group(group.into());
                unwanted.push(ticket);
                continue;
            }
            let job = FetchedJob { ticket, payload, queue: Arc::clone(&queue.name), crashes };
            match term.filter(|_| offered.len() < room) {
                Some(term) if crashes.is_suspect() => self.suspects.admit(job, term, now),
                Some(_) => offered.push(job),
                None => unwanted.push(ticket),
            }
        }
        if let Some(term) = term.filter(|_| !offered.is_empty()) {
            self.prefetch.note_offer(offered.len(), now);
            host.offer(offered, term);
        }
        unwanted.extend(self.suspects.release(self.queues.threads));
        self.hand_back(unwanted, now);
    }
}

// What `turns.rs` needs to know, on a node with several shards.
impl Fetcher {
    /// From here on it takes jobs only when it is given the turn.
    ///
    /// A trickle of jobs is acknowledged on each shard, so that is done less often, or it would
    /// cost Redis several times as much. A crash then repeats the jobs of a longer time.
    pub fn await_turns(&mut self, shards: usize) {
        self.lazy_acks.slow_down(shards.div_ceil(3).min(3) as u32);
        self.queues.share = Some(Default::default());
    }

    pub fn is_asking(&self) -> bool {
        self.pending.is_some()
    }

    /// The queue's jobs that have been taken, and are not yet back from a worker.
    pub fn outstanding(&self, queue: &str) -> usize {
        self.queues.values().find(|it| *it.name == *queue).map_or(0, |it| it.outstanding)
    }

    pub(super) fn is_ready_to_take(&self) -> bool {
        let is_known = self.epochs.current().is_some() && self.epochs.were_mirrors_exact;
        is_known && !self.is_draining && !self.load().is_clogged()
    }

    pub(super) fn load(&self) -> Load {
        let mut load = Load { suspects: self.suspects.waiting(), ..Load::default() };
        for queue in self.queues.values() {
            load.unsettled += queue.mirror.len().saturating_sub(queue.outstanding);
            load.outstanding += queue.outstanding;
            load.bytes += queue.mirror.bytes();
            load.chunks.add(queue.chunks);
        }
        // Their ends may have come since the riders were counted.
        load.chunks.riders = load.chunks.riders.min(load.outstanding - load.suspects);
        load
    }

    pub(super) fn capacity_under(&self, load: &Load, prefetch: &Prefetch, now: Instant) -> usize {
        let threads = self.queues.threads;
        let capacity = load.capacity(threads, self.max_job_bytes, prefetch.window(threads, now));
        if self.is_draining { 0 } else { capacity }
    }

    /// Whether it would begin to wait for an empty queue's jobs.
    pub(super) fn would_watch(&self, now: Instant) -> bool {
        let threads = self.queues.threads;
        let is_unwatched = |queue: &QueueState| {
            queue.may_watch(threads, now)
                || queue.needs_polling(threads, now)
                || queue.may_await_groups(threads, now)
        };
        self.queues.values().any(is_unwatched) && self.wants_news(now)
    }

    /// Whether the queue's successes are likely to go with a later request. On one shard of several
    /// that is its next turn. But a crash would repeat many if they are a whole batch, or the last
    /// of a backlog.
    fn can_ack_later(&self, queue: &QueueState) -> bool {
        let is_done = queue.outstanding == 0;
        if queue.is_watched() {
            return !is_done || queue.mirror.taken_by_script() <= self.queues.threads;
        }
        // No wait begins until the batch has gone.
        if queue.is_drained && queue.has_batch(self.queues.threads) {
            return false;
        }
        let awaits_turn = self.queues.share.is_some_and(|share| !share.is_heavy);
        awaits_turn && queue.is_plain && !(is_done && queue.mirror.bytes() > LAZY_ACK_BYTES)
    }
}
