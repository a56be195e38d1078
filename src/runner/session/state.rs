//! What the threads of a session share.

use std::collections::HashMap;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender};
use parking_lot::Mutex;

use super::fetcher::{Fetcher, QueueId, Turns};
use super::lease::Lease;
use super::loans::Loans;
use super::phases::Phases;
use crate::config::Settings;
use crate::error::Result;
use crate::job::Ending;
use crate::runner::common::{Events, SharedAssignment, Signal, Threads, Warnings};
use crate::runner::pool::{Channel, ChunkPlaces, FetchedJob, Ticket};
use crate::store::fleet::{FleetDuty, Identity};
use crate::store::queue::messages::Watch;
use crate::store::{Answer, Interrupter, Link, Steadiness, Store};

/// What a session shares with the rest of its runner.
#[derive(Clone)]
pub(in crate::runner) struct Shared {
    pub identity: Arc<Identity>,
    pub settings: Arc<Settings>,
    pub assignment: Arc<SharedAssignment>,
    pub channel: Arc<Channel>,
    pub events: Arc<Events>,
    pub threads: Arc<Threads>,
    /// Present if the namespace has several shards.
    pub siblings: Option<Arc<Siblings>>,
}

/// What the sessions of a node's shards share with each other.
pub(in crate::runner) struct Siblings {
    /// Taken before any session's `fetching`.
    pub(super) dispatch: Mutex<Dispatch>,
    pub dispatcher: Arc<Signal>,
    /// Jobs that have ended, by shard.
    pub(super) ends: BothEnds<(usize, End)>,
    /// Whether the next of those has to wake the dispatcher.
    pub(super) wants_ends: AtomicBool,
    pub(super) phases: Mutex<Phases>,
    /// Its locks are taken before `dispatch`.
    pub(super) loans: Loans,
}

pub(super) struct Dispatch {
    pub sessions: Vec<Weak<Session>>,
    pub turns: Turns,
    /// When the dispatcher wakes by itself.
    pub alarm: Instant,
}

impl Siblings {
    pub fn new(shards: usize) -> Self {
        let (turns, alarm) = (Turns::new(shards), Instant::now());
        Self {
            dispatch: Mutex::new(Dispatch { sessions: Vec::new(), turns, alarm }),
            dispatcher: Arc::default(),
            ends: crossbeam_channel::unbounded(),
            wants_ends: AtomicBool::new(true),
            phases: Mutex::default(),
            loans: Loans::default(),
        }
    }
}

type BothEnds<T> = (Sender<T>, Receiver<T>);

/// When the node's first beat on a shard was sent, and what came of declaring its limits there.
pub(super) type Arrival = (Instant, Answer<()>);

pub(in crate::runner) struct Session {
    pub runner: Shared,
    pub store: Arc<Store>,
    pub warnings: Arc<Warnings>,
    /// Raising one of these stops its duty; nudging it brings the next tick forward.
    pub heartbeat: Arc<Signal>,
    pub reaper: Arc<Signal>,
    pub scheduler: Arc<Signal>,
    pub subscriber: Arc<Signal>,
    /// Present until the node has registered here, with the attempt that it made at its start.
    pub(super) arriving: Mutex<Option<Receiver<Result<Arrival>>>>,
    /// Those of the fleet's duties that are this node's.
    pub(super) duties: Mutex<Vec<FleetDuty>>,
    /// Until then, a job that this node has put off may fall due.
    pub due_soon_until: Mutex<Instant>,
    started: Instant,
    pub(super) lease: Lease,
    pub(super) steadiness: Arc<Steadiness>,
    pub(super) fetching: Mutex<Fetching>,
    /// When Redis last answered for a queue that works.
    pub(super) answered_at: Mutex<Instant>,
    pub(super) inbox: (Sender<Message>, Receiver<Message>),
}

/// Whoever has news for the fetcher takes this lock, which is never held while Redis is asked.
pub(super) struct Fetching {
    pub fetcher: Fetcher,
    pub watchers: Watchers,
    /// The version of the assignment that the fetcher goes by.
    pub version: u64,
}

#[derive(Default)]
pub(super) struct Watchers {
    /// By their queue, and whether they wait for its groups.
    pub running: HashMap<(QueueId, bool), WatcherHandle>,
    /// Those for which the fetcher's thread has yet to start a thread.
    pub wanted: Vec<(QueueId, Link, Receiver<Watch>)>,
}

/// Dropping it ends the watcher's thread.
pub(super) struct WatcherHandle {
    pub watches: Sender<Watch>,
    pub interrupter: Interrupter,
}

impl Drop for WatcherHandle {
    fn drop(&mut self) {
        self.interrupter.interrupt();
    }
}

/// No `ending` is a plain success; no `took` means that the job never started.
pub(in crate::runner) struct End {
    pub ticket: Ticket,
    pub ending: Option<Arc<Ending>>,
    pub took: Option<Duration>,
}

/// For the fetcher's thread.
pub(in crate::runner) enum Message {
    Ended(End),
    /// Another thread has given the fetcher news.
    Wake,
    /// The node's key may have been missing for a while.
    NewTerm,
    AssignmentChanged,
    /// Take nothing more, and end once nothing is held.
    Drain,
    /// Hand back even the jobs that are running.
    Abandon,
    Quit,
}

impl Session {
    /// For a node whose first beat was sent at `beat_sent`.
    pub(super) fn new(runner: Shared, store: Arc<Store>, beat_sent: Instant) -> Self {
        let (config, now) = (store.config(), Instant::now());
        let heartbeat = Arc::<Signal>::default();
        let inbox = crossbeam_channel::unbounded();
        let sender = inbox.0.clone();
        runner.assignment.on_change(move || drop(sender.send(Message::AssignmentChanged)));
        let mut fetcher =
            Fetcher::new(runner.settings.strict_order, config.heartbeat, config.max_job_bytes, now);
        fetcher.may_have_strays = runner.settings.node_id.is_some();
        let shard = runner.siblings.as_ref().map(|_| store.shard());
        if shard.is_some() {
            fetcher.await_turns(config.shards);
        }
        let warnings = Warnings::new(Arc::clone(&runner.events), Arc::clone(&heartbeat), shard);
        Self {
            warnings: Arc::new(warnings),
            heartbeat,
            reaper: Arc::default(),
            scheduler: Arc::default(),
            subscriber: Arc::default(),
            arriving: Mutex::default(),
            duties: Mutex::default(),
            due_soon_until: Mutex::new(now),
            started: now,
            lease: Lease::new(config.lifetime(), beat_sent),
            steadiness: Arc::new(Steadiness::new(config.heartbeat)),
            fetching: Mutex::new(Fetching { fetcher, watchers: Watchers::default(), version: 0 }),
            answered_at: Mutex::new(now),
            inbox,
            runner,
            store,
        }
    }

    pub(super) fn chunk_places(&self) -> Option<Vec<(QueueId, ChunkPlaces)>> {
        self.runner.channel.gathering.places(self.store.shard())
    }

    pub fn link(&self) -> Link {
        self.store.dedicated(&self.steadiness)
    }

    /// A link whose troubles say nothing of the peers, and so must not hold up reaping.
    pub(super) fn unwatched_link(&self) -> Link {
        self.store.dedicated(&Arc::new(Steadiness::new(self.store.config().heartbeat)))
    }

    /// A new node does every duty for one lifetime, in case those who hold the places have just died.
    pub fn is_on_duty(&self, duty: FleetDuty) -> bool {
        self.duties.lock().contains(&duty)
            || self.started.elapsed() < self.store.config().lifetime()
    }

    /// Connects now, before watchers and producers can have used up the server's connections.
    pub(super) fn connected_link(&self) -> Link {
        let mut link = self.link();
        // One shard that is silent would hold up the start of the others.
        if self.runner.siblings.is_none() {
            // A failure shows again at the link's first use.
            let _ = link.read_clock();
        }
        link
    }

    pub fn has_arrived(&self) -> bool {
        self.arriving.lock().is_none()
    }

    pub fn tell_fetcher(&self, message: Message) {
        // Both ends live here. Once the fetcher has ended, what is left goes back to the queues.
        let _ = self.inbox.0.send(message);
    }

    /// Each suspect that the node holds on any shard, and whether it has started.
    pub fn suspects(&self) -> Vec<(FetchedJob, bool)> {
        let of_shard = |session: &Session| session.fetching.lock().fetcher.suspects();
        let Some(siblings) = &self.runner.siblings else { return of_shard(self) };
        let sessions = siblings.dispatch.lock().sessions.clone();
        sessions.iter().filter_map(Weak::upgrade).flat_map(|session| of_shard(&session)).collect()
    }

    /// The number of the lease's current term, unless the node's key may have expired.
    pub fn term(&self) -> Option<u64> {
        self.lease.term(Instant::now()).map(|term| term.0)
    }

    /// Why the node cannot take jobs from this server, if it cannot.
    pub fn problem(&self) -> Option<String> {
        let since_fetch = self.answered_at.lock().elapsed();
        if self.term().is_none() {
            Some("the heartbeat has stopped: the node's key may have expired".to_owned())
        } else if since_fetch > self.store.config().lifetime().max(Duration::from_secs(4)) {
            Some(format!("fetching has stopped: no queue has answered for {since_fetch:.0?}"))
        } else {
            None
        }
    }
}
