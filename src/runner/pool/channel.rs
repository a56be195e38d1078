//! The channel from the fetcher to the worker threads.
//!
//! Were workers to block on the jobs themselves, a batch would wake them all, and most would find
//! nothing left. Instead one worker is woken, and a worker that leaves jobs behind wakes the
//! next. Quick jobs so use few threads, and slow ones spread at once.
//!
//! A large batch of jobs that take microseconds is best left to one thread, since more would only
//! take the processor from the fetcher. The next worker then waits a moment before it joins in.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread;
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender};

use super::gathering::Gathering;
use super::slot::Delivery;

/// One thread runs such jobs about as fast as they can be fetched.
const QUICK_JOB: Duration = Duration::from_micros(2);
const RESERVE_WAIT: Duration = Duration::from_millis(5);
const LARGE_BATCH: usize = 64;

#[derive(Clone, Copy)]
enum WakeUp {
    Now,
    /// After a wait, in case one of the jobs turns out slow.
    AsReserve,
}

pub(in crate::runner) struct Channel {
    jobs: (Sender<Delivery>, Receiver<Delivery>),
    wake_ups: (Sender<WakeUp>, Receiver<WakeUp>),
    was_last_job_quick: AtomicBool,
    has_reserve: AtomicBool,
    /// How many jobs wait from each shard, if there are several.
    counts: Vec<AtomicUsize>,
    pub gathering: Gathering,
}

// Both ends of each channel live here, so neither can be disconnected.
impl Channel {
    pub fn new(shards: usize) -> Self {
        let counts = (0..if shards > 1 { shards } else { 0 }).map(|_| 0.into()).collect();
        Self {
            jobs: crossbeam_channel::unbounded(),
            wake_ups: crossbeam_channel::bounded(1),
            was_last_job_quick: false.into(),
            has_reserve: false.into(),
            counts,
            gathering: Gathering::default(),
        }
    }

    /// The caller must call `wake_one` next, and may put that off briefly if `has_quick_batch`.
    pub fn offer(&self, deliveries: impl Iterator<Item = Delivery>) {
        for delivery in deliveries {
            if let Some(count) = self.counts.get(delivery.shard) {
                count.fetch_add(1, Ordering::Relaxed);
            }
            drop(self.jobs.0.send(delivery));
        }
    }

    pub fn has_quick_batch(&self) -> bool {
        self.was_last_job_quick.load(Ordering::Relaxed) && self.waiting() >= LARGE_BATCH
    }

    pub fn wake_one(&self) {
        let _ = self.wake_ups.0.try_send(WakeUp::Now);
    }

    #[inline]
    pub fn take(&self) -> Option<Delivery> {
        let delivery = self.pop()?;
        let is_next_coming = self.has_reserve.load(Ordering::SeqCst) || !self.wake_ups.0.is_empty();
        if !is_next_coming && !self.jobs.1.is_empty() {
            let wake_up = if self.has_quick_batch() { WakeUp::AsReserve } else { WakeUp::Now };
            let _ = self.wake_ups.0.try_send(wake_up);
        }
        Some(delivery)
    }

    #[inline]
    pub fn note_run_time(&self, took: Duration) {
        // Written only when it changes, since every worker reads it.
        if self.was_last_job_quick.load(Ordering::Relaxed) != (took < QUICK_JOB) {
            self.was_last_job_quick.store(took < QUICK_JOB, Ordering::Relaxed);
        }
    }

    /// The caller must call `take` next, or else `wake_one`.
    pub fn wait(&self) {
        let wake_up = self.gathering.watch(|due| match due {
            Some(due) => self.wake_ups.1.recv_deadline(due).ok(),
            None => self.wake_ups.1.recv().ok(),
        });
        if let (Some(WakeUp::AsReserve), waiting @ 1..) = (wake_up, self.waiting()) {
            self.has_reserve.store(true, Ordering::SeqCst);
            thread::sleep(RESERVE_WAIT);
            // The jobs that are running have turned out slow, so the rest are to spread at once.
            if self.waiting() == waiting {
                self.was_last_job_quick.store(false, Ordering::Relaxed);
            }
            self.has_reserve.store(false, Ordering::SeqCst);
        }
    }

    /// Takes back each of this shard's jobs that no worker has taken.
    pub fn recall(&self, shard: usize) -> Vec<Delivery> {
        if self.waiting_from(shard) == 0 {
            return Vec::new();
        }
        self.gathering.note_recall();
        let (own, others): (Vec<_>, Vec<_>) =
            std::iter::from_fn(|| self.pop()).partition(|delivery| delivery.shard == shard);
        if !others.is_empty() {
            self.offer(others.into_iter());
            self.wake_one();
        }
        own
    }

    pub fn waiting_from(&self, shard: usize) -> usize {
        self.counts.get(shard).map_or_else(|| self.waiting(), |count| count.load(Ordering::Relaxed))
    }

    fn pop(&self) -> Option<Delivery> {
        let delivery = self.jobs.1.try_recv().ok()?;
        if let Some(count) = self.counts.get(delivery.shard) {
            count.fetch_sub(1, Ordering::Relaxed);
        }
        Some(delivery)
    }

    pub fn waiting(&self) -> usize {
        self.jobs.1.len()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runner::pool::slot::FetchedJob;

    #[test]
    fn a_quick_batch_spreads_once_one_of_its_jobs_turns_out_slow() {
        let channel = Channel::new(1);
        let (ticket, payload, crashes) = Default::default();
        let job = FetchedJob { ticket, payload, queue: "default".into(), crashes };
        let deliver = |_| Delivery { job: job.clone(), shard: 0, term: 0, version: 0 };
        channel.note_run_time(Duration::ZERO);
        channel.offer((0..2 * LARGE_BATCH).map(deliver));

        // The first worker takes a job, and does not come back.
        assert!(channel.take().is_some() && channel.has_quick_batch());
        assert!(!channel.wake_ups.1.is_empty());
        channel.wait();

        assert!(channel.take().is_some() && !channel.has_quick_batch());
        assert!(matches!(channel.wake_ups.1.try_recv(), Ok(WakeUp::Now)));
    }
}
