//! Redis URLs, read without ever repeating a password.

use std::fmt;
use std::path::PathBuf;

use percent_encoding::percent_decode_str;
use url::{Host, Url};

use crate::error::{Error, Result};
use crate::text::Printable;

/// One place to connect to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Endpoint {
    Tcp { host: String, port: u16 },
    Unix(PathBuf),
}

/// How to present ourselves once connected.
#[derive(Clone, Default)]
pub(crate) struct Login {
    pub tls: bool,
    pub user: Option<Vec<u8>>,
    pub password: Option<Vec<u8>>,
    pub database: u32,
}

#[derive(Clone)]
pub(crate) struct Address {
    pub endpoint: Endpoint,
    pub login: Login,
}

impl Address {
    pub fn of_server(url: &str) -> Result<Self> {
        parse(url.trim(), 6379).map_err(|reason| {
            Error::config(format!(
                "REDIS_URL \"{}\" is not accepted ({reason}): expected \
                 redis://[user:password@]host[:port][/db], rediss://… or unix:///path, \
                 with any / ? # in the password percent-encoded",
                masked(url)
            ))
        })
    }

    /// A bare `host:port` uses TLS when the server does.
    pub fn of_sentinel(text: &str, tls: bool) -> Result<Self> {
        let url = match (text.contains("://"), tls) {
            (true, _) => text.to_owned(),
            (false, true) => format!("rediss://{text}"),
            (false, false) => format!("redis://{text}"),
        };
        parse(&url, 26379).map_err(|reason| {
            Error::config(format!(
                "REVERK_SENTINELS item \"{}\" is not accepted ({reason}): expected host:port or \
                 redis://[user:password@]host:port",
                masked(text)
            ))
        })
    }
}

fn parse(text: &str, default_port: u16) -> Result<Address, String> {
    let url = Url::parse(text).map_err(|error| error.to_string())?;
    if url.fragment().is_some() {
        return Err("it has a #".into());
    }
    let mut login = Login {
        tls: matches!(url.scheme(), "rediss" | "valkeys"),
        user: decoded(url.username()),
        password: url.password().and_then(decoded),
        database: 0,
    };
    let endpoint = match url.scheme() {
        "redis" | "rediss" | "valkey" | "valkeys" => {
            login.database = database(url.path().trim_matches('/'))?;
            let host = match url.host().ok_or("it has no host")? {
                Host::Ipv6(address) => address.to_string(),
                host => host.to_string(),
            };
            Endpoint::Tcp { host, port: url.port().unwrap_or(default_port) }
        }
        "unix" | "redis+unix" if url.host().is_none() && url.path().len() > 1 => {
            Endpoint::Unix(percent_decode_str(url.path()).decode_utf8_lossy().into_owned().into())
        }
        "unix" | "redis+unix" => return Err("it has no absolute path".into()),
        _ => return Err("unknown scheme".into()),
    };
    for (name, value) in url.query_pairs() {
        match &*name {
            "db" => login.database = database(&value)?,
            "user" | "username" => login.user = Some(value.as_bytes().to_vec()),
            "pass" | "password" => login.password = Some(value.as_bytes().to_vec()),
            _ => return Err("only db, user and password may follow the ?".into()),
        }
    }
    Ok(Address { endpoint, login })
}

fn decoded(part: &str) -> Option<Vec<u8>> {
    (!part.is_empty()).then(|| percent_decode_str(part).collect())
}

fn database(text: &str) -> Result<u32, &'static str> {
    match text {
        "" => Ok(0),
        number => number.parse().map_err(|_| "the database is not a number"),
    }
}

/// The URL without anything that may be a password, even when it is malformed.
pub(super) fn masked(url: &str) -> String {
    let (scheme, rest) = url.split_at(url.find("://").map_or(0, |at| at + 3));
    let (login, rest) = match rest.rsplit_once('@') {
        // The @ may belong to a password in the query.
        Some((before, _)) if before.contains('?') => ("***", ""),
        Some((_, after)) => ("***@", after),
        None => ("", rest),
    };
    let (place, query) = rest.split_once('?').map_or((rest, ""), |(place, _)| (place, "?***"));
    let host_end = place.rfind(']').unwrap_or(0);
    let is_port =
        |text: &str| text.split('/').next().is_some_and(|port| port.parse::<u16>().is_ok());
    let shown = match place[host_end..].split_once(':') {
        // With the @ forgotten, the password stands where the port should.
        Some((host, port)) if login.is_empty() && !is_port(port) => {
            format!("{scheme}{}{host}:***", &place[..host_end])
        }
        _ => format!("{scheme}{login}{place}{query}"),
    };
    Printable(&shown).to_string()
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tcp { host, port } if host.contains(':') => write!(f, "[{host}]:{port}"),
            Self::Tcp { host, port } => write!(f, "{}:{port}", Printable(host)),
            Self::Unix(path) => write!(f, "{}", Printable(&path.to_string_lossy())),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_every_part() {
        let address = Address::of_server(" rediss://ada:p%40ss@[::1]:7000/3 ").unwrap();
        assert_eq!(address.endpoint.to_string(), "[::1]:7000");
        assert_eq!(address.login.user.unwrap(), b"ada");
        assert_eq!(address.login.password.unwrap(), b"p@ss");
        assert_eq!(address.login.database, 3);
        assert!(address.login.tls);

        let address = Address::of_server("unix:///run/redis.sock?db=2&password=x").unwrap();
        assert_eq!(address.endpoint, Endpoint::Unix("/run/redis.sock".into()));
        assert_eq!(address.login.database, 2);
    }

    #[test]
    fn a_malformed_url_keeps_its_password() {
        for url in [
            "redis://:hunter2@host:port",
            "redis://user:12/hunter2@host",
            "redis://user:12#hunter2@host",
            "redis://user:12?hunter2@host",
            "redis://user:hunter2",
            "http://host?password=hunter2",
            "http://host?password=a@hunter2",
            "user:hunter2@host",
        ] {
            let message = Address::of_server(url).err().expect(url).to_string();
            assert!(!message.contains("hunter2"), "{message}");
            assert!(message.contains("REDIS_URL"), "{message}");
        }
    }
}
