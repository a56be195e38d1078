//! One queue, as the fetcher sees it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::groups::Groups;
use super::mirror::Mirror;
use super::waits::Waits;
use crate::runner::common::{Event, jittered};
use crate::runner::pool::ChunkPlaces;
use crate::runner::session::lease::Term;
use crate::store::queue::messages::{ExpectedList, Supply};

/// Also the queues' strict order.
pub(in crate::runner::session) type QueueId = u32;

/// A queue that no watcher waits on is looked at this often, whether or not the node has room.
pub(super) const CHECK_PERIOD: Duration = Duration::from_secs(1);
/// A paused or full queue is not empty, so it cannot be waited on, only asked again.
const PAUSED_REST: Duration = Duration::from_millis(600);
const NO_SLOT_REST: Duration = Duration::from_millis(250);
/// A push wakes every node that waits without taking. Those that keep losing the race for the job
/// stay away for up to this long.
const LONGEST_RACE_REST: Duration = Duration::from_millis(100);

pub(super) struct QueueState {
    pub name: Arc<str>,
    pub mirror: Mirror,
    pub waits: Waits,
    pub groups: Groups,
    pub weight: u32,
    pub thread_cap: Option<usize>,
    /// The jobs that it has been given, divided by its weight.
    pub progress: f64,
    /// Jobs that scripts have moved to the list in this epoch.
    pub taken: u64,
    /// Jobs taken and not yet back from a worker.
    pub outstanding: usize,
    /// The same on the node's other shards, if the queue has a thread cap.
    pub outstanding_elsewhere: usize,
    pub chunks: ChunkPlaces,
    pub is_paused_here: bool,
    /// The node no longer serves it, and forgets it once it holds none of its jobs.
    pub is_leaving: bool,
    /// The last answer was that the queue is empty.
    pub is_drained: bool,
    /// The last answer was that a watcher may take its jobs.
    pub is_plain: bool,
    /// Its jobs are large. It counts as drained, so that the watcher takes them one by one.
    pub is_taken_singly: bool,
    /// Without one, the queue is polled while it is empty.
    pub has_watcher: bool,
    pub watch: Option<OpenWatch>,
    /// A request is on its way that expects the list to have an exact length.
    pub is_length_promised: bool,
    /// Until then, no job's end is sent: Redis has refused the last.
    pub ack_at: Instant,
    /// When to tell Redis of the slots that a watcher's jobs occupy, if nothing else has.
    pub record_at: Option<Instant>,
    pub check_at: Instant,
    /// The last answer was that its limits allow no more. The node's other shards have yet to hear.
    pub has_met_limit: bool,
    /// A job has ended that may have had a slot. The node's other shards have yet to hear.
    pub has_freed_slot: bool,
    /// Unknown until Redis has answered once.
    is_paused_everywhere: Option<bool>,
    announced: Option<Phase>,
    fetch_at: Instant,
    watch_at: Instant,
    /// Until then, the queue is polled: its watcher has failed.
    poll_until: Instant,
    /// Until then, the queue is taken to have a limit, and gets no more jobs than there are threads.
    limited_until: Instant,
    lacks_slot: bool,
    /// How often in a row the watcher has seen a job that this node then did not get.
    lost_races: u32,
}

/// A wait that the queue's watcher has not answered yet, and how things stood as it began.
pub(super) struct OpenWatch {
    pub takes: bool,
    pub token: i32,
    pub epoch: Arc<str>,
    pub term: Term,
    pub last_step: u64,
    pub length: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Running,
    Pausing,
    Paused,
}

impl QueueState {
    pub fn new(name: Arc<str>, now: Instant) -> Self {
        Self {
            name,
            mirror: Mirror::default(),
            waits: Waits::Unknown,
            groups: Groups::default(),
            weight: 1,
            thread_cap: None,
            progress: 0.0,
            taken: 0,
            outstanding: 0,
            outstanding_elsewhere: 0,
            chunks: ChunkPlaces::default(),
            is_paused_here: false,
            is_leaving: true,
            is_drained: false,
            is_plain: false,
            is_taken_singly: false,
            has_watcher: false,
            watch: None,
            is_length_promised: false,
            ack_at: now,
            record_at: None,
            check_at: now,
            has_met_limit: false,
            has_freed_slot: false,
            is_paused_everywhere: None,
            announced: None,
            fetch_at: now,
            watch_at: now,
            poll_until: now,
            limited_until: now,
            lacks_slot: false,
            lost_races: 0,
        }
    }

    pub fn is_paused(&self) -> bool {
        self.is_paused_here || self.is_paused_everywhere == Some(true)
    }

    /// Whether the watcher may take a job. The fetcher then takes none, so that the order of the
    /// in-progress list is never in doubt.
    pub fn is_watched(&self) -> bool {
        self.watch.as_ref().is_some_and(|watch| watch.takes)
    }

    /// How many more jobs the queue may have outstanding.
    pub fn room(&self, threads: usize, now: Instant) -> usize {
        if self.is_paused_here || self.is_leaving {
            return 0;
        }
        let most =
            if now < self.limited_until { threads + self.chunks.total() } else { usize::MAX };
        most.saturating_sub(self.outstanding).min(self.room_under_cap())
    }

    pub fn room_under_cap(&self) -> usize {
        let taken = self.outstanding + self.outstanding_elsewhere;
        self.thread_cap.map_or(usize::MAX, |cap| cap.saturating_sub(taken))
    }

    pub fn may_fetch(&self, threads: usize, now: Instant) -> bool {
        let is_left_to_watcher = self.is_watched() || (self.is_taken_singly && self.is_drained);
        now >= self.fetch_at && !is_left_to_watcher && self.room(threads, now) > 0
    }

    pub fn take_singly(&mut self, now: Instant) {
        self.is_taken_singly = self.is_plain && self.has_watcher && now >= self.watch_at;
        self.is_drained |= self.is_taken_singly;
    }

    pub fn has_backlog(&self, threads: usize, now: Instant) -> bool {
        !self.is_drained && self.may_fetch(threads, now)
    }

    pub fn may_watch(&self, threads: usize, now: Instant) -> bool {
        // During a wait, Redis would have to hash the large jobs to acknowledge them.
        let acks_first = now >= self.ack_at
            && (self.is_taken_singly && self.mirror.has_successes() || self.mirror.has_huge_move());
        // Jobs that wait in a chunk have to go back if the queue has been paused.
        let checks_first = self.chunks.riders > 0 && now >= self.check_at;
        self.awaits_jobs(threads, now)
            && !acks_first
            && !checks_first
            && self.has_watcher
            && !self.is_length_promised
            && now >= self.watch_at
            && !self.has_batch(threads)
    }

    /// Whether a fetch has left the node more jobs than it can run at once. A new job would only wait
    /// behind those, and during a wait Redis would have to hash each of them as it ends.
    pub fn has_batch(&self, threads: usize) -> bool {
        self.mirror.taken_by_script() > threads + self.chunks.riders
    }

    /// A huge job is moved between two waits, which are brief while the node holds one.
    pub fn may_settle(&self, now: Instant) -> bool {
        now >= self.ack_at && !(self.is_watched() && self.mirror.has_huge_move())
    }

    pub fn may_await_groups(&self, threads: usize, now: Instant) -> bool {
        self.groups.may_await(now)
            && self.has_watcher
            && self.is_drained
            && self.room(threads, now) > 0
    }

    pub fn needs_polling(&self, threads: usize, now: Instant) -> bool {
        self.awaits_jobs(threads, now) && (!self.has_watcher || now < self.poll_until)
    }

    fn awaits_jobs(&self, threads: usize, now: Instant) -> bool {
        self.is_drained && self.watch.is_none() && self.room(threads, now) > 0
    }

    pub fn is_check_due(&self, now: Instant) -> bool {
        (now >= self.check_at && self.watch.is_none()) || self.groups.is_due(now)
    }

    pub fn is_record_due(&self, now: Instant) -> bool {
        self.record_at.is_some_and(|at| at <= now)
    }

    /// The next moment at which one of the answers above may change by itself.
    pub fn next_change(&self, now: Instant) -> Option<Instant> {
        let check_at = self.watch.is_none().then_some(self.check_at);
        let times = [self.fetch_at, self.watch_at, self.ack_at].into_iter();
        let times = times.chain(self.groups.next_change());
        times.chain(check_at).chain(self.record_at).filter(|at| *at > now).min()
    }

    /// For a request that names the jobs which are marked as sent.
    pub fn send_expected_list(&mut self) -> ExpectedList {
        let is_watched = self.is_watched();
        (self.is_length_promised, self.record_at) = (!is_watched, None);
        // The wait under way may already have taken a job.
        let waits = if is_watched { Waits::Unknown } else { self.waits };
        ExpectedList {
            queue: Arc::clone(&self.name),
            length: self.mirror.len(),
            taken: self.taken,
            is_watched,
            waits: waits.sum(),
            unvouched: self.mirror.unvouched_of_sent(waits.first_trusted()),
            slots: self.mirror.group_slots(self.groups.take_doubt()),
        }
    }

    pub fn note_job_back(&mut self, now: Instant) {
        self.outstanding -= 1;
        self.record_at = self.record_at.filter(|_| self.outstanding > 0);
        // Acknowledging this job frees a slot, which the same round trip can take.
        self.note_free_slot(now);
        self.has_freed_slot = !self.is_plain;
        self.is_drained &= !self.groups.exist;
    }

    pub fn note_free_slot(&mut self, now: Instant) {
        if std::mem::take(&mut self.lacks_slot) {
            self.fetch_at = now;
        }
    }

    /// When the queue may be asked again, and whether a free slot would bring that forward.
    pub fn rest(&self) -> (Instant, bool) {
        (self.fetch_at, self.lacks_slot)
    }

    pub fn set_rest(&mut self, rest: (Instant, bool)) {
        (self.fetch_at, self.lacks_slot) = rest;
    }

    pub fn note_supply(&mut self, supply: &Supply, has_given_jobs: bool, now: Instant) {
        (self.is_drained, self.is_taken_singly) = (matches!(supply, Supply::Empty), false);
        self.lacks_slot = matches!(supply, Supply::Limited(wait) if wait.is_zero());
        self.has_met_limit = matches!(supply, Supply::Limited(_));
        if has_given_jobs {
            (self.lost_races, self.watch_at) = (0, self.poll_until);
        }
        if !matches!(supply, Supply::Lapsed | Supply::Broken(_)) {
            self.is_paused_everywhere = Some(matches!(supply, Supply::Paused));
        }
        let rest = match supply {
            Supply::More | Supply::Empty => return,
            Supply::Saturated => return self.limited_until = now + CHECK_PERIOD,
            Supply::Paused => jittered(PAUSED_REST),
            Supply::Limited(_) if self.lacks_slot => jittered(NO_SLOT_REST),
            Supply::Limited(wait) => CHECK_PERIOD.min(*wait) + jittered(Duration::from_millis(6)),
            Supply::Lapsed => jittered(NO_SLOT_REST),
            Supply::Broken(_) => CHECK_PERIOD,
        };
        self.fetch_at = now + rest;
    }

    /// The watcher has seen a job without taking it. The race counts as lost until a fetch wins it.
    pub fn note_race(&mut self, now: Instant) {
        self.lost_races = self.lost_races.saturating_add(1);
        let rest = Duration::from_millis(1 << self.lost_races.min(10));
        self.watch_at = now + jittered(rest.min(LONGEST_RACE_REST));
    }

    pub fn note_failed_watch(&mut self, now: Instant) {
        self.is_drained = false;
        self.poll_until = now + jittered(CHECK_PERIOD);
        self.watch_at = self.poll_until;
    }

    pub fn note_new_epoch(&mut self, now: Instant) {
        (self.taken, self.waits) = (0, Waits::Unknown);
        self.groups.note_new_epoch();
        self.is_drained = false;
        self.check_at = self.check_at.min(now.max(self.fetch_at));
    }

    /// The event for a change between running and paused, if there has been one.
    pub fn change_of_phase(&mut self) -> Option<Event> {
        if self.is_paused_everywhere.is_none() || (self.is_leaving && self.announced.is_none()) {
            return None;
        }
        let phase = match (self.is_paused(), self.announced) {
            (false, _) => Phase::Running,
            (true, Some(Phase::Running)) => Phase::Pausing,
            (true, Some(Phase::Pausing)) if self.outstanding > 0 => Phase::Pausing,
            (true, _) => Phase::Paused,
        };
        if self.announced.replace(phase) == Some(phase) {
            return None;
        }
        let queue = self.name.to_string();
        Some(match phase {
            Phase::Running => Event::QueueRunning { queue },
            Phase::Pausing => Event::QueuePausing { queue },
            Phase::Paused => Event::QueuePaused { queue },
        })
    }
}
