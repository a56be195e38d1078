//! Who may ask: the host name, the password, and the site that a change comes from.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::thread;
use std::time::Instant;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::header::{AUTHORIZATION, HOST, ORIGIN, REFERER};
use http::{Request, StatusCode};
use subtle::ConstantTimeEq;
use url::Url;

use super::format::clip;
use super::guesses::Guesses;
use super::reply::Problem;

#[derive(Clone, Default)]
pub(super) struct Guard {
    password: Option<String>,
    hosts: Vec<String>,
    guesses: Arc<Guesses>,
}

impl Guard {
    pub fn set_password(&mut self, password: String) {
        self.password = Some(password);
    }

    pub fn allow_host(&mut self, host: &str) {
        // People paste whole URLs.
        let host = host.split_once("://").map_or(host, |(_, rest)| rest).trim();
        self.hosts.push(host_name(host.split('/').next().unwrap_or(host)));
    }

    /// Stops DNS rebinding, which needs a name that the attacker controls: never an address.
    pub fn check_host<B>(&self, request: &Request<B>) -> Result<(), Problem> {
        let name = authority(request).map(host_name);
        let name = name.ok_or_else(|| Problem::bad_request("The request has no Host header."))?;
        if name == "localhost"
            || name.ends_with(".localhost")
            || name.parse::<IpAddr>().is_ok()
            || self.hosts.iter().any(|allowed| allowed == "*" || *allowed == name)
        {
            return Ok(());
        }
        let name = clip(&name, 255);
        Err(Problem::forbidden(format!(
            "The host name \"{name}\" is not allowed. If it is yours, start `reverk web` with \
             `--allow-host {name}`, or call `Dashboard::allow_host`."
        )))
    }

    pub fn check_password<B>(&self, request: &Request<B>) -> Result<(), Problem> {
        let refusal = match (&self.password, offered_password(request)) {
            (None, _) => return Ok(()),
            (Some(password), _) if password.is_empty() => {
                "The dashboard was given an empty password, so it admits nobody."
            }
            (Some(password), Some(offered)) if self.admits(request, password, &offered)? => {
                return Ok(());
            }
            _ => "The dashboard needs its password. Any user name will do.",
        };
        Err(Problem::new(StatusCode::UNAUTHORIZED, "Password needed", refusal))
    }

    fn admits<B>(
        &self,
        request: &Request<B>,
        password: &str,
        offered: &[u8],
    ) -> Result<bool, Problem> {
        let client = request.extensions().get::<SocketAddr>().map(SocketAddr::ip);
        let is_right = password.as_bytes().ct_eq(offered).into();
        let wait = self.guesses.take_turn(client, is_right, Instant::now()).ok_or_else(|| {
            let detail = "Too many wrong passwords were tried. Try again in a second.";
            Problem::new(StatusCode::TOO_MANY_REQUESTS, "Too many guesses", detail)
        })?;
        if !is_right {
            let from = client.map_or_else(String::new, |client| format!(" from {client}"));
            log::warn!("the dashboard refused a wrong password{from}");
        }
        thread::sleep(wait);
        Ok(is_right)
    }
}

/// Browsers say where a request comes from, and pages cannot forge it. A request that does not say
/// is a script's, which carries nobody else's credentials.
pub(super) fn check_same_origin<B>(request: &Request<B>) -> Result<(), Problem> {
    let headers = request.headers();
    let is_ours =
        match (headers.get("sec-fetch-site"), headers.get(ORIGIN).or(headers.get(REFERER))) {
            (Some(site), _) => site == "same-origin" || site == "none",
            (None, Some(source)) => {
                let source = source.to_str().ok().zip(authority(request));
                source.is_some_and(|(source, authority)| is_at(source, authority))
            }
            (None, None) => true,
        };
    is_ours.then_some(()).ok_or_else(|| {
        Problem::forbidden(
            "The request came from another site, so nothing was changed. If the dashboard is \
             behind a proxy, the proxy must pass on the Host header.",
        )
    })
}

fn is_at(url: &str, authority: &str) -> bool {
    Url::parse(url).is_ok_and(|url| {
        let ours = Url::parse(&format!("{}://{authority}", url.scheme()));
        ours.is_ok_and(|ours| ours.origin() == url.origin())
    })
}

/// HTTP/2 has the host in the URI instead of a header.
fn authority<B>(request: &Request<B>) -> Option<&str> {
    match request.headers().get(HOST) {
        Some(host) => host.to_str().ok(),
        None => request.uri().authority().map(|authority| authority.as_str()),
    }
}

fn host_name(authority: &str) -> String {
    let name = match authority.strip_prefix('[') {
        Some(address) => address.split(']').next(),
        None => authority.split(':').next(),
    };
    name.unwrap_or(authority).trim_end_matches('.').to_ascii_lowercase()
}

fn offered_password<B>(request: &Request<B>) -> Option<Vec<u8>> {
    let (scheme, encoded) = request.headers().get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    let mut pair = STANDARD.decode(encoded.trim()).ok()?;
    let colon = pair.iter().position(|&byte| byte == b':')?;
    scheme.eq_ignore_ascii_case("basic").then(|| pair.split_off(colon + 1))
}
