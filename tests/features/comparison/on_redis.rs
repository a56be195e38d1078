//! A program on a real Redis, in a namespace of its own. A node lives only for one step.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::thread;
use std::time::{Duration, Instant};

use reverk::admin::{Admin, Entry, Place};
use reverk::{Client, Config, Context, Event, JobRecord, JobState, Runner};

use super::actor::{Actor, CLASS};
use super::program::Program;
use crate::ageing::Keyspace;
use crate::kit::*;
use crate::support::RedisServer;

/// Far longer than a run takes, and short enough to shrink a program that hangs.
const PATIENCE: Duration = Duration::from_secs(15);
const NODE: &str = "node";

/// What a node did with the job of this name.
pub enum Turn {
    Called(String),
    Cancelled(String),
}

pub struct OnRedis<'a> {
    pub actor: Arc<Actor>,
    pub client: Client,
    redis: &'a Arc<RedisServer>,
    keys: Keyspace,
    namespace: String,
    admin: Admin,
    is_bulk: bool,
}

impl<'a> OnRedis<'a> {
    pub fn new(redis: &'a Arc<RedisServer>, program: &Program) -> Self {
        let namespace = fresh_name();
        let admin = Admin::new(Config::new(redis.url()).namespace(&namespace)).unwrap();
        let keys = Keyspace::new(redis, &format!("{namespace}:"));
        let (actor, is_bulk) = (Arc::new(Actor::new(program)), program.is_bulk);
        Self { actor, client: admin.client(), redis, keys, namespace, admin, is_bulk }
    }

    /// Runs a node until it is idle, has crashed, or has called `most` handlers.
    pub fn run(&self, most: Option<usize>) -> Vec<Turn> {
        if self.keys.is_idle(true) {
            return Vec::new();
        }
        // To crash is to lose Redis for good, in the middle of a job. So each node has its own user.
        let (user, has_crashed) = (fresh_name(), Arc::new(AtomicBool::new(false)));
        self.keys.query::<()>(&["ACL", "SETUSER", &user, "on", ">secret", "~*", "&*", "+@all"]);
        let (before, events) = (self.actor.calls().len(), Log::new());
        let last = most.map_or(usize::MAX, |most| before + most);
        let handler = {
            let (actor, admin) = (self.actor.clone(), self.admin.clone());
            // A crashed node may outlive the test, and must not keep the server running.
            let redis = Arc::downgrade(self.redis);
            let (user, has_crashed) = (user.clone(), has_crashed.clone());
            move |(args,): (String,), context: &Context| {
                if actor.calls().len() + 1 == last {
                    admin.pause("default").unwrap();
                }
                actor.handle(args, context).unwrap_or_else(|| {
                    redis.upgrade().unwrap().run(&["ACL", "DELUSER", &user]);
                    has_crashed.store(true, SeqCst);
                    Ok(())
                })
            }
        };
        let url = format!("redis://{user}:secret@{}", self.redis.address());
        let runner = self
            .runner()
            .configure(|config| config.redis_url(url))
            .register_untyped(CLASS, handler);
        // Under a limit, a node prefetches nothing.
        let runner = if self.is_bulk { runner } else { runner.limit("default", 1) };
        let node = runner.on_event(events.writer()).start().unwrap();
        await_node(|| {
            has_crashed.load(SeqCst) || self.keys.is_idle(self.actor.calls().len() < last)
        });

        let calls = self.actor.calls().split_off(before);
        let is_start = |event: &Event| matches!(event, Event::JobStarted { .. });
        if has_crashed.load(SeqCst) {
            await_node(|| events.count(is_start) == calls.len());
            thread::spawn(move || node.shutdown());
            self.keys.query::<()>(&["DEL", &self.key(&format!("verk:node:{NODE}"))]);
            self.keys.query::<()>(&["HSET", &self.key("reverk:nodes"), NODE, "0"]);
            self.run_duties();
        } else {
            node.shutdown().unwrap();
            self.keys.query::<()>(&["ACL", "DELUSER", &user]);
        }
        if most.is_some() {
            self.admin.resume("default").unwrap();
        }
        let mut calls = calls.into_iter();
        let turn = |event| match event {
            Event::JobStarted { .. } => calls.next().map(Turn::Called),
            Event::JobCancelled { job, .. } => {
                Some(Turn::Cancelled(self.actor.with_names(&job.id)))
            }
            _ => None,
        };
        events.all().into_iter().filter_map(turn).collect()
    }

    /// Lets time pass, and stops wherever a node has a timer to serve or a due job to move.
    pub fn pass(&self, steps: u32, step: Duration) {
        let mut left = u64::from(steps);
        while left > 0 {
            let until_due = |wait: f64| (wait / step.as_secs_f64()).ceil().max(1.0) as u64;
            let steps = self.keys.next_wait().map_or(left, until_due).min(left);
            self.keys.age(steps * step.as_secs());
            left -= steps;
            if !self.keys.is_idle(false) {
                self.run_duties();
            }
        }
    }

    /// Runs a node that takes no job. It has the id of any node that crashed, and so reaps that.
    fn run_duties(&self) {
        let node = self.runner().queues(["unused"]).start().unwrap();
        await_node(|| self.keys.is_idle(false));
        node.shutdown().unwrap();
    }

    fn runner(&self) -> Runner {
        let runner = Runner::new(Config::new(self.redis.url())).namespace(&self.namespace);
        runner.threads(1).node_id(NODE).heartbeat(HOUR).shutdown_timeout(Duration::from_secs(2))
    }

    /// Says whether the job was dead.
    pub fn retry_dead(&self, name: &str) -> bool {
        self.dead_entry(name).is_some_and(|entry| self.admin.retry_now(&entry).unwrap())
    }

    pub fn delete_dead(&self, name: &str) -> bool {
        self.dead_entry(name).is_some_and(|entry| self.admin.delete(&entry).unwrap())
    }

    /// Every job that an operator can list, with its state.
    pub fn stored_jobs(&self) -> Vec<(JobRecord, JobState)> {
        let places = [
            (Place::queue("default"), JobState::Enqueued),
            (Place::Scheduled, JobState::Scheduled),
            (Place::Retry, JobState::Retry),
            (Place::Dead, JobState::Dead),
        ];
        let mut jobs = Vec::new();
        for (place, state) in places {
            jobs.extend(
                self.entries(&place).iter().map(|entry| (entry.job().unwrap().clone(), state)),
            );
        }
        for id in self.keys.query::<Vec<String>>(&[
            "ZRANGE",
            &self.key("reverk:blocked:default"),
            "0",
            "-1",
        ]) {
            let job = self
                .admin
                .find_all(&id)
                .unwrap()
                .pop()
                .filter(|it| it.state == JobState::Blocked)
                .and_then(|found| found.job);
            jobs.push((
                job.unwrap_or_else(|| panic!("{id} is listed as blocked, and is not")),
                JobState::Blocked,
            ));
        }
        jobs
    }

    /// The namespace's keys, without its prefix.
    pub fn keys(&self) -> Vec<String> {
        let keys = self.redis.keys(&self.key("*"));
        keys.iter().map(|key| key[self.keys.prefix.len()..].to_owned()).collect()
    }

    /// The oldest, since a job that follows a death may have died twice.
    fn dead_entry(&self, name: &str) -> Option<Entry> {
        let named = self
            .entries(&Place::Dead)
            .into_iter()
            .filter(|it| it.job().unwrap().meta["name"] == name);
        named.min_by_key(Entry::at)
    }

    fn entries(&self, place: &Place) -> Vec<Entry> {
        self.admin.entries(place).map(Result::unwrap).collect()
    }

    fn key(&self, name: &str) -> String {
        format!("{}{name}", self.keys.prefix)
    }
}

impl Drop for OnRedis<'_> {
    fn drop(&mut self) {
        let keys = self.redis.keys(&self.key("*"));
        let _ = redis::cmd("DEL").arg(keys).exec(&mut self.redis.connection());
    }
}

fn fresh_name() -> String {
    static NAMES: AtomicU64 = AtomicU64::new(0);
    format!("n{}", NAMES.fetch_add(1, SeqCst))
}

/// Most waits are over within a few milliseconds.
fn await_node(is_done: impl Fn() -> bool) {
    let started = Instant::now();
    while !is_done() {
        assert!(started.elapsed() < PATIENCE, "the node never comes to rest");
        thread::sleep((started.elapsed() / 2).clamp(ms(5), ms(50)));
    }
}
