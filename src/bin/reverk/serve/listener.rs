//! Accepts connections, and gives each a thread.

use std::net::TcpListener;
use std::sync::{Arc, Weak};
use std::thread;
use std::time::Duration;

use reverk::web::Dashboard;

use super::connection::Connection;

/// Further connections wait in the kernel's backlog.
const MAX_CONNECTIONS: usize = 64;
/// A client has this long to send its request before it can lose its place to a newcomer.
const GRACE: Duration = Duration::from_millis(50);
const PAUSE_WHILE_FULL: Duration = Duration::from_millis(1);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(100);

pub fn serve(socket: &TcpListener, dashboard: &Dashboard) -> ! {
    let mut open = Vec::new();
    thread::scope(|scope| {
        loop {
            let started = socket.accept().and_then(|(stream, peer)| {
                make_room(&mut open);
                let connection = Arc::new(Connection::new(stream, peer));
                open.push(Arc::downgrade(&connection));
                let thread = thread::Builder::new().name("reverk-web".into());
                thread.spawn_scoped(scope, move || connection.serve(dashboard))
            });
            // Out of descriptors or threads, most likely, which passes as connections end.
            if let Err(error) = started {
                log::warn!("cannot take a connection: {error}");
                thread::sleep(PAUSE_AFTER_FAILURE);
            }
        }
    })
}

/// Waits for a free place. Idle connections give up theirs, the longest idle first, so that they
/// cannot keep out a health probe.
fn make_room(open: &mut Vec<Weak<Connection>>) {
    loop {
        open.retain(|connection| connection.strong_count() > 0);
        if open.len() < MAX_CONNECTIONS {
            return;
        }
        let idle =
            open.iter().filter_map(Weak::upgrade).filter_map(|it| Some((it.idle_since()?, it)));
        if let Some((since, connection)) = idle.min_by_key(|(since, _)| *since)
            && since.elapsed() >= GRACE
        {
            connection.dismiss();
        }
        thread::sleep(PAUSE_WHILE_FULL);
    }
}
