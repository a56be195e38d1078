//! The head of a request and the bytes of a response, as RFC 9110 and RFC 9112 have them.

use http::header::{CONTENT_LENGTH, CONTENT_TYPE, HOST, TRANSFER_ENCODING};
use http::uri::Authority;
use http::{HeaderValue, Request, Response, StatusCode, Version};
use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimePrinter;

const MAX_HEAD_BYTES: usize = 32 << 10;
const MAX_HEADERS: usize = 100;
const MAX_BODY_BYTES: usize = 64 << 10;
const METHODS: [&str; 9] =
    ["GET", "HEAD", "POST", "PUT", "DELETE", "CONNECT", "OPTIONS", "TRACE", "PATCH"];

pub type Incoming = Request<Vec<u8>>;

pub struct Refusal(pub StatusCode, pub String);

/// The request without its body, and how many bytes it took, once they have all come.
pub fn parse_head(received: &[u8]) -> Result<Option<(Incoming, usize)>, Refusal> {
    let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
    let mut head = httparse::Request::new(&mut headers);
    let length = match head.parse(&received[..received.len().min(MAX_HEAD_BYTES)]) {
        Ok(httparse::Status::Complete(length)) => length,
        Ok(httparse::Status::Partial) if received.len() < MAX_HEAD_BYTES => return Ok(None),
        Ok(httparse::Status::Partial) if head.path.is_none() => {
            let reason = format!("The request's address is over {MAX_HEAD_BYTES} bytes.");
            return Err(Refusal(StatusCode::URI_TOO_LONG, reason));
        }
        Ok(httparse::Status::Partial) | Err(httparse::Error::TooManyHeaders) => {
            let reason = format!(
                "The request has over {MAX_HEADERS} headers, or over {MAX_HEAD_BYTES} bytes of them."
            );
            return Err(Refusal(StatusCode::REQUEST_HEADER_FIELDS_TOO_LARGE, reason));
        }
        Err(error) => return Err(malformed(error)),
    };
    let method = head.method.filter(|method| METHODS.contains(method)).ok_or_else(|| {
        Refusal(StatusCode::NOT_IMPLEMENTED, "The request's method is not known.".to_owned())
    })?;
    let version = if head.version == Some(0) { Version::HTTP_10 } else { Version::HTTP_11 };
    let mut request =
        Request::builder().method(method).uri(head.path.unwrap_or_default()).version(version);
    for header in head.headers {
        request = request.header(header.name, header.value);
    }
    let mut request = request.body(Vec::new()).map_err(malformed)?;
    settle_host(&mut request)?;
    Ok(Some((request, length)))
}

/// Leaves no doubt about the host, or a proxy and the dashboard might each go by another.
fn settle_host(request: &mut Incoming) -> Result<(), Refusal> {
    let is_valid = |host: &HeaderValue| {
        Authority::try_from(host.as_bytes()).is_ok_and(|host| !host.as_str().contains('@'))
    };
    match Vec::from_iter(request.headers().get_all(HOST))[..] {
        [] if request.version() == Version::HTTP_10 => {}
        [host] if host.is_empty() || is_valid(host) => {}
        _ => return Err(malformed("expected one valid Host header")),
    }
    // A whole URL in the request line overrules the header.
    if let Some(authority) = request.uri().authority() {
        let host = HeaderValue::from_str(authority.as_str()).ok().filter(is_valid);
        request.headers_mut().insert(HOST, host.ok_or_else(|| malformed("invalid host"))?);
    }
    Ok(())
}

pub fn body_length(request: &Incoming) -> Result<usize, Refusal> {
    if let Some(codings) = request.headers().get_all(TRANSFER_ENCODING).iter().next_back() {
        if !codings.as_bytes().to_ascii_lowercase().ends_with(b"chunked") {
            return Err(malformed("invalid Transfer-Encoding"));
        }
        let reason = "A request's body must have a Content-Length.".to_owned();
        return Err(Refusal(StatusCode::LENGTH_REQUIRED, reason));
    }
    let length = match Vec::from_iter(request.headers().get_all(CONTENT_LENGTH))[..] {
        [] => Some(0),
        // `parse` alone would take a plus sign.
        [length] if length.as_bytes().iter().all(u8::is_ascii_digit) => {
            length.to_str().ok().and_then(|text| text.parse().ok())
        }
        _ => None,
    };
    match length.ok_or_else(|| malformed("invalid Content-Length"))? {
        length @ ..=MAX_BODY_BYTES => Ok(length),
        _ => {
            let reason = format!("The request's body is over {MAX_BODY_BYTES} bytes.");
            Err(Refusal(StatusCode::PAYLOAD_TOO_LARGE, reason))
        }
    }
}

fn malformed(cause: impl std::fmt::Display) -> Refusal {
    Refusal(StatusCode::BAD_REQUEST, format!("The request is not valid HTTP: {cause}."))
}

impl Refusal {
    /// `received` is as much of the request as has come.
    pub fn into_response(self, received: &[u8]) -> Response<Vec<u8>> {
        let body = format!("{}\n", self.1).into_bytes();
        let response = Response::builder()
            .status(self.0)
            .header(CONTENT_TYPE, "text/plain; charset=utf-8")
            .header(CONTENT_LENGTH, body.len());
        let is_head = received.trim_ascii_start().starts_with(b"HEAD ");
        response.body(if is_head { Vec::new() } else { body }).expect("the headers are valid")
    }
}

pub fn encode(response: &Response<Vec<u8>>) -> Vec<u8> {
    let mut bytes = format!("HTTP/1.1 {}\r\nconnection: close\r\n", response.status()).into_bytes();
    if let Ok(date) = DateTimePrinter::new().timestamp_to_rfc9110_string(&Timestamp::now()) {
        bytes.extend(format!("date: {date}\r\n").into_bytes());
    }
    for (name, value) in response.headers() {
        bytes.extend([name.as_ref(), b": ".as_slice(), value.as_bytes(), b"\r\n"].concat());
    }
    bytes.extend_from_slice(b"\r\n");
    bytes.extend_from_slice(response.body());
    bytes
}
