//! Finds the one server that takes our writes: the given one, a Sentinel's primary, or the owner
//! of our Cluster slot.

mod cluster;
mod sentinel;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use redis::{Value, cmd};

use super::connection::{Connection, Dialer, Failure, convert};
use crate::config::{Address, Config, Endpoint, TlsFiles};
use crate::error::{Error, ErrorKind, Result};
use crate::text::Printable;
use sentinel::{Sentinels, is_unknown_command};

const OLDEST_VERSION: (u32, u32) = (6, 2);

pub(super) struct Topology {
    address: Address,
    dialer: Arc<Dialer>,
    anchor: String,
    sentinels: Option<Arc<Sentinels>>,
    /// The Cluster's members that earlier connections have taught us, our slot's owner first.
    members: Mutex<Vec<Endpoint>>,
    /// The members as any shard last learned them, for a shard that has yet to connect.
    seeds: Arc<Mutex<Vec<Endpoint>>>,
    owner: Mutex<Option<Endpoint>>,
}

struct Greeting {
    mode: String,
    is_primary: bool,
}

impl Topology {
    pub fn new(config: &Config, anchor: &str) -> Result<Self> {
        let mut address = Address::of_server(&config.url)?;
        address.login.source = config.credentials.clone();
        let sentinels =
            config.sentinels.iter().map(|text| Address::of_sentinel(text, &address.login));
        let mut sentinels = sentinels.collect::<Result<Vec<_>>>()?;
        let (mut uses_tls, mut is_insecure) = (false, false);
        for Address { login, .. } in sentinels.iter_mut().chain([&mut address]) {
            login.is_insecure |= config.tls_insecure;
            uses_tls |= login.tls;
            is_insecure |= login.tls && login.is_insecure;
        }
        if !uses_tls && (config.tls != TlsFiles::default() || config.tls_insecure) {
            return Err(Error::config(
                "a REVERK_TLS_* setting is given, but REDIS_URL would connect without TLS: start it with rediss://",
            ));
        }
        let dialer = Arc::new(Dialer::new(uses_tls.then_some(&config.tls))?);
        if is_insecure {
            log::warn!(
                "Redis's certificate is not checked, so whoever can intercept the connection can pose as Redis and learn its password"
            );
        }
        let sentinels = match sentinels.is_empty() {
            true => None,
            false => {
                Some(Arc::new(Sentinels::new(sentinels, &address.endpoint, Arc::clone(&dialer))?))
            }
        };
        Ok(Self {
            address,
            dialer,
            anchor: anchor.to_owned(),
            sentinels,
            members: Mutex::default(),
            seeds: Arc::default(),
            owner: Mutex::default(),
        })
    }

    /// The same servers, for the slot of this key.
    pub fn for_anchor(&self, anchor: &str) -> Self {
        Self {
            address: self.address.clone(),
            dialer: Arc::clone(&self.dialer),
            anchor: anchor.to_owned(),
            sentinels: self.sentinels.clone(),
            members: Mutex::default(),
            seeds: Arc::clone(&self.seeds),
            owner: Mutex::default(),
        }
    }

    /// The Cluster's member that last owned our slot.
    pub fn last_owner(&self) -> Option<Endpoint> {
        self.owner.lock().clone()
    }

    /// None without TLS.
    pub fn checks_certificate(&self) -> Option<bool> {
        self.address.login.tls.then_some(!self.address.login.is_insecure)
    }

    /// Whether the Sentinels now name another primary than this connection's.
    pub fn has_moved_from(&self, endpoint: &Endpoint, may_wait: bool) -> bool {
        self.sentinels.as_ref().is_some_and(|sentinels| sentinels.have_left(endpoint, may_wait))
    }

    pub fn connect(&self, timeout: Duration) -> Result<Connection, Failure> {
        self.find_primary(timeout).map_err(|failure| {
            let can_fail_over = self.sentinels.as_ref().is_some_and(|all| all.have_answered())
                || !self.members.lock().is_empty();
            match failure {
                Failure::Final(error) if can_fail_over && error.is_lost_contact() => {
                    Failure::Transient(error)
                }
                failure => failure,
            }
        })
    }

    fn find_primary(&self, timeout: Duration) -> Result<Connection, Failure> {
        let (mut connection, mut greeting) = self.greet_any(timeout)?;
        if greeting.mode == "sentinel" {
            return Err(Error::config(format!(
                "{} is a Sentinel: list it in REVERK_SENTINELS, and make the host of REDIS_URL the primary's name",
                connection.endpoint
            ))
            .into());
        }
        if greeting.mode == "cluster" {
            let owner = self.slot_owner(&mut connection);
            let owner = owner.inspect_err(|_| self.ask_last(&connection.endpoint))?;
            if owner != connection.endpoint {
                (connection, greeting) = self.greet(&owner, timeout)?;
            }
        }
        if !greeting.is_primary {
            let message =
                format!("Redis at {} is a read-only replica, not the primary", connection.endpoint);
            return Err(Failure::Transient(Error::new(ErrorKind::Unavailable, message)));
        }
        if self.address.login.database != 0 {
            connection.ask::<()>(cmd("SELECT").arg(self.address.login.database)).map_err(
                |failure| match failure {
                    Failure::Final(error) => {
                        error.context(format!("database {}", self.address.login.database)).into()
                    }
                    passing => passing,
                },
            )?;
        }
        Ok(connection)
    }

    fn greet_any(&self, timeout: Duration) -> Result<(Connection, Greeting), Failure> {
        if let Some(sentinels) = &self.sentinels {
            let primary = sentinels.primary(timeout)?;
            let greeted = self.greet(&primary, timeout);
            if !greeted.as_ref().is_ok_and(|(_, greeting)| greeting.is_primary) {
                sentinels.pass_over_who_named(&primary);
            }
            return greeted;
        }
        let cluster = self.known_members();
        for endpoint in &cluster {
            match self.greet(endpoint, timeout) {
                Ok(greeted) => return Ok(greeted),
                Err(_) => self.ask_last(endpoint),
            }
        }
        self.greet(&self.address.endpoint, timeout)
    }

    fn greet(
        &self,
        endpoint: &Endpoint,
        timeout: Duration,
    ) -> Result<(Connection, Greeting), Failure> {
        // With Sentinels, the URL's host is only their name for the primary.
        let url_host = match (&self.address.endpoint, &self.sentinels) {
            (Endpoint::Tcp { host, .. }, None) => Some(host.as_str()),
            _ => None,
        };
        let mut connection = self.dialer.dial(endpoint, url_host, &self.address.login, timeout)?;
        let mut hello: HashMap<String, Value> = match connection.ask(cmd("HELLO").arg(2)) {
            Err(Failure::Final(error)) if is_unknown_command(&error) => {
                return Err(too_old(endpoint, "has no HELLO command").into());
            }
            answer => answer?,
        };
        let mut field = |name: &str| {
            convert::<String>(hello.remove(name).unwrap_or(Value::Nil)).unwrap_or_default()
        };
        check_version(endpoint, &field("version"))?;
        let is_primary = !matches!(&*field("role"), "replica" | "slave");
        Ok((connection, Greeting { mode: field("mode"), is_primary }))
    }
}

fn check_version(endpoint: &Endpoint, version: &str) -> Result<()> {
    let mut numbers = version.split('.').map(|part| part.parse().unwrap_or(0));
    match (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0)) < OLDEST_VERSION {
        true => Err(too_old(endpoint, &format!("is version {}", Printable(version)))),
        false => Ok(()),
    }
}

fn too_old(endpoint: &Endpoint, fault: &str) -> Error {
    let (major, minor) = OLDEST_VERSION;
    Error::new(
        ErrorKind::Unsupported,
        format!("the server at {endpoint} {fault}: reverk needs Redis {major}.{minor} or later"),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_are_compared_as_numbers() {
        let check = |version| check_version(&Endpoint::Unix("/redis.sock".into()), version);
        for version in ["6.2.0", "6.10.1", "7.0.15", "10.0.0"] {
            assert!(check(version).is_ok(), "{version}");
        }
        let message = check("6.0.20").unwrap_err().to_string();
        assert!(
            message.ends_with("is version 6.0.20: reverk needs Redis 6.2 or later"),
            "{message}"
        );
    }
}
