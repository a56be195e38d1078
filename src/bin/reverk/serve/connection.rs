//! One HTTP/1.1 request and its response.
//!
//! A timeout on each read would let a client that trickles bytes keep its thread for ever. So each
//! phase has one deadline, and a connection carries one request, so that an idle browser holds
//! nothing.
//!
//! httparse does the parsing. The servers that need no async runtime break the documented limits,
//! which `tests/web/server.rs` holds: oxhttp refuses headers over 8 KiB and times each read, not the
//! request, and tiny_http and rouille put no bound on headers.

use std::io::{self, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpStream};
use std::time::{Duration, Instant};

use http::header::EXPECT;
use http::{StatusCode, Version};
use parking_lot::Mutex;
use reverk::web::Dashboard;

use super::message::{self, Incoming, Refusal};

const READ_TIME: Duration = Duration::from_secs(5);
const WRITE_TIME: Duration = Duration::from_secs(30);
const CLOSE_TIME: Duration = Duration::from_secs(1);

pub struct Connection {
    stream: TcpStream,
    peer: SocketAddr,
    /// Since when it has waited for the client to send its request, or to hang up.
    idle_since: Mutex<Option<Instant>>,
}

enum Failure {
    /// The client left, or never said anything: browsers open connections ahead of need.
    Silent,
    Refused(Refusal),
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

impl Connection {
    pub fn new(stream: TcpStream, peer: SocketAddr) -> Self {
        Self { stream, peer, idle_since: Mutex::new(None) }
    }

    pub fn serve(&self, dashboard: &Dashboard) {
        let mut received = Vec::new();
        let response = match self.idly(READ_TIME, |stream| read_request(stream, &mut received)) {
            Ok(mut request) => {
                request.extensions_mut().insert(self.peer);
                dashboard.handle(&request)
            }
            Err(Failure::Refused(refusal)) => refusal.into_response(&received),
            Err(Failure::Silent) => return,
        };
        if Timed::new(&self.stream, WRITE_TIME).write_all(&message::encode(&response)).is_ok() {
            // Closing with input unread would reset the connection, and lose the response.
            let _ = self.stream.shutdown(Shutdown::Write);
            let _ = self.idly(CLOSE_TIME, |stream| io::copy(stream, &mut io::sink()));
        }
    }

    pub fn idle_since(&self) -> Option<Instant> {
        *self.idle_since.lock()
    }

    /// Ends the wait for the client. A request that has just arrived is still answered.
    pub fn dismiss(&self) {
        *self.idle_since.lock() = None;
        let _ = self.stream.shutdown(Shutdown::Read);
    }

    fn idly<T>(&self, limit: Duration, read: impl FnOnce(&mut Timed<'_>) -> T) -> T {
        *self.idle_since.lock() = Some(Instant::now());
        let result = read(&mut Timed::new(&self.stream, limit));
        *self.idle_since.lock() = None;
        result
    }
}

fn read_request(stream: &mut Timed<'_>, received: &mut Vec<u8>) -> Result<Incoming, Failure> {
    let (mut request, head_length) = loop {
        read_more(stream, received)?;
        if let Some(head) = message::parse_head(received)? {
            break head;
        }
    };
    let end = head_length + message::body_length(&request)?;
    let awaits_consent =
        request.version() == Version::HTTP_11 && request.headers().contains_key(EXPECT);
    if received.len() < end && awaits_consent {
        stream.write_all(b"HTTP/1.1 100 Continue\r\n\r\n").map_err(|_| Failure::Silent)?;
    }
    while received.len() < end {
        read_more(stream, received)?;
    }
    *request.body_mut() = received[head_length..end].to_vec();
    Ok(request)
}

fn read_more(stream: &mut Timed<'_>, received: &mut Vec<u8>) -> Result<(), Failure> {
    let mut chunk = [0; 8192];
    match stream.read(&mut chunk).map_err(|error| error.kind()) {
        Ok(length @ 1..) => received.extend_from_slice(&chunk[..length]),
        Err(io::ErrorKind::Interrupted) => {}
        Err(io::ErrorKind::TimedOut | io::ErrorKind::WouldBlock) if !received.is_empty() => {
            let reason = format!("The request took over {READ_TIME:?} to arrive.");
            return Err(Refusal(StatusCode::REQUEST_TIMEOUT, reason).into());
        }
        Ok(0) | Err(_) => return Err(Failure::Silent),
    }
    Ok(())
}

/// A stream on which all reads and writes together must end by a deadline.
struct Timed<'a> {
    stream: &'a TcpStream,
    deadline: Instant,
}

impl<'a> Timed<'a> {
    fn new(stream: &'a TcpStream, limit: Duration) -> Self {
        Self { stream, deadline: Instant::now() + limit }
    }

    fn time_left(&self) -> io::Result<Duration> {
        let left = self.deadline.saturating_duration_since(Instant::now());
        if left.is_zero() { Err(io::ErrorKind::TimedOut.into()) } else { Ok(left) }
    }
}

impl Read for Timed<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.stream.set_read_timeout(Some(self.time_left()?))?;
        self.stream.read(buffer)
    }
}

impl Write for Timed<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.stream.set_write_timeout(Some(self.time_left()?))?;
        self.stream.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.stream.flush()
    }
}
