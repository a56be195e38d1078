//! Running the binary, always against a server of the test's own.

use std::env;
use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::support::RedisServer;

pub fn command(redis_url: &str, args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_reverk"));
    for (name, _) in
        env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("REVERK_"))
    {
        command.env_remove(name);
    }
    command.args(args).env("REDIS_URL", redis_url).env("TZ", "UTC0").env_remove("RUST_LOG");
    // This sets the timeout, and a busy machine needs a long one.
    command.env("REVERK_HEARTBEAT_MS", "30000");
    command
}

pub fn reverk(redis: &RedisServer, args: &[&str]) -> Run {
    Run::of(&mut command(&redis.url(), args), b"")
}

#[derive(Debug)]
pub struct Run {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn of(command: &mut Command, input: &[u8]) -> Run {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        // A command that needs no input may be gone already.
        let _ = child.stdin.take().unwrap().write_all(input);
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).expect("the output is UTF-8");
        Run { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    #[track_caller]
    pub fn ok(self) -> Run {
        assert_eq!(self.code, Some(0), "{self:#?}");
        self
    }

    #[track_caller]
    pub fn fails(self, code: i32, cause: &str) -> Run {
        assert_eq!(self.code, Some(code), "{self:#?}");
        self.notes(cause)
    }

    #[track_caller]
    pub fn notes(self, text: &str) -> Run {
        assert!(self.stderr.contains(text), "no {text:?} in {self:#?}");
        self
    }

    /// Some line of the output has these words in a row, however they are spaced.
    #[track_caller]
    pub fn prints(self, words: &str) -> Run {
        let has = |line: &str| Vec::from_iter(line.split_whitespace()).join(" ").contains(words);
        assert!(self.stdout.lines().any(has), "no {words:?} in\n{}", self.stdout);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:#?}"))
    }
}

/// What a command that succeeds prints with `--json`.
#[track_caller]
pub fn json_of(redis: &RedisServer, args: &[&str]) -> Value {
    reverk(redis, &[args, &["--json"]].concat()).ok().json()
}

/// The ids that `list` finds, in its order.
#[track_caller]
pub fn listed(redis: &RedisServer, args: &[&str]) -> Vec<String> {
    let listing = json_of(redis, &[&["list"], args].concat());
    let jobs = listing["jobs"].as_array().unwrap();
    jobs.iter().map(|job| job["id"].as_str().unwrap().to_owned()).collect()
}

/// A job of the queue `mail` that has failed once.
pub fn failed_job(id: &str, class: &str, error: &str) -> String {
    json!({
        "jid": id, "class": class, "args": [id], "queue": "mail", "retry": 3, "retry_count": 0,
        "error_class": "Failure", "error_message": error, "failed_at": 1_700_000_000,
    })
    .to_string()
}

/// A server whose dead jobs are, newest first: a1 and a2 of class Mail, and b3 of class Report.
pub fn redis_with_dead_jobs() -> RedisServer {
    let redis = RedisServer::start();
    redis.zadd("dead", 1_700_000_003.0, failed_job("a1", "Mail", "Timed out"));
    redis.zadd("dead", 1_700_000_002.0, failed_job("a2", "Mail", "no such \"user\""));
    redis.zadd("dead", 1_700_000_001.0, failed_job("b3", "Report", "timed out again"));
    redis
}
