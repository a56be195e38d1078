//! Accepts connections, and gives each a thread.

use std::net::TcpListener;
use std::thread;
use std::time::Duration;

use reverk::web::Dashboard;

use super::connection;

/// Further connections wait in the kernel's backlog.
const MAX_CONNECTIONS: usize = 64;
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(100);

pub fn serve(socket: &TcpListener, dashboard: &Dashboard) -> ! {
    let (take_seat, seats) = crossbeam_channel::bounded(MAX_CONNECTIONS);
    thread::scope(|scope| {
        loop {
            take_seat.send(()).expect("the receiver outlives the loop");
            let seat = Seat(&seats);
            let started = socket.accept().and_then(|(stream, _)| {
                thread::Builder::new().name("reverk-web".into()).spawn_scoped(scope, move || {
                    connection::serve(&stream, dashboard);
                    drop(seat);
                })
            });
            // Out of descriptors or threads, most likely, which passes as connections end.
            if let Err(error) = started {
                log::warn!("cannot take a connection: {error}");
                thread::sleep(PAUSE_AFTER_FAILURE);
            }
        }
    })
}

/// One of the connections allowed, freed however its thread ends.
struct Seat<'a>(&'a crossbeam_channel::Receiver<()>);

impl Drop for Seat<'_> {
    fn drop(&mut self) {
        let _ = self.0.try_recv();
    }
}
