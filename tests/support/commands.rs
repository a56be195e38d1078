//! Short ways to look into a test's Redis and to set it up. Keys are given in full.

use redis::{FromRedisValue, RedisResult};
use serde_json::{Value, json};

use super::server::RedisServer;

impl RedisServer {
    /// Runs one command on a new connection, so that no fault leaves the test a broken one.
    pub fn try_query<T: FromRedisValue>(&self, words: &[&str]) -> RedisResult<T> {
        redis::Cmd::new().arg(words).query(&mut self.try_connection()?)
    }

    #[track_caller]
    pub fn query<T: FromRedisValue>(&self, words: &[&str]) -> T {
        match self.try_query(words) {
            Ok(reply) => reply,
            Err(error) => panic!("{words:?} failed: {error}"),
        }
    }

    /// Runs a command for its effect.
    #[track_caller]
    pub fn run(&self, words: &[&str]) {
        self.query::<()>(words);
    }

    pub fn get(&self, key: &str) -> Option<String> {
        self.query(&["GET", key])
    }

    /// A counter's value; 0 if it is missing.
    pub fn counter(&self, key: &str) -> u64 {
        self.query::<Option<u64>>(&["GET", key]).unwrap_or(0)
    }

    pub fn exists(&self, key: &str) -> bool {
        self.query(&["EXISTS", key])
    }

    pub fn llen(&self, key: &str) -> usize {
        self.query(&["LLEN", key])
    }

    pub fn zcard(&self, key: &str) -> usize {
        self.query(&["ZCARD", key])
    }

    /// A list from left to right: the next job out of a queue is the last.
    pub fn list(&self, key: &str) -> Vec<String> {
        self.query(&["LRANGE", key, "0", "-1"])
    }

    /// A sorted set's members, lowest score first.
    pub fn zmembers(&self, key: &str) -> Vec<String> {
        self.query(&["ZRANGE", key, "0", "-1"])
    }

    /// A sorted set's members as JSON, lowest score first.
    pub fn zjobs(&self, key: &str) -> Vec<Value> {
        let parse = |raw: &String| serde_json::from_str(raw).expect("the member is JSON");
        self.zmembers(key).iter().map(parse).collect()
    }

    /// A set's members, sorted.
    pub fn members(&self, key: &str) -> Vec<String> {
        sorted(self.query(&["SMEMBERS", key]))
    }

    /// The keys that match `pattern`, sorted.
    pub fn keys(&self, pattern: &str) -> Vec<String> {
        sorted(self.query(&["KEYS", pattern]))
    }

    /// The ids of the nodes whose key is alive, outside any namespace.
    pub fn live_nodes(&self) -> Vec<String> {
        self.keys("verk:node:*")
            .iter()
            .filter(|key| !key.ends_with(":queues"))
            .map(|key| key["verk:node:".len()..].to_owned())
            .collect()
    }

    /// How many jobs are in all in-progress lists, outside any namespace.
    pub fn in_progress(&self) -> usize {
        let lists = self.keys("inprogress:*");
        lists.iter().map(|list| self.llen(list)).sum()
    }

    /// The server's clock, in epoch seconds.
    pub fn now(&self) -> f64 {
        let (seconds, micros): (f64, f64) = self.query(&["TIME"]);
        seconds + micros / 1e6
    }

    /// One field of INFO, such as `connected_clients`.
    pub fn info(&self, field: &str) -> Option<String> {
        self.query::<String>(&["INFO", "everything"])
            .lines()
            .find_map(|line| line.strip_prefix(field)?.strip_prefix(':'))
            .map(str::to_owned)
    }

    /// Puts any bytes at the back of a list.
    pub fn lpush(&self, key: &str, raw: impl AsRef<[u8]>) {
        redis::cmd("LPUSH")
            .arg(key)
            .arg(raw.as_ref())
            .exec(&mut self.connection())
            .expect("LPUSH succeeds");
    }

    /// Puts any bytes into a sorted set.
    pub fn zadd(&self, key: &str, score: f64, raw: impl AsRef<[u8]>) {
        redis::cmd("ZADD")
            .arg((key, score, raw.as_ref()))
            .exec(&mut self.connection())
            .expect("ZADD succeeds");
    }

    /// Enqueues as a foreign producer would, outside any namespace. Returns the text stored.
    pub fn push_job(&self, queue: &str, class: &str, args: Value) -> String {
        let jid = format!("{:024x}", fastrand::u128(..1 << 96));
        let job = json!({"class": class, "args": args, "queue": queue, "jid": jid, "retry": 25});
        let raw = job.to_string();
        self.run(&["SADD", "queues", queue]);
        self.lpush(&format!("queue:{queue}"), &raw);
        raw
    }
}

fn sorted(mut items: Vec<String>) -> Vec<String> {
    items.sort();
    items
}
