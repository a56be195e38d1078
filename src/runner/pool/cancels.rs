//! Whether a job may start. One answer from Redis serves all the jobs that start in the next moment.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use parking_lot::Mutex;

use crate::client::{CANCEL_NOTICE, Client, MOST_CANCELS};
use crate::error::Result;

const SWEEP_AT: usize = 256;

type Ids = Arc<[String]>;

struct Answer {
    cancelled: Result<Ids>,
    /// It serves jobs that are taken up before this moment.
    until: Instant,
    generation: u64,
}

type LastAnswer = Mutex<Option<Answer>>;

#[derive(Default)]
pub(crate) struct Cancels {
    any: LastAnswer,
    by_batch: Mutex<HashMap<String, Arc<LastAnswer>>>,
    /// Answers are outdated by a count, since their locks may be held through a slow request.
    generation: AtomicU64,
}

impl Cancels {
    /// Makes the next job ask Redis, once the node has heard of a cancel in another way.
    pub fn outdate(&self) {
        self.generation.fetch_add(1, Ordering::SeqCst);
    }

    /// For a job that a thread took up at `started`, with its id if it is tracked.
    pub(super) fn is_cancelled(
        &self,
        client: &Client,
        (id, batch): (Option<&str>, Option<&str>),
        started: Instant,
    ) -> Result<bool> {
        let marked = self.ask(&self.any, client, None, started)?;
        if marked.is_empty() {
            return Ok(false);
        }
        // Redis is asked again, since the list may be cut short, or the id have passed to a new job.
        let may_be_marked =
            |id: &&str| marked.len() >= MOST_CANCELS || marked.iter().any(|it| it == id);
        if let Some(id) = id.filter(may_be_marked)
            && !client.read_cancels(Some(id))?.is_empty()
        {
            return Ok(true);
        }
        let Some(batch) = batch else { return Ok(false) };
        Ok(!self.ask(&self.of_batch(batch), client, Some(batch), started)?.is_empty())
    }

    fn of_batch(&self, id: &str) -> Arc<LastAnswer> {
        let mut answers = self.by_batch.lock();
        if let Some(answer) = answers.get(id) {
            return Arc::clone(answer);
        }
        if answers.len() >= SWEEP_AT {
            answers.clear();
        }
        Arc::clone(answers.entry(id.to_owned()).or_default())
    }

    fn ask(
        &self,
        last: &LastAnswer,
        client: &Client,
        id: Option<&str>,
        started: Instant,
    ) -> Result<Ids> {
        // Held while Redis is asked, so that one thread asks for all.
        let mut last = last.lock();
        let generation = self.generation.load(Ordering::SeqCst);
        if let Some(answer) = &*last
            && started < answer.until
            && answer.generation == generation
        {
            return answer.cancelled.clone();
        }
        let asked = Instant::now();
        let cancelled = client.read_cancels(id).map(Arc::from);
        // Those who have waited through a failure share it, rather than each wait as long again.
        let until = if cancelled.is_ok() { asked + CANCEL_NOTICE } else { Instant::now() };
        *last = Some(Answer { cancelled: cancelled.clone(), until, generation });
        cancelled
    }
}
