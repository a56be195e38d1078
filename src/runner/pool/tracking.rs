//! The tracked jobs that are running, and what passes between their handlers and their statuses.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;

use crate::job::Progress;
use crate::runner::common::Signal;

#[derive(Default)]
pub(crate) struct Tracking {
    /// The node's id, for its jobs' statuses.
    pub node: String,
    /// Nudged when a job starts after a time without any. Raising it stops the tracker.
    pub tracker: Arc<Signal>,
    running: Mutex<Running>,
}

#[derive(Default)]
struct Running {
    /// By serial, since a job that was reaped may be running twice.
    runs: HashMap<u64, Arc<TrackedRun>>,
    serials: u64,
    is_followed: bool,
}

pub(crate) struct TrackedRun {
    pub id: String,
    /// Absent for a member that is not tracked, and that is followed by its batch's id.
    pub queue: Option<Arc<str>>,
    pub attempt: u32,
    pub is_published: AtomicBool,
    pub is_cancelled: AtomicBool,
    /// With whether it has changed since it was published.
    progress: Mutex<Option<(Progress, bool)>>,
}

/// Lists a run for as long as it lives.
pub(super) struct Listed<'a> {
    tracking: &'a Tracking,
    serial: u64,
    pub run: Arc<TrackedRun>,
}

impl Tracking {
    pub(super) fn list(&self, id: String, queue: Option<Arc<str>>, attempt: u32) -> Listed<'_> {
        let (is_published, is_cancelled, progress) = Default::default();
        let run = Arc::new(TrackedRun { id, queue, attempt, is_published, is_cancelled, progress });
        let mut running = self.running.lock();
        running.serials += 1;
        let serial = running.serials;
        running.runs.insert(serial, Arc::clone(&run));
        if !std::mem::replace(&mut running.is_followed, true) {
            self.tracker.nudge();
        }
        Listed { tracking: self, serial, run }
    }

    /// If there are none, the tracker may rest until it is nudged.
    pub fn runs(&self) -> Vec<Arc<TrackedRun>> {
        let mut running = self.running.lock();
        running.is_followed = !running.runs.is_empty();
        running.runs.values().cloned().collect()
    }
}

impl TrackedRun {
    pub fn is_cancelled(&self) -> bool {
        self.is_cancelled.load(Ordering::Acquire)
    }

    pub(super) fn edit_progress(&self, edit: impl FnOnce(&mut Progress)) {
        let mut current = self.progress.lock();
        let (progress, has_changed) = current.get_or_insert_default();
        edit(progress);
        *has_changed = true;
    }

    pub(super) fn progress(&self) -> Option<Progress> {
        self.progress.lock().as_ref().map(|(progress, _)| progress.clone())
    }

    /// The progress, if it has changed since the last call.
    pub fn take_news(&self) -> Option<Progress> {
        let mut current = self.progress.lock();
        let (progress, has_changed) = current.as_mut()?;
        std::mem::take(has_changed).then(|| progress.clone())
    }

    /// Makes the progress news again, after it could not be published.
    pub fn restore_news(&self) {
        if let Some((_, has_changed)) = &mut *self.progress.lock() {
            *has_changed = true;
        }
    }
}

impl Drop for Listed<'_> {
    fn drop(&mut self) {
        self.tracking.running.lock().runs.remove(&self.serial);
    }
}
