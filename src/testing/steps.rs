//! Durable steps in the harness.

use std::sync::atomic::Ordering;

use super::model::{Key, State};
use super::node::Node;
use crate::error::{Error, ErrorKind, Result};
use crate::job::{Step, StepState};
use crate::runner::{FetchedJob, StepStore};

impl StepStore for Node {
    fn open_steps(&self, _: &FetchedJob, id: &str) -> Result<Vec<Step>> {
        self.with_running(id, State::open_steps)
    }

    fn record_step(&self, _: &FetchedJob, id: &str, step: &Step) -> Result<Step> {
        self.with_running(id, |state, key| state.record_step(key, step)).map(|it| self.after(it))
    }

    fn receive(&self, _: &FetchedJob, id: &str, step: &Step) -> Result<Step> {
        self.with_running(id, |state, key| state.receive(key, step)).map(|it| self.after(it))
    }
}

impl Node {
    fn with_running<T>(&self, id: &str, work: impl FnOnce(&mut State, Key) -> T) -> Result<T> {
        let mut state = self.state();
        let cleared =
            || Error::new(ErrorKind::Superseded, "the harness was cleared as the job ran");
        let key = state.running_job(id).ok_or_else(cleared)?;
        Ok(work(&mut state, key))
    }

    fn after(&self, step: Step) -> Step {
        if step.state != StepState::Pending && self.crashes_between_steps.load(Ordering::Relaxed) {
            super::node::crash();
        }
        step
    }
}
