//! Enqueues the mix at a steady average rate, and notes the answer to every job.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use fastrand::Rng;
use reverk::{Client, Config, ErrorKind, JobOptions, NewJob};

use crate::clock::{Micros, micros, now, sleep_until};
use crate::evidence::{Answer, Submission};
use crate::options::Options;
use crate::support::DEADLINE;
use crate::work::{Kind, RETRY_LIMIT, Work};

pub const PRODUCERS: u64 = 3;

/// Bursts give the nodes a backlog, so that faults find them holding whole batches.
const LARGEST_BURST: usize = 400;

pub struct Producer {
    client: Client,
    rng: Rng,
    next_id: u64,
}

impl Producer {
    pub fn new(index: u64, redis_url: &str, rng: Rng) -> Producer {
        let client = Client::new(Config::new(redis_url)).expect("the URL is good");
        Producer { client, rng, next_id: index }
    }

    /// Goes on until its share of the jobs is accepted and the last fault is over.
    pub fn produce(
        mut self,
        options: &Options,
        start: Micros,
        faults_over: &AtomicBool,
    ) -> Vec<Submission> {
        let share = options.jobs.div_ceil(PRODUCERS);
        let micros_per_job = micros(options.duration) as f64 / share as f64;
        let largest_burst = LARGEST_BURST.min(share as usize / 20);
        let (mut submissions, mut accepted, mut last_accepted) = (Vec::new(), 0, start);
        while accepted < share || !faults_over.load(SeqCst) {
            sleep_until(start + (accepted as f64 * micros_per_job) as Micros);
            let burst = self.draw_burst(largest_burst);
            let sent_at = now();
            let answers = self.send(&burst);
            accepted += answers.iter().filter(|answer| **answer == Answer::Accepted).count() as u64;
            if answers.contains(&Answer::Accepted) {
                last_accepted = now();
            } else {
                let refused_for = now() - last_accepted;
                assert!(refused_for < micros(DEADLINE), "no enqueue succeeds any more");
                thread::sleep(Duration::from_millis(50));
            }
            let submission = |(work, answer)| Submission { work, sent_at, answer };
            submissions.extend(burst.into_iter().zip(answers).map(submission));
        }
        submissions
    }

    fn draw_burst(&mut self, largest: usize) -> Vec<Work> {
        // A lone job takes another path into Redis than a mixed batch does.
        let size = if self.rng.bool() { 1 } else { self.rng.usize(1..=largest) };
        let draw = |_| {
            self.next_id += PRODUCERS;
            Work { id: self.next_id, kind: Kind::draw(&mut self.rng) }
        };
        (0..size).map(draw).collect()
    }

    fn send(&self, burst: &[Work]) -> Vec<Answer> {
        let Err(error) = self.client.push_all(burst.iter().map(new_job)) else {
            return vec![Answer::Accepted; burst.len()];
        };
        let expected = matches!(error.kind(), ErrorKind::Unavailable | ErrorKind::OutcomeUnknown);
        assert!(expected, "no fault of this run should make an enqueue fail with: {error:?}");
        let mut answers = vec![Answer::Accepted; error.stored()];
        answers.extend(error.job_ids().iter().map(|_| Answer::Unknown));
        answers.resize(burst.len(), Answer::Refused);
        answers
    }
}

fn new_job(work: &Work) -> NewJob {
    let options = JobOptions::new().queue(work.queue()).retries(RETRY_LIMIT);
    let job = NewJob::of(work).expect("the job can be encoded").options(options);
    match work.kind {
        Kind::Delayed { ms } => job.delay(Duration::from_millis(ms)),
        _ => job,
    }
}
