//! Runner nodes as real processes, configured from a clean environment.

use std::ffi::OsStr;
use std::process::{self, Command};
use std::{env, thread};

use super::example::example_binary;
use super::process::Process;

const CUSTOM_NODE_MARK: &str = "TEST_IS_CUSTOM_NODE";

/// Builds a node's command line and environment; `spawn` starts it.
#[must_use]
pub struct Node {
    command: Command,
}

impl Node {
    /// The example worker.
    pub fn worker(redis_url: &str) -> Node {
        Node::program(example_binary("worker"), redis_url)
    }

    /// The node that the running test gave to [`define_custom_node`]. Call this on the test's own
    /// thread. The harness's "running 1 test" comes before the node's own output.
    pub fn custom(redis_url: &str) -> Node {
        assert!(
            env::var_os(CUSTOM_NODE_MARK).is_none(),
            "the test must begin with define_custom_node"
        );
        let thread = thread::current();
        let test = thread.name().expect("a test's thread has the test's name");
        let test_binary = env::current_exe().expect("the test binary has a path");
        Node::program(test_binary, redis_url)
            .args([test, "--exact", "--include-ignored"])
            .args(["--nocapture", "--quiet"])
            .env(CUSTOM_NODE_MARK, "1")
    }

    /// Any program, with none of the `REVERK_*` variables of whoever runs the tests.
    pub fn program(program: impl AsRef<OsStr>, redis_url: &str) -> Node {
        let mut command = Command::new(program);
        for (name, _) in env::vars_os() {
            if name.to_string_lossy().starts_with("REVERK_") {
                command.env_remove(name);
            }
        }
        command.env("REDIS_URL", redis_url).env("RUST_LOG", "info");
        Node { command }
    }

    pub fn args(mut self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Node {
        self.command.args(args);
        self
    }

    pub fn env(mut self, name: &str, value: impl ToString) -> Node {
        self.command.env(name, value.to_string());
        self
    }

    pub fn threads(self, threads: usize) -> Node {
        self.env("REVERK_THREADS", threads)
    }

    pub fn queues(self, queues: &str) -> Node {
        self.env("REVERK_QUEUES", queues)
    }

    pub fn heartbeat_ms(self, millis: u64) -> Node {
        self.env("REVERK_HEARTBEAT_MS", millis)
    }

    pub fn shutdown_timeout_ms(self, millis: u64) -> Node {
        self.env("REVERK_SHUTDOWN_TIMEOUT_MS", millis)
    }

    pub fn id(self, node_id: &str) -> Node {
        self.env("REVERK_NODE_ID", node_id)
    }

    #[track_caller]
    pub fn spawn(mut self) -> Process {
        Process::spawn(&mut self.command)
    }
}

/// The first statement of a test that needs a node of its own making in a real process.
///
/// In the test itself it does nothing. [`Node::custom`] runs the same test again in a child
/// process, and there it runs `main` and exits.
///
/// ```ignore
/// define_custom_node(|| {
///     Runner::from_env().unwrap().limit("default", 2).run_until_signal().unwrap();
/// });
/// let redis = RedisServer::start();
/// let node = Node::custom(&redis.url()).threads(4).spawn();
/// ```
pub fn define_custom_node(main: impl FnOnce()) {
    if env::var_os(CUSTOM_NODE_MARK).is_some() {
        env_logger::init();
        main();
        process::exit(0);
    }
}
