//! Lets threads that enqueue to one queue, or record steps, at the same moment share a command, which
//! costs both ends little more than a single push does.
//!
//! A thread that finds no push under way sends its own at once. Otherwise its job joins the next
//! push. That is one atomic command, so its result, known or not, is true of every job in it.

use std::borrow::Borrow;
use std::collections::HashMap;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use crate::error::{Error, ErrorKind, Result};

/// A slow or lost reply delays other threads' jobs by no more than this.
const LONGEST_WAIT: Duration = Duration::from_millis(1);
const MAX_JOBS: usize = 256;
/// A larger job gains nothing from company.
pub(in crate::store) const MAX_JOB_BYTES: usize = 4096;

/// A reply for each job. Those that are left out at the end are the default.
type Outcome<R> = Arc<OnceLock<Result<Vec<R>>>>;

pub(in crate::store) struct Combiner<J: ToOwned + ?Sized = str, R = ()> {
    /// Only lists that are being pushed to have an entry.
    lists: Mutex<HashMap<String, List<J::Owned, R>>>,
    push_ended: Condvar,
}

/// The status of a step's write, and its text.
pub(in crate::store) type StepCombiner = Combiner<str, Option<(String, String)>>;

struct List<J, R> {
    pushes_under_way: usize,
    next: Option<(Vec<J>, Outcome<R>)>,
}

impl<J: ToOwned + ?Sized, R> Default for Combiner<J, R> {
    fn default() -> Self {
        Self { lists: Mutex::default(), push_ended: Condvar::new() }
    }
}

impl<J, R> Default for List<J, R> {
    fn default() -> Self {
        Self { pushes_under_way: 0, next: None }
    }
}

impl<J: ToOwned + AsRef<str> + ?Sized, R: Clone + Default> Combiner<J, R> {
    /// Returns once `job` has been sent, by this thread's `send` or by another's.
    pub fn push(
        &self,
        name: &str,
        job: &J,
        send: impl FnOnce(&[&J]) -> Result<Vec<R>>,
    ) -> Result<R> {
        if job.as_ref().len() > MAX_JOB_BYTES {
            return reply(&send(&[job]), 0);
        }
        let mut lists = self.lists.lock();
        let list = lists.entry(name.to_owned()).or_default();
        match &mut list.next {
            Some((jobs, _)) if jobs.len() == MAX_JOBS => {
                drop(lists);
                return reply(&send(&[job]), 0);
            }
            Some((jobs, outcome)) => {
                jobs.push(job.to_owned());
                let (outcome, index) = (Arc::clone(outcome), jobs.len());
                drop(lists);
                return reply(outcome.wait(), index);
            }
            None => list.next = Some(Default::default()),
        }
        let is_busy = |lists: &mut HashMap<_, List<_, R>>| lists[name].pushes_under_way > 0;
        self.push_ended.wait_while_until(&mut lists, is_busy, Instant::now() + LONGEST_WAIT);
        let list = lists.entry(name.to_owned()).or_default();
        let (others, outcome) = list.next.take().unwrap_or_default();
        list.pushes_under_way += 1;
        drop(lists);

        let mut push = Push { combiner: self, name, outcome, result: None };
        let jobs = Vec::from_iter([job].into_iter().chain(others.iter().map(Borrow::borrow)));
        reply(push.result.insert(send(&jobs)), 0)
    }
}

fn reply<R: Clone + Default>(outcome: &Result<Vec<R>>, index: usize) -> Result<R> {
    Ok(outcome.as_ref().map_err(Error::clone)?.get(index).cloned().unwrap_or_default())
}

/// Tells the other threads how a push has ended, even if the user's credentials callback panics.
struct Push<'a, J: ToOwned + ?Sized, R> {
    combiner: &'a Combiner<J, R>,
    name: &'a str,
    outcome: Outcome<R>,
    result: Option<Result<Vec<R>>>,
}

impl<J: ToOwned + ?Sized, R> Drop for Push<'_, J, R> {
    fn drop(&mut self) {
        let mut lists = self.combiner.lists.lock();
        if let Some(list) = lists.get_mut(self.name) {
            list.pushes_under_way -= 1;
            if list.pushes_under_way == 0 && list.next.is_none() {
                lists.remove(self.name);
            }
        }
        drop(lists);
        self.combiner.push_ended.notify_all();
        let message = "outcome unknown: the thread that was sending it panicked";
        let unknown = || Err(Error::new(ErrorKind::OutcomeUnknown, message));
        self.outcome.get_or_init(|| self.result.take().unwrap_or_else(unknown));
    }
}
