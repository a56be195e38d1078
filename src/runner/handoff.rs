//! The channel from the fetcher to the worker threads.
//!
//! Were workers to block on the jobs themselves, a batch would wake them all, and most would find
//! nothing left. They wait on a bell that holds one ring instead, and a worker that leaves jobs
//! behind rings it again. Quick jobs so use few threads, and slow ones spread at once.

use crossbeam_channel::{Receiver, Sender};

use super::Parcel;
use super::fetcher::Ticket;
use super::lease::Term;

pub(super) struct Delivery {
    pub ticket: Ticket,
    pub parcel: Parcel,
    /// The job may start only while this term of the node's lease lasts.
    pub term: Term,
    /// And only under this version of the roster.
    pub roster_version: u64,
}

pub(super) struct Handoff {
    jobs: (Sender<Delivery>, Receiver<Delivery>),
    bell: (Sender<()>, Receiver<()>),
}

// Both ends of each channel live here, so neither can be disconnected.
impl Handoff {
    pub fn new() -> Self {
        Self { jobs: crossbeam_channel::unbounded(), bell: crossbeam_channel::bounded(1) }
    }

    /// The caller rings once it has offered its batch.
    pub fn offer(&self, delivery: Delivery) {
        let _ = self.jobs.0.send(delivery);
    }

    pub fn ring(&self) {
        let _ = self.bell.0.try_send(());
    }

    pub fn take(&self) -> Option<Delivery> {
        let delivery = self.jobs.1.try_recv().ok()?;
        if self.bell.0.is_empty() && !self.jobs.1.is_empty() {
            self.ring();
        }
        Some(delivery)
    }

    pub fn wait_for_ring(&self) {
        let _ = self.bell.1.recv();
    }

    /// Takes back every job that no worker has taken.
    pub fn recall(&self) -> impl Iterator<Item = Delivery> {
        self.jobs.1.try_iter()
    }

    pub fn waiting(&self) -> usize {
        self.jobs.1.len()
    }
}
