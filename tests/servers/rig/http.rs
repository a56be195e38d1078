//! The least of an HTTP client.

use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpStream};

use crate::support::DEADLINE;

/// The status and the body of the answer to a GET.
pub fn get(address: SocketAddr, path: &str) -> io::Result<(u16, String)> {
    let mut stream = TcpStream::connect(address)?;
    stream.set_read_timeout(Some(DEADLINE))?;
    let request = format!("GET {path} HTTP/1.1\r\nHost: {address}\r\nConnection: close\r\n\r\n");
    stream.write_all(request.as_bytes())?;
    let mut answer = String::new();
    stream.read_to_string(&mut answer)?;
    let (head, body) = answer.split_once("\r\n\r\n").expect("a whole answer");
    Ok((head.split(' ').nth(1).unwrap().parse().unwrap(), body.to_owned()))
}
