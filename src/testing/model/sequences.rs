//! Sequences, as `store/sequence` keeps them.

use std::collections::{HashMap, VecDeque};

/// `J` is a job that waits for its turn.
pub(super) struct Sequences<J>(HashMap<String, Sequence<J>>);

struct Sequence<J> {
    /// The id of the job whose turn it is.
    first: String,
    /// With their ids, oldest first.
    blocked: VecDeque<(String, J)>,
}

impl<J> Default for Sequences<J> {
    fn default() -> Self {
        Self(HashMap::new())
    }
}

impl<J> Sequences<J> {
    /// Adds a job at the end, and gives it back if its turn has come.
    pub fn join(&mut self, key: &str, id: &str, job: J) -> Option<J> {
        if let Some(sequence) = self.0.get_mut(key) {
            sequence.blocked.push_back((id.to_owned(), job));
            return None;
        }
        self.0.insert(key.to_owned(), Sequence { first: id.to_owned(), blocked: VecDeque::new() });
        Some(job)
    }

    pub fn first(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(|sequence| &*sequence.first)
    }

    /// If it was this job's turn, gives the job whose turn it is now.
    pub fn advance(&mut self, key: &str, id: &str) -> Option<J> {
        let sequence = self.0.get_mut(key).filter(|sequence| sequence.first == id)?;
        let Some((next, job)) = sequence.blocked.pop_front() else {
            self.0.remove(key);
            return None;
        };
        sequence.first = next;
        Some(job)
    }

    pub fn withdraw(&mut self, key: &str, id: &str) -> Option<J> {
        let blocked = &mut self.0.get_mut(key)?.blocked;
        blocked.remove(blocked.iter().position(|(other, _)| other == id)?).map(|(_, job)| job)
    }

    pub fn blocked(&self) -> impl Iterator<Item = &J> {
        self.0.values().flat_map(|sequence| &sequence.blocked).map(|(_, job)| job)
    }
}
