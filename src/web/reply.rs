//! Responses, and the reasons for not giving the one that was asked for.

use http::header::{self, HeaderName, HeaderValue};
use http::{Response, StatusCode};
use maud::Markup;

use super::link::Link;
use crate::{Error, ErrorKind};

pub(super) type Reply = Response<Vec<u8>>;
pub(super) type Answer = Result<Reply, Problem>;

const POLICY: &str = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; \
                      connect-src 'self'; form-action 'self'; base-uri 'none'; \
                      frame-ancestors 'none'";

pub(super) struct Problem {
    pub status: StatusCode,
    pub title: &'static str,
    pub detail: String,
}

impl Problem {
    pub fn new(status: StatusCode, title: &'static str, detail: impl Into<String>) -> Self {
        Self { status, title, detail: detail.into() }
    }

    pub fn bad_request(detail: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "That will not work", detail)
    }

    pub fn forbidden(detail: impl Into<String>) -> Self {
        Self::new(StatusCode::FORBIDDEN, "Not allowed", detail)
    }

    pub fn not_found(detail: impl Into<String>) -> Self {
        Self::new(StatusCode::NOT_FOUND, "Not found", detail)
    }

    /// For programs, and for callers who may not load the style sheet.
    pub fn into_text(self) -> Reply {
        let mut reply = text(self.status, format!("{}\n", self.detail));
        if self.status == StatusCode::UNAUTHORIZED {
            set(&mut reply, header::WWW_AUTHENTICATE, "Basic realm=\"reverk\", charset=\"UTF-8\"");
        } else if self.status == StatusCode::TOO_MANY_REQUESTS {
            set(&mut reply, header::RETRY_AFTER, "1");
        }
        reply
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        let (status, title) = match error.kind() {
            ErrorKind::Config | ErrorKind::InvalidJob => {
                return Self::bad_request(error.to_string());
            }
            ErrorKind::Unavailable | ErrorKind::OutcomeUnknown => {
                (StatusCode::SERVICE_UNAVAILABLE, "Redis cannot be reached")
            }
            _ => (StatusCode::BAD_GATEWAY, "Redis refused the request"),
        };
        Self::new(status, title, error.to_string())
    }
}

pub(super) fn content(status: StatusCode, kind: &'static str, body: impl Into<Vec<u8>>) -> Reply {
    let mut reply = Response::new(body.into());
    *reply.status_mut() = status;
    set(&mut reply, header::CONTENT_TYPE, kind);
    reply
}

pub(super) fn text(status: StatusCode, body: impl Into<Vec<u8>>) -> Reply {
    content(status, "text/plain; charset=utf-8", body)
}

pub(super) fn html(status: StatusCode, page: Markup) -> Reply {
    content(status, "text/html; charset=utf-8", page.into_string())
}

pub(super) fn with_status(status: StatusCode, page: Answer) -> Answer {
    let mut reply = page?;
    *reply.status_mut() = status;
    Ok(reply)
}

pub(super) fn see_other(link: &Link) -> Reply {
    let mut reply = text(StatusCode::SEE_OTHER, "");
    let location = HeaderValue::try_from(link.to_string()).expect("links are percent-encoded");
    reply.headers_mut().insert(header::LOCATION, location);
    reply
}

pub(super) fn set(reply: &mut Reply, name: HeaderName, value: &'static str) {
    reply.headers_mut().insert(name, HeaderValue::from_static(value));
}

pub(super) fn add_standard_headers(reply: &mut Reply) {
    set(reply, header::CONTENT_SECURITY_POLICY, POLICY);
    set(reply, header::X_CONTENT_TYPE_OPTIONS, "nosniff");
    // With `no-referrer`, browsers would send our own forms with `Origin: null`.
    set(reply, header::REFERRER_POLICY, "same-origin");
    let length = reply.body().len();
    let headers = reply.headers_mut();
    headers.insert(header::CONTENT_LENGTH, length.into());
    headers.entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
}
