//! What a node holds, and how much more it may take.

use crate::runner::pool::ChunkPlaces;

/// Beyond this many bytes held, only free threads are fed.
const PREFETCH_BYTES: usize = 2 << 20;
/// Ended jobs that Redis will not take may pile up only so far.
const MAX_UNSETTLED: usize = 4096;

#[derive(Clone, Copy, Default)]
pub(super) struct Load {
    /// Jobs taken and not yet back from a worker.
    pub outstanding: usize,
    /// Those of them that are suspects waiting to start.
    pub suspects: usize,
    pub chunks: ChunkPlaces,
    /// Jobs whose end Redis does not have yet.
    pub unsettled: usize,
    pub bytes: usize,
    /// Those of the bytes that a shard holds which does not answer.
    pub stalled_bytes: usize,
}

impl Load {
    /// Adds a shard's. What it cannot get rid of holds up the others only when memory is short.
    pub fn add(&mut self, shard: Load, is_answering: bool) {
        self.outstanding += shard.outstanding;
        self.suspects += shard.suspects;
        self.chunks.add(shard.chunks);
        self.bytes += shard.bytes;
        self.stalled_bytes += if is_answering { 0 } else { shard.bytes };
    }

    pub fn busy(&self) -> usize {
        self.outstanding - self.suspects - self.chunks.riders
    }

    pub fn is_clogged(&self) -> bool {
        self.unsettled >= MAX_UNSETTLED
    }

    pub fn is_heavy(&self) -> bool {
        self.bytes - self.stalled_bytes >= PREFETCH_BYTES
    }

    /// How many jobs the node would take, if it may prefetch `window`.
    pub fn capacity(&self, threads: usize, max_job_bytes: usize, window: usize) -> usize {
        let most_bytes = threads.saturating_mul(max_job_bytes).saturating_add(PREFETCH_BYTES);
        if self.is_clogged() || self.bytes >= most_bytes {
            return 0;
        }
        // Prefetched jobs would take the threads that waiting suspects are to have.
        let may_prefetch = !self.is_heavy() && self.suspects == 0;
        let ahead = self.chunks.room.max(if may_prefetch { window } else { 0 });
        (threads + self.chunks.riders + ahead).saturating_sub(self.outstanding)
    }
}
