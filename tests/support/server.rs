//! A real redis-server of a test's own. `REDIS_SERVER` names the program.

use std::env;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};
use redis::{Connection, RedisResult};
use tempfile::TempDir;

use super::port::Port;
use super::process::Process;
use super::wait::{wait_for, wait_until};

/// Listens on loopback, keeps nothing on disk unless told to, and is killed on drop.
///
/// The test's own commands go through a Unix socket in the server's private directory. They can
/// reach no other server, and Redis opens that socket only once the TCP port is its own.
pub struct RedisServer {
    process: Mutex<Option<Process>>,
    is_frozen: AtomicBool,
    port: Port,
    dir: TempDir,
    args: Vec<String>,
}

impl RedisServer {
    pub fn start() -> RedisServer {
        RedisServer::start_with(&[])
    }

    /// Starts with more arguments, such as `["--appendonly", "yes"]`. They win over the defaults.
    pub fn start_with(args: &[&str]) -> RedisServer {
        let server = RedisServer {
            process: Mutex::new(None),
            is_frozen: AtomicBool::new(false),
            port: Port::reserve(),
            dir: TempDir::with_prefix("reverk-").expect("a temporary directory"),
            args: args.iter().map(|arg| arg.to_string()).collect(),
        };
        server.restart();
        server
    }

    /// Starts a server that loses no acknowledged write when it is killed.
    pub fn start_durable() -> RedisServer {
        RedisServer::start_with(&["--appendonly", "yes", "--appendfsync", "always"])
    }

    /// The server's URL, without any password.
    pub fn url(&self) -> String {
        self.port.redis_url()
    }

    pub fn address(&self) -> SocketAddr {
        self.port.address()
    }

    pub fn port(&self) -> u16 {
        self.port.number()
    }

    pub fn dir(&self) -> &Path {
        self.dir.path()
    }

    /// Shuts down in good order. The port stays reserved.
    pub fn stop(&self) {
        self.process().stop();
    }

    /// Ends the server with SIGKILL. The port stays reserved.
    pub fn kill(&self) {
        self.process().kill();
        self.is_frozen.store(false, SeqCst);
    }

    pub fn freeze(&self) {
        self.is_frozen.store(true, SeqCst);
        self.process().freeze();
    }

    pub fn thaw(&self) {
        self.process().thaw();
        self.is_frozen.store(false, SeqCst);
    }

    /// Kills the server if it runs, starts it on the same port and directory, and waits until it
    /// has loaded its data.
    pub fn restart(&self) {
        let mut slot = self.process.lock();
        *slot = None;
        self.is_frozen.store(false, SeqCst);
        let mut tries = 0;
        *slot = Some(loop {
            let process = self.spawn();
            let up = wait_for("redis-server to answer", || match process.is_running() {
                true => self.answers().then_some(true),
                false => Some(false),
            });
            if up {
                break process;
            }
            process.wait_for_exit();
            let log = [process.stdout(), process.stderr()].concat().join("\n");
            // A child that another thread is spawning holds copies of our sockets for a moment.
            tries += 1;
            let worth_retrying = tries < 20 && log.contains("Address already in use");
            assert!(worth_retrying, "redis-server did not start:\n{log}");
        });
    }

    /// A connection of the caller's own, logged in if the server began with `--requirepass`.
    #[track_caller]
    pub fn connection(&self) -> Connection {
        self.try_connection().expect("the test's Redis is up")
    }

    pub(super) fn try_connection(&self) -> RedisResult<Connection> {
        let url = format!("redis+unix://{}", self.socket().display());
        // A read with a timeout fails with EINTR now and then when a child exits, and the redis
        // crate does not repeat it. So there is none, and the wait for a thaw has the deadline.
        wait_until("the test's Redis to be thawed", || !self.is_frozen.load(SeqCst));
        let mut connection = redis::Client::open(url)?.get_connection()?;
        let mut from_password = self.args.iter().skip_while(|arg| *arg != "--requirepass");
        if let Some(password) = from_password.nth(1) {
            redis::cmd("AUTH").arg(password).exec(&mut connection)?;
        }
        Ok(connection)
    }

    fn answers(&self) -> bool {
        match self.try_query::<()>(&["PING"]) {
            Ok(()) => true,
            // Any refusal but LOADING comes from a server that is ready.
            Err(error) => error.code().is_some_and(|code| code != "LOADING"),
        }
    }

    fn spawn(&self) -> Process {
        let program = env::var("REDIS_SERVER").unwrap_or_else(|_| "redis-server".into());
        let mut command = Command::new(&program);
        command
            .args(["--bind", "127.0.0.1", "--port", &self.port().to_string()])
            .args(["--save", "", "--dir"])
            .arg(self.dir())
            .arg("--unixsocket")
            .arg(self.socket())
            .args(&self.args);
        Process::try_spawn(&mut command).unwrap_or_else(|error| {
            panic!(
                "cannot run {program}: {error}. Run scripts/test, which installs Redis, or set \
                 REDIS_SERVER to the path of a redis-server or valkey-server"
            )
        })
    }

    fn socket(&self) -> PathBuf {
        self.dir().join("redis.sock")
    }

    fn process(&self) -> MappedMutexGuard<'_, Process> {
        MutexGuard::map(self.process.lock(), |slot| slot.as_mut().expect("the server was started"))
    }
}
