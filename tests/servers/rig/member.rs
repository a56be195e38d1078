//! One server of a deployment.

use std::ops::Deref;

use super::Authority;
use crate::support::{Port, RedisServer, wait_until};

pub struct Member {
    server: RedisServer,
    tls_port: Option<Port>,
}

impl Member {
    pub fn start(tls: Option<&Authority>, args: &[&str]) -> Member {
        let tls_port = tls.map(|_| Port::reserve());
        let settings =
            tls.zip(tls_port.as_ref()).map(|(ca, port)| ca.server_settings(port.number()));
        let tls_args: Vec<String> = (settings.into_iter().flatten())
            .flat_map(|(name, value)| [format!("--{name}"), value])
            .collect();
        let mut all = vec!["--repl-diskless-sync-delay", "0"];
        all.extend(tls_args.iter().map(String::as_str).chain(args.iter().copied()));
        Member { server: RedisServer::start_with(&all), tls_port }
    }

    pub fn plain() -> Member {
        Member::start(None, &[])
    }

    /// The port that clients and other members use.
    pub fn public_port(&self) -> u16 {
        self.tls_port.as_ref().map_or(self.server.port(), Port::number)
    }

    pub fn public_url(&self) -> String {
        let scheme = if self.tls_port.is_some() { "rediss" } else { "redis" };
        format!("{scheme}://127.0.0.1:{}", self.public_port())
    }

    pub fn is_primary(&self) -> bool {
        self.info("role").unwrap() == "master"
    }

    #[track_caller]
    pub fn follow(&self, primary: &Member) {
        self.run(&["REPLICAOF", "127.0.0.1", &primary.public_port().to_string()]);
        self.wait_until_in_step_with(primary);
    }

    /// Waits until this replica has all that the primary has now.
    #[track_caller]
    pub fn wait_until_in_step_with(&self, primary: &Member) {
        let offset = |member: &Member| member.info("master_repl_offset")?.parse::<u64>().ok();
        let wanted = offset(primary);
        wait_until("the replica to catch up", || {
            self.info("master_link_status").is_some_and(|status| status == "up")
                && primary.query::<String>(&["INFO", "replication"]).contains("state=online")
                && offset(self) >= wanted
        });
    }
}

impl Deref for Member {
    type Target = RedisServer;

    fn deref(&self) -> &RedisServer {
        &self.server
    }
}
