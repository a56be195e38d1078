//! A worker that answers HTTP probes: 200 while it is healthy, and otherwise 503 with the reason.
//!
//! ```sh
//! cargo run --example probe 127.0.0.1:8080
//! curl -i 127.0.0.1:8080
//! ```

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::time::Duration;
use std::{env, thread};

use reverk::{Handle, Runner};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    env_logger::init();
    let listener = TcpListener::bind(env::args().nth(1).as_deref().unwrap_or("127.0.0.1:8080"))?;
    let runner = Runner::from_env()?.register_untyped("Noop", |(): (), _| Ok(()));
    let handle = Arc::new(runner.start()?);

    let probed = Arc::clone(&handle);
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            if let Err(error) = answer(&stream, &probed) {
                log::debug!("a probe went unanswered: {error}");
            }
        }
    });

    handle.wait_for_signal()?;
    Ok(())
}

fn answer(mut stream: &TcpStream, handle: &Handle) -> io::Result<()> {
    stream.set_read_timeout(Some(Duration::from_millis(500)))?;
    // Closing with the request unread would reset the connection.
    for line in BufReader::new(stream.take(8192)).lines() {
        if line?.is_empty() {
            break;
        }
    }
    let reply = match handle.health().problem {
        None => "HTTP/1.0 200 OK\r\n\r\nok\n".to_owned(),
        Some(problem) => format!("HTTP/1.0 503 Service Unavailable\r\n\r\n{problem}\n"),
    };
    stream.write_all(reply.as_bytes())
}
