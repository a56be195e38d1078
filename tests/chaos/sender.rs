//! One producer's client, which notes the answer to every job.

use fastrand::Rng;
use reverk::{Client, ErrorKind, NewJob};

use crate::clock::{MILLISECOND, now};
use crate::evidence::{Answer, Submission};
use crate::work::Work;

pub const PRODUCERS: u64 = 3;

pub struct Sender {
    pub client: Client,
    pub rng: Rng,
    /// Which producer this is. Jobs of one producer are sent in the order of their ids.
    pub index: u64,
    /// The kind that `new_work` makes.
    pub kind: u8,
    pub submissions: Vec<Submission>,
    made: u64,
    burst: (Vec<Work>, Vec<NewJob>),
}

impl Sender {
    pub fn new(index: u64, client: Client, rng: Rng) -> Sender {
        let (submissions, burst) = Default::default();
        Sender { client, rng, index, kind: 0, submissions, made: 0, burst }
    }

    /// A job with a new id. It must go to `add_to_burst` or to `record`.
    pub fn new_work(&mut self, n: u32) -> Work {
        self.made += 1;
        Work { id: self.made * PRODUCERS + self.index, kind: self.kind, n, at: now() }
    }

    pub fn add_to_burst(&mut self, work: Work, job: NewJob) {
        self.burst.0.push(work);
        self.burst.1.push(job);
    }

    pub fn send_burst(&mut self) {
        let (works, jobs) = std::mem::take(&mut self.burst);
        let Err(error) = self.client.push_all(jobs) else {
            return self.record(&works, Answer::Accepted);
        };
        let (stored, rest) = works.split_at(error.stored());
        let (in_doubt, refused) = rest.split_at(error.job_ids().len());
        self.record(stored, Answer::Accepted);
        self.record(in_doubt, answer_to(&error));
        self.record(refused, Answer::Refused);
    }

    /// Also for jobs that a kind has sent by itself, through `client`.
    pub fn record(&mut self, works: &[Work], answer: Answer) {
        let now = now();
        self.submissions.extend(works.iter().map(|&work| {
            let answered_after_ms = ((now - work.at) / MILLISECOND) as u32;
            Submission { work, answer, answered_after_ms }
        }));
    }
}

pub fn answer_to(error: &reverk::Error) -> Answer {
    match error.kind() {
        ErrorKind::Unavailable | ErrorKind::OutOfMemory => Answer::Refused,
        ErrorKind::OutcomeUnknown | ErrorKind::NotReplicated => Answer::Unknown,
        _ => panic!("no fault of this run should make an enqueue fail with: {error:?}"),
    }
}
