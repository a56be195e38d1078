//! What must hold of any run, judged from what the application saw and without the model. These
//! would catch a fault that Redis and the harness share.

use super::actor::{Actor, Fact};
use super::program::{Act, Job, Opt, values};
use super::trial::Verdict;

pub fn check(actor: &Actor) -> Verdict {
    // A replacement takes over links that its own options do not show.
    if actor.jobs.values().any(|job| job.has(|it| matches!(it, Opt::Replace))) {
        return Ok(());
    }
    let facts = actor.facts.all();
    for (index, fact) in facts.iter().enumerate() {
        let Fact::Called { name, .. } = fact else { continue };
        let (job, past) = (&actor.jobs[name], Past { actor, facts: &facts[..index] });
        let faults = [
            past.repeat(job),
            past.early_dependant(job),
            past.early_callback(job),
            past.late_member(job),
            past.overtaken(job),
        ];
        if let Some(fault) = faults.into_iter().flatten().next() {
            return Err(format!("{name} ran {fault}, in {:?}", actor.calls()));
        }
    }
    Ok(())
}

/// What had happened by the time that a handler was called.
struct Past<'a> {
    actor: &'a Actor,
    facts: &'a [Fact],
}

impl Past<'_> {
    /// Only a job that follows a death is enqueued more than once.
    fn repeat(&self, job: &Job) -> Option<String> {
        let has_ended = self.acts(&job.name).any(|act| matches!(act, None | Some(Act::Discard)));
        (has_ended && !job.name.starts_with('d')).then(|| "again after it had ended".to_owned())
    }

    fn early_dependant(&self, job: &Job) -> Option<String> {
        let is_strict = !job.has(|it| matches!(it, Opt::EvenIfFailed));
        let unmet = values!(job, After).find(|earlier| is_strict && !self.has_succeeded(earlier));
        unmet.map(|earlier| format!("before {earlier} had succeeded"))
    }

    fn early_callback(&self, job: &Job) -> Option<String> {
        let batch = self
            .actor
            .jobs
            .values()
            .find(|it| values!(it, OnSuccess).any(|it| it.name == job.name))?;
        (!self.has_succeeded(&batch.name)).then(|| format!("before {} had succeeded", batch.name))
    }

    /// Only an operator's retry brings a member back after `on_complete`.
    fn late_member(&self, job: &Job) -> Option<String> {
        let batch = self.actor.jobs.get(values!(job, In).next()?)?;
        let callback =
            values!(batch, OnComplete).find(|it| self.acts(&it.name).next().is_some())?;
        (!self.has_retry()).then(|| format!("after {}", callback.name))
    }

    /// A job leaves its sequence, and so can return out of order, only by a failure that does not halt.
    fn overtaken(&self, job: &Job) -> Option<String> {
        let key = values!(job, Sequence).next()?;
        if self.has_retry() && job.has(|it| matches!(it, Opt::NoHalt | Opt::After(_) | Opt::In(_)))
        {
            return None;
        }
        let mut later = self.stored().skip_while(|it| it.name != job.name).skip(1);
        let early = later.find(|it| {
            values!(it, Sequence).next() == Some(key) && self.acts(&it.name).next().is_some()
        })?;
        Some(format!("after {}, which is behind it in its sequence", early.name))
    }

    /// Whether the work that goes by this name or id has been done, by whichever job.
    fn has_succeeded(&self, name: &str) -> bool {
        let Some(job) = self.actor.jobs.get(name) else { return true };
        if job.is_batch() {
            let is_member = |it: &&Job| {
                values!(it, In).any(|batch| batch == name) && self.is_accepted(&it.name)
            };
            let callbacks = |it: &Job| {
                Vec::from_iter(
                    values!(it, OnComplete).chain(values!(it, OnSuccess)).map(|it| it.name.clone()),
                )
            };
            let mut parts = self
                .actor
                .jobs
                .values()
                .filter(is_member)
                .flat_map(|it| [vec![it.name.clone()], callbacks(it)].concat());
            return self.facts.contains(&Fact::Closed(name.to_owned()))
                && parts.all(|it| self.has_succeeded(&it));
        }
        self.holders(name)
            .any(|holder| self.is_done(holder) || self.holders(holder).any(|it| self.is_done(it)))
            || self.namesakes(name).any(|it| self.holders(&it.name).any(|it| self.is_done(it)))
    }

    /// The job itself, and the one that it duplicates.
    fn holders<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        let holder = move |fact: &'a Fact| match fact {
            Fact::Duplicate { name: duplicate, of } if duplicate == name => Some(&**of),
            _ => None,
        };
        self.facts.iter().filter_map(holder).chain([name])
    }

    fn namesakes<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Job> {
        self.actor
            .jobs
            .values()
            .filter(move |job| job.name == name || values!(job, Id).any(|id| id == name))
    }

    fn is_done(&self, id: &str) -> bool {
        self.namesakes(id).any(|job| self.acts(&job.name).any(|act| act.is_none()))
    }

    fn is_accepted(&self, name: &str) -> bool {
        self.stored().any(|job| job.name == name) || self.holders(name).count() > 1
    }

    fn stored(&self) -> impl Iterator<Item = &Job> {
        self.facts.iter().filter_map(|fact| match fact {
            Fact::Stored(name) => self.actor.jobs.get(name),
            _ => None,
        })
    }

    /// How each call of this job's handler ended.
    fn acts<'a>(&'a self, job: &'a str) -> impl Iterator<Item = Option<Act>> {
        self.facts.iter().filter_map(move |fact| match fact {
            Fact::Called { name, act, .. } if name == job => Some(*act),
            _ => None,
        })
    }

    fn has_retry(&self) -> bool {
        self.facts.iter().any(|fact| matches!(fact, Fact::Retried(_)))
    }
}
