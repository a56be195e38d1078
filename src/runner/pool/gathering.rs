//! The chunks that are being filled. Their jobs hold no thread: any worker adds to a chunk, and the
//! one that fills it or finds it due runs it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use parking_lot::Mutex;

use super::slot::Delivery;
use crate::job::{Chunks, MAX_CHUNK_JOBS, group_of};

/// With more open than this, as for many groups, the fullest chunk runs early.
const MAX_OPEN_CHUNKS: usize = 256;
const MAX_GATHERED_JOBS: usize = MAX_CHUNK_JOBS;
/// A queue's next jobs may be of other classes, and slow. So a chunk asks for no more than this
/// many jobs for each that has been gathered since jobs last had to be handed back.
const ROOM_PER_JOB: usize = 8;

#[derive(Default)]
pub(in crate::runner) struct Gathering {
    state: Mutex<State>,
    /// These two spare the lock to a node that has no chunks.
    has_open: AtomicBool,
    is_used: AtomicBool,
    /// Whether an idle worker will wake when the next chunk is due.
    is_watched: AtomicBool,
}

#[derive(Default)]
struct State {
    /// In the order in which they fall due.
    open: Vec<Chunk>,
    gathered: usize,
    streak: usize,
    /// For each chunk that has a thread, its queue and its number of jobs.
    running: Vec<(Origin, usize)>,
}

/// A shard, and the queue's number there.
type Origin = (usize, u32);

struct Chunk {
    origin: Origin,
    class: usize,
    group: Option<String>,
    limits: Chunks,
    due: Instant,
    deliveries: Vec<Delivery>,
    bytes: usize,
}

/// A chunk that a worker has taken. The fetcher counts it as one thread's work until it is dropped.
pub(super) struct Taken<'a> {
    gathering: &'a Gathering,
    entry: (Origin, usize),
}

/// What chunks add to the number of a queue's jobs that the node may hold.
#[derive(Clone, Copy, Default)]
pub(in crate::runner) struct ChunkPlaces {
    /// Jobs that it holds, and that have no thread of their own.
    pub riders: usize,
    /// Further jobs that an open chunk would take.
    pub room: usize,
}

type Ready<'a> = (Vec<Delivery>, Taken<'a>);

impl Gathering {
    /// Gives a chunk if one must now run.
    pub(super) fn add(
        &self,
        delivery: Delivery,
        class: usize,
        limits: Chunks,
    ) -> Option<Ready<'_>> {
        let origin = (delivery.shard, delivery.job.ticket.queue);
        let (group, bytes) = (group_of(&delivery.job.payload), delivery.job.payload.len());
        let state = &mut *self.state.lock();
        let is_alike = |it: &Chunk| (it.origin, it.class) == (origin, class) && it.group == group;
        let mut found = state.open.iter().position(is_alike);
        let is_too_small = |at: &mut usize| {
            !limits.allow(state.open[*at].deliveries.len() + 1, state.open[*at].bytes + bytes)
        };
        let ready = found.take_if(is_too_small).map(|at| self.take(state, at));
        let at = found.unwrap_or_else(|| {
            let (due, deliveries) = (Instant::now() + limits.max_wait, Vec::new());
            self.open(state, Chunk { origin, class, group, limits, due, deliveries, bytes: 0 })
        });
        let chunk = &mut state.open[at];
        chunk.deliveries.push(delivery);
        chunk.bytes += bytes;
        let is_full = !limits.allow(chunk.deliveries.len() + 1, chunk.bytes);
        (state.gathered, state.streak) = (state.gathered + 1, state.streak.saturating_add(1));
        if ready.is_some() {
            return ready;
        }
        let is_crowded = state.open.len() > MAX_OPEN_CHUNKS || state.gathered > MAX_GATHERED_JOBS;
        let fullest =
            || (0..state.open.len()).rev().max_by_key(|at| state.open[*at].deliveries.len());
        let at = if is_full { at } else { is_crowded.then(fullest)?? };
        Some(self.take(state, at))
    }

    fn open(&self, state: &mut State, chunk: Chunk) -> usize {
        let at = state.open.partition_point(|other| other.due <= chunk.due);
        state.open.insert(at, chunk);
        self.is_used.store(true, Ordering::SeqCst);
        self.has_open.store(true, Ordering::SeqCst);
        self.is_watched.store(false, Ordering::SeqCst);
        at
    }

    fn take(&self, state: &mut State, at: usize) -> Ready<'_> {
        let Chunk { origin, deliveries, .. } = state.open.remove(at);
        self.has_open.store(!state.open.is_empty(), Ordering::SeqCst);
        state.gathered -= deliveries.len();
        let entry = (origin, deliveries.len());
        state.running.push(entry);
        (deliveries, Taken { gathering: self, entry })
    }

    #[inline]
    pub(super) fn take_due(&self) -> Option<Ready<'_>> {
        let state = &mut *self.has_open.load(Ordering::SeqCst).then(|| self.state.lock())?;
        let is_due = state.open.first()?.due <= Instant::now();
        is_due.then(|| self.take(state, 0))
    }

    /// Runs an idle worker's wait, which has to end when the next chunk is due.
    pub(super) fn watch<T>(&self, wait: impl FnOnce(Option<Instant>) -> T) -> T {
        if !self.has_open.load(Ordering::SeqCst) {
            return wait(None);
        }
        self.is_watched.store(true, Ordering::SeqCst);
        let due = self.state.lock().open.first().map(|chunk| chunk.due);
        let result = wait(due);
        self.is_watched.store(false, Ordering::SeqCst);
        result
    }

    #[inline]
    pub(super) fn needs_watching(&self) -> bool {
        self.has_open.load(Ordering::SeqCst) && !self.is_watched.load(Ordering::SeqCst)
    }

    /// Prefetched jobs are going back, so too many may have been asked for.
    pub(super) fn note_recall(&self) {
        self.state.lock().streak = 0;
    }

    /// Takes back the jobs of this shard's open chunks.
    pub fn recall(&self, shard: usize) -> Vec<Delivery> {
        let state = &mut *self.state.lock();
        let chunks = state.open.extract_if(.., |chunk| chunk.origin.0 == shard);
        let deliveries = Vec::from_iter(chunks.flat_map(|chunk| chunk.deliveries));
        self.has_open.store(!state.open.is_empty(), Ordering::SeqCst);
        state.gathered -= deliveries.len();
        deliveries
    }

    /// By the numbers of this shard's queues; or nothing if the node has never had a chunk.
    pub fn places(&self, shard: usize) -> Option<Vec<(u32, ChunkPlaces)>> {
        let state = self.is_used.load(Ordering::SeqCst).then(|| self.state.lock())?;
        let open = state.open.iter().map(|chunk| {
            let (Chunks { max_jobs, max_bytes, .. }, jobs) = (chunk.limits, chunk.deliveries.len());
            let fitting = (max_bytes / (chunk.bytes / jobs).max(1)).min(max_jobs);
            let room = fitting.saturating_sub(jobs).min(state.streak.saturating_mul(ROOM_PER_JOB));
            (chunk.origin, ChunkPlaces { riders: jobs, room })
        });
        let running = (state.running.iter())
            .map(|(origin, jobs)| (*origin, ChunkPlaces { riders: jobs - 1, room: 0 }));
        let own = open.chain(running).filter(|((its_shard, _), _)| *its_shard == shard);
        Some(own.map(|((_, queue), places)| (queue, places)).collect())
    }
}

impl ChunkPlaces {
    /// One fetch feeds all of a queue's chunks, so their room does not add up.
    pub fn add(&mut self, other: Self) {
        (self.riders, self.room) = (self.riders + other.riders, self.room.max(other.room));
    }

    pub fn total(self) -> usize {
        self.riders + self.room
    }
}

impl Taken<'_> {
    /// Says how many of its jobs are left, which is at least one.
    pub fn shrink_to(&mut self, jobs: usize) {
        let running = &mut self.gathering.state.lock().running;
        if let Some(entry) = running.iter_mut().find(|entry| **entry == self.entry) {
            (entry.1, self.entry.1) = (jobs, jobs);
        }
    }
}

impl Drop for Taken<'_> {
    fn drop(&mut self) {
        let running = &mut self.gathering.state.lock().running;
        if let Some(at) = running.iter().position(|entry| *entry == self.entry) {
            running.swap_remove(at);
        }
    }
}
