//! Makes a program from a seed. Keys are few, so that jobs meet.

use fastrand::Rng;

use super::program::{Act, Durable, Job, Opt, Program, Step, values};

pub fn generate(seed: u64) -> Program {
    let mut rng = Rng::with_seed(seed);
    let is_bulk = rng.u8(..4) == 0;
    // Each program leans on some features, and leaves others out.
    let mut leaning = || [0, 20, 45][rng.usize(..3)];
    let leanings = Leanings {
        unique: leaning(),
        sequence: leaning(),
        group: leaning() / 2,
        after: leaning() + 10,
        batch: leaning() * 3 / 2,
        durable: leaning() * 3 / 2,
        replace: if seed % 4 == 3 { 30 } else { 0 },
    };
    let (tracked, batches, mortal) = Default::default();
    let mut generator = Generator { rng, is_bulk, leanings, names: 0, tracked, batches, mortal };
    let count = generator.rng.usize(5..17);
    Program { is_bulk, steps: (0..count).flat_map(|_| generator.steps()).collect() }
}

/// How many jobs in a hundred have each feature.
struct Leanings {
    unique: u8,
    sequence: u8,
    group: u8,
    after: u8,
    batch: u8,
    durable: u8,
    replace: u8,
}

struct Generator {
    rng: Rng,
    is_bulk: bool,
    leanings: Leanings,
    names: usize,
    /// The names so far: of what has a status, of batches, and of jobs that may die.
    tracked: Vec<String>,
    batches: Vec<String>,
    mortal: Vec<String>,
}

impl Generator {
    fn steps(&mut self) -> Vec<Step> {
        if self.chance(self.leanings.durable / 2) {
            let sent =
                recent(&mut self.rng, &self.tracked).map(|to| Step::Send(to, self.rng.u8(..3)));
            return sent.into_iter().chain(self.chance(40).then_some(Step::Run(None))).collect();
        }
        let step = match self.rng.u8(..100) {
            0..28 => Some(self.push()),
            28..46 if self.leanings.batch > 0 => return self.batch_with_members(),
            28..40 => Some(self.push()),
            40..52 => recent(&mut self.rng, &self.batches).map(Step::Close),
            52..60 => recent(&mut self.rng, &self.tracked).map(Step::Cancel),
            60..66 if !self.is_bulk => Some(Step::Run(Some(self.rng.usize(1..4)))),
            60..78 => Some(Step::Run(None)),
            78..86 => Some(Step::Pass(self.rng.u32(1..4))),
            kind => {
                let action = if kind < 97 { Step::RetryDead } else { Step::DeleteDead };
                let step = recent(&mut self.rng, &self.mortal).map(action);
                return step.into_iter().flat_map(|step| [Step::Run(None), step]).collect();
            }
        };
        step.into_iter().collect()
    }

    fn push(&mut self) -> Step {
        push_of((0..self.rng.usize(1..4)).map(|_| self.job(None)).collect())
    }

    fn batch_with_members(&mut self) -> Vec<Step> {
        let mut batch = self.named("B");
        self.add_links(&mut batch, 65);
        for role in [Opt::OnComplete, Opt::OnSuccess] {
            if self.chance(55) {
                let mut callback = self.named("c");
                self.add_traits(&mut callback, !self.is_bulk);
                if self.chance(25) {
                    self.add_links(&mut callback, 40);
                }
                if let Some(outer) = values!(batch, In).next().filter(|_| !self.is_bulk).cloned() {
                    let stage = self.chance(30).then(|| Step::Push(vec![self.job(Some(outer))]));
                    callback.options.extend(stage.map(Opt::Does));
                }
                callback.options.push(Opt::Id(callback.name.clone()));
                batch.options.push(role(callback));
            }
        }
        let callbacks = values!(batch, OnComplete).chain(values!(batch, OnSuccess));
        self.tracked.extend(callbacks.map(|callback| callback.name.clone()));
        batch.options.extend(self.hours(20).map(Opt::TrackFor));
        batch.options.extend(self.hours(15).map(Opt::AbandonAfter));
        let name = batch.name.clone();
        let members = (0..self.rng.usize(..4)).map(|_| self.job(Some(name.clone()))).collect();
        self.tracked.push(name.clone());
        self.batches.push(name.clone());
        let close = self.chance(45).then_some(Step::Close(name));
        [Step::Open(batch), push_of(members)].into_iter().chain(close).collect()
    }

    fn job(&mut self, batch: Option<String>) -> Job {
        let mut job = self.named("j");
        self.add_links(&mut job, if batch.is_some() { 0 } else { self.leanings.batch / 2 });
        job.options.extend(batch.map(Opt::In));
        self.add_traits(&mut job, true);
        if self.chance(self.leanings.unique) {
            let (until_finished, newest_wins) = (self.chance(40), self.chance(30));
            job.options.push(Opt::Unique { key: self.rng.u8(..2), until_finished, newest_wins });
        }
        job.options.extend(self.hours(15).map(Opt::Delay));
        if self.chance(10) {
            let mut follower = self.named("d");
            self.add_traits(&mut follower, !self.is_bulk);
            follower.options.extend(self.chance(50).then(|| Opt::Id(follower.name.clone())));
            job.options.push(Opt::OnDeath(follower));
        }
        let jobs = Vec::from_iter(self.tracked.iter().filter(|it| it.starts_with('j')).cloned());
        let tracking = match self.rng.u8(..100) {
            roll if roll < self.leanings.replace && !jobs.is_empty() => {
                job.options.push(Opt::Replace);
                recent(&mut self.rng, &jobs).map(Opt::Id)
            }
            0..45 => Some(Opt::Id(job.name.clone())),
            45..53 => recent(&mut self.rng, &jobs).map(Opt::Id),
            53..60 => Some(Opt::Track),
            _ => None,
        };
        if let Some(option) = tracking {
            if !matches!(&option, Opt::Id(id) if *id != job.name) {
                self.tracked.push(job.name.clone());
            }
            job.options.push(option);
            self.add_durable_steps(&mut job);
            job.options.extend(self.hours(25).map(Opt::TrackFor));
        }
        if !self.is_bulk && self.chance(12) {
            let (tracked, own_batch) = (self.tracked.clone(), values!(job, In).next().cloned());
            let step = match self.chance(40) {
                true => own_batch
                    .filter(|_| self.chance(50))
                    .or(recent(&mut self.rng, &tracked))
                    .map(Step::Cancel),
                false => Some(Step::Push(vec![self.job(own_batch)])),
            };
            self.tracked = tracked;
            job.options.extend(step.map(Opt::Does));
        }
        job
    }

    /// In bulk, a parent may look at a child whose end is still on its way.
    fn add_durable_steps(&mut self, job: &mut Job) {
        while self.chance(self.leanings.durable) {
            let durable = match self.rng.u8(..100) {
                0..15 => Durable::Step,
                15..25 => Durable::Once,
                25..40 => Durable::Sleep(self.rng.u32(1..3)),
                40..70 if !self.is_bulk => {
                    let mut job = self.named("k");
                    self.add_traits(&mut job, false);
                    self.add_durable_steps(&mut job);
                    Durable::Child { job, is_joined: self.chance(70) }
                }
                _ => Durable::Receive(self.rng.u32(1..3)),
            };
            job.options.push(Opt::Takes(durable));
        }
    }

    fn add_links(&mut self, job: &mut Job, in_batch: u8) {
        if self.chance(in_batch) {
            job.options.extend(recent(&mut self.rng, &self.batches).map(Opt::In));
        }
        while self.chance(self.leanings.after) {
            job.options.extend(recent(&mut self.rng, &self.tracked).map(Opt::After));
        }
        if values!(job, After).next().is_some() && self.chance(25) {
            job.options.push(Opt::EvenIfFailed);
        }
    }

    /// In bulk, the order in which jobs that are released together join a sequence is open.
    fn add_traits(&mut self, job: &mut Job, may_be_in_sequence: bool) {
        if may_be_in_sequence && self.chance(self.leanings.sequence) {
            job.options.push(Opt::Sequence(self.rng.u8(..2)));
            job.options.extend(self.chance(40).then_some(Opt::NoHalt));
        }
        if self.chance(self.leanings.group) {
            job.options.push(Opt::Group(self.rng.u8(..2)));
        }
        let mut acts = Vec::new();
        while self.chance(38) {
            acts.push(match self.rng.u8(..100) {
                0..50 => Act::Die,
                50..70 => Act::Fail,
                70..80 => Act::Discard,
                80..88 => Act::Snooze,
                88..93 if !self.is_bulk && !acts.contains(&Act::Crash) => Act::Crash,
                _ => Act::HoldGroup,
            });
        }
        if acts.contains(&Act::Die) {
            self.mortal.push(job.name.clone());
        }
        job.options.extend(acts.into_iter().map(Opt::Will));
    }

    fn named(&mut self, kind: &str) -> Job {
        self.names += 1;
        Job { name: format!("{kind}{}", self.names), options: Vec::new() }
    }

    fn hours(&mut self, percent: u8) -> Option<u32> {
        self.chance(percent).then(|| self.rng.u32(1..4))
    }

    fn chance(&mut self, percent: u8) -> bool {
        self.rng.u8(..100) < percent
    }
}

/// A job that replaces another is a step of its own. Were it refused after a step with jobs whose ids
/// reverk has chosen, the program would not learn those ids.
fn push_of(mut jobs: Vec<Job>) -> Step {
    jobs.sort_by_key(|job| !job.has(|option| matches!(option, Opt::Replace)));
    Step::Push(jobs)
}

/// One of the last few names, which are the likeliest to be still in play.
fn recent(rng: &mut Rng, names: &[String]) -> Option<String> {
    rng.choice(&names[names.len().saturating_sub(4)..]).cloned()
}
