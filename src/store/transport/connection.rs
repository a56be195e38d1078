//! One open connection, and what its errors mean.

use std::io::{self, Read, Write};
use std::time::{Duration, Instant};

use redis::{Cmd, FromRedisValue, Parser, ServerError, Value};

use super::socket::Socket;
use crate::config::{Credentials, Endpoint, Login, TlsFiles};
use crate::error::{Error, ErrorKind, Result};
use crate::text::Printable;

const LONGEST_TRUSTED_SILENCE: Duration = Duration::from_secs(10);

/// Why a request got no useful answer.
pub(super) enum Failure {
    /// Nothing happened, and a little later it may well work.
    Transient(Error),
    Final(Error),
}

impl Failure {
    pub fn into_error(self) -> Error {
        let (Self::Transient(error) | Self::Final(error)) = self;
        error
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Final(error)
    }
}

impl From<ServerError> for Failure {
    fn from(error: ServerError) -> Self {
        let text = format!("{} {}", error.code(), error.details().unwrap_or(""));
        let error_of = |kind, lead: &str| Error::new(kind, format!("{lead}: {}", Printable(&text)));
        // From inside a script, older servers put their own words before the code.
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| text.contains(phrase));
        let is_passing = matches!(
            error.code(),
            "LOADING"
                | "BUSY"
                | "MOVED"
                | "ASK"
                | "TRYAGAIN"
                | "CLUSTERDOWN"
                | "MASTERDOWN"
                | "NOREPLICAS"
        );
        if is_passing || says(&["READONLY You can", "max number of clients"]) {
            Self::Transient(error_of(ErrorKind::Unavailable, "Redis is not ready"))
        } else if says(&["OOM command not allowed"]) {
            Self::Final(error_of(ErrorKind::OutOfMemory, "Redis is out of memory"))
        } else if says(&["MISCONF"]) {
            Self::Final(error_of(
                ErrorKind::Unavailable,
                "Redis cannot save, so it takes no writes",
            ))
        } else if says(&["CROSSSLOT", "a non local key", "not hash to the same slot"]) {
            Self::Final(splits_keys(&Printable(&text).to_string()))
        } else if error.code() == "NOAUTH" {
            Self::Final(Error::new(
                ErrorKind::Auth,
                "Redis requires authentication (NOAUTH): give the password, as in redis://:password@host",
            ))
        } else if says(&["NOPERM", "ACL failure", "The user executing the script"]) {
            Self::Final(error_of(ErrorKind::Auth, "the Redis user lacks a permission"))
        } else {
            Self::Final(error_of(ErrorKind::Redis, "Redis refused"))
        }
    }
}

pub(super) fn splits_keys(evidence: &str) -> Error {
    Error::config(format!(
        "the server spreads keys over shards ({evidence}), and all of reverk's must share one: \
         use a namespace in braces, such as REVERK_NAMESPACE={{app}}"
    ))
}

trait Wire: Read + Write + Send {}
impl<T: Read + Write + Send> Wire for T {}

/// Opens connections, with TLS where a login asks for it.
pub(super) struct Dialer {
    #[cfg(feature = "tls")]
    tls: Option<super::tls::Tls>,
}

impl Dialer {
    #[cfg(feature = "tls")]
    pub fn new(tls: Option<&TlsFiles>) -> Result<Self> {
        Ok(Self { tls: tls.map(super::tls::Tls::new).transpose()? })
    }

    #[cfg(not(feature = "tls"))]
    pub fn new(tls: Option<&TlsFiles>) -> Result<Self> {
        match tls {
            Some(_) => Err(Error::config(
                "a rediss:// URL needs reverk's `tls` feature, which this build lacks",
            )),
            None => Ok(Self {}),
        }
    }

    /// Connects and logs in. A certificate for `url_host` does as well as one for the endpoint.
    pub fn dial(
        &self,
        endpoint: &Endpoint,
        #[cfg_attr(not(feature = "tls"), allow(unused_variables))] url_host: Option<&str>,
        login: &Login,
        timeout: Duration,
    ) -> Result<Connection, Failure> {
        let credentials = login.credentials()?;
        let socket =
            Socket::connect(endpoint, timeout).map_err(|error| unreachable(endpoint, &error))?;
        let wire: Box<dyn Wire> = match endpoint {
            #[cfg(feature = "tls")]
            Endpoint::Tcp { host, .. } if login.tls => {
                let secured = self
                    .tls
                    .iter()
                    .map(|tls| tls.wrap(host, url_host, login.is_insecure, socket.clone()))
                    .next();
                let secured = secured.unwrap_or_else(|| Err(io::Error::other("TLS is not set up")));
                Box::new(secured.map_err(|error| {
                    unreachable(endpoint, &error).context("the TLS handshake failed")
                })?)
            }
            _ => Box::new(socket.clone()),
        };
        let mut connection = Connection {
            endpoint: endpoint.clone(),
            socket,
            wire,
            parser: Parser::new(),
            timeout,
            used_at: Instant::now(),
        };
        if let Some(credentials) = credentials {
            connection.log_in(&credentials, login)?;
        }
        Ok(connection)
    }
}

pub(super) struct Connection {
    pub endpoint: Endpoint,
    pub socket: Socket,
    wire: Box<dyn Wire>,
    parser: Parser,
    timeout: Duration,
    used_at: Instant,
}

impl Connection {
    /// Sends one packed command. After an error the connection is out of step, and must be dropped.
    pub fn round_trip(&mut self, packed: &[u8], timeout: Duration) -> io::Result<Value> {
        self.write(packed)?;
        Ok(self.read_replies(1, timeout)?.pop().unwrap_or(Value::Nil))
    }

    pub fn write(&mut self, packed: &[u8]) -> io::Result<()> {
        self.wire.write_all(packed)?;
        self.wire.flush()
    }

    pub fn read_replies(&mut self, commands: usize, timeout: Duration) -> io::Result<Vec<Value>> {
        if timeout != self.timeout {
            self.socket.set_read_timeout(timeout)?;
            self.timeout = timeout;
        }
        let replies = (0..commands).map(|_| self.read()).collect::<io::Result<_>>()?;
        self.used_at = Instant::now();
        Ok(replies)
    }

    /// Reads and ignores whatever comes, so the connection is out of step from here on.
    pub fn stays_open(&mut self, wait: Duration) -> bool {
        let read = self.socket.set_read_timeout(wait).and_then(|()| self.wire.read(&mut [0; 4096]));
        match read {
            Ok(bytes) => bytes > 0,
            Err(error) => {
                matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::TimedOut)
            }
        }
    }

    /// Whether a request sent now can expect an answer. A proxy that heeds no keepalives may have
    /// forgotten an idle connection without closing it, which only a question shows.
    pub fn is_sound(&mut self, timeout: Duration) -> bool {
        let is_recent = self.used_at.elapsed() < (timeout * 3).min(LONGEST_TRUSTED_SILENCE);
        self.socket.is_sound()
            && (is_recent
                || self.round_trip(&redis::cmd("TIME").get_packed_command(), timeout / 10).is_ok())
    }

    fn read(&mut self) -> io::Result<Value> {
        self.parser.parse_value(&mut self.wire).map_err(|error| match error {
            _ if error.is_timeout() => io::ErrorKind::TimedOut.into(),
            _ if error.is_io_error() => io::Error::other(error),
            _ => io::Error::other("the answer is not in Redis's protocol"),
        })
    }

    /// For commands that change nothing, while the connection is being set up.
    pub fn ask<T: FromRedisValue>(&mut self, command: &Cmd) -> Result<T, Failure> {
        match self.round_trip(&command.get_packed_command(), self.timeout) {
            Ok(reply) => answer(reply),
            Err(error) => Err(unreachable(&self.endpoint, &error).into()),
        }
    }

    /// As `ask`, for many commands in one round trip. After an error the connection must be dropped.
    pub fn ask_each<T: FromRedisValue>(&mut self, commands: &[Cmd]) -> Result<Vec<T>, Failure> {
        let packed: Vec<_> = commands.iter().flat_map(Cmd::get_packed_command).collect();
        let sent = self.write(&packed);
        let replies = sent.and_then(|()| commands.iter().map(|_| self.read()).collect());
        let replies: Vec<_> = replies.map_err(|error| unreachable(&self.endpoint, &error))?;
        replies.into_iter().map(answer).collect()
    }

    fn log_in(&mut self, credentials: &Credentials, login: &Login) -> Result<(), Failure> {
        let Credentials { user, password } = credentials;
        match self.ask::<()>(redis::cmd("AUTH").arg(user).arg(&password[..])) {
            // The server's own words are left out, since some servers repeat the arguments.
            Err(Failure::Final(error)) if error.kind() != ErrorKind::Unavailable => {
                let cause = match error.to_string().contains("without any password") {
                    true => "a password was given, and the server has none".to_owned(),
                    false => login.explain_refusal(),
                };
                let message = format!("authentication failed at {}: {cause}", self.endpoint);
                Err(Error::new(ErrorKind::Auth, message).into())
            }
            result => result,
        }
    }
}

fn answer<T: FromRedisValue>(reply: Value) -> Result<T, Failure> {
    match reply {
        Value::ServerError(error) => Err(error.into()),
        value => Ok(convert(value)?),
    }
}

pub(crate) fn convert<T: FromRedisValue>(value: Value) -> Result<T> {
    T::from_redis_value(value).map_err(|error| {
        Error::new(
            ErrorKind::Redis,
            format!("unexpected answer from Redis: {}", Printable(&error.to_string())),
        )
    })
}

pub(super) fn unreachable(endpoint: &Endpoint, error: &io::Error) -> Error {
    Error::new(
        ErrorKind::Unavailable,
        format!("cannot reach Redis at {endpoint}: {}", describe(error)),
    )
}

pub(super) fn describe(error: &io::Error) -> String {
    match error.kind() {
        io::ErrorKind::WouldBlock | io::ErrorKind::TimedOut => "timed out".to_owned(),
        _ => error.to_string(),
    }
}
