//! An HTTP client that sends exactly what a test tells it to.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};

use crate::support::DEADLINE;

pub struct Reply {
    pub status: u16,
    pub head: String,
    pub body: String,
}

pub struct Form {
    pub action: String,
    pub hidden: Vec<(String, String)>,
}

/// Adds `Host` unless `headers` has one.
pub fn send(
    to: SocketAddr,
    method: &str,
    path: &str,
    headers: &[(&str, &str)],
    body: &str,
) -> Reply {
    let mut request = format!("{method} {path} HTTP/1.1\r\nContent-Length: {}\r\n", body.len());
    if !headers.iter().any(|(name, _)| *name == "Host") {
        request += &format!("Host: {to}\r\n");
    }
    for (name, value) in headers {
        request += &format!("{name}: {value}\r\n");
    }
    send_raw(to, &format!("{request}\r\n{body}"))
}

pub fn send_raw(to: SocketAddr, request: &str) -> Reply {
    let mut stream = TcpStream::connect(to).expect("the server listens");
    stream.write_all(request.as_bytes()).expect("the server reads");
    Reply::read(&stream)
}

impl Reply {
    pub fn read(stream: &TcpStream) -> Reply {
        stream.set_read_timeout(Some(DEADLINE)).unwrap();
        let (mut reader, mut head) = (BufReader::new(stream), String::new());
        while !head.ends_with("\r\n\r\n") {
            assert_ne!(reader.read_line(&mut head).unwrap(), 0, "the reply ends early: {head:?}");
        }
        let mut reply = Reply { status: head[9..12].parse().unwrap(), head, body: String::new() };
        let length = reply.header("content-length").expect("a length").parse().unwrap();
        reader.take(length).read_to_string(&mut reply.body).unwrap();
        reply
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        let mut headers = self.head.lines().filter_map(|line| line.split_once(':'));
        headers.find(|(found, _)| found.eq_ignore_ascii_case(name)).map(|(_, value)| value.trim())
    }

    /// The body without its tags.
    pub fn text(&self) -> String {
        let pieces =
            self.body.split('<').map(|piece| piece.split_once('>').map_or(piece, |tag| tag.1));
        unescape(&pieces.collect::<String>())
    }

    #[track_caller]
    pub fn shows(&self, status: u16, text: &str) -> &Reply {
        let shown = self.text();
        assert!(
            self.status == status && shown.contains(text),
            "expected {status} with {text:?}, got {}: {shown:.3000}",
            self.status
        );
        self
    }

    #[track_caller]
    pub fn lacks(&self, text: &str) -> &Reply {
        assert!(!self.text().contains(text), "{text:?} is in: {:.3000}", self.text());
        self
    }

    /// Where the first link with this text leads.
    pub fn link(&self, label: &str) -> Option<String> {
        let before = &self.body[..self.body.find(&format!(">{label}</a>"))?];
        Some(unescape(before.rsplit_once("href=\"")?.1.split('"').next()?))
    }

    /// The form of the first button with this text.
    pub fn form(&self, label: &str) -> Option<Form> {
        let before = &self.body[..self.body.find(&format!(">{label}</button>"))?];
        let form = before.rsplit_once("<form")?.1;
        let value = |tag: &str, name| {
            Some(unescape(tag.split_once(&format!("{name}=\""))?.1.split('"').next()?))
        };
        let hidden = form.split('<').filter(|tag| tag.contains("type=\"hidden\""));
        let field = |tag| Some((value(tag, "name")?, value(tag, "value").unwrap_or_default()));
        let action = value(form.rsplit('<').next()?, "formaction").or(value(form, "action"))?;
        Some(Form { action, hidden: hidden.filter_map(field).collect() })
    }

    /// The values of the attribute whose text, up to the opening quote, is `start`.
    pub fn attributes(&self, start: &str) -> Vec<String> {
        let values = self.body.split(start).skip(1).filter_map(|rest| rest.split('"').nth(1));
        values.map(unescape).collect()
    }

    /// What each row's tick box would send.
    pub fn rows(&self) -> Vec<String> {
        self.attributes("name=\"ticked\" value=")
    }
}

fn unescape(html: &str) -> String {
    html.replace("&lt;", "<").replace("&gt;", ">").replace("&quot;", "\"").replace("&amp;", "&")
}
