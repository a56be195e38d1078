//! The harness and a real Redis behind one face. In both, jobs run only within `advance`.

use std::time::Duration;

use reverk::admin::{Entry, Place};
use reverk::testing::Harness;
use reverk::{Client, Config, Enqueued, JobRecord, NewJob, Runner, Status};

use crate::ageing::Keyspace;
use crate::kit::{Fleet, Log};
use crate::support::wait_until;

/// Registers a story's handlers, which write what they see to the log.
pub type SetUp = fn(Runner, Log<String>) -> Runner;

pub struct World {
    backend: Backend,
    log: Log<String>,
}

enum Backend {
    Harness(Box<Harness>),
    Redis(Box<Fleet>, SetUp),
}

impl World {
    pub fn harness(set_up: SetUp) -> Self {
        let log = Log::new();
        let harness = Harness::new(set_up(Runner::new(Config::default()), log.clone())).unwrap();
        Self { backend: Backend::Harness(Box::new(harness)), log }
    }

    pub fn redis(set_up: SetUp) -> Self {
        Self { backend: Backend::Redis(Box::new(Fleet::start()), set_up), log: Log::new() }
    }

    pub fn client(&self) -> &Client {
        match &self.backend {
            Backend::Harness(harness) => harness.client(),
            Backend::Redis(fleet, _) => &fleet.client,
        }
    }

    #[track_caller]
    pub fn push(&self, job: NewJob) -> Enqueued {
        self.client().push(job).unwrap()
    }

    /// Lets time pass while one thread runs what falls due, and gives what the handlers logged.
    /// Redis's clock runs on meanwhile, so keep the times of a story minutes apart.
    pub fn advance(&self, time: Duration) -> Vec<String> {
        let before = self.log.len();
        match &self.backend {
            Backend::Harness(harness) => drop(harness.advance(time).unwrap()),
            Backend::Redis(fleet, set_up) => {
                let keys = Keyspace::new(&fleet.redis, "");
                let mut left = time.as_secs();
                loop {
                    let runner = Runner::new(fleet.config()).threads(1);
                    let node = set_up(runner, self.log.clone()).start().unwrap();
                    wait_until("all that is due to run", || keys.is_idle(true));
                    node.shutdown().unwrap();
                    if left == 0 {
                        break;
                    }
                    let step = keys.next_wait().map_or(left, |wait| left.min(wait.ceil() as u64));
                    keys.age(step);
                    left -= step;
                }
            }
        }
        self.log.all().split_off(before)
    }

    /// Runs what is due now.
    pub fn run(&self) -> Vec<String> {
        self.advance(Duration::ZERO)
    }

    /// All that the handlers have logged.
    pub fn log(&self) -> Vec<String> {
        self.log.all()
    }

    /// Only Redis has such a list.
    pub fn assert_no_sequence_is_listed(&self) {
        if let Backend::Redis(fleet, _) = &self.backend {
            assert_eq!(fleet.admin.sequences("", Default::default(), 10).unwrap().total, 0);
        }
    }

    /// As an operator does.
    pub fn retry_dead(&self, id: &str) {
        match &self.backend {
            Backend::Harness(harness) => harness.retry_dead(id).unwrap(),
            Backend::Redis(fleet, _) => {
                assert!(fleet.admin.retry_now(&dead_entry(fleet, id)).unwrap())
            }
        }
    }

    pub fn delete_dead(&self, id: &str) {
        match &self.backend {
            Backend::Harness(harness) => harness.delete_dead(id).unwrap(),
            Backend::Redis(fleet, _) => {
                assert!(fleet.admin.delete(&dead_entry(fleet, id)).unwrap())
            }
        }
    }

    /// Waits for a tracked job while a node runs.
    pub fn wait(&self, id: &str, timeout: Duration) -> Status {
        let Backend::Redis(fleet, set_up) = &self.backend else {
            return self.client().wait(id, timeout).unwrap();
        };
        let runner = Runner::new(fleet.config()).threads(1);
        let node = set_up(runner, self.log.clone()).start().unwrap();
        let status = self.client().wait(id, timeout).unwrap();
        node.shutdown().unwrap();
        status
    }

    /// Oldest first.
    pub fn dead(&self) -> Vec<JobRecord> {
        match &self.backend {
            Backend::Harness(harness) => harness.dead().unwrap(),
            Backend::Redis(fleet, _) => {
                let entries = fleet.entries(&Place::Dead);
                let mut dead: Vec<_> =
                    entries.iter().map(|entry| entry.job().unwrap().clone()).collect();
                dead.sort_by_key(|job| job.failed_at);
                dead
            }
        }
    }
}

fn dead_entry(fleet: &Fleet, id: &str) -> Entry {
    fleet.entries(&Place::Dead).into_iter().find(|entry| entry.id() == id).expect("the job is dead")
}
