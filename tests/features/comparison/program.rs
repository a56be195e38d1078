//! A program: what producers, handlers and operators do, as data that can be printed and shrunk.

use std::fmt;

#[derive(Clone)]
pub struct Program {
    /// Whether the node takes and settles many jobs in one script. Otherwise it has one at a time,
    /// and only then do handlers act on other jobs, crash, or stop a run midway.
    pub is_bulk: bool,
    pub steps: Vec<Step>,
}

/// Jobs and batches go by their names.
#[derive(Clone, Debug)]
pub enum Step {
    Push(Vec<Job>),
    Open(Job),
    Close(String),
    Cancel(String),
    /// A message, whose value is also its key.
    Send(String, u8),
    /// A node runs until nothing is due, or until it has called this many handlers.
    Run(Option<usize>),
    /// This many hours pass, in which no job runs.
    Pass(u32),
    RetryDead(String),
    DeleteDead(String),
}

/// A job, or a batch.
#[derive(Clone)]
pub struct Job {
    pub name: String,
    pub options: Vec<Opt>,
}

/// Times are in hours.
#[derive(Clone, Debug)]
pub enum Opt {
    Id(String),
    Replace,
    Track,
    TrackFor(u32),
    Delay(u32),
    Unique {
        key: u8,
        until_finished: bool,
        newest_wins: bool,
    },
    Sequence(u8),
    NoHalt,
    Group(u8),
    In(String),
    After(String),
    EvenIfFailed,
    OnDeath(Job),
    OnComplete(Job),
    OnSuccess(Job),
    AbandonAfter(u32),
    /// How the handler's calls end, one of these for each. The calls after them succeed.
    Will(Act),
    /// What the handler does in its first call.
    Does(Step),
    /// What the handler goes through at the top of every call.
    Takes(Durable),
}

#[derive(Clone, Debug)]
pub enum Durable {
    Step,
    Once,
    Sleep(u32),
    Receive(u32),
    Child { job: Job, is_joined: bool },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Act {
    /// The job has one retry, an hour later.
    Fail,
    Die,
    Discard,
    Snooze,
    HoldGroup,
    Crash,
    /// A durable step has ended the call. No program plans this one.
    Wait,
}

/// The values that a job's options of one kind carry.
macro_rules! values {
    ($job:expr, $kind:ident) => {
        $job.options.iter().filter_map(|option| match option {
            $crate::comparison::program::Opt::$kind(value) => Some(value),
            _ => None,
        })
    };
}
pub(super) use values;

impl Program {
    /// Every job and batch, wherever it is written.
    pub fn jobs(&self) -> Vec<&Job> {
        let mut jobs = Vec::from_iter(self.steps.iter().flat_map(Step::jobs));
        let mut index = 0;
        while let Some(job) = jobs.get(index) {
            jobs.extend(job.options.iter().flat_map(Opt::jobs));
            index += 1;
        }
        jobs
    }

    /// Each program that lacks one step, job or option of this one.
    pub fn simpler(&self) -> Vec<Self> {
        let steps = simpler_lists(&self.steps, Step::simpler);
        steps.into_iter().map(|steps| Self { steps, ..*self }).collect()
    }
}

impl Step {
    fn jobs(&self) -> &[Job] {
        match self {
            Self::Push(jobs) => jobs,
            Self::Open(batch) => std::slice::from_ref(batch),
            _ => &[],
        }
    }

    fn simpler(&self) -> Vec<Self> {
        match self {
            Self::Push(jobs) => {
                simpler_lists(jobs, Job::simpler).into_iter().map(Self::Push).collect()
            }
            Self::Open(batch) => batch.simpler().into_iter().map(Self::Open).collect(),
            _ => Vec::new(),
        }
    }
}

impl Job {
    pub fn is_batch(&self) -> bool {
        self.name.starts_with('B')
    }

    pub fn is_child(&self) -> bool {
        self.name.starts_with('k')
    }

    pub fn has(&self, is_it: impl Fn(&Opt) -> bool) -> bool {
        self.options.iter().any(is_it)
    }

    fn simpler(&self) -> Vec<Self> {
        let lists = simpler_lists(&self.options, Opt::simpler);
        lists.into_iter().map(|options| Self { name: self.name.clone(), options }).collect()
    }
}

impl Opt {
    fn jobs(&self) -> &[Job] {
        match self {
            Self::OnDeath(job) | Self::OnComplete(job) | Self::OnSuccess(job) => {
                std::slice::from_ref(job)
            }
            Self::Takes(Durable::Child { job, .. }) => std::slice::from_ref(job),
            Self::Does(step) => step.jobs(),
            _ => &[],
        }
    }

    fn simpler(&self) -> Vec<Self> {
        match self {
            Self::OnDeath(job) => job.simpler().into_iter().map(Self::OnDeath).collect(),
            Self::OnComplete(job) => job.simpler().into_iter().map(Self::OnComplete).collect(),
            Self::OnSuccess(job) => job.simpler().into_iter().map(Self::OnSuccess).collect(),
            Self::Does(step) => step.simpler().into_iter().map(Self::Does).collect(),
            _ => Vec::new(),
        }
    }
}

/// The lists that lack one item, and then those in which one item is simpler.
fn simpler_lists<T: Clone>(list: &[T], simpler: fn(&T) -> Vec<T>) -> Vec<Vec<T>> {
    let with = |index: usize, item: &[T]| [&list[..index], item, &list[index + 1..]].concat();
    let mut lists = Vec::from_iter((0..list.len()).rev().map(|index| with(index, &[])));
    for (index, item) in list.iter().enumerate() {
        lists.extend(simpler(item).into_iter().map(|item| with(index, &[item])));
    }
    lists
}

impl fmt::Debug for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.name)?;
        self.options.iter().try_for_each(|option| write!(f, ".{option:?}"))
    }
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "with {}:", if self.is_bulk { "jobs in bulk" } else { "one job at a time" })?;
        let line = |step: &Step| format!("{step:?}").replace('"', "");
        self.steps.iter().try_for_each(|step| writeln!(f, "    {}", line(step)))
    }
}
