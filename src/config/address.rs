//! Redis URLs. In a malformed one any part may be a password, so no error quotes it.

use std::fmt;
use std::path::PathBuf;

use percent_encoding::percent_decode_str;
use url::{Host, Url};

use super::login::Login;
use super::url_options;
use crate::error::{Error, Result};
use crate::text::Printable;

/// One place to connect to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Endpoint {
    Tcp { host: String, port: u16 },
    Unix(PathBuf),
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
                "REDIS_URL is not accepted ({reason}): expected \
                 redis://[user:password@]host[:port][/db], rediss://… or unix:///path, \
                 with any / ? # in the password percent-encoded"
            ))
        })
    }

    /// A bare `host:port` uses TLS as the server does.
    pub fn of_sentinel(text: &str, server: &Login) -> Result<Self> {
        let address = match text.contains("://") {
            true => parse(text, 26379),
            false => {
                let scheme = if server.tls { "rediss" } else { "redis" };
                parse(&format!("{scheme}://{text}"), 26379).map(|mut address| {
                    address.login.is_insecure |= server.is_insecure;
                    address
                })
            }
        };
        address.map_err(|reason| {
            Error::config(format!(
                "an item of REVERK_SENTINELS is not accepted ({reason}): expected host:port or \
                 redis://[user:password@]host:port, with any , / ? # in the password percent-encoded"
            ))
        })
    }
}

fn parse(text: &str, default_port: u16) -> Result<Address, String> {
    if text.starts_with(['"', '\'']) {
        return Err("it begins with a quotation mark".into());
    }
    let url = Url::parse(text).map_err(|error| error.to_string())?;
    let mut login = Login {
        tls: matches!(url.scheme(), "rediss" | "valkeys"),
        user: decoded(url.username()),
        password: url.password().and_then(decoded),
        ..Login::default()
    };
    if login.password.is_some() && has_escape_in_password(text) {
        login.hint = Some("a % in the URL's password begins an escape, and is itself written %25");
    }
    login.is_insecure = match url.fragment() {
        None => false,
        Some("insecure") => true,
        Some(_) => return Err("only insecure may follow a #".into()),
    };
    let endpoint = match url.scheme() {
        "redis" | "rediss" | "valkey" | "valkeys" => {
            let host = match url.host().ok_or("it has no host")? {
                Host::Ipv6(address) => address.to_string(),
                host => host.to_string(),
            };
            // With an @ in its value, a misplaced option reads as the user, and the rest as the host.
            let user = percent_decode_str(url.username()).decode_utf8_lossy();
            if host.contains(['=', '&', ',', ';'])
                || url.path().contains('=')
                || user.contains("password=")
            {
                return Err(MISPLACED_OPTION.into());
            }
            login.database = url_options::database(url.path().trim_matches('/'))?;
            Endpoint::Tcp { host, port: url.port().unwrap_or(default_port) }
        }
        "unix" | "redis+unix" if url.host().is_none() && url.path().len() > 1 => {
            if url.path().split_once(['&', ',', ';']).is_some_and(|(_, rest)| rest.contains('=')) {
                return Err(MISPLACED_OPTION.into());
            }
            Endpoint::Unix(percent_decode_str(url.path()).decode_utf8_lossy().into_owned().into())
        }
        "unix" | "redis+unix" => return Err("it has no absolute path".into()),
        _ => return Err("unknown scheme".into()),
    };
    url_options::apply(url.query().unwrap_or(""), &mut login)?;
    if login.tls && matches!(endpoint, Endpoint::Unix(_)) {
        return Err("a Unix socket has no TLS".into());
    }
    Ok(Address { endpoint, login })
}

const MISPLACED_OPTION: &str = "it may have only one host, and options must follow a ?";

fn decoded(part: &str) -> Option<Vec<u8>> {
    (!part.is_empty()).then(|| percent_decode_str(part).collect())
}

/// Judged by the text as typed, since parsing adds escapes of its own.
fn has_escape_in_password(text: &str) -> bool {
    text.rsplit_once('@').is_some_and(|(login, _)| login.contains('%'))
}

/// For `Debug`: only what was understood, and nothing of the login.
pub(super) fn masked(address: Result<Address>) -> String {
    let Ok(Address { endpoint, login }) = address else { return "***".to_owned() };
    let secret = if login.user.is_some() || login.password.is_some() { "***@" } else { "" };
    match (&endpoint, login.tls) {
        (Endpoint::Unix(_), _) => format!("unix://{endpoint}?db={}", login.database),
        (_, true) => format!("rediss://{secret}{endpoint}/{}", login.database),
        (_, false) => format!("redis://{secret}{endpoint}/{}", login.database),
    }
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
    use proptest::prelude::*;

    use super::*;
    use crate::config::Config;

    #[test]
    fn reads_every_part() {
        let address = Address::of_server(" rediss://ada:p%40ss@[::1]:7000/3 ").unwrap();
        assert_eq!(address.endpoint.to_string(), "[::1]:7000");
        assert_eq!(address.login.user.unwrap(), b"ada");
        assert_eq!(address.login.password.unwrap(), b"p@ss");
        assert_eq!(address.login.database, 3);
        assert!(address.login.tls && !address.login.is_insecure);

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
            "redis://user:12?hunter2=x@host",
            "redis://user:hunter2",
            "http://host?password=hunter2",
            "http://host?password=a@hunter2",
            "user:hunter2@host",
            "hunter2",
            "\"redis://:hunter2@host\"",
            "redis://host/0&password=hunter2",
            "redis://host&password=hunter2",
            "redis://host/hunter2",
            "redis://host?hunter2",
            "redis://host?password=a&hunter2=b",
            "host:6380,password=hunter2,ssl=True",
            "redis://host,password=hunter2",
            "unix:///redis.sock&password=hunter2",
        ] {
            let message = Address::of_server(url).err().expect(url).to_string();
            assert!(!message.contains("hunter2"), "{message}");
            assert!(message.contains("REDIS_URL"), "{message}");
            let shown = format!("{:?}", Config::new(url));
            assert!(!shown.contains("hunter2"), "{shown}");
        }
    }

    #[test]
    fn a_bare_sentinel_is_checked_as_the_server_is() {
        let server = Address::of_server("rediss://primary#insecure").unwrap().login;
        let sentinel = |text| Address::of_sentinel(text, &server).unwrap().login;
        assert!(sentinel("s1:26379").tls && sentinel("s1:26379").is_insecure);
        assert!(!sentinel("rediss://s1:26379").is_insecure);
    }

    proptest! {
        #![proptest_config(crate::seeded(4000))]

        #[test]
        fn a_password_that_was_not_escaped_is_never_shown(
            password in "[a1/?#@&=:,;%+ ]{0,4}hunter2[a1/?#@&=:,;%+ ]{0,4}",
            form in proptest::sample::select(&[
                "redis://:PW@host", "rediss://user:PW@host:1/2", "redis://host?password=PW",
                "redis://host/0&password=PW", "redis://host;password=PW", "unix:///s?password=PW",
            ][..]),
        ) {
            let url = form.replace("PW", &password);
            let shown = match Address::of_server(&url) {
                Ok(address) => address.endpoint.to_string(),
                Err(error) => error.to_string(),
            };
            prop_assert!(!shown.contains("hunter2"), "{url} gave {shown}");
        }
    }
}
