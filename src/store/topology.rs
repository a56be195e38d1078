//! Finds the one server that takes our writes: the given one, a Sentinel's primary, or the owner
//! of our Cluster slot.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use redis::{Value, cmd};

use super::connection::{Connection, Dialer, Setback, convert};
use crate::config::{Address, Config, Endpoint, TlsFiles};
use crate::error::{Error, ErrorKind, Result};
use crate::text::Printable;

const OLDEST_VERSION: (u32, u32) = (6, 2);
/// A primary that has been replaced still takes writes for a while, and then loses them.
const SENTINEL_RECHECK: Duration = Duration::from_millis(500);

pub(super) struct Topology {
    address: Address,
    dialer: Dialer,
    anchor: String,
    sentinels: Vec<Address>,
    known: Mutex<Known>,
}

/// What earlier connections have taught us.
#[derive(Default)]
struct Known {
    /// The Sentinel that answered last.
    sentinel: usize,
    primary: Option<(Endpoint, Instant)>,
    /// Our slot's owner first.
    cluster: Vec<Endpoint>,
}

struct Greeting {
    mode: String,
    is_primary: bool,
}

impl Topology {
    pub fn new(config: &Config, anchor: &str) -> Result<Self> {
        let address = Address::of_server(&config.url)?;
        let sentinels =
            config.sentinels.iter().map(|text| Address::of_sentinel(text, address.login.tls));
        let sentinels = sentinels.collect::<Result<Vec<_>>>()?;
        let uses_tls = address.login.tls || sentinels.iter().any(|sentinel| sentinel.login.tls);
        if !uses_tls && config.tls != TlsFiles::default() {
            return Err(Error::config(
                "a REVERK_TLS_* file is set, but REDIS_URL would connect without TLS: start it with rediss://",
            ));
        }
        let dialer = Dialer::new(uses_tls.then_some(&config.tls))?;
        Ok(Self { address, dialer, anchor: anchor.to_owned(), sentinels, known: Mutex::default() })
    }

    pub fn connect(&self, timeout: Duration) -> Result<Connection, Setback> {
        self.find_primary(timeout).map_err(|setback| {
            let known = self.known.lock();
            let can_fail_over = known.primary.is_some() || !known.cluster.is_empty();
            match setback {
                Setback::Final(error) if can_fail_over && error.is_lost_contact() => {
                    Setback::Passing(error)
                }
                setback => setback,
            }
        })
    }

    /// Whether the Sentinels now name another primary than this connection's.
    pub fn has_moved_from(&self, endpoint: &Endpoint) -> bool {
        if self.sentinels.is_empty() {
            return false;
        }
        let is_our_turn = self.known.lock().primary.as_mut().is_some_and(|(_, asked)| {
            let is_due = asked.elapsed() >= SENTINEL_RECHECK;
            if is_due {
                *asked = Instant::now();
            }
            is_due
        });
        if is_our_turn && self.ask_sentinels(SENTINEL_RECHECK / 2).is_err() {
            // Without Sentinels the primary stays where it is, so spare the next callers the wait.
            let mut known = self.known.lock();
            known
                .primary
                .iter_mut()
                .for_each(|(_, asked)| *asked = Instant::now() + 10 * SENTINEL_RECHECK);
        }
        self.known.lock().primary.as_ref().is_some_and(|(primary, _)| primary != endpoint)
    }

    fn find_primary(&self, timeout: Duration) -> Result<Connection, Setback> {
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
            return Err(Setback::Passing(Error::new(ErrorKind::Unavailable, message)));
        }
        if self.address.login.database != 0 {
            connection.ask::<()>(cmd("SELECT").arg(self.address.login.database)).map_err(
                |setback| match setback {
                    Setback::Final(error) => {
                        error.context(format!("database {}", self.address.login.database)).into()
                    }
                    passing => passing,
                },
            )?;
        }
        Ok(connection)
    }

    fn greet_any(&self, timeout: Duration) -> Result<(Connection, Greeting), Setback> {
        if !self.sentinels.is_empty() {
            let known = self.known.lock().primary.clone().map(|(primary, _)| primary);
            let primary = self.ask_sentinels(timeout).or_else(|error| known.ok_or(error))?;
            return self.greet(&primary, timeout);
        }
        let cluster = self.known.lock().cluster.clone();
        for endpoint in &cluster {
            match self.greet(endpoint, timeout) {
                Ok(greeted) => return Ok(greeted),
                Err(_) => self.ask_last(endpoint),
            }
        }
        self.greet(&self.address.endpoint, timeout)
    }

    /// A member that is dead, cut off or no longer in the Cluster must not hide the others.
    fn ask_last(&self, member: &Endpoint) {
        self.known.lock().cluster.sort_by_key(|node| node == member);
    }

    fn greet(
        &self,
        endpoint: &Endpoint,
        timeout: Duration,
    ) -> Result<(Connection, Greeting), Setback> {
        let mut connection = self.dialer.dial(endpoint, &self.address.login, timeout)?;
        let mut hello: HashMap<String, Value> = match connection.ask(cmd("HELLO").arg(2)) {
            Err(Setback::Final(error)) if is_unknown_command(&error) => {
                return Err(too_old(endpoint, "has no HELLO command").into());
            }
            answer => answer?,
        };
        let mut field = |name: &str| {
            convert::<String>(hello.remove(name).unwrap_or(Value::Nil)).unwrap_or_default()
        };
        check_version(endpoint, &field("version"))?;
        Ok((connection, Greeting { mode: field("mode"), is_primary: field("role") != "replica" }))
    }

    fn ask_sentinels(&self, timeout: Duration) -> Result<Endpoint> {
        let Endpoint::Tcp { host: name, .. } = &self.address.endpoint else {
            return Err(Error::config(
                "with Sentinels, REDIS_URL must be redis://NAME, naming the primary",
            ));
        };
        let first = self.known.lock().sentinel;
        let mut failure = Error::new(ErrorKind::Unavailable, "none is listed");
        for index in (first..self.sentinels.len()).chain(0..first) {
            match self.ask_sentinel(&self.sentinels[index], name, timeout) {
                Ok(primary) => {
                    let mut known = self.known.lock();
                    (known.sentinel, known.primary) =
                        (index, Some((primary.clone(), Instant::now())));
                    return Ok(primary);
                }
                // A mistake in the settings is worth more to the reader than a Sentinel that is down.
                Err(error) if failure.is_lost_contact() => failure = error,
                Err(_) => {}
            }
        }
        Err(failure.context("no Sentinel named the primary"))
    }

    fn ask_sentinel(&self, sentinel: &Address, name: &str, timeout: Duration) -> Result<Endpoint> {
        let Address { endpoint, login } = sentinel;
        let mut connection =
            self.dialer.dial(endpoint, login, timeout).map_err(Setback::into_error)?;
        let answer = connection.ask(cmd("SENTINEL").arg("get-master-addr-by-name").arg(name));
        match answer.map_err(Setback::into_error) {
            Ok(Some((host, port))) => Ok(Endpoint::Tcp { host, port }),
            Ok(None) => Err(Error::config(format!(
                "{endpoint} knows no primary named \"{name}\", the host of REDIS_URL"
            ))),
            Err(error) if is_unknown_command(&error) => {
                Err(Error::config(format!("{endpoint}, in REVERK_SENTINELS, is not a Sentinel")))
            }
            Err(error) if error.is_lost_contact() => Err(error),
            Err(error) => Err(error.context(format!("{endpoint}, in REVERK_SENTINELS"))),
        }
    }

    fn slot_owner(&self, connection: &mut Connection) -> Result<Endpoint, Setback> {
        let tag = self.anchor.split_once('{').and_then(|(_, rest)| rest.split_once('}'));
        if tag.is_none_or(|(tag, _)| tag.is_empty()) {
            return Err(Error::config(format!(
                "{} is part of a Redis Cluster, where all of reverk's keys must share a slot: \
                 use a namespace in braces, such as REVERK_NAMESPACE={{app}}",
                connection.endpoint
            ))
            .into());
        }
        // A member that is cut off from the rest still lists the slots as they once were.
        if let Err(Setback::Passing(error)) = connection.ask::<()>(cmd("EXISTS").arg(&self.anchor))
            && error.to_string().contains("CLUSTERDOWN")
        {
            return Err(Setback::Passing(error));
        }
        let slot: u16 = connection.ask(cmd("CLUSTER").arg("KEYSLOT").arg(&self.anchor))?;
        let ranges: Vec<Vec<Value>> = connection.ask(cmd("CLUSTER").arg("SLOTS"))?;
        let (mut owner, mut nodes) = (None, Vec::new());
        for range in ranges {
            let [first, last, members @ ..] = &range[..] else { continue };
            let members: Vec<_> = members
                .iter()
                .filter_map(|member| member_endpoint(member, &connection.endpoint))
                .collect();
            if (convert(first.clone())?..=convert(last.clone())?).contains(&slot) {
                owner = members.first().cloned();
            }
            for member in members {
                if !nodes.contains(&member) {
                    nodes.push(member);
                }
            }
        }
        let Some(owner) = owner else {
            let message = format!("no node of the Cluster serves slot {slot}");
            return Err(Setback::Passing(Error::new(ErrorKind::Unavailable, message)));
        };
        nodes.sort_by_key(|node| *node != owner);
        self.known.lock().cluster = nodes;
        Ok(owner)
    }
}

/// A member of CLUSTER SLOTS. One without a host is on the host that we asked.
fn member_endpoint(member: &Value, asked: &Endpoint) -> Option<Endpoint> {
    let [host, port, ..] = member.as_sequence()? else { return None };
    let host = match (convert::<Option<String>>(host.clone()).ok()?, asked) {
        (Some(host), _) if !host.is_empty() => host,
        (_, Endpoint::Tcp { host, .. }) => host.clone(),
        (_, Endpoint::Unix(_)) => return Some(asked.clone()),
    };
    Some(Endpoint::Tcp { host, port: convert(port.clone()).ok()? })
}

fn is_unknown_command(error: &Error) -> bool {
    error.to_string().contains("unknown command")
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
