//! One schedule: the fetcher, its workers, the network and the server, moved a step at a time.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::server::{Bug, QUEUES, Server, index};
use crate::config::Settings;
use crate::error::{Error, ErrorKind};
use crate::job::{Ending, Outcome};
use crate::runner::common::{Assignment, Event};
use crate::runner::pool::{FetchedJob, Ticket};
use crate::runner::session::fetcher::host::Host;
use crate::runner::session::fetcher::machine::Fetcher;
use crate::runner::session::fetcher::queue::QueueId;
use crate::runner::session::lease::Term;
use crate::store::queue::messages::{LONGEST_WAIT, Reply, Request, Watch, Watched};

pub const THREADS: usize = 3;
const STEPS_WITH_FAULTS: usize = 400;
const STEPS_TO_DRAIN: usize = 20_000;

#[derive(Clone, Copy, PartialEq)]
pub enum Faults {
    /// These excuse no repeat.
    Network,
    /// Also Verk's reaper, at any time: it saw the node's key missing before the schedule began.
    Verk,
    All,
}

enum RequestStage {
    Sent(Request),
    Answered(Request, Reply),
}

enum WatchStage {
    Sent(Watch),
    Blocked(Watch),
    Woken(Watch, (bool, Option<u8>)),
    Answered(Watched),
}

#[derive(Default)]
struct Node {
    term: Option<Term>,
    offered: VecDeque<(FetchedJob, Term)>,
    watches: BTreeMap<QueueId, WatchStage>,
    has_missed_jobs: bool,
}

pub struct World {
    fetcher: Fetcher,
    node: Node,
    server: Server,
    snapshot: Server,
    now: Instant,
    terms: u64,
    has_untold_term: bool,
    request: Option<RequestStage>,
    /// What the node has given up on, and the network may still deliver.
    stray_requests: Vec<Request>,
    stray_watches: Vec<Watch>,
    /// Those that have reached Redis and wait there, and until when.
    blocked_strays: Vec<(Watch, Instant)>,
    running: Vec<FetchedJob>,
    /// The jobs whose handlers have run to their end.
    completed: Vec<u8>,
}

impl World {
    pub fn run(seed: u64, faults: Faults, bug: Option<Bug>) -> Result<(), String> {
        fastrand::seed(seed);
        let mut world = Self::new(bug);
        // Schedules differ in their load, and each has a kind of fault that it favours.
        let (pushes, favoured) = (fastrand::u8(1..=8), fastrand::u8(..6));
        let fail = |fault: &str| Err(format!("seed {seed}: {fault}"));
        for step in 0..STEPS_WITH_FAULTS + STEPS_TO_DRAIN {
            let ended = world.server.ended.len();
            match (step < STEPS_WITH_FAULTS, fastrand::u8(..100)) {
                (true, chance) if chance < pushes => world.push(),
                (true, 8..11) => world.network_fault(fastrand::u8(..6)),
                (true, 11..13) => world.network_fault(favoured),
                (true, 15..19) if faults == Faults::All => world.server_fault(),
                (true, 15..21) if faults == Faults::Verk => world.verk_or_peer(),
                _ => world.progress(),
            }
            world.serve_strays();
            if world.node.has_missed_jobs && faults == Faults::Network {
                return fail("the node found jobs missing from its list");
            }
            if world.server.has_orphans() {
                return fail("a job is in a list that no reaper finds");
            }
            if world.server.ended.len() != ended
                && !is_within(&world.server.ended, &world.completed)
            {
                return fail("a job was dropped without having run");
            }
            if step >= STEPS_WITH_FAULTS && world.server.ended.len() == world.server.pushed.len() {
                let has_repeats = !is_within(&world.completed, &world.server.ended);
                return if has_repeats && faults == Faults::Network {
                    fail("a job ran twice")
                } else {
                    Ok(())
                };
            }
        }
        fail("a job was left waiting")
    }

    /// Runs a backlog with no faults while the clock stands still, and says how many of its jobs
    /// are then left for a later acknowledgement. From its last fetch on, the node has so many shards.
    pub fn unacknowledged_after_backlog(seed: u64, shards: usize) -> usize {
        fastrand::seed(seed);
        let mut world = Self::new(None);
        world.fetcher.queues.large_job_bytes = usize::MAX;
        (0..fastrand::usize(50..100)).for_each(|_| world.push());
        for _ in 0..STEPS_WITH_FAULTS {
            world.advance_request();
            if shards > 1 && world.server.queues.iter().all(VecDeque::is_empty) {
                world.fetcher.await_turns(shards);
            }
            while let Some((job, _)) = world.node.offered.pop_front() {
                world.fetcher.job_ended(job.ticket, None, Some(Duration::ZERO), world.now);
            }
        }
        assert!(world.server.queues.iter().all(VecDeque::is_empty), "seed {seed}");
        world.server.lists.iter().map(Vec::len).max().unwrap()
    }

    fn new(bug: Option<Bug>) -> Self {
        let now = Instant::now();
        let queues = QUEUES.map(|queue| (queue.to_owned(), 1)).into();
        let settings = Settings { threads: THREADS, queues, ..Settings::default() };
        let mut node = Node { term: Some(Term(0)), ..Node::default() };
        let mut fetcher = Fetcher::new(fastrand::bool(), Duration::from_millis(100), 100, now);
        if fastrand::u8(..4) == 0 {
            fetcher.queues.large_job_bytes = 0;
        }
        fetcher.assign(&Assignment::new(&settings), &mut node, now);
        let mut server = Server { bug, is_alive: true, ..Server::default() };
        server.register();
        Self {
            fetcher,
            node,
            snapshot: server.clone(),
            server,
            now,
            terms: 0,
            has_untold_term: false,
            request: None,
            stray_requests: Vec::new(),
            stray_watches: Vec::new(),
            blocked_strays: Vec::new(),
            running: Vec::new(),
            completed: Vec::new(),
        }
    }

    fn push(&mut self) {
        let job = if fastrand::u8(..4) == 0 { 0 } else { fastrand::u8(..) };
        self.server.queues[usize::from(fastrand::u8(..4) == 0)].push_back(job);
        self.server.pushed.push(job);
    }

    fn progress(&mut self) {
        match fastrand::u8(..20) {
            0..8 => self.advance_request(),
            8..12 => self.advance_watch(fastrand::u32(..2)),
            12..14 => self.start_job(),
            14..16 => self.end_job(),
            16..19 => self.now += Duration::from_millis(fastrand::u64(..40)),
            _ => self.beat(),
        }
    }

    fn advance_request(&mut self) {
        self.request = match self.request.take() {
            None => {
                if std::mem::take(&mut self.has_untold_term) {
                    self.fetcher.end_epoch(self.now);
                }
                self.fetcher.next_request(&mut self.node, self.now).map(RequestStage::Sent)
            }
            Some(RequestStage::Sent(request)) => {
                let reply = self.server.run(&request);
                Some(RequestStage::Answered(request, reply))
            }
            Some(RequestStage::Answered(_, reply)) => {
                self.fetcher.replied(Ok(reply), &mut self.node, self.now);
                None
            }
        };
    }

    fn advance_watch(&mut self, queue: QueueId) {
        let next = match self.node.watches.remove(&queue) {
            None => return,
            Some(WatchStage::Sent(watch)) => {
                self.server.register_wait(&watch);
                WatchStage::Blocked(watch)
            }
            // Now and then the wait times out.
            Some(WatchStage::Blocked(watch))
                if !self.server.queues[index(&watch.queue)].is_empty()
                    || fastrand::u8(..8) == 0 =>
            {
                let result = self.server.end_wait(&watch);
                WatchStage::Woken(watch, result)
            }
            Some(WatchStage::Woken(watch, result)) => {
                WatchStage::Answered(self.server.look(&watch, result))
            }
            Some(WatchStage::Answered(seen)) => {
                return self.fetcher.watched(queue, Ok(seen), &mut self.node, self.now);
            }
            Some(waiting) => waiting,
        };
        self.node.watches.insert(queue, next);
    }

    fn start_job(&mut self) {
        if self.running.len() < THREADS
            && let Some((job, term)) = self.node.offered.pop_front()
        {
            match self.node.term == Some(term) {
                true => self.running.push(job),
                false => self.fetcher.job_ended(
                    job.ticket,
                    Some(Arc::new(Ending::HAND_BACK)),
                    None,
                    self.now,
                ),
            }
        }
    }

    fn end_job(&mut self) {
        if self.running.is_empty() {
            return;
        }
        let job = self.running.swap_remove(fastrand::usize(..self.running.len()));
        let ending = match fastrand::u8(..8) {
            0 => Some(Ending::HAND_BACK),
            1 | 2 => Some(Ending::plain(Outcome::Discarded { error: String::new() })),
            _ => None,
        };
        if ending.as_ref().is_none_or(|ending| ending.outcome != Outcome::HandedBack) {
            self.completed.push(job.payload[0]);
        }
        self.fetcher.job_ended(
            job.ticket,
            ending.map(Arc::new),
            Some(Duration::from_micros(500)),
            self.now,
        );
    }

    fn beat(&mut self) {
        self.server.register();
        if !self.server.is_alive || self.node.term.is_none() {
            (self.server.is_alive, self.server.epoch) = (true, None);
            self.terms += 1;
            (self.node.term, self.has_untold_term) = (Some(Term(self.terms)), true);
        }
    }

    fn network_fault(&mut self, kind: u8) {
        let lost = || Error::new(ErrorKind::OutcomeUnknown, "no answer");
        match kind {
            0 | 1 => {
                // Whether or not it has run, it may arrive later: once, or again.
                if let Some(RequestStage::Sent(request) | RequestStage::Answered(request, _)) =
                    self.request.take()
                {
                    self.stray_requests.push(request);
                    self.fetcher.replied(Err(lost()), &mut self.node, self.now);
                }
            }
            2 => {
                let queue = fastrand::u32(..2);
                let Some(stage) = self.node.watches.remove(&queue) else { return };
                match stage {
                    WatchStage::Sent(watch) => self.stray_watches.push(watch),
                    WatchStage::Blocked(watch) => self.block(watch),
                    _ => {}
                }
                self.fetcher.watched(queue, Err(lost()), &mut self.node, self.now);
            }
            3 | 4 => {
                drop(fastrand::choice(&self.stray_requests).map(|request| self.server.run(request)))
            }
            _ => {
                if let Some(watch) = fastrand::choice(&self.stray_watches).cloned() {
                    self.server.register_wait(&watch);
                    self.block(watch);
                }
                if fastrand::bool() {
                    self.push();
                }
            }
        }
    }

    fn block(&mut self, stray: Watch) {
        self.blocked_strays.push((stray, self.now + LONGEST_WAIT));
    }

    /// As in Redis, a blocked client is served before any other command runs.
    fn serve_strays(&mut self) {
        self.blocked_strays
            .retain(|(watch, until)| self.now < *until && !self.server.end_wait(watch).0);
    }

    fn server_fault(&mut self) {
        let server = &mut self.server;
        match fastrand::u8(..8) {
            0 => (server.is_alive, server.has_lapsed, self.node.term) = (false, true, None),
            1 | 2 if !server.is_alive => server.reap(),
            1..4 if server.has_lapsed => server.reap_as_verk(),
            4 => self.snapshot = server.clone(),
            5 => *server = self.snapshot.clone(),
            _ => self.run_on_peer(),
        }
    }

    fn verk_or_peer(&mut self) {
        if fastrand::u8(..4) == 0 { self.run_on_peer() } else { self.server.reap_as_verk() }
    }

    fn run_on_peer(&mut self) {
        let job = self.server.queues[fastrand::usize(..2)].pop_front();
        self.server.ended.extend(job);
        self.completed.extend(job);
    }
}

/// Whether `some` has no job more often than `all`.
fn is_within(some: &[u8], all: &[u8]) -> bool {
    let mut counts = [0_i32; 256];
    all.iter().for_each(|job| counts[usize::from(*job)] += 1);
    some.iter().all(|job| {
        counts[usize::from(*job)] -= 1;
        counts[usize::from(*job)] >= 0
    })
}

impl Host for Node {
    fn term(&self, _: Instant) -> Option<Term> {
        self.term
    }

    fn offer(&mut self, jobs: Vec<FetchedJob>, term: Term) {
        self.offered.extend(jobs.into_iter().map(|job| (job, term)));
    }

    fn waiting(&self) -> usize {
        self.offered.len()
    }

    fn recall(&mut self) -> Vec<Ticket> {
        self.offered.drain(..).map(|(job, _)| job.ticket).collect()
    }

    fn watch(&mut self, queue: QueueId, watch: Watch) {
        assert!(
            self.watches.insert(queue, WatchStage::Sent(watch)).is_none(),
            "two watches at once"
        );
    }

    fn stop_watcher(&mut self, _: QueueId) {}
    fn beat_now(&mut self) {}
    fn schedule_now(&mut self) {}
    fn emit(&mut self, _: Event) {}
    fn report(&mut self, _: &str, _: &Error) {}

    fn warn(&mut self, _: &str, _: String) {
        self.has_missed_jobs = true;
    }
}
