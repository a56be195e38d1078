//! Sentinels, and a primary with a replica for them to watch.

use std::collections::HashMap;
use std::process::Command;
use std::{env, fs};

use redis::{FromRedisValue, RedisResult};
use reverk::Config;
use tempfile::TempDir;

use super::{Authority, Member};
use crate::support::{DEADLINE, Port, Process, wait_until};

pub const PRIMARY_NAME: &str = "Jobs_1";

pub struct Sentinel {
    pub process: Process,
    port: Port,
    password: Option<String>,
    dir: TempDir,
}

impl Sentinel {
    /// `more` is further lines of its configuration file.
    pub fn start(primary: &Member, tls: Option<&Authority>, more: &str) -> Sentinel {
        let (port, dir) = (Port::reserve(), TempDir::with_prefix("reverk-").unwrap());
        let listening = match tls {
            Some(ca) => (ca.server_settings(port.number()).iter())
                .fold("port 0".to_owned(), |lines, (name, value)| {
                    format!("{lines}\n{name} {value}")
                }),
            None => format!("port {}", port.number()),
        };
        let (path, primary) = (dir.path().display(), primary.public_port());
        let file = dir.path().join("sentinel.conf");
        let configuration = format!(
            "bind 127.0.0.1\n{listening}\ndir {path}\nunixsocket {path}/sentinel.sock\n\
             sentinel monitor {PRIMARY_NAME} 127.0.0.1 {primary} 2\n{more}\n"
        );
        fs::write(&file, configuration).unwrap();
        let program = env::var("REDIS_SERVER").unwrap_or_else(|_| "redis-server".into());
        let process = Process::spawn(Command::new(program).arg(file).arg("--sentinel"));
        let password = more.lines().find_map(|line| line.strip_prefix("requirepass "));
        let sentinel = Sentinel { process, port, password: password.map(Into::into), dir };
        wait_until("the Sentinel to answer", || sentinel.try_query::<()>(&["PING"]).is_ok());
        sentinel
    }

    pub fn address(&self) -> String {
        self.port.address().to_string()
    }

    fn try_query<T: FromRedisValue>(&self, words: &[&str]) -> RedisResult<T> {
        let url = format!("redis+unix://{}/sentinel.sock", self.dir.path().display());
        let mut connection = redis::Client::open(url)?.get_connection_with_timeout(DEADLINE)?;
        connection.set_read_timeout(Some(DEADLINE))?;
        if let Some(password) = &self.password {
            redis::cmd("AUTH").arg(password).exec(&mut connection)?;
        }
        redis::Cmd::new().arg(words).query(&mut connection)
    }

    fn view(&self) -> HashMap<String, String> {
        self.try_query(&["SENTINEL", "MASTER", PRIMARY_NAME]).unwrap()
    }
}

/// A primary, its replica and three Sentinels that all know each other.
pub struct Watched {
    pub sentinels: Vec<Sentinel>,
    pub primary: Member,
    pub replica: Member,
}

impl Watched {
    pub fn start(down_after_ms: u32) -> Watched {
        let (primary, replica) = (Member::plain(), Member::plain());
        replica.follow(&primary);
        // A split vote is repeated after twice the failover timeout.
        let timing = format!(
            "sentinel down-after-milliseconds {PRIMARY_NAME} {down_after_ms}\n\
             sentinel failover-timeout {PRIMARY_NAME} 4000"
        );
        let sentinels: Vec<_> = (0..3).map(|_| Sentinel::start(&primary, None, &timing)).collect();
        wait_until("the Sentinels to find each other and the replica", || {
            (sentinels.iter().map(Sentinel::view))
                .all(|view| view["num-other-sentinels"] == "2" && view["num-slaves"] == "1")
        });
        Watched { sentinels, primary, replica }
    }

    pub fn config(&self) -> Config {
        Config::new(format!("redis://{PRIMARY_NAME}"))
            .sentinels(self.sentinels.iter().map(Sentinel::address))
    }

    /// Has the last Sentinel promote the replica, while the primary is well.
    pub fn order_failover(&self) {
        let order = ["SENTINEL", "FAILOVER", PRIMARY_NAME];
        wait_until("a Sentinel to accept the order", || {
            self.sentinels[2].try_query::<()>(&order).is_ok()
        });
    }

    pub fn wait_for_promotion(&self) {
        let port = self.replica.public_port().to_string();
        wait_until("every Sentinel to name the replica", || {
            let running = |sentinel: &&Sentinel| sentinel.process.is_running();
            self.sentinels.iter().filter(running).all(|sentinel| sentinel.view()["port"] == port)
        });
    }
}
