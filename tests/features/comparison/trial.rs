//! Takes Redis and the harness through one program, and compares them as they go.
//!
//! Jobs that are ready together may run in any order. So Redis leads, and the harness has to be
//! able to run the same jobs in the same order.

use std::sync::Arc;
use std::time::Duration;

use reverk::testing::{self, Harness};
use reverk::{Config, Context, JobRecord, JobState, Runner, StepKind};

use super::actor::{Actor, CLASS, Fact};
use super::on_redis::{OnRedis, Turn};
use super::program::{Program, Step};
use super::{durable, promises};
use crate::kit::*;
use crate::support::RedisServer;

/// A little over an hour, so that the real time which a program takes decides nothing.
const LONG_HOUR: Duration = Duration::from_secs(3610);

/// Keys that belong to no job: the fleet's counters, settings and history.
const LASTING_KEYS: &[&str] = &[
    "queues",
    "stat:",
    "reverk:metrics",
    "reverk:limit",
    "reverk:declared",
    "reverk:deaths",
    "reverk:recovered",
];

pub type Verdict = Result<(), String>;

pub struct Trial<'a> {
    redis: OnRedis<'a>,
    harness: Harness,
    actor: Arc<Actor>,
}

impl<'a> Trial<'a> {
    pub fn hold(redis: &'a Arc<RedisServer>, program: &Program) -> Verdict {
        let actor = Arc::new(Actor::new(program));
        let handler = |actor: Arc<Actor>| {
            move |(args,): (String,), context: &Context| {
                actor.handle(args, context).unwrap_or_else(|| testing::crash())
            }
        };
        // It serves no queue, so that it runs only the jobs that it is told to.
        let runner = Runner::new(Config::default()).queues(["unused"]);
        let harness = Harness::new(runner.register_untyped(CLASS, handler(actor.clone()))).unwrap();
        let trial = Self { redis: OnRedis::new(redis, program), harness, actor };
        program.steps.iter().try_for_each(|step| trial.take(step))?;
        trial.wind_up().map_err(|fault| format!("while winding up, {fault}"))?;
        promises::check(&trial.redis.actor).and_then(|()| durable::check(&trial.redis.actor))
    }

    /// With every batch closed and every dead job deleted, all must end, and in time leave no key.
    fn wind_up(&self) -> Verdict {
        for batch in self.actor.jobs.values().filter(|job| job.is_batch()) {
            self.act(&Step::Close(batch.name.clone()))?;
        }
        loop {
            let jobs = self.stored_jobs();
            let first =
                |state| jobs.iter().find(|(_, it)| *it == state).map(|(job, _)| name_of(job));
            if first(JobState::Enqueued).is_some() {
                let calls = self.actor.calls().len();
                self.take(&Step::Run(None))?;
                // Their groups may be held back.
                if self.actor.calls().len() == calls {
                    self.take(&Step::Pass(1))?;
                    self.take(&Step::Run(None))?;
                    if self.actor.calls().len() == calls && self.stored_jobs().len() == jobs.len() {
                        return Err("no node takes the jobs that are enqueued".to_owned());
                    }
                }
            } else if first(JobState::Scheduled).or(first(JobState::Retry)).is_some()
                || jobs.iter().any(|job| self.will_time_out(job))
            {
                self.take(&Step::Pass(3))?;
            } else if first(JobState::Dead).is_some() {
                let mut dead = jobs.iter().filter(|(_, state)| *state == JobState::Dead);
                dead.try_for_each(|(job, _)| self.act(&Step::DeleteDead(name_of(job))))?;
                self.compare()?;
            } else if let Some(name) = first(JobState::Blocked) {
                return Err(format!("{name} is blocked for ever, on both sides"));
            } else {
                break;
            }
        }
        self.take(&Step::Pass(25))?;
        let is_lasting =
            |key: &String| LASTING_KEYS.iter().chain(&FORMAT_KEYS).any(|it| key.starts_with(it));
        let left = Vec::from_iter(self.redis.keys().into_iter().filter(|key| !is_lasting(key)));
        if left.is_empty() {
            Ok(())
        } else {
            Err(format!("these keys outlive every retention: {left:?}"))
        }
    }

    fn will_time_out(&self, (job, state): &(JobRecord, JobState)) -> bool {
        let last = self.harness.client().steps(&job.id).unwrap().pop();
        *state == JobState::Blocked && last.is_some_and(|step| step.kind == StepKind::Message)
    }

    fn take(&self, step: &Step) -> Verdict {
        let facts = self.actor.facts.len();
        let verdict = self.act(step).and_then(|()| {
            // Reading every status is the costly part, and any step that adds jobs is followed by one that runs them.
            let has_moved_jobs = match step {
                Step::Push(_) | Step::Open(_) | Step::Close(_) => false,
                Step::Run(_) | Step::Cancel(_) | Step::Send(..) | Step::RetryDead(_) => {
                    self.actor.facts.len() > facts
                }
                Step::Pass(_) | Step::DeleteDead(_) => true,
            };
            let is_same = self.actor.facts.all() == self.redis.actor.facts.all();
            if is_same && !has_moved_jobs { Ok(()) } else { self.compare() }
        });
        verdict.map_err(|fault| format!("after {step:?}:\n{fault}").replace(['"', '\\'], ""))
    }

    fn act(&self, step: &Step) -> Verdict {
        let (redis, harness) = (&self.redis, &self.harness);
        let dead_id =
            |name: &str| harness.dead().unwrap().into_iter().find(|job| name_of(job) == name);
        match step {
            Step::Run(most) => {
                return redis.run(*most).iter().try_for_each(|turn| self.follow(turn));
            }
            Step::Pass(hours) => {
                redis.pass(*hours, LONG_HOUR);
                harness.advance(*hours * LONG_HOUR).unwrap();
            }
            Step::RetryDead(name) => {
                if redis.retry_dead(name) {
                    redis.actor.facts.push(Fact::Retried(name.clone()));
                }
                if let Some(job) = dead_id(name) {
                    harness.retry_dead(&job.id).unwrap();
                    self.actor.facts.push(Fact::Retried(name.clone()));
                }
            }
            Step::DeleteDead(name) => {
                redis.delete_dead(name);
                dead_id(name).inspect(|job| harness.delete_dead(&job.id).unwrap());
            }
            _ => {
                redis.actor.take(step, &redis.client);
                self.actor.take(step, harness.client());
            }
        }
        Ok(())
    }

    fn follow(&self, turn: &Turn) -> Verdict {
        let (Turn::Called(name) | Turn::Cancelled(name)) = turn;
        let pending = self.harness.pending().unwrap();
        let due =
            pending.iter().find(|it| name_of(&it.job) == *name && it.state == JobState::Enqueued);
        match (due, turn) {
            (Some(due), _) => drop(self.harness.run_pending(&due.job.id).unwrap()),
            // It was cancelled as it ran.
            (None, Turn::Cancelled(_)) => {}
            (None, Turn::Called(_)) => {
                let calls = self.redis.actor.calls();
                return Err(format!(
                    "  Redis ran {calls:?}, and in the harness {name} was not due"
                ));
            }
        }
        Ok(())
    }

    fn compare(&self) -> Verdict {
        let view = |actor: &Actor, client, jobs: Vec<(JobRecord, JobState)>| {
            let facts = actor
                .facts
                .all()
                .into_iter()
                .enumerate()
                .map(|(number, it)| format!("{number}. {it:?}"));
            let listed = sorted(
                jobs.iter().map(|(job, state)| format!("{} is listed as {state}", name_of(job))),
            );
            let count = format!("{} jobs are listed", jobs.len());
            Vec::from_iter(facts.chain(actor.read_statuses(client)).chain(listed).chain([count]))
        };
        let on_redis = view(&self.redis.actor, &self.redis.client, self.redis.stored_jobs());
        let in_harness = view(&self.actor, self.harness.client(), self.stored_jobs());
        let only = |side: &str, lines: &[String], others: &[String]| {
            let own = lines.iter().filter(|line| !others.contains(line));
            String::from_iter(own.map(|line| format!("  {side}: {line}\n")))
        };
        match on_redis == in_harness {
            true => Ok(()),
            false => {
                Err(only("Redis  ", &on_redis, &in_harness)
                    + &only("harness", &in_harness, &on_redis))
            }
        }
    }

    fn stored_jobs(&self) -> Vec<(JobRecord, JobState)> {
        let pending = self.harness.pending().unwrap().into_iter().map(|it| (it.job, it.state));
        pending
            .chain(self.harness.dead().unwrap().into_iter().map(|job| (job, JobState::Dead)))
            .collect()
    }
}

fn name_of(job: &JobRecord) -> String {
    job.meta["name"].clone()
}
