//! The durable steps that a handler takes, and what must hold of them.

use std::collections::{HashMap, HashSet, VecDeque};

use reverk::{Client, Context, JobResult};

use super::actor::{Actor, Fact};
use super::program::{Durable, Job, Opt, values};
use super::trial::Verdict;
use crate::kit::*;

const MESSAGE: &str = "go";

impl Actor {
    /// The only error is that of a wait.
    pub fn take_durable_steps(&self, job: &Job, context: &Context) -> JobResult {
        // An untracked job would come back at once for its status, which the harness does not show.
        if !job.is_child() && !job.has(|it| matches!(it, Opt::Id(_) | Opt::Track)) {
            return Ok(());
        }
        for (index, durable) in values!(job, Takes).enumerate() {
            let tell = |fact: Fact| {
                move || {
                    self.facts.push(fact);
                    Ok(())
                }
            };
            let stepped = |outcome: String| tell(Fact::Stepped(job.name.clone(), index, outcome));
            match durable {
                Durable::Step => context.step("step", stepped("ran".into()))?,
                Durable::Once => context.step_at_most_once("once", stepped("ran once".into()))?,
                Durable::Sleep(hours) => context.suspend("sleep", *hours * HOUR)?,
                Durable::Receive(hours) => {
                    let message = context.receive(MESSAGE, *hours * HOUR)?;
                    context.step(
                        "tell",
                        tell(Fact::Received(self.with_names(context.id()), message)),
                    )?;
                }
                Durable::Child { job: child, is_joined } => {
                    let started = context.start_child("child", self.new_job(child))?;
                    self.name(&child.name, started.id());
                    let result = match is_joined.then(|| context.join::<String>(&started)) {
                        Some(Err(error)) if error.is_child_failure() => Some("failed".to_owned()),
                        other => other.transpose()?,
                    };
                    context.step("tell", stepped(format!("{result:?}")))?;
                }
            }
        }
        Ok(())
    }

    pub fn send(&self, name: &str, value: u8, client: &Client) -> reverk::Result<()> {
        let is_new = client.send_once(&self.id_of(name), MESSAGE, &value, &value.to_string())?;
        self.facts.push(Fact::Sent(name.to_owned(), is_new.then_some(value)));
        Ok(())
    }
}

/// No step runs twice, and each job is given its messages once and in order.
pub fn check(actor: &Actor) -> Verdict {
    let (mut inboxes, mut taken) = (HashMap::<String, VecDeque<u8>>::new(), Vec::new());
    let id_of = |name: &String| values!(actor.jobs[name], Id).next().unwrap_or(name).clone();
    let mut in_doubt = HashSet::new();
    for fact in actor.facts.all() {
        match fact {
            Fact::Stored(name) => {
                inboxes.remove(&id_of(&name));
                in_doubt.remove(&id_of(&name));
            }
            Fact::PerhapsStored(name) => drop(in_doubt.insert(id_of(&name))),
            Fact::Sent(id, value) => inboxes.entry(id).or_default().extend(value),
            Fact::Received(id, value) if !in_doubt.contains(&id) => {
                let expected = inboxes.entry(id.clone()).or_default().pop_front();
                if value != expected {
                    return Err(format!("{id} received {value:?} in place of {expected:?}"));
                }
            }
            Fact::Stepped(name, index, _) if taken.contains(&(name.clone(), index)) => {
                return Err(format!("step {index} of {name} ran twice"));
            }
            Fact::Stepped(name, index, _) => taken.push((name, index)),
            _ => {}
        }
    }
    Ok(())
}
