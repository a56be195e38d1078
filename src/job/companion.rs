//! A new job that another thread can send together with its own.

use super::{Encoded, Extras, When};

/// What is needed of an [`Encoded`] job that Redis can neither refuse nor find to be a duplicate.
#[derive(Clone)]
pub(crate) struct Companion {
    id: String,
    payload: String,
    queue: String,
    class: String,
    when: When,
    extras: Option<Box<Extras>>,
    tags: Vec<String>,
}

impl Companion {
    /// Gives nothing for any other job.
    pub fn of(job: &Encoded<'_>) -> Option<Self> {
        let names_others = |extras: &Extras| {
            extras.batch.is_some() || !extras.after.is_empty() || extras.parent.is_some()
        };
        let may_be_duplicate = job.may_be_known() || job.lock.is_some();
        (!may_be_duplicate && !job.extras.as_deref().is_some_and(names_others)).then(|| Self {
            id: job.id.clone(),
            payload: job.payload.clone(),
            queue: job.queue.to_owned(),
            class: job.class.to_owned(),
            when: job.when,
            extras: job.extras.clone(),
            tags: job.tags.clone(),
        })
    }

    pub fn encoded(&self) -> Encoded<'_> {
        Encoded {
            id: self.id.clone(),
            payload: self.payload.clone(),
            queue: &self.queue,
            class: &self.class,
            when: self.when,
            extras: self.extras.clone(),
            tags: self.tags.clone(),
            ..Encoded::default()
        }
    }
}

impl AsRef<str> for Companion {
    fn as_ref(&self) -> &str {
        &self.payload
    }
}
