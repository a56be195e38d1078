//! Whether a job may start. One answer from Redis serves all the jobs that start in the next moment.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;

use crate::client::{CANCEL_NOTICE, Client, MOST_CANCELS};
use crate::error::Result;

const SWEEP_AT: usize = 256;

type Ids = Arc<[String]>;

/// The ids that are cancelled, for jobs that are taken up before this moment.
#[derive(Default)]
struct Answer(Mutex<Option<(Result<Ids>, Instant)>>);

#[derive(Default)]
pub(crate) struct Cancels {
    any: Answer,
    by_batch: Mutex<HashMap<String, Arc<Answer>>>,
}

impl Cancels {
    /// For a job that a thread took up at `started`, with its id if it is tracked.
    pub(super) fn is_cancelled(
        &self,
        client: &Client,
        (id, batch): (Option<&str>, Option<&str>),
        started: Instant,
    ) -> Result<bool> {
        let marked = self.any.get(client, None, started)?;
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
        Ok(!self.of_batch(batch).get(client, Some(batch), started)?.is_empty())
    }

    fn of_batch(&self, id: &str) -> Arc<Answer> {
        let mut answers = self.by_batch.lock();
        if let Some(answer) = answers.get(id) {
            return Arc::clone(answer);
        }
        if answers.len() >= SWEEP_AT {
            answers.clear();
        }
        Arc::clone(answers.entry(id.to_owned()).or_default())
    }
}

impl Answer {
    fn get(&self, client: &Client, id: Option<&str>, started: Instant) -> Result<Ids> {
        // Held while Redis is asked, so that one thread asks for all.
        let mut answer = self.0.lock();
        if let Some((ids, until)) = &*answer
            && started < *until
        {
            return ids.clone();
        }
        let asked = Instant::now();
        let ids = client.read_cancels(id).map(Arc::from);
        // Those who have waited through a failure share it, rather than each wait as long again.
        let until = if ids.is_ok() { asked + CANCEL_NOTICE } else { Instant::now() };
        *answer = Some((ids.clone(), until));
        ids
    }
}
