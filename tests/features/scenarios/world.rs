//! The harness and a real Redis behind one face. In both, jobs run only within `advance`.

use std::time::Duration;

use reverk::admin::Place;
use reverk::testing::Harness;
use reverk::{Client, Config, Enqueued, JobRecord, NewJob, Runner};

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
                let mut left = time.as_secs_f64();
                loop {
                    let runner = Runner::new(fleet.config()).threads(1);
                    let node = set_up(runner, self.log.clone()).start().unwrap();
                    wait_until("all that is due to run", || is_idle(fleet));
                    node.shutdown().unwrap();
                    if left <= 0.0 {
                        break;
                    }
                    let waits =
                        ["schedule", "retry", "reverk:todo"].map(|set| fleet.waits(set)).concat();
                    let step = waits.into_iter().fold(left, f64::min).max(0.0);
                    age(fleet, step);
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

/// One script, so that a job on the move cannot be missed.
fn is_idle(fleet: &Fleet) -> bool {
    const COUNT_WORK: &str = "
        local time = redis.call('TIME')
        local now = time[1] + time[2] / 1e6
        return #redis.call('KEYS', 'queue:*') + #redis.call('KEYS', 'inprogress:*')
          + redis.call('ZCOUNT', 'schedule', 0, now) + redis.call('ZCOUNT', 'retry', 0, now)
          + redis.call('ZCOUNT', 'reverk:group-turns:default', 0, (now + 1) * 1e6)
          + redis.call('ZCOUNT', 'reverk:todo', 0, now)";
    fleet.redis.query::<u64>(&["EVAL", COUNT_WORK, "0"]) == 0
}

/// Redis's clock cannot be moved, so every due time and expiry is brought nearer instead.
fn age(fleet: &Fleet, seconds: f64) {
    const AGE: &str = "
        for _, set in ipairs({ 'schedule', 'retry', 'reverk:todo', 'reverk:batches-ended' }) do
          for _, job in ipairs(redis.call('ZRANGE', set, 0, -1)) do
            redis.call('ZINCRBY', set, -ARGV[1], job)
          end
        end
        for _, list in ipairs(redis.call('KEYS', 'reverk:sequence:*')) do
          for i, entry in ipairs(redis.call('LRANGE', list, 0, -1)) do
            local aged = string.gsub(entry, '([%d.]+)(.,%a+%]\\n)', function(due, rest)
              return string.format('%.6f', due - ARGV[1]) .. rest
            end, 1)
            redis.call('LSET', list, i - 1, aged)
          end
        end
        for _, set in ipairs({ 'reverk:group-turns:default', 'reverk:group-holds:default' }) do
          for _, group in ipairs(redis.call('ZRANGE', set, 0, -1)) do
            redis.call('ZINCRBY', set, -ARGV[1] * 1e6, group)
          end
        end
        for _, list in ipairs(redis.call('KEYS', 'reverk:group:*')) do
          for i, job in ipairs(redis.call('LRANGE', list, 0, -1)) do
            for _, field in ipairs({ 'expires_at', 'holding_since' }) do
              job = string.gsub(job, '(' .. field .. '.:)([%d.]+)', function(name, time)
                return name .. string.format('%.6f', time - ARGV[1])
              end)
            end
            redis.call('LSET', list, i - 1, job)
          end
        end
        for _, key in ipairs(redis.call('KEYS', '*')) do
          local left = redis.call('PTTL', key)
          if left > 0 then redis.call('PEXPIRE', key, string.format('%.0f', math.max(0, left - ARGV[1] * 1000))) end
        end";
    fleet.redis.run(&["EVAL", AGE, "0", &seconds.to_string()]);
}
