//! Steady traffic from two producers to two runners, with a record of what became of each job.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use reverk::{Client, Config, Context, ErrorKind, Handle, JobError, JobOptions, NewJob, Runner};
use serde_json::Value;

use crate::support::{DEADLINE, RedisServer, wait_for_value, wait_until};

/// Every other job goes to a queue that nobody serves. A job may run twice, but it is there twice
/// only if it was sent twice.
const PARKED: &str = "parked";

pub struct Load {
    record: Arc<Record>,
    producers: Vec<JoinHandle<()>>,
    runners: Vec<Handle>,
    prefix: String,
}

#[derive(Default)]
struct Record {
    is_over: AtomicBool,
    next: AtomicU64,
    answers: Mutex<HashMap<u64, Answer>>,
    successes: Mutex<HashMap<u64, usize>>,
}

/// What enqueue said.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Answer {
    Stored,
    NotStored,
    InDoubt,
}

/// What a fault cost, within what is always allowed.
#[derive(Debug, Default, PartialEq)]
pub struct Cost {
    pub failed_enqueues: usize,
    pub repeated_jobs: usize,
}

impl Load {
    /// Returns once jobs are flowing.
    pub fn start(config: Config, namespace: &str, heartbeat: Duration) -> Load {
        let (config, record) = (config.namespace(namespace), Arc::<Record>::default());
        let runner = || {
            let record = Arc::clone(&record);
            Runner::new(config.clone())
                .threads(4)
                .heartbeat(heartbeat)
                .register_untyped("Count", move |(number,), context| record.run(number, context))
                .start()
                .unwrap()
        };
        let client = Client::new(config.clone()).unwrap();
        let producer = || {
            let (record, client) = (Arc::clone(&record), client.clone());
            thread::spawn(move || record.produce(&client))
        };
        let load = Load {
            runners: vec![runner(), runner()],
            producers: vec![producer(), producer()],
            prefix: format!("{namespace}:"),
            record,
        };
        load.wait_for_progress();
        load
    }

    /// Waits until 100 jobs that have not yet been sent are stored and have run.
    #[track_caller]
    pub fn wait_for_progress(&self) {
        let first = self.record.next.load(SeqCst);
        wait_until("new jobs to be stored and run", || {
            let (answers, successes) = (self.record.answers.lock(), self.record.successes.lock());
            let is_stored = |number: &&u64| answers.get(number) == Some(&Answer::Stored);
            successes.keys().filter(|number| **number >= first).filter(is_stored).count() >= 100
        });
    }

    /// Stops producing, and checks every answer of enqueue against what is on `primary` or has run.
    #[track_caller]
    pub fn finish(mut self, primary: &RedisServer) -> Cost {
        self.record.is_over.store(true, SeqCst);
        self.producers.drain(..).for_each(|producer| producer.join().unwrap());
        let answers = self.record.answers.lock().clone();
        wait_for_value("stored jobs that have not run", [0_u64; 0], || {
            let successes = self.record.successes.lock();
            let stored = answers.iter().filter(|(_, answer)| **answer == Answer::Stored);
            (stored.map(|(number, _)| *number))
                .filter(|number| !is_parked(*number) && !successes.contains_key(number))
                .collect::<Vec<_>>()
        });
        wait_for_value("keys that still hold jobs", [""; 0], || {
            let places = ["queue:default", "retry", "dead", "inprogress:*", "reverk:held:*"];
            places.map(|place| primary.keys(&format!("{}{place}", self.prefix))).concat()
        });
        wait_until("both runners to be healthy", || {
            self.runners.iter().all(|runner| runner.health().is_healthy())
        });

        let mut copies = HashMap::<u64, usize>::new();
        for raw in primary.list(&format!("{}queue:{PARKED}", self.prefix)) {
            let job: Value = serde_json::from_str(&raw).unwrap();
            *copies.entry(job["args"][0].as_u64().unwrap()).or_default() += 1;
        }
        for (number, answer) in answers.iter().filter(|(number, _)| is_parked(**number)) {
            let allowed = match answer {
                Answer::Stored => 1..=1,
                Answer::NotStored => 0..=0,
                Answer::InDoubt => 0..=1,
            };
            let found = copies.get(number).unwrap_or(&0);
            assert!(allowed.contains(found), "job {number} was {answer:?}, and has {found} copies");
        }
        Cost {
            failed_enqueues: answers.values().filter(|answer| **answer != Answer::Stored).count(),
            repeated_jobs: self.record.successes.lock().values().filter(|runs| **runs > 1).count(),
        }
    }
}

impl Drop for Load {
    fn drop(&mut self) {
        self.record.is_over.store(true, SeqCst);
    }
}

impl Record {
    fn produce(&self, client: &Client) {
        let end = Instant::now() + 4 * DEADLINE;
        while !self.is_over.load(SeqCst) && Instant::now() < end {
            let number = self.next.fetch_add(1, SeqCst);
            let queue = if is_parked(number) { PARKED } else { "default" };
            let job = NewJob::untyped("Count", &[number]).unwrap();
            let answer = match client.push(job.options(JobOptions::new().queue(queue))) {
                Ok(_) => Answer::Stored,
                Err(error) => match error.kind() {
                    ErrorKind::Unavailable => Answer::NotStored,
                    ErrorKind::OutcomeUnknown | ErrorKind::NotReplicated => Answer::InDoubt,
                    _ => panic!("no fault should cause this: {error:?}"),
                },
            };
            self.answers.lock().insert(number, answer);
            thread::sleep(Duration::from_millis(1));
        }
    }

    /// Jobs differ in length, and some fail once, so that they finish out of order.
    fn run(&self, number: u64, context: &Context) -> reverk::JobResult {
        context.sleep(Duration::from_millis(number % 11))?;
        if number.is_multiple_of(14) && context.attempt() == 1 {
            return Err(JobError::retry_in(Duration::from_millis(20), "not yet"));
        }
        *self.successes.lock().entry(number).or_default() += 1;
        Ok(())
    }
}

fn is_parked(number: u64) -> bool {
    number % 2 == 1
}
