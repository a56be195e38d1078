//! The application that a program describes: its producers and its one handler. Redis and the
//! harness each have one.

use std::collections::BTreeMap;

use parking_lot::Mutex;
use reverk::{Backoff, Client, Context, Enqueued, JobError, JobResult, NewJob, Unique};

use super::program::{Act, Job, Opt, Program, Step, values};
use crate::kit::*;

pub const CLASS: &str = "Act";

pub struct Actor {
    pub jobs: BTreeMap<String, Job>,
    /// The ids that reverk has chosen, by name. Any other name is its own id.
    ids: Mutex<BTreeMap<String, String>>,
    pub facts: Log<Fact>,
}

/// What the application has seen, in terms of names.
#[derive(Clone, Debug, PartialEq)]
pub enum Fact {
    Stored(String),
    Duplicate {
        name: String,
        of: String,
    },
    Refused(String),
    /// It came before the job for which its call was refused, and has no receipt.
    PerhapsStored(String),
    Cancelled {
        name: String,
        was_live: bool,
    },
    Closed(String),
    Retried(String),
    /// A job's durable step, by its index, and its outcome.
    Stepped(String, usize, String),
    /// The value is missing from a repeat, and from a timeout.
    Sent(String, Option<u8>),
    Received(String, Option<u8>),
    Called {
        name: String,
        args: String,
        attempt: u32,
        checkpoint: Option<usize>,
        act: Option<Act>,
    },
}

impl Actor {
    pub fn new(program: &Program) -> Self {
        let jobs = program.jobs().into_iter().map(|job| (job.name.clone(), job.clone())).collect();
        Self { jobs, ids: Mutex::default(), facts: Log::new() }
    }

    pub fn id_of(&self, name: &str) -> String {
        self.ids.lock().get(name).map_or(name, String::as_str).to_owned()
    }

    pub fn name(&self, name: &str, id: &str) {
        self.ids.lock().insert(name.to_owned(), id.to_owned());
    }

    /// The text, with names in place of the ids that reverk has chosen.
    pub fn with_names(&self, text: &str) -> String {
        let text =
            self.ids.lock().iter().fold(text.to_owned(), |text, (name, id)| text.replace(id, name));
        let is_random = text.len() == 24 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        if is_random { "a new id".to_owned() } else { text }
    }

    /// The names of the jobs whose handlers have been called, in order.
    pub fn calls(&self) -> Vec<String> {
        let name = |fact| if let Fact::Called { name, .. } = fact { Some(name) } else { None };
        self.facts.all().into_iter().filter_map(name).collect()
    }

    /// Takes a step that needs only a client.
    pub fn take(&self, step: &Step, client: &Client) {
        let result = match step {
            Step::Push(jobs) => {
                client.push_all(jobs.iter().map(|job| self.new_job(job))).map(|all| {
                    jobs.iter().zip(all).for_each(|(job, receipt)| self.note(job, &receipt));
                })
            }
            Step::Open(batch) => self.open(batch, client).map(|receipt| self.note(batch, &receipt)),
            Step::Close(name) => client
                .close_batch(&self.id_of(name))
                .map(|()| self.facts.push(Fact::Closed(name.clone()))),
            Step::Cancel(name) => client.cancel(&self.id_of(name)).map(|was_live| {
                self.facts.push(Fact::Cancelled { name: name.clone(), was_live });
            }),
            Step::Send(name, value) => self.send(name, *value, client),
            _ => unreachable!("{step:?} needs more than a client"),
        };
        if let Err(error) = result {
            // A call may have several faults, and either side may name any of them.
            let is_refusal = matches!(
                error.kind(),
                reverk::ErrorKind::InvalidJob
                    | reverk::ErrorKind::UnknownJob
                    | reverk::ErrorKind::JobEnded
            );
            assert!(is_refusal, "{step:?}: {error}");
            self.facts.push(Fact::Refused(format!("{step:?}")));
            if let Step::Push(jobs) = step {
                let sent = jobs.iter().take(error.stored());
                sent.for_each(|job| self.facts.push(Fact::PerhapsStored(job.name.clone())));
            }
        }
    }

    /// A crash is the caller's to carry out, so it comes back as `None`.
    pub fn handle(&self, args: String, context: &Context) -> Option<JobResult> {
        let name = context.meta("name").unwrap().to_owned();
        let is_whole_call = |fact: &Fact| matches!(fact, Fact::Called { name: of, act, .. } if *of == name && *act != Some(Act::Wait));
        let (job, calls) = (&self.jobs[&name], self.facts.count(is_whole_call));
        let wait = self.take_durable_steps(job, context).err();
        let act =
            if wait.is_some() { Some(Act::Wait) } else { values!(job, Will).nth(calls).copied() };
        let (attempt, checkpoint) = (context.attempt(), context.resume().unwrap());
        self.facts.push(Fact::Called { name: name.clone(), args, attempt, checkpoint, act });
        if calls == 0 && wait.is_none() {
            values!(job, Does).for_each(|step| self.take(step, context.client()));
        }
        if matches!(act, Some(Act::Crash | Act::Fail)) {
            context.checkpoint(&calls).unwrap();
        }
        Some(match act {
            None => context.set_result(&name).map_err(JobError::from),
            Some(Act::Fail) => Err(JobError::retry("it failed")),
            Some(Act::Die) => Err(JobError::dead("it died")),
            Some(Act::Discard) => Err(JobError::discard("it gave up")),
            Some(Act::Snooze) => Err(JobError::snooze(HOUR)),
            Some(Act::HoldGroup) => Err(JobError::hold_group(HOUR)),
            Some(Act::Wait) => Err(wait.unwrap()),
            Some(Act::Crash) => return None,
        })
    }

    fn note(&self, job: &Job, receipt: &Enqueued) {
        let name = job.name.clone();
        if receipt.is_duplicate() {
            return self.facts.push(Fact::Duplicate { name, of: self.with_names(receipt.id()) });
        }
        if values!(job, Id).next().is_none() {
            self.name(&name, receipt.id());
        }
        self.facts.push(Fact::Stored(name));
    }

    fn open(&self, batch: &Job, client: &Client) -> reverk::Result<Enqueued> {
        let new = client.batch().abandon_after(1000 * HOUR);
        let new = batch.options.iter().fold(new, |new, option| match option {
            Opt::In(outer) => new.in_batch(self.id_of(outer)),
            Opt::After(earlier) => new.after(self.id_of(earlier)),
            Opt::EvenIfFailed => new.even_if_failed(),
            Opt::OnComplete(job) => new.on_complete(self.new_job(job)),
            Opt::OnSuccess(job) => new.on_success(self.new_job(job)),
            Opt::TrackFor(hours) => new.track_for(*hours * HOUR),
            Opt::AbandonAfter(hours) => new.abandon_after(*hours * HOUR),
            _ => unreachable!("a batch has no {option:?}"),
        });
        new.open()
    }

    pub fn new_job(&self, job: &Job) -> NewJob {
        let retries = options().retries(1).backoff(Backoff::fixed(HOUR));
        // The arguments may pass to another job, and the name stays.
        let new = labelled(CLASS, &job.name).options(retries).with_meta("name", &job.name);
        job.options.iter().fold(new, |new, option| match option {
            Opt::Id(name) => new.id(self.id_of(name)),
            Opt::Replace => new.replace(),
            Opt::Track => new.options(options().track()),
            Opt::TrackFor(hours) => new.options(options().track_for(*hours * HOUR)),
            Opt::Delay(hours) => new.delay(*hours * HOUR),
            Opt::Unique { key, until_finished, newest_wins } => {
                let lock = Unique::by_key(key.to_string());
                let lock = if *until_finished { lock.until_finished() } else { lock };
                unique(new, if *newest_wins { lock.newest_wins() } else { lock })
            }
            Opt::Sequence(key) => new.options(options().sequence(key.to_string())),
            Opt::NoHalt => new.options(options().halt_sequence(false)),
            Opt::Group(key) => new.options(options().group(key.to_string())),
            Opt::In(batch) => new.in_batch(self.id_of(batch)),
            Opt::After(earlier) => new.after(self.id_of(earlier)),
            Opt::EvenIfFailed => new.even_if_failed(),
            Opt::OnDeath(follower) => new.on_death(self.new_job(follower)),
            Opt::Will(_) | Opt::Does(_) | Opt::Takes(_) => new,
            _ => unreachable!("a job has no {option:?}"),
        })
    }

    /// All that a client can read of the program's jobs and batches, a line for each.
    pub fn read_statuses(&self, client: &Client) -> Vec<String> {
        let describe = |job: &Job| {
            let (name, id) = (&job.name, self.id_of(&job.name));
            let status = client.status(&id).unwrap()?;
            // Of several failures that hold a job back, either side may name any.
            let is_knock_on =
                |error: &&str| error.starts_with("it came after") || error.starts_with("its batch");
            let error = status
                .error()
                .map(|error| if is_knock_on(&error) { "another failed" } else { error });
            let (result, behind) =
                (status.result_json(), status.behind().map(|id| self.with_names(id)));
            // Redis knows of a crashed attempt only if it ran for long enough to be published.
            let attempts = status.attempts().iter().filter(|it| it.took.is_some());
            let attempts = Vec::from_iter(attempts.map(|it| (it.number, it.state, &it.error)));
            let mut line = format!(
                "{name} is {}, error {error:?}, result {result:?}, behind {behind:?}, attempts {attempts:?}",
                status.state()
            );
            for step in client.steps(&id).unwrap() {
                line += &format!("; {} {} is {:?}", step.name, step.number, step.state);
            }
            if job.is_batch() {
                let batch = client.batch_status(&id).unwrap()?;
                let names =
                    |members: &mut dyn Iterator<Item = reverk::Result<reverk::BatchMember>>| {
                        sorted(
                            members
                                .map(Result::unwrap)
                                .map(|it| (self.with_names(&it.id), it.result_json)),
                        )
                    };
                let (results, failures) =
                    (names(&mut client.batch_results(&id)), names(&mut client.batch_failures(&id)));
                let (state, pending, cancelled) = (batch.state, batch.pending, batch.cancelled);
                line += &format!(
                    "; {state}, {pending} pending, {cancelled} cancelled, succeeded {results:?}, failed {failures:?}"
                );
            }
            Some(line)
        };
        let may_have_status = |job: &&Job| {
            let is_tracking =
                |it: &Opt| matches!(it, Opt::Id(_) | Opt::Track | Opt::TrackFor(_) | Opt::After(_));
            job.is_batch() || job.is_child() || job.has(is_tracking)
        };
        self.jobs.values().filter(may_have_status).filter_map(describe).collect()
    }
}
